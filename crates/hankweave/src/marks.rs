//! The checkpoints that a client can list and go back to.

use lanework_engine::{Checkpoint, CheckpointKind, NodeId};

use crate::history::Status;
use crate::shapes::{Object, Time, object};

pub(crate) struct Mark {
    pub node: NodeId,
    /// The index of the run that made it.
    pub run: usize,
    pub codon_id: String,
    pub codon_name: String,
    pub kind: CheckpointKind,
    pub checkpoint: Checkpoint,
    /// Of the attempt that it is from.
    pub status: Status,
    pub at: Time,
    /// No rollback has gone back past it.
    pub stands: bool,
}

impl Mark {
    pub fn listed(&self) -> Object {
        object! {
            "codonId": self.codon_id,
            "codonName": self.codon_name,
            "checkpointType": type_name(self.kind),
            "sha": self.checkpoint.commit,
            "status": self.status,
            "timestamp": self.at,
        }
    }
}

pub(crate) fn type_name(kind: CheckpointKind) -> &'static str {
    match kind {
        CheckpointKind::Start => "start",
        CheckpointKind::RigSetup => "rig-setup",
        CheckpointKind::Completed => "completed",
        CheckpointKind::Error => "error",
        CheckpointKind::Exit => "exit",
        CheckpointKind::Skipped => "skipped",
    }
}
