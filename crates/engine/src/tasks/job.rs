//! The actions of a shift, and what comes back. Stored in journals.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Terms, Ticket};
use crate::NodeId;

/// Each is safe to repeat as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// Works out the terms, and checks that nothing will need a prompt. Once a session.
    Convene,
    /// Reads the tasks from their source.
    Survey,
    /// Asks hosted CI about a pushed commit.
    Poll { commit: String },

    /// Fills the task's lane with its work so far, on its old base or else on the target's tip.
    Prepare { onto_tip: bool },
    /// Pins the edits of a builder that was cut off, and leaves them in the lane.
    Save,
    /// Makes the candidate of all that the lane holds.
    Capture,
    /// Runs the builder's check without the change, and with it.
    Prove,
    /// Runs the review command with this index.
    Consult { index: usize },
    /// Checks the lines that a reviewer cited, and whether it edited anything.
    Weigh,

    /// Runs the gate on `at`, or else on the target's tip. If `at` has other gate files than
    /// `against`, it must also pass with those.
    Gate { stage: Stage, at: Option<Tip>, against: Option<String> },
    /// Makes a commit for each task, one on another, on the target's tip.
    Compose { tasks: Vec<NodeId> },
    /// Moves the target to the last of the batch's first `count` pieces.
    Land { count: usize },

    /// A `spec` step's.
    ReadSpec,
    /// The run's own, once its steps are done: opens its pull request, unless there is one.
    Propose,
}

impl Job {
    /// Whether it may run the user's commands or reach a remote.
    pub(crate) fn runs_programs(&self) -> bool {
        !matches!(self, Job::ReadSpec | Job::Save | Job::Capture | Job::Weigh)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobEnd {
    Convened(Arc<Terms>),
    Surveyed(Survey),
    Polled {
        verdict: CiVerdict,
        run: Evidence,
    },
    /// `files` is the task's work on `base`, and `conflicts` are those of them that hold markers.
    Prepared {
        base: Tip,
        files: Tip,
        conflicts: Vec<String>,
    },
    Saved {
        files: Tip,
    },
    Captured(Candidate),
    Proved(Proof),
    Consulted(Evidence),
    /// `missing` are the indexes of the findings that cite what is not there.
    Weighed {
        missing: Vec<usize>,
        notes: Vec<String>,
    },
    Gated {
        at: Tip,
        run: Evidence,
    },
    Composed(Composed),
    Landed {
        notes: Vec<String>,
    },
    /// The target, or its remote, is no longer where the batch was composed.
    Moved,
    /// The user's checkout is in the way, so the gated commits are on `branch`.
    Blocked {
        reason: String,
        branch: String,
    },
    SpecRead(Arc<serde_json::Value>),
    /// `None` if the branch has nothing to merge.
    Proposed {
        url: Option<String>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tip {
    pub commit: String,
    pub tree: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Base,
    Lane,
    Landing,
    Final,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Stage::Base => "base",
            Stage::Lane => "lane",
            Stage::Landing => "landing",
            Stage::Final => "final",
        }
    }
}

/// What has changed since the last survey.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Survey {
    pub tip: String,
    /// New or edited, in their source's order.
    pub tickets: Vec<Ticket>,
    /// No longer to be worked on.
    pub withdrawn: Vec<String>,
    /// What is wrong with the source, and which of its tasks are left alone and why.
    pub problems: Option<Vec<String>>,
    pub left: Option<Vec<(String, String)>>,
}

/// A command that the runtime ran itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub command: String,
    /// `None` if it ran out of time.
    pub exit: Option<i32>,
    pub output: String,
    /// `output` is only a part of what `log` holds.
    pub cut: bool,
    pub log: PathBuf,
    /// It ran with the base's gate files in place of the candidate's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub with_base_gate: bool,
}

impl Evidence {
    pub fn passed(&self) -> bool {
        self.exit == Some(0)
    }

    /// Whether it ran and said no, which a command that hangs or cannot be found does not.
    pub fn refused(&self) -> bool {
        !matches!(self.exit, None | Some(0 | 126 | 127))
    }

    /// Such as "`make test` exited with 2".
    pub fn summary(&self) -> String {
        let command = lanework_types::text::one_line(&self.command, 200);
        let files = if self.with_base_gate { ", run with the base's gate files," } else { "" };
        match self.exit {
            Some(code) => format!("`{command}`{files} exited with {code}"),
            None => format!("`{command}`{files} ran out of time"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Candidate {
    pub tip: Tip,
    /// How many files it changes.
    pub changed: usize,
    /// Why it needs a security review.
    pub guarded: Vec<String>,
    /// The files of a conflict that still hold its markers.
    pub unresolved: Vec<String>,
    /// The builder's `red_commit`, if the lane has such a commit.
    pub red_commit: Option<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    pub red: Evidence,
    /// Not run unless `red` was.
    pub green: Option<Evidence>,
}

impl Proof {
    /// Whether the check was red without the change and green with it.
    pub fn holds(&self) -> bool {
        self.red.refused() && self.green.as_ref().is_some_and(Evidence::passed)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Composed {
    /// Where the target was.
    pub from: String,
    /// What the pieces are on: that, or with a push what the remote has added to it.
    pub onto: Tip,
    pub pieces: Vec<Piece>,
    /// A task that clashes only with a piece is in neither list, and stays queued.
    pub returned: Vec<(NodeId, Return)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub task: NodeId,
    pub tip: Tip,
    /// The commit also marks the task done on the board. If not, its file is updated in place.
    pub with_board: bool,
}

/// Why a task leaves the queue without a gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Return {
    Conflict(Vec<String>),
    /// By a commit hook, with this output.
    Refused(String),
    /// The target has it already, as this commit.
    Contained(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CiVerdict {
    Pending,
    Green,
    Red,
}
