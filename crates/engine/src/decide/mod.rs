//! What should happen next. Each open node gets one look, and makes at most one move.

mod agent;
mod flow;
mod judge;

use lanework_types::Failure;
use lanework_workflow::{OnFailure, Step, StepKind};

use crate::node::Delivery;
use crate::{
    Action, Cancel, Ending, Event, Exceeded, Flight, Node, NodeId, NodeKind, Outcome, State,
};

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

/// The next moves. Apply their events in order and ask again, until none has an event.
pub fn decide(state: &State) -> Vec<Effect> {
    if state.ending.is_some() {
        return Vec::new();
    }
    let next_node = state.nodes.len() as u32;
    let mut plan =
        Plan { state, effects: Vec::new(), next_node, wake_ms: None, out_of_budget: None };
    state.open_nodes().for_each(|node| plan.look_at(node));
    plan.finish()
}

/// The moves of one call to [`decide`].
struct Plan<'a> {
    state: &'a State,
    effects: Vec<Effect>,
    next_node: u32,
    wake_ms: Option<u64>,
    /// Some work is held back by the run's budget.
    out_of_budget: Option<Exceeded>,
}

impl<'a> Plan<'a> {
    fn look_at(&mut self, node: &'a Node) {
        if let Some(flight) = &node.work.flight {
            return self.watch(node, flight);
        }
        if node.open_children > 0 {
            return;
        }
        if !matches!(node.kind, NodeKind::Step(_)) {
            return self.advance_sequence(node);
        }
        let Some(step) =
            self.state.position(node).and(self.state.step(node)).filter(|step| fits(step, node))
        else {
            return self.end(
                node,
                Outcome::Skipped { reason: "it is no longer in the workflow".into() },
                None,
            );
        };
        if let Some(fault) = &node.work.fault {
            return self.end(
                node,
                Outcome::Failed { failure: fault.clone(), ignored: false },
                None,
            );
        }
        match &step.kind {
            StepKind::Agent(agent) => self.advance_agent(node, step, agent),
            StepKind::Loop(inner) => self.advance_loop(node, step, inner),
        }
    }

    /// Cancels an action that may no longer run.
    fn watch(&mut self, node: &Node, flight: &Flight) {
        if flight.cancel.is_some() || !flight.action.runs_programs() {
            return;
        }
        if self.state.halt.is_some() {
            return self.effects.push(Effect::Cancel { node: node.id, reason: Cancel::Halt });
        }
        // A step that its budget cut short still hands over what it made.
        if let Action::Deliver { .. } = flight.action {
            return;
        }
        match self.state.exceeded(node) {
            Some(exceeded) => self
                .effects
                .push(Effect::Cancel { node: node.id, reason: Cancel::Budget(exceeded) }),
            None => {
                self.state.deadline_ms(node).into_iter().for_each(|deadline| self.wake_at(deadline))
            }
        }
    }

    /// Whether the run may take on more work. If not, the session ends once all is quiet.
    fn admits_work(&mut self) -> bool {
        self.out_of_budget = self.state.run_exceeded();
        self.state.halt.is_none() && self.out_of_budget.is_none()
    }

    fn finish(mut self) -> Vec<Effect> {
        let quiet = self.effects.is_empty()
            && self.wake_ms.is_none()
            && self.state.flights().next().is_none();
        let ending =
            self.state.halt.map(Ending::Halted).or(self.out_of_budget.map(Ending::OutOfBudget));
        if let Some(ending) = ending.filter(|_| quiet) {
            self.record(Event::SessionEnded(ending));
        }
        self.effects.extend(self.wake_ms.map(|clock_ms| Effect::WakeAt { clock_ms }));
        self.effects
    }

    /// Hands over a successful step's files, then ends it.
    fn succeed(&mut self, node: &Node, step: &Step, exceeded: Option<Exceeded>) {
        let work = &node.work;
        let outputs = step.agent().map_or(&[][..], |agent| &agent.outputs);
        if !outputs.is_empty()
            && self.state.session.output_dir.is_some()
            && work.delivery != Delivery::Done
        {
            let half_run = work.delivery == Delivery::CutOff
                && outputs.iter().any(|output| !output.before.is_empty());
            match &work.last_good {
                _ if self.state.halt.is_some() => {}
                Some(completed) if half_run && !work.restored => {
                    self.start(node, Action::Restore(completed.clone()))
                }
                _ => {
                    self.start(node, Action::Deliver { again: work.delivery != Delivery::Pending })
                }
            }
        } else if !step.archive.is_empty() && !work.archived {
            self.start(node, Action::Archive);
        } else {
            self.end(node, Outcome::Done, exceeded);
        }
    }

    fn fail(&mut self, node: &Node, step: &Step, failure: Failure, exceeded: Option<Exceeded>) {
        self.end(
            node,
            Outcome::Failed { failure, ignored: step.on_failure == OnFailure::Ignore },
            exceeded,
        );
    }

    fn end(&mut self, node: &Node, outcome: Outcome, exceeded: Option<Exceeded>) {
        // A step that can be resumed keeps its share.
        let forfeited =
            if outcome.fatal().is_some() { Default::default() } else { self.state.forfeit(node) };
        self.record(Event::Ended { node: node.id, outcome, exceeded, forfeited });
    }

    fn start(&mut self, node: &Node, action: Action) {
        self.effects.push(Effect::Start { node: node.id, action });
    }

    fn record(&mut self, event: Event) {
        self.effects.push(Effect::Record(event));
    }

    fn wake_at(&mut self, clock_ms: u64) {
        self.wake_ms = Some(self.wake_ms.map_or(clock_ms, |earlier| earlier.min(clock_ms)));
    }

    fn new_node(&mut self) -> NodeId {
        self.next_node += 1;
        NodeId(self.next_node - 1)
    }
}

/// Whether what `node` has done so far is what a step of this kind does. An edit may have given its
/// id to another kind of step.
fn fits(step: &Step, node: &Node) -> bool {
    match step.kind {
        StepKind::Agent(_) => node.children.is_empty(),
        StepKind::Loop(_) => node.work.attempts == 0,
    }
}
