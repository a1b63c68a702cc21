//! The tools of a step's MCP servers, which speak JSON-RPC on stdio.

use std::time::Duration;

use genai::chat::Tool;
use lanework_agents::bounds::Tail;
use lanework_agents::drive::Driver;
use lanework_agents::environment::Env;
use lanework_process::{Child, Command, Event, LineEnd};
use lanework_types::{McpServer, Stream};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::time::timeout;

use super::{OUTPUT_BYTES, Outcome, parse};

const PROTOCOL: &str = "2025-06-18";
/// Long enough for `npx` to fetch a server.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const CALL_TIMEOUT: Duration = Duration::from_secs(600);
const MESSAGE_BYTES: usize = 16 << 20;
/// The longest tool name that every provider takes.
const NAME_CHARS: usize = 64;

pub struct Server {
    child: Child,
    stdin: pipe::Sender,
    /// What is still to be written, so that a request that timed out leaves no half a line.
    unsent: Vec<u8>,
    line: Vec<u8>,
    stderr: Tail,
    requests: u64,
    /// Each tool as the model is offered it, and the server's own name for it.
    tools: Vec<(Tool, String)>,
}

impl Server {
    pub async fn spawn(spec: &McpServer, env: &Env, driver: &Driver<'_>) -> Result<Server, String> {
        let mut command = Command::new(&spec.command, &driver.call.workspace, env.clone());
        command.args = spec.args.iter().map(Into::into).collect();
        command.env.extend(spec.env.iter().map(|(name, value)| (name.into(), value.into())));
        command.sandbox = driver.call.sandbox.clone();
        let started = driver.supervisor.converse(command).await;
        let (child, stdin) = started.map_err(|cause| cause.to_string())?;
        let (unsent, line, tools) = Default::default();
        Ok(Server { child, stdin, unsent, line, stderr: Tail::default(), requests: 0, tools })
    }

    /// Greets the server and learns its tools, which are offered as `mcp__NAME__TOOL`.
    pub async fn open(&mut self, name: &str) -> Result<(), String> {
        let opened = timeout(START_TIMEOUT, self.list_tools(name)).await;
        opened.unwrap_or_else(|_| Err(self.stderr.after(unanswered(START_TIMEOUT))))
    }

    async fn list_tools(&mut self, server: &str) -> Result<(), String> {
        let client = json!({ "name": "lanework", "version": env!("CARGO_PKG_VERSION") });
        let hello =
            json!({ "protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client });
        let welcome = self.request("initialize", hello).await?;
        self.queue(json!({ "method": "notifications/initialized" }));
        let mut wanted = welcome["capabilities"].get("tools").map(|_| json!({}));
        while let Some(params) = wanted {
            let page = self.request("tools/list", params).await?;
            for listed in page["tools"].as_array().into_iter().flatten() {
                let Some(name) = listed["name"].as_str() else { continue };
                let schema = listed.get("inputSchema").cloned();
                let tool = Tool::new(self.offered_name(server, name))
                    .with_description(listed["description"].as_str().unwrap_or(name))
                    .with_schema(schema.unwrap_or_else(|| json!({ "type": "object" })))
                    .with_strict(false);
                self.tools.push((tool, name.to_owned()));
            }
            wanted = page["nextCursor"].as_str().map(|cursor| json!({ "cursor": cursor }));
        }
        Ok(())
    }

    fn offered_name(&self, server: &str, tool: &str) -> String {
        let name = format!("mcp__{server}__{tool}")
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        if name.len() <= NAME_CHARS && self.own_name(&name).is_none() {
            return name;
        }
        format!("{name:.*}_{}", NAME_CHARS - 8, self.tools.len())
    }

    pub fn tools(&self) -> impl Iterator<Item = Tool> {
        self.tools.iter().map(|(tool, _)| tool.clone())
    }

    pub fn own_name(&self, offered: &str) -> Option<String> {
        let found = self.tools.iter().find(|(tool, _)| tool.name.as_str() == offered);
        found.map(|(_, name)| name.clone())
    }

    pub async fn call(&mut self, name: String, arguments: &Value, driver: &Driver<'_>) -> Outcome {
        let params = json!({ "name": name, "arguments": parse::<Value>(arguments)? });
        let call = driver.call;
        let patience = if call.idle_pauses_in_tools { CALL_TIMEOUT } else { call.idle_timeout };
        let answer = timeout(patience, self.request("tools/call", params)).await;
        let (text, is_error) = match answer.map_err(|_| unanswered(patience))? {
            Ok(result) => (text_of(&result), result["isError"] == true),
            Err(problem) => (problem, true),
        };
        let mut text = driver.redactor.text(&text);
        if text.len() > OUTPUT_BYTES {
            text.truncate(text.floor_char_boundary(OUTPUT_BYTES));
            text.push_str("\n[the rest is left out]");
        }
        if is_error { Err(text) } else { Ok(text) }
    }

    /// Returns once the server's whole tree is gone.
    pub async fn finish(self) -> Result<(), lanework_process::Error> {
        self.child.finish().await
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        self.requests += 1;
        self.queue(json!({ "id": self.requests, "method": method, "params": params }));
        loop {
            let mut message = self.receive().await?;
            match (message.get("id"), message["method"].as_str()) {
                (Some(id), Some("ping")) => self.queue(json!({ "id": id, "result": {} })),
                (Some(id), Some(_)) => {
                    let error = json!({ "code": -32601, "message": "method not found" });
                    self.queue(json!({ "id": id, "error": error }));
                }
                (Some(id), None) if *id == self.requests => {
                    return match &message["error"] {
                        Value::Null => Ok(message["result"].take()),
                        error => Err(format!("the server refused `{method}`: {error}")),
                    };
                }
                _ => {}
            }
        }
    }

    fn queue(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.unsent.extend(format!("{message}\n").bytes());
    }

    /// Writes what is queued while it waits for the next message. Lines that are none are skipped.
    async fn receive(&mut self) -> Result<Value, String> {
        loop {
            let event = tokio::select! {
                written = self.stdin.write(&self.unsent), if !self.unsent.is_empty() => {
                    // If the server has gone, its exit will say why.
                    self.unsent.drain(..written.unwrap_or(self.unsent.len()));
                    continue;
                }
                event = self.child.next() => event.map_err(|cause| cause.to_string())?,
            };
            match event {
                Event::Exited(exit) => {
                    return Err(self.stderr.after(format!("the server ended with {exit}")));
                }
                Event::Output { stream: Stream::Stderr, bytes, end } => {
                    self.stderr.push(&bytes);
                    self.stderr.push(if end == LineEnd::Newline { b"\n" } else { b"" });
                }
                Event::Output { bytes, end, .. } => {
                    self.line.extend(bytes);
                    if self.line.len() > MESSAGE_BYTES {
                        self.line.clear();
                        return Err("the server's answer is larger than 16 MiB".to_owned());
                    }
                    if end != LineEnd::More
                        && let Ok(message) = serde_json::from_slice(&std::mem::take(&mut self.line))
                    {
                        return Ok(message);
                    }
                }
            }
        }
    }
}

fn unanswered(patience: Duration) -> String {
    format!("the server did not answer within {} s", patience.as_secs_f64())
}

fn text_of(result: &Value) -> String {
    let parts = result["content"].as_array().into_iter().flatten().map(|part| {
        let text = part["text"].as_str().or(part["resource"]["text"].as_str());
        text.or(part["uri"].as_str()).unwrap_or("[content that is not text]")
    });
    match (parts.collect::<Vec<_>>().join("\n"), result.get("structuredContent")) {
        (text, _) if !text.is_empty() => text,
        (_, Some(structured)) => structured.to_string(),
        (_, None) => "[no output]".to_owned(),
    }
}
