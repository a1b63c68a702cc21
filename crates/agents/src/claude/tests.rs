//! The parser and the ledger, on streams shaped like the CLI's.

use std::sync::Arc;
use std::time::Duration;

use lanework_models::{Catalog, Declared};
use lanework_testkit::{PUNCTUATION, for_each_mutant};
use lanework_types::{Activity, FailureKind, Spend, Usd};
use serde_json::{Value, json};

use super::parser::{Header, Parser};
use crate::Report;
use crate::drive::Phase;

/// $1 in, $5 out, $0.10 cache read and $1.25 cache write, per million.
const HAIKU: &str = "claude-haiku-4-5";

fn parse_with(catalog: Catalog, is_fresh: bool, events: &[Value]) -> Parser {
    let model = catalog.resolve(HAIKU).unwrap();
    let header = Header { is_fresh, opening_tokens: 10_000 };
    let mut parser = Parser::new(header, Arc::new(catalog), model);
    parser.feed(&json!({"type": "system", "subtype": "init", "session_id": "s"}), Duration::ZERO);
    for (second, event) in (1..).zip(events) {
        parser.feed(event, Duration::from_secs(second));
    }
    parser
}

fn parse(events: &[Value]) -> Parser {
    parse_with(Catalog::default(), true, events)
}

fn requesting() -> Value {
    json!({"type": "system", "subtype": "status", "status": "requesting"})
}

fn said(id: &str, model: &str, input: u64) -> Value {
    let usage = json!({"input_tokens": input, "output_tokens": 1});
    json!({"type": "assistant", "message": {"id": id, "model": model, "usage": usage}})
}

fn start(id: &str, model: &str, input: u64) -> Value {
    let message = &said(id, model, input)["message"];
    json!({"type": "stream_event", "event": {"type": "message_start", "message": message}})
}

fn finish(usage: Value) -> Value {
    let delta = json!({"stop_reason": "end_turn"});
    json!({"type": "stream_event", "event": {"type": "message_delta", "delta": delta, "usage": usage}})
}

fn retry(status: u16, error: &str, attempt: u8) -> Value {
    json!({"type": "system", "subtype": "api_retry", "error_status": status, "error": error, "attempt": attempt})
}

fn figure(model: &str, input: u64, cost: f64, basis: &str) -> Value {
    let usage = json!({model: {"inputTokens": input, "costUSD": cost, "costBasis": basis}});
    json!({"type": "result", "is_error": false, "total_cost_usd": 99, "model_usage_since_last_result": usage})
}

fn dollars(spend: Spend) -> (f64, f64, bool) {
    (spend.usd.dollars(), spend.estimated.dollars(), spend.unknown)
}

#[test]
fn a_repeated_message_counts_once_with_all_four_kinds_of_token() {
    let usage = json!({"output_tokens": 10, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 109_075});
    let repeat = said("a", HAIKU, 3);
    let parser = parse(&[start("a", HAIKU, 3), repeat.clone(), finish(usage), repeat]);
    let spend = parser.ledger.total();
    assert_eq!(dollars(spend), (0.136_496_75, 0.0, false));
    assert_eq!((spend.tokens.total(), spend.peak_context), (110_088, 110_088));
    assert_eq!(
        parser.reports.iter().filter(|report| matches!(report, Report::Spent(_))).count(),
        2
    );
}

#[test]
fn a_sub_agent_is_priced_by_its_own_model() {
    let mut helper = said("b", "claude-opus-4-6", 1_000_000);
    helper["parent_tool_use_id"] = "tool".into();
    let parser = parse(&[start("a", HAIKU, 0), helper, finish(json!({"output_tokens": 1000}))]);
    assert_eq!(parser.ledger.reported().usd, Usd::new(0.005 + 5.000_025));
}

#[test]
fn running_totals_of_a_resumed_conversation_are_not_added_up() {
    let calls = [(100, 100), (150, 250), (150, 400)].map(|(own, total)| {
        let result = json!({"type": "result", "is_error": false, "total_cost_usd": total,
            "modelUsage": {HAIKU: {"costUSD": total}}});
        let events = [start("a", "claude-opus-4-6", own * 200_000), finish(json!({})), result];
        parse_with(Catalog::default(), own == total, &events).ledger.total()
    });
    assert_eq!(calls.into_iter().sum::<Spend>().usd.dollars().round(), 400.0);
}

#[test]
fn whose_price_wins() {
    let declare = |id: &str| Declared {
        id: id.into(),
        based_on: None,
        input: Some(7.0),
        output: Some(0.0),
        cache_read: None,
        cache_write: None,
    };
    for (model, basis, declared, expected) in [
        (HAIKU, "list", None, (3.0, 0.0, false)),
        (HAIKU, "list", Some(HAIKU), (7.0, 0.0, false)),
        ("claude-new", "list", None, (3.0, 0.0, false)),
        ("claude-new", "unknown", None, (3.0, 3.0, true)),
        ("claude-new", "unknown", Some("anthropic/claude-new"), (7.0, 0.0, false)),
        ("claude-3-haiku", "unknown", None, (0.250_001_25, 0.0, false)),
    ] {
        let catalog = Catalog::new(declared.map(declare).into_iter().collect());
        let events =
            [start("a", model, 400_000), finish(json!({})), figure(model, 1_000_000, 3.0, basis)];
        let spend = parse_with(catalog, false, &events).ledger.total();
        assert_eq!(dollars(spend), expected, "{model} {basis} {declared:?}");
    }
}

#[test]
fn an_unreported_call_is_estimated_and_a_refused_one_is_not() {
    let broke = json!({"type": "system", "subtype": "api_retry", "error_status": null});
    let failed = |error| json!({"type": "result", "is_error": true, "result": error});
    let earlier = [start("a", HAIKU, 50_000), finish(json!({"output_tokens": 100})), requesting()];
    for (events, expected) in [
        (&[requesting()][..], (0.0125, 0.0125)),
        (&[requesting(), start("a", HAIKU, 2000)], (0.0045, 0.002_495)),
        (&earlier, (0.1011, 0.0506)),
        (&[requesting(), retry(429, "rate_limit", 1)], (0.0, 0.0)),
        (&[requesting(), failed("Prompt is too long")], (0.0, 0.0)),
        (&[requesting(), broke.clone(), failed("Connection dropped (ECONNRESET)")], (0.025, 0.025)),
        (&[requesting(), broke.clone(), failed("Connection refused (ECONNREFUSED)")], (0.0, 0.0)),
    ] {
        assert_eq!(dollars(parse(events).ledger.total()), (expected.0, expected.1, false));
    }
}

#[test]
fn only_a_fault_that_retrying_cannot_fix_is_hopeless() {
    assert_eq!(parse(&[retry(529, "overloaded", 1)]).phase(), Phase::Working);
    let mut parser = parse(&[retry(401, "authentication_failed", 1)]);
    assert!(matches!(parser.phase(), Phase::Hopeless(f) if f.kind == FailureKind::Auth));

    let model = Catalog::default().resolve(HAIKU).unwrap();
    parser = Parser::new(Header { is_fresh: true, opening_tokens: 0 }, Arc::default(), model);
    let login =
        json!({"type": "system", "subtype": "init", "session_id": "s", "apiKeySource": "none"});
    for event in [login, retry(401, "authentication_failed", 1)] {
        parser.feed(&event, Duration::ZERO);
    }
    assert_eq!(parser.phase(), Phase::Working);
    parser.feed(&retry(401, "authentication_failed", 2), Duration::ZERO);
    assert!(matches!(parser.phase(), Phase::Hopeless(_)));
}

#[test]
fn only_an_error_is_classified() {
    let limit =
        "You've hit your session limit · resets 8:20pm (Europe/Istanbul). Prompt is too long";
    let tool =
        json!({"type": "user", "message": {"content": [{"tool_use_id": "t", "content": limit}]}});
    let parser = parse(&[tool, json!({"type": "result", "is_error": false, "result": limit})]);
    assert!(!parser.context_exceeded && parser.verdict.unwrap().outcome.is_ok());

    let limit = "You've hit your session limit · resets 8:20pm (Europe/Istanbul)";
    let error = json!({"type": "result", "subtype": "success", "is_error": true, "result": limit, "api_error_status": 429});
    let failure = parse(&[error]).verdict.unwrap().outcome.err().unwrap();
    assert_eq!((failure.kind, failure.retriable), (FailureKind::Billing, false));
    assert!(failure.message.starts_with(limit) && failure.resets_at_ms.is_some());
}

#[test]
fn a_result_without_clean_flags_is_no_success() {
    for result in [
        json!({"type": "result", "result": "done"}),
        json!({"type": "result", "is_error": false, "terminal_reason": "aborted_tools"}),
    ] {
        assert!(parse(&[result]).verdict.unwrap().outcome.is_err());
    }
}

#[test]
fn overflow_and_compaction_signal_that_context_was_exceeded() {
    let compaction = |trigger| json!({"type": "system", "subtype": "compact_boundary", "compact_metadata": {"trigger": trigger}});
    let synthetic = json!({"type": "assistant", "message": {"model": "<synthetic>", "content": [{"text": "API Error: terminated"}]}});
    let blocked = json!({"type": "result", "is_error": true, "terminal_reason": "blocking_limit"});
    let seen = [compaction("auto"), synthetic, blocked, compaction("manual")]
        .map(|event| parse(&[event]).context_exceeded);
    assert_eq!(seen, [true, true, true, false]);
}

#[test]
fn a_tool_is_timed_and_its_activity_bounded() {
    let big = "日".repeat(300_000);
    let block = json!({"type": "tool_use", "id": "t", "name": "Write", "input": {"content": big, "file_path": "a"}});
    let call = json!({"type": "assistant", "message": {"content": [block]}});
    assert_eq!(parse(std::slice::from_ref(&call)).phase(), Phase::InTool);
    let done = json!({"type": "user", "message": {"content": [{"tool_use_id": "t", "content": [{"text": big}]}]}});
    let parser = parse(&[call, done]);
    assert_eq!(parser.phase(), Phase::Working);
    let [_, Report::Activity(used), Report::Activity(result)] = &parser.reports[..] else {
        panic!("{} reports", parser.reports.len());
    };
    assert!(matches!(used, Activity::ToolUse { input, .. } if input["file_path"] == "a"));
    assert!(
        matches!(result, Activity::ToolResult { name, length: 300_000, duration_ms: 1000, .. } if name == "Write")
    );
    assert!([used, result].iter().all(|activity| json!(activity).to_string().len() < 65_536));
}

#[test]
fn mangled_events_never_estimate_more_than_the_whole() {
    let call = json!({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "ls"}});
    let answer = json!({"type": "tool_result", "tool_use_id": "t", "content": [{"text": "é"}]});
    let clean = [
        requesting(),
        retry(529, "overloaded", 1),
        start("a", HAIKU, 3),
        finish(json!({"output_tokens": 10, "cache_read_input_tokens": 1000})),
        json!({"type": "assistant", "message": {"id": "a", "model": HAIKU, "content": [call]}}),
        json!({"type": "user", "message": {"content": [answer]}}),
        said("b", HAIKU, 5),
        figure(HAIKU, 8, 0.5, "list"),
    ];
    for_each_mutant(200, PUNCTUATION, |mutator| {
        let mut events = clean.clone();
        for _ in 0..6 {
            let at = mutator.below(events.len());
            mutator.value(&mut events[at]);
        }
        let parser = parse(&events);
        let spend = parser.ledger.total();
        assert!(spend.estimated <= spend.usd, "{events:?}");
        parser.verdict.is_some()
    });
}
