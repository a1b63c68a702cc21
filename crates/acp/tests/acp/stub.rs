//! An agent that follows a script: for each method, the moves that it makes when it is called.

use std::io::{Write, stdin};
use std::process::{Command, exit};
use std::{env, fs};

use serde_json::{Value, json};

const FLAG: &str = "--stub-agent";

pub fn command() -> String {
    format!("'{}' {FLAG}", env::current_exe().unwrap().display())
}

pub fn run_if_asked() {
    if env::args().nth(1).as_deref() != Some(FLAG) {
        return;
    }
    let script: Value = serde_json::from_slice(&fs::read("../script").unwrap()).unwrap();
    let mut log = fs::File::create("../heard").unwrap();
    let mut hear = || -> Value {
        let line = stdin().lines().next().unwrap_or_else(|| exit(0)).unwrap();
        writeln!(log, "{line}").unwrap();
        serde_json::from_str(&line).unwrap()
    };
    let mut id = Value::Null;
    loop {
        let message = hear();
        id = message.get("id").cloned().unwrap_or(id);
        let method = message["method"].as_str().unwrap_or_default();
        for step in script[method].as_array().into_iter().flatten() {
            let (kind, value) = step.as_object().unwrap().iter().next().unwrap();
            match kind.as_str() {
                "result" | "error" => println!("{}", json!({ "id": id, kind: value })),
                "update" => {
                    let params = json!({ "sessionId": "s1", "update": value });
                    println!("{}", json!({ "method": "session/update", "params": params }));
                }
                "sh" => {
                    Command::new("sh").args(["-c", value.as_str().unwrap()]).status().unwrap();
                }
                "exit" => exit(0),
                // Its id is that of the request in hand, as a real agent's may be.
                _ => {
                    println!("{}", json!({ "id": id, "method": kind, "params": value }));
                    hear();
                }
            }
        }
    }
}

pub fn say(text: &str) -> Value {
    let content = json!({ "type": "text", "text": text });
    json!({ "update": { "sessionUpdate": "agent_message_chunk", "content": content } })
}

pub fn tool(id: &str, kind: &str) -> Value {
    json!({ "update": { "sessionUpdate": "tool_call", "toolCallId": id, "kind": kind,
        "title": "a title", "locations": [{ "path": "/a.txt" }] } })
}

pub fn tool_done(id: &str) -> Value {
    json!({ "update": { "sessionUpdate": "tool_call_update", "toolCallId": id,
        "status": "completed", "rawOutput": "é" } })
}

pub fn stop(reason: &str) -> Value {
    json!({ "result": { "stopReason": reason } })
}

pub fn able(capabilities: Value) -> Value {
    json!([{ "result": { "protocolVersion": 1, "agentCapabilities": capabilities } }])
}
