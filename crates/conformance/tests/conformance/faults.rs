//! What every harness does when the model does not answer, or the call is stopped.

use std::time::Duration;

use lanework_agents::{Asks, Call, Ending};
use lanework_conformance::{Played, World};
use lanework_types::FailureKind;
use serde_json::{Value, json};

use crate::model::{last_request, logged, serve, turns};
use crate::rows::{Expect, Row};

/// The workflow's failure policy decides on more than these.
const MOST_REQUESTS: usize = 3;

async fn refused(w: &mut World, fault: Value, kind: FailureKind, retriable: bool) -> Played {
    let _server = turns(w, json!([fault]));
    let played = w.ask("Go.").await;
    played.failure(kind, retriable);
    let requests = logged(w, "time").len();
    assert!((1..=MOST_REQUESTS).contains(&requests), "{requests} requests");
    assert_eq!(played.reply.spend.to_string(), "$0.00");
    played
}

pub async fn http_401(w: &mut World, _: &Row) {
    refused(w, json!({"error": 401}), FailureKind::Auth, false).await;
}

pub async fn http_429(w: &mut World, row: &Row) {
    let fault = json!({"error": 429, "retry_after": 1});
    let played = refused(w, fault, FailureKind::RateLimit, true).await;
    let Ending::Failed(failure) = played.reply.ending else { unreachable!() };
    assert_eq!(failure.retry_after_ms, row.tells_wait.then_some(1000));
}

pub async fn http_5xx(w: &mut World, _: &Row) {
    for status in [500, 503] {
        refused(w, json!({"error": status}), FailureKind::Server, true).await;
    }
}

pub async fn context_overflow(w: &mut World, row: &Row) {
    let played = refused(w, json!({"error": "too_long"}), FailureKind::Context, false).await;
    assert!(played.reply.context_exceeded);
    row.no_compaction.works(w, Asks { no_compaction: true, ..Asks::default() }).await;
}

#[track_caller]
fn assert_estimated(played: &Played) {
    assert!(!played.reply.spend.estimated.is_zero(), "{:?}", played.reply.spend);
    assert_eq!(played.recovered, Some(played.reply.spend));
}

pub async fn cut_stream(w: &mut World, row: &Row) {
    let _server = turns(w, json!([{"cut": true, "text": "Half"}]));
    let played = w.ask("Go.").await;
    let kind = if row.agent == "api" { FailureKind::Protocol } else { FailureKind::Network };
    played.failure(kind, true);
    assert_estimated(&played);
}

pub async fn hang(w: &mut World, _: &Row) {
    let _server = turns(w, json!([{"hang": true}]));
    // On a loaded machine, a CLI can be silent for a long time as it starts.
    for seconds in [5, 15, 45] {
        let idle_timeout = Duration::from_secs(seconds);
        let played = w.run(Call { idle_timeout, ..w.call("Go.") }).await;
        played.failure(FailureKind::Timeout, true);
        if !logged(w, "time").is_empty() {
            return assert_estimated(&played);
        }
    }
    panic!("no request was made");
}

/// The runtime dies while a tool runs, and its successor learns what had been spent.
pub async fn crash(w: &mut World, row: &Row) {
    let usage = json!({"input": 100_000, "output": 0});
    let _server = turns(w, json!([{"shell": "sleep 1; touch running; sleep 100", "usage": usage}]));
    let call = w.call("Go.");
    let (dir, model) = (call.dir.clone(), call.model.clone());
    tokio::select! {
        played = w.run(call) => panic!("ended as {:?}", played.reply.ending),
        () = w.appears("work/running") => w.host.supervisor.shutdown().await,
    }
    let spend = w.harness().unwrap().recover_spend(&dir, &model).unwrap();
    match row.live_cost {
        Expect::Works => assert_eq!(spend.tokens.input, 100_000),
        Expect::Unsupported(_) => assert!(!spend.estimated.is_zero(), "{spend:?}"),
    }
}

/// The tool and its strays end, what was spent is kept, and the conversation can go on.
pub async fn cancel(w: &mut World, row: &Row) {
    let usage = json!({"input": 100_000, "output": 0});
    let shell = "nohup sleep 300 >/dev/null 2>&1 & echo $! > pid; mv pid stray; sleep 100";
    let _server = serve(
        w,
        json!([
        {"match": "Again", "turns": [{"text": "ok", "usage": usage}]},
        {"turns": [{"shell": shell, "usage": usage}]}]),
    );
    let cancelled = w.run_until_exists(w.call("Slumber."), "work/stray").await;
    assert_eq!(cancelled.reply.ending, Ending::Cancelled);
    w.assert_gone("stray");
    let spend = cancelled.reply.spend;
    match row.live_cost.works(w, Asks { live_cost: true, ..Asks::default() }).await {
        true => {
            assert!(spend.tokens.input == 100_000 && spend.estimated.is_zero(), "{spend:?}")
        }
        false => assert!(!spend.usd.is_zero(), "{spend:?}"),
    }
    let next = w.run(Call { conversation: cancelled.resume(), ..w.call("Again.") }).await;
    assert_eq!((next.text(), next.reply.spend.tokens.input), ("ok", 100_000));
    assert!(last_request(w).contains("Slumber."));
}
