//! A run going back, and a copy of one becoming a run of its own.

use lanework_types::{Spend, Usd};

use super::Inconsistent;
use crate::node::Delivery;
use crate::{Ending, NodeId, Outcome, Rewind, State};

impl State {
    pub(super) fn rewind(&mut self, rewind: &Rewind) -> Result<(), Inconsistent> {
        let sealed = rewind.sealed.iter().map(|(id, _)| id);
        for &node in rewind.undone.iter().chain(&rewind.reopened).chain(sealed) {
            if self.nodes.get(node.0 as usize).is_none_or(|known| known.undone) {
                return Err(Inconsistent { node, problem: "is not in the run" });
            }
        }
        if let Some((busy, _)) = self.flights().next() {
            return Err(Inconsistent { node: busy.id, problem: "is at work during a rollback" });
        }
        rewind.undone.iter().for_each(|&id| self.detach(id));
        for (id, change) in &rewind.sealed {
            self.node_mut(*id).sharing_mut().sealed = Some(change.clone());
        }
        rewind.reopened.iter().rev().for_each(|&id| self.make_due(id));

        let nodes = &self.nodes;
        let stands = |id: &NodeId| !nodes[id.0 as usize].undone;
        self.traces.retain(|trace| stands(&trace.node) && !rewind.reopened.contains(&trace.node));
        self.specs.retain(|(id, _)| stands(id));
        if !self.concluded_by.as_ref().is_some_and(stands) {
            (self.conclusion, self.attention) = (None, None);
        }
        (self.outputs, self.editor, self.clean, self.halt) = (None, None, None, None);
        self.head = rewind.checkpoint.as_ref().map(|checkpoint| checkpoint.commit.clone());
        self.ending = Some(Ending::NeedsPerson(format!("it went back to {}", rewind.point())));
        (self.rewinding, self.rewinds) = (Some(Box::new(rewind.clone())), self.rewinds + 1);
        self.steer_from(rewind);
        Ok(())
    }

    /// What has been spent so far is the parent's, and this run's budgets start afresh.
    pub(super) fn become_fork(&mut self, parent: &str) {
        let now = self.now;
        for node in &mut self.nodes {
            node.inherited = Some(node.inherited.unwrap_or_default() + node.settled);
            node.settled = Spend::default();
            if node.outcome.is_none() {
                (node.started, node.timer_ms) = (now, now.clock_ms);
            }
        }
        self.settled_by_model.clear();
        self.unsettled.clear();
        self.holds.clear();
        (self.forked_from, self.proposed) = (Some(parent.to_owned()), None);
    }

    fn detach(&mut self, id: NodeId) {
        let was_open = self.open.contains(&id);
        for inner in self.subtree(self.node(id)).map(|node| node.id).collect::<Vec<_>>() {
            self.unforfeit(inner);
            self.open.remove(&inner);
            let now = self.now;
            let node = self.node_mut(inner);
            node.undone = true;
            node.ended.get_or_insert(now);
            node.outcome.get_or_insert_with(rolled_back);
            let slot = node.sharing.as_mut().and_then(|sharing| sharing.slot.take());
            slot.map(|slot| self.slots.remove(&slot));
        }
        let Some(parent) = self.node(id).parent else { return };
        self.release(parent, id);
        let parent = self.node_mut(parent);
        parent.open_children -= usize::from(was_open);
        parent.children.retain(|&child| child != id);
        parent.child_by_step.retain(|_, child| *child != id);
    }

    /// Has `id` go on from its last child. One that has ended is reopened by its parent, which sees
    /// to its turn and its private copy.
    fn make_due(&mut self, id: NodeId) {
        self.unforfeit(id);
        self.recount_rounds(id);
        self.rewind_cursor(id);
        let (now, node) = (self.now, self.node(id));
        let branches = node.children.iter().map(|&child| self.node(child));
        let unmerged: Vec<NodeId> = branches
            .filter(|branch| self.has_finished(branch))
            .filter(|branch| branch.sealed().is_some_and(|change| change.from != change.to))
            .map(|branch| branch.id)
            .collect();
        let obstacle = node.failed_children.iter().map(|&child| self.node(child).obstacle).max();

        let node = self.node_mut(id);
        if node.sharing.is_some() || !unmerged.is_empty() {
            let sharing = node.sharing_mut();
            (sharing.unmerged, sharing.unapplied, sharing.closing) = (unmerged, None, None);
            sharing.conflicts.clear();
        }
        (node.gave, node.loop_end, node.exceeded) = (None, None, None);
        node.obstacle = obstacle.flatten();
        let work = &mut node.work;
        (work.archived, work.delivery, work.fault) = (false, Delivery::Pending, None);
        (work.retry_at_ms, work.retries) = (None, 0);
        let Some(ended) = node.ended else { return };
        // The time since it ended was not its own.
        node.started.clock_ms += now.clock_ms.saturating_sub(ended.clock_ms);
        let Some(parent) = node.parent else {
            (node.outcome, node.ended) = (None, None);
            self.open.insert(id);
            return;
        };
        (node.outcome, node.ended) = (Some(rolled_back()), Some(now));
        self.release(parent, id);
        self.node_mut(parent).to_reopen.push_back(id);
    }

    /// Takes `child` off the lists of what `parent` has yet to deal with.
    fn release(&mut self, parent: NodeId, child: NodeId) {
        let parent = self.node_mut(parent);
        parent.failed_children.retain(|&other| other != child);
        parent.to_reopen.retain(|&other| other != child);
    }

    fn unforfeit(&mut self, id: NodeId) {
        let forfeit = std::mem::replace(&mut self.node_mut(id).forfeit, Usd::ZERO);
        if let Some(pool) = self.pool(self.node(id)).map(|pool| pool.id) {
            let pool = self.node_mut(pool);
            pool.forfeited = pool.forfeited - forfeit;
        }
    }

    fn recount_rounds(&mut self, id: NodeId) {
        if std::mem::take(&mut self.node_mut(id).rounds_by_step).is_empty() {
            return;
        }
        let ended = self.subtree(self.node(id)).skip(1).filter(|node| node.outcome.is_some());
        for step in ended.map(|node| node.id).collect::<Vec<_>>() {
            self.note_round_in(step, Some(id));
        }
    }
}

fn rolled_back() -> Outcome {
    Outcome::Skipped { reason: "the run was rolled back".into() }
}
