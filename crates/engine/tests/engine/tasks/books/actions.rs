//! What must hold as an action starts, and what its end adds to the books.

use lanework_engine::tasks::*;
use lanework_engine::*;

use super::Books;
use crate::tasks::repo::{Repo, commit_of};

impl Books {
    pub(super) fn action_starts(
        &mut self,
        state: &State,
        repo: &Repo,
        node: &Node,
        action: &Action,
    ) {
        let (shift, left) = (state.shift(node).unwrap().1, state.left(node));
        let is_spent = left.usd.is_some_and(|usd| usd.is_zero());
        match action {
            Action::Call(_) => {
                assert!(!is_spent && left.time_ms != Some(0), "an agent starts on an empty budget");
                let (role, task) = (state.crew(node).unwrap().name(), node.parent.unwrap());
                assert!(state.node(task).work.flight.is_none(), "an agent starts during a job");
                assert!(!self.account(task).finished.contains(role), "the {role} is run again");
            }
            Action::Job(Job::Save) => {
                let is_calling = |id: &NodeId| state.node(*id).work.flight.is_some();
                assert!(!node.children.iter().any(is_calling), "a lane is saved under its agent");
            }
            Action::Job(Job::Land { count }) => {
                let pieces = &shift.batch.as_ref().unwrap().pieces;
                let is_withdrawn =
                    |it: &Piece| shift.withdrawn.contains(&state.node(it.task).label);
                if !self.is_landing_open {
                    assert!(!pieces[..*count].iter().any(is_withdrawn), "a withdrawn task lands");
                    // A person's commit may be the fix.
                    if repo.target != self.last_landed {
                        self.red_pushes.clear();
                    }
                    assert!(self.red_pushes.is_empty(), "it lands although CI is red");
                }
                self.reached.extend(is_spent.then_some("a landing on an empty budget"));
                self.reached.extend((*count > 1).then_some("a batch"));
                self.reached.extend((*count < pieces.len()).then_some("a bisection"));
                self.is_landing_open = true;
            }
            _ => {}
        }
    }

    pub(super) fn action_ends(
        &mut self,
        state: &State,
        at: Moment,
        node: &Node,
        outcome: &ActionOutcome,
    ) {
        let flight = node.work.flight.as_ref().unwrap();
        let task = state.task(node).map(|(task, _)| task.id);
        if let Some(task) = task {
            self.account(task).worked_ms += at.clock_ms - flight.since.clock_ms;
        }
        let end = match outcome {
            ActionOutcome::Called(call) if call.ending == CallEnding::Success => {
                let (role, account) = (state.crew(node).unwrap(), self.account(task.unwrap()));
                if let Some(Ok(result)) = &call.result {
                    account.finished.insert(role.name());
                    account.excuse = (result["status"] == "blocked").then_some("a question");
                }
                return;
            }
            ActionOutcome::Lost if matches!(flight.action, Action::Job(Job::Land { .. })) => {
                return self.reach("a crash in a landing");
            }
            ActionOutcome::Job(end) => &**end,
            _ => return,
        };
        match (&flight.action, end) {
            (Action::Job(Job::Gate { stage, .. }), JobEnd::Gated { at, run }) => {
                self.last_gates.insert(task, (*stage, commit_of(at), run.passed()));
                self.queue_gates += usize::from(matches!(node.kind, NodeKind::Duty(_)));
            }
            (Action::Job(Job::Poll { commit }), JobEnd::Polled { verdict, .. }) => {
                self.red_pushes.remove(commit);
                self.red_pushes.extend((*verdict == CiVerdict::Red).then(|| commit.clone()));
            }
            (Action::Job(Job::Land { count }), _) => {
                self.is_landing_open = false;
                if let JobEnd::Landed { .. } = end {
                    let batch = state.shift(node).unwrap().1.batch.as_ref().unwrap();
                    if batch.from != self.last_landed.to_string() {
                        self.red_pushes.clear();
                    }
                    self.last_landed = commit_of(&batch.pieces[count - 1].tip);
                }
            }
            _ => {}
        }
    }
}
