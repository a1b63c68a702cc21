//! The parts of the model that no hank has.

use std::collections::BTreeMap;

use lanework_models::Model;
use lanework_types::McpServer;
use serde::{Deserialize, Serialize};

use super::{PullRequest, Step};
use crate::template::{Expression, Template};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Native {
    pub workspace: Workspace,
    /// In the order that the file declares them.
    pub inputs: Vec<Input>,
    pub outputs: Outputs,
    /// The most agents that may be live at once.
    pub max_agents: u32,
    /// Nobody chose `max_agents`, so it gives way to the lanes of a `tasks` step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub max_agents_yields: bool,
    /// Globs of the files that checkpoints hold from the start.
    pub checkpointed: Vec<String>,
    /// `None` unless the run is to open one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequest>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Workspace {
    /// The directory that the run was started from. It is the user's, so it is never restored.
    #[default]
    Here,
    /// A folder of the run's own, as a hank has.
    Fresh,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    pub value: Argument,
}

/// A value that a workflow spells out or works out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    Literal(serde_json::Value),
    Text(Template),
    /// Written as one `{{ … }}` and nothing else, so it keeps its type.
    Computed(Expression),
}

pub type Outputs = BTreeMap<String, Argument>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// The step works in a private copy, and its edits are discarded.
    Read,
    #[default]
    Write,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentExtras {
    /// By default the step's id.
    pub role: Option<String>,
    /// As `--agent` would name it. That flag wins.
    pub harness: Option<String>,
    pub effort: Option<String>,
    pub access: Access,
    pub view: View,
    /// The JSON Schema of the step's result.
    pub result: Option<serde_json::Value>,
    /// What must hold of a result beyond its schema.
    pub expect: Vec<Expectation>,
    /// The id of the agent step whose latest conversation this goes on with.
    pub continues: Option<String>,
    /// Set over the step's literal `env`.
    pub env: BTreeMap<String, Template>,
    /// The models to move down when the step's own is at a limit or out of service.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fallback: Vec<Fallback>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub mcp: BTreeMap<String, McpServer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fallback {
    pub model: Model,
    pub harness: Option<String>,
}

/// A model that a step can run on, and what runs it.
#[derive(Clone, Copy, Debug)]
pub struct Casting<'a> {
    pub model: &'a Model,
    pub harness: &'a Option<String>,
}

impl Casting<'_> {
    /// Names whoever pays, since a usage limit is theirs and not one step's.
    pub fn account(&self) -> String {
        format!("{} at {}", self.harness.as_deref().unwrap_or("an agent"), self.model.provider)
    }
}

/// Which files a reader is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    #[default]
    Workspace,
    /// The repository at a revision.
    At(Template),
    /// Only the files that these globs match, ignored or not.
    Only(Vec<Template>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    /// Sees the step's `result`.
    pub that: Expression,
    /// What the agent is told when it does not hold.
    pub otherwise: Template,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunStep {
    /// Never templated.
    pub command: String,
    pub env: BTreeMap<String, Template>,
    pub stdin: Option<Template>,
    pub access: Access,
    /// If it is cut off, a person is asked before it runs again.
    pub once: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WriteStep {
    /// Under the workspace.
    pub path: Template,
    pub text: Template,
    pub append: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AskStep {
    pub text: Template,
    /// Any text is an answer if there are none.
    pub choices: Vec<String>,
    pub default: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StopStep {
    pub stop: StopAs,
    pub message: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopAs {
    Done,
    Failed,
    /// A person is needed. Resuming goes on after the step.
    Person,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParallelStep {
    pub steps: Vec<Step>,
    /// Writers all work in the one workspace, at the author's risk.
    pub shared: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForEachStep {
    pub items: Expression,
    /// Another name for `item`, which nested steps still see.
    pub name: Option<String>,
    pub limit: u32,
    pub steps: Vec<Step>,
    pub shared: bool,
}

/// Another workflow, whose steps are inlined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UseStep {
    /// Worked out in the caller's scope.
    pub given: Vec<Input>,
    /// For the inputs not given: worked out in order, each seeing the `inputs` so far.
    pub defaults: Vec<Input>,
    pub steps: Vec<Step>,
    pub outputs: Outputs,
}
