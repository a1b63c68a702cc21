//! What must hold when a task or a session ends.

use lanework_engine::tasks::*;
use lanework_engine::*;
use lanework_types::FailureKind;

use super::Books;
use crate::tasks::repo::{Repo, commit_of};

impl Books {
    pub(super) fn task_ends(&mut self, state: &State, repo: &Repo, node: &Node, end: &Outcome) {
        let (shift, task) = (state.shift(node).unwrap().1, state.task(node).unwrap().1);
        let has_landed = repo.landed.contains_key(&task.id);
        let Outcome::Skipped { reason } = end else {
            assert!(*end == Outcome::Done && has_landed, "{} ends as {end:?}", task.id);
            return self.reached.extend(task.commit.is_none().then_some("a landing by hand"));
        };
        assert!(!has_landed || self.picked.contains(&node.id), "a landed task is skipped");
        let commits = task.base.as_ref().zip(task.files.as_ref());
        let saved = commits.and_then(|(base, files)| repo.work(commit_of(base), commit_of(files)));
        assert_eq!(saved, self.edits.get(&node.id).copied(), "a skipped task's edits are lost");
        if shift.withdrawn.contains(&task.id) {
            return self.reach("a withdrawal");
        }
        let is_guarded = task.candidate.as_ref().is_some_and(|it| !it.guarded.is_empty());
        let last_review = if is_guarded { "security" } else { "reviewer" };
        let is_paid_for = self.account(node.id).finished.contains(last_review)
            && matches!(task.phase, Phase::Reviewing(_) | Phase::Queued)
            && task.review.as_ref().is_some_and(Review::passes);
        assert!(!is_paid_for, "a candidate that has passed is dropped, because {reason}");
        self.reached.extend(reason.contains("a person").then_some("a skip"));
    }

    pub(super) fn session_ends(&mut self, state: &State, repo: &Repo, ending: &Ending) {
        let Some((node, shift)) = state.shifts().next() else { return };
        let tasks = || shift.begun.keys().map(|id| state.task_for(shift, id).unwrap());
        let mut open = tasks().filter(|(node, _)| node.outcome.is_none());
        let unbegun = || shift.tickets.iter().filter(|it| !shift.begun.contains_key(&it.id));
        self.reached.extend((!shift.flaky.is_empty()).then_some("a flaky gate"));
        let situation = match ending {
            Ending::Done => {
                let has_failed = matches!(node.outcome, Some(Outcome::Failed { .. }));
                assert!(open.next().is_none(), "done with a task in hand");
                assert!(shift.closing.is_some() || has_failed || unbegun().next().is_none());
                assert!(self.red_pushes.is_empty() || repo.target != self.last_landed, "CI is red");
                assert!(has_failed || repo.contains(shift.tip.parse().unwrap(), self.last_landed));
                "done"
            }
            Ending::OutOfBudget(Exceeded { overrun: Overrun::Cost { .. }, .. }) => {
                let is_held = shift.health != Health::Green
                    || shift.batch.as_ref().is_some_and(|batch| batch.blocked.is_some())
                    || shift.pushed.iter().any(|pushed| pushed.verdict == CiVerdict::Red);
                let is_late = state.left(node).time_ms == Some(0);
                assert!(is_held || is_late || open.all(|(_, task)| task.phase != Phase::Queued));
                "out of money"
            }
            Ending::OutOfBudget(_) => "out of time",
            Ending::Waiting => {
                assert!(open.any(|(node, _)| node.open_question().is_some()));
                "waiting"
            }
            Ending::Halted(_) => "halted",
            Ending::Failed { failure, .. } => match failure.kind {
                FailureKind::Billing | FailureKind::Server => "an account error",
                FailureKind::Runtime => "a job fault",
                FailureKind::Budget => "a step's limit",
                FailureKind::Command => "a red base",
                FailureKind::Workflow => "an abort",
                _ => panic!("a task's failure fails the run: {failure}"),
            },
            Ending::NeedsPerson(why) if why.contains("cannot start") => {
                assert!(unbegun().any(|it| it.snag.is_some()), "stuck for no reason: {why}");
                "a snag"
            }
            Ending::NeedsPerson(why) => {
                let holds = ["cannot be moved", "bare tip", "hosted CI", "deadline", "is left"];
                holds.into_iter().find(|words| why.contains(words)).expect(why)
            }
        };
        self.reach(situation);
    }
}
