//! From an error's text to what can be done about it. Never call this on a reply or a tool's output.

use std::sync::LazyLock;

use lanework_types::text::{excerpt, head};
use lanework_types::{Failure, FailureKind};
use regex::Regex;

const MESSAGE_CHARS: usize = 2000;
const LONGEST_HINT_MS: f64 = 3_600_000.0;

/// The first class with a phrase in the text wins. `+` joins phrases that must both appear, and a
/// number must be a whole word.
#[rustfmt::skip]
const CLASSES: &[(FailureKind, bool, &[&str])] = {
    use FailureKind::*;
    &[
        // These come with a 429 or a 403, yet no retry within the hour can help.
        (Billing, false, &[
            "hit your+limit+resets", "hour limit+resets", "session limit", "weekly limit", "account+disabled",
            "account+suspended", "account+deactivated", "organization+disabled", "administrator+disabled",
        ]),
        (RateLimit, true, &["rate limit", "rate_limit", "rate-limit", "not your usage limit"]),
        (Billing, false, &[
            "credit", "billing", "insufficient", "quota", "available balance", "out of budget",
            "usage limit", "usagelimit",
        ]),
        (Auth, false, &[
            "accessdeniedexception", "sts:assumerole", "unrecognizedclientexception",
            "invalidsignature", "invalid+signature", "security token+invalid", "expiredtokenexception",
            "sso session", "sso login", "sso token", "credentials not found", "could not load credentials",
        ]),
        (Request, false, &[
            "on-demand throughput", "resourcenotfoundexception", "model identifier+invalid",
            "model_not_found", "issue with the selected model",
        ]),
        (Timeout, true, &["timeout", "timed out"]),
        (Auth, false, &[
            "401", "403", "authentication", "unauthorized", "forbidden", "api key", "oauth", "not logged in",
        ]),
        (Context, false, &["prompt is too long", "context_length_exceeded", "maximum context length"]),
        (Request, false, &[
            "invalid_request", "invalid request", "validationexception", "validation error:", "400",
        ]),
        (RateLimit, true, &["429"]),
        (Network, true, &[
            "socket", "econnreset", "econnrefused", "econnaborted", "epipe", "etimedout", "enotfound",
            "eai_again", "unable to connect", "fetch failed", "connection reset", "connection closed",
            "connection error", "stream+terminated", "network",
        ]),
        (Server, true, &[
            "500", "502", "503", "504", "529", "overloaded", "internal server error", "bad gateway",
            "service unavailable",
        ]),
    ]
};

/// An error of no known class is worth retrying only if the conversation had `started`.
pub fn classify(error: &str, started: bool) -> Failure {
    let text = head(error, 8 * MESSAGE_CHARS).to_lowercase();
    let (kind, retriable) = CLASSES
        .iter()
        .find(|(.., phrases)| phrases.iter().any(|phrase| mentions(&text, phrase)))
        .map_or((FailureKind::Agent, started), |&(kind, retriable, _)| (kind, retriable));
    let resets_at_ms = crate::limit::resets_at(error)
        .filter(|_| matches!(kind, FailureKind::Billing | FailureKind::RateLimit));
    // A gateway's error page can hold any word. It may also be passing on an overflow or a limit.
    let is_outage =
        !retriable && resets_at_ms.is_none() && !is_context_overflow(&text) && is_5xx(&text);
    let (kind, retriable) = if is_outage { (FailureKind::Server, true) } else { (kind, retriable) };
    Failure {
        kind,
        retriable,
        message: excerpt(error.trim(), MESSAGE_CHARS).into_owned(),
        retry_after_ms: if retriable { retry_hint(&text) } else { None },
        resets_at_ms,
    }
}

/// Whether an error says that the conversation, or one reply, outgrew the model.
pub fn is_context_overflow(error: &str) -> bool {
    let text = error.to_lowercase();
    [
        "prompt is too long",
        "context_length_exceeded",
        "maximum context length",
        "exceeded the+output token maximum",
        "input token count+exceeds",
    ]
    .iter()
    .any(|phrase| mentions(&text, phrase))
}

/// Whether an error says that no connection was made, so that no request was sent.
pub fn is_unreachable(error: &str) -> bool {
    let text = error.to_lowercase();
    ["refused", "enotfound", "eai_again", "unable to connect"]
        .iter()
        .any(|phrase| text.contains(phrase))
}

/// Whether the first HTTP status that `text` gives as one is a server's error.
fn is_5xx(text: &str) -> bool {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(?:http|status|api error):? ([45])[0-9]{2}\b").expect("the pattern is fixed")
    });
    STATUS.captures(text).is_some_and(|found| &found[1] == "5")
}

fn mentions(text: &str, phrase: &str) -> bool {
    if phrase.starts_with(|c: char| c.is_ascii_digit()) {
        return text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == phrase);
    }
    phrase.split('+').all(|part| text.contains(part))
}

fn retry_hint(text: &str) -> Option<u64> {
    static HINT: LazyLock<Regex> = LazyLock::new(|| {
        let number = r"([0-9]+(?:\.[0-9]+)?)";
        let header = format!(r#"retry-after(-ms)?["':= ]+{number}"#);
        let prose = format!(
            r"(?:retry|try again|wait)[^0-9\n]{{0,40}}{number} ?(ms|millisecond|min|minute|s|sec|second)s?\b"
        );
        Regex::new(&format!("{header}|{prose}")).expect("the pattern is fixed")
    });
    let found = HINT.captures(text)?;
    let amount: f64 = found.get(2).or(found.get(3))?.as_str().parse().ok()?;
    let unit_ms = match found.get(1).or(found.get(4)).map(|unit| unit.as_str()) {
        Some("-ms" | "ms" | "millisecond") => 1.0,
        Some("min" | "minute") => 60_000.0,
        _ => 1000.0,
    };
    Some(amount * unit_ms).filter(|ms| *ms <= LONGEST_HINT_MS).map(|ms| ms.round() as u64)
}

#[cfg(test)]
mod tests {
    use FailureKind::*;

    use super::*;

    #[test]
    fn errors_fall_into_classes() {
        for (error, kind, retriable) in [
            ("Rate limit reached for your quota", RateLimit, true),
            ("429: Your credit balance is too low", Billing, false),
            (
                "You've hit your session limit · resets 8:20pm (Europe/Istanbul) (rate_limit)",
                Billing,
                false,
            ),
            ("You’ve hit your limit · resets 3am", Billing, false),
            ("403 Your account was disabled by an administrator", Billing, false),
            ("400 This organization has been disabled.", Billing, false),
            ("ExpiredTokenException: timed out", Auth, false),
            ("The provided model identifier is invalid", Request, false),
            ("401 after the request timed out", Timeout, true),
            ("API Error: 401", Auth, false),
            ("400 invalid_request: Prompt is too long", Context, false),
            ("HTTP 400", Request, false),
            ("status 429", RateLimit, true),
            ("read ECONNRESET", Network, true),
            ("the stream was terminated", Network, true),
            ("API Error: 529 Overloaded", Server, true),
            ("HTTP 502: <style>h1 { font-weight: 400 }</style>", Server, true),
            ("API Error: 503 insufficient capacity", Server, true),
            ("unexpected status 500: the authentication service is down", Server, true),
            ("HTTP 401: see status 500 in the manual", Auth, false),
            ("HTTP 500: prompt is too long", Context, false),
            ("HTTP 503: usage limit; try again in 2 hours", Billing, false),
            ("request 4010 of req_500 broke", Agent, true),
        ] {
            let failure = classify(error, true);
            assert_eq!((failure.kind, failure.retriable), (kind, retriable), "{error}");
            assert_eq!(failure.message, error);
        }
        assert!(!classify("it broke", false).retriable);
    }

    #[test]
    fn a_wait_is_read_in_any_unit_up_to_an_hour() {
        for (error, wait) in [
            ("429 Retry-After: 30", Some(30_000)),
            ("429 {\"retry-after-ms\": 250}", Some(250)),
            ("429 try again in 1.5s", Some(1500)),
            ("429 please wait about 2 minutes", Some(120_000)),
            ("429 retrying in 20 ms", Some(20)),
            ("429 retry-after: 3601", None),
            ("429 retry 3 streams", None),
            ("401 retry-after: 5", None),
        ] {
            assert_eq!(classify(error, true).retry_after_ms, wait, "{error}");
        }
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        assert_eq!(classify(&"日".repeat(50_000), true).message.chars().count(), MESSAGE_CHARS);
    }
}
