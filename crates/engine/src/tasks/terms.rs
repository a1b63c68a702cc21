//! What a shift is given to work from. Stored in journals.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The settings after every layer. What came from the user's files is frozen once a task has begun.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    /// The top of the user's checkout.
    pub repository: PathBuf,
    /// The folder that holds the lanes.
    pub pool: PathBuf,
    pub target: String,
    pub lanes: u32,
    pub rounds: u32,
    pub gate: String,
    pub setup: Option<String>,
    pub copy: Vec<String>,
    pub reviewers: Vec<String>,
    pub push: bool,
    pub ci: Option<Ci>,
    pub gate_files: Vec<String>,
    pub guarded_paths: Vec<String>,
    /// Every candidate needs a security review.
    pub guarded_tier: bool,
    /// Names, and the commands that hold them.
    pub mutexes: Vec<(String, String)>,
    /// The task that may start on a red base.
    pub baseline_red: Option<String>,
    /// Milliseconds since the Unix epoch, after which no lane is given out.
    pub deadline_ms: Option<i64>,
    pub guidance: Vec<Guidance>,
    /// The board's folder and settings under the repository, where no candidate's edits count.
    pub board_paths: Vec<String>,
    /// The board is the GitHub issues that have this label.
    pub github_label: Option<String>,
    pub charter: Option<FrozenCharter>,
    /// Of LOOP.md as it was read, if there was one.
    pub loop_digest: Option<String>,
    pub closeout: PathBuf,
    pub loop_number: u32,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ci {
    /// Holds `{sha}`.
    pub command: String,
    pub patience_ms: u64,
}

/// Text that every agent is shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guidance {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrozenCharter {
    pub path: PathBuf,
    pub sha256: String,
    pub text: String,
}

/// A task as its source describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ticket {
    pub id: String,
    pub title: String,
    pub brief: String,
    /// The tickets that must land first.
    pub after: Vec<String>,
    /// Tickets that share one of these, or a folder and a file in it, never run together.
    pub files: Vec<String>,
    /// Lower goes first.
    pub rank: u32,
    pub senior: bool,
    /// It may start on a red base, as the `baseline-red` task does.
    pub mends_base: bool,
    /// Why it cannot start until a person mends its source.
    pub snag: Option<String>,
    /// Its file on the board.
    pub path: Option<PathBuf>,
    /// The issue that it is, such as `#12`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closes: Option<String>,
    /// It is documentation, which is neither proved nor reviewed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub gated_only: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<String>,
    /// What reviewers found before this run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<String>,
}

impl Ticket {
    pub(crate) fn overlaps(&self, other: &Ticket) -> bool {
        fn parts(path: &str) -> impl Iterator<Item = &str> {
            path.split('/').filter(|part| !matches!(*part, "" | "."))
        }
        let nests = |a: &str, b: &str| parts(a).zip(parts(b)).all(|(a, b)| a == b);
        self.files.iter().any(|own| other.files.iter().any(|theirs| nests(own, theirs)))
    }
}
