//! What a call is charged, however little the agent says.

use lanework_agents::{Ending, Report};
use lanework_conformance::{Played, is_spend};
use lanework_types::{Spend, Usd};
use serde_json::{Value, json};

use crate::stub::{able, stop, tool, tool_done};
use crate::world::{World, is_tool_use};

trials! {
    a_running_total_is_live_and_counted_once,
    tiers_go_by_each_model_call,
    silence_about_usage_is_never_free,
    a_crash_or_a_cancel_leaves_an_estimate,
}

fn used(tokens: u64, dollars: Option<f64>) -> Value {
    let cost = dollars.map(|amount| json!({ "amount": amount, "currency": "USD" }));
    json!({ "update": { "sessionUpdate": "usage_update", "used": tokens, "size": 1 << 20, "cost": cost } })
}

fn end(input: u64) -> Value {
    let usage = json!({ "inputTokens": input, "outputTokens": 0, "totalTokens": input });
    json!({ "result": { "stopReason": "end_turn", "usage": usage } })
}

async fn a_running_total_is_live_and_counted_once(w: &mut World) {
    w.on_prompt(json!([used(1, Some(1.0)), used(2, Some(2.5)), end(5), used(2, Some(4.0))]));
    let first = w.ask("go").await;
    let live = first.reports.iter().filter_map(|report| match report {
        Report::Spent(spend) => Some(spend.usd.dollars()),
        _ => None,
    });
    assert_eq!(live.collect::<Vec<_>>(), [1.0, 2.5, 2.5, 4.0]);
    for (total, expected) in [(4.5, 0.5), (0.25, 0.25)] {
        w.script(json!({
            "initialize": able(json!({ "sessionCapabilities": { "resume": {} } })),
            "session/resume": [{ "result": {} }],
            "session/prompt": [used(3, Some(total)), end(5)],
        }));
        assert_eq!(w.go_on(first.resume(), "more").await.reply.spend.usd, Usd::new(expected));
    }
}

async fn tiers_go_by_each_model_call(w: &mut World) {
    for (sizes, dollars) in [([150_000, 170_000], 0.4), ([80_000, 240_000], 0.7)] {
        let [first, second] = sizes.map(|size| used(size, Some(0.0)));
        w.on_prompt(json!([first, tool("t", "read"), tool_done("t"), second, end(320_000)]));
        let Spend { usd, estimated, peak_context, .. } = w.ask("go").await.reply.spend;
        assert_eq!((usd, estimated, peak_context), (Usd::new(dollars), Usd::ZERO, sizes[1]));
    }
}

async fn silence_about_usage_is_never_free(w: &mut World) {
    w.on_prompt(json!([stop("end_turn")]));
    let spend = w.ask("go").await.reply.spend;
    assert!(spend.unknown && !spend.usd.is_zero() && spend.estimated == spend.usd);
    w.on_prompt(json!([end(5)]));
    let mut unpriced = w.call("go");
    unpriced.model.price = None;
    let spend = w.run(unpriced).await.reply.spend;
    assert!(spend.unknown && spend.tokens.input == 5);
}

/// With the spend that a crash at the moment of the cancel would have left.
async fn cancel_at(w: &World, is_cue: fn(&Report) -> bool) -> (Played, Option<Spend>) {
    let (harness, call) = (w.harness().unwrap(), w.call("go"));
    let mut at_first_cue = None;
    let is_enough = |report: &Report| {
        if at_first_cue.is_none() && is_cue(report) {
            at_first_cue = Some(harness.recover_spend(&call.dir, &call.model));
        }
        at_first_cue.is_some()
    };
    let played = w.run_until(call.clone(), is_enough).await;
    (played, at_first_cue.flatten())
}

async fn a_crash_or_a_cancel_leaves_an_estimate(w: &mut World) {
    w.script(json!({
        "session/prompt": [used(100_000, None), tool("t", "execute")],
        "session/cancel": [tool_done("t"), stop("cancelled")],
    }));
    let (played, recovered) = cancel_at(w, is_tool_use).await;
    let spend = played.reply.spend;
    assert_eq!(played.reply.ending, Ending::Cancelled);
    assert_eq!((spend.usd, spend.estimated), (Usd::new(0.13), Usd::new(0.13)));
    assert_eq!(recovered, Some(spend));

    w.on_prompt(json!([used(100_000, Some(2.0))]));
    let spend = cancel_at(w, is_spend).await.1.unwrap();
    assert!(!spend.estimated.is_zero() && spend.usd - spend.estimated == Usd::new(2.0));
}
