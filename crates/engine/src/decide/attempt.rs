//! A step that does work itself, from its first attempt to handing over its files.
//!
//! Where the next attempt starts from, in a workspace that keeps history. Any other keeps its edits.
//!
//! | After                                    | Files                        | Rig         |
//! |------------------------------------------|------------------------------|-------------|
//! | the agent failed, and is retried         | as they are                  | stands      |
//! | the rig failed, and is retried           | as they are                  | runs again  |
//! | the agent was cut off                    | as that attempt found them   | stands      |
//! | the rig was cut off, or lost a process   | as they were before the rig  | runs again  |
//! | the step failed, and is reopened         | as they were before the rig  | runs again  |

use lanework_types::{Failure, FailureKind, text};
use lanework_workflow::{Step, StepKind};

use super::ending::retry_wait_ms;
use super::fan::keeps_history;
use super::judge::{self, Next};
use super::{Plan, STOPPED};
use crate::node::{Latest, Rig};
use crate::{
    Action, Attempt, Cancel, CheckpointKind, Event, Exceeded, Node, NodeId, Outcome, Question,
    Verdict,
};

const RUN_AGAIN: &str = "again";
const SKIP: &str = "skip";

impl Plan<'_> {
    pub(super) fn advance_attempts(&mut self, node: &Node, step: &Step) {
        if self.dismisses(node) {
            return;
        }
        let work = &node.work;
        let Some(attempt) = work.attempt.as_deref() else {
            return self.begin_attempt(node, step);
        };
        match &attempt.verdict {
            None => self.continue_attempt(node, step, attempt),
            Some(verdict) if !attempt.ended => self.close_attempt(node, step, attempt, verdict),
            Some(Verdict::Completed { exceeded }) => self.succeed(node, step, *exceeded),
            Some(Verdict::Failed { failure, exceeded })
                if work.retry_at_ms.is_none() && !work.reopened =>
            {
                self.fail(node, step, failure.clone(), *exceeded);
            }
            Some(_)
                if matches!(attempt.latest, Some(Latest::CallCutOff(_)))
                    && self.must_ask_first(node, step) => {}
            Some(Verdict::Failed { .. } | Verdict::Interrupted) => self.begin_attempt(node, step),
        }
    }

    /// A `once` command that was cut off may have had its effect, which only a person can tell.
    fn must_ask_first(&mut self, node: &Node, step: &Step) -> bool {
        let StepKind::Run(run) = &step.kind else { return false };
        match node.work.asking.as_ref().map(|asking| asking.answer.as_deref()) {
            _ if !run.once => return false,
            Some(Some(_)) if !self.takes_a_turn(node) => {}
            Some(Some(RUN_AGAIN)) => return false,
            Some(Some(_)) => {
                self.skip(node, "it was cut off, and a person chose not to run it again")
            }
            _ if self.state.conclusion.is_some() => self.skip(node, STOPPED),
            // A limit around it refuses the attempt, whatever the answer would be.
            _ if self
                .state
                .exceeded(node)
                .is_some_and(|exceeded| exceeded.scope != NodeId::RUN) =>
            {
                return false;
            }
            Some(None) => self.wake_for_outer_limits(node),
            None => {
                let command = text::one_line(&run.command, 200);
                let text = format!(
                    "`{command}` was cut off, and may or may not have had its effect. Run it again, or skip it?"
                );
                let question =
                    Question { text, choices: vec![RUN_AGAIN.into(), SKIP.into()], default: None };
                self.record(Event::Asked { node: node.id, question });
            }
        }
        true
    }

    fn begin_attempt(&mut self, node: &Node, step: &Step) {
        let (state, work) = (self.state, &node.work);
        if !self.admits_work() || state.awaits_order() {
            return;
        }
        if let Some(exceeded) = state.exceeded(node) {
            return self.refuse(node, step, exceeded);
        }
        if self.awaits_retry(node) || (step.agent().is_some() && !self.reserves_budget(node)) {
            return;
        }
        let verdict = work.attempt.as_ref().and_then(|attempt| attempt.verdict.as_ref());
        let starts_over = work.reopened
            && matches!(verdict, Some(Verdict::Failed { .. }))
            && work.retry_at_ms.is_none();
        let afresh = verdict.is_none() || starts_over || work.rig == Rig::Broken;
        let back_to = if afresh { &work.origin } else { &work.last_good };
        let undoes = starts_over || verdict == Some(&Verdict::Interrupted);
        let lists = [
            state.workflow.native.as_ref().map(|native| &native.checkpointed),
            step.agent().map(|agent| &agent.checkpointed),
        ];
        let unwatched = lists
            .into_iter()
            .flatten()
            .find(|globs| !globs.is_empty() && !state.watched.contains(globs));
        match (back_to, unwatched) {
            _ if !keeps_history(state, node) => {
                self.record(Event::AttemptStarted { node: node.id, from: None, afresh })
            }
            (Some(checkpoint), _) if undoes && !work.restored => {
                self.start(node, Action::Restore(checkpoint.clone()))
            }
            (_, Some(globs)) => self.record(Event::Watching(globs.clone())),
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

    /// Ends a step that a limit other than the run's leaves no room for another attempt.
    fn refuse(&mut self, node: &Node, step: &Step, exceeded: Exceeded) {
        let reason = self.state.describe(&exceeded);
        let has_failed = node
            .work
            .attempt
            .as_ref()
            .is_some_and(|last| last.verdict != Some(Verdict::Interrupted));
        if exceeded.is_timeout() {
            self.fail(node, step, Failure::retriable(FailureKind::Timeout, reason), Some(exceeded));
        } else if has_failed || !self.state.completes(node, &exceeded) {
            self.fail(node, step, Failure::fatal(FailureKind::Budget, reason), Some(exceeded));
        } else {
            self.end(node, Outcome::Skipped { reason }, Some(exceeded));
        }
    }

    fn continue_attempt(&mut self, node: &Node, step: &Step, attempt: &Attempt) {
        if attempt.objection.is_none() && self.weathers(node, attempt) {
            return;
        }
        let next = judge::next(self.state, node, step, attempt);
        let Some(next) = self.heed_sentinels(node, step, attempt, next) else { return };
        match next {
            Next::Verdict(verdict) => self.record(Event::AttemptJudged { node: node.id, verdict }),
            Next::Action(action) if action.runs_programs() && self.is_halted_hard() => {}
            Next::Action(Action::Rig | Action::Call(_)) if self.state.awaits_order() => {}
            Next::Action(Action::Call(turn)) => self.place_call(node, attempt, turn),
            Next::Action(action) => self.start(node, action),
        }
    }

    fn close_attempt(&mut self, node: &Node, step: &Step, attempt: &Attempt, verdict: &Verdict) {
        let was_halted =
            attempt.latest == Some(Latest::CallCutOff(Some(Cancel::Halt))) && self.is_halted_hard();
        let (kind, retry_in_ms) = match verdict {
            Verdict::Completed { .. } => (Some(CheckpointKind::Completed), None),
            Verdict::Failed { failure, exceeded } => (
                Some(CheckpointKind::Error),
                retry_wait_ms(node, step, failure, exceeded.as_ref())
                    .map(|wait_ms| self.spread(node, step, failure, wait_ms)),
            ),
            // Otherwise the restore that follows saves the files.
            Verdict::Interrupted => (was_halted.then_some(CheckpointKind::Exit), None),
        };
        match kind.filter(|_| attempt.checkpoint.is_none() && keeps_history(self.state, node)) {
            Some(kind) => self.start(node, Action::Checkpoint(kind)),
            None => self.record(Event::AttemptEnded { node: node.id, retry_in_ms }),
        }
    }
}
