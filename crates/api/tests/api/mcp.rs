//! A step's MCP servers.

use std::fs;
use std::process::Command;

use lanework_agents::Call;
use lanework_types::McpServer;
use serde_json::json;

use crate::world::{ANTHROPIC, World, python};

trials![
    a_servers_tools_are_offered_and_it_ends_with_the_call on [ANTHROPIC],
    a_server_that_fails_to_start_costs_nothing on [ANTHROPIC],
];

/// Lists its tools over two pages, and pings before it answers a call.
const SERVER: &str = r#"
import json, os, sys, time
open("pid", "w").write(str(os.getpid()))
print("a stray line", flush=True)
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
for line in sys.stdin:
    asked = json.loads(line)
    method, params = asked["method"], asked.get("params")
    if method == "initialize":
        send(id=asked["id"], result={"capabilities": {"tools": {}}})
    elif method == "tools/list":
        page = {"tools": [{"name": "say.it"}], "nextCursor": "2"}
        send(id=asked["id"], result={"tools": [{"name": "fail"}]} if params else page)
    elif method == "tools/call":
        send(id="p", method="ping")
        assert json.loads(sys.stdin.readline())["id"] == "p"
        text = " ".join([params["name"], os.environ["TOKEN"], *params["arguments"].values()])
        result = {"content": [{"type": "text", "text": text}], "isError": params["name"] == "fail"}
        send(id=asked["id"], result=result)
time.sleep(300)
"#;

fn call_with(world: &World, program: &str) -> Call {
    let server = McpServer {
        command: python().unwrap().display().to_string(),
        args: vec!["-c".into(), program.into()],
        env: [("TOKEN".into(), "token-0123456789".into())].into(),
    };
    Call { mcp: [("notes".into(), server)].into(), ..world.call("Go.") }
}

async fn a_servers_tools_are_offered_and_it_ends_with_the_call(world: &mut World) {
    world.script(json!([
        { "tool": "mcp__notes__say_it", "input": { "word": "hi" } },
        { "tool": "mcp__notes__fail", "input": { "word": "x".repeat(300_000) } },
        { "text": "Done." },
    ]));
    let played = world.run(Call { read_only: true, ..call_with(world, SERVER) }).await;
    assert_eq!(played.text(), "Done.");
    let offered = json!(["read", "list", "search", "mcp__notes__say_it", "mcp__notes__fail"]);
    assert_eq!(world.requests()[0]["tools"], offered);
    let [said, failed] = played.tool_results()[..] else { panic!("not two results") };
    assert_eq!(said, ("mcp__notes__say_it", "say.it [redacted] hi", false));
    assert!(failed.2 && failed.1.starts_with("fail") && failed.1.len() < 31_000);
    let pid = fs::read_to_string(world.path("work/pid")).unwrap();
    let probe = Command::new("sh").args(["-c", &format!("kill -0 {pid}")]).output();
    assert!(!probe.unwrap().status.success());
}

async fn a_server_that_fails_to_start_costs_nothing(world: &mut World) {
    world.script(json!([{ "text": "Done." }]));
    let played = world.run(call_with(world, "raise SystemExit('no database')")).await;
    assert_eq!(
        played.failed().message,
        "cannot start the MCP server `notes`: the server ended with exit code 1: no database"
    );
    assert!(world.requests().is_empty());
}
