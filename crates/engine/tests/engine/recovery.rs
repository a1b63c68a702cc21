//! Crashes, resumed failures and edited workflows.

use lanework_engine::{Ending, Event, Moment, NodeId, State, apply};
use lanework_workflow::Until;

use crate::build::{Tune, agent, repeat};
use crate::steps::{fine, world};
use crate::world::{Cue, Play, World};

/// The worlds in which the run crashed at each point in turn.
fn each_crash(make: impl Fn() -> World) -> Vec<World> {
    let crashed = |point| {
        let mut world = make();
        world.crash_at = Some(point);
        assert_eq!(world.run(), Ending::Done);
        (world.crashes == 1).then_some(world)
    };
    (1..).map_while(crashed).collect()
}

fn runs_of(world: &World, program: &str) -> usize {
    world.started.iter().filter(|started| *started == program).count()
}

#[test]
fn a_crash_repeats_at_most_the_program_that_it_cut_off() {
    let steps = || {
        vec![agent("a"), repeat("l", Until::Iterations(2), vec![agent("b").rigged().delivering()])]
    };
    let worlds = each_crash(|| world(steps(), fine));
    assert!(worlds.iter().any(|world| runs_of(world, "b#1") == 2));
    for world in worlds {
        assert_eq!(
            world.files,
            ["a", "b#0 rig", "b#0", "b#0 outputs", "b#1 rig", "b#1", "b#1 outputs"]
        );
        assert!(world.started.len() <= world.files.len() + 1, "{:?}", world.started);
    }
}

#[test]
fn a_rig_whose_server_died_with_the_runtime_runs_again() {
    let worlds = each_crash(|| {
        world(vec![agent("a").rigged()], |cue| Play { leaves_background: true, ..fine(cue) })
    });
    assert!(worlds.iter().any(|world| world.started == ["a rig", "a", "a rig", "a"]));
    assert!(worlds.iter().all(
        |world| world.files == ["a rig", "a"] && runs_of(world, "a rig") >= runs_of(world, "a")
    ));
}

fn b_fails_twice(cue: &Cue) -> Play {
    if cue.label.starts_with('b') && !cue.is_rig && cue.failures < 2 {
        Play::failing(true)
    } else {
        fine(cue)
    }
}

#[test]
fn a_failed_step_starts_over_when_the_run_is_resumed() {
    let mut world = world(
        vec![agent("a"), repeat("l", Until::Iterations(1), vec![agent("b").rigged().retried(1)])],
        b_fails_twice,
    );
    assert!(matches!(world.run(), Ending::Failed { .. }));
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(world.started, ["a", "b#0 rig", "b#0", "b#0", "b#0 rig", "b#0"]);
    assert_eq!(world.files, ["a", "b#0 rig", "b#0"]);
}

#[test]
fn an_edited_workflow_keeps_finished_steps_and_runs_the_rest() {
    let mut world = world(
        vec![
            agent("a"),
            repeat("l", Until::Iterations(9), vec![agent("x"), agent("b")]),
            agent("c"),
        ],
        b_fails_twice,
    );
    world.run();
    world.workflow.steps = vec![
        agent("new"),
        agent("a"),
        repeat("l", Until::Iterations(2), vec![agent("x")]),
        agent("d"),
    ];
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(world.started, ["a", "x#0", "b#0", "x#1", "new", "d"]);
}

#[test]
fn a_lower_limit_drops_the_failed_round_beyond_it() {
    let steps = |limit| vec![repeat("l", Until::Iterations(limit), vec![agent("a")]), agent("z")];
    let mut world =
        world(steps(2), |cue| if cue.label == "a#1" { Play::failing(false) } else { fine(cue) });
    world.run();
    world.workflow.steps = steps(1);
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(world.started, ["a#0", "a#1", "z"]);
}

#[test]
fn a_step_that_became_another_kind_is_not_taken_for_done() {
    let mut world = world(vec![agent("b"), agent("c")], b_fails_twice);
    world.run();
    world.workflow.steps = vec![repeat("b", Until::Iterations(1), vec![agent("x")]), agent("c")];
    world.run();
    assert_eq!(world.outcomes()[0], "b: skipped");
}

#[test]
fn an_event_out_of_place_is_refused() {
    let started = |node, parent| Event::RoundStarted {
        node: NodeId(node),
        parent: NodeId(parent),
        label: "#0".into(),
    };
    for event in [
        started(5, 0),
        started(1, 7),
        Event::Spent { node: NodeId::RUN, total: Default::default() },
    ] {
        assert!(apply(&mut State::default(), Moment::default(), &event).is_err(), "{event:?}");
    }
}
