//! Nodes starting, ending and being opened again.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use lanework_types::FailureKind;
use lanework_workflow::{LoopStep, Step, StepKind, Until, Workflow};

use super::Inconsistent;
use crate::node::{Obstacle, Rig};
use crate::{Attempt, Node, NodeId, NodeKind, Outcome, Session, State, Verdict};

impl State {
    pub(super) fn load(&mut self, workflow: &Arc<Workflow>) {
        let cap = |workflow: &Workflow| workflow.native.as_ref().map(|native| native.max_agents);
        if cap(workflow) < cap(&self.workflow) {
            self.open.clone().into_iter().for_each(|id| self.node_mut(id).admitted = false);
        }
        let bound_by = |state: &State, id: NodeId| match &state.step(state.node(id))?.kind {
            StepKind::Loop(LoopStep { until: Until::Holds { limit, .. }, .. }) => {
                Some(limit.clone())
            }
            StepKind::ForEach(each) => Some(each.items.clone()),
            _ => None,
        };
        let bound = self.nodes.iter().filter(|node| node.bound.is_some());
        let before: Vec<_> = bound.map(|node| (node.id, bound_by(self, node.id))).collect();
        self.workflow = workflow.clone();
        self.editions.push(workflow.clone());
        self.step_paths.clear();
        index_steps(&workflow.steps, &mut Vec::new(), &mut self.step_paths);
        self.node_mut(NodeId::RUN).bound = None;
        for (id, expression) in before {
            self.node_mut(id).must_rebind |= expression != bound_by(self, id);
        }
        self.open.clone().into_iter().for_each(|id| self.rewind_cursor(id));
    }

    pub(super) fn take_over(&mut self, session: &Session) {
        if self.session.id.is_empty() {
            self.node_mut(NodeId::RUN).started = self.now;
        }
        self.session = session.clone();
        self.reset_pace();
        let (ending, now_ms) = (self.ending.take(), self.now.clock_ms);
        (self.halt, self.clean) = (None, None);
        for id in self.shifts.clone() {
            self.node_mut(id).resume_shift(ending.as_ref(), now_ms);
        }
        self.open.clone().into_iter().for_each(|id| self.go_on(id));
    }

    pub(super) fn start(
        &mut self,
        node: NodeId,
        parent: NodeId,
        kind: NodeKind,
        label: &str,
    ) -> Result<(), Inconsistent> {
        if node.0 as usize != self.nodes.len() {
            return Err(Inconsistent { node, problem: "starts out of turn" });
        }
        let holder = self.open_mut(parent)?;
        holder.children.push(node);
        holder.open_children += 1;
        if let NodeKind::Step(step) = &kind {
            holder.child_by_step.insert(step.clone(), node);
        }
        self.nodes.push(Node::new(node, kind, Some(parent), label.to_owned(), self.now));
        self.open.insert(node);
        self.advance_cursor(parent);
        // A branch that was rolled back takes its old place.
        if self.rewinds > 0
            && self
                .step(self.node(parent))
                .is_some_and(|it| matches!(it.kind, StepKind::Parallel(_)))
        {
            let mut branches = self.node(parent).children.clone();
            branches.sort_by_key(|&branch| self.position(self.node(branch)));
            self.node_mut(parent).children = branches;
        }
        Ok(())
    }

    pub(super) fn end(&mut self, id: NodeId, outcome: &Outcome) -> Result<(), Inconsistent> {
        let (now, edition) = (self.now, self.edition());
        let node = self.open_mut(id)?;
        if node.open_children > 0 || node.work.flight.is_some() {
            return Err(Inconsistent { node: id, problem: "ends with work still under way" });
        }
        (node.outcome, node.ended) = (Some(outcome.clone()), Some(now));
        if node.work.attempts == 0 {
            node.edition = edition;
        }
        let mut unused_slot = None;
        if let Some(sharing) = node.sharing.as_mut().filter(|sharing| sharing.copy.is_none()) {
            (sharing.closing, unused_slot) = (None, sharing.slot.take());
        }
        let own_obstacle = node.work.fault.as_ref().map(|fault| match fault.kind {
            FailureKind::Conflict => Obstacle::Conflict,
            _ => Obstacle::Fault,
        });
        node.obstacle = node.obstacle.max(own_obstacle);
        let obstacle = node.obstacle;
        let has_edits = node.sealed().is_some_and(|change| change.from != change.to);
        if let Some(parent) = node.parent {
            let parent = self.node_mut(parent);
            parent.open_children -= 1;
            if outcome.fatal().is_some() {
                parent.failed_children.push(id);
                parent.obstacle = parent.obstacle.max(obstacle);
            } else if has_edits {
                parent.sharing_mut().unmerged.push(id);
            }
        }
        self.open.remove(&id);
        unused_slot.map(|slot| self.slots.remove(&slot));
        self.note_round_in(id, None);
        // Gathered once, since each item of a later `forEach` may read it.
        if let Some(each) = self.gather_items(self.node(id)) {
            self.node_mut(id).gave = Some(each);
        }
        Ok(())
    }

    pub(super) fn reopen(&mut self, id: NodeId) -> Result<(), Inconsistent> {
        let not_due = Inconsistent { node: id, problem: "is not due to be reopened" };
        let parent = self
            .open_mut(self.nodes.get(id.0 as usize).and_then(|node| node.parent).ok_or(not_due)?)?;
        let place = parent.to_reopen.iter().position(|&due| due == id).ok_or(not_due)?;
        parent.to_reopen.remove(place);
        parent.open_children += 1;
        self.open.insert(id);
        self.rewind_cursor(id);

        let now_ms = self.now.clock_ms;
        let node = self.node_mut(id);
        (node.outcome, node.ended, node.exceeded, node.admitted, node.timer_ms) =
            (None, None, None, false, now_ms);
        node.obstacle = None;
        // If a failed node could not be sealed, it has its next go in the copy that it still holds.
        let had_failed = node
            .sharing
            .as_mut()
            .and_then(|sharing| sharing.closing.take_if(|(outcome, _)| outcome.fatal().is_some()));
        let work = &mut node.work;
        // Work that a fault held up goes on where it was, unless that work had just failed too.
        let has_just_failed = |attempt: &Attempt| {
            matches!(attempt.verdict, Some(Verdict::Failed { .. })) && !attempt.ended
        };
        work.reopened |= work.fault.is_none()
            || had_failed.is_some()
            || work.attempt.as_deref().is_some_and(has_just_failed);
        if work.attempt.is_none() {
            (work.retries, work.asking) = (0, None);
        }
        self.go_on(id);
        Ok(())
    }

    /// Tells each loop around a step that has ended, or `only` one, which of its rounds that was in.
    pub(super) fn note_round_in(&mut self, id: NodeId, only: Option<NodeId>) {
        let node = self.node(id);
        let Some(step) = node.step_id().map(str::to_owned) else { return };
        let loop_of = |round: &Node| {
            let owner = self.parent(round).filter(|owner| only.is_none_or(|it| it == owner.id))?;
            matches!(self.step(owner)?.kind, StepKind::Loop(_)).then_some((owner.id, round.id))
        };
        for (owner, round) in self.lineage(node).filter_map(loop_of).collect::<Vec<_>>() {
            let rounds =
                self.node_mut(owner).rounds_by_step.entry(step.clone()).or_insert([round; 2]);
            if rounds[0] != round {
                *rounds = [round, rounds[0]];
            }
        }
    }

    /// Notes that `id` is about to change the files that it works on. If those are the workspace, the
    /// step that was there before can no longer be undone without undoing this one too.
    pub(super) fn note_editor(&mut self, id: NodeId) {
        let is_apart =
            self.lineage(self.node(id)).any(|outer| outer.copy().is_some() || outer.task.is_some());
        if is_apart || self.workflow.native.is_none() {
            return;
        }
        if let Some(earlier) = self.editor.replace(id).filter(|&earlier| earlier != id) {
            let work = &mut self.node_mut(earlier).work;
            (work.origin, work.last_good) = (None, None);
        }
    }

    pub(super) fn rewind_cursor(&mut self, id: NodeId) {
        self.node_mut(id).cursor = 0;
        self.advance_cursor(id);
    }

    fn advance_cursor(&mut self, id: NodeId) {
        let node = self.node(id);
        let rest = self.sequence(node).iter().skip(node.cursor);
        self.node_mut(id).cursor +=
            rest.take_while(|step| node.child_by_step.contains_key(&step.id)).count();
    }

    /// Those that met an obstacle go first, so that no other starts before it is cleared.
    pub(super) fn queue_failed_children(&mut self, id: NodeId) {
        let node = self.node_mut(id);
        node.obstacle = None;
        let mut due: Vec<_> =
            node.to_reopen.drain(..).chain(node.failed_children.drain(..)).collect();
        due.sort_unstable_by_key(|&child| (Reverse(self.node(child).obstacle), child));
        self.node_mut(id).to_reopen = due.into();
    }

    /// Picks the node up after a time in which its processes ended and its files may have changed.
    fn go_on(&mut self, id: NodeId) {
        self.lose_sentinels(id);
        let work = &mut self.node_mut(id).work;
        (work.restored, work.fault) = (false, None);
        if let Rig::Done { background: true, .. } = work.rig {
            work.rig = Rig::Broken;
        }
        // A full disk, say, failed the attempt and then the session. It may have been mended since.
        let attempt = work.attempt.as_deref().filter(|attempt| !attempt.ended);
        if let Some(Verdict::Failed { failure, .. }) =
            attempt.and_then(|attempt| attempt.verdict.as_ref())
        {
            work.reopened |= failure.kind == FailureKind::Runtime;
        }
        // One that has its outcome still answers for those failures.
        if self.node(id).sharing.as_ref().is_none_or(|sharing| sharing.closing.is_none()) {
            self.queue_failed_children(id);
        }
    }
}

fn index_steps(steps: &[Step], path: &mut Vec<usize>, paths: &mut BTreeMap<String, Vec<usize>>) {
    for (index, step) in steps.iter().enumerate() {
        path.push(index);
        paths.insert(step.id.clone(), path.clone());
        index_steps(step.children(), path, paths);
        path.pop();
    }
}
