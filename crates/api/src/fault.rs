//! Why a request to a model failed, whether it may have been paid for, and whether to try again.

use std::error::Error;
use std::iter::successors;
use std::sync::LazyLock;
use std::time::Duration;

use genai::chat::StopReason;
use lanework_agents::Redactor;
use lanework_agents::classify::{classify, is_context_overflow};
use lanework_agents::drive::silence;
use lanework_types::text::one_line;
use lanework_types::{Failure, FailureKind};
use regex::Regex;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use crate::provider::Route;

pub const CUT: &str = "the model's reply was cut off before its end";

const RETRIES: u32 = 2;
/// A longer wait is the engine's, which survives a restart.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// More ways for a server to say that a conversation is too long.
const OVERFLOWS: [&str; 6] = [
    "context window",
    "context size",
    "context length",
    "exceeded model token limit",
    "reduce the length of the messages",
    "request_too_large",
];

pub struct Fault {
    pub failure: Failure,
    /// The model may have done work that it never reported.
    pub may_be_billed: bool,
}

pub fn broken(message: impl Into<String>) -> Fault {
    Fault { failure: Failure::retriable(FailureKind::Protocol, message), may_be_billed: true }
}

/// `heard` says that some of a reply had come.
pub fn explain(
    error: &genai::Error,
    heard: bool,
    route: &Route,
    redactor: &Redactor,
    idle_timeout: Duration,
) -> Fault {
    let origin = route.origin();
    let unbilled = |failure| Fault { failure, may_be_billed: false };
    let in_stream = |text: String| Fault {
        failure: of_text(&redactor.text(&format!("the model reported an error: {text}")), true),
        may_be_billed: heard,
    };
    match error {
        genai::Error::WebStream { error, .. } => match (error.downcast_ref(), error.downcast_ref())
        {
            (Some(genai::Error::HttpError { status, headers, body, .. }), _) => {
                unbilled(refusal(&origin, *status, headers, &redactor.text(body)))
            }
            (_, Some(error)) if reqwest::Error::is_connect(error) => {
                let message = format!("unable to connect to {origin}: {}", causes(error));
                unbilled(Failure::retriable(FailureKind::Network, redactor.text(&message)))
            }
            (_, Some(error)) => broken(redactor.text(&format!("{CUT}: {}", causes(error)))),
            // genai keeps the type of its timeouts private.
            _ if error.to_string().ends_with("timed out") => {
                Fault { failure: silence(idle_timeout), may_be_billed: true }
            }
            _ => broken(format!("{CUT}: {error}")),
        },
        genai::Error::ChatResponse { body, .. } => in_stream(body.to_string()),
        // This is how genai passes on the message of a failed OpenAI response.
        genai::Error::StreamParse { serde_error, .. } if serde_error.is_data() => {
            in_stream(serde_error.to_string())
        }
        other => {
            let cause = one_line(&redactor.text(&other.to_string()), 500);
            broken(format!("cannot read the reply from {origin}: {cause}"))
        }
    }
}

/// The failure, if any, in a model's reason for stopping. Running out of tokens is not judged here.
pub fn of_stop(stop: Option<&StopReason>) -> Result<(), Failure> {
    match stop {
        Some(StopReason::ContentFilter(reason)) => Err(Failure::fatal(
            FailureKind::Agent,
            format!(
                "the provider withheld the reply ({reason}); reword the prompt or change the model"
            ),
        )),
        Some(StopReason::Other(reason)) if !reason.is_empty() && !reason.starts_with("eos") => {
            Err(broken(format!("{CUT} ({})", one_line(reason, 100))).failure)
        }
        _ => Ok(()),
    }
}

/// Only a server knows which efforts its model takes, if any.
pub fn is_about_effort(failure: &Failure) -> bool {
    let message = failure.message.to_lowercase();
    failure.kind == FailureKind::Request
        && ["effort", "thinking", "reasoning"].iter().any(|word| message.contains(word))
}

/// How long to wait before trying again, if a short wait could help.
pub fn backoff(failure: &Failure, retries: u32) -> Option<Duration> {
    let is_lasting = failure.resets_at_ms.is_some() && failure.retry_after_ms.is_none();
    if !failure.retriable
        || is_lasting
        || failure.kind == FailureKind::Timeout
        || retries >= RETRIES
    {
        return None;
    }
    let wait = Duration::from_millis(failure.retry_after_ms.unwrap_or(1000 << retries));
    (wait <= LONGEST_WAIT).then(|| wait.mul_f64(1.0 + fastrand::f64() / 4.0))
}

/// What lies under `error`, whose own text would give away the URL.
pub fn causes(error: &reqwest::Error) -> String {
    let causes = successors(error.source(), |&cause| cause.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

fn refusal(origin: &str, status: StatusCode, headers: &HeaderMap, body: &str) -> Failure {
    static GOOGLE_DELAY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""retryDelay":\s*"([0-9.]+)s""#).expect("the pattern is fixed")
    });
    let header = |name| Some(format!(" ({name}: {})", headers.get(name)?.to_str().ok()?));
    // Google words a limit per minute as a spent quota.
    let google = GOOGLE_DELAY.captures(body).filter(|_| !body.contains("PerDay"));
    let google = google.map(|found| format!(" (rate limit, retry-after: {})", &found[1]));
    let wait = google.or_else(|| header("retry-after-ms")).or_else(|| header("retry-after"));
    let (code, wait, body) = (status.as_u16(), wait.unwrap_or_default(), one_line(body, 1500));
    let mut failure = of_text(&format!("HTTP {code}{wait}: {body}"), status.is_server_error());
    if failure.kind == FailureKind::Agent {
        (failure.kind, failure.retriable) = match code {
            402 => (FailureKind::Billing, false),
            408 => (FailureKind::Timeout, true),
            500.. => (FailureKind::Server, true),
            _ => (FailureKind::Request, false),
        };
    }
    // The address is added last, so that no word or port in it is classified.
    Failure { message: format!("{origin} answered {}", failure.message), ..failure }
}

fn of_text(text: &str, is_worth_retrying: bool) -> Failure {
    let failure = classify(text, is_worth_retrying);
    let lower = text.to_lowercase();
    let overflowed = is_context_overflow(text) || OVERFLOWS.iter().any(|it| lower.contains(it));
    if overflowed && !matches!(failure.kind, FailureKind::RateLimit | FailureKind::Billing) {
        return Failure::fatal(FailureKind::Context, failure.message);
    }
    failure
}

#[cfg(test)]
mod tests {
    use FailureKind::*;

    use super::*;

    #[test]
    fn a_refusal_is_classified_by_its_text_and_then_its_status() {
        let per_minute = r#"You exceeded your current quota. "retryDelay": "7s""#;
        for (status, body, kind, retriable, wait) in [
            (404, "no such route", Request, false, None),
            (307, "", Request, false, None),
            (402, "", Billing, false, None),
            (520, "<html>", Server, true, None),
            (400, "the request exceeds the available context size", Context, false, None),
            (429, per_minute, RateLimit, true, Some(7000)),
        ] {
            let status = StatusCode::from_u16(status).unwrap();
            let failure = refusal("http://billing:401", status, &HeaderMap::new(), body);
            let found = (failure.kind, failure.retriable, failure.retry_after_ms);
            assert_eq!(found, (kind, retriable, wait), "{failure}");
        }
    }
}
