//! Takes note of facts. Nothing here chooses what happens next.

mod actions;
mod outage;
mod posting;
mod rewind;
mod sentinels;
mod shift;
mod steering;
mod task;
mod tree;

use lanework_types::Spend;
use lanework_workflow::template::value_of;

use crate::node::Sharing;
use crate::{
    Asking, Attempt, Ending, Event, Flight, Moment, Node, NodeId, NodeKind, Outcome, State, Verdict,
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
        Event::WorkflowLoaded(workflow) => state.load(workflow),
        Event::SessionStarted(session) => state.take_over(session),
        Event::Tick => {}
        Event::Steered(order) => state.note_order(order),
        Event::Idled => state.steering.pace.idle = true,
        Event::HaltRequested(halt) => state.halt = state.halt.max(Some(*halt)),
        Event::SessionEnded(ending) => {
            match ending {
                Ending::Done => state.end(NodeId::RUN, &Outcome::Done)?,
                Ending::NeedsPerson(_) => state.attention = None,
                _ => {}
            }
            state.lift_holds_after(ending);
            state.ending = Some(ending.clone());
        }

        Event::StepStarted { node, parent, step, label } => {
            state.start(*node, *parent, NodeKind::Step(step.clone()), label)?;
            state.note_crew_start(*node);
        }
        Event::RoundStarted { node, parent, label } => {
            let index = state.open_mut(*parent)?.children.len();
            state.start(*node, *parent, NodeKind::Round(index), label)?;
        }
        Event::Reopened { node } => state.reopen(*node)?,
        Event::RetryScheduled { node: id, in_ms } => {
            let node = state.open_mut(*id)?;
            node.timer_ms = at.clock_ms.saturating_add(*in_ms);
            node.work.retry_at_ms = Some(node.timer_ms);
            node.work.retries += 1;
            node.work.asking = None;
            state.queue_failed_children(*id);
        }
        Event::Admitted { node } => state.open_mut(*node)?.admitted = true,
        Event::Bound { node, value } => {
            let node = state.open_mut(*node)?;
            (node.bound, node.must_rebind) = (Some(value_of(value)), false);
        }
        Event::Gave { node: NodeId::RUN, value } => state.outputs = Some(value.clone()),
        Event::Gave { node, value } => state.open_mut(*node)?.gave = Some(value_of(value)),
        Event::Asked { node, question } => {
            let node = state.open_mut(*node)?;
            node.work.asking =
                Some(Box::new(Asking { question: question.clone(), since: at, answer: None }));
            // An answer is addressed by this count, so that it fits no later question.
            node.work.attempts += u32::from(node.task.is_some());
        }
        Event::Answered { node, answer, .. } => {
            let asking = state.open_mut(*node)?.work.asking.as_mut();
            asking.ok_or(Inconsistent { node: *node, problem: "has no question" })?.answer =
                Some(answer.clone());
        }
        Event::Concluded { node, done, message } => {
            state.concluded_by = Some(*node);
            *(if *done { &mut state.conclusion } else { &mut state.attention }) =
                Some(message.clone());
        }
        Event::LoopStopped { node, why } => state.open_mut(*node)?.loop_end = Some(*why),
        Event::Closing { node, outcome, exceeded } => {
            state.open_mut(*node)?.sharing_mut().closing = Some((outcome.clone(), *exceeded));
        }
        Event::Ended { node, outcome, exceeded, forfeited } => {
            state.end(*node, outcome)?;
            let ended = state.node_mut(*node);
            (ended.exceeded, ended.forfeit) = (*exceeded, *forfeited);
            state.note_task_end(*node)?;
            state.use_up_orders(*node);
            if let Some(pool) = state.pool(state.node(*node)).map(|pool| pool.id) {
                state.node_mut(pool).forfeited += *forfeited;
            }
        }

        Event::TaskStarted { node, parent, task } => state.start_task(*node, *parent, task)?,
        Event::TaskMoved { node, moved } => state.move_task(*node, moved)?,
        Event::DutyStarted { node, parent, duty } => {
            let label = state.open_mut(*parent)?.label.clone();
            state.start(*node, *parent, NodeKind::Duty(*duty), &label)?
        }
        Event::ShiftMoved { node, moved } => state.move_shift(*node, moved)?,

        Event::Watching(globs) => {
            state.watched.push(globs.clone());
            state.clean = None;
        }
        Event::AttemptStarted { node, from, afresh } => {
            state.open_mut(*node)?.begin_attempt(at, from, *afresh);
            state.node_mut(*node).edition = state.edition();
            state.note_editor(*node);
            state.trace_attempt(*node, from.as_ref());
        }
        Event::AttemptJudged { node, verdict } => {
            let attempt = state.attempt_mut(*node)?;
            attempt.verdict = Some(verdict.clone());
            let usd = attempt.spend.usd;
            // A sentinel's question is over with the verdict.
            state.node_mut(*node).work.asking = None;
            if let (Verdict::Completed { .. }, Some(step)) = (verdict, state.node(*node).step_id())
            {
                state.known_costs.insert(step.to_owned(), usd);
            }
        }
        Event::AttemptEnded { node, retry_in_ms } => {
            state.attempt_mut(*node)?.ended = true;
            let work = &mut state.node_mut(*node).work;
            work.retry_at_ms = retry_in_ms.map(|wait| at.clock_ms.saturating_add(wait));
            work.retries += u32::from(retry_in_ms.is_some());
        }

        Event::CallDeferred { node, account, model, until_ms, .. } => {
            state.defer_call(*node, account, model, *until_ms)?
        }
        Event::CallHeld { node, until_ms } => {
            let attempt = state.attempt_mut(*node)?;
            (attempt.held_since_ms, attempt.held_until_ms) = (Some(at.clock_ms), Some(*until_ms));
        }
        Event::FellBack { node, rung } => state.fall_back(*node, *rung)?,

        Event::ActionStarted { node, action } => state.take_off(*node, action)?,
        Event::ConversationOpened { node, conversation, .. } => {
            state.attempt_mut(*node)?.conversation = Some(conversation.clone())
        }
        Event::Spent { node, total } => {
            let before = std::mem::replace(&mut state.flight_mut(*node)?.spend, *total);
            state.charge(*node, Spend::default(), before.usd, total.usd);
        }
        Event::Posted { node, post } => state.post(*node, post)?,
        Event::Relayed { node, count } => state.flight_mut(*node)?.relayed = *count,
        Event::SpentLate { flight, lease, total } => state.charge_lease(*flight, lease, *total)?,
        Event::Sentinel { node, id, fact } => state.note_sentinel(*node, id, fact)?,
        Event::CancelRequested { node, reason } => state.flight_mut(*node)?.cancel = Some(*reason),
        Event::ActionEnded { node, outcome } => state.land(*node, outcome)?,

        Event::Snapshot { node, side, commit } => {
            state.flight_mut(*node)?;
            state.trace_snapshot(*node, *side, commit);
        }
        Event::Briefed { node, digest } => state.open_mut(*node)?.briefed = Some(digest.clone()),
        Event::Kept(steps) => {
            let edition = state.edition();
            for (id, digest) in steps {
                let unknown = Inconsistent { node: *id, problem: "is not in the run" };
                let node = state.nodes.get_mut(id.0 as usize).ok_or(unknown)?;
                (node.edition, node.briefed) = (edition, digest.clone());
            }
        }
        Event::RolledBack(rewind) => state.rewind(rewind)?,
        Event::FilesPutBack { .. } => state.rewinding = None,
        Event::Forked { from } => state.become_fork(from),
    }
    Ok(())
}

impl State {
    fn edition(&self) -> u32 {
        self.editions.len().saturating_sub(1) as u32
    }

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
        let attempt = self.open_mut(node)?.work.attempt.as_deref_mut();
        attempt.ok_or(Inconsistent { node, problem: "has no attempt" })
    }

    fn flight_mut(&mut self, node: NodeId) -> Result<&mut Flight, Inconsistent> {
        let flight = self.open_mut(node)?.work.flight.as_deref_mut();
        flight.ok_or(Inconsistent { node, problem: "has nothing in flight" })
    }
}

impl Node {
    fn sharing_mut(&mut self) -> &mut Sharing {
        self.sharing.get_or_insert_default()
    }
}
