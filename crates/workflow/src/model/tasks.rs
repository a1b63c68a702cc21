//! The `tasks` step, and what goes with it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Argument, Step};
use crate::template::{Expression, Template};

/// Works a task graph in lanes. What is `None` or empty here, after the flags, is for the charter
/// and LOOP.md to say. So is an argument that comes to `none` or to empty text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TasksStep {
    pub from: TaskSource,
    pub charter: Option<Argument>,
    /// The target branch.
    pub into: Option<Argument>,
    pub lanes: Option<Argument>,
    /// The last of them is the escalation's.
    pub rounds: Option<Argument>,
    /// A command, and so never templated.
    pub gate: Option<String>,
    /// A command that readies a checkout.
    pub setup: Option<String>,
    /// Commands that review each candidate before any agent does.
    pub reviewers: Vec<String>,
    /// Globs of the ignored files that each checkout is given.
    pub copy: Vec<String>,
    /// Paths of files that every agent is shown, committed or not.
    pub context: Vec<Argument>,
    pub push: bool,
    /// A worker may end the step by reporting that the plan behind its task does not hold.
    pub replan: bool,
    /// The longest that one gate, check or other command may run.
    pub command_timeout_ms: u64,
    /// The working time after which a task escalates.
    pub escalate_after_ms: u64,
    /// An agent step for each of [`Crew::ALL`], in that order.
    pub crew: Vec<Step>,
    /// Once all has landed, the gate runs on the target's tip at the `final` stage.
    #[serde(default)]
    pub final_gate: bool,
    /// The gate runs on the base even if there is no task to start.
    #[serde(default)]
    pub gate_base: bool,
    /// By the names that tasks give as their skills or their role hint.
    #[serde(default)]
    pub skills: BTreeMap<String, Skill>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skill {
    /// Guidance for the builder of a task that has it.
    pub prompt: Option<Template>,
    /// Such a task goes to the `senior`.
    pub senior: bool,
}

/// Reads a spec, and the state file beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpecStep {
    pub path: Argument,
    /// The id of the `value` step that gives each gate's checks. With one, the run keeps the spec's
    /// state file and progress log.
    pub checks: Option<String>,
    /// `--into`, which wins over the branch that the spec's name gives.
    pub into: Option<String>,
}

impl SpecStep {
    pub const GIVES: &[&str] = &[
        "path",
        "title",
        "goal",
        "text",
        "metrics",
        "branch",
        "slug",
        "issues",
        "tasks",
        "has_graph",
        "gate_iterations",
        "is_complete",
        "notes",
        "state_path",
        "progress_path",
    ];
}

/// What is said in the pull request that ends a run. Each is worked out once the steps are done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub title: Option<Argument>,
    pub goal: Option<Argument>,
    pub closes: Option<Argument>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskSource {
    /// The repository's board. `only` names tasks, in a list or between spaces or commas.
    Board { only: Option<Argument> },
    /// Comes to a list of `{id, title, brief, files, after}`.
    List(Expression),
}

/// The roles of the agents that work on a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Crew {
    Worker,
    Senior,
    Escalation,
    Reviewer,
    Security,
    Scout,
}

impl Crew {
    pub const ALL: [Crew; 6] =
        [Crew::Worker, Crew::Senior, Crew::Escalation, Crew::Reviewer, Crew::Security, Crew::Scout];

    pub fn name(self) -> &'static str {
        match self {
            Crew::Worker => "worker",
            Crew::Senior => "senior",
            Crew::Escalation => "escalation",
            Crew::Reviewer => "reviewer",
            Crew::Security => "security",
            Crew::Scout => "scout",
        }
    }

    /// Whether its edits become the candidate.
    pub fn builds(self) -> bool {
        matches!(self, Crew::Worker | Crew::Senior | Crew::Escalation)
    }
}

impl TasksStep {
    pub fn member(&self, role: Crew) -> Option<&Step> {
        self.crew.get(role as usize)
    }
}
