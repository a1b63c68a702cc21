//! What each job does to the repository and the lanes.

use std::sync::Arc;

use lanework_engine::NodeId;
use lanework_engine::tasks::*;

use super::World;
use crate::tasks::books::Pass;
use crate::tasks::repo::{Commit, commit_of};

impl World {
    pub(super) fn job(&mut self, node: NodeId, job: &Job) -> JobEnd {
        match job {
            Job::Convene => JobEnd::Convened(Arc::new(self.terms.clone())),
            Job::Survey => JobEnd::Surveyed(self.survey()),
            Job::Poll { commit } => {
                let verdict = match self.ci[&commit.parse().unwrap()] {
                    (due_ms, _) if self.clock_ms < due_ms => CiVerdict::Pending,
                    (_, true) => CiVerdict::Green,
                    (_, false) => CiVerdict::Red,
                };
                JobEnd::Polled { verdict, run: exited(0) }
            }
            Job::Prepare { onto_tip } => self.prepare(node, *onto_tip),
            Job::Save => JobEnd::Saved { files: self.pin(node).0 },
            Job::Capture => {
                let (tip, change) = self.pin(node);
                let change = change.map(|change| &self.repo.changes[change]);
                let marked = self.task(node).conflicts.iter().cloned();
                JobEnd::Captured(Candidate {
                    tip,
                    changed: change.iter().count(),
                    guarded: change
                        .iter()
                        .filter(|it| it.guarded)
                        .map(|_| "paths".into())
                        .collect(),
                    unresolved: marked
                        .filter(|_| change.is_some_and(|it| it.keeps_markers))
                        .collect(),
                    ..Candidate::default()
                })
            }
            Job::Prove => {
                let (red, green) = match self.chance(self.odds.blunder / 2.0) {
                    true => self.dice.choice([(0, None), (127, None), (1, Some(1))]).unwrap(),
                    false => (1, Some(0)),
                };
                if green == Some(0) {
                    self.passed(node, Pass::Proof);
                }
                JobEnd::Proved(Proof { red: exited(red), green: green.map(exited) })
            }
            Job::Consult { .. } if self.chance(self.odds.blunder / 2.0) => {
                JobEnd::Consulted(exited(self.dice.i32(1..=2)))
            }
            Job::Consult { index } => {
                self.passed(node, Pass::Command(*index));
                JobEnd::Consulted(exited(0))
            }
            Job::Weigh => JobEnd::Weighed { missing: Vec::new(), notes: Vec::new() },
            Job::Gate { stage, at, .. } => {
                let at = at.clone().unwrap_or(self.repo.tip(self.repo.target));
                let passes = self.repo.is_green(commit_of(&at)) && !self.chance(self.odds.flake);
                self.books.passes.extend(passes.then(|| (at.tree.clone(), Pass::Gate(*stage))));
                let cut = self.chance(self.odds.blunder);
                JobEnd::Gated { at, run: Evidence { cut, ..exited(i32::from(!passes)) } }
            }
            Job::Compose { tasks } => JobEnd::Composed(self.compose(tasks)),
            Job::Land { count } => self.land(*count),
            Job::ReadSpec | Job::Propose => unreachable!("no workflow here has {job:?}"),
        }
    }

    fn survey(&self) -> Survey {
        let shift = self.shift();
        let is_new =
            |it: &&Ticket| shift.ticket(&it.id) != Some(it) || shift.withdrawn.contains(&it.id);
        let on_board: std::collections::BTreeSet<_> = self.board.iter().map(|it| &it.id).collect();
        let is_gone = |id: &&String| {
            !on_board.contains(id)
                && !shift.withdrawn.contains(*id)
                && self.state.task_for(shift, id).is_none_or(|(node, _)| node.outcome.is_none())
        };
        Survey {
            tip: self.repo.target.to_string(),
            tickets: self.board.iter().filter(is_new).cloned().collect(),
            withdrawn: shift.tickets.iter().map(|it| &it.id).filter(is_gone).cloned().collect(),
            ..Survey::default()
        }
    }

    fn prepare(&mut self, node: NodeId, onto_tip: bool) -> JobEnd {
        let earlier = self.work(node);
        let base = earlier.filter(|_| !onto_tip).map_or(self.repo.target, |(base, _)| base);
        let clashes = earlier.is_some_and(|(old, change)| self.repo.conflicts(change, old, base));
        let change = earlier.map(|(_, change)| change);
        assert_eq!(change, self.books.edits.get(&node).copied(), "a lane lacks its last edits");
        let slot = self.task(node).slot.expect("a lane has no folder");
        if let Some((_, Some(wiped))) = self.lanes.insert(slot, (node, change)) {
            assert!(self.pinned.contains(&wiped), "edits were wiped before they were pinned");
        }
        let files = self.repo.commit(base, change);
        let conflicts = clashes.then(|| "file".into()).into_iter().collect();
        JobEnd::Prepared { base: self.repo.tip(base), files: self.repo.tip(files), conflicts }
    }

    fn pin(&mut self, node: NodeId) -> (Tip, Option<usize>) {
        let change = *self.lane(node);
        self.pinned.extend(change);
        let files = self.repo.commit(commit_of(self.task(node).base.as_ref().unwrap()), change);
        (self.repo.tip(files), change)
    }

    fn compose(&mut self, tasks: &[NodeId]) -> Composed {
        let mut head = self.repo.newest();
        let (from, onto) = (self.repo.target.to_string(), self.repo.tip(head));
        let mut composed = Composed { from, onto, ..Composed::default() };
        for &task in tasks {
            let (base, change) = self.work(task).expect("a queued task has no work");
            if let Some(commit) = self.repo.landed.get(&self.task(task).id) {
                composed.returned.push((task, Return::Contained(commit.to_string())));
            } else if self.repo.conflicts(change, base, head) {
                let why = Return::Conflict(vec!["file".into()]);
                composed.returned.extend(composed.pieces.is_empty().then_some((task, why)));
            } else if self.chance(self.odds.blunder / 4.0) {
                composed.returned.push((task, Return::Refused("no".into())));
            } else {
                head = self.repo.commit(head, Some(change));
                composed.pieces.push(Piece { task, tip: self.repo.tip(head), with_board: true });
            }
        }
        composed
    }

    fn land(&mut self, count: usize) -> JobEnd {
        let batch = self.shift().batch.clone().expect("a landing has no batch");
        let pieces = &batch.pieces[..count];
        let tip = &pieces[count - 1].tip;
        let to = commit_of(tip);
        if self.repo.contains(self.repo.target, to) {
            self.books.reach("a landing that had been done already");
            return JobEnd::Landed { notes: Vec::new() };
        }
        if self.repo.target.to_string() != batch.from {
            return JobEnd::Moved;
        }
        if self.is_checkout_in_the_way {
            return JobEnd::Blocked { reason: "of an edit".into(), branch: "held".into() };
        }
        if !self.repo.contains(to, self.repo.remote) {
            self.books.reach("a remote that moved");
            return JobEnd::Moved;
        }
        self.books.assert_passed(tip, Pass::Gate(Stage::Landing));
        assert!(self.repo.is_green(to), "the target moves to a red tree");
        for piece in pieces {
            let task = self.state.task(self.state.node(piece.task)).unwrap().1;
            let commit = commit_of(&piece.tip);
            self.books.check_landing(&self.repo, &self.terms, task, commit);
            assert!(self.repo.landed.insert(task.id.clone(), commit).is_none(), "it lands twice");
        }
        self.repo.target = to;
        if self.terms.push {
            self.repo.remote = to;
            let due_ms = self.clock_ms + self.dice.u64(0..5) * 10_000;
            let passes = !self.chance(3.0 * self.odds.flake);
            self.ci.insert(to, (due_ms, passes));
        }
        JobEnd::Landed { notes: Vec::new() }
    }

    pub(super) fn task(&self, node: NodeId) -> &Task {
        self.state.task(self.state.node(node)).unwrap().1
    }

    /// A task's base, and the change that it has pinned.
    pub(super) fn work(&self, node: NodeId) -> Option<(Commit, usize)> {
        let task = self.task(node);
        let base = commit_of(task.base.as_ref()?);
        Some((base, self.repo.work(base, commit_of(task.files.as_ref()?))?))
    }

    pub(super) fn lane(&mut self, node: NodeId) -> &mut Option<usize> {
        let slot = self.task(node).slot.expect("a task works without a folder");
        let (owner, change) = self.lanes.get_mut(&slot).expect("a folder was never prepared");
        assert_eq!(*owner, node, "a task works in another's folder");
        change
    }

    /// Notes what the files in a task's lane have passed.
    pub(super) fn passed(&mut self, node: NodeId, pass: Pass) {
        let (base, change) = (commit_of(self.task(node).base.as_ref().unwrap()), *self.lane(node));
        let files = self.repo.commit(base, change);
        self.books.passes.insert((self.repo.tip(files).tree, pass));
    }
}

fn exited(code: i32) -> Evidence {
    Evidence { exit: Some(code), ..Evidence::default() }
}
