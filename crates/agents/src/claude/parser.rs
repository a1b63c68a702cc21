//! Claude Code's `stream-json` events, as a pure fold: the same live and when replaying a transcript.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use lanework_models::{Catalog, Model};
use lanework_types::{Activity, Conversation, Failure, FailureKind, Spend};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ledger::{Ledger, Thread};
use super::verdict::Verdict;
use crate::bounds::{self, activity_text, label};
use crate::classify::{classify, is_context_overflow, is_unreachable};
use crate::cli::{blocks, content_text, text};
use crate::drive::Phase;
use crate::spend::{CONTEXT_TOKENS, opening_tokens};
use crate::{Call, Report};

/// About the size of Claude Code's own system prompt and tool definitions.
const BASE_PROMPT_TOKENS: u64 = 20_000;
/// The tool through which the model hands over a typed result.
const RESULT_TOOL: &str = "StructuredOutput";

/// What the stream does not say about its call. It is the transcript's first line.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "type", rename = "lanework_call")]
pub struct Header {
    pub is_fresh: bool,
    pub opening_tokens: u64,
}

impl Header {
    pub fn of(call: &Call) -> Header {
        let opening_tokens = opening_tokens(call, BASE_PROMPT_TOKENS);
        Header { is_fresh: call.conversation.earlier().is_none(), opening_tokens }
    }
}

pub struct Parser {
    pub pid: Option<u32>,
    pub reports: Vec<Report>,
    pub ledger: Ledger,
    pub verdict: Option<Verdict>,
    pub context_exceeded: bool,
    /// The main conversation's latest text.
    pub last_text: String,
    /// The latest typed result that the model offered, whether or not the CLI accepted it.
    pub offered_result: Option<Value>,
    is_fresh: bool,
    session: Option<String>,
    can_renew_credentials: bool,
    hopeless: Option<Failure>,
    /// Running tools by id, with their names and when they started.
    tools: BTreeMap<String, (String, Duration)>,
    announced: Spend,
}

impl Parser {
    pub fn new(header: Header, catalog: Arc<Catalog>, model: Model) -> Parser {
        Parser {
            pid: None,
            reports: Vec::new(),
            ledger: Ledger::new(catalog, model, header.opening_tokens),
            verdict: None,
            context_exceeded: false,
            last_text: String::new(),
            offered_result: None,
            is_fresh: header.is_fresh,
            session: None,
            can_renew_credentials: false,
            hopeless: None,
            tools: BTreeMap::new(),
            announced: Spend::default(),
        }
    }

    /// Whether `event` is a fragment of content that a later event repeats whole.
    pub fn is_partial(event: &Value) -> bool {
        event["type"] == "stream_event"
            && text(&event["event"]["type"]).starts_with("content_block")
    }

    pub fn conversation(&self) -> Option<Conversation> {
        let memo = self.ledger.context_tokens().map(|tokens| json!({ CONTEXT_TOKENS: tokens }));
        Some(Conversation {
            harness: super::NAME.into(),
            id: self.session.clone()?,
            memo: memo.unwrap_or_default(),
        })
    }

    pub fn phase(&self) -> Phase {
        match (&self.verdict, &self.hopeless) {
            (Some(_), _) => Phase::Answered,
            (None, Some(failure)) => Phase::Hopeless(failure.clone()),
            (None, None) if self.tools.is_empty() => Phase::Working,
            (None, None) => Phase::InTool,
        }
    }

    /// Takes an event that came `at` this long into the call.
    pub fn feed(&mut self, event: &Value, at: Duration) {
        let thread = text(&event["parent_tool_use_id"]);
        let inner = &event["event"];
        match (text(&event["type"]), text(&inner["type"])) {
            ("system", _) => self.system(event),
            ("stream_event", "message_start") => self.ledger.message(thread, &inner["message"]),
            ("stream_event", "message_delta") => {
                self.ledger.update(thread, &inner["usage"], &inner["delta"]["stop_reason"]);
            }
            ("assistant", _) => self.assistant(thread, event, at),
            ("user", _) => self.user(thread, event, at),
            ("result", _) => self.result(event),
            _ => return,
        }
        let spend = self.ledger.reported();
        if mem::replace(&mut self.announced, spend) != spend {
            self.reports.push(Report::Spent(spend));
        }
    }

    fn system(&mut self, event: &Value) {
        match text(&event["subtype"]) {
            "init" if self.session.is_none() => {
                self.session = event["session_id"].as_str().map(label);
                self.can_renew_credentials =
                    matches!(text(&event["apiKeySource"]), "none" | "apiKeyHelper");
                for server in
                    blocks(&event["mcp_servers"]).iter().filter(|it| it["status"] == "failed")
                {
                    let name = label(text(&server["name"]));
                    self.reports
                        .push(bounds::notice(&format!("the MCP server `{name}` did not start")));
                }
                let pid = self.pid;
                let started = |conversation| Report::Started { conversation, pid };
                self.reports.extend(self.conversation().map(started));
            }
            "status" if event["status"] == "requesting" => {
                self.tools.clear();
                self.ledger.set_waiting("", true);
            }
            "api_retry" => self.retry(event),
            "compact_boundary" if event["compact_metadata"]["trigger"] != "manual" => {
                self.context_exceeded = true;
                self.reports.push(bounds::notice("Claude Code compacted the conversation"));
            }
            _ => {}
        }
    }

    fn retry(&mut self, event: &Value) {
        let status = event["error_status"].as_u64();
        if status.is_none() {
            self.ledger.connection_broke();
        }
        // No event announces the next try. After a refusal, another is the likeliest answer.
        self.ledger.set_waiting("", status.is_none());
        let error = match status {
            Some(status) => format!("API error {status} ({})", label(text(&event["error"]))),
            None => "the connection to the API failed".to_owned(),
        };
        // The first retry after a 401 is how the CLI renews a login that has expired.
        let is_renewing =
            self.can_renew_credentials && status == Some(401) && event["attempt"] == 1;
        let failure = classify(&error, true);
        if failure.retriable || is_renewing {
            self.reports.push(bounds::notice(&format!("{error}; Claude Code is trying again")));
        } else if failure.kind == FailureKind::Auth {
            let message = format!("{error}: check your API key or Claude login");
            self.hopeless = Some(Failure { message, ..failure });
        } else {
            self.hopeless = Some(failure);
        }
    }

    fn assistant(&mut self, thread: &Thread, event: &Value, at: Duration) {
        let message = &event["message"];
        if message["model"] == "<synthetic>" {
            // The CLI speaks here, not the model.
            let said = content_text(&message["content"]);
            self.context_exceeded |= thread.is_empty()
                && (said == "API Error: terminated" || is_context_overflow(&said));
            return;
        }
        // An aborted message repeats, under a new id, usage that has been counted.
        if event["aborted"] != true {
            self.ledger.message(thread, message);
        }
        for block in blocks(&message["content"]) {
            let activity = match text(&block["type"]) {
                "text" => {
                    if thread.is_empty() {
                        self.last_text = bounds::reply_text(text(&block["text"]));
                    }
                    Activity::Message { text: activity_text(text(&block["text"])) }
                }
                "thinking" if !text(&block["thinking"]).is_empty() => {
                    Activity::Thinking { text: activity_text(text(&block["thinking"])) }
                }
                "tool_use" => {
                    let (id, name) = (label(text(&block["id"])), label(text(&block["name"])));
                    if name == RESULT_TOOL && thread.is_empty() {
                        self.offered_result = Some(block["input"].clone());
                    }
                    self.tools.insert(id.clone(), (name.clone(), at));
                    Activity::ToolUse {
                        id,
                        name,
                        input: bounds::tool_input(block["input"].clone()),
                    }
                }
                _ => continue,
            };
            self.reports.push(Report::Activity(activity));
        }
    }

    fn user(&mut self, thread: &Thread, event: &Value, at: Duration) {
        // No event announces a sub-agent's request, but one follows each message to it.
        if !thread.is_empty() {
            self.ledger.set_waiting(thread, true);
        }
        for block in blocks(&event["message"]["content"]) {
            let Some(id) = block["tool_use_id"].as_str().filter(|id| !id.is_empty()) else {
                continue;
            };
            self.ledger.close(id);
            let (name, started) = self.tools.remove(id).unwrap_or((String::new(), at));
            let output = content_text(&block["content"]);
            self.reports.push(Report::Activity(Activity::ToolResult {
                id: label(id),
                name,
                output: activity_text(&output),
                length: output.chars().count() as u64,
                is_error: block["is_error"] == true,
                duration_ms: at.saturating_sub(started).as_millis() as u64,
            }));
        }
    }

    fn result(&mut self, event: &Value) {
        self.ledger.settle(event, self.is_fresh && self.verdict.is_none());
        if event["is_error"] == true && event["api_error_status"].is_null() {
            let error = text(&event["result"]);
            if is_unreachable(error) {
                self.ledger.never_connected();
            } else if matches!(
                classify(error, true).kind,
                FailureKind::Network | FailureKind::Timeout
            ) {
                self.ledger.connection_broke();
            }
        }
        if !text(&event["terminal_reason"]).starts_with("aborted") {
            self.ledger.set_waiting("", false);
        }
        for denied in blocks(&event["permission_denials"]).iter().take(10) {
            let tool = label(text(&denied["tool_name"]));
            self.reports.push(bounds::notice(&format!("Claude Code refused a use of {tool}")));
        }
        // A later result answers a background task or our own interrupt, not the prompt.
        if self.verdict.is_none() {
            let verdict = Verdict::of(event, self.session.is_some());
            self.context_exceeded |= verdict.context_exceeded;
            self.verdict = Some(verdict);
        }
    }
}
