//! Seeded shifts. The world checks the promises as it goes.

use std::cell::RefCell;
use std::collections::BTreeSet;

use lanework_engine::Ending;

use super::generate;
use crate::seeded::for_each_seed;

const SEEDS: u64 = 250;

/// What the default seeds must come across between them, for the checks to mean anything.
const SITUATIONS: &str = "worker, senior, escalation, reviewer, security, scout, \
    escalation for slowness, a failed build, a failed proof, a red lane, a failed review command, \
    a failed review, a refusing hook, a conflict, a culprit, a stall, a flaky gate, a batch, \
    a bisection, a guarded landing, a mended base, a red base, a remote that moved, silent CI, \
    a crash in a landing, a landing that had been done already, a landing by hand, \
    a landing on an empty budget, a builder cut off by an outer limit, closing on a limit, \
    a step's limit, out of money, out of time, is left, deadline, a new plan, a withdrawal, a snag, \
    advice, a retry, a skip, an abort, a live answer, three parked in a row, waiting, halted, \
    an account error, a job fault, cannot be moved, bare tip, hosted CI, done";

#[test]
fn promises_hold_through_trouble_and_a_mended_run_ends() {
    let reached = RefCell::new(BTreeSet::new());
    let tally = for_each_seed(SEEDS, |seed| {
        let mut world = generate::world(seed);
        for _ in 0..=seed % 8 {
            world.run();
            if world.dice.bool() {
                world.answer_all();
            }
            if world.odds.meddling > 0.0 {
                world.meddle();
            }
        }
        world.mend();
        let ends = (0..6).any(|_| {
            world.answer_all();
            world.run() == Ending::Done
        });
        assert!(ends, "a mended run ends as {:?}", world.state.ending());
        reached.borrow_mut().append(&mut world.books.reached);
        "done"
    });
    let missed: Vec<_> =
        SITUATIONS.split(", ").filter(|it| !reached.borrow().contains(it)).collect();
    assert!(missed.is_empty() || tally["done"] < SEEDS as usize, "never reached: {missed:?}");
}
