//! The list of runs, and the first screen of one.

use std::path::PathBuf;

use lanework_runtime::{Cost, RunState};
use lanework_types::Usd;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Listing, Markdown, Narrated, SpendPoint};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunQuery {
    /// Only runs older than the one with this id.
    pub before: Option<String>,
    /// 50 by default, and 200 at most.
    pub limit: Option<usize>,
    /// Only runs that were started from the current directory.
    pub here: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RunList {
    /// Newest first.
    pub runs: Vec<RunRow>,
    /// The `before` of the next page, if there is one.
    pub next: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RunRow {
    pub run: String,
    /// The workflow's name, or its file's if the run cannot be read.
    pub name: String,
    /// Where it was started.
    pub cwd: PathBuf,
    /// That is the current directory.
    pub here: bool,
    /// No agent ran, and the costs are the script's.
    pub rehearsed: bool,
    pub forked_from: Option<String>,
    /// Null if it cannot be read, when `problem` says why.
    pub state: Option<RunState>,
    pub problem: Option<String>,
    /// Why a run that is neither running nor done is so.
    pub reason: Option<String>,
    pub started_at: Option<i64>,
    pub updated_at: Option<i64>,
    pub elapsed_ms: u64,
    #[serde(flatten)]
    pub cost: Cost,
    pub max_cost_usd: Option<Usd>,
    pub steps: StepCounts,
    pub tasks: TaskCounts,
    pub open_questions: usize,
    /// As in its overview.
    pub behind: u64,
}

/// What landed, what needs a person and what it cost. Its size does not grow with the run's.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Overview {
    /// The record of the journal that this is as of. Events go on from here.
    pub cursor: u64,
    /// How many later records it does not show yet: about a second's worth of a run that is live or has crashed.
    pub behind: u64,
    #[serde(flatten)]
    pub headline: Headline,
    pub state: RunState,
    /// Why a run that is neither running nor done is so.
    pub reason: Option<String>,
    /// A running run has been told to halt, and has not yet.
    pub halting: Option<Halting>,
    /// The last word of a run that is done.
    pub message: Option<Markdown>,
    /// The open ones, oldest first.
    pub questions: Listing<Asked>,
    /// What else needs a person.
    pub needs: Listing<Need>,
    /// Empty unless the run is.
    pub running: Listing<Running>,
    pub steps: StepCounts,
    /// Those that apply now.
    pub controls: Vec<ControlName>,
    pub directory: PathBuf,
}

/// What is so of a run whether or not it is live.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Headline {
    pub run: String,
    pub name: String,
    pub description: Option<String>,
    pub workflow: PathBuf,
    /// Where it was started.
    pub cwd: PathBuf,
    /// No agent ran, and the costs are the script's.
    pub rehearsed: bool,
    pub forked_from: Option<String>,
    pub started_at: Option<i64>,
    /// The time of the record at the cursor.
    pub updated_at: Option<i64>,
    /// For how long it has been live, over all its sessions.
    pub elapsed_ms: u64,
    #[serde(flatten)]
    pub cost: Cost,
    pub max_cost_usd: Option<Usd>,
    pub max_time_ms: Option<u64>,
    /// Dearest first.
    pub models: Listing<ModelSpend>,
    /// Oldest first. The last is the run's cost.
    pub series: Vec<SpendPoint>,
    /// The branch that tasks land on. Null in a run without tasks.
    pub target: Option<String>,
    pub tasks: TaskCounts,
    /// Newest first.
    pub landed: Listing<Landed>,
    /// The last few events that are progress or more, oldest first.
    pub recent: Vec<Narrated>,
    pub pull_request: Option<String>,
    /// The path of the account of its tasks, which is written whenever the run ends or stops.
    pub closeout: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Halting {
    Draining,
    Pausing,
    Stopping,
}

/// The `action` of a control.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ControlName {
    Pause,
    Drain,
    Stop,
    Resume,
    Fork,
}

/// An open question.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Asked {
    /// What an answer names it by.
    pub id: String,
    pub node: u32,
    /// The task that it is about.
    pub task: Option<String>,
    pub text: Markdown,
    /// Any text is an answer if there are none.
    pub choices: Vec<String>,
    pub default: Option<String>,
    pub asked_at: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Need {
    pub kind: NeedKind,
    pub text: String,
    /// The step or the task to look at.
    pub node: Option<u32>,
    pub task: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NeedKind {
    Failure,
    /// A cap on money or time is spent. Resume with a higher one.
    Budget,
    /// A task is parked. Its question has the task's id.
    Parked,
    /// The workflow asked for a person, or tasks cannot land.
    Attention,
    /// The run's runtime died.
    Crashed,
    /// The run is at rest with answers that it has not read. Resume it.
    Answered,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Landed {
    pub task: String,
    pub node: u32,
    pub title: String,
    pub commit: String,
    /// Its check was red without the change and green with it.
    pub proved: bool,
    pub landed_at: i64,
    #[serde(flatten)]
    pub cost: Cost,
}

/// An agent, a command or a job that is at work.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Running {
    pub node: u32,
    /// Such as `review#2` or `TASK-7 worker`.
    pub name: String,
    pub task: Option<String>,
    /// Such as "working" or "running the gate".
    pub doing: String,
    pub model: Option<String>,
    pub started_at: i64,
    /// The last thing that it did or said, and when.
    pub activity: Option<String>,
    pub activity_at: Option<i64>,
    #[serde(flatten)]
    pub cost: Cost,
}

/// Of the steps that have begun and hold no others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StepCounts {
    pub running: usize,
    /// Those that began and did not end, in a run that is not live.
    pub unfinished: usize,
    pub done: usize,
    pub failed: usize,
    pub skipped: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TaskCounts {
    pub total: usize,
    pub pending: usize,
    pub running: usize,
    pub queued: usize,
    pub landed: usize,
    pub parked: usize,
    pub skipped: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ModelSpend {
    /// As the workflow or the flag wrote it.
    pub model: String,
    #[serde(flatten)]
    pub cost: Cost,
}
