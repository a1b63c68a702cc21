//! Going back: what each step did to which files, where a run can be cut, and what is stale.

mod cut;
mod stale;
mod trace;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use cut::{Cut, Uncuttable};
pub use trace::{Deed, Trace};

use crate::{Change, Checkpoint, Errand, Node, NodeId, State};

/// Stored in journals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Before,
    #[default]
    After,
}

/// A run going back to one side of a step. Stored in journals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rewind {
    /// The runtime id of that step.
    pub label: String,
    pub side: Side,
    /// These leave the run, with all that is under them. Their spend stays.
    pub undone: Vec<NodeId>,
    /// The nodes around them, which go on: from the run inwards.
    pub reopened: Vec<NodeId>,
    /// What the branches among those had changed by then.
    pub sealed: Vec<(NodeId, Change)>,
    /// The checkpoint that the next one follows.
    pub checkpoint: Option<Checkpoint>,
    /// The folders that undone archives leave, from the run's archives.
    pub archives: Vec<PathBuf>,
    /// In the order that they are carried out.
    pub files: Vec<PutBack>,
    /// The ref that holds the workspace as it was.
    pub saved: Option<String>,
    pub errand: Errand,
}

/// One move towards the files of an earlier time. Stored in journals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PutBack {
    Checkpoint(Checkpoint),
    /// Takes these back, in the workspace or a private copy. They are oldest first.
    Edits {
        slot: Option<u32>,
        edits: Vec<Change>,
    },
    /// Brings back what is in one of the `archives`.
    Archive(PathBuf),
    /// Removes what a rig copied.
    Copied(String),
}

impl Rewind {
    /// Such as "just after review#2".
    pub fn point(&self) -> String {
        let side = if self.side == Side::Before { "before" } else { "after" };
        format!("just {side} {}", self.label)
    }
}

impl State {
    /// The rollback whose files have yet to be put back.
    pub fn unfinished_rewind(&self) -> Option<&Rewind> {
        self.rewinding.as_deref()
    }

    /// How often the run has gone back.
    pub fn rewinds(&self) -> u32 {
        self.rewinds
    }

    /// The run that this one began as a copy of.
    pub fn forked_from(&self) -> Option<&str> {
        self.forked_from.as_deref()
    }

    /// `node` and all that is under it, in the workflow's order.
    pub fn subtree<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        let mut pending = vec![node];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children.iter().rev().map(|&child| self.node(child)));
            Some(node)
        })
    }
}
