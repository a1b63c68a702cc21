//! Seeded native runs under crashes, halts, conflicts and a failing disk.

use lanework_engine::Ending;

use super::generate::{Generator, script};
use super::world::{Faults, World};
use crate::seeded::for_each_seed;

const STORM: Faults = Faults { crash: 0.02, halt: 0.02, broken_disk: 0.04, conflict: 0.2 };

/// Resumes as a user would, who answers questions and is slow to resolve conflicts.
fn attend(world: &mut World, resumes: usize) -> Ending {
    for resume in 0..resumes {
        match world.run() {
            ending @ (Ending::Done | Ending::OutOfBudget(_)) => return ending,
            _ if resume % 2 == 0 => world.answer_all(),
            _ => world.disk.unresolved.clear(),
        }
    }
    world.run()
}

#[test]
fn faults_and_timing_do_not_change_the_result() {
    let tally = for_each_seed(150, |seed| {
        let workflow = Generator::workflow(seed, false);
        let world = |tempo| World::new(seed, workflow.clone(), script(seed, tempo));
        let (mut calm, mut stormy) = (world(0), world(1));
        (calm.attended, stormy.attended) = (seed % 3 > 0, seed % 3 > 0);
        (stormy.faults, stormy.waits) = (STORM, seed % 3 == 1);
        assert_eq!(attend(&mut calm, 2000), Ending::Done);
        assert_eq!(attend(&mut stormy, 2000), Ending::Done);
        assert_eq!(stormy.outcomes(), calm.outcomes());
        assert_eq!(stormy.seen, calm.seen);
        assert_eq!(stormy.state.outputs(), calm.state.outputs());
        assert_eq!(stormy.edited(), calm.edited());
        if stormy.started.len() > calm.started.len() { "cut off" } else { "spared" }
    });
    let seeds: usize = tally.values().sum();
    assert!(
        seeds < 100 || tally["cut off"] > seeds / 4,
        "too few faults to show anything: {tally:?}"
    );
}

#[test]
fn limits_hold_through_faults_and_new_limits() {
    let tally = for_each_seed(400, |seed| {
        let mut world = World::new(seed, Generator::workflow(seed, true), script(seed, 0));
        (world.faults, world.attended, world.waits) = (STORM, seed % 3 > 0, seed % 3 == 1);
        let first = attend(&mut world, seed as usize % 6);
        world.workflow.budget = Default::default();
        world.workflow.native.as_mut().unwrap().max_agents = 1 + seed as u32 % 2;
        assert!(!matches!(attend(&mut world, 20), Ending::OutOfBudget(_)));
        match first {
            Ending::Done => "done",
            Ending::OutOfBudget(_) => "out of budget",
            Ending::Waiting => "waiting",
            Ending::NeedsPerson(_) => "needs a person",
            _ => "failed",
        }
    });
    assert!(
        tally.len() == 5 || tally.values().sum::<usize>() < 400,
        "some endings were never reached: {tally:?}"
    );
}
