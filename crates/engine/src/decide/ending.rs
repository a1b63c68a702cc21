//! How a node ends: handing over its files, saving its private copy, and its failure policy.

use lanework_types::{Failure, Usd};
use lanework_workflow::{OnFailure, Step};

use super::Plan;
use crate::node::{Delivery, Obstacle};
use crate::{Action, Event, Exceeded, Node, Outcome};

impl Plan<'_> {
    /// Hands over a successful step's files, then ends it.
    pub(super) fn succeed(&mut self, node: &Node, step: &Step, exceeded: Option<Exceeded>) {
        let work = &node.work;
        let outputs = step.agent().map_or(&[][..], |agent| &agent.outputs);
        if !outputs.is_empty()
            && self.state.session.output_dir.is_some()
            && work.delivery != Delivery::Done
        {
            let half_run = work.delivery == Delivery::CutOff
                && outputs.iter().any(|output| !output.before.is_empty());
            match &work.last_good {
                _ if self.is_halted_hard() => {}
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

    pub(super) fn fail(
        &mut self,
        node: &Node,
        step: &Step,
        failure: Failure,
        exceeded: Option<Exceeded>,
    ) {
        let is_native = self.state.workflow.native.is_some();
        let ignored = match exceeded.filter(|exceeded| is_native && exceeded.scope < node.id) {
            _ if node.obstacle.is_some() => false,
            // An outer step's limit is that step's to answer for.
            Some(outer) => self.state.completes(node, &outer) || self.state.crew(node).is_some(),
            None => {
                step.on_failure == OnFailure::Ignore || self.state.is_task_failure(node, &failure)
            }
        };
        self.end(node, Outcome::Failed { failure, ignored }, exceeded);
    }

    pub(super) fn end(&mut self, node: &Node, outcome: Outcome, exceeded: Option<Exceeded>) {
        // A copy with a conflict in it stays where it is, for a person to resolve.
        if node.copy().is_some() && node.obstacle != Some(Obstacle::Conflict) {
            self.record(Event::Closing { node: node.id, outcome, exceeded });
        } else {
            self.end_now(node, outcome, exceeded);
        }
    }

    /// Makes the next move of a node whose end is settled, if `node` is one.
    pub(super) fn finishes_ending(&mut self, node: &Node) -> bool {
        let closing = node.sharing.as_ref().and_then(|sharing| sharing.closing.as_ref());
        let faulted = |fault: &Failure| Outcome::Failed { failure: fault.clone(), ignored: false };
        match (&node.work.fault, closing) {
            // It keeps its copy, and goes on there when the run is resumed.
            (Some(fault), _) => self.end_now(node, faulted(fault), None),
            (None, Some(_)) if node.copy().is_some() => self.start(node, Action::Seal),
            (None, Some((outcome, exceeded))) => self.end_now(node, outcome.clone(), *exceeded),
            (None, None) => return false,
        }
        true
    }

    fn end_now(&mut self, node: &Node, outcome: Outcome, exceeded: Option<Exceeded>) {
        // A step that can be resumed keeps its share.
        let forfeited =
            if outcome.fatal().is_some() { Usd::ZERO } else { self.state.forfeit(node) };
        self.record(Event::Ended { node: node.id, outcome, exceeded, forfeited });
    }
}

/// How long `node` waits before it tries again, if it does. `exceeded` is the limit that made it fail.
pub(super) fn retry_wait_ms(
    node: &Node,
    step: &Step,
    failure: &Failure,
    exceeded: Option<&Exceeded>,
) -> Option<u64> {
    let OnFailure::Retry(retry) = step.on_failure else { return None };
    let backoff_ms = retry.delay_ms.saturating_mul(2u64.saturating_pow(node.work.retries));
    let has_time = exceeded.is_none_or(|exceeded| exceeded.scope >= node.id);
    (failure.retriable && has_time && node.work.retries < retry.max_retries)
        .then(|| failure.retry_after_ms.unwrap_or(backoff_ms).min(retry.max_delay_ms))
}
