//! Errors, limits and what they cost.

use std::time::Duration;

use lanework_agents::{Call, Ending};
use lanework_types::{FailureKind, Usd};
use serde_json::json;

use crate::world::{ALL, ANTHROPIC, CHAT, KEY, World};

trials![
    a_first_error_is_classified_and_left_to_the_engine on ALL,
    a_later_error_is_retried_twice on [ANTHROPIC],
    a_full_context_is_shrunk on [ANTHROPIC],
    a_refused_effort_is_dropped on [CHAT],
    no_call_starts_on_a_spent_budget on [CHAT],
    turns_are_capped on [CHAT],
    a_call_in_flight_is_recovered_as_an_estimate on [CHAT],
];

async fn a_first_error_is_classified_and_left_to_the_engine(world: &mut World) {
    use FailureKind::*;
    let cases = [
        (json!({ "error": 401, "message": format!("bad key {KEY}") }), Auth, false, false),
        (json!({ "error": 429, "retry_after": 7 }), RateLimit, true, false),
        (json!({ "error": 503 }), Server, true, false),
        (json!({ "error": "too_long" }), Context, false, false),
        (json!({ "cut": true }), Protocol, true, true),
        (json!({ "hang": true }), Timeout, true, true),
        (json!({ "hang": "stream" }), Timeout, true, true),
    ];
    let rules = cases.iter().enumerate();
    world.serve(
        rules.map(|(n, case)| json!({ "match": n.to_string(), "turns": [case.0] })).collect(),
    );
    for (n, (turn, kind, retriable, is_billed)) in cases.into_iter().enumerate() {
        let idle_timeout = Duration::from_secs(if kind == Timeout { 1 } else { 100 });
        let played = world.run(Call { idle_timeout, ..world.call(&n.to_string()) }).await;
        let (failure, spend) = (played.failed(), played.reply.spend);
        assert_eq!((failure.kind, failure.retriable), (kind, retriable), "{turn}: {failure}");
        assert_eq!(failure.retry_after_ms, (kind == RateLimit).then_some(7000));
        assert_eq!(played.reply.context_exceeded, kind == Context);
        assert_eq!((spend.usd, spend.usd.is_zero()), (spend.estimated, !is_billed), "{turn}");
        assert!(!failure.message.contains(KEY));
        assert!(world.requests().len() <= n + 1);
    }
}

async fn a_later_error_is_retried_twice(world: &mut World) {
    let rule = |prompt, wait, times| {
        let fault = json!({ "error": 429, "retry_after": wait, "times": times });
        json!({ "match": prompt, "turns": [{ "tool": "list" }, fault, { "text": "Done." }] })
    };
    world.serve(json!([rule("twice", 0, 2), rule("thrice", 0, 3), rule("long", 600, 1)]));
    assert_eq!(world.run(world.call("twice")).await.text(), "Done.");
    assert_eq!(world.run(world.call("thrice")).await.failed().kind, FailureKind::RateLimit);
    assert_eq!(world.run(world.call("long")).await.failed().retry_after_ms, Some(600_000));
    assert_eq!(world.requests().len(), 4 + 4 + 2);
}

async fn a_full_context_is_shrunk(world: &mut World) {
    let rule = |prompt, times| {
        json!({ "match": prompt, "turns": [
            { "shell": "seq 1000 1999" }, { "tool": "list" }, { "tool": "list" },
            { "shell": "seq 2000 2999" }, { "error": "too_long", "times": times }, { "text": "Done." },
        ] })
    };
    world.serve(json!([rule("once", 1), rule("always", 99)]));
    let played = world.run(Call { auto_compact: true, ..world.call("once") }).await;
    assert!(played.text() == "Done." && played.reply.context_exceeded);
    let body = world.last_body().to_string();
    assert!(!body.contains(r"1500\n") && body.contains(r"2500\n"));
    for (prompt, auto_compact) in [("once", false), ("always", true)] {
        let played = world.run(Call { auto_compact, ..world.call(prompt) }).await;
        assert_eq!(played.failed().kind, FailureKind::Context);
    }
}

async fn a_refused_effort_is_dropped(world: &mut World) {
    let refusal = json!({ "error": 400, "message": "it does not support thinking", "times": 1 });
    world.script(json!([refusal, { "text": "Done." }]));
    let played = world.run(Call { effort: Some("high".into()), ..world.call("Go.") }).await;
    assert_eq!(played.text(), "Done.");
    assert_eq!(world.last_body().get("reasoning_effort"), None);
}

async fn no_call_starts_on_a_spent_budget(world: &mut World) {
    let turn = json!({ "tool": "list", "usage": { "input": 400_000, "output": 0 } });
    world.script(json!([turn, turn, turn, turn]));
    let reply = world.run(Call { usd_left: Some(Usd::new(0.8)), ..world.call("Go.") }).await.reply;
    assert_eq!((reply.ending, reply.spend.usd), (Ending::Cancelled, Usd::new(0.8)));
    assert_eq!(world.requests().len(), 2);
}

async fn turns_are_capped(world: &mut World) {
    world.script(json!([{ "tool": "list" }, { "tool": "list" }, { "text": "Done." }]));
    world.set("LANEWORK_API_MAX_TURNS", "2");
    assert!(world.run(world.call("Go.")).await.failed().message.contains("after 2 turns"));
    assert_eq!(world.requests().len(), 2);
}

async fn a_call_in_flight_is_recovered_as_an_estimate(world: &mut World) {
    world.script(json!([{ "tool": "list", "usage": { "input": 1_000_000 } }, { "hang": true }]));
    let call = world.call("Go.");
    let (dir, model) = (call.dir.clone(), call.model.clone());
    let is_hanging = async {
        while world.requests().len() < 2 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    // Dropping the call leaves its files as a crash would.
    tokio::select! {
        _ = world.run(call) => panic!("the call ended"),
        () = is_hanging => {}
    }
    let spend = lanework_api::harness(world.host.clone()).recover_spend(&dir, &model).unwrap();
    assert_eq!(spend.usd - spend.estimated, Usd::new(1.0001));
    assert!((1.0..1.01).contains(&spend.estimated.dollars()), "{spend}");
}
