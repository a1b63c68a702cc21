//! Failed branches, conflicts, crashes and a failing disk. The world's own checks apply throughout.

use lanework_engine::{Action, Ending};
use lanework_types::FailureKind;

use super::world;
use super::world::Pick;

const TWO: &str = "{ id: a, agent: a }, { id: b, agent: a }";

fn fails_with(ending: Ending) -> FailureKind {
    let Ending::Failed { failure, .. } = ending else { panic!("{ending:?}") };
    failure.kind
}

#[test]
fn the_others_are_merged_and_a_resume_runs_only_what_failed() {
    let mut world =
        world(&["steps: [{ id: p, parallel: [{ id: flaky, agent: a }, { id: slow, agent: a }] }]"]);
    assert_eq!((fails_with(world.run()), world.edited()), (FailureKind::Agent, vec!["slow"]));
    assert_eq!((world.run(), world.edited()), (Ending::Done, vec!["flaky", "slow"]));
    assert_eq!(world.started.len(), 3);
}

#[test]
fn starting_an_item_over_keeps_the_edits_of_later_items() {
    let mut world =
        world(&["{ workspace: fresh, steps: [{ id: f, forEach: [x, y], limit: 1, steps: [
      { id: flaky, if: index == 0, agent: a }, { id: a, agent: a } ] }] }"]);
    world.run();
    assert_eq!((world.run(), world.edited()), (Ending::Done, vec!["a[0]", "a[1]", "flaky[0]"]));
}

#[test]
fn nothing_runs_until_a_conflict_is_resolved() {
    let mut world =
        world(&[&format!("steps: [{{ id: p, parallel: [{TWO}, {{ id: flaky, agent: a }}] }}]")]);
    world.faults.conflict = 1.0;
    for _ in 0..2 {
        assert_eq!((fails_with(world.run()), world.started.len()), (FailureKind::Conflict, 3));
    }
    world.faults.conflict = 0.0;
    world.disk.unresolved.clear();
    assert_eq!((world.run(), world.started.len()), (Ending::Done, 4));
}

#[test]
fn the_next_item_does_not_work_over_conflict_markers() {
    let mut world = world(&[&format!(
        "steps: [{{ id: f, forEach: [x, y], limit: 1, steps: [{{ id: p, parallel: [{TWO}] }}] }}]"
    )]);
    world.faults.conflict = 1.0;
    assert_eq!((fails_with(world.run()), world.started.len()), (FailureKind::Conflict, 2));
}

#[test]
fn a_failed_item_waits_for_a_later_items_conflict() {
    let mut world = world(&[&format!(
        "steps: [{{ id: f, forEach: [x, y], limit: 1, steps: [
      {{ id: flaky, if: index == 0, agent: a }}, {{ id: p, parallel: [{TWO}] }} ] }}]"
    )]);
    world.faults.conflict = 1.0;
    for _ in 0..2 {
        assert_eq!((fails_with(world.run()), world.started.len()), (FailureKind::Conflict, 3));
    }
}

#[test]
fn a_slot_is_freed_when_its_step_is_removed_during_the_fork() {
    let mut world = world(&["steps: [{ id: a, agent: a, access: read }]"]);
    world.crash_during = Some(|action| matches!(action, Action::Fork { .. }));
    assert!(world.session().is_err());
    world.workflow = super::load(&["steps: [{ id: b, agent: a, access: read }]"]);
    world.crash_during = Some(|action| matches!(action, Action::Fork { slot: 0, .. }));
    assert!(world.session().is_err(), "slot 0 was not used again");
}

#[test]
fn an_ignored_failure_does_not_hide_a_conflict() {
    let mut world = world(&[&format!(
        "steps: [{{ id: o, onFailure: ignore, parallel: [{{ id: bad, agent: a }}, {{ id: p, parallel: [{TWO}] }}] }}]"
    )]);
    world.faults.conflict = 1.0;
    assert_eq!(fails_with(world.run()), FailureKind::Conflict);
}

#[test]
fn work_that_could_not_be_saved_is_not_ignored() {
    let mut world =
        world(&[&format!("steps: [{{ id: p, onFailure: ignore, parallel: [{TWO}] }}]")]);
    world.break_next = Some(|action| *action == Action::Seal);
    assert_eq!(fails_with(world.run()), FailureKind::Runtime);
    assert_eq!((world.run(), world.edited()), (Ending::Done, vec!["a", "b"]));
}

#[test]
fn one_resume_gets_past_a_fault_in_a_private_copy() {
    let nested = format!(
        "steps: [{{ id: o, parallel: [{{ id: c, agent: a }}, {{ id: p, parallel: [{TWO}] }}] }}]"
    );
    let cases: [(&str, Pick); 2] = [
        (&nested, |action| matches!(action, Action::Merge { .. })),
        ("steps: [{ id: flaky, agent: a, access: read }]", |action| *action == Action::Seal),
    ];
    for (workflow, broken) in cases {
        let mut world = world(&[workflow]);
        world.break_next = Some(broken);
        assert_eq!((fails_with(world.run()), world.run()), (FailureKind::Runtime, Ending::Done));
    }
}

#[test]
fn a_crash_while_a_failed_item_is_sealed_keeps_the_failures_origin() {
    let mut world = world(&["steps: [{ id: f, forEach: [x], steps: [{ id: bad, agent: a }] }]"]);
    world.crash_during = Some(|action| *action == Action::Seal);
    assert!(matches!(world.run(), Ending::Failed { step, .. } if step == "bad[0]"));
}

#[test]
fn a_once_command_asks_first_whatever_cut_it_off() {
    let mut crashed = world(&["steps: [{ id: a, run: make, once: true }]"]);
    crashed.crash_during = Some(|action| *action == Action::Command);
    let timed_out =
        world(&["steps: [{ id: slow, run: make, once: true, timeout: 2, onFailure: retry }]"]);
    for mut world in [crashed, timed_out] {
        assert_eq!((world.run(), world.started.len()), (Ending::Waiting, 1));
        world.answer_all();
        world.run();
        assert_eq!(world.started.len(), 2);
    }
}

#[test]
fn a_resume_with_a_lower_cap_keeps_to_it_and_still_has_its_inputs() {
    let mut world =
        world(&["{ inputs: { n: 1 }, steps: [{ id: f, forEach: [x, y, z], isolate: false,
      steps: [{ id: a, agent: '{{ inputs.n }}' }] }] }"]);
    world.crash_during = Some(|action| matches!(action, Action::Call(_)));
    assert!(world.session().is_err());
    world.workflow.native.as_mut().unwrap().max_agents = 1;
    assert_eq!((world.run(), world.state.now().clock_ms), (Ending::Done, 3000));
}
