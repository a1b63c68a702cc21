//! One step, what it said and printed, and the plans that steps wrote.

use lanework_runtime::Cost;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Asked, Diff, Excerpt, GraphKind, Listing, Markdown, NodeState};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StepDetail {
    pub cursor: u64,
    pub node: u32,
    /// The runtime id, such as `review#2`, which a fork names.
    pub id: String,
    pub name: String,
    pub kind: GraphKind,
    pub state: NodeState,
    /// Why it failed, was skipped or was cut short.
    pub note: Option<String>,
    /// A rollback took it out of the run.
    pub undone: bool,
    pub parent: Option<u32>,
    pub task: Option<String>,
    pub model: Option<String>,
    pub attempts: u32,
    #[serde(flatten)]
    pub cost: Cost,
    pub started_at: i64,
    pub elapsed_ms: u64,
    /// Its latest question, and the answer once there is one.
    pub question: Option<Asked>,
    pub answer: Option<String>,
    /// What a `value` step came to, as indented JSON.
    pub value: Option<Excerpt>,
    /// The path that a `write` step wrote.
    pub wrote: Option<String>,
    /// Its latest calls of an agent or runs of a command, oldest first.
    pub calls: Listing<Call>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Call {
    /// From 1, over all the step's attempts.
    pub number: u32,
    pub attempt: u32,
    pub kind: CallKind,
    /// `running`, `unfinished` if it was cut off, `done` or `failed`.
    pub state: NodeState,
    pub failure: Option<String>,
    pub model: Option<String>,
    pub started_at: i64,
    pub elapsed_ms: u64,
    #[serde(flatten)]
    pub cost: Cost,
    /// Null for a command, and when `prompt_note` says why.
    pub prompt: Option<Excerpt>,
    pub system_prompt: Option<Excerpt>,
    pub prompt_note: Option<String>,
    /// The agent's last words.
    pub text: Option<Markdown>,
    /// Its structured result, as indented JSON.
    pub result: Option<Excerpt>,
    pub command: Option<String>,
    /// Such as "exit code 2".
    pub exit: Option<String>,
    pub stdout: Option<Excerpt>,
    pub stderr: Option<Excerpt>,
    /// The handle of all that the command printed.
    pub log: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    /// The step's prompt.
    Prompt,
    /// The conversation is kept going, or picked up again.
    Continuation,
    /// The agent is told what is wrong with its result.
    Repair,
    Command,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TranscriptQuery {
    /// Only entries with a higher `seq`.
    pub after: u64,
    /// 200 by default, and 1,000 at most.
    pub limit: Option<usize>,
    /// Give the last that fit, rather than the first.
    pub newest: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Transcript {
    /// Oldest first.
    pub entries: Vec<TranscriptEntry>,
    /// How many the step has in all.
    pub total: usize,
    /// The `after` of the next page.
    pub cursor: u64,
    /// The next page has some already.
    pub more: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TranscriptEntry {
    pub seq: u64,
    pub time: i64,
    /// The `number` of the latest call to have begun, or 0.
    pub call: u32,
    pub kind: EntryKind,
    /// A tool's name, a stream's (`stdout` or `stderr`), a file's path or a sentinel's id.
    pub name: Option<String>,
    /// What pairs a tool's use with its result.
    pub tool_id: Option<String>,
    /// A tool's use in a few words.
    pub summary: Option<String>,
    /// For a tool's use, its input as indented JSON.
    pub body: Excerpt,
    pub is_error: bool,
    pub duration_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Thinking,
    Message,
    ToolUse,
    ToolResult,
    /// A line that a command or a rig printed.
    Output,
    /// A watched file, as a step found it or as a tool left it.
    File,
    /// From the harness, the runtime or a sentinel.
    Notice,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LogQuery {
    /// In bytes.
    pub offset: u64,
    /// In bytes: 64 KiB by default, and 1 MiB at most.
    pub limit: Option<usize>,
    /// Give the end of the log, whatever the `offset`.
    pub newest: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LogPage {
    /// The file's name.
    pub name: String,
    pub text: String,
    /// Where `text` starts, and the size of the whole, in bytes.
    pub offset: u64,
    pub size: u64,
    /// The `offset` of the next page, if there is one.
    pub next: Option<u64>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Plans {
    pub cursor: u64,
    /// Empty if no step has written a `plan.md`.
    pub plans: Listing<Plan>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Plan {
    /// Under the workspace.
    pub path: String,
    /// As the last round left it.
    pub text: Markdown,
    /// Why its rounds have no text or diff, if that is so.
    pub note: Option<String>,
    /// The latest, oldest first.
    pub rounds: Listing<PlanRound>,
}

/// A draft of a plan, or a review of it with the revision that followed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PlanRound {
    /// Such as "Draft", "Round 2" or "Revision".
    pub label: String,
    pub time: i64,
    /// The nodes of the step that judged the plan, and of the one that edited it.
    pub arbiter: Option<u32>,
    pub editor: Option<u32>,
    pub verdict: Option<String>,
    /// The arbiter found nothing substantive.
    pub clean: bool,
    pub issues: Listing<PlanIssue>,
    /// The editor's rulings on what no arbiter raised, such as a person's notes.
    pub dispositions: Listing<Disposition>,
    /// The plan as the round left it.
    pub text: Option<Markdown>,
    pub diff: Diff,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PlanIssue {
    pub severity: String,
    pub substantive: bool,
    pub text: Markdown,
    pub disposition: Option<Disposition>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Disposition {
    pub accepted: bool,
    pub reason: Markdown,
}
