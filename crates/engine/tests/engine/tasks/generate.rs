//! Random boards, terms and limits.

use fastrand::Rng;
use lanework_engine::tasks::{Ci, Ticket};
use lanework_types::Usd;
use lanework_workflow::{OnExceeded, OnFailure, StepKind};

use super::repo::Change;
use super::world::{Odds, World};

pub fn ticket(dice: &mut Rng, number: usize, earlier: &[Ticket]) -> Ticket {
    let files = ["src", "src/a", "docs/a", "docs/b"].into_iter();
    Ticket {
        after: earlier.iter().filter(|_| dice.u8(..8) == 0).map(|it| it.id.clone()).collect(),
        files: files.filter(|_| dice.u8(..8) == 0).map(String::from).collect(),
        rank: dice.u32(..3),
        senior: dice.u8(..6) == 0,
        snag: (dice.u8(..25) == 0).then(|| "it is unreadable".into()),
        ..super::ticket(number)
    }
}

pub fn world(seed: u64) -> World {
    let dice = &mut Rng::with_seed(!seed);
    let mut world = super::world(seed, 0, dice.u32(1..=4));
    for number in 0..dice.usize(1..9) {
        world.board.push(ticket(dice, number, &world.board));
    }
    let mut odds = |most: f64| f64::from(dice.u8(..3)) * most / 2.0;
    world.odds = Odds {
        crash: odds(0.006),
        halt: odds(0.004),
        job_fault: odds(0.01),
        flake: odds(0.1),
        blunder: odds(0.25),
        friction: odds(0.7),
        meddling: odds(0.06),
        replan: odds(0.02),
    };
    world.waits = dice.bool();

    let terms = &mut world.terms;
    terms.rounds = dice.choice([1, 2, 3, 3, 3, 3]).unwrap();
    terms.reviewers = vec!["review".into(); dice.choice([0, 0, 1, 2]).unwrap()];
    terms.push = dice.u8(..3) == 0;
    terms.ci = terms.push.then(|| Ci { command: "ci".into(), patience_ms: 25_000 });
    terms.deadline_ms = (dice.u8(..12) == 0).then(|| dice.i64(0..100_000));
    if dice.u8(..6) == 0 {
        if dice.u8(..4) > 0 {
            let mender = dice.choice(world.board.iter_mut()).unwrap();
            (mender.mends_base, terms.baseline_red) = (true, Some(mender.id.clone()));
        }
        world.commit(Change { breaks: Some(true), ..Change::default() });
    }

    let (dollars, time_ms) = (Usd::new(f64::from(dice.u8(2..40)) / 4.0), dice.u64(1..150_000));
    let step = &mut world.workflow.steps[0];
    match dice.u8(..10) {
        0 => world.workflow.budget.max_usd = Some(dollars),
        1 => world.workflow.budget.max_time_ms = Some(time_ms),
        2 | 3 => step.budget.max_usd = Some(dollars),
        4 => step.budget.max_time_ms = Some(time_ms),
        5 => step.timeout_ms = Some(time_ms),
        _ => {}
    }
    match dice.u8(..4) {
        0 => step.budget.on_exceeded = Some(OnExceeded::Complete),
        1 => step.on_failure = OnFailure::Ignore,
        _ => {}
    }
    if let (StepKind::Tasks(tasks), true) = (&mut step.kind, dice.bool()) {
        tasks.escalate_after_ms = dice.choice([15_000, 100_000]).unwrap();
    }
    world
}
