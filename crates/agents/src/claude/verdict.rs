//! What a `result` event says about its call. Only its flags decide; a reply's prose never does.

use lanework_types::{Failure, FailureKind};
use serde_json::Value;

use crate::bounds;
use crate::classify::{classify, is_context_overflow};
use crate::cli::{blocks, text};

const OVERFLOW_REASONS: [&str; 3] = ["prompt_too_long", "blocking_limit", "rapid_refill_breaker"];

pub struct Verdict {
    pub outcome: Result<Answer, Failure>,
    pub context_exceeded: bool,
}

pub enum Answer {
    Given {
        text: String,
        result: Option<Value>,
    },
    /// The CLI refused each typed result that the model offered, and gave up. The runtime checks
    /// results itself, and sends a bad one back with the reason.
    ResultRefused,
}

impl Verdict {
    pub fn of(event: &Value, started: bool) -> Verdict {
        let answered = |answer| Verdict { outcome: Ok(answer), context_exceeded: false };
        let reason = event["terminal_reason"].as_str().unwrap_or("completed");
        if event["is_error"] == false && reason == "completed" {
            let result =
                Some(&event["structured_output"]).filter(|value| !value.is_null()).cloned();
            return answered(Answer::Given {
                text: bounds::reply_text(text(&event["result"])),
                result,
            });
        }
        if event["subtype"] == "error_max_structured_output_retries" {
            return answered(Answer::ResultRefused);
        }
        // Unless it is flagged as an error, `result` is the model's own text.
        let said = Some(&event["result"]).filter(|_| event["is_error"] == true);
        let errors = said.into_iter().chain(blocks(&event["errors"])).filter_map(Value::as_str);
        let mut error = errors.collect::<Vec<_>>().join("; ");
        if error.trim().is_empty() {
            error = format!("Claude Code stopped without an answer ({})", bounds::label(reason));
        }
        if let Some(status) = event["api_error_status"].as_u64()
            && !error.contains(&status.to_string())
        {
            error = format!("{error} (HTTP {status})");
        }
        let context_exceeded = OVERFLOW_REASONS.contains(&reason) || is_context_overflow(&error);
        let failure = classify(&error, started);
        let failure = match context_exceeded {
            true => Failure::fatal(FailureKind::Context, failure.message),
            false => failure,
        };
        Verdict { outcome: Err(failure), context_exceeded }
    }
}
