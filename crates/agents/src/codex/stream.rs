//! The events of `codex exec --json`, and the records of its rollout file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lanework_types::{Activity, Exit, Failure, FailureKind, Tokens};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::bounds::{activity_text, label};
use crate::classify::{classify, is_context_overflow, is_unreachable};
use crate::cli::session::Dialect;
use crate::cli::turn::Turn;
use crate::cli::{content_text, count, text};
use crate::{Continue, files};

#[derive(Serialize, Deserialize)]
pub struct Stream {
    sessions: PathBuf,
    /// The rollout file, once found, and where this call's part of it starts.
    rollout: Option<(PathBuf, u64)>,
    /// The conversation's tokens before this call. The stream's total includes them.
    before: Tokens,
    /// The tool calls that the next request is waiting for.
    #[serde(skip)]
    open_calls: BTreeSet<String>,
}

impl Stream {
    pub fn new(sessions: PathBuf, conversation: &Continue) -> Stream {
        let rollout = match conversation {
            Continue::Resume(earlier) => find_rollout(&sessions, &earlier.id, DATE_FOLDERS),
            Continue::Fresh | Continue::Fork(_) => None,
        };
        let rollout = rollout.and_then(|file| Some((file.clone(), file.metadata().ok()?.len())));
        let memo = conversation.earlier().map(|earlier| &earlier.memo["tokens"]);
        let before = memo.and_then(|tokens| Tokens::deserialize(tokens).ok()).unwrap_or_default();
        Stream { sessions, rollout, before, open_calls: BTreeSet::new() }
    }
}

impl Dialect for Stream {
    const NAME: &'static str = "codex";
    const TITLE: &'static str = super::PROGRAM.title;
    const BASE_PROMPT_TOKENS: u64 = 10_000;

    fn event(&mut self, event: &Value, turn: &mut Turn) {
        match text(&event["type"]) {
            "thread.started" => turn.began(text(&event["thread_id"])),
            "item.started" => item(&event["item"], false, turn),
            "item.completed" => item(&event["item"], true, turn),
            // Any other error is repeated by the event that ends the turn.
            "error" if text(&event["message"]).starts_with("Reconnecting") => {
                if Stream::was_cut(text(&event["message"])) {
                    turn.meter.connection_broke();
                }
                turn.notice(&format!("Codex: {}", text(&event["message"])));
            }
            "turn.completed" => {
                if !turn.meter.has_seen_calls() {
                    turn.notice("Codex's conversation file held no usage, so it came only now");
                    turn.meter.settle(&[("", tokens(&event["usage"]).since(self.before))]);
                }
                turn.concluded(Ok(()));
            }
            "turn.failed" => turn.concluded(Err(text(&event["error"]["message"]).to_owned())),
            _ => {}
        }
    }

    fn files(&mut self, id: &str) -> Vec<(PathBuf, u64)> {
        if self.rollout.is_none() {
            self.rollout = find_rollout(&self.sessions, id, DATE_FOLDERS).map(|file| (file, 0));
        }
        Vec::from_iter(self.rollout.clone())
    }

    fn record(&mut self, record: &Value, turn: &mut Turn) {
        let payload = &record["payload"];
        match (text(&record["type"]), payload["call_id"].as_str()) {
            ("token_usage_record", _) => {
                let id = format!("{} {}", record["ordinal"], payload["response_id"]);
                turn.meter.answered(&id, text(&payload["model"]), tokens(&payload["usage"]));
            }
            ("response_item", Some(id)) if text(&payload["type"]).ends_with("_output") => {
                self.open_calls.remove(id);
                let is_aborted = content_text(&payload["output"]).contains("aborted by user");
                turn.meter.is_waiting = self.open_calls.is_empty() && !is_aborted;
            }
            ("response_item", Some(id)) => _ = self.open_calls.insert(label(id)),
            ("compacted", _) => {
                turn.context_exceeded = true;
                turn.notice("Codex compacted the conversation");
            }
            _ => {}
        }
    }

    fn failure(error: &str, _: Option<Exit>) -> Failure {
        let failure = classify(error, true);
        let kind = match failure.kind {
            _ if is_context_overflow(error) || error.contains("ran out of room") => {
                return Failure::fatal(FailureKind::Context, failure.message);
            }
            // Codex words these itself, and drops the status.
            FailureKind::Agent
                if error.contains("high demand") || error.contains("at capacity") =>
            {
                FailureKind::Server
            }
            FailureKind::Agent if error.contains("stream disconnected") || is_unsent(error) => {
                FailureKind::Network
            }
            kind => kind,
        };
        Failure { kind, ..failure }
    }

    fn was_cut(error: &str) -> bool {
        error.contains("stream disconnected") && !is_unsent(error)
    }

    fn memo(&self, turn: &Turn) -> Value {
        json!({ "tokens": self.before + turn.meter.reported().tokens })
    }
}

fn is_unsent(error: &str) -> bool {
    is_unreachable(error) || error.contains("error sending request")
}

fn item(item: &Value, is_complete: bool, turn: &mut Turn) {
    let (name, input, output) = match text(&item["type"]) {
        "agent_message" if is_complete => return turn.said(text(&item["text"])),
        "reasoning" if is_complete => {
            return turn.show(Activity::Thinking { text: activity_text(text(&item["text"])) });
        }
        "error" => return turn.notice(&format!("Codex: {}", text(&item["message"]))),
        "command_execution" => (
            "shell".to_owned(),
            json!({ "command": unwrapped(text(&item["command"])) }),
            text(&item["aggregated_output"]).to_owned(),
        ),
        "file_change" => (
            "apply_patch".to_owned(),
            json!({ "file_path": item["changes"][0]["path"], "changes": item["changes"] }),
            String::new(),
        ),
        "mcp_tool_call" => (
            format!("mcp__{}__{}", text(&item["server"]), text(&item["tool"])),
            item["arguments"].clone(),
            content_text(&item["result"]["content"]) + text(&item["error"]["message"]),
        ),
        "web_search" => ("web_search".to_owned(), json!({ "query": item["query"] }), String::new()),
        _ => return,
    };
    turn.tool_began(text(&item["id"]), &name, input);
    if is_complete {
        let is_error = matches!(text(&item["status"]), "failed" | "declined");
        turn.tool_ended(text(&item["id"]), &output, is_error);
    }
}

/// The command as the model wrote it, without the shell that runs it.
fn unwrapped(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([_, flag, script]) if flag == "-lc" || flag == "-c" => script.clone(),
        _ => command.to_owned(),
    }
}

fn tokens(usage: &Value) -> Tokens {
    let cache_read = count(&usage["cached_input_tokens"]);
    let cache_write = count(&usage["cache_write_input_tokens"]);
    let input =
        count(&usage["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
    Tokens { input, output: count(&usage["output_tokens"]), cache_read, cache_write }
}

/// Year, month and day.
const DATE_FOLDERS: u8 = 3;

/// Looks in the latest folders first.
fn find_rollout(folder: &Path, id: &str, depth: u8) -> Option<PathBuf> {
    let mut entries = files::entries(folder).into_iter().rev();
    match depth {
        0 => entries.find(|file| file.to_string_lossy().ends_with(&format!("-{id}.jsonl"))),
        _ => entries.find_map(|inner| find_rollout(&inner, id, depth - 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mangled_events_cost_only_themselves() {
        let usage = json!({"input_tokens": 9, "cached_input_tokens": 2, "output_tokens": 3});
        let ran = json!({"type": "command_execution", "id": "t", "command": "sh -c 'ls é'"});
        let records = [
            json!({"type": "token_usage_record", "ordinal": 1, "payload": {"usage": usage}}),
            json!({"type": "response_item", "payload": {"type": "call_output", "call_id": "t"}}),
        ];
        let events = [
            json!({"type": "thread.started", "thread_id": "s"}),
            json!({"type": "item.completed", "item": ran}),
            json!({"type": "error", "message": "Reconnecting: stream disconnected"}),
            json!({"type": "turn.completed", "usage": usage}),
        ];
        let begin = || Stream::new(PathBuf::new(), &Continue::Fresh);
        crate::cli::mutation::survives_damage(begin, &records, &events);
    }
}
