//! The `executionPlan`: every codon in order, with each loop unrolled as far as it has come.

use std::collections::HashMap;
use std::path::Path;

use lanework_workflow::{
    AgentStep, Brief, Budget, OnExceeded, OnFailure, Output, Prompt, RigItem, RigTask, Step,
    Workflow,
};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::shapes::{LoopContext, Object, object, raw, seconds};

/// Its size follows the workflow's, however many iterations have run.
#[derive(Default)]
pub(crate) struct Plan {
    items: Vec<Item>,
    reached: HashMap<String, Reach>,
}

/// A codon on its own, or the codons of a loop.
struct Item {
    loop_id: Option<String>,
    codons: Vec<(String, Box<RawValue>)>,
}

/// How far a loop has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reach {
    pub iteration: usize,
    /// How many codons of that iteration ran, once the loop has stopped.
    pub stopped_after: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entry<'a> {
    codon: &'a RawValue,
    codon_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    loop_context: Option<LoopContext<'a>>,
}

impl Plan {
    pub fn load(&mut self, workflow: &Workflow) {
        let folder = workflow.file.parent().unwrap_or(Path::new(""));
        let spelled =
            |step: &Step| Some((step.id.clone(), raw(&codon(step, step.agent()?, folder))));
        let item = |step: &Step| match spelled(step) {
            Some(codon) => Item { loop_id: None, codons: vec![codon] },
            None => Item {
                loop_id: Some(step.id.clone()),
                codons: step.children().iter().filter_map(spelled).collect(),
            },
        };
        self.items = workflow.steps.iter().map(item).collect();
    }

    pub fn reach(&mut self, loop_id: &str, reach: Reach) {
        self.reached.insert(loop_id.to_owned(), reach);
    }

    pub fn forget_loops(&mut self) {
        self.reached.clear();
    }

    /// The id that the hank gives the entry with this runtime id.
    pub fn step_of<'a>(&self, codon_id: &'a str) -> Option<&'a str> {
        let entry = self.entries().find(|entry| entry.codon_id == codon_id)?;
        match entry.loop_context {
            Some(_) => Some(codon_id.rsplit_once('#')?.0),
            None => Some(codon_id),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.items.iter().flat_map(|item| {
            let reach = item.loop_id.as_ref().and_then(|id| self.reached.get(id));
            let reach = reach.copied().unwrap_or_default();
            (0..=reach.iteration).flat_map(move |iteration| {
                let kept = reach.stopped_after.filter(|_| iteration == reach.iteration);
                item.entries(iteration).take(kept.unwrap_or(usize::MAX))
            })
        })
    }
}

impl Item {
    fn entries(&self, iteration: usize) -> impl Iterator<Item = Entry<'_>> {
        self.codons.iter().enumerate().map(move |(codon_index_in_loop, (id, codon))| {
            let loop_context = (self.loop_id.as_deref()).map(|loop_id| LoopContext {
                loop_id,
                iteration,
                codon_index_in_loop,
            });
            let codon_id =
                if loop_context.is_some() { format!("{id}#{iteration}") } else { id.clone() };
            Entry { codon, codon_id, loop_context }
        })
    }
}

/// The step as a hank file in `folder` would spell it.
fn codon(step: &Step, agent: &AgentStep, folder: &Path) -> Object {
    let prompt = if let Brief::Prompt(prompt) = &agent.prompt { Some(prompt) } else { None };
    let text = |prompt: Option<&Prompt>| match prompt? {
        Prompt::Text(text) => Some(json!(text)),
        Prompt::Files(_) => None,
    };
    let files = |prompt: Option<&Prompt>| match prompt? {
        Prompt::Files(files) => Some(match &files[..] {
            [only] => reference(only, folder),
            several => several.iter().map(|file| reference(file, folder)).collect(),
        }),
        Prompt::Text(_) => None,
    };
    let rig = (agent.rig.as_ref())
        .map(|items| items.iter().map(|item| rig_item(item, folder)).collect::<Value>());
    let sentinels = agent.sentinels.iter().map(|sentinel| {
        let file = sentinel.file.as_ref().map(|file| reference(file, folder));
        let config = file.as_ref().unwrap_or(&sentinel.config);
        object! { "sentinelConfig": config, "settings": sentinel.settings }
    });
    let (on_failure, retry) = match step.on_failure {
        OnFailure::Abort => ("abort", None),
        OnFailure::Ignore => ("ignore", None),
        OnFailure::Retry(retry) => ("retry", Some(retry)),
    };
    let retry = retry.map(|retry| {
        object! {
            "maxAttempts": retry.max_retries,
            "delayMs": retry.delay_ms,
            "maxDelayMs": retry.max_delay_ms,
        }
    });
    let budget = budget(&step.budget);
    object! {
        "type": "codon",
        "id": step.id,
        "name": step.name,
        "description": step.description,
        "model": agent.model.written,
        "continuationMode": if agent.continues { "continue-previous" } else { "fresh" },
        "promptFile": files(prompt),
        "promptText": text(prompt),
        "appendSystemPromptFile": files(agent.system_prompt.as_ref()),
        "appendSystemPromptText": text(agent.system_prompt.as_ref()),
        "rigSetup": rig,
        "checkpointedFiles": unless_empty(agent.checkpointed.iter()),
        "env": (!agent.env.is_empty()).then_some(&agent.env),
        "outputFiles": unless_empty(agent.outputs.iter().map(output)),
        "archiveOnSuccess": unless_empty(step.archive.iter()),
        "sentinels": unless_empty(sentinels),
        "onFailure": on_failure,
        "retryConfig": retry,
        "exhaustWithPrompt": agent.exhaust.as_ref().map(|exhaust| &exhaust.prompt),
        "maxExtensions": agent.exhaust.as_ref().map(|exhaust| exhaust.max_extensions),
        "autoCompact": agent.auto_compact.then_some(true),
        "shimIdleTimeout": agent.idle_timeout_seconds,
        "budget": (!budget.is_empty()).then_some(&budget),
    }
}

fn unless_empty<T>(items: impl Iterator<Item = T>) -> Option<Vec<T>> {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty())
}

fn reference(file: &Path, folder: &Path) -> Value {
    file.strip_prefix(folder).unwrap_or(file).to_string_lossy().into()
}

fn rig_item(item: &RigItem, folder: &Path) -> Value {
    let (kind, task) = match &item.task {
        RigTask::Copy { from, to } => {
            ("copy", json!({ "from": reference(from, folder), "to": to }))
        }
        RigTask::Command { run, in_last_copied } => {
            let place = if *in_last_copied { "lastCopied" } else { "project" };
            ("command", json!({ "run": run, "workingDirectory": place }))
        }
    };
    json!({ "type": kind, kind: task, "allowFailure": item.allow_failure })
}

fn output(output: &Output) -> Object {
    let before =
        output.before.iter().map(|run| json!({ "type": "command", "command": { "run": run } }));
    object! { "copy": output.copy, "beforeCopy": unless_empty(before) }
}

fn budget(budget: &Budget) -> Object {
    let on_exceeded = budget.on_exceeded.map(|policy| match policy {
        OnExceeded::Complete => "complete",
        OnExceeded::Fail => "fail",
    });
    object! {
        "maxDollars": budget.max_usd,
        "maxTimeSeconds": budget.max_time_ms.map(seconds),
        "maxOutputTokens": budget.max_output_tokens,
        "maxContextTokens": budget.max_context_tokens,
        "onExceeded": on_exceeded,
    }
}
