//! Sequences, loops, conversations and failure policies.

use lanework_engine::{Ending, Event};
use lanework_types::Failure;
use lanework_workflow::{Budget, Step, Until};

use crate::build::{Tune, agent, repeat, workflow};
use crate::world::{Cue, Play, World};

pub fn world(steps: Vec<Step>, script: impl Fn(&Cue) -> Play + 'static) -> World {
    World::new(0, workflow(Budget::default(), steps), script)
}

pub fn fine(_: &Cue) -> Play {
    Play::spending(&[0.1])
}

fn waits(world: &World) -> Vec<u64> {
    let wait = |(_, event): &(_, Event)| {
        if let Event::AttemptEnded { retry_in_ms, .. } = event { *retry_in_ms } else { None }
    };
    world.journal.iter().filter_map(wait).collect()
}

#[test]
fn a_conversation_is_continued_into_a_loop_round_it_and_out_of_it() {
    let rounds = repeat("l", Until::Iterations(2), vec![agent("b").continuing(), agent("c")]);
    let mut world = world(vec![agent("a").continuing(), rounds, agent("d").continuing()], fine);
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(world.started, ["a", "b#0 after a", "c#0", "b#1 after c#0", "c#1", "d after c#1"]);
}

#[test]
fn a_failed_conversation_is_not_continued() {
    let mut world =
        world(vec![agent("a").ignored(), agent("b").continuing().rigged().retried(3)], |_| {
            Play::failing(true)
        });
    let Ending::Failed { step, failure } = world.run() else { panic!() };
    assert_eq!((step.as_str(), world.started), ("b", vec!["a".to_owned()]));
    assert!(failure.message.contains("conversation of a, which failed"));
}

#[test]
fn retries_back_off_to_their_cap_and_skip_the_rig() {
    let mut world = world(vec![agent("a").rigged().retried(3)], |cue| {
        if cue.is_rig { fine(cue) } else { Play::failing(true) }
    });
    assert!(matches!(world.run(), Ending::Failed { .. }));
    assert_eq!(world.files, ["a rig", "a", "a", "a", "a"]);
    assert_eq!(waits(&world), [1000, 2000, 3000]);
}

#[test]
fn the_providers_hint_sets_the_wait() {
    let mut world = world(vec![agent("a").retried(2)], |cue| {
        let hinted =
            |failure| Failure { retry_after_ms: [50, 9000].get(cue.failures).copied(), ..failure };
        Play { failure: Play::failing(true).failure.map(hinted), ..fine(cue) }
    });
    world.run();
    assert_eq!(waits(&world), [50, 3000]);
}

#[test]
fn what_cannot_succeed_is_not_retried() {
    let mut world = world(vec![agent("a").retried(3), agent("b")], |_| Play::failing(false));
    world.run();
    assert_eq!(world.started, ["a"]);
}

#[test]
fn a_failed_rig_runs_again_whole() {
    let mut world = world(vec![agent("a").rigged().retried(1)], |cue| {
        if cue.failures == 0 { Play::failing(true) } else { fine(cue) }
    });
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(world.started, ["a rig", "a rig", "a"]);
}

#[test]
fn an_ignored_failure_delivers_nothing() {
    let steps = vec![agent("a").ignored().delivering(), agent("b").delivering()];
    let mut world =
        world(steps, |cue| if cue.label == "a" { Play::failing(true) } else { fine(cue) });
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(world.started, ["a", "b", "b outputs"]);
}

#[test]
fn extensions_end_at_their_cap_or_a_full_context() {
    let mut world = world(vec![agent("a").exhausting(2), agent("b").exhausting(9)], |cue| {
        match (cue.label, cue.extension) {
            ("b", 1) => Play { fills_context: true, ..Play::failing(false) },
            _ => fine(cue),
        }
    });
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(world.started, ["a", "a extension 1", "a extension 2", "b", "b extension 1"]);
}

#[test]
fn a_full_context_ends_only_a_loop_that_waits_for_it() {
    let overflow = |cue: &Cue| {
        if cue.label == "a#1" {
            Play { fills_context: true, ..Play::failing(false) }
        } else {
            fine(cue)
        }
    };
    let steps = |until| vec![repeat("l", until, vec![agent("a"), agent("b")]), agent("z")];
    let mut waiting = world(steps(Until::ContextExceeded), overflow);
    assert_eq!(waiting.run(), Ending::Done);
    assert_eq!(waiting.outcomes(), ["a#0: done", "b#0: done", "a#1: done", "z: done"]);
    assert!(
        matches!(world(steps(Until::Iterations(3)), overflow).run(), Ending::Failed { step, .. } if step == "a#1")
    );
}

#[test]
fn a_loop_in_which_everything_fails_does_not_spin() {
    let mut world =
        world(vec![repeat("l", Until::ContextExceeded, vec![agent("a").ignored()])], |_| {
            Play::failing(true)
        });
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(world.started, ["a#0"]);
}
