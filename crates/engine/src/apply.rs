//! Takes note of facts. Nothing here chooses what happens next.

use std::collections::BTreeMap;

use lanework_types::{Spend, Usd};
use lanework_workflow::Step;

use crate::node::{Delivery, Latest, Rig};
use crate::{
    Action, ActionOutcome, Attempt, CallEnding, Checkpoint, CheckpointKind, Ending, Event, Flight,
    Moment, Node, NodeId, NodeKind, Outcome, State, Turn, Verdict, Work,
};

/// An event that cannot follow the ones before it, which means a damaged journal or a bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("step number {node} {problem}")]
pub struct Inconsistent {
    node: NodeId,
    problem: &'static str,
}

pub fn apply(state: &mut State, at: Moment, event: &Event) -> Result<(), Inconsistent> {
    state.now = at;
    match event {
        Event::WorkflowLoaded(workflow) => {
            state.workflow = workflow.clone();
            state.step_paths.clear();
            index_steps(&workflow.steps, &mut Vec::new(), &mut state.step_paths);
            state.open.clone().into_iter().for_each(|id| state.rewind_cursor(id));
        }
        Event::SessionStarted(session) => {
            if state.session.id.is_empty() {
                state.node_mut(NodeId::RUN).started = at;
            }
            state.session = session.clone();
            (state.halt, state.ending, state.clean) = (None, None, None);
            state.open.clone().into_iter().for_each(|id| state.reopen(id));
        }
        Event::Tick => {}
        Event::HaltRequested(halt) => state.halt = Some(*halt),
        Event::SessionEnded(ending) => {
            if *ending == Ending::Done {
                state.end(NodeId::RUN, &Outcome::Done)?;
            }
            state.ending = Some(ending.clone());
        }
        Event::StepStarted { node, parent, step, label } => {
            state.start(*node, *parent, NodeKind::Step(step.clone()), label.clone())?;
            state.node_mut(*parent).child_by_step.insert(step.clone(), *node);
            state.advance_cursor(*parent);
        }
        Event::RoundStarted { node, parent } => {
            let index = state.open_mut(*parent)?.children.len();
            state.start(*node, *parent, NodeKind::Round(index), format!("#{index}"))?;
        }
        Event::LoopStopped { node, why } => state.open_mut(*node)?.loop_end = Some(*why),
        Event::Ended { node, outcome, exceeded, forfeited } => {
            state.end(*node, outcome)?;
            state.node_mut(*node).exceeded = *exceeded;
            if let Some(pool) = state.pool(state.node(*node)).map(|pool| pool.id) {
                state.node_mut(pool).forfeited += *forfeited;
            }
        }
        Event::Watching(globs) => {
            state.watched.push(globs.clone());
            state.clean = None;
        }
        Event::AttemptStarted { node, from, afresh } => {
            state.open_mut(*node)?.work.begin(at, from, *afresh)
        }
        Event::AttemptJudged { node, verdict } => {
            state.attempt_mut(*node)?.verdict = Some(verdict.clone())
        }
        Event::AttemptEnded { node, retry_in_ms } => {
            state.attempt_mut(*node)?.ended = true;
            let work = &mut state.node_mut(*node).work;
            work.retry_at_ms = retry_in_ms.map(|wait| at.clock_ms.saturating_add(wait));
            work.retries += u32::from(retry_in_ms.is_some());
        }
        Event::ActionStarted { node, action } => state.take_off(*node, action)?,
        Event::ConversationOpened { node, conversation, .. } => {
            state.attempt_mut(*node)?.conversation = Some(conversation.clone());
        }
        Event::Spent { node, total } => {
            let before = std::mem::replace(&mut state.flight_mut(*node)?.spend, *total);
            state.charge(*node, Spend::default(), before.usd, total.usd);
        }
        Event::CancelRequested { node, reason } => state.flight_mut(*node)?.cancel = Some(*reason),
        Event::ActionEnded { node, outcome } => state.land(*node, outcome)?,
    }
    Ok(())
}

fn index_steps(steps: &[Step], path: &mut Vec<usize>, paths: &mut BTreeMap<String, Vec<usize>>) {
    for (index, step) in steps.iter().enumerate() {
        path.push(index);
        paths.insert(step.id.clone(), path.clone());
        index_steps(step.children(), path, paths);
        path.pop();
    }
}

impl State {
    fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.0 as usize]
    }

    fn open_mut(&mut self, node: NodeId) -> Result<&mut Node, Inconsistent> {
        if !self.open.contains(&node) {
            return Err(Inconsistent { node, problem: "is not open" });
        }
        Ok(self.node_mut(node))
    }

    fn attempt_mut(&mut self, node: NodeId) -> Result<&mut Attempt, Inconsistent> {
        self.open_mut(node)?
            .work
            .attempt
            .as_deref_mut()
            .ok_or(Inconsistent { node, problem: "has no attempt" })
    }

    fn flight_mut(&mut self, node: NodeId) -> Result<&mut Flight, Inconsistent> {
        self.open_mut(node)?
            .work
            .flight
            .as_deref_mut()
            .ok_or(Inconsistent { node, problem: "has nothing in flight" })
    }

    fn start(
        &mut self,
        node: NodeId,
        parent: NodeId,
        kind: NodeKind,
        label: String,
    ) -> Result<(), Inconsistent> {
        if node.0 as usize != self.nodes.len() {
            return Err(Inconsistent { node, problem: "starts out of turn" });
        }
        let holder = self.open_mut(parent)?;
        holder.children.push(node);
        holder.open_children += 1;
        self.nodes.push(Node::new(node, kind, Some(parent), label, self.now));
        self.open.insert(node);
        Ok(())
    }

    fn end(&mut self, id: NodeId, outcome: &Outcome) -> Result<(), Inconsistent> {
        let now = self.now;
        let node = self.open_mut(id)?;
        if node.open_children > 0 || node.work.flight.is_some() {
            return Err(Inconsistent { node: id, problem: "ends with work still under way" });
        }
        (node.outcome, node.ended) = (Some(outcome.clone()), Some(now));
        if let Some(parent) = node.parent {
            let parent = self.node_mut(parent);
            parent.open_children -= 1;
            parent.failed_children.extend(outcome.fatal().map(|_| id));
        }
        self.open.remove(&id);
        Ok(())
    }

    /// Gives an open node to a new session, along with the failed nodes under it.
    fn reopen(&mut self, id: NodeId) {
        self.rewind_cursor(id);
        let node = self.node_mut(id);
        let work = &mut node.work;
        // The user may have changed the files since, and what was undone is saved in any case.
        work.restored = false;
        // Work that a fault held up goes on where it was, unless that work had just failed too.
        let has_just_failed = |attempt: &Attempt| {
            matches!(attempt.verdict, Some(Verdict::Failed { .. })) && !attempt.ended
        };
        let starts_over =
            work.fault.take().is_none() || work.attempt.as_deref().is_some_and(has_just_failed);
        if let Rig::Done { background: true, .. } = work.rig {
            work.rig = Rig::Broken;
        }
        if node.outcome.take().is_some() {
            work.reopened |= starts_over;
            (node.ended, node.exceeded) = (None, None);
        }
        let failed = std::mem::take(&mut node.failed_children);
        node.open_children += failed.len();
        self.open.insert(id);
        failed.into_iter().for_each(|child| self.reopen(child));
    }

    fn rewind_cursor(&mut self, id: NodeId) {
        self.node_mut(id).cursor = 0;
        self.advance_cursor(id);
    }

    fn advance_cursor(&mut self, id: NodeId) {
        let node = self.node(id);
        let rest = self.sequence(node).iter().skip(node.cursor);
        self.node_mut(id).cursor +=
            rest.take_while(|step| node.child_by_step.contains_key(&step.id)).count();
    }

    /// Adds to what `id` and its holders have settled, and moves their live figure.
    fn charge(&mut self, id: NodeId, settled: Spend, live_before: Usd, live_after: Usd) {
        let mut next = Some(id);
        while let Some(id) = next {
            let node = self.node_mut(id);
            node.settled += settled;
            node.live_usd = node.live_usd - live_before + live_after;
            next = node.parent;
        }
    }

    fn take_off(&mut self, node: NodeId, action: &Action) -> Result<(), Inconsistent> {
        let since = self.now;
        let work = &mut self.open_mut(node)?.work;
        if work.flight.is_some() {
            return Err(Inconsistent { node, problem: "already has an action in flight" });
        }
        work.flight = Some(Box::new(Flight {
            action: action.clone(),
            since,
            spend: Spend::default(),
            cancel: None,
        }));
        work.restored &= !action.runs_programs();
        match action {
            Action::Rig => work.rig = Rig::Running,
            Action::Call(turn) => {
                work.calls_started += 1;
                let attempt = self.attempt_mut(node)?;
                attempt.extensions += u32::from(matches!(turn, Turn::Extend(_)));
                attempt.latest = None;
            }
            Action::Checkpoint(_)
            | Action::Restore(_)
            | Action::Deliver { .. }
            | Action::Archive => {}
        }
        self.clean = None;
        Ok(())
    }

    fn land(&mut self, id: NodeId, outcome: &ActionOutcome) -> Result<(), Inconsistent> {
        let flight = self.flight_mut(id)?.clone();
        let spend = match outcome {
            ActionOutcome::Called(call) => call.spend,
            _ => flight.spend,
        };
        self.charge(id, spend, flight.spend.usd, Usd::ZERO);
        match (&flight.action, outcome) {
            (Action::Checkpoint(kind), ActionOutcome::Checkpointed(checkpoint)) => {
                if *kind != CheckpointKind::Start || self.head.is_none() {
                    self.head = Some(checkpoint.commit.clone());
                }
                self.clean = Some(checkpoint.clone());
            }
            (Action::Restore(to), ActionOutcome::Restored { .. })
                if to.watched == self.watched.len() =>
            {
                self.clean = Some(to.clone());
            }
            _ => {}
        }
        let took_ms = self.now.clock_ms.saturating_sub(flight.since.clock_ms);
        let work = &mut self.node_mut(id).work;
        work.flight = None;
        let fits = match flight.action {
            Action::Call(_) => work.note_call(&flight, outcome, spend, took_ms),
            Action::Rig => work.note_rig(outcome),
            _ => work.note_chore(&flight.action, outcome),
        };
        fits.ok_or(Inconsistent {
            node: id,
            problem: "has an outcome that does not fit its action",
        })
    }
}

impl Work {
    fn begin(&mut self, started: Moment, from: &Option<Checkpoint>, afresh: bool) {
        self.attempt = Some(Box::new(Attempt { started, ..Attempt::default() }));
        self.attempts += 1;
        self.last_good.clone_from(from);
        if self.reopened {
            self.retries = 0;
        }
        if afresh && (self.origin.is_none() || self.restored) {
            self.origin.clone_from(from);
        }
        if afresh {
            self.rig = Rig::Pending;
        }
        (self.retry_at_ms, self.reopened) = (None, false);
    }

    fn note_call(
        &mut self,
        flight: &Flight,
        outcome: &ActionOutcome,
        spend: Spend,
        took_ms: u64,
    ) -> Option<()> {
        let attempt = self.attempt.as_deref_mut()?;
        attempt.spend += spend;
        self.agent_ms += took_ms;
        let cut_off = Latest::CallCutOff(flight.cancel);
        let latest = match outcome {
            ActionOutcome::Called(call) => {
                attempt.conversation = call.conversation.clone().or(attempt.conversation.take());
                attempt.context_exceeded |= call.context_exceeded;
                attempt.exit = call.exit;
                match &call.ending {
                    CallEnding::Success => Latest::Answered,
                    CallEnding::Failed(failure) => Latest::CallFailed(failure.clone()),
                    CallEnding::Cancelled => cut_off,
                }
            }
            ActionOutcome::Failed(failure) => Latest::CallFailed(failure.clone()),
            ActionOutcome::Cancelled | ActionOutcome::Lost => cut_off,
            _ => return None,
        };
        self.calls_answered += u32::from(!matches!(latest, Latest::CallCutOff(_)));
        attempt.latest = Some(latest);
        Some(())
    }

    fn note_rig(&mut self, outcome: &ActionOutcome) -> Option<()> {
        (self.rig, self.attempt.as_deref_mut()?.latest) = match outcome {
            ActionOutcome::Rigged { background } => {
                (Rig::Done { background: *background, checkpointed: false }, None)
            }
            ActionOutcome::Failed(failure) => {
                (Rig::Broken, Some(Latest::RigFailed(failure.clone())))
            }
            ActionOutcome::Cancelled | ActionOutcome::Lost => {
                (Rig::Broken, Some(Latest::RigCutOff))
            }
            _ => return None,
        };
        Some(())
    }

    fn note_chore(&mut self, action: &Action, outcome: &ActionOutcome) -> Option<()> {
        match (action, outcome) {
            (Action::Checkpoint(kind), ActionOutcome::Checkpointed(saved)) => {
                self.note_checkpoint(*kind, saved)?
            }
            (Action::Restore(_), ActionOutcome::Restored { .. }) => self.restored = true,
            (Action::Deliver { .. }, ActionOutcome::Delivered { .. }) => {
                self.delivery = Delivery::Done
            }
            (Action::Deliver { .. }, ActionOutcome::Cancelled | ActionOutcome::Lost) => {
                self.delivery = Delivery::CutOff
            }
            (Action::Archive, ActionOutcome::Archived { .. }) => self.archived = true,
            (_, ActionOutcome::Failed(failure)) => {
                if let Action::Deliver { .. } = action {
                    self.delivery = Delivery::Failed;
                }
                self.fault = Some(failure.clone());
            }
            (_, ActionOutcome::Lost) => {}
            _ => return None,
        }
        Some(())
    }

    fn note_checkpoint(&mut self, kind: CheckpointKind, saved: &Checkpoint) -> Option<()> {
        match kind {
            CheckpointKind::Start => {}
            CheckpointKind::RigSetup => {
                if let Rig::Done { checkpointed, .. } = &mut self.rig {
                    *checkpointed = true;
                }
                self.last_good = Some(saved.clone());
            }
            CheckpointKind::Completed | CheckpointKind::Error | CheckpointKind::Exit => {
                let attempt = self.attempt.as_deref_mut()?;
                attempt.checkpoint = Some(saved.clone());
                if attempt.verdict != Some(Verdict::Interrupted) {
                    self.last_good = Some(saved.clone());
                }
            }
        }
        Some(())
    }
}
