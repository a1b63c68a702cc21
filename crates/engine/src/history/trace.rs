//! What a run has done to files, in order, so that it can be shown and taken back.

use std::collections::BTreeSet;

use lanework_workflow::Workspace;
use serde::{Deserialize, Serialize};

use super::Side;
use crate::decide::{keeps_history, shares_files};
use crate::{Action, ActionOutcome, Checkpoint, CheckpointKind, Node, NodeId, State};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// The step that did it. For branches that share their files, the step that holds them.
    pub node: NodeId,
    /// The holder of the private copy that it was done in, and that copy's base.
    pub copy: Option<(NodeId, String)>,
    pub deed: Deed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Deed {
    /// An attempt, where checkpoints are kept.
    Attempt { from: Checkpoint, to: Option<Checkpoint> },
    /// An action anywhere else, between two snapshots. Either may be missing, as the second is if
    /// the action was `lost` in a crash.
    Edit { before: Option<String>, after: Option<String>, lost: bool },
    /// A rig, where checkpoints are kept.
    Rig,
    /// Files were archived. An edit accounts for that too, unless checkpoints are kept.
    Archive { checkpointed: bool },
}

impl State {
    /// Oldest first, without those that have been taken back.
    pub fn traces(&self) -> &[Trace] {
        &self.traces
    }

    /// The files that `write` steps have written, which snapshots hold even if git ignores them.
    pub fn written(&self) -> &BTreeSet<String> {
        &self.written
    }

    /// Whether `action` can change files that last, in a place where no checkpoint would show it.
    pub fn wants_snapshots(&self, node: &Node, action: &Action) -> bool {
        use Action::{Apply, Archive, Call, Command, Deliver, Rig, Write};
        matches!(action, Rig | Call(_) | Command | Write | Deliver { .. } | Archive | Apply(_))
            && !keeps_history(self, node)
            && self.shift(node).is_none()
            && self.lineage(node).find_map(Node::copy).is_none_or(|copy| copy.merges)
    }

    /// Whether the workspace is the user's own folder.
    pub fn works_in_users_folder(&self) -> bool {
        let workspace = self.workflow.native.as_ref().map(|native| native.workspace);
        workspace == Some(Workspace::Here) && self.forked_from.is_none()
    }

    pub(crate) fn trace_attempt(&mut self, id: NodeId, from: Option<&Checkpoint>) {
        if let Some(from) = from {
            self.trace(id, Deed::Attempt { from: from.clone(), to: None });
        }
    }

    pub(crate) fn trace_checkpoint(
        &mut self,
        id: NodeId,
        kind: CheckpointKind,
        saved: &Checkpoint,
    ) {
        let mut latest = self.traces.iter_mut().rev().take_while(|trace| trace.node == id);
        let attempt = latest.find(|trace| matches!(trace.deed, Deed::Attempt { .. }));
        if let Some(Trace { deed: Deed::Attempt { to, .. }, .. }) = attempt
            && kind != CheckpointKind::Start
        {
            *to = Some(saved.clone());
        }
    }

    pub(crate) fn trace_take_off(&mut self, id: NodeId, action: &Action) {
        let checkpointed = || keeps_history(self, self.node(id));
        match action {
            Action::Rig if checkpointed() => self.trace(id, Deed::Rig),
            Action::Archive => self.trace(id, Deed::Archive { checkpointed: checkpointed() }),
            _ => {}
        }
        if !self.wants_snapshots(self.node(id), action) {
            return;
        }
        let editor = self.editor_for(id);
        // Edits that overlap in one place cannot be told apart, so they make one.
        let overlapped = self.editing.values().copied().find(|&it| self.traces[it].node == editor);
        let index = overlapped.unwrap_or_else(|| {
            self.trace(editor, Deed::Edit { before: None, after: None, lost: false });
            self.traces.len() - 1
        });
        self.editing.insert(id, index);
    }

    pub(crate) fn trace_snapshot(&mut self, id: NodeId, side: Side, commit: &str) {
        let Some(&index) = self.editing.get(&id) else { return };
        match (&mut self.traces[index].deed, side) {
            (Deed::Edit { before, .. }, Side::Before) => drop(before.get_or_insert(commit.into())),
            (Deed::Edit { after, .. }, Side::After) => *after = Some(commit.into()),
            _ => {}
        }
    }

    pub(crate) fn trace_landing(&mut self, id: NodeId, outcome: &ActionOutcome) {
        if let Some(index) = self.editing.remove(&id)
            && let Deed::Edit { lost, after, .. } = &mut self.traces[index].deed
            && *outcome == ActionOutcome::Lost
        {
            (*lost, *after) = (true, None);
        }
    }

    fn editor_for(&self, id: NodeId) -> NodeId {
        let mut editor = id;
        for outer in self.lineage(self.node(id)) {
            editor = if shares_files(self, outer) { outer.id } else { editor };
            if outer.copy().is_some() {
                break;
            }
        }
        editor
    }

    fn trace(&mut self, node: NodeId, deed: Deed) {
        let held = |outer: &Node| Some((outer.id, outer.copy()?.base.clone()));
        let copy = self.lineage(self.node(node)).find_map(held);
        self.traces.push(Trace { node, copy, deed });
    }
}
