//! The plugin in the pinned Claude Code, against a scripted model on loopback.

use lanework_testkit::{Invocation, ScriptedModel, Value, World, assert_has, assert_lacks};
use lanework_testkit::{in_repository, json};

tests! {
    the_plugin_and_its_marketplace_are_valid_and_broken_copies_are_not,
    the_marketplace_installs_the_plugin,
    each_skill_reaches_the_model_with_the_tools_that_it_names,
    claude_starts_a_rehearsed_run_looks_at_it_and_answers_it,
    a_run_of_claude_outlives_the_claude_that_started_it,
}

const TOOL: &str = "mcp__plugin_lanework_lanework__";

fn claude(w: &World) -> Invocation {
    let program = w.program(in_repository("target/agents/node_modules/.bin/claude"));
    program.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
}

/// One conversation with the plugin loaded. Returns each tool's result.
fn converse(w: &World, prompt: &str) -> Vec<Value> {
    let allowed = ["start", "status", "answer", "control"].map(|name| format!("{TOOL}{name}"));
    let events = claude(w)
        .words("--print --output-format=stream-json --verbose --plugin-dir")
        .arg(in_repository("plugin"))
        .arg(format!("--allowedTools={}", allowed.join(",")))
        .arg(prompt)
        .exits(0)
        .json_lines();
    let blocks = events.iter().map(|event| &event["message"]["content"][0]);
    let result = |block: &Value| {
        let text = block["content"].as_str().or(block["content"][0]["text"].as_str()).unwrap();
        assert_ne!(block["is_error"], true, "{text}");
        text.parse().expect(text)
    };
    blocks.filter(|block| block["type"] == "tool_result").map(result).collect()
}

fn call(tool: &str, input: Value) -> Value {
    json!({"tool": format!("{TOOL}{tool}"), "input": input})
}

fn the_plugin_and_its_marketplace_are_valid_and_broken_copies_are_not(w: &mut World) {
    let validate = |folder| claude(w).words("plugin validate --strict").arg(folder);
    validate(in_repository("plugin")).exits(0).says("lanework:work");
    validate(in_repository("")).exits(0).says("marketplace.json");

    let parts = ["plugin", ".claude-plugin"].map(in_repository);
    w.program("cp").arg("-R").arg(&parts[0]).arg(&parts[1]).arg(".").exits(0);
    for (folder, file, field) in [
        ("", ".claude-plugin/marketplace.json", "owner"),
        ("plugin", "plugin/.claude-plugin/plugin.json", "name"),
    ] {
        let mut manifest: Value = w.project.read(file).parse().unwrap();
        if folder == "plugin" {
            assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
        }
        manifest[field] = json!(7);
        w.project.write(file, manifest.to_string());
        validate(w.project.path(folder)).exits(1).says(field);
    }
}

fn the_marketplace_installs_the_plugin(w: &mut World) {
    claude(w).words("plugin marketplace add").arg(in_repository("")).exits(0);
    claude(w).words("plugin install lanework@lanework").exits(0);
    claude(w).words("mcp list").exits(0).says("plugin:lanework:lanework: lanework mcp");
}

fn each_skill_reaches_the_model_with_the_tools_that_it_names(w: &mut World) {
    let model = ScriptedModel::serve(w, json!([{"turns": [{"text": "Fine."}]}]));
    for skill in ["plan", "work", "team"] {
        converse(w, &format!("/lanework:{skill} the-users-words"));
        let kind = format!(r#"`kind: \"{skill}\"`"#);
        let body = model.bodies().into_iter().find(|body| body.contains(&kind)).expect(skill);
        assert_has(&body, &[": the-users-words", &format!("{TOOL}start"), "user's to answer"]);
    }
}

fn claude_starts_a_rehearsed_run_looks_at_it_and_answers_it(w: &mut World) {
    w.workflow(
        "
        outputs: { answer: '{{ steps.ship.answer }}' }
        steps: [{ id: draft, agent: Draft. }, { id: ship, ask: Land it?, choices: [land, hold] }]",
    );
    w.project.write("script.yaml", "replies: [{ step: draft, cost_usd: 0.25 }]");
    let start = json!({"kind": "workflow", "workflow": "workflow.yaml", "rehearse": "script.yaml",
        "max_cost_usd": 2});
    let wait = call("status", json!({"wait_s": 100, "seen_questions": ["ship"]}));
    let turns = json!([call("start", start), wait, {"text": "It asks whether to land."}]);
    let _model = ScriptedModel::serve(w, json!([{"turns": turns}]));
    let [started, asking] = &converse(w, "Run it.")[..] else { panic!("two calls were scripted") };
    assert_eq!((&asking["run"], &asking["state"]), (&started["run"], &json!("waiting")));
    assert_eq!(asking["questions"][0]["text"], "Land it?");

    let run = &started["run"];
    let turns = json!([
        call("answer", json!({"run": run, "question": "ship", "answer": "land"})),
        call("control", json!({"run": run, "action": "resume"})),
        wait,
        {"text": "Landed."}]);
    let _model = ScriptedModel::serve(w, json!([{"turns": turns}]));
    let done = converse(w, "Land.").pop().unwrap();
    assert_eq!(
        json!([done["state"], done["cost_usd"], done["outputs"]]),
        json!(["done", 0.25, {"answer": "land"}])
    );
    w.assert_nothing_survives();
}

fn a_run_of_claude_outlives_the_claude_that_started_it(w: &mut World) {
    w.workflow(
        r#"
        steps:
          - { id: wait, run: 'env > "$OUT/env"; until [ -e "$OUT/go" ]; do sleep 0.05; done' }
          - { id: build, agent: Build. }"#,
    );
    let start = json!({"kind": "workflow", "workflow": "workflow.yaml", "max_cost_usd": 2});
    let rules = json!([
        {"match": "^Build", "turns": [{"shell": "touch built"}, {"text": "Built."}]},
        {"turns": [call("start", start), {"text": "Started."}]}]);
    let _model = ScriptedModel::serve(w, rules);
    converse(w, "Run it.");
    w.out.write("go", "");
    w.wait_for_status("the run to end", |status| status.state != "running");
    assert!(w.status().state == "done" && w.project.has("built"), "{:?}", w.status());
    let of_the_session = ["CLAUDECODE", "SESSION", "MESSAGING", "CLAUDE_PROJECT", "CLAUDE_PLUGIN"];
    assert_lacks(&w.out.read("env"), &of_the_session);
    w.assert_nothing_survives();
}
