//! Seeded shifts. The world checks the promises as it goes.

use std::cell::RefCell;
use std::collections::BTreeSet;

use lanework_engine::Ending;
use lanework_types::Usd;
use lanework_workflow::StepKind;

use super::generate;
use super::world::World;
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
    advice, an edited brief, a retry, a skip, an abort, a live answer, three parked in a row, waiting, halted, \
    an account error, a job fault, cannot be moved, bare tip, hosted CI, done";

/// Resumes as a careless person would, and then as one who mends everything.
fn attend(world: &mut World, sessions: u64) {
    for _ in 0..sessions {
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
}

#[test]
fn promises_hold_through_trouble_and_a_mended_run_ends() {
    let reached = RefCell::new(BTreeSet::new());
    let tally = for_each_seed(SEEDS, |seed| {
        let mut world = generate::world(seed);
        attend(&mut world, 1 + seed % 8);
        reached.borrow_mut().append(&mut world.books.reached);
        "done"
    });
    let missed: Vec<_> =
        SITUATIONS.split(", ").filter(|it| !reached.borrow().contains(it)).collect();
    assert!(missed.is_empty() || tally["done"] < SEEDS as usize, "never reached: {missed:?}");
}

/// Troubles that seldom meet by chance.
#[test]
fn promises_hold_where_troubles_meet() {
    for_each_seed(100, |seed| {
        let mut world = super::world(seed, 3, 3);
        let (odds, step) = (&mut world.odds, &mut world.workflow.steps[0]);
        let StepKind::Tasks(tasks) = &mut step.kind else { unreachable!() };
        match seed % 4 {
            0 => (odds.blunder, odds.halt) = (0.6, 0.05),
            1 => (odds.blunder, tasks.escalate_after_ms) = (0.6, 20_000),
            2 => (odds.blunder, odds.replan, step.budget.max_usd) = (0.4, 0.3, Some(Usd::new(4.0))),
            _ => (odds.flake, odds.friction, odds.meddling) = (0.3, 0.7, 0.1),
        }
        attend(&mut world, 6);
        "done"
    });
}
