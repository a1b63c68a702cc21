//! Work that the engine hands to the dispatcher, and what comes back. Stored in journals.

use std::path::PathBuf;

use lanework_types::{Conversation, Exit, Failure, Spend};
use serde::{Deserialize, Serialize};

use crate::tasks::{Job, JobEnd};
use crate::{NodeId, SentinelAction};

/// A step has at most one action in flight. Each is safe to repeat after a crash, either as it is
/// or after the [`Action::Restore`] that the engine puts first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Checkpoint(CheckpointKind),
    /// Saves the watched files to a ref, then puts them back as they were at the checkpoint.
    Restore(Checkpoint),
    Rig,
    Call(Turn),
    /// Copies the step's outputs. If this is done `again`, some may be there already.
    Deliver {
        again: bool,
    },
    Archive,
    Command,
    Write,
    /// Fills the private copy `slot` with the files around the node, and with its own earlier edits.
    /// A copy that `merges` is a writer's.
    Fork {
        slot: u32,
        merges: bool,
    },
    /// Saves the node's private copy, which frees its slot.
    Seal,
    /// Works out what the files would be with the edits of these branches.
    Merge {
        branches: Vec<NodeId>,
    },
    /// Makes that so.
    Apply(Change),
    /// Fails while any of these conflicts is unresolved.
    Resolve(Vec<Conflict>),
    /// Part of the work of a `tasks` step.
    Job(Job),
    Sentinels(SentinelAction),
}

impl Action {
    /// Whether it runs a program, and so can take any time and be cancelled.
    pub fn runs_programs(&self) -> bool {
        match self {
            Action::Rig | Action::Call(_) | Action::Command | Action::Deliver { .. } => true,
            Action::Job(job) => job.runs_programs(),
            Action::Sentinels(action) => *action != SentinelAction::Load,
            _ => false,
        }
    }
}

/// Where a prompt goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// The step's prompt, in a new conversation.
    Fresh,
    /// The step's prompt, after an earlier step's conversation.
    Continue(Conversation),
    /// The prompt that keeps the step's own conversation going.
    Extend(Conversation),
    /// Picks the step's own conversation up after a usage limit cut it off.
    GoOn(Conversation),
    /// The same after a sentinel did, and a person overruled it.
    Proceed(Conversation),
    /// Tells the agent what is wrong with its result.
    Repair { conversation: Option<Conversation>, reason: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckpointKind {
    /// Before an attempt, when no other checkpoint is known to match the workspace.
    Start,
    RigSetup,
    Completed,
    Error,
    /// After an attempt that a halt cut off.
    Exit,
    /// After one that a client skipped.
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub commit: String,
    /// How many of the run's watched glob lists it covers. It says nothing about other files.
    pub watched: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActionOutcome {
    Checkpointed(Checkpoint),
    /// `rescued` names the ref that holds the edits that were undone.
    Restored {
        rescued: Option<String>,
    },
    /// The rig may have left `background` processes, which live as long as the step and the session.
    Rigged {
        background: bool,
    },
    Called(Box<CallEnd>),
    Delivered {
        files: usize,
    },
    Archived {
        moved: Vec<String>,
        unmoved: Vec<Unmoved>,
    },
    Ran(CommandEnd),
    Wrote {
        path: String,
    },
    /// `folder` is where in the slot the work is done.
    Forked {
        folder: PathBuf,
        base: String,
    },
    /// `discarded` names the first few files that a reader changed.
    Sealed {
        tip: String,
        discarded: Vec<String>,
    },
    Merged {
        change: Change,
        conflicts: Vec<Conflict>,
    },
    Applied {
        conflicts: Vec<Conflict>,
    },
    Resolved,
    Job(Box<JobEnd>),
    /// The sentinels did what was asked.
    Watched,
    Failed(Failure),
    Cancelled,
    /// The runtime died before it learned the outcome.
    Lost,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallEnd {
    pub ending: CallEnding,
    pub spend: Spend,
    pub conversation: Option<Conversation>,
    pub context_exceeded: bool,
    pub exit: Option<Exit>,
    /// The reply, in a workflow whose steps can read it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// For a step with a schema: the result that meets it, or why there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Result<serde_json::Value, String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandEnd {
    pub ending: CallEnding,
    pub exit: Exit,
    /// Bounded. The whole of both is in `log`.
    pub stdout: String,
    pub stderr: String,
    pub log: PathBuf,
}

/// The way from one snapshot to another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub from: String,
    pub to: String,
}

/// A file that two writers disagree on. It holds markers, or else the other side is `beside` it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conflict {
    pub path: String,
    pub branch: Option<String>,
    pub beside: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallEnding {
    Success,
    Failed(Failure),
    Cancelled,
}

/// A file that could not be archived.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unmoved {
    pub path: String,
    pub error: String,
}
