//! What a run has done, as the state file and the progress log need it. Times are Unix milliseconds.

use jiff::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub started_ms: i64,
    /// Every task that the run knows, remediation too.
    pub tasks: Vec<TaskRecord>,
    pub gates: Vec<GateRecord>,
    pub completed_ms: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TaskRecord {
    pub id: String,
    pub title: String,
    pub brief: String,
    pub is_doc: bool,
    pub after: Vec<String>,
    pub standing: Standing,
    /// Why it is parked or skipped.
    pub reason: Option<String>,
    pub started_ms: Option<i64>,
    /// Each time that a builder finished.
    pub built_ms: Vec<i64>,
    /// This run's, without those that the state file already had.
    pub reviews: Vec<ReviewRecord>,
    pub landed_ms: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Pending,
    Working,
    Landed,
    Parked,
    Skipped,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReviewRecord {
    pub at_ms: i64,
    pub passed: bool,
    pub findings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GateRecord {
    pub at_ms: i64,
    /// The names of checks.
    pub passed: Vec<String>,
    pub failed: Vec<String>,
    /// The ids of the tasks that it added.
    pub remediation: Vec<String>,
    /// The user's, if they were asked.
    pub decision: Option<String>,
}

impl GateRecord {
    pub(super) fn has_passed(&self) -> bool {
        self.failed.is_empty() && !self.passed.is_empty()
    }
}

pub(super) fn timestamp(ms: i64) -> Timestamp {
    Timestamp::from_millisecond(ms).unwrap_or_default()
}

pub(super) fn iso(ms: i64) -> String {
    timestamp(ms).strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}
