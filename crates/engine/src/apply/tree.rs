//! Nodes starting, ending and being opened again.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanework_types::FailureKind;
use lanework_workflow::{Step, Workflow};

use super::Inconsistent;
use crate::node::Rig;
use crate::{Attempt, Node, NodeId, NodeKind, Outcome, Session, State, Verdict};

impl State {
    pub(super) fn load(&mut self, workflow: &Arc<Workflow>) {
        self.workflow = workflow.clone();
        self.step_paths.clear();
        index_steps(&workflow.steps, &mut Vec::new(), &mut self.step_paths);
        self.node_mut(NodeId::RUN).bound = None;
        self.open.clone().into_iter().for_each(|id| self.rewind_cursor(id));
    }

    pub(super) fn take_over(&mut self, session: &Session) {
        if self.session.id.is_empty() {
            self.node_mut(NodeId::RUN).started = self.now;
        }
        self.session = session.clone();
        (self.halt, self.ending, self.clean) = (None, None, None);
        self.open.clone().into_iter().for_each(|id| self.node_mut(id).go_on());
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
        Ok(())
    }

    pub(super) fn end(&mut self, id: NodeId, outcome: &Outcome) -> Result<(), Inconsistent> {
        let now = self.now;
        let node = self.open_mut(id)?;
        if node.open_children > 0 || node.work.flight.is_some() {
            return Err(Inconsistent { node: id, problem: "ends with work still under way" });
        }
        (node.outcome, node.ended) = (Some(outcome.clone()), Some(now));
        if let Some(sharing) = node.sharing.as_mut().filter(|sharing| sharing.copy.is_none()) {
            sharing.closing = None;
        }
        let has_edits = node.sealed().is_some_and(|change| change.from != change.to);
        if let Some(parent) = node.parent {
            let parent = self.node_mut(parent);
            parent.open_children -= 1;
            if outcome.fatal().is_some() {
                parent.failed_children.push(id);
            } else if has_edits {
                parent.sharing_mut().unmerged.push(id);
            }
        }
        self.open.remove(&id);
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
        parent.to_reopen.pop_front_if(|due| *due == id).ok_or(not_due)?;
        parent.open_children += 1;
        self.open.insert(id);
        self.rewind_cursor(id);

        let now_ms = self.now.clock_ms;
        let node = self.node_mut(id);
        (node.outcome, node.ended, node.exceeded, node.admitted, node.timer_ms) =
            (None, None, None, false, now_ms);
        let work = &mut node.work;
        // Work that a fault held up goes on where it was, unless that work had just failed too.
        let has_just_failed = |attempt: &Attempt| {
            matches!(attempt.verdict, Some(Verdict::Failed { .. })) && !attempt.ended
        };
        work.reopened |=
            work.fault.is_none() || work.attempt.as_deref().is_some_and(has_just_failed);
        if work.attempt.is_none() {
            (work.retries, work.asking) = (0, None);
        }
        node.go_on();
        Ok(())
    }

    fn rewind_cursor(&mut self, id: NodeId) {
        self.node_mut(id).cursor = 0;
        self.advance_cursor(id);
    }

    fn advance_cursor(&mut self, id: NodeId) {
        let node = self.node(id);
        let rest = self.sequence(node).iter().skip(node.cursor);
        self.node_mut(id).cursor +=
            rest.take_while(|step| node.child_by_step.contains_key(&step.id)).count();
    }
}

impl Node {
    pub(super) fn queue_failed_children(&mut self) {
        self.failed_children.sort_unstable();
        self.to_reopen.extend(self.failed_children.drain(..));
    }

    /// Picks the node up after a time in which its processes ended and its files may have changed.
    fn go_on(&mut self) {
        (self.work.restored, self.work.fault) = (false, None);
        if let Rig::Done { background: true, .. } = self.work.rig {
            self.work.rig = Rig::Broken;
        }
        // A full disk, say, failed the attempt and then the session. It may have been mended since.
        let attempt = self.work.attempt.as_deref().filter(|attempt| !attempt.ended);
        if let Some(Verdict::Failed { failure, .. }) =
            attempt.and_then(|attempt| attempt.verdict.as_ref())
        {
            self.work.reopened |= failure.kind == FailureKind::Runtime;
        }
        self.queue_failed_children();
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
