//! Sentinels on a scripted model, watching a stub agent or the pinned Claude Code.

use lanework_testkit::{
    KILLED, ScriptedModel, Signal, Value, World, assert_has, codon, command, json, wait_for,
};

tests! {
    a_codon_waits_for_its_sentinels_and_pays_for_them,
    no_call_starts_on_an_empty_budget,
    a_call_that_a_crash_or_a_stop_cuts_off_is_charged_an_estimate,
    no_kill_loses_a_calls_cost,
    one_that_cannot_load_is_said_and_fails_only_a_codon_that_requires_it,
    a_rehearsal_calls_no_model,
    steps_side_by_side_each_show_their_own_events,
    a_guard_stops_a_running_step,
    a_guard_stops_a_step_that_has_answered,
    a_guards_question_holds_up_only_its_step,
    a_guard_that_missed_the_end_asks,
    a_guard_that_failed_on_a_batch_asks,
    claude_goes_on_in_its_conversation_once_a_guard_is_overruled,
}

/// Each call costs $0.10.
fn noting() -> Value {
    json!([{"turns": [{"text": "Noted.", "usage": {"input": 100_000, "output": 0}}]}])
}

fn judging(risk: &str) -> Value {
    let verdict = json!({"risk": risk, "why": "It deletes the tests."});
    json!({"match": "^Saw", "turns": [{"tool": "StructuredOutput", "input": verdict}]})
}

fn narrator(on: &[&str]) -> Value {
    json!({"id": "narrator", "name": "Narrator", "model": "anthropic/claude-haiku-4-5",
        "trigger": {"type": "event", "on": on}, "execution": {"strategy": "immediate"},
        "userPromptText": "Saw <%= it.events.map(e => `${e.type} ${e.data.codonId}`) %>",
        "output": {"file": "./notes.md"}})
}

fn watched(id: &str, on: &[&str]) -> Value {
    codon(id, json!({"sentinels": [{"sentinelConfig": narrator(on)}]}))
}

fn guarded(on: &str, then: &str) -> Value {
    let mut guard = narrator(&[on]);
    guard["id"] = json!("guard");
    guard["output"] = json!({});
    guard["structuredOutput"] = json!({"output": "object",
        "schemaStr": "z.object({ risk: z.enum(['low', 'high']), why: z.string() })"});
    let act = json!({"if": "output.risk == 'high'", "then": then, "say": "{{ output.why }}"});
    json!({"id": "build", "agent": "Build.", "model": "haiku",
        "sentinels": [{"sentinelConfig": guard, "settings": {"act": act}}]})
}

fn prompts(model: &ScriptedModel) -> Vec<String> {
    model.requests().iter().map(|it| it["prompt"].as_str().unwrap().to_owned()).collect()
}

fn a_codon_waits_for_its_sentinels_and_pays_for_them(w: &mut World) {
    let mut first = watched("a", &["rig.setup.completed", "codon.started", "codon.completed"]);
    first["rigSetup"] = json!([command("true")]);
    first["checkpointedFiles"] = json!(["notes.md"]);
    w.hank([first, codon("b", json!({}))]);
    w.stub("spend 0.25; cp notes.md $OUT/$step");
    let model = ScriptedModel::serve(w, noting());
    w.run("").exits(0).says("anthropic/claude-haiku-4-5 $0.30");
    let seen = ["Saw rig.setup.completed a", "Saw codon.started a", "Saw codon.completed a"];
    assert_eq!(prompts(&model), seen);
    assert_eq!(w.out.read("b"), "\n---\nNoted.\n".repeat(3));

    let (status, events) = (w.status(), w.events());
    assert_eq!((status.cost_usd, status.step("a").cost_usd), (0.8, 0.55));
    assert_eq!(events.field("codon.completed", "cost"), [0.45, 0.25]);
    assert_eq!(events.field("sentinel.loaded", "executionStrategy"), ["immediate"]);
    assert_eq!(events.field("sentinel.triggered", "triggerNumber"), [1, 2, 3]);
    let moves = events.field("state.transition", "transition");
    assert!(moves.iter().any(|it| it["data"]["to"] == "completing-sentinels"));
    let tallies = moves.iter().filter(|it| it["type"] == "SentinelStatesUpdated");
    let tallies = tallies.map(|it| &it["data"]["sentinelStates"][0]);
    let tallies: Vec<_> = tallies.map(|it| json!([it["status"], it["llmCallCount"]])).collect();
    assert_eq!(json!(tallies), json!([["active", 0], ["active", 2], ["unloaded", 3]]));
    assert_eq!(events.field("sentinel.output", "cost"), [0.1; 3]);
    assert_eq!(events.field("sentinel.unloaded", "reason"), ["codon-complete"]);
    let state = status.directory.json(".hankweave/state.json");
    let saved = state["runs"][0]["codons"][0]["completionCheckpoint"].as_str().unwrap();
    assert_eq!(
        w.checkpoints(&format!("show {saved}:notes.md")).stdout.matches("Noted.").count(),
        2
    );
    w.lanework("logs").exits(0).says("sentinel narrator says: Noted.");
}

fn no_call_starts_on_an_empty_budget(w: &mut World) {
    w.hank([watched("a", &["*"]), codon("b", json!({}))]);
    w.stub("hang");
    let model = ScriptedModel::serve(w, noting());
    w.run("--max-cost 0.15").exits(3).says("the budget is spent");
    assert_eq!((model.requests().len(), w.status().cost_usd), (2, 0.2));
    assert!(!w.called().contains(&"b".to_owned()));
}

fn a_call_that_a_crash_or_a_stop_cuts_off_is_charged_an_estimate(w: &mut World) {
    w.hank([watched("a", &["codon.started"])]);
    w.stub("echo working; hang");
    let model = ScriptedModel::serve(w, json!([{"turns": [{"hang": true}]}]));
    let mut estimates = Vec::new();
    for (calls, signal, code) in [(1, Signal::KILL, KILLED), (2, Signal::INT, 130)] {
        let running = w.run("").spawn();
        wait_for("the sentinel's call", || model.requests().len() == calls);
        w.wait_for_calls(calls);
        estimates.push(w.status().cost_estimated_usd);
        running.signal(signal);
        running.exits(code);
    }
    let total = w.status().cost_estimated_usd;
    assert!(
        estimates[1] > 0.0 && estimates[0] == 0.0 && total == 2.0 * estimates[1],
        "{estimates:?} {total}"
    );
    assert_eq!(w.events().field("sentinel.unloaded", "reason"), ["shutdown"]);
}

fn no_kill_loses_a_calls_cost(_: &mut World) {
    for point in 1.. {
        let mut w = crate::world();
        w.hank([watched("a", &["assistant.action", "codon.completed"])]);
        w.stub("echo working");
        let model = ScriptedModel::serve(&mut w, noting());
        if w.run("").env("LANEWORK_CRASH_AT", point.to_string()).output().code != KILLED {
            return assert!(point > 20, "only {point} points");
        }
        w.run("").exits(0);
        // Every request is in the total, as a report or as an estimate.
        let status = w.status();
        let reported = ((status.cost_usd - status.cost_estimated_usd) / 0.1).round() as usize;
        let unreported = model.requests().len() - reported;
        assert!(unreported <= usize::from(status.cost_estimated_usd > 0.0), "point {point}");
        assert_eq!(status.events().completed(), ["a"], "point {point}");
    }
}

fn one_that_cannot_load_is_said_and_fails_only_a_codon_that_requires_it(w: &mut World) {
    let mut needy = watched("b", &["*"]);
    needy["sentinels"][0]["settings"] = json!({"failCodonIfNotLoaded": true});
    w.hank([watched("a", &["*"]), needy]);
    w.stub("");
    w.lanework("check hank.json --agent exec:stub").exits(0).says("will fail its step");
    w.run("").exits(1).says("sentinel narrator is not running: there is no API key for anthropic");
    assert_eq!(w.called(), ["a"]);
    let failure = &w.events().field("codon.completed", "failureReason")[1];
    assert_eq!(
        (&failure["type"], &failure["retriable"]),
        (&json!("sentinel-load-failure"), &json!(false))
    );

    let model = ScriptedModel::serve(w, noting());
    w.set("ANTHROPIC_API_KEY", "");
    w.set("HANKWEAVE_SENTINEL_ANTHROPIC_API_KEY", lanework_testkit::DUMMY_KEY);
    w.run("").exits(0);
    assert!(prompts(&model).contains(&"Saw codon.completed b".to_owned()));
}

fn a_rehearsal_calls_no_model(w: &mut World) {
    w.hank([watched("a", &["*"]), watched("b", &["*"])]);
    let model = ScriptedModel::serve(w, noting());
    w.project.write("script.yaml", "replies: [{ step: a, say: Done. }, { step: b, say: Done. }]");
    let output = w.lanework("run hank.json --rehearse script.yaml").exits(0);
    let said = format!("{}{}", output.stdout, output.stderr);
    assert_eq!(said.matches("sentinels do not run in a rehearsal").count(), 1, "{said}");
    assert!(model.requests().is_empty());
}

fn steps_side_by_side_each_show_their_own_events(w: &mut World) {
    let mut sentinel = narrator(&["assistant.action"]);
    sentinel["output"] = json!({});
    let step = |id| json!({"id": id, "agent": "Go.", "sentinels": [{"sentinelConfig": sentinel}]});
    w.workflow(&json!({"steps": [{"id": "both", "parallel": [step("x"), step("y")]}]}).to_string());
    w.stub("touch $OUT/$step; await x; await y; echo working");
    let model = ScriptedModel::serve(w, noting());
    w.start("").exits(0);
    let mut seen = prompts(&model);
    seen.sort();
    assert_eq!(seen, ["Saw assistant.action x", "Saw assistant.action y"]);
    assert_eq!(w.status().step("x").cost_usd, 0.1);
}

fn a_guard_stops_a_running_step(w: &mut World) {
    w.workflow(&json!({"steps": [guarded("assistant.action", "stop")]}).to_string());
    w.stub("echo deleting; hang");
    let _model = ScriptedModel::serve(w, json!([judging("high")]));
    w.start("").exits(1).says("sentinel guard stopped it: It deletes the tests.");
    assert_eq!(w.calls().len(), 1);
}

fn a_guard_stops_a_step_that_has_answered(w: &mut World) {
    let mut step = guarded("assistant.action", "ask");
    let at_the_end = json!({"strategy": "count", "threshold": 1000});
    step["sentinels"][0]["sentinelConfig"]["execution"] = at_the_end;
    w.workflow(&json!({"steps": [step]}).to_string());
    w.stub("echo deleted");
    let mut first = judging("high");
    first["times"] = json!(1);
    let _model = ScriptedModel::serve(w, json!([first, judging("low")]));
    w.start("--unattended").exits(1).says("sentinel guard stopped it");
    w.start("--unattended").exits(0);
}

fn a_guards_question_holds_up_only_its_step(w: &mut World) {
    let both = json!([guarded("assistant.action", "ask"), {"id": "other", "agent": "Go."}]);
    w.workflow(&json!({"maxAgents": 1, "steps": [{"id": "both", "parallel": both}]}).to_string());
    w.stub("[ $step = other ] || { touch edit$n; [ $n = 3 ] || { echo deleting; hang; }; }");
    let mut objecting = judging("high");
    objecting["times"] = json!(2);
    let _model = ScriptedModel::serve(w, json!([objecting, judging("low")]));
    for _ in 0..2 {
        w.start("").exits(3).says("It deletes the tests.");
        let status = w.status();
        assert_eq!((status.asking(), &status.step("other").state[..]), (vec!["build"], "done"));
        w.lanework("answer build continue").exits(0);
    }
    w.start("").exits(0);
    assert_eq!(w.status().step("build").attempts, 1);
    assert!(["edit1", "edit2", "edit3"].iter().all(|edit| w.workspace().has(edit)));
}

fn a_guard_that_missed_the_end_asks(w: &mut World) {
    let mut step = guarded("assistant.action", "stop");
    let at_the_end = json!({"strategy": "count", "threshold": 1000});
    step["sentinels"][0]["sentinelConfig"]["execution"] = at_the_end;
    w.workflow(&json!({"steps": [step]}).to_string());
    w.stub("echo done");
    let model = ScriptedModel::serve(w, json!([{"turns": [{"hang": true}]}]));
    let running = w.start("").spawn();
    wait_for("the guard's call", || !model.requests().is_empty());
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.start("").exits(3).says("has not judged all");
    w.lanework("answer build continue").exits(0);
    w.start("").exits(0);
    assert_eq!(w.calls().len(), 1);
}

fn a_guard_that_failed_on_a_batch_asks(w: &mut World) {
    let mut step = guarded("assistant.action", "stop");
    step["sentinels"][0]["sentinelConfig"]["llmParams"] = json!({"maxRetries": 0});
    w.workflow(&json!({"steps": [step]}).to_string());
    w.stub("echo done");
    let _model = ScriptedModel::serve(w, json!([judging("unheard of")]));
    w.start("").exits(3).says("does not meet the schema").says("has not judged all");
    w.lanework("answer build stop").exits(0);
    w.start("").exits(1).says("sentinel guard stopped it");
}

fn claude_goes_on_in_its_conversation_once_a_guard_is_overruled(w: &mut World) {
    w.workflow(&json!({"steps": [guarded("tool.result", "ask")]}).to_string());
    let building = json!({"match": "^Build", "turns": [{"shell": "touch begun"}, {"hang": true}]});
    let finishing = json!({"match": "You were paused", "turns": [{"text": "Finished."}]});
    let model = ScriptedModel::serve(w, json!([judging("high"), finishing, building]));
    w.lanework("run .").exits(3);
    w.lanework("answer build continue").exits(0);
    w.lanework("resume").exits(0);
    let last = model.requests().pop().unwrap();
    assert_has(last["prompt"].as_str().unwrap(), &["You were paused"]);
    assert!(last["prior_assistant"].as_u64() > Some(0) && w.workspace().has("begun"), "{last}");
}
