//! The arguments of `start`, and the command line that they stand for.

use std::collections::BTreeMap;
use std::fmt::Display;

use lanework_runtime::Error;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Workflow,
    Plan,
    Work,
    Team,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// `workflow` runs a workflow file. `plan` researches and plans a task, and has the plan
    /// reviewed. `work` builds and lands the tasks of a Backlog.md board. `team` builds a spec on
    /// its own branch.
    pub kind: Kind,
    /// The project's folder, where other paths start from. By default the server's own.
    pub directory: Option<String>,
    /// Show what would be done, and start nothing. Nothing is billed.
    #[serde(default)]
    pub dry_run: bool,
    /// The most that the whole run may spend, in US dollars, as agreed with the user. Needed
    /// unless `dry_run` is set.
    pub max_cost_usd: Option<f64>,
    /// The longest that the run may be live, in seconds.
    max_time_s: Option<u64>,
    /// Needed by a run that lands commits. Set it only once the user has seen the dry run's tasks,
    /// target branch and gate, and has said to go ahead.
    #[serde(default)]
    pub go_ahead: bool,
    /// Says yes to what an earlier `start` was refused for, such as running a stranger's workflow
    /// with the user's permissions. Set it only once the user has read that refusal and agreed.
    #[serde(default)]
    confirmed: bool,

    /// workflow: its file, folder, bundle or git URL.
    workflow: Option<String>,
    /// workflow: its inputs, by name.
    #[serde(default)]
    inputs: BTreeMap<String, Value>,
    /// workflow: the file or folder that its agents are given.
    data: Option<String>,

    /// plan: what to plan, in full. The planner has not seen your conversation.
    task: Option<String>,
    /// plan: keep the record in tasks/NAME.
    name: Option<String>,
    /// plan: the most rounds of review. 3 by default.
    rounds: Option<u32>,
    /// plan: the model that reviews it.
    arbiter: Option<String>,
    /// plan: the user reviews it instead, by writing `> NOTE:` lines in it.
    #[serde(default)]
    notes: bool,
    /// plan: ask nothing, and then build the plan and land it.
    #[serde(default)]
    pub implement: bool,

    /// work: the ids of the tasks to work. By default all that are ready.
    #[serde(default)]
    tasks: Vec<String>,
    /// work: the file that gives this run its aim and limits.
    charter: Option<String>,

    /// team: the spec's file.
    spec: Option<String>,
    /// team: have a model propose which tasks can be built side by side.
    #[serde(default)]
    infer: bool,
    /// team: an idea to write a spec for, in place of `spec`. Nothing is built.
    pub draft: Option<String>,

    /// The shell command that must pass before anything lands. By default LOOP.md's.
    gate: Option<String>,
    /// How many tasks are built at once. 3 by default.
    lanes: Option<u32>,
    /// The branch to land on. By default the current one.
    into: Option<String>,
    /// Push each landing. Only if the user asked for that.
    #[serde(default)]
    push: bool,
    /// Push the branch and open a pull request at the end. Only if the user asked for that.
    #[serde(default)]
    pr: bool,

    /// What runs every step: `claude`, `codex`, `gemini`, `api`, `acp:COMMAND` or `exec:COMMAND`.
    agent: Option<String>,
    /// The model for every step.
    model: Option<String>,
    /// A rehearsal script, whose replies stand in for agents at no cost.
    rehearse: Option<String>,
    /// Refuse to run unless agents can be sandboxed.
    #[serde(default)]
    require_sandbox: bool,
    /// Take each question's default instead of asking. Only if the user asked not to be asked.
    #[serde(default)]
    unattended: bool,
    /// Begin a new run, although the same arguments would resume an unfinished one.
    #[serde(default)]
    start_new: bool,
}

impl Start {
    /// The arguments of `lanework`, with the flags of `mode`. A value is either joined to its flag
    /// or follows `--`, so none can be taken for a flag.
    pub fn command(&self, mode: &[&str]) -> Result<Vec<String>, Error> {
        self.check()?;
        let (command, operands): (_, Vec<&String>) = match self.kind {
            Kind::Workflow => ("run", self.workflow.iter().chain(&self.data).collect()),
            Kind::Plan => ("plan", self.task.iter().collect()),
            Kind::Work => ("work", self.tasks.iter().collect()),
            Kind::Team => ("team", self.spec.iter().collect()),
        };
        let flags = [
            valued("max-cost", &self.max_cost_usd),
            valued("max-time", &self.max_time_s),
            valued("name", &self.name),
            valued("rounds", &self.rounds),
            valued("arbiter", &self.arbiter),
            valued("charter", &self.charter),
            valued("draft", &self.draft),
            valued("gate", &self.gate),
            valued("lanes", &self.lanes),
            valued("into", &self.into),
            switch("notes", self.notes),
            switch("implement", self.implement),
            switch("infer", self.infer),
            switch("push", self.push),
            switch("pr", self.pr),
            switch("sandbox=require", self.require_sandbox),
            switch("unattended", self.unattended),
            switch("start-new", self.start_new),
            switch("yes", self.confirmed),
        ];
        let mut line: Vec<String> = [command].iter().chain(mode).map(|&it| it.into()).collect();
        line.extend(flags.into_iter().flatten().chain(self.casting()));
        line.push("--".into());
        line.extend(operands.into_iter().cloned());
        Ok(line)
    }

    /// The command that outlines a workflow file.
    pub fn outline_command(&self) -> Option<Vec<String>> {
        let operands = ["--".into(), self.workflow.clone()?];
        Some(["check".into()].into_iter().chain(self.casting()).chain(operands).collect())
    }

    /// The flags that decide which steps there are and who plays them.
    fn casting(&self) -> impl Iterator<Item = String> {
        let inputs = self.inputs.iter().map(|(name, value)| match value {
            Value::String(text) => format!("--set={name}={text}"),
            other => format!("--set={name}={other}"),
        });
        let flags = [("agent", &self.agent), ("model", &self.model), ("rehearse", &self.rehearse)];
        flags.into_iter().filter_map(|(flag, value)| valued(flag, value)).chain(inputs)
    }

    fn check(&self) -> Result<(), Error> {
        let particular = [
            (Kind::Workflow, "workflow", self.workflow.is_some()),
            (Kind::Workflow, "inputs", !self.inputs.is_empty()),
            (Kind::Workflow, "data", self.data.is_some()),
            (Kind::Plan, "task", self.task.is_some()),
            (Kind::Plan, "name", self.name.is_some()),
            (Kind::Plan, "rounds", self.rounds.is_some()),
            (Kind::Plan, "arbiter", self.arbiter.is_some()),
            (Kind::Plan, "notes", self.notes),
            (Kind::Plan, "implement", self.implement),
            (Kind::Work, "tasks", !self.tasks.is_empty()),
            (Kind::Work, "charter", self.charter.is_some()),
            (Kind::Team, "spec", self.spec.is_some()),
            (Kind::Team, "infer", self.infer),
            (Kind::Team, "draft", self.draft.is_some()),
        ];
        if let Some((_, name, _)) = particular.iter().find(|it| it.2 && it.0 != self.kind) {
            let problem = format!("`{name}` is for another `kind` of run");
            return Err(Error::refused(problem, "leave it out, or change `kind`"));
        }
        let missing = match self.kind {
            Kind::Workflow if self.workflow.is_none() => Some("workflow"),
            Kind::Plan if self.task.is_none() => Some("task"),
            _ => None,
        };
        if let Some(name) = missing {
            return Err(Error::refused(format!("this `kind` of run needs `{name}`"), "give it"));
        }
        if self.data.as_deref() == Some("-") {
            return Err(Error::refused("the run has no standard input", "put `data` in a file"));
        }
        match self.inputs.keys().find(|name| name.contains('=')) {
            Some(name) => Err(Error::refused(
                format!("`{name}` cannot be the name of an input"),
                "give each input's name as the key, and its value as the value",
            )),
            None => Ok(()),
        }
    }
}

fn valued(flag: &str, value: &Option<impl Display>) -> Option<String> {
    value.as_ref().map(|value| format!("--{flag}={value}"))
}

fn switch(flag: &str, is_on: bool) -> Option<String> {
    is_on.then(|| format!("--{flag}"))
}
