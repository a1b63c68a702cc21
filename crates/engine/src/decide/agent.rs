//! An agent step, from its first attempt to handing over its files.
//!
//! Where the next attempt starts from:
//!
//! | After                                    | Files                        | Rig         |
//! |------------------------------------------|------------------------------|-------------|
//! | the agent failed, and is retried         | as they are                  | stands      |
//! | the rig failed, and is retried           | as they are                  | runs again  |
//! | the agent was cut off                    | as that attempt found them   | stands      |
//! | the rig was cut off, or lost a process   | as they were before the rig  | runs again  |
//! | the step failed, and the run is resumed  | as they were before the rig  | runs again  |

use lanework_types::{Failure, FailureKind};
use lanework_workflow::{AgentStep, OnExceeded, OnFailure, Step};

use super::Plan;
use super::judge::{self, Next};
use crate::node::{Latest, Rig};
use crate::{Action, Attempt, Cancel, CheckpointKind, Event, Exceeded, Node, Outcome, Verdict};

impl<'a> Plan<'a> {
    pub(super) fn advance_agent(&mut self, node: &'a Node, step: &Step, agent: &AgentStep) {
        let work = &node.work;
        let Some(attempt) = work.attempt.as_deref() else {
            return self.begin_attempt(node, step, agent);
        };
        match &attempt.verdict {
            None => self.continue_attempt(node, agent, attempt),
            Some(verdict) if !attempt.ended => self.close_attempt(node, step, attempt, verdict),
            Some(Verdict::Completed { exceeded }) => self.succeed(node, step, *exceeded),
            Some(Verdict::Failed { failure, exceeded })
                if work.retry_at_ms.is_none() && !work.reopened =>
            {
                self.fail(node, step, failure.clone(), *exceeded);
            }
            Some(Verdict::Failed { .. } | Verdict::Interrupted) => {
                self.begin_attempt(node, step, agent)
            }
        }
    }

    fn begin_attempt(&mut self, node: &Node, step: &Step, agent: &AgentStep) {
        let (state, work) = (self.state, &node.work);
        if !self.admits_work() {
            return;
        }
        if let Some(exceeded) = state.exceeded(node) {
            return self.refuse(node, step, exceeded);
        }
        if let Some(due) = work.retry_at_ms.filter(|&due| due > state.now.clock_ms) {
            return self.wake_at(due.min(state.deadline_ms(node).unwrap_or(due)));
        }
        let verdict = work.attempt.as_ref().and_then(|attempt| attempt.verdict.as_ref());
        let starts_over = work.reopened
            && matches!(verdict, Some(Verdict::Failed { .. }))
            && work.retry_at_ms.is_none();
        let afresh = verdict.is_none() || starts_over || work.rig == Rig::Broken;
        let back_to = if afresh { &work.origin } else { &work.last_good };
        let undoes = starts_over || verdict == Some(&Verdict::Interrupted);
        match back_to {
            Some(checkpoint) if undoes && !work.restored => {
                self.start(node, Action::Restore(checkpoint.clone()))
            }
            _ if !agent.checkpointed.is_empty() && !state.watched.contains(&agent.checkpointed) => {
                self.record(Event::Watching(agent.checkpointed.clone()));
            }
            _ if state.clean.is_none() => {
                self.start(node, Action::Checkpoint(CheckpointKind::Start))
            }
            _ => self.record(Event::AttemptStarted {
                node: node.id,
                from: state.clean.clone(),
                afresh,
            }),
        }
    }

    /// Ends a step whose own budget, or its loop's, has nothing for another attempt.
    fn refuse(&mut self, node: &Node, step: &Step, exceeded: Exceeded) {
        let reason = self.state.describe(&exceeded);
        let has_failed = node
            .work
            .attempt
            .as_ref()
            .is_some_and(|last| last.verdict != Some(Verdict::Interrupted));
        if has_failed || self.state.on_exceeded(node) == OnExceeded::Fail {
            self.fail(node, step, Failure::fatal(FailureKind::Budget, reason), Some(exceeded));
        } else {
            self.end(node, Outcome::Skipped { reason }, Some(exceeded));
        }
    }

    fn continue_attempt(&mut self, node: &Node, agent: &AgentStep, attempt: &Attempt) {
        match judge::next(self.state, node, agent, attempt) {
            Next::Verdict(verdict) => self.record(Event::AttemptJudged { node: node.id, verdict }),
            Next::Action(action) if action.runs_programs() && self.state.halt.is_some() => {}
            Next::Action(action) => self.start(node, action),
        }
    }

    fn close_attempt(&mut self, node: &Node, step: &Step, attempt: &Attempt, verdict: &Verdict) {
        let kind = match verdict {
            Verdict::Completed { .. } => Some(CheckpointKind::Completed),
            Verdict::Failed { .. } => Some(CheckpointKind::Error),
            // Otherwise the restore that follows saves the files.
            Verdict::Interrupted => (attempt.latest
                == Some(Latest::CallCutOff(Some(Cancel::Halt)))
                && self.state.halt.is_some())
            .then_some(CheckpointKind::Exit),
        };
        match kind.filter(|_| attempt.checkpoint.is_none()) {
            Some(kind) => self.start(node, Action::Checkpoint(kind)),
            None => self.record(Event::AttemptEnded {
                node: node.id,
                retry_in_ms: retry_wait_ms(node, step, verdict),
            }),
        }
    }
}

fn retry_wait_ms(node: &Node, step: &Step, verdict: &Verdict) -> Option<u64> {
    let (OnFailure::Retry(retry), Verdict::Failed { failure, .. }) = (step.on_failure, verdict)
    else {
        return None;
    };
    let backoff_ms = retry.delay_ms.saturating_mul(2u64.saturating_pow(node.work.retries));
    (failure.retriable && node.work.retries < retry.max_retries)
        .then(|| failure.retry_after_ms.unwrap_or(backoff_ms).min(retry.max_delay_ms))
}
