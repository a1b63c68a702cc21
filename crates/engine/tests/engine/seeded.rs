//! Seeded runs under crashes, signals, failures and a failing disk. The world checks the promises as
//! it goes. `LANEWORK_SEEDS=N` runs more seeds, and `LANEWORK_SEEDS=N..M` just those.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use lanework_engine::Ending;

use crate::generate::{Generator, script};
use crate::world::{Faults, World};

const STORM: Faults = Faults { crash: 0.02, signal: 0.02, broken_disk: 0.02 };

/// Tallies what `case` says of each seed.
pub fn for_each_seed(
    seeds: u64,
    case: impl Fn(u64) -> &'static str,
) -> BTreeMap<&'static str, usize> {
    let asked = std::env::var("LANEWORK_SEEDS").unwrap_or(seeds.to_string());
    let (first, end) = asked.split_once("..").unwrap_or(("0", &asked));
    let mut tally = BTreeMap::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let word = catch_unwind(AssertUnwindSafe(|| case(seed))).unwrap_or_else(|panic| {
            eprintln!("to repeat it: LANEWORK_SEEDS={seed}..{}", seed + 1);
            resume_unwind(panic)
        });
        *tally.entry(word).or_default() += 1;
    }
    tally
}

#[test]
fn faults_do_not_change_the_result() {
    let tally = for_each_seed(600, |seed| {
        let world = || World::new(seed, Generator::workflow(seed, false), script(seed, false));
        let (mut calm, mut stormy) = (world(), world());
        stormy.faults = STORM;
        assert_eq!(stormy.run(), calm.run());
        assert_eq!(stormy.outcomes(), calm.outcomes());
        assert_eq!(stormy.files, calm.files);
        if stormy.crashes > 0 { "crashed" } else { "spared" }
    });
    assert!(
        tally["crashed"] > tally.values().sum::<usize>() / 3,
        "too few runs crashed to show anything: {tally:?}"
    );
}

#[test]
fn budgets_hold_through_faults_and_raised_limits() {
    let tally = for_each_seed(600, |seed| {
        let mut world = World::new(seed, Generator::workflow(seed, true), script(seed, true));
        world.faults = STORM;
        let first = world.run();
        // As a user would: resume once as it is, and once with the run's limits lifted.
        world.run();
        world.workflow.budget = Default::default();
        assert!(!matches!(world.run(), Ending::OutOfBudget(_)));
        match first {
            Ending::Done => "done",
            Ending::OutOfBudget(_) => "out of budget",
            _ => "failed",
        }
    });
    assert!(
        tally.len() == 3 || tally.values().sum::<usize>() < 100,
        "some endings were never reached: {tally:?}"
    );
}
