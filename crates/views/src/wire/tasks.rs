//! The board, and one task on it.

use lanework_runtime::{Cost, TaskState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Asked, Diff, Excerpt, Listing, Markdown, NodeState, TaskCounts};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BoardQuery {
    /// Only the tasks in this state.
    pub state: Option<TaskState>,
    /// How many of each state to pass over.
    pub offset: usize,
    /// The most of each state: 100 by default, and 1,000 at most.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Board {
    pub cursor: u64,
    /// The branch that tasks land on. Null in a run without tasks.
    pub target: Option<String>,
    pub gate: Option<String>,
    pub lanes: u32,
    /// How many rounds a task has before it is parked.
    pub rounds: u32,
    pub counts: TaskCounts,
    /// In their source's order.
    pub tasks: Listing<TaskCard>,
    /// What is wrong with the source.
    pub problems: Listing<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TaskCard {
    pub id: String,
    pub title: String,
    /// Null until it has begun.
    pub node: Option<u32>,
    pub state: TaskState,
    /// Null before it begins and after it ends.
    pub phase: Option<TaskPhase>,
    /// What it is doing or waiting for, or why it was parked or skipped.
    pub note: Option<String>,
    /// From 1, over all its tries. 0 until it has begun.
    pub round: usize,
    pub failed_rounds: usize,
    /// The tasks that must land first.
    pub after: Vec<String>,
    /// From 1, while it holds one.
    pub lane: Option<usize>,
    pub commit: Option<String>,
    /// Its latest check was red without the change and green with it.
    pub proved: bool,
    pub has_question: bool,
    #[serde(flatten)]
    pub cost: Cost,
    pub started_at: Option<i64>,
    pub elapsed_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskPhase {
    /// For a lane.
    Waiting,
    Scouting,
    Preparing,
    Building,
    Proving,
    Gating,
    Reviewing,
    Queued,
    /// The gate is red without its change too.
    Stalled,
    /// Its builder has a question.
    Blocked,
    Parked,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TaskDetail {
    pub cursor: u64,
    #[serde(flatten)]
    pub card: TaskCard,
    pub brief: Markdown,
    pub question: Option<Asked>,
    /// Its latest builder's summary.
    pub summary: Option<Markdown>,
    /// Why its builder gave no check.
    pub unproven_reason: Option<String>,
    /// The ref that holds its work until that lands.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub notes: Listing<String>,
    /// The latest, oldest first.
    pub rounds: Listing<TaskRound>,
    /// What it landed, or else its latest candidate.
    pub diff: Diff,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct TaskRound {
    /// From 1, over all its tries.
    pub number: usize,
    pub agents: Vec<RoundAgent>,
    pub proof: Option<Proof>,
    /// In its lane, and of the batches that it was in.
    pub gates: Vec<GateRun>,
    pub review_commands: Vec<CommandRun>,
    pub reviews: Vec<Review>,
    /// Why the round failed.
    pub setback: Option<Setback>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RoundAgent {
    pub node: u32,
    /// Such as `worker` or `reviewer`.
    pub role: String,
    pub model: Option<String>,
    pub state: NodeState,
    #[serde(flatten)]
    pub cost: Cost,
    pub elapsed_ms: u64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Proof {
    /// It was red without the change and green with it.
    pub holds: bool,
    /// Without the change.
    pub red: CommandRun,
    /// With it. Not run unless the other was red.
    pub green: Option<CommandRun>,
}

/// A command that Lanework ran itself.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CommandRun {
    pub command: String,
    /// Null if it ran out of time.
    pub exit: Option<i32>,
    pub passed: bool,
    pub output: Excerpt,
    /// The handle of all that it printed.
    pub log: String,
    pub ended_at: i64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GateRun {
    /// `base`, `lane`, `landing` or `final`.
    pub stage: String,
    pub commit: String,
    /// It ran with the base's gate files in place of the candidate's.
    pub with_base_gate: bool,
    #[serde(flatten)]
    pub run: CommandRun,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Review {
    pub node: u32,
    /// `reviewer` or `security`.
    pub role: String,
    pub passed: bool,
    pub summary: Markdown,
    pub findings: Listing<Finding>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Finding {
    /// `critical`, `major` or `minor`.
    pub severity: String,
    pub title: String,
    pub scenario: String,
    pub file: Option<String>,
    pub line: Option<u64>,
    pub quote: Option<String>,
    /// The candidate has no such file or line.
    pub missing: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Setback {
    /// `build`, `proof`, `gate`, `command`, `review`, `security`, `hook` or `landing`.
    pub stage: String,
    pub summary: String,
    pub output: Option<Excerpt>,
    /// The command that failed.
    pub run: Option<CommandRun>,
}
