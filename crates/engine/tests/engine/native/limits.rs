//! Budgets, timeouts, questions and stops.

use lanework_engine::Ending;

use super::world;

/// How the first session ends, and each step then stands.
fn outcome(workflow: &str) -> String {
    let mut world = world(&[workflow]);
    let ending = match world.run() {
        Ending::Failed { failure, .. } => format!("{:?}", failure.kind),
        Ending::OutOfBudget(_) => "OutOfBudget".into(),
        ending => format!("{ending:?}"),
    };
    world.outcomes().iter().fold(ending, |all, (label, word)| format!("{all}, {label} {word}"))
}

#[test]
fn a_steps_own_budget_fails_it_unless_it_says_complete() {
    let step =
        |more| format!("steps: [{{ id: slow, agent: a, budget: {{ maxDollars: 0.2, {more} }} }}]");
    assert_eq!(outcome(&step("")), "Budget, slow failed");
    assert_eq!(outcome(&step("onExceeded: complete")), "Done, slow done");
}

#[test]
fn the_runs_budget_completes_nothing_and_the_step_runs_again_with_its_inputs() {
    let mut world = world(&["{ inputs: { n: 1 }, budget: { maxDollars: 0.2 }, steps: [
      { id: slow, agent: '{{ inputs.n }}', budget: { maxDollars: 9, onExceeded: complete } } ] }"]);
    assert!(matches!(world.run(), Ending::OutOfBudget(_)));
    world.workflow.budget = Default::default();
    assert_eq!(world.run(), Ending::Done);
    assert_eq!(world.started, ["slow", "slow"]);
}

#[test]
fn an_answer_stands_though_the_budget_ran_out_as_it_came() {
    // The agent's last report empties the budget, and the dice say whether its answer gets in first.
    let workflow = super::load(&[
        "steps: [{ id: a, agent: a, budget: { maxDollars: 0.1, onExceeded: fail } }]",
    ]);
    let play = world::Play { reports: vec![0.1], pace_ms: 1, fails: false, misanswers: false };
    let is_done = |seed| {
        let play = play.clone();
        let mut world = world::World::new(seed, workflow.clone(), move |_| play.clone());
        let is_done = world.run() == Ending::Done;
        assert_eq!(is_done, !world.good_edits.is_empty());
        is_done
    };
    assert!((0..16).filter(|&seed| is_done(seed)).count() > 0);
}

#[test]
fn a_step_cannot_answer_for_the_budget_around_it() {
    let within = |step| {
        format!(
            "steps: [{{ id: l, loop: 2, budget: {{ maxDollars: 0.2 }}, steps: [{{ id: slow, agent: a, {step} }}] }}]"
        )
    };
    for step in ["onFailure: ignore", "budget: { maxDollars: 9, onExceeded: complete }"] {
        assert_eq!(outcome(&within(step)), "Budget, l failed, slow#0 failed");
    }
}

#[test]
fn a_container_completes_on_its_budget_but_its_command_does_not() {
    let steps = "steps: [{ id: g, budget: { maxTimeSeconds: 2, onExceeded: complete }, steps: [
      { id: slow, run: make }, { id: z, agent: a } ] }]";
    assert_eq!(outcome(steps), "Done, g done, slow ignored, z skipped");
}

#[test]
fn a_spent_loop_ends_however_deep_its_steps_are() {
    let steps =
        "steps: [{ id: l, loop: 1000, budget: { maxDollars: 0.2, onExceeded: complete }, steps: [
      { id: g, steps: [{ id: slow, agent: a }] } ] }]";
    assert_eq!(outcome(steps), "Done, g#0 done, l done, slow#0 done");
}

#[test]
fn until_is_tested_after_the_round_that_spent_the_budget() {
    let steps = "steps: [{ id: l, loop: 3, until: steps.slow.ok, budget: { maxDollars: 0.2, onExceeded: complete },
      steps: [{ id: slow, agent: a }] }, { id: z, if: steps.l.ok, value: 1 }]";
    assert_eq!(outcome(steps), "Done, l done, slow#0 done, z done");
}

#[test]
fn a_timeout_belongs_to_the_step_that_has_it() {
    let retry = "onFailure: retry, retryConfig: { maxAttempts: 1 }";
    let runs = |workflow: String| {
        let mut world = world(&[&workflow]);
        (world.run() == Ending::Done, world.started.len())
    };
    let group = |outer, inner| {
        format!(
            "steps: [{{ id: g, timeout: 2, steps: [{{ id: slow, run: make, {inner} }}], {outer} }}]"
        )
    };
    assert_eq!(
        runs(format!("steps: [{{ id: slow, run: make, timeout: 2, {retry} }}]")),
        (false, 2)
    );
    assert_eq!(runs(group(retry, "")), (false, 2));
    assert_eq!(runs(group("", retry)), (false, 1));
    assert_eq!(runs(group("onFailure: ignore", "")), (true, 1));
    assert_eq!(runs(group("", "onFailure: ignore")), (false, 1));
}

#[test]
fn an_overdue_question_takes_its_default_or_fails_or_is_retried() {
    assert_eq!(outcome("steps: [{ id: q, ask: Go, timeout: 5, default: go }]"), "Done, q done");
    let mut world = world(&[
        "steps: [{ id: q, ask: Go, timeout: 5, onFailure: retry, retryConfig: { maxAttempts: 1 } }]",
    ]);
    assert!(matches!(world.run(), Ending::Failed { .. }));
    assert_eq!(world.state.now().clock_ms, 11_000);
}

#[test]
fn unattended_a_question_takes_its_default_or_parks_its_own_branch() {
    let mut world = world(&["steps: [{ id: p, parallel: [
      { id: d, ask: Go, default: go }, { id: q, ask: Go }, { id: slow, agent: a } ] }]"]);
    world.attended = false;
    assert_eq!(world.run(), Ending::Waiting);
    assert_eq!(
        world.outcomes().into_values().collect::<Vec<_>>(),
        ["done", "open", "open", "done"]
    );
    world.answer_all();
    assert_eq!(world.run(), Ending::Done);
}

#[test]
fn stop_done_lets_running_steps_finish_and_starts_no_more() {
    let mut world = world(&["steps: [{ id: p, parallel: [
      { id: g, steps: [{ id: a, agent: a }, { id: s, stop: done }] },
      { id: h, steps: [{ id: slow, agent: a }, { id: y, agent: a }] } ] }, { id: z, agent: a }]"]);
    assert_eq!(world.run(), Ending::Done);
    assert_eq!((world.edited(), world.started.len()), (vec!["a", "slow"], 2));
}

#[test]
fn a_resume_goes_on_after_stop_person() {
    let mut world =
        world(&["steps: [{ id: s, stop: person, message: Look }, { id: z, agent: a }]"]);
    assert_eq!((world.run(), world.started.len()), (Ending::NeedsPerson("Look".into()), 0));
    assert_eq!((world.run(), world.started.len()), (Ending::Done, 1));
}

#[test]
fn few_agents_start_on_a_small_remainder() {
    // The first four cost a dollar each, which leaves enough for one more and a part of another.
    let mut world = world(&["{ budget: { maxDollars: 5.5 }, steps: [{ id: l, loop: 2, steps: [
      { id: f, forEach: [1, 2, 3, 4], steps: [{ id: slow, agent: a }] } ] }] }"]);
    assert!(matches!(world.run(), Ending::OutOfBudget(_)));
    assert_eq!(world.started.len(), 6);
}
