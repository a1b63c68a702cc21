//! What the agent is told: settings, prompts, earlier conversations and permissions.

use lanework_agents::{Asks, Call, Choice, Need};
use lanework_types::{FailureKind, McpServer};
use serde_json::{Value, json};

use crate::stub::{self, able, say, stop, tool, tool_done};
use crate::world::{World, activities, failure};

trials! {
    preflight_warns_without_starting_the_agent,
    another_protocol_version_is_refused,
    model_effort_and_mode_are_chosen_from_the_offer,
    a_model_is_set_the_older_way_or_left_with_a_notice,
    the_prompt_carries_the_system_prompt_and_the_schema,
    servers_go_by_absolute_path,
    a_session_is_resumed_loaded_or_forked,
    a_session_that_cannot_go_on_is_retold,
    a_reader_is_refused_only_edits,
}

async fn preflight_warns_without_starting_the_agent(w: &mut World) {
    w.script(json!({}));
    let Call { model, env, .. } = w.call("");
    let plain = Need { step: "a", role: "a", model: &model, env: &env, asks: Asks::default() };
    let capped = Need { step: "b", asks: Asks { live_cost: true, ..plain.asks }, ..plain };
    let warnings = w.harness().unwrap().preflight(&[plain, capped]).await.unwrap().warnings;
    assert!(warnings[0].starts_with("`a`, `b`: ") && warnings[0].contains("command line decides"));
    assert!(warnings[1].starts_with("`b`: ") && warnings[1].contains("a whole attempt"));
    w.choice = Choice::Acp(format!("{} -m gemini-2.5-pro", stub::command()));
    assert_eq!(w.harness().unwrap().preflight(&[plain]).await.unwrap().warnings, [""; 0]);
    assert!(!w.path("heard").exists());
    w.choice = Choice::Acp("nowhere --acp".into());
    assert!(w.harness().unwrap().preflight(&[]).await.unwrap_err().fix.contains("`acp:./nowhere`"));
}

async fn another_protocol_version_is_refused(w: &mut World) {
    w.script(json!({ "initialize": [{ "result": { "protocolVersion": 7 } }] }));
    let played = w.ask("go").await;
    assert_eq!(failure(&played), (FailureKind::Protocol, false));
    assert_eq!(played.reply.spend, Default::default());
}

fn select(id: &str, category: &str, values: [&str; 2]) -> Value {
    json!({ "id": id, "name": id, "category": category, "type": "select", "currentValue": values[0],
        "options": values.map(|value| json!({ "value": value, "name": value })) })
}

async fn model_effort_and_mode_are_chosen_from_the_offer(w: &mut World) {
    let model = select("m", "model", ["other", "google/gemini-2.5-pro"]);
    let modes = ["yolo", "default"].map(|id| json!({ "id": id, "name": id }));
    w.script(json!({
        "session/new": [{ "result": { "sessionId": "s1", "configOptions": [7, model],
            "modes": { "currentModeId": "yolo", "availableModes": modes } } }],
        "session/set_config_option":
            [{ "result": { "configOptions": [select("e", "thought_level", ["low", "high"])] } }],
        "session/set_mode": [{ "result": {} }],
    }));
    let played = w.run(Call { effort: Some("high".into()), read_only: true, ..w.call("go") }).await;
    assert_eq!(activities(&played), [json!({ "type": "message", "text": "done" })]);
    let set = w.heard("session/set_config_option");
    let set: Vec<_> = set.iter().map(|set| [&set["configId"], &set["value"]]).collect();
    assert_eq!(set, [["m", "google/gemini-2.5-pro"], ["e", "high"]]);
    assert_eq!(w.heard("session/set_mode")[0]["modeId"], "default");
}

async fn a_model_is_set_the_older_way_or_left_with_a_notice(w: &mut World) {
    for (offered, is_set) in [("gemini-2.5-pro", true), ("gemini-2.5-pro-mini", false)] {
        let models =
            json!({ "currentModelId": "auto", "availableModels": [{ "modelId": offered }] });
        w.script(json!({
            "session/new": [{ "result": { "sessionId": "s1", "models": models } }],
            "session/set_model": [{ "result": {} }],
        }));
        assert_eq!(w.ask("go").await.has_notice("it runs `auto`"), !is_set);
        assert_eq!(w.heard("session/set_model").len(), usize::from(is_set));
    }
}

async fn the_prompt_carries_the_system_prompt_and_the_schema(w: &mut World) {
    w.on_prompt(json!([say("0"), tool("t", "read"), say("[1,"), say("2]"), stop("end_turn")]));
    let (system_prompt, result_schema) = (Some(" /init".into()), Some(json!({ "type": "array" })));
    let long = "日".repeat(200_000);
    let played = w.run(Call { system_prompt, result_schema, ..w.call(&long) }).await;
    assert_eq!(played.reply.result, Some(Ok(json!([1, 2]))));
    let prompt = w.heard_prompt();
    assert!(prompt.starts_with(&format!("The prompt follows.\n\n /init\n\n{long}\n\n")));
    assert!(prompt.ends_with(r#"{"type":"array"}"#));
}

async fn servers_go_by_absolute_path(w: &mut World) {
    w.on_prompt(json!([say("it is secret-0123"), stop("end_turn")]));
    let env = [("DEMO_TOKEN".into(), "secret-0123".into())].into();
    let server = McpServer { command: "env".into(), args: vec!["-i".into()], env };
    let played = w.run(Call { mcp: [("demo".into(), server)].into(), ..w.call("go") }).await;
    assert_eq!(played.text(), "it is [redacted]");
    let expected = json!([{ "name": "demo", "command": "/usr/bin/env", "args": ["-i"],
        "env": [{ "name": "DEMO_TOKEN", "value": "secret-0123" }] }]);
    assert_eq!(w.heard("session/new")[0]["mcpServers"], expected);
}

async fn a_session_is_resumed_loaded_or_forked(w: &mut World) {
    w.script(json!({}));
    let first = w.ask("first").await;
    let both = json!({ "sessionCapabilities": { "resume": {}, "fork": {} } });
    for (can, conversation, method, id) in [
        (json!({ "loadSession": true }), first.resume(), "session/load", "s1"),
        (both.clone(), first.resume(), "session/resume", "s1"),
        (both, first.fork(), "session/fork", "s2"),
    ] {
        let reopen = json!([say("retold"), { "result": { "sessionId": id } }]);
        w.script(json!({ "initialize": able(can), method: reopen }));
        let played = w.go_on(conversation, "second").await;
        assert!(!played.text().contains("retold"));
        assert_eq!(w.heard(method)[0]["sessionId"], "s1");
        assert_eq!(w.heard("session/prompt")[0]["sessionId"], id);
        assert_eq!(w.heard_prompt(), "second");
    }
}

async fn a_session_that_cannot_go_on_is_retold(w: &mut World) {
    w.script(json!({}));
    let first = w.ask("first").await;
    for (conversation, load, loads) in [
        (first.fork(), json!([say("retold"), { "result": {} }]), 0),
        (first.resume(), json!([{ "error": { "code": -32002, "message": "gone" } }]), 1),
        (first.resume(), json!([{ "result": null }]), 1),
    ] {
        w.script(
            json!({ "initialize": able(json!({ "loadSession": true })), "session/load": load }),
        );
        assert_eq!(w.go_on(conversation, "second").await.text(), "done");
        assert_eq!(w.heard("session/load").len(), loads);
        let prompt = w.heard_prompt();
        assert!(prompt.contains("first") && prompt.contains("done"));
        assert_eq!(prompt.matches("second").count(), 1);
    }
}

async fn a_reader_is_refused_only_edits(w: &mut World) {
    let ask = |call: Value, kinds: &[&str]| {
        let option = |kind| json!({ "optionId": format!("id-{kind}"), "name": "", "kind": kind });
        let options: Vec<_> = kinds.iter().map(option).collect();
        json!({ "session/request_permission": { "sessionId": "s1", "toolCall": call, "options": options } })
    };
    let all = ["allow_always", "reject_always", "allow_once", "reject_once"];
    w.on_prompt(json!([
        ask(json!({ "toolCallId": "a", "kind": "execute" }), &all),
        ask(json!({ "toolCallId": "b", "kind": "edit" }), &all),
        tool("c", "delete"),
        ask(json!({ "toolCallId": "c" }), &all),
        ask(json!({ "toolCallId": "d", "kind": "move" }), &["allow_always"]),
        { "fs/write_text_file": {} },
        tool("e", "edit"),
        tool_done("e"),
        stop("end_turn"),
    ]));
    for (read_only, expected) in [
        (false, json!(["id-allow_once", "id-allow_once", "id-allow_once", "id-allow_always"])),
        (true, json!(["id-allow_once", "id-reject_once", "id-reject_once", null])),
    ] {
        let played = w.run(Call { read_only, ..w.call("go") }).await;
        let heard = w.json_lines("heard");
        let chosen: Vec<_> =
            heard[3..7].iter().map(|m| &m["result"]["outcome"]["optionId"]).collect();
        assert_eq!(json!(chosen), expected);
        assert_eq!(heard[7]["error"]["code"], -32601);
        assert_eq!(played.has_notice("edited without asking"), read_only);
    }
}
