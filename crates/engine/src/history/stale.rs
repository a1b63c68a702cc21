//! Which finished steps an edit has overtaken.

use std::collections::{BTreeSet, HashMap};

use lanework_workflow::{Brief, Prompt, Step, StepKind, Workflow};
use serde_json::{Value, json};

use crate::{Node, NodeId, State};

impl State {
    /// The steps that hold no others and are over, but for those of tasks, whose work has landed.
    pub fn finished_steps(&self) -> impl Iterator<Item = &Node> {
        self.subtree(self.root()).filter(|node| {
            node.step_id().is_some()
                && node.children.is_empty()
                && self.has_finished(node)
                && self.shift(node).is_none()
        })
    }

    /// The steps that hold finished ones and no tasks. A loop that is under way is left out, since
    /// more or fewer rounds change none of those that it has made.
    fn settled_holders(&self) -> impl Iterator<Item = &Node> {
        let ids = |node| self.lineage(node).skip(1).map(|outer| outer.id);
        let mut holders: BTreeSet<NodeId> = self.finished_steps().flat_map(ids).collect();
        for id in self.shifts().flat_map(|(node, _)| ids(node)) {
            holders.remove(&id);
        }
        let steps = holders.into_iter().map(|id| self.node(id)).filter(|it| it.step_id().is_some());
        steps.filter(|node| !self.is_loop(node) || self.has_finished(node))
    }

    fn is_loop(&self, node: &Node) -> bool {
        self.step(node).is_some_and(|step| matches!(step.kind, StepKind::Loop(_)))
    }

    /// The definition that `node` ran by.
    pub fn step_as_run(&self, node: &Node) -> Option<&Step> {
        let id = node.step_id()?;
        self.editions.get(node.edition as usize)?.all_steps().find(|step| step.id == id)
    }

    /// Every text of the workflow that the run has had, oldest first.
    pub fn editions(&self) -> impl Iterator<Item = &Workflow> {
        self.editions.iter().map(|workflow| &**workflow)
    }

    /// The finished steps that `edited` would have had do something else, and the holders that would
    /// have run theirs otherwise. A change of model counts only `with_models`, since flags change
    /// those too.
    pub fn redefined(&self, edited: &Workflow, with_models: bool) -> Vec<&Node> {
        let by_id = |workflow| -> HashMap<&str, &Step> {
            Workflow::all_steps(workflow).map(|step| (step.id.as_str(), step)).collect()
        };
        let (now, mut editions, mut known) = (by_id(edited), HashMap::new(), HashMap::new());
        let mut is_stale = |edition: usize, id: &str| {
            let earlier = &**self.editions.get(edition)?;
            let before = *editions.entry(edition).or_insert_with(|| by_id(earlier)).get(id)?;
            let (after, inputs) = (now.get(id)?, changed_inputs(earlier, edited));
            if !before.children().is_empty() {
                return Some(heading(before) != heading(after) || reads(&heading(before), &inputs));
            }
            let with_models = with_models && earlier.digest != edited.digest;
            let system_prompts_differ =
                before.agent().is_some() && earlier.system_prompt != edited.system_prompt;
            Some(
                system_prompts_differ
                    || !does_the_same(before, after, with_models)
                    || (!inputs.is_empty() && reads(&json!(before), &inputs)),
            )
        };
        let stale = self.finished_steps().chain(self.settled_holders()).filter(|node| {
            // A loop that went on after an edit ended by the new text.
            let newest = self.is_loop(node).then(|| self.subtree(node).map(|it| it.edition).max());
            let edition = newest.flatten().unwrap_or(node.edition);
            let key = (edition as usize, node.step_id().unwrap_or_default());
            *known.entry(key).or_insert_with(|| is_stale(key.0, key.1) == Some(true))
        });
        stale.collect()
    }
}

/// Names, limits, retries and what is watched or copied out make no difference to finished work.
fn does_the_same(before: &Step, now: &Step, with_models: bool) -> bool {
    let mut kind = before.kind.clone();
    if let (StepKind::Agent(old), Some(new)) = (&mut kind, now.agent()) {
        if !with_models || old.model.written == new.model.written {
            old.model = new.model.clone();
        }
        // What files say is compared by its digest, wherever they are kept.
        if let (Brief::Prompt(Prompt::Files(_)), Brief::Prompt(Prompt::Files(_))) =
            (&old.prompt, &new.prompt)
        {
            old.prompt = new.prompt.clone();
        }
        for (old, new) in old.rig.iter_mut().flatten().zip(new.rig.iter().flatten()) {
            old.allow_failure = new.allow_failure;
        }
        old.idle_timeout_seconds = new.idle_timeout_seconds;
        old.checkpointed.clone_from(&new.checkpointed);
        old.outputs.clone_from(&new.outputs);
        old.sentinels.clone_from(&new.sentinels);
        old.extras.harness.clone_from(&new.extras.harness);
        old.extras.fallback.clone_from(&new.extras.fallback);
    }
    if let (StepKind::Run(old), StepKind::Run(new)) = (&mut kind, &now.kind) {
        old.once = new.once;
    }
    before.condition == now.condition && kind == now.kind
}

/// What a step that holds others decides for them: whether they run, how often, and on what.
fn heading(step: &Step) -> Value {
    let own = match &step.kind {
        StepKind::Loop(it) => json!(it.until),
        StepKind::ForEach(it) => json!([it.items, it.name]),
        StepKind::Use(it) => json!([it.given, it.defaults]),
        _ => Value::Null,
    };
    json!([step.condition, own])
}

/// With those whose defaults are worked out from them.
fn changed_inputs<'a>(earlier: &'a Workflow, edited: &Workflow) -> Vec<&'a str> {
    let mut changed = Vec::new();
    let Some((earlier, edited)) = earlier.native.as_ref().zip(edited.native.as_ref()) else {
        return changed;
    };
    for input in &earlier.inputs {
        if !edited.inputs.contains(input) || reads(&json!(input.value), &changed) {
            changed.push(&input.name);
        }
    }
    changed
}

/// Whether any text in `definition` names one of `inputs`, or takes them all.
fn reads(definition: &Value, inputs: &[&str]) -> bool {
    let names_one = |rest: &str| {
        let name = match rest.trim_start().split_at_checked(1) {
            Some((".", name)) => name.split(|c: char| !c.is_alphanumeric() && c != '_').next(),
            Some(("[", name)) => name.split(['"', '\'']).nth(1),
            Some(("}" | "|", _)) => return true,
            _ => None,
        };
        name.is_some_and(|name| inputs.contains(&name))
    };
    match definition {
        _ if inputs.is_empty() => false,
        Value::String(text) => text.split("inputs").skip(1).any(names_one),
        Value::Array(items) => items.iter().any(|item| reads(item, inputs)),
        Value::Object(fields) => fields.values().any(|field| reads(field, inputs)),
        _ => false,
    }
}
