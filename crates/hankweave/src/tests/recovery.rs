//! Runs that take more than one session.

use std::collections::HashSet;

use lanework_engine::{Action, CheckpointKind, Node};
use lanework_types::{FailureKind, Usd};
use serde_json::{Value, json};

use super::sim::*;

#[test]
fn an_interrupt_fails_the_run_and_a_resume_continues_it() {
    let mut sim = Sim::run(&json!({ "hank": [plain("a"), plain("b")] }), &|node, action| Play {
        halts: node.label == "b" && matches!(action, Action::Call(_)),
        ..Play::default()
    });
    assert_eq!(sim.view().outline().last(), Some(&"RunFailed"));
    sim.resume(&smoothly);
    let view = sim.view();
    assert_eq!(view.field("codon.completed", "success"), json!([true, false, true]));
    assert_eq!(column(view.runs(), "status"), json!(["completed", "failed"]));
    let sha = &view.records()[0]["completionCheckpoint"];
    let source = json!({ "runId": "s2", "afterCodon": "a", "checkpointSha": sha });
    assert_eq!(view.runs()[0]["startingConditions"]["source"], source);
    assert!(view.field("info", "message").to_string().contains("refs/kept"));
    assert!(!view.outline().contains(&"RunCrashed"));
    assert_eq!(view.recorded_cost(), Usd::new(0.625));
}

#[test]
fn an_attempt_whose_checkpoint_failed_completes_once_on_resume() {
    let mut sim = Sim::run(&json!({ "hank": [plain("a")] }), &|_, action| {
        let fails = *action == Action::Checkpoint(CheckpointKind::Completed);
        Play::failing_if(fails, FailureKind::Runtime)
    });
    assert_eq!(column(sim.view().records(), "status"), json!(["failed"]));
    assert_eq!(sim.view().recorded_cost(), Usd::new(0.25));
    sim.resume(&smoothly);
    assert_eq!(column(sim.view().records(), "status"), json!(["completed"]));
    assert_eq!(sim.view().field("codon.completed", "cost"), json!([0.25]));
}

#[test]
fn a_crash_at_any_record_loses_and_repeats_nothing() {
    let mut hank = plan_review_update();
    let fields = json!({ "onFailure": "retry", "exhaustWithPrompt": "More.", "maxExtensions": 1 });
    hank["hank"][0] = codon("plan", fields);
    let script = |node: &Node, action: &Action| {
        let is_first = node.label == "plan" && node.work.attempts == 1;
        Play::failing_if(is_first && matches!(action, Action::Call(_)), FailureKind::Server)
    };
    let whole = Sim::run(&hank, &script);
    let successes = |view: &View| {
        let completed = view.data("codon.completed").into_iter();
        column(completed.filter(|data| data["success"] == true), "codonId")
    };
    let expected = successes(&whole.view());
    assert_eq!(expected.as_array().unwrap().len(), 7);
    for count in 3..whole.records.len() {
        let mut sim = whole.cut(count);
        let before = sim.view();
        assert_eq!(before.recorded_cost(), sim.state.root().usd(), "cut at {count}");
        sim.resume(&script);
        let (view, total) = (sim.view(), sim.state.root().usd());

        assert!(view.events.starts_with(&before.events), "cut at {count}");
        let ids: HashSet<_> = view.events.iter().map(|event| event["id"].as_str()).collect();
        assert_eq!(ids.len(), view.events.len(), "cut at {count}");
        assert_eq!(successes(&view), expected, "cut at {count}");
        let finals = view.field("loop.iteration.completed", "isFinal");
        assert_eq!(finals, json!([false, false, true]), "cut at {count}");
        assert_eq!(column(view.runs(), "status"), json!(["completed", "crashed"]));
        assert_eq!(view.outline().iter().filter(|&&name| name == "RunCrashed").count(), 1);

        let attempts: u32 = sim.state.nodes().iter().map(|node| node.work.attempts).sum();
        assert_eq!(view.records().len(), attempts as usize, "cut at {count}");
        assert!(view.records().iter().all(|record| record["endTime"].is_string()));
        assert_eq!(view.recorded_cost(), total, "cut at {count}");
        let increments = view.field("token.usage", "totalCost");
        let sum: f64 = increments.as_array().unwrap().iter().filter_map(Value::as_f64).sum();
        assert_eq!(Usd::new(sum), total, "cut at {count}");
    }
}
