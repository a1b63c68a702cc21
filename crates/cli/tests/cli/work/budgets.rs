//! A tight cap gives some landed tasks, and not many half-built ones.

use lanework_testkit::{KILLED, Signal, assert_has};

use super::project;

#[test]
fn a_dollar_over_eight_lanes_lands_two_tasks() {
    let w = project(8, "worker() { spend 0.3; build; }; reviewer() { spend 0.1; pass; }");
    w.work("--lanes 8 --max-cost 1").exits(3).says("--max-cost");
    assert_eq!((w.landed().len(), w.calls().len(), w.status().cost_usd), (2, 4, 0.8));
    assert_has(&w.closeout(), &["$0.80", "a cap of $1.00", "Not begun: TASK-8"]);
    w.lanework("resume --max-cost 10").exits(0);
    assert_eq!((w.landed().len(), w.status().cost_usd), (8, 3.2));
}

#[test]
fn the_ledger_survives_a_kill_half_way() {
    let w =
        project(8, "worker() { spend 0.2; [ $task/$n != TASK-2/1 ] || hang; spend 0.2; build; }");
    let running = w.work("--lanes 8 --max-cost 1").spawn();
    w.wait_for_hang();
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.lanework("resume").exits(3);
    assert_eq!((w.status().cost_usd, w.spent()), (1.0, 1.0));
    assert!(!w.landed().is_empty() && w.roles("TASK-3").is_empty());
}

#[test]
fn a_builder_that_the_cap_cuts_off_keeps_its_edits_and_its_round() {
    let w =
        project(1, "worker() { if [ -e half ]; then build; else touch half; spend 2; hang; fi; }");
    w.work("--max-cost 1").exits(3).says("--max-cost");
    let kept = w.status().task("TASK-1").reference.clone().unwrap();
    assert_has(&w.git(&format!("ls-tree {kept}")), &["half"]);
    w.lanework("resume --max-cost 10").exits(0);
    assert_eq!((w.landed().len(), w.status().task("TASK-1").failed_rounds), (1, 0));
}

#[test]
fn an_unknown_cost_is_never_shown_as_zero() {
    let w = project(1, "");
    w.work("").exits(0).says("landed  unknown").never_says("$0.00");
    assert_has(&w.closeout(), &["TASK-1.txt`, unknown", "Cost: unknown"]);
    assert_eq!(w.lanework("status --json").exits(0).json()["tasks"][0]["cost_unknown"], true);
}
