//! Usage limits and outages, which are no fault of an attempt and do not end it. The call is made
//! again: on the next of the step's models that is free, or once a limit has lifted.

use lanework_types::{Failure, FailureKind};
use lanework_workflow::Step;

use super::Plan;
use crate::node::Latest;
use crate::{Action, Attempt, Event, Halt, Node, Turn};

/// How often one attempt waits out a limit, in case the stated time is never the true one.
const MAX_WAITS: u32 = 20;

impl Plan<'_> {
    /// Whether the attempt's last call failed in a way that waiting or another model can get round.
    pub(super) fn weathers(&mut self, node: &Node, attempt: &Attempt) -> bool {
        use FailureKind::{Billing, Network, RateLimit, Server};
        let state = self.state;
        let (Some(Latest::CallFailed(failure)), Some(casting)) =
            (&attempt.latest, state.casting(node))
        else {
            return false;
        };
        // A hank's own retries answer for a short rate limit, as its format says.
        let is_short = failure.retry_after_ms.is_some() && state.workflow.native.is_none();
        let until_ms = failure.resets_at_ms.filter(|_| !is_short && attempt.deferrals < MAX_WAITS);
        let rungs =
            state.step(node).and_then(|step| step.agent()).map_or(0, |it| it.castings().count());
        let has_fallback = matches!(failure.kind, Billing | Network | RateLimit | Server)
            && (0..rungs).any(|rung| rung != attempt.rung && !attempt.down.contains(&rung));
        if until_ms.is_some() || has_fallback {
            let (account, model) = (casting.account(), casting.model.id.clone());
            let reason = failure.message.clone();
            self.record(Event::CallDeferred { node: node.id, account, model, until_ms, reason });
        }
        until_ms.is_some() || has_fallback
    }

    /// The wait before a native agent's retry: no shorter than its provider asked, and with jitter.
    pub(super) fn spread(&self, node: &Node, step: &Step, failure: &Failure, wait_ms: u64) -> u64 {
        use FailureKind::{Network, RateLimit, Server};
        let is_providers =
            matches!(failure.kind, Network | RateLimit | Server) && step.agent().is_some();
        if !is_providers || self.state.workflow.native.is_none() {
            return wait_ms;
        }
        let wait_ms = wait_ms.max(failure.retry_after_ms.unwrap_or(0));
        wait_ms.saturating_add(self.state.jitter_ms(node, wait_ms))
    }

    /// Makes the call that is due, as soon as one of the step's models is free.
    pub(super) fn place_call(&mut self, node: &Node, attempt: &Attempt, turn: Turn) {
        let state = self.state;
        let rungs =
            state.step(node).and_then(|step| step.agent()).map_or(1, |it| it.castings().count());
        // Only the opening prompt can go to another model. The others belong to a conversation.
        let can_move = matches!(turn, Turn::Fresh | Turn::Continue(_));
        let usable = std::iter::once(attempt.rung).chain((0..rungs).filter(|_| can_move));
        let usable: Vec<usize> = usable.filter(|rung| !attempt.down.contains(rung)).collect();
        let lifts_ms = usable.iter().filter_map(|&rung| state.held_until_ms(node, rung)).min();
        let is_paused = attempt.held_since_ms.is_some() && state.halt > Some(Halt::Drain);
        match (usable.into_iter().find(|&rung| state.held_until_ms(node, rung).is_none()), lifts_ms)
        {
            _ if is_paused => {}
            (Some(rung), _) if rung != attempt.rung => {
                self.record(Event::FellBack { node: node.id, rung })
            }
            (None, Some(until_ms)) if attempt.held_since_ms.is_none() => {
                self.record(Event::CallHeld { node: node.id, until_ms })
            }
            // A run that is draining does not stay up for hours.
            (None, Some(_)) if state.halt.is_some() => {}
            (None, Some(until_ms)) => {
                self.wake_at(
                    state.now.clock_ms.saturating_add(until_ms.abs_diff(state.now.wall_ms)),
                );
                state.deadline_ms(node).into_iter().for_each(|due| self.wake_at(due));
            }
            _ => self.start(node, Action::Call(attempt.again.clone().unwrap_or(turn))),
        }
    }
}
