//! The pinned Claude Code against a scripted model on loopback, with a dummy key.

use lanework_testkit::{
    DUMMY_KEY, KILLED, ScriptedModel, Signal, Value, World, codon, command, json, wait_for,
};

tests! {
    the_example_has_seven_fresh_conversations,
    nothing_is_asked_of_the_model_before_a_step,
    a_continued_step_that_is_killed_starts_again_from_the_same_history,
    a_cap_stops_a_live_agent,
    exhaust_with_prompt_ends_on_overflow,
    the_key_is_kept_out_of_the_runs_files,
    a_flag_chooses_where_requests_go,
    its_run_replays_from_the_journal_and_from_its_stream,
}

/// $1 for a million input tokens, and $5 for output.
const HAIKU: &str = "claude-haiku-4-5";

/// A turn that costs $0.10 on [`HAIKU`].
fn dime(action: &str, text: &str) -> Value {
    json!({action: text, "usage": {"input": 95_000, "output": 1000}})
}

fn logged(model: &ScriptedModel, field: &str) -> Vec<Value> {
    model.requests().into_iter().map(|mut request| request[field].take()).collect()
}

fn the_example_has_seven_fresh_conversations(w: &mut World) {
    w.example("plan-review-update");
    let usage = json!({"input": 1000, "output": 200, "cache_read": 10_000, "cache_write": 2000});
    let rule = |start: &str, shell: &str| {
        json!({"match": format!("^{start}"),
            "turns": [{"shell": shell, "usage": usage}, {"text": "Done.", "usage": usage}]})
    };
    let rules = [
        rule("Write an implementation plan", "echo draft > plan.md"),
        rule("Review plan.md", "grep -c . plan.md >> review-notes.md"),
        rule("Update plan.md", "echo \"answered $(cat review-notes.md)\" >> plan.md"),
    ];
    let model = ScriptedModel::serve(w, json!(rules));
    w.lanework("hank.json data --headless")
        .exits(0)
        .says("Bash")
        .says("Done.")
        .never_says("rehears");

    let status = w.status();
    let (events, steps) = (
        status.events(),
        ["plan", "review#0", "update#0", "review#1", "update#1", "review#2", "update#2"],
    );
    assert_eq!(events.field("codon.completed", "codonId"), steps);
    assert_eq!(events.completed(), steps);
    assert_eq!(events.field("loop.iteration.completed", "isFinal"), [false, false, true]);
    assert_eq!(events.0.last().unwrap()["data"]["transitionType"], "RunCompleted");
    let notes =
        json!({"review-notes-0.md": "1\n", "review-notes-1.md": "2\n", "review-notes-2.md": "3\n"});
    assert_eq!(json!(status.workspace.sub("notes").files()), notes);
    assert_eq!(status.workspace.read("plan.md"), "draft\nanswered 1\nanswered 2\nanswered 3\n");

    assert_eq!(logged(&model, "prior_assistant"), [0; 14]);
    let sessions = events.field("codon.started", "sessionId");
    let mut seen = logged(&model, "session");
    seen.dedup();
    assert_eq!((seen.len(), &seen), (7, &sessions));
    // 14 replies, at $2, $10, $0.10 and $2.50 for a million tokens of each kind.
    assert_eq!((status.cost_usd, status.cost_estimated_usd), (0.14, 0.0));
    w.assert_nothing_survives();
}

fn nothing_is_asked_of_the_model_before_a_step(w: &mut World) {
    let model = ScriptedModel::serve(w, json!([{"turns": [{"text": "ok"}]}]));
    let failing_rig = [command("false")];
    w.hank([codon("a", json!({ "rigSetup": failing_rig }))]);
    w.lanework("check hank.json").exits(0);
    for line in ["doctor", "hank.json data --validate"] {
        w.lanework(line).exits(0).says("paid by ANTHROPIC_API_KEY");
    }
    w.shell("unset ANTHROPIC_API_KEY; lanework hank.json data").exits(1).says("no credentials");
    w.lanework("hank.json data -m gemini-pro").exits(1).says("set GEMINI_API_KEY");
    w.lanework("hank.json data -m gemini-pro --agent claude")
        .exits(1)
        .says("Claude Code cannot run");
    w.lanework("status").exits(1).says("no run");
    w.lanework("hank.json data").exits(1).says("rig item 1 failed");
    assert_eq!(model.requests(), [Value::Null; 0]);
}

fn a_continued_step_that_is_killed_starts_again_from_the_same_history(w: &mut World) {
    let edit = "echo edit >> log";
    let rules = json!([
        {"match": "^Do b", "times": 1, "turns": [dime("shell", edit), dime("shell", "touch waiting; sleep 300")]},
        {"match": "^Do b", "turns": [dime("shell", edit), dime("text", "Done.")]},
        {"turns": [dime("text", "Done.")]}]);
    let model = ScriptedModel::serve(w, rules);
    let continuing = |id| codon(id, json!({"continuationMode": "continue-previous"}));
    w.hank([codon("a", json!({"checkpointedFiles": ["log"]})), continuing("b"), continuing("c")]);
    let running = w.lanework("hank.json data -e run -m").arg(HAIKU).spawn();
    wait_for("b's second tool", || {
        w.project.has("run/agentRoot/waiting") && w.status().cost_usd >= 0.3
    });
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.assert_nothing_survives();

    w.lanework("resume").exits(0);
    assert_eq!(logged(&model, "prior_assistant"), [0, 1, 1, 1, 1, 3]);
    let status = w.status();
    assert_eq!(status.workspace.read("log"), "edit\n");
    assert_eq!(Vec::from_iter(status.steps.iter().map(|step| step.cost_usd)), [0.1, 0.4, 0.1]);
}

fn a_cap_stops_a_live_agent(w: &mut World) {
    let turns = [
        dime("shell", "true"),
        dime("shell", "true"),
        dime("shell", "sleep 300"),
        dime("text", "Done."),
    ];
    let model = ScriptedModel::serve(w, json!([{ "turns": turns }]));
    w.hank([codon("a", json!({})), codon("b", json!({}))]);
    w.lanework("hank.json data --max-cost 0.25 -m").arg(HAIKU).exits(3).says("budget is spent");
    assert_eq!(logged(&model, "prompt"), ["Do a."; 3]);
    // The third reply may be cut off before its output is counted.
    assert!((0.295..0.31).contains(&w.status().cost_usd), "{:?}", w.status());
    w.assert_nothing_survives();
}

fn exhaust_with_prompt_ends_on_overflow(w: &mut World) {
    let rules = json!([
        {"match": "^More", "times": 2, "turns": [dime("text", "Here.")]},
        {"match": "^More", "turns": [{"error": "too_long"}]},
        {"turns": [dime("text", "Done.")]}]);
    let model = ScriptedModel::serve(w, rules);
    w.hank([codon("a", json!({"exhaustWithPrompt": "More."})), codon("b", json!({}))]);
    w.lanework("hank.json data -m").arg(HAIKU).exits(0);
    assert_eq!(logged(&model, "prior_assistant"), [0, 1, 2, 3, 0]);
    assert_eq!(w.events().completed(), ["a", "b"]);
    assert_eq!(w.events().field("codon.completed", "cost"), [0.3, 0.1]);
}

fn the_key_is_kept_out_of_the_runs_files(w: &mut World) {
    let turns = json!([{"shell": "echo \"key $ANTHROPIC_API_KEY\""}, {"text": format!("It is {DUMMY_KEY}.")}]);
    let _model = ScriptedModel::serve(w, json!([{ "turns": turns }]));
    w.hank([codon("a", json!({}))]);
    let ran = w.lanework("hank.json data").exits(0);
    assert_eq!(w.state.files_with(DUMMY_KEY), [""; 0]);
    ran.never_says(DUMMY_KEY);
    w.lanework("logs").exits(0).says("key [redacted]").says("It is [redacted]");
}

fn a_flag_chooses_where_requests_go(w: &mut World) {
    let model = ScriptedModel::serve(w, json!([{"turns": [{"text": "ok"}]}]));
    w.hank([codon("a", json!({}))]);
    w.shell(r#"lanework hank.json data --anthropic-base-url "$ANTHROPIC_BASE_URL/flag""#).exits(0);
    assert_eq!(logged(&model, "path"), ["/flag/v1/messages"]);
}

fn its_run_replays_from_the_journal_and_from_its_stream(w: &mut World) {
    let turns = [dime("shell", "echo ran >> log"), dime("text", "Done.")];
    let model = ScriptedModel::serve(w, json!([{ "turns": turns }]));
    w.hank([codon("a", json!({ "model": HAIKU }))]);
    w.lanework("hank.json data -e run").exits(0).says("$0.20");
    // What is left is laid out as one of Hankweave's own executions is.
    w.shell("mkdir theirs && cp -RL run/.hankweave theirs/").exits(0);
    for execution in ["run", "theirs"] {
        let played = w.shell(&format!("unset ANTHROPIC_API_KEY; lanework --replay {execution}"));
        played.exits(0).says("Bash echo ran >> log").says("$0.20").says("Replay done.");
    }
    assert_eq!((model.requests().len(), w.workspace().read("log")), (2, "ran\n".into()));
}
