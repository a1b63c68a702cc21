use std::sync::Arc;

use lanework_types::Activity;
use serde_json::json;

use crate::world::{World, event, numbered};

#[tokio::test]
async fn conditions_do_not_coerce_and_fail_on_a_missing_value() {
    let values = [json!(5), json!("5"), json!(null), json!("rm -rf"), json!(["rm"]), json!(7.5)];
    let with = |(n, value)| event("info", json!({ "n": n, "in": { "v": value } }));
    let mut events: Vec<_> = values.into_iter().enumerate().map(with).collect();
    events.push(event("info", json!({ "n": 6 })));
    for (operator, value, expected) in [
        ("equals", json!(5.0), "0"),
        ("equals", json!(null), "2"),
        ("notEquals", json!(5), "12345"),
        ("in", json!(["5", 7.5]), "15"),
        ("notIn", json!([5]), "12345"),
        ("contains", json!("rm"), "34"),
        ("matches", json!(r"-\w+$|5"), "13"),
        ("matches", json!("("), ""),
        ("greaterThan", json!(5), "5"),
        ("lessThan", json!(6), "0"),
    ] {
        let conditions = json!([{ "operator": operator, "path": "in.v", "value": value }]);
        let trigger = json!({ "type": "event", "on": ["info"], "conditions": conditions });
        let prompts = World::new().watch(json!({ "trigger": trigger }), events.clone()).await;
        assert_eq!(prompts.concat(), expected, "{operator} {value}");
    }
}

#[tokio::test]
async fn a_sequence_uses_each_event_once() {
    let kinds = ["a", "a", "ignored", "b", "b", "a", "c", "b"];
    let events: Vec<_> =
        kinds.iter().zip(0..).map(|(it, n)| event(it, json!({ "n": n }))).collect();
    for (consecutive, expected) in [(true, &["1,3"][..]), (false, &["0,3", "5,7"])] {
        let trigger = json!({
            "type": "sequence", "interestFilter": { "on": ["a", "b", "c"] },
            "pattern": [{ "type": "a" }, { "type": "b" }], "options": { "consecutive": consecutive },
        });
        assert_eq!(
            World::new().watch(json!({ "trigger": trigger }), events.clone()).await,
            expected
        );
    }
}

#[tokio::test]
async fn strategies_batch_events_and_the_rest_is_flushed() {
    for (execution, expected) in [
        (json!({ "strategy": "immediate" }), &["1", "2", "3"][..]),
        (json!({ "strategy": "count", "threshold": 2.0 }), &["1,2", "3"]),
        (json!({ "strategy": "debounce", "milliseconds": 300_000 }), &["1,2,3"]),
        (json!({ "strategy": "timeWindow", "milliseconds": 300_000 }), &["1,2,3"]),
    ] {
        assert_eq!(
            World::new().watch(json!({ "execution": execution }), numbered(3)).await,
            expected
        );
    }
}

#[tokio::test]
async fn timed_strategies_fire_by_themselves_and_skip_empty_time() {
    for strategy in ["debounce", "timeWindow"] {
        let w = World::new();
        let execution = json!({ "strategy": strategy, "milliseconds": 5 });
        let watcher = w.start(json!({ "execution": execution })).await.unwrap();
        for event in numbered(2) {
            watcher.offer(&Arc::new(event));
            w.is_called().await;
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        watcher.unload().await;
        assert_eq!(w.prompts(), ["1", "2"]);
    }
}

#[tokio::test]
async fn a_sentinel_that_falls_behind_drops_the_oldest_and_says_so() {
    let w = World::new();
    let prompts = w.watch(json!({}), numbered(120)).await;
    assert_eq!((prompts.len(), &prompts[0][..], &prompts[99][..]), (100, "21", "120"));
    let notices = w.books().shown.iter().filter(|it| matches!(it, Activity::Notice { .. })).count();
    assert_eq!(notices, 1);
}

#[tokio::test]
async fn a_template_sees_a_thousand_events_and_its_step() {
    let w = World::new();
    std::fs::write(w.path("ask.md"), "<%= it.codon.id %> <%= it.codon.name %>.").unwrap();
    let config = json!({
        "execution": { "strategy": "debounce", "milliseconds": 300_000 },
        "userPromptFile": "ask.md", "userPromptText": "<%= it.events.length %>",
    });
    assert_eq!(w.watch(config, numbered(1200)).await, ["a#1 Step A.\n\n1000"]);
}
