//! `lanework mcp`, as a client sees it.

mod client;
mod following;
mod starting;

use lanework_testkit::{Value, World, assert_has, json};

use self::client::Client;
use crate::world;

/// The arguments that start the project's workflow on the stub, and `more`.
fn workflow(more: Value) -> Value {
    let mut arguments = json!({"kind": "workflow", "workflow": "workflow.yaml",
        "agent": "exec:stub", "max_cost_usd": 5});
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

fn connected(yaml: &str, stub: &str) -> (World, Client) {
    let w = world();
    w.workflow(yaml);
    w.stub(stub);
    let client = Client::connect(&w);
    (w, client)
}

#[test]
fn the_tools_have_plain_schemas_and_say_what_they_do() {
    let (_w, mut client) = connected("", "");
    assert_has(client.greeting["instructions"].as_str().unwrap(), &["user's to answer", "is data"]);
    let listed = client.request("tools/list", json!({}));
    let tools = listed["result"]["tools"].as_array().unwrap();
    let traits = |tool: &Value| {
        let hints = &tool["annotations"];
        json!([tool["name"], hints["readOnlyHint"], hints["destructiveHint"]])
    };
    assert_eq!(
        Value::from_iter(tools.iter().map(traits)),
        json!([
            ["start", false, true],
            ["status", true, null],
            ["answer", false, true],
            ["logs", true, null],
            ["control", false, true]
        ])
    );
    for tool in tools {
        let schema = &tool["inputSchema"];
        assert_eq!(schema["type"], "object");
        lanework_testkit::assert_lacks(&schema.to_string(), &["oneOf", "anyOf", "allOf", "$ref"]);
        for (name, argument) in schema["properties"].as_object().unwrap() {
            assert!(argument["type"].is_string(), "{name}: {argument}");
        }
    }
    client.hang_up();
}

#[test]
fn bad_arguments_are_refused_by_name_and_the_server_goes_on() {
    let (w, mut client) = connected("steps: [{ id: a, agent: Go., oops: 1 }]", "");
    for (tool, arguments, parts) in [
        ("start", json!({}), &["missing field `kind`"][..]),
        ("start", workflow(json!({"lanes": "two"})), &["`lanes`", "invalid type"]),
        ("start", workflow(json!({"yes": true})), &["unknown field `yes`"]),
        ("start", workflow(json!({"task": "x"})), &["`task` is for another `kind`"]),
        ("start", json!({"kind": "plan", "dry_run": true}), &["needs `task`"]),
        ("start", workflow(json!({"directory": "nowhere"})), &["nowhere", "`directory`"]),
        ("start", workflow(json!({"inputs": {"a=b": "c"}})), &["`a=b` cannot be the name"]),
        ("start", workflow(json!({"max_cost_usd": -1})), &["above zero"]),
        ("start", workflow(json!({"model": "a\0b"})), &["nul byte"]),
        ("start", workflow(json!({})), &["workflow.yaml:1", "oops"]),
        ("status", json!({}), &["no run was started", "`status` with `list`"]),
        ("logs", json!({"run": "zz"}), &["there is no run `zz`"]),
        ("answer", json!({"run": "", "question": "a", "answer": "b"}), &["`run` is empty"]),
        ("control", json!({"run": "zz", "action": "fork"}), &["`fork` needs `step`"]),
        ("control", json!({"run": "zz", "action": "burn"}), &["`action`", "`pause`"]),
    ] {
        assert_has(&client.refused(tool, arguments), parts);
    }
    let unknown = client.request("tools/call", json!({"name": "land"}));
    assert_eq!(unknown["error"]["message"], "there is no tool `land`");
    assert_eq!(crate::run_count(&w), 0);
}

#[test]
fn it_exits_when_its_input_closes_even_during_a_wait() {
    let (w, mut client) = connected("steps: [{ id: a, agent: Go. }]", "hang");
    assert_eq!(w.lanework("mcp").exits(0).stdout, "");
    client.call("start", workflow(json!({})));
    client.send("tools/call", json!({"name": "status", "arguments": {"wait_s": 600}}));
    client.hang_up();
    assert_eq!(w.status().state, "running");
}
