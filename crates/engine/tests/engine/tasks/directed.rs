//! Cases with known answers.

use lanework_engine::tasks::{Ci, Job, Stage};
use lanework_engine::{Action, Ending};
use lanework_workflow::Crew;

use super::repo::Change;
use super::world;
use super::world::{Pick, World};

fn bad() -> Change {
    Change { bad: true, ..Change::default() }
}

fn breakage(breaks: bool) -> Change {
    Change { breaks: Some(breaks), ..Change::default() }
}

fn roles(world: &World) -> Vec<Crew> {
    world.books.builders.iter().map(|&(_, role)| role).collect()
}

/// Runs until an action that `picks` picks out has taken effect.
fn crash_after(world: &mut World, picks: Pick) {
    world.crash_after = Some(picks);
    assert!(world.session().is_err());
}

fn is_review(action: &Action) -> bool {
    *action == Action::Job(Job::Weigh)
}

fn needs_a_person(world: &mut World, words: &str) {
    let ending = world.run();
    assert!(matches!(&ending, Ending::NeedsPerson(why) if why.contains(words)), "{ending:?}");
}

#[test]
fn the_ladder_is_worker_worker_escalation_park() {
    let mut world = world(0, 1, 1);
    world.script.insert("T0".into(), vec![bad(); 3]);
    assert_eq!(world.run(), Ending::Waiting);
    assert_eq!(roles(&world), [Crew::Worker, Crew::Worker, Crew::Escalation]);
    world.answer_all();
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(roles(&world)[3..], [Crew::Worker]);
}

#[test]
fn five_conflicts_are_free_and_the_sixth_is_not() {
    let mut world = world(0, 1, 1);
    let edit = Change { line: Some(0), ..Change::default() };
    world.script.insert("T0".into(), vec![edit.clone(); 7]);
    for _ in 0..6 {
        crash_after(&mut world, |action| matches!(action, Action::Job(Job::Prepare { .. })));
        crash_after(&mut world, is_review);
        world.commit(edit.clone());
    }
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(roles(&world), [Crew::Worker; 7]);
    assert_eq!(world.state.task_for(world.shift(), "T0").unwrap().1.failed_rounds, 1);
}

#[test]
fn one_culprit_is_found_in_logarithmically_many_gates() {
    for (count, culprit) in [(2, 1), (8, 0), (8, 5), (16, 15), (32, 11), (32, 30)] {
        let mut world = world(culprit, count, 8);
        let feud = Change { feud: Some(0), ..Change::default() };
        world.script.insert(format!("T{culprit}"), vec![feud.clone()]);
        (world.is_checkout_in_the_way, world.terms.rounds) = (true, 1);
        needs_a_person(&mut world, "cannot be moved");

        world.commit(feud);
        (world.is_checkout_in_the_way, world.books.queue_gates) = (false, 0);
        assert_eq!(world.run(), Ending::Waiting);
        assert_eq!(world.repo.landed.len(), count - 1);
        assert!(!world.repo.landed.contains_key(&format!("T{culprit}")));
        let gates = world.books.queue_gates;
        assert!(gates <= count.ilog2() as usize + 4, "{gates} gates for {count} tasks");
    }
}

#[test]
fn a_red_tip_holds_the_queue_and_costs_nothing() {
    let mut world = world(0, 3, 3);
    crash_after(&mut world, is_review);
    world.commit(breakage(true));
    needs_a_person(&mut world, "bare tip");
    world.commit(breakage(false));
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(roles(&world), [Crew::Worker; 3]);
}

#[test]
fn a_tip_that_is_mended_while_it_is_gated_holds_nothing_up() {
    let mut world = world(0, 1, 1);
    crash_after(&mut world, is_review);
    world.commit(breakage(true));
    crash_after(&mut world, |it| {
        matches!(it, Action::Job(Job::Gate { stage: Stage::Landing, .. }))
    });
    world.commit(breakage(false));
    assert_eq!(world.run(), Ending::Done);
}

#[test]
fn the_mender_of_a_red_base_is_still_that_after_a_crash() {
    for seed in 0..20 {
        let mut world = world(seed, 2, 2);
        (world.board[1].mends_base, world.terms.baseline_red) = (true, Some("T1".into()));
        world.commit(breakage(true));
        world.script.insert("T1".into(), vec![bad()]);
        let is_bare = |it: &Action| matches!(it, Action::Job(Job::Gate { stage: Stage::Base, .. }));
        crash_after(&mut world, |it| {
            matches!(it, Action::Job(Job::Gate { stage: Stage::Lane, .. }))
        });
        (0..10).for_each(|_| crash_after(&mut world, is_bare));
        assert_eq!(world.run(), Ending::Done);
        assert_eq!(world.books.builders.last().unwrap().0, "T0");
    }
}

#[test]
fn a_task_that_is_withdrawn_from_a_held_batch_does_not_land() {
    let mut world = world(0, 3, 3);
    world.is_checkout_in_the_way = true;
    needs_a_person(&mut world, "cannot be moved");
    world.board.remove(1);
    world.is_checkout_in_the_way = false;
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(world.repo.landed.keys().collect::<Vec<_>>(), ["T0", "T2"]);
}

#[test]
fn nothing_but_a_persons_commit_gets_past_red_ci() {
    let is_held = |&seed: &u64| {
        let mut world = world(seed, 8, 2);
        world.terms.push = true;
        world.terms.ci = Some(Ci { command: "ci".into(), patience_ms: 60_000 });
        world.odds.flake = 0.1;
        matches!(world.run(), Ending::NeedsPerson(why) if why.contains("hosted CI"))
    };
    assert!((0..30).filter(is_held).count() > 10);
}
