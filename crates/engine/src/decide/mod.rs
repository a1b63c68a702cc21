//! What should happen next. Each open node gets one look.

mod attempt;
mod ending;
mod fan;
mod flow;
mod judge;
mod outage;
mod pacing;
mod parking;
mod sentinels;
mod small;
mod steering;
mod tasks;

use std::collections::{BTreeMap, BTreeSet};

use lanework_types::{Failure, FailureKind, Usd};
use lanework_workflow::template::TemplateError;
use lanework_workflow::{Step, StepKind};

pub(crate) use self::fan::{keeps_history, runs_at_once, shares_files};
use crate::scope::Names;
use crate::state::{has_attempts, has_rounds};
use crate::tasks::Job;
use crate::{
    Action, Cancel, Ending, Event, Exceeded, Flight, Halt, Node, NodeId, NodeKind, Outcome, State,
};

const STOPPED: &str = "a `stop` step ended the run";

/// Something for the dispatcher to do, after journaling [`Effect::event`].
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// A decision that needs nothing but writing down.
    Record(Event),
    Start {
        node: NodeId,
        action: Action,
    },
    Cancel {
        node: NodeId,
        reason: Cancel,
    },
    /// Send [`Event::Tick`] when the clock reads this, unless something happens first.
    WakeAt {
        clock_ms: u64,
    },
}

impl Effect {
    pub fn event(&self) -> Option<Event> {
        match self {
            Effect::Record(event) => Some(event.clone()),
            Effect::Start { node, action } => {
                Some(Event::ActionStarted { node: *node, action: action.clone() })
            }
            Effect::Cancel { node, reason } => {
                Some(Event::CancelRequested { node: *node, reason: *reason })
            }
            Effect::WakeAt { .. } => None,
        }
    }
}

/// The next moves, whose events are to be applied in order. See [`settle`](crate::settle).
pub fn decide(state: &State) -> Vec<Effect> {
    if state.ending.is_some() {
        return Vec::new();
    }
    let is_live_agent = |node: &&Node| {
        node.admitted
            && node.work.asking.is_none()
            && state.step(node).is_some_and(|step| step.agent().is_some())
    };
    let mut plan = Plan {
        state,
        effects: Vec::new(),
        next_node: state.nodes.len() as u32,
        live_agents: state.open_nodes().filter(is_live_agent).count(),
        new_slots: BTreeSet::new(),
        promised: None,
        turns: None,
        wake_ms: None,
        soft_wake_ms: None,
        out_of_budget: None,
        failed: None,
        hold: None,
        idle_shift: None,
    };
    // Any template may read the inputs, and a changed workflow has them worked out again.
    if !plan.binds_inputs(state.root(), None) {
        state.open_nodes().for_each(|node| plan.look_at(node));
    }
    plan.finish()
}

/// The moves of one call to [`decide`], and what they have used up between them.
struct Plan<'a> {
    state: &'a State,
    effects: Vec<Effect>,
    next_node: u32,
    live_agents: usize,
    new_slots: BTreeSet<u32>,
    /// What the attempts under each node are still expected to spend, once that has been needed.
    promised: Option<BTreeMap<NodeId, Usd>>,
    turns: Option<parking::Turns>,
    wake_ms: Option<u64>,
    /// A time to be woken at that is not worth staying up for.
    soft_wake_ms: Option<u64>,
    /// Some work is held back by the run's budget.
    out_of_budget: Option<Exceeded>,
    /// What has gone wrong under a `tasks` step, and what one needs a person for.
    failed: Option<Ending>,
    hold: Option<String>,
    idle_shift: Option<tasks::Idle<'a>>,
}

impl<'a> Plan<'a> {
    fn look_at(&mut self, node: &'a Node) {
        let state = self.state;
        if let Some(flight) = &node.work.flight {
            return self.watch(node, flight);
        }
        if matches!(node.kind, NodeKind::Task | NodeKind::Duty(_)) {
            return self.advance_member(node);
        }
        if let Some(fault) =
            node.work.fault.as_ref().filter(|_| node.shift.is_some() && node.open_children > 0)
        {
            return self.fail_session(&node.label, fault.clone());
        }
        if let Some(fault) = node.work.fault.as_ref().filter(|_| node.id == NodeId::RUN) {
            return self.fail_session("the pull request", fault.clone());
        }
        if self.unloads_sentinels(node) || self.finishes_ending(node) {
            return;
        }
        if !matches!(node.kind, NodeKind::Step(_)) {
            if self.has_its_copy(node) {
                self.advance_sequence(node, None);
            }
            return;
        }
        let Some(step) =
            state.position(node).and(state.step(node)).filter(|step| fits(state, step, node))
        else {
            if node.open_children == 0 {
                self.skip(node, "it is no longer in the workflow");
            }
            return;
        };
        if let Some(native) = state.workflow.native.as_ref().filter(|_| !node.admitted) {
            // Each lane may have a builder at work, and its last candidate under review.
            let lanes = state.shift(node).filter(|_| native.max_agents_yields);
            let wanted = lanes.map_or(0, |(_, shift)| 2 * shift.terms.lanes);
            return self.admit(node, step, native.max_agents.max(wanted));
        }
        if !self.has_its_copy(node) {
            return;
        }
        match &step.kind {
            StepKind::Agent(_) | StepKind::Run(_) | StepKind::Write(_) => {
                self.advance_attempts(node, step)
            }
            StepKind::Ask(ask) => self.advance_ask(node, step, ask),
            StepKind::Value(expression) => self.advance_value(node, step, expression),
            StepKind::Stop(stop) => self.advance_stop(node, step, stop),
            StepKind::Group(_) | StepKind::Use(_) => self.advance_sequence(node, Some(step)),
            StepKind::Loop(inner) => self.advance_loop(node, step, inner),
            StepKind::Parallel(_) => self.advance_parallel(node, step),
            StepKind::ForEach(each) => self.advance_for_each(node, step, each),
            StepKind::Tasks(_) => self.advance_shift(node, step),
            StepKind::Spec(_) if node.gave.is_some() => self.succeed(node, step, None),
            StepKind::Spec(_) => self.start(node, Action::Job(Job::ReadSpec)),
        }
    }

    /// Tests a native step's condition, and holds an agent back until there is room for it.
    fn admit(&mut self, node: &Node, step: &Step, max_agents: u32) {
        let state = self.state;
        let has_begun = node.work.attempts > 0 || !node.children.is_empty();
        let test = step.condition.as_ref().filter(|_| !has_begun);
        let is_agent = step.agent().is_some();
        match test
            .map(|test| test.holds(state.context(state.scope(node), &test.uses, Names::new())))
        {
            _ if state.conclusion.is_some() && !has_begun => self.skip(node, STOPPED),
            Some(Ok(false)) => self.skip(node, "its condition does not hold"),
            Some(Err(error)) => self.fail(node, step, broken("`if`", &error), None),
            _ if is_agent && self.live_agents >= max_agents as usize => {}
            _ => {
                self.live_agents += usize::from(is_agent);
                self.record(Event::Admitted { node: node.id });
            }
        }
    }

    /// Cancels an action that may no longer run.
    fn watch(&mut self, node: &Node, flight: &Flight) {
        if flight.cancel.is_some() || !flight.action.runs_programs() {
            return;
        }
        let timed = match &flight.action {
            Action::Job(job) => tasks::timed_by(self.state, node, job),
            _ => node,
        };
        let exceeded = match flight.action {
            _ if self.is_halted_hard() => {
                return self.effects.push(Effect::Cancel { node: node.id, reason: Cancel::Halt });
            }
            Action::Call(_)
                if node.work.attempt.as_ref().is_some_and(|it| it.objection.is_some()) =>
            {
                return self
                    .effects
                    .push(Effect::Cancel { node: node.id, reason: Cancel::Sentinel });
            }
            Action::Rig | Action::Call(_) if self.state.dismissal(node).is_some() => {
                return self.effects.push(Effect::Cancel { node: node.id, reason: Cancel::Order });
            }
            // A step that its budget cut short still hands over what it made.
            Action::Deliver { .. } => return,
            Action::Call(_) => self.state.exceeded(node),
            _ => self.state.out_of_time(timed),
        };
        match exceeded {
            Some(exceeded) => self
                .effects
                .push(Effect::Cancel { node: node.id, reason: Cancel::Budget(exceeded) }),
            None => self
                .state
                .deadline_ms(timed)
                .into_iter()
                .for_each(|deadline| self.wake_at(deadline)),
        }
    }

    fn is_halted_hard(&self) -> bool {
        self.state.halt.is_some_and(Halt::is_hard)
    }

    /// Whether work that is in hand may go on to its next step or attempt. If not, the session ends
    /// once all is quiet.
    fn admits_work(&mut self) -> bool {
        self.out_of_budget = self.state.run_exceeded();
        self.state.halt <= Some(Halt::Drain)
            && self.state.attention.is_none()
            && self.out_of_budget.is_none()
    }

    /// Whether a new round, item or top-level step may begin.
    fn admits_new_work(&mut self) -> bool {
        self.admits_work() && self.state.halt.is_none()
    }

    fn finish(mut self) -> Vec<Effect> {
        let state = self.state;
        let is_still = self.wake_ms.is_none() && state.flights().next().is_none();
        if let Some(idle) = self.idle_shift.take().filter(|_| is_still && self.effects.is_empty()) {
            self.account_for(idle);
        }
        let quiet = is_still && self.effects.is_empty();
        let is_asking = || state.open_nodes().any(|node| node.open_question().is_some());
        let ending = || {
            let by_signal = state.halt.filter(|halt| matches!(halt, Halt::Signal(_)));
            let by_the_run = state
                .attention
                .clone()
                .map(Ending::NeedsPerson)
                .or(self.out_of_budget.map(Ending::OutOfBudget));
            let for_a_person = || match (is_asking(), self.hold.clone()) {
                (true, _) if state.session.waits => None,
                (_, Some(hold)) => Some(Ending::NeedsPerson(hold)),
                (is_asking, None) => is_asking.then_some(Ending::Waiting),
            };
            (by_signal.map(Ending::Halted).or(self.failed.clone()))
                .or(state.halt.map(Ending::Halted))
                .or(by_the_run)
                .or_else(for_a_person)
        };
        match quiet.then(ending).flatten() {
            Some(ending) => self.record(Event::SessionEnded(ending)),
            None if quiet && state.awaits_order() && !state.is_idle() => self.record(Event::Idled),
            None => self.soft_wake_ms.into_iter().for_each(|due| self.wake_at(due)),
        }
        self.effects.extend(self.wake_ms.map(|clock_ms| Effect::WakeAt { clock_ms }));
        self.effects
    }

    fn start(&mut self, node: &Node, action: Action) {
        self.effects.push(Effect::Start { node: node.id, action });
    }

    fn record(&mut self, event: Event) {
        self.effects.push(Effect::Record(event));
    }

    fn skip(&mut self, node: &Node, reason: &str) {
        self.end(node, Outcome::Skipped { reason: reason.into() }, None);
    }

    fn wake_at(&mut self, clock_ms: u64) {
        self.wake_ms = Some(self.wake_ms.map_or(clock_ms, |earlier| earlier.min(clock_ms)));
    }

    /// Whether `node` is still in the wait before a retry. Running out of time ends the wait.
    fn awaits_retry(&mut self, node: &Node) -> bool {
        let due =
            node.work.retry_at_ms.map(|due| due.min(self.state.deadline_ms(node).unwrap_or(due)));
        due.filter(|&due| due > self.state.now.clock_ms).map(|due| self.wake_at(due)).is_some()
    }

    fn new_node(&mut self) -> NodeId {
        self.next_node += 1;
        NodeId(self.next_node - 1)
    }
}

/// Whether what `node` has done so far is what a step of this kind does. An edit may have given its
/// id to another kind of step.
fn fits(state: &State, step: &Step, node: &Node) -> bool {
    let rounds_fit = |child: &Node| {
        !step.children().is_empty()
            && matches!(child.kind, NodeKind::Round(_)) == has_rounds(step)
            && matches!(child.kind, NodeKind::Task | NodeKind::Duty(_)) == step.tasks().is_some()
    };
    state.last_child(node).is_none_or(rounds_fit) && (node.work.attempts == 0 || has_attempts(step))
}

/// The failure of a step whose `part` could not be evaluated.
fn broken(part: &str, error: &TemplateError) -> Failure {
    Failure::fatal(FailureKind::Workflow, format!("its {part} cannot be evaluated: {error}"))
}
