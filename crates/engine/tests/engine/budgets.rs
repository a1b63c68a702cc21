//! The arithmetic of nested budgets. Agents here spend ten cents a second until they are stopped.

use lanework_engine::{Ending, Overrun};
use lanework_types::Usd;
use lanework_workflow::Allocation::{Proportional, ProportionalStrict};
use lanework_workflow::{Budget, OnExceeded, Step, Until};

use crate::build::{Tune, agent, dollars, repeat, shared_out, workflow};
use crate::world::{Play, World};

/// A step whose id starts with `thrifty` spends ten cents and stops by itself.
fn spend(budget: Budget, steps: Vec<Step>) -> (Ending, World) {
    let script = |cue: &crate::world::Cue| {
        Play::spending(&[0.1; 100][..if cue.label.starts_with("thrifty") { 1 } else { 100 }])
    };
    let mut world = World::new(0, workflow(budget, steps), script);
    (world.run(), world)
}

fn bill(world: &World) -> Vec<String> {
    world.billed.iter().map(|(label, usd)| format!("{label} {usd}")).collect()
}

#[test]
fn an_empty_budget_starts_nothing_until_it_is_raised() {
    let (ending, mut world) =
        spend(dollars(0.5), vec![agent("a").delivering(), agent("b").rigged()]);
    assert!(matches!(ending, Ending::OutOfBudget(_)));
    assert_eq!(world.run(), ending);
    assert_eq!(world.started, ["a", "a outputs"]);
    world.workflow.budget = dollars(0.8);
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(bill(&world), ["a $0.50", "b $0.30"]);
}

#[test]
fn savings_never_lift_a_step_above_its_share() {
    let budget = shared_out(2.0, Proportional, &[("thrifty", 0.5), ("b", 0.25)]);
    let (_, world) = spend(budget, vec![agent("thrifty"), agent("b"), agent("c"), agent("d")]);
    // The unshared $0.50 is halved for c, with d still to come. For d there is nobody left to share with.
    assert_eq!(bill(&world), ["b $0.50", "c $0.30", "d $0.50", "thrifty $0.10"]);
}

#[test]
fn a_strict_share_is_lost_when_it_is_not_spent() {
    let steps = || vec![agent("thrifty"), agent("b").within(dollars(5.0))];
    assert_eq!(
        bill(&spend(shared_out(1.0, Proportional, &[("thrifty", 0.6)]), steps()).1)[0],
        "b $0.90"
    );
    assert_eq!(
        bill(&spend(shared_out(1.0, ProportionalStrict, &[("thrifty", 0.6)]), steps()).1)[0],
        "b $0.40"
    );
}

#[test]
fn a_step_that_the_shares_leave_nothing_is_skipped() {
    let (ending, world) = spend(
        shared_out(1.0, Proportional, &[("thrifty", 1.0)]),
        vec![agent("thrifty"), agent("b")],
    );
    assert_eq!(
        (ending, world.outcomes()),
        (Ending::Done, vec!["thrifty: done".into(), "b: skipped".into()])
    );
}

#[test]
fn a_loop_shares_out_what_the_run_had_left_for_it() {
    let rounds = repeat("l", Until::Iterations(5), vec![agent("b"), agent("c")]);
    let steps = vec![
        agent("a").within(dollars(0.4)),
        rounds.within(shared_out(10.0, Proportional, &[("b", 0.5)])),
        agent("thrifty"),
    ];
    let (ending, world) = spend(dollars(1.0), steps);
    // b's own limit ends the loop, and the run goes on after it.
    assert_eq!(
        (ending, bill(&world)),
        (Ending::Done, vec!["a $0.40".into(), "b#0 $0.30".into(), "thrifty $0.10".into()])
    );
}

#[test]
fn a_loops_budget_spans_its_rounds() {
    let rounds = repeat("l", Until::Iterations(50), vec![agent("thrifty")]).within(dollars(0.3));
    assert_eq!(
        spend(Budget::default(), vec![rounds]).1.outcomes(),
        ["thrifty#0: done", "thrifty#1: done", "thrifty#2: cut short"]
    );
}

#[test]
fn the_nearest_policy_decides() {
    let failing = Budget { on_exceeded: Some(OnExceeded::Fail), ..Budget::default() };
    let completing = Budget { on_exceeded: Some(OnExceeded::Complete), ..dollars(0.2) };
    let (_, world) = spend(
        failing,
        vec![agent("a").within(completing), agent("b").within(dollars(0.2)).retried(3)],
    );
    assert_eq!(world.outcomes(), ["a: cut short", "b: failed"]);
    assert_eq!(world.started, ["a", "b"]);
}

#[test]
fn every_attempt_counts() {
    let steps = vec![
        agent("a")
            .retried(10)
            .within(Budget { on_exceeded: Some(OnExceeded::Fail), ..dollars(0.3) }),
    ];
    let mut world = World::new(0, workflow(Budget::default(), steps), |_| Play::failing(true));
    world.run();
    assert_eq!((world.started.len(), world.billed["a"]), (3, Usd::new(0.3)));
}

#[test]
fn a_steps_clock_starts_after_its_rig_and_the_runs_before() {
    let time = |ms| Budget { max_time_ms: Some(ms), ..Budget::default() };
    assert_eq!(
        bill(&spend(Budget::default(), vec![agent("a").rigged().within(time(2500))]).1),
        ["a $0.20"]
    );
    assert_eq!(bill(&spend(time(2500), vec![agent("a").rigged()]).1), ["a $0.10"]);
    let (ending, world) = spend(time(500), vec![agent("a").rigged()]);
    assert!(
        matches!(ending, Ending::OutOfBudget(exceeded) if matches!(exceeded.overrun, Overrun::Time { .. }))
    );
    assert_eq!(world.outcomes(), ["a: open"]);
}

#[test]
fn tokens_trip_their_limits() {
    let output = Budget { max_output_tokens: Some(250), ..Budget::default() };
    let context = Budget { max_context_tokens: Some(100), ..Budget::default() };
    assert_eq!(
        bill(
            &spend(Budget::default(), vec![agent("a").within(output), agent("b").within(context)])
                .1
        ),
        ["a $0.30", "b $0.10"]
    );
}
