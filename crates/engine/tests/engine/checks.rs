//! The promises as invariants. They keep their own books, and never ask the engine's budget code.

use std::collections::{BTreeMap, BTreeSet};

use lanework_engine::*;
use lanework_types::Usd;
use lanework_workflow::{Budget, OnFailure};

#[derive(Default)]
pub struct Checks {
    labels: BTreeSet<String>,
    steps: BTreeMap<NodeId, Books>,
}

#[derive(Default)]
struct Books {
    failures: usize,
    failures_since_it_ended: u32,
    /// A journaled answer has finished its work, so no call may follow.
    finished: bool,
    answered: bool,
    reported: Usd,
    reports_over_budget: u32,
}

impl Checks {
    pub fn failures(&self, node: NodeId) -> usize {
        self.steps.get(&node).map_or(0, |books| books.failures)
    }

    /// Looks at each event, with the state just after it.
    pub fn see(&mut self, state: &State, event: &Event) {
        match event {
            Event::StepStarted { label, .. } => {
                assert!(self.labels.insert(label.clone()), "{label} started twice")
            }
            Event::ActionStarted { node, action } => {
                let books = self.steps.entry(*node).or_default();
                assert!(
                    !(action.runs_programs() && state.halt().is_some()),
                    "work started after a halt"
                );
                if let Action::Call(_) | Action::Rig = action {
                    assert!(!books.finished, "{} was paid for twice", state.node(*node).label);
                    (books.answered, books.reported, books.reports_over_budget) =
                        (false, Usd::ZERO, 0);
                }
            }
            Event::Spent { node, total } => {
                let books = self.steps.entry(*node).or_default();
                if std::mem::replace(&mut books.reported, total.usd) == total.usd {
                    return;
                }
                books.reports_over_budget += u32::from(
                    caps(state, state.node(*node)).any(|(scope, cap)| scope.usd() >= cap),
                );
                assert!(books.reports_over_budget <= 1, "an agent went on spending past a cap");
            }
            Event::ActionEnded { node, outcome: ActionOutcome::Called(call) } => {
                let books = self.steps.entry(*node).or_default();
                let exhausts = state
                    .step(state.node(*node))
                    .and_then(|step| step.agent())
                    .is_some_and(|agent| agent.exhaust.is_some());
                books.answered = call.ending == CallEnding::Success || call.context_exceeded;
                books.finished = call.ending == CallEnding::Success && !exhausts;
            }
            Event::AttemptJudged { node, verdict } => self.judged(state, *node, verdict),
            Event::Ended { node, outcome, .. } => {
                let books = self.steps.entry(*node).or_default();
                let is_leaf =
                    state.step(state.node(*node)).is_some_and(|step| step.agent().is_some());
                assert!(
                    !is_leaf || *outcome != Outcome::Done || books.finished,
                    "done without having finished"
                );
                books.failures_since_it_ended = 0;
            }
            Event::SessionEnded(Ending::Done) => {
                assert_eq!(state.open_nodes().count(), 0, "done with steps still open");
                assert!(
                    state.workflow().steps.iter().all(|step| self.labels.contains(&step.id)),
                    "done with steps not run"
                );
                assert!(
                    state
                        .nodes()
                        .iter()
                        .filter(|node| !state.parent(node).is_some_and(is_skipped))
                        .filter_map(|node| node.outcome.as_ref()?.fatal())
                        .next()
                        .is_none(),
                    "done after a failure"
                );
            }
            _ => {}
        }
    }

    pub fn a_call_starts(&self, state: &State, node: &Node, billed: &BTreeMap<String, Usd>) {
        for (scope, cap) in caps(state, node) {
            let under = state
                .nodes()
                .iter()
                .filter(|inner| state.lineage(inner).any(|outer| outer.id == scope.id));
            let spent: Usd = under.filter_map(|inner| billed.get(&inner.label)).copied().sum();
            assert!(spent < cap, "{} started with {spent} spent of {cap}", node.label);
        }
    }

    fn judged(&mut self, state: &State, node: NodeId, verdict: &Verdict) {
        let books = self.steps.entry(node).or_default();
        match verdict {
            Verdict::Completed { exceeded } => {
                assert!(books.answered || exceeded.is_some(), "completed without an answer");
                books.finished = true;
            }
            Verdict::Failed { exceeded, .. } => {
                let allowed = match state.step(state.node(node)).map(|step| step.on_failure) {
                    Some(OnFailure::Retry(retry)) => retry.max_retries + 1,
                    _ => 1,
                };
                books.finished &= exceeded.is_none();
                books.failures += 1;
                books.failures_since_it_ended += 1;
                assert!(books.failures_since_it_ended <= allowed, "retried too often");
            }
            Verdict::Interrupted => assert!(!books.finished, "a finished attempt was thrown away"),
        }
    }
}

/// The dollar limits that the workflow spells out for `node` and its holders: maxima, and shares of maxima.
pub fn caps<'a>(state: &'a State, node: &'a Node) -> impl Iterator<Item = (&'a Node, Usd)> {
    let budget = |node: &Node| -> Option<&'a Budget> {
        if node.id == NodeId::RUN {
            Some(&state.workflow().budget)
        } else {
            state.step(node).map(|step| &step.budget)
        }
    };
    state.lineage(node).flat_map(move |scope| {
        let pool = state.lineage(scope).skip(1).find_map(budget);
        let share =
            pool.and_then(|pool| Some(pool.max_usd?.scaled(*pool.shares.get(scope.step_id()?)?)));
        [budget(scope).and_then(|own| own.max_usd), share]
            .into_iter()
            .flatten()
            .map(move |cap| (scope, cap))
    })
}

fn is_skipped(node: &Node) -> bool {
    matches!(node.outcome, Some(Outcome::Skipped { .. }))
}
