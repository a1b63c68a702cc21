//! A workflow that has passed every check, whichever kind of file it came from.
//!
//! Runs store this in their journals, so its JSON form only ever gains optional fields and new
//! variants. Every path in it is absolute, except those under the workspace.

mod native;
mod tasks;

use std::collections::BTreeMap;
use std::path::PathBuf;

use lanework_models::{Declared, Model};
use lanework_types::Usd;
use serde::{Deserialize, Serialize};

pub use self::native::*;
pub use self::tasks::*;
use crate::template::{Expression, Template};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    pub name: String,
    pub description: Option<String>,
    pub file: PathBuf,
    /// The SHA-256 of the file's bytes, in hex.
    pub digest: String,
    /// Goes before every step's own system prompt. Variables and comments are still in it.
    pub system_prompt: Option<String>,
    /// Models added or repriced by any configuration layer, lowest first.
    pub models: Vec<Declared>,
    /// The whole run's budget, after every configuration layer.
    pub budget: Budget,
    pub steps: Vec<Step>,
    /// `None` for a hank.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// Unique in the workflow. Inside a `use`, it starts with that step's id and a `/`.
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    pub budget: Budget,
    pub on_failure: OnFailure,
    /// Globs of the files that move out of the workspace once the step has succeeded.
    pub archive: Vec<String>,
    pub kind: StepKind,
    /// The step is skipped unless this holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<Expression>,
    /// Limits each attempt of an agent or a command, and the whole of any other step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Agent(Box<AgentStep>),
    Loop(LoopStep),
    Run(RunStep),
    Write(WriteStep),
    Ask(AskStep),
    /// Gives a name to what the expression comes to.
    Value(Expression),
    Stop(StopStep),
    /// Steps in order, as one step.
    Group(Vec<Step>),
    Parallel(ParallelStep),
    ForEach(ForEachStep),
    Use(UseStep),
    Tasks(Box<TasksStep>),
    Spec(SpecStep),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentStep {
    pub model: Model,
    pub prompt: Brief,
    pub system_prompt: Option<Prompt>,
    /// Goes on with the conversation of the agent step that ran just before it.
    pub continues: bool,
    /// An empty rig still gets a checkpoint; an absent one does not.
    pub rig: Option<Vec<RigItem>>,
    /// Globs of the files that checkpoints hold from this step on.
    pub checkpointed: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub outputs: Vec<Output>,
    pub sentinels: Vec<Sentinel>,
    pub exhaust: Option<Exhaust>,
    pub auto_compact: bool,
    /// The longest that the agent may be silent, after every configuration layer.
    pub idle_timeout_seconds: u32,
    /// What only a native workflow can say.
    #[serde(default)]
    pub extras: AgentExtras,
}

/// What an agent is asked to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Brief {
    /// Processed as a hank's prompts are.
    Prompt(Prompt),
    /// Rendered, and otherwise sent as it is.
    Template(Template),
}

/// Files are read each time that their step starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prompt {
    Text(String),
    Files(Vec<PathBuf>),
}

/// Keeps a conversation going until its context is full.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exhaust {
    pub prompt: String,
    pub max_extensions: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RigItem {
    pub task: RigTask,
    /// Also set by `--ignore-rig-failures` and its configuration key.
    pub allow_failure: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RigTask {
    /// `to` is a normalised path strictly under the workspace.
    Copy {
        from: PathBuf,
        to: String,
    },
    Command {
        run: String,
        in_last_copied: bool,
    },
}

/// Files to copy to the output directory, after running the commands in `before`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub copy: Vec<String>,
    pub before: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sentinel {
    pub id: String,
    /// The file that `config` came from.
    pub file: Option<PathBuf>,
    /// Where the paths in `config` start from.
    #[serde(default)]
    pub folder: PathBuf,
    /// Checked, and otherwise as written.
    pub config: serde_json::Value,
    pub settings: serde_json::Value,
}

impl Sentinel {
    /// Whether it may stop its step or have a person asked.
    pub fn acts(&self) -> bool {
        self.settings["act"].is_object()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoopStep {
    pub until: Until,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    Iterations(u32),
    ContextExceeded,
    /// At most `limit` iterations, and none after one that leaves `condition` true.
    Holds {
        limit: Expression,
        condition: Option<Expression>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    #[default]
    Abort,
    Retry(Retry),
    Ignore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retry {
    /// Attempts after the first.
    pub max_retries: u32,
    pub delay_ms: u64,
    pub max_delay_ms: u64,
}

/// Token limits apply to agent steps, and `allocation` and `shares` to steps that hold others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Budget {
    pub max_usd: Option<Usd>,
    pub max_time_ms: Option<u64>,
    pub max_output_tokens: Option<u64>,
    pub max_context_tokens: Option<u64>,
    pub allocation: Allocation,
    /// The fraction of the dollars that each named child may spend.
    pub shares: BTreeMap<String, f64>,
    /// `None` defers to the enclosing budget.
    pub on_exceeded: Option<OnExceeded>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Allocation {
    #[default]
    Shared,
    Proportional,
    /// A share that its step leaves unspent is lost to the others.
    ProportionalStrict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnExceeded {
    Complete,
    Fail,
}

impl Workflow {
    /// Every step, each before the steps that it holds.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let mut pending: Vec<&Step> = self.steps.iter().rev().collect();
        std::iter::from_fn(move || {
            let step = pending.pop()?;
            pending.extend(step.children().iter().rev());
            Some(step)
        })
    }

    /// The role of an agent step, which by default is its id.
    pub fn role<'a>(&self, step: &'a Step) -> &'a str {
        step.agent()
            .and_then(|agent| agent.extras.role.as_deref())
            .unwrap_or_else(|| step.local_id(self))
    }

    pub fn works_here(&self) -> bool {
        self.native.as_ref().is_some_and(|native| native.workspace == Workspace::Here)
    }

    /// Whether any text of its own, in whatever field, refers to the run's data.
    pub fn names_data(&self) -> bool {
        serde_json::to_string(self)
            .is_ok_and(|text| text.contains("run.data") || text.contains("DATA_DIR"))
    }

    pub fn agents_mut(&mut self) -> Vec<&mut AgentStep> {
        let (mut agents, mut pending) = (Vec::new(), Vec::from_iter(&mut self.steps));
        while let Some(step) = pending.pop() {
            match &mut step.kind {
                StepKind::Agent(agent) => agents.push(&mut **agent),
                StepKind::Loop(LoopStep { steps, .. })
                | StepKind::Group(steps)
                | StepKind::Parallel(ParallelStep { steps, .. })
                | StepKind::ForEach(ForEachStep { steps, .. })
                | StepKind::Use(UseStep { steps, .. }) => pending.extend(steps),
                StepKind::Tasks(tasks) => pending.extend(&mut tasks.crew),
                _ => {}
            }
        }
        agents
    }

    pub fn agent_steps(&self) -> impl Iterator<Item = (&Step, &AgentStep)> {
        self.all_steps().filter_map(|step| Some((step, step.agent()?)))
    }
}

impl AgentStep {
    /// Its own model, and then its fallbacks.
    pub fn castings(&self) -> impl Iterator<Item = Casting<'_>> {
        let others = self.extras.fallback.iter().map(|it| (&it.model, &it.harness));
        let all = std::iter::once((&self.model, &self.extras.harness)).chain(others);
        all.map(|(model, harness)| Casting { model, harness })
    }
}

impl Step {
    pub fn children(&self) -> &[Step] {
        match &self.kind {
            StepKind::Loop(LoopStep { steps, .. })
            | StepKind::Group(steps)
            | StepKind::Parallel(ParallelStep { steps, .. })
            | StepKind::ForEach(ForEachStep { steps, .. })
            | StepKind::Use(UseStep { steps, .. }) => steps,
            StepKind::Tasks(tasks) => &tasks.crew,
            StepKind::Agent(_)
            | StepKind::Run(_)
            | StepKind::Write(_)
            | StepKind::Ask(_)
            | StepKind::Value(_)
            | StepKind::Spec(_)
            | StepKind::Stop(_) => &[],
        }
    }

    pub fn agent(&self) -> Option<&AgentStep> {
        match &self.kind {
            StepKind::Agent(agent) => Some(agent),
            _ => None,
        }
    }

    pub fn tasks(&self) -> Option<&TasksStep> {
        match &self.kind {
            StepKind::Tasks(tasks) => Some(tasks),
            _ => None,
        }
    }

    /// The id as its own file writes it.
    pub fn local_id(&self, workflow: &Workflow) -> &str {
        self.id
            .rsplit_once('/')
            .filter(|_| workflow.native.is_some())
            .map_or(&self.id, |(_, local)| local)
    }

    /// The most that it, or any step in it, does to the workspace.
    pub fn access(&self) -> Option<Access> {
        match &self.kind {
            StepKind::Agent(agent) => Some(agent.extras.access),
            StepKind::Run(run) => Some(run.access),
            StepKind::Write(_) => Some(Access::Write),
            // Its agents work in lanes, and what they make arrives as commits.
            StepKind::Tasks(_) => None,
            StepKind::Spec(_) => Some(Access::Read),
            _ => self.children().iter().filter_map(Step::access).max(),
        }
    }
}

impl StepKind {
    /// The key that gives a step this kind in a native workflow.
    pub fn name(&self) -> &'static str {
        match self {
            StepKind::Agent(_) => "agent",
            StepKind::Loop(_) => "loop",
            StepKind::Run(_) => "run",
            StepKind::Write(_) => "write",
            StepKind::Ask(_) => "ask",
            StepKind::Value(_) => "value",
            StepKind::Stop(_) => "stop",
            StepKind::Group(_) => "steps",
            StepKind::Parallel(_) => "parallel",
            StepKind::ForEach(_) => "forEach",
            StepKind::Use(_) => "use",
            StepKind::Tasks(_) => "tasks",
            StepKind::Spec(_) => "spec",
        }
    }
}
