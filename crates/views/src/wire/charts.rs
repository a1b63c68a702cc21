//! The graph, the timeline and the spend.

use lanework_runtime::Cost;
use lanework_types::Usd;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Listing, ModelSpend, NodeState, SpendPoint};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GraphQuery {
    /// The node to start from. By default the run, which is 0.
    pub node: u32,
    /// Gives that node's children in order from this `index`. Without it, the running and the
    /// failed are chosen first, and then the latest.
    pub offset: Option<usize>,
    /// The most rounds, items or tasks of one step: 30 by default, and 200 at most.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Graph {
    pub cursor: u64,
    pub root: GraphNode,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GraphNode {
    /// What opens it, or pages its children. Null until it has begun.
    pub node: Option<u32>,
    /// The runtime id, such as `review#2`, which a fork names. For a task, its id.
    pub id: String,
    /// What to call it: a step's name, "round 2", an item's value or a task's title.
    pub name: String,
    pub kind: GraphKind,
    /// Its place among its parent's children, from 0.
    pub index: usize,
    pub state: NodeState,
    /// Why it failed, was skipped or was cut short, or what a task is doing.
    pub note: Option<String>,
    /// It failed, and the run went on.
    pub ignored: bool,
    /// The task that it is, or is an agent of.
    pub task: Option<String>,
    pub model: Option<String>,
    pub attempts: u32,
    /// With all that it holds.
    #[serde(flatten)]
    pub cost: Cost,
    pub started_at: Option<i64>,
    pub elapsed_ms: u64,
    /// Its children may run side by side. Otherwise each follows the one before.
    pub concurrent: bool,
    /// The most rounds of a loop, the items of a `for_each` or the tasks of a `tasks`, once known.
    pub planned: Option<usize>,
    /// How many of all its children have ended, and how many of those failed.
    pub ended: usize,
    pub failed: usize,
    /// In order. A loop or a `for_each` with no round yet has its steps, as pending.
    pub children: Listing<GraphNode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GraphKind {
    /// The whole run.
    Workflow,
    Agent,
    /// A command.
    Run,
    Write,
    Ask,
    Value,
    Stop,
    Spec,
    /// Steps in order, as one step.
    Steps,
    Parallel,
    Use,
    Loop,
    /// One iteration of a loop.
    Round,
    ForEach,
    Item,
    Tasks,
    Task,
    /// The landing queue of a `tasks` step, or what watches its board.
    Duty,
    /// A step that an edit has taken out of the workflow.
    Removed,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TimelineQuery {
    /// Only what overlaps these times, which is then merged less.
    pub from: Option<i64>,
    pub to: Option<i64>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Timeline {
    pub cursor: u64,
    /// The latest times for which the run was live, oldest first. Nothing happens between them.
    pub sessions: Listing<SessionSpan>,
    pub rows: Listing<TimelineRow>,
    /// The latest, oldest first.
    pub marks: Listing<Mark>,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct SessionSpan {
    pub start: i64,
    /// For one that is `live`, the time of its latest record.
    pub end: i64,
    pub live: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TimelineRow {
    pub kind: RowKind,
    /// Such as "Lane 2".
    pub label: String,
    /// Oldest first. They do not overlap.
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RowKind {
    /// Steps outside tasks, in as many rows as ran at once.
    Steps,
    Lane,
    /// Reviews hold no lane.
    Review,
    /// The gates of the bare tip and of batches.
    Gate,
    /// Composing and landing.
    Queue,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Span {
    pub kind: SpanKind,
    pub label: String,
    pub task: Option<String>,
    pub node: u32,
    pub start: i64,
    /// For one that is running, the time of the latest record.
    pub end: i64,
    pub outcome: SpanOutcome,
    /// How many spans it stands for. A merged one has the kind and node of its longest, and the worst outcome.
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpanKind {
    Agent,
    Command,
    Prepare,
    Build,
    Proof,
    Gate,
    Review,
    Compose,
    Land,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SpanOutcome {
    Passed,
    Interrupted,
    Failed,
    Running,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Mark {
    pub kind: MarkKind,
    pub time: i64,
    pub label: String,
    pub task: Option<String>,
    pub node: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MarkKind {
    Landed,
    Asked,
    Answered,
    Parked,
    RolledBack,
    Forked,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Spending {
    pub cursor: u64,
    #[serde(flatten)]
    pub cost: Cost,
    pub max_cost_usd: Option<Usd>,
    /// In a fork, what had been spent before it, which is no part of its cost.
    pub inherited_cost_usd: Option<Usd>,
    /// Oldest first. The last is the run's cost.
    pub series: Vec<SpendPoint>,
    /// Dearest first. They add up to the run's cost.
    pub models: Vec<ModelSpend>,
    /// Dearest first. They add up to the run's cost.
    pub parts: Vec<SpendPart>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SpendPart {
    pub kind: PartKind,
    /// A step's plain id or a task's id. Empty for the other kinds.
    pub id: String,
    pub label: String,
    /// The task, or the step's latest run.
    pub node: Option<u32>,
    /// How many runs of steps it adds up.
    pub count: usize,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PartKind {
    Step,
    Task,
    /// All that rollbacks took out of the run.
    Undone,
    /// All the cheaper parts together.
    Rest,
}
