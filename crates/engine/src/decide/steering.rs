//! Ending a step on a client's word. Its files stay as they are, and are checkpointed.

use lanework_types::{Failure, FailureKind};

use super::Plan;
use crate::{Action, CheckpointKind, Dismissal, Event, Node, Outcome, Verdict};

impl Plan<'_> {
    /// Makes the next move of a step that is being dismissed, if `node` is one.
    pub(super) fn dismisses(&mut self, node: &Node) -> bool {
        let Some(why) = self.state.dismissal(node) else { return false };
        let (verdict, kind) = match why {
            Dismissal::ForceStopped(reason) => {
                (Verdict::Failed { failure: forced(reason), exceeded: None }, CheckpointKind::Error)
            }
            _ => (Verdict::Interrupted, CheckpointKind::Skipped),
        };
        match node.work.attempt.as_deref().filter(|attempt| !attempt.ended) {
            None => self.end(node, outcome(node, why), None),
            Some(attempt) => match (&attempt.verdict, &attempt.checkpoint) {
                (None, _) => self.record(Event::AttemptJudged { node: node.id, verdict }),
                (_, None) => self.start(node, Action::Checkpoint(kind)),
                _ => self.record(Event::AttemptEnded { node: node.id, retry_in_ms: None }),
            },
        }
        true
    }
}

fn outcome(node: &Node, why: &Dismissal) -> Outcome {
    match (why, node.work.attempt.as_ref().and_then(|attempt| attempt.verdict.as_ref())) {
        (Dismissal::ForceStopped(reason), _) => {
            Outcome::Failed { failure: forced(reason), ignored: false }
        }
        (Dismissal::PassedOver, Some(Verdict::Failed { failure, .. })) => {
            Outcome::Failed { failure: failure.clone(), ignored: true }
        }
        (Dismissal::PassedOver, _) => Outcome::Skipped { reason: "a client went past it".into() },
        (Dismissal::Skipped, _) => Outcome::Skipped { reason: "a client asked for that".into() },
    }
}

fn forced(reason: &Option<String>) -> Failure {
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    Failure::retriable(FailureKind::Runtime, format!("a client stopped it{reason}"))
}
