//! The events of `gemini -o stream-json`, and the records of its conversation files.

use std::mem;
use std::path::{Path, PathBuf};

use lanework_types::{Exit, Failure, FailureKind, Tokens};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::chat;
use crate::bounds::{TEXT_BYTES, label};
use crate::classify::{classify, is_context_overflow};
use crate::cli::session::Dialect;
use crate::cli::turn::Turn;
use crate::cli::{blocks, count, text};

#[derive(Default, Serialize, Deserialize)]
pub struct Stream {
    dir: PathBuf,
    /// The message that is arriving in pieces.
    #[serde(skip)]
    message: String,
    #[serde(skip)]
    last_error: Option<String>,
    /// When the CLI began. An older record was imported, and has been paid for.
    #[serde(skip)]
    start_time: Option<String>,
    /// The last tool was interrupted, so no request follows it.
    #[serde(skip)]
    is_interrupted: bool,
}

impl Stream {
    pub fn new(dir: &Path) -> Stream {
        Stream { dir: dir.to_owned(), ..Stream::default() }
    }

    fn result(&mut self, event: &Value, turn: &mut Turn) {
        // These totals include the CLI's own small model calls, which no conversation holds.
        let models = event["stats"]["models"].as_object().into_iter().flatten();
        let totals =
            models.map(|(name, it)| (model(name), tokens(it, "input_tokens", "total_tokens")));
        turn.meter.settle(&totals.collect::<Vec<_>>());
        let said = event["error"]["message"].as_str().map(str::to_owned).or(self.last_error.take());
        turn.concluded(match text(&event["status"]) {
            "success" => Ok(()),
            _ => Err(said.unwrap_or("Gemini CLI stopped without an answer".to_owned())),
        });
    }
}

impl Dialect for Stream {
    const NAME: &'static str = "gemini";
    const TITLE: &'static str = super::PROGRAM.title;
    const BASE_PROMPT_TOKENS: u64 = 12_000;

    fn event(&mut self, event: &Value, turn: &mut Turn) {
        if event["type"] == "message" && event["role"] == "assistant" {
            if self.message.len() < TEXT_BYTES {
                self.message.push_str(text(&event["content"]));
            }
            return;
        }
        if !self.message.is_empty() {
            turn.said(&mem::take(&mut self.message));
        }
        let id = text(&event["tool_id"]);
        match text(&event["type"]) {
            "init" => turn.began(text(&event["session_id"])),
            "tool_use" => {
                turn.tool_began(id, text(&event["tool_name"]), event["parameters"].clone())
            }
            "tool_result" => {
                let output = event["output"].as_str().unwrap_or(text(&event["error"]["message"]));
                turn.tool_ended(id, output, event["status"] != "success");
            }
            "error" => {
                turn.notice(&format!("Gemini CLI: {}", text(&event["message"])));
                self.last_error = Some(text(&event["message"]).to_owned());
            }
            "result" => self.result(event, turn),
            _ => {}
        }
    }

    fn files(&mut self, _: &str) -> Vec<(PathBuf, u64)> {
        let (main, sub_agents) = chat::live(&self.dir);
        main.into_iter().chain(sub_agents).map(|file| (file, 0)).collect()
    }

    fn record(&mut self, record: &Value, turn: &mut Turn) {
        let start_time = self.start_time.get_or_insert_with(|| label(text(&record["startTime"])));
        if text(&record["timestamp"]) < start_time.as_str() {
            return;
        }
        match text(&record["type"]) {
            "user" => turn.meter.is_waiting = !self.is_interrupted,
            "gemini" if record["tokens"].is_object() => {
                let calls = blocks(&record["toolCalls"]);
                self.is_interrupted = calls.iter().any(|call| call["status"] == "cancelled");
                let counts = tokens(&record["tokens"], "input", "total");
                turn.meter.answered(text(&record["id"]), model(text(&record["model"])), counts);
            }
            _ => {}
        }
    }

    fn failure(error: &str, exit: Option<Exit>) -> Failure {
        // The advice that follows the API's own words speaks of quotas, whatever went wrong.
        let quoted = error.strip_prefix("[API Error: ").and_then(|rest| rest.rsplit_once(']'));
        let mut error = quoted.map_or(error, |(said, _)| said).replace('\n', " ");
        // The exit code is the low byte of the HTTP status.
        let status = [400, 401, 403, 404, 429, 500, 502, 503, 504, 529]
            .into_iter()
            .find(|status| exit == Some(Exit::Code(status % 256)));
        if let Some(status) = status.filter(|status| !error.contains(&status.to_string())) {
            error = format!("{error} (HTTP {status})");
        }
        let failure = classify(&error, true);
        // Google calls even a limit by the minute a quota. Only those come with a short wait.
        let as_rate_limit = classify(&format!("rate limit: {error}"), true);
        match status {
            _ if is_context_overflow(&error) => {
                Failure::fatal(FailureKind::Context, failure.message)
            }
            Some(429) if as_rate_limit.retry_after_ms.is_some() => as_rate_limit,
            Some(404) => Failure::fatal(FailureKind::Request, failure.message),
            None if error == "terminated" => {
                Failure::retriable(FailureKind::Network, "the connection closed in mid-reply")
            }
            _ => failure,
        }
    }

    fn was_cut(error: &str) -> bool {
        ["[API Error: terminated", "ECONNRESET", "Premature close"]
            .iter()
            .any(|it| error.contains(it))
    }

    fn memo(&self, _: &Turn) -> Value {
        json!({ "dir": self.dir.to_string_lossy() })
    }
}

/// The CLI swaps some models for a variant of the same price.
fn model(name: &str) -> &str {
    name.trim_end_matches("-customtools")
}

/// The prompt's count includes cached tokens. The rest of the total is output, thoughts included.
fn tokens(counts: &Value, prompt: &str, total: &str) -> Tokens {
    let (prompt, cache_read) = (count(&counts[prompt]), count(&counts["cached"]));
    let output = count(&counts[total]).saturating_sub(prompt);
    Tokens { input: prompt.saturating_sub(cache_read), output, cache_read, cache_write: 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exit_code_supplies_the_status_and_the_advice_is_ignored() {
        use FailureKind::*;
        let advice = "\nPlease wait and try again later, or request a quota increase";
        for (said, status, kind, wait) in [
            ("Resource has been exhausted", 429, RateLimit, None),
            (
                "You exceeded your current quota.\nSuggested retry after 7s.",
                429,
                RateLimit,
                Some(7000),
            ),
            ("You have exhausted your daily quota on this model.", 429, Billing, None),
            ("Internal error encountered.", 500, Server, None),
            ("models/x is not found", 404, Request, None),
        ] {
            let error = format!("[API Error: {said}]{advice}");
            let failure = Stream::failure(&error, Some(Exit::Code(status % 256)));
            assert_eq!((failure.kind, failure.retry_after_ms), (kind, wait), "{said}");
        }
    }

    #[test]
    fn mangled_events_cost_only_themselves() {
        let counts = json!({"input": 9, "cached": 2, "total": 12});
        let totals = json!({"gemini-2.5-pro": {"input_tokens": 9, "total_tokens": 20}});
        let records = [
            json!({"startTime": "1"}),
            json!({"type": "gemini", "timestamp": "2", "id": "a", "tokens": counts}),
        ];
        let events = [
            json!({"type": "init", "session_id": "s"}),
            json!({"type": "message", "role": "assistant", "content": "é"}),
            json!({"type": "tool_use", "tool_id": "t", "tool_name": "ls", "parameters": {"a": 1}}),
            json!({"type": "tool_result", "tool_id": "t", "status": "success", "output": "é"}),
            json!({"type": "result", "status": "success", "stats": {"models": totals}}),
        ];
        crate::cli::mutation::survives_damage(Stream::default, &records, &events);
    }
}
