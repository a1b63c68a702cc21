//! The promises as invariants, kept from the events and the world rather than by the engine's code.

use std::collections::{BTreeMap, BTreeSet};

use lanework_engine::*;
use lanework_types::Usd;
use lanework_workflow::{Access, OnExceeded, Step, StepKind};

use super::disk::place;
use super::world::World;
use crate::checks::caps;

#[derive(Clone, Default)]
pub struct Books {
    labels: BTreeSet<String>,
    steps: BTreeMap<NodeId, Account>,
    slots: BTreeMap<u32, NodeId>,
    forking: BTreeSet<NodeId>,
    live_agents: BTreeSet<NodeId>,
    halt: Option<Halt>,
    concluded: bool,
}

#[derive(Clone, Default)]
struct Account {
    failures: usize,
    /// Its program succeeded, so none may follow.
    finished: bool,
    /// Its command was cut off, and nobody has said to run it again.
    in_doubt: bool,
    may_reopen: bool,
    calls: u32,
    reported: Usd,
    reports_over_budget: u32,
}

impl Books {
    pub fn failures(&self, node: NodeId) -> usize {
        self.steps.get(&node).map_or(0, |account| account.failures)
    }

    /// Looks at each event, with the state just after it.
    pub fn see(&mut self, state: &State, event: &Event) {
        match event {
            Event::SessionStarted(_) => self.halt = None,
            Event::HaltRequested(halt) => self.halt = self.halt.max(Some(*halt)),
            Event::Concluded { done, .. } => self.concluded |= done,
            Event::StepStarted { label, parent, .. } => {
                assert!(self.labels.insert(label.clone()), "{label} started twice");
                assert!(
                    *parent != NodeId::RUN || self.halt.is_none(),
                    "{label} began after a halt"
                );
            }
            Event::RoundStarted { node, .. } => {
                assert!(self.halt.is_none(), "a round began after a halt");
                items_are_within_their_limit(state, *node);
            }
            Event::Reopened { node } => {
                assert!(self.account(*node).may_reopen, "a step that had not failed was reopened");
                items_are_within_their_limit(state, *node);
            }
            Event::AttemptStarted { node, .. } => {
                assert!(self.halt < Some(Halt::Pause), "an attempt began after a pause");
                items_are_within_their_limit(state, *node);
                self.account(*node).calls = 0;
            }
            Event::Answered { node, answer, .. } => {
                self.account(*node).in_doubt &= answer != "again"
            }
            Event::ActionStarted { node, action } => {
                self.action_started(state, state.node(*node), action)
            }
            Event::Spent { node, total } => {
                let account = self.account(*node);
                let is_new = std::mem::replace(&mut account.reported, total.usd) != total.usd;
                let is_over = caps(state, state.node(*node)).any(|(scope, cap)| scope.usd() >= cap);
                account.reports_over_budget += u32::from(is_new && is_over);
                assert!(account.reports_over_budget <= 1, "an agent went on spending past a cap");
            }
            Event::ActionEnded { node, outcome } => self.action_ended(*node, outcome),
            Event::AttemptJudged { node, verdict: Verdict::Failed { .. } } => {
                assert!(!self.account(*node).finished, "an answer was thrown away");
                self.account(*node).failures += 1;
            }
            Event::Ended { node, outcome, exceeded, .. } => {
                if state.node(*node).copy().is_none() {
                    self.slots.retain(|_, holder| holder != node);
                }
                let account = self.account(*node);
                account.may_reopen = outcome.fatal().is_some();
                let Some(step) = state.step(state.node(*node)) else { return };
                if *outcome == Outcome::Done
                    && step.children().is_empty()
                    && step.access().is_some()
                    && !account.finished
                {
                    let scope = exceeded.expect("done without having finished").scope;
                    let says_complete = |outer| {
                        state.step(outer).is_some_and(|step| {
                            step.budget.on_exceeded == Some(OnExceeded::Complete)
                        })
                    };
                    assert!(
                        step.agent().is_some_and(|agent| agent.extras.result.is_none()),
                        "a budget completed {}",
                        step.id
                    );
                    assert!(
                        state.lineage(state.node(scope)).any(says_complete),
                        "nobody let {} complete",
                        step.id
                    );
                }
            }
            _ => {}
        }
    }

    fn account(&mut self, node: NodeId) -> &mut Account {
        self.steps.entry(node).or_default()
    }

    fn action_started(&mut self, state: &State, node: &Node, action: &Action) {
        assert!(!action.runs_programs() || self.halt < Some(Halt::Stop), "work began after a stop");
        match action {
            Action::Fork { slot, .. } => {
                let holder = self.slots.insert(*slot, node.id);
                assert!(
                    holder.is_none_or(|holder| holder == node.id),
                    "two nodes hold slot {slot}"
                );
                self.forking.insert(node.id);
            }
            Action::Call(_) | Action::Command | Action::Write => {
                let is_once =
                    matches!(&state.step(node).unwrap().kind, StepKind::Run(run) if run.once);
                let account = self.account(node.id);
                assert!(!account.finished, "{} ran again", node.label);
                assert!(!account.in_doubt, "{} was repeated unasked", node.label);
                (account.in_doubt, account.reported, account.reports_over_budget) =
                    (is_once, Usd::ZERO, 0);
                account.calls += 1;
                assert!(account.calls <= 3, "more than two repairs");
                self.live_agents.extend(matches!(action, Action::Call(_)).then_some(node.id));
                let cap = state.workflow().native.as_ref().unwrap().max_agents;
                assert!(self.live_agents.len() <= cap as usize, "too many agents are live");
            }
            _ => {}
        }
    }

    fn action_ended(&mut self, node: NodeId, outcome: &ActionOutcome) {
        self.live_agents.remove(&node);
        let was_forking = self.forking.remove(&node);
        let account = self.account(node);
        match outcome {
            ActionOutcome::Called(call) => {
                account.finished =
                    call.ending == CallEnding::Success && !matches!(call.result, Some(Err(_)))
            }
            ActionOutcome::Ran(ran) => {
                account.finished = ran.ending == CallEnding::Success;
                account.in_doubt &= ran.ending == CallEnding::Cancelled;
            }
            ActionOutcome::Wrote { .. } => account.finished = true,
            ActionOutcome::Sealed { .. } => self.slots.retain(|_, holder| *holder != node),
            ActionOutcome::Failed(_) if was_forking => {
                self.slots.retain(|_, holder| *holder != node)
            }
            _ => {}
        }
    }

    pub fn work_starts(&self, world: &World, node: &Node) {
        let state = &world.state;
        let is_under =
            |inner: &Node, outer: NodeId| state.lineage(inner).any(|node| node.id == outer);
        for (scope, cap) in caps(state, node) {
            let under =
                world.billed.iter().filter(|(inner, _)| is_under(state.node(**inner), scope.id));
            let spent: Usd = under.map(|(_, usd)| *usd).sum();
            assert!(spent < cap, "{} started with {spent} spent of {cap}", node.label);
        }
        assert!(
            !world.disk.unresolved.iter().any(|&outer| is_under(node, outer)),
            "{} started over conflict markers",
            node.label
        );
        let others = state
            .flights()
            .filter(|(other, flight)| other.id != node.id && flight.action.runs_programs());
        for (other, _) in others.filter(|(other, _)| place(state, other) == place(state, node)) {
            let meeting = state.lineage(node).find(|outer| is_under(other, outer.id)).unwrap();
            assert!(
                state.step(meeting).is_some_and(is_shared),
                "{} sees {}",
                node.label,
                other.label
            );
        }
    }

    pub fn session_ended(&self, world: &World, ending: &Ending) {
        let state = &world.state;
        assert_eq!(
            state.spend(state.root()).usd,
            world.billed.values().copied().sum(),
            "the ledger"
        );
        for (&(maker, _), &count) in world.disk.places.get(&None).into_iter().flatten() {
            let access = state.step(state.node(maker)).map(Step::access);
            assert!(access != Some(Some(Access::Read)), "a reader's edit reached the workspace");
            assert_eq!(count, 1, "an edit was merged twice");
        }
        match ending {
            Ending::Done => self.all_is_done(world),
            Ending::Waiting => state.open_nodes().for_each(|node| waits_for_an_answer(state, node)),
            _ => {}
        }
    }

    fn all_is_done(&self, world: &World) {
        let state = &world.state;
        assert!(self.slots.is_empty(), "done with slots still held");
        assert!(world.disk.unresolved.is_empty(), "done over a conflict");
        let is_fatal = |node: &Node| node.outcome.as_ref().and_then(Outcome::fatal).is_some();
        let edited = world.edited();
        for node in state.nodes() {
            let outcome = node.outcome.as_ref().expect("done with a step still open");
            let mut children = node.children.iter().map(|&child| state.node(child));
            assert!(*outcome != Outcome::Done || !children.any(is_fatal), "done after a failure");
            let step = state.step(node);
            let expected = match step.map(|step| &step.kind) {
                None if node.id == NodeId::RUN => &state.workflow().steps[..],
                Some(StepKind::Group(_) | StepKind::Parallel(_) | StepKind::Use(_)) => {
                    step.unwrap().children()
                }
                _ => &[],
            };
            let is_whole = node.children.len() >= expected.len();
            assert!(
                *outcome != Outcome::Done || is_whole || self.concluded,
                "{} left steps out",
                node.label
            );
            // A failed branch keeps its edits to itself.
            let is_owed = step.is_some_and(|step| step.access() == Some(Access::Write))
                && self.steps.get(&node.id).is_some_and(|account| account.finished)
                && !state.lineage(node).any(|outer| is_fatal(outer) && outer.sealed().is_some());
            assert!(
                !is_owed || edited.contains(&node.label.as_str()),
                "{}'s edit never arrived",
                node.label
            );
        }
    }
}

fn is_shared(step: &Step) -> bool {
    match &step.kind {
        StepKind::Parallel(all) => all.shared,
        StepKind::ForEach(each) => each.shared,
        _ => false,
    }
}

fn open_children(state: &State, node: &Node) -> usize {
    node.children.iter().filter(|&&child| state.node(child).outcome.is_none()).count()
}

/// An item that holds a question may be parked. Any other counts against the limit.
fn items_are_within_their_limit(state: &State, node: NodeId) {
    let holds_a_question = |item: &Node| {
        state.open_nodes().any(|inner| {
            inner.work.asking.is_some() && state.lineage(inner).any(|outer| outer.id == item.id)
        })
    };
    let runs_a_program = |item: &Node| {
        state.flights().any(|(inner, flight)| {
            flight.action.runs_programs() && state.lineage(inner).any(|outer| outer.id == item.id)
        })
    };
    for owner in state.lineage(state.node(node)) {
        if let Some(StepKind::ForEach(each)) = state.step(owner).map(|step| &step.kind) {
            let open = owner
                .children
                .iter()
                .map(|&item| state.node(item))
                .filter(|item| item.outcome.is_none());
            let at_work = open
                .filter(|item| each.limit == 1 || !holds_a_question(item) || runs_a_program(item));
            assert!(at_work.count() <= each.limit as usize, "too many items are at work");
        }
    }
}

/// Whatever is open when a session ends on questions has one, or holds a step that does.
fn waits_for_an_answer(state: &State, node: &Node) {
    let question = node.open_question();
    assert!(
        question.is_some() || open_children(state, node) > 0,
        "{} waits for another's answer",
        node.label
    );
    assert!(
        state.session().attended || question.is_none_or(|question| question.default.is_none()),
        "a default was not taken"
    );
    if let Some(StepKind::Parallel(all)) = state.step(node).map(|step| &step.kind) {
        assert!(
            node.children.len() == all.steps.len() || state.conclusion().is_some(),
            "a branch is held up"
        );
    }
}
