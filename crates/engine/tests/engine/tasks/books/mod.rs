//! The promises of a shift, checked against accounts that are kept apart from the engine's.

mod actions;
mod endings;

use std::collections::{BTreeMap, BTreeSet};

use lanework_engine::tasks::*;
use lanework_engine::*;
use lanework_workflow::Crew;

use super::repo::{Commit, Repo, commit_of};

/// What a tree can pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    Proof,
    Gate(Stage),
    Command(usize),
    Review(&'static str),
}

#[derive(Default)]
pub struct Books {
    pub passes: BTreeSet<(String, Pass)>,
    /// Each task's latest change.
    pub edits: BTreeMap<NodeId, usize>,
    /// The tasks that a person landed.
    pub picked: BTreeSet<NodeId>,
    /// The situations that have come up.
    pub reached: BTreeSet<&'static str>,
    /// The task and role of every builder.
    pub builders: Vec<(String, Crew)>,
    pub queue_gates: usize,
    accounts: BTreeMap<NodeId, Account>,
    /// The last gate of each task, and of the queue.
    last_gates: BTreeMap<Option<NodeId>, (Stage, Commit, bool)>,
    /// The pushed commits on which CI is red, and the last that the run landed.
    red_pushes: BTreeSet<String>,
    last_landed: Commit,
    /// A landing has begun, and its outcome is not known.
    is_landing_open: bool,
}

/// Of one task, since it began or was retried.
#[derive(Default)]
struct Account {
    failed_rounds: u32,
    conflicts: u32,
    worked_ms: u64,
    has_escalated: bool,
    /// The roles that have given a result since it was last given a lane.
    finished: BTreeSet<&'static str>,
    /// Why its latest builder cannot have cost it a round.
    excuse: Option<&'static str>,
}

impl Books {
    pub fn reach(&mut self, situation: &'static str) {
        self.reached.insert(situation);
    }

    pub fn assert_passed(&self, tip: &Tip, pass: Pass) {
        assert!(self.passes.contains(&(tip.tree.clone(), pass)), "it lands without {pass:?}");
    }

    pub fn check_landing(&mut self, repo: &Repo, terms: &Terms, task: &Task, commit: Commit) {
        let candidate = task.files.as_ref().unwrap();
        assert_eq!(repo.change(commit), repo.change(commit_of(candidate)), "other work lands");
        let change = &repo.changes[repo.change(commit).unwrap()];
        assert_eq!(change.task.as_ref(), Some(&task.id));
        let due = [Pass::Gate(Stage::Lane), Pass::Review("reviewer")]
            .into_iter()
            .chain((0..terms.reviewers.len()).map(Pass::Command))
            .chain((!change.unchecked).then_some(Pass::Proof))
            .chain(change.guarded.then_some(Pass::Review("security")));
        due.for_each(|pass| self.assert_passed(candidate, pass));
        self.reached.extend(change.guarded.then_some("a guarded landing"));
        self.reached.extend((change.breaks == Some(false)).then_some("a mended base"));
    }

    pub fn check_lanes(&mut self, state: &State) {
        let Some((_, shift)) = state.shifts().next() else { return };
        let tasks = state.open_nodes().filter(|node| node.kind == NodeKind::Task);
        let tasks: Vec<&Task> = tasks.map(|node| state.task(node).unwrap().1).collect();
        let building = tasks.iter().filter(|task| task.phase.takes_a_lane()).count();
        assert!(building <= shift.terms.lanes as usize, "too many tasks build at once");
        let mut slots = BTreeSet::new();
        assert!(tasks.iter().flat_map(|it| it.slot).all(|it| slots.insert(it)), "a shared folder");
        let running = tasks.iter().filter(|task| task.phase.is_under_way());
        let files: Vec<_> = running.map(|task| &shift.ticket(&task.id).unwrap().files).collect();
        for (index, own) in files.iter().enumerate() {
            for (a, b) in own
                .iter()
                .flat_map(|a| files[..index].iter().copied().flatten().map(move |b| (a, b)))
            {
                assert!(!a.starts_with(b) && !b.starts_with(a), "{a} and {b} are worked together");
            }
        }
    }

    /// `state` is as it was before `event`.
    pub fn see(&mut self, state: &State, repo: &Repo, at: Moment, event: &Event) {
        if let Event::SessionEnded(ending) = event {
            return self.session_ends(state, repo, ending);
        }
        let Some((_, shift)) = state.shifts().next() else { return };
        match event {
            Event::TaskStarted { task, .. } => {
                let ticket = shift.ticket(task).unwrap();
                let is_over = |id: &String| {
                    state.task_for(shift, id).is_some_and(|it| it.0.outcome.is_some())
                };
                assert!(ticket.mends_base || ticket.after.iter().all(is_over), "{task} is early");
                assert!(ticket.snag.is_none(), "{task} begins in spite of its snag");
                assert!(state.halt().is_none() && shift.closing.is_none(), "{task} is late");
            }
            Event::StepStarted { parent, step, .. }
                if state.node(*parent).kind == NodeKind::Task =>
            {
                let role = Crew::ALL.into_iter().find(|it| step.ends_with(it.name())).unwrap();
                self.agent_starts(state, shift, state.node(*parent), role);
            }
            Event::TaskMoved { node, moved } => self.task_moves(state, repo, *node, moved),
            Event::ShiftMoved { moved, .. } => self.reach(match moved {
                ShiftMove::Disbanded => "a disbanded batch",
                ShiftMove::GaveUpOn(_) => "silent CI",
                ShiftMove::Replan { .. } => "a new plan",
                ShiftMove::Closing(why) if !why.contains("plan") => "closing on a limit",
                ShiftMove::Paused(_) => "three parked in a row",
                ShiftMove::Aborted(_) => "an abort",
                ShiftMove::Closing(_) | ShiftMove::Dismissed => return,
            }),
            Event::ActionStarted { node, action } => {
                self.action_starts(state, repo, state.node(*node), action)
            }
            Event::ActionEnded { node, outcome } => {
                self.action_ends(state, at, state.node(*node), outcome)
            }
            Event::CancelRequested { node, reason: Cancel::Budget(limit) } => {
                let (node, is_own) = (state.node(*node), limit.scope == *node);
                let flight = node.work.flight.as_ref().unwrap();
                let convenes = flight.action == Action::Job(Job::Convene);
                assert!(!convenes || limit.scope == NodeId::RUN, "it would convene without end");
                if let Some((task, _)) = state.task(node).filter(|_| is_own && !limit.is_timeout())
                {
                    let worked_ms =
                        self.account(task.id).worked_ms + at.clock_ms - flight.since.clock_ms;
                    assert!(
                        worked_ms >= state.tasks_step(node).unwrap().escalate_after_ms,
                        "cut off early"
                    );
                }
            }
            Event::Ended { node, outcome, exceeded, .. } => {
                let node = state.node(*node);
                if node.kind == NodeKind::Task {
                    self.task_ends(state, repo, node, outcome);
                } else if state.crew(node).is_some_and(Crew::builds)
                    && *outcome != Outcome::Done
                    && exceeded.is_some_and(|it| it.scope != node.id)
                {
                    self.reach("a builder cut off by an outer limit");
                    self.account(node.parent.unwrap()).excuse = Some("an outer limit");
                }
            }
            _ => {}
        }
    }

    fn account(&mut self, task: NodeId) -> &mut Account {
        self.accounts.entry(task).or_default()
    }

    fn agent_starts(&mut self, state: &State, shift: &Shift, node: &Node, role: Crew) {
        if !role.builds() {
            return self.reach(role.name());
        }
        let account = self.account(node.id);
        let is_last = account.failed_rounds > 0 && account.failed_rounds + 1 == shift.terms.rounds;
        let is_slow = account.worked_ms >= state.tasks_step(node).unwrap().escalate_after_ms;
        assert!(account.failed_rounds < shift.terms.rounds, "a round too many");
        assert_eq!(role == Crew::Escalation, is_last || is_slow, "{role:?} is off the ladder");
        (account.has_escalated, account.excuse) = (role == Crew::Escalation, None);
        self.reach(if is_slow { "escalation for slowness" } else { role.name() });
        self.builders.push((node.label.clone(), role));
    }

    fn task_moves(&mut self, state: &State, repo: &Repo, id: NodeId, moved: &TaskMove) {
        let node = state.node(id);
        let (terms, task) = (&state.shift(node).unwrap().1.terms, state.task(node).unwrap().1);
        let account = self.accounts.entry(id).or_default();
        match moved {
            TaskMove::TookLane(_) => {
                assert!(terms.deadline_ms.is_none_or(|due| state.now().wall_ms < due), "too late");
                account.finished.clear();
            }
            TaskMove::Retried => {
                *account = Account::default();
                self.reach("a retry");
            }
            TaskMove::Clashed(_) => {
                account.conflicts += 1;
                assert!(account.conflicts <= 5, "conflicts are free without end");
                self.reach("a conflict");
            }
            TaskMove::Unstalled => self.reach("a stall"),
            TaskMove::Rebriefed => self.reach("an edited brief"),
            TaskMove::Advised => self.reach("advice"),
            TaskMove::Entered(Phase::Parked) if task.phase != Phase::Parked => {
                let is_spent = account.failed_rounds == terms.rounds || account.has_escalated;
                let lacks_verdict =
                    matches!(task.phase, Phase::Consulting(_) | Phase::Reviewing(_))
                        && task.setbacks.last().unwrap().summary.contains("gave no");
                assert!(is_spent || lacks_verdict || task.phase == Phase::Stalled, "parked early");
            }
            TaskMove::Entered(_) => {}
            TaskMove::SetBack(setback) => {
                assert_eq!(account.excuse, None, "that costs no round");
                account.failed_rounds += 1;
                let is_mending = terms.baseline_red.as_ref() == Some(&task.id);
                match (setback.stage, &setback.run) {
                    (Hurdle::Landing, None) => assert_eq!(account.conflicts, 5),
                    (stage @ (Hurdle::Gate | Hurdle::Landing), Some(_)) if !is_mending => {
                        let last = self.last_gates[&(stage == Hurdle::Gate).then_some(id)];
                        assert!(matches!(last, (Stage::Base, _, true)), "blamed after {last:?}");
                    }
                    (Hurdle::Gate, None) => {
                        assert!(!is_mending, "the mender is blamed for the red base");
                        let (_, gated, _) = self.last_gates[&None];
                        let base = commit_of(task.base.as_ref().unwrap());
                        assert!(repo.contains(gated, base), "an older tip is taken to be the tip");
                    }
                    _ => {}
                }
                self.reach(match setback.stage {
                    Hurdle::Build => "a failed build",
                    Hurdle::Proof => "a failed proof",
                    Hurdle::Gate => "a red lane",
                    Hurdle::Command => "a failed review command",
                    Hurdle::Review | Hurdle::Security => "a failed review",
                    Hurdle::Hook => "a refusing hook",
                    Hurdle::Landing => "a culprit",
                });
            }
        }
    }
}
