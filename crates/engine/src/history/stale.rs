//! Which finished steps an edit has overtaken.

use std::collections::HashMap;

use lanework_workflow::{Brief, Prompt, Step, StepKind, Workflow};

use crate::{Node, State};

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

    /// The definition that `node` ran by.
    pub fn step_as_run(&self, node: &Node) -> Option<&Step> {
        let id = node.step_id()?;
        self.editions.get(node.edition as usize)?.all_steps().find(|step| step.id == id)
    }

    /// The finished steps that `edited` would have had do something else. A change of model counts
    /// only `with_models`, since flags change those too.
    pub fn redefined(&self, edited: &Workflow, with_models: bool) -> Vec<&Node> {
        let by_id = |workflow| -> HashMap<&str, &Step> {
            Workflow::all_steps(workflow).map(|step| (step.id.as_str(), step)).collect()
        };
        let (now, mut editions, mut known) = (by_id(edited), HashMap::new(), HashMap::new());
        let mut is_stale = |edition: usize, id: &str| {
            let earlier = &**self.editions.get(edition)?;
            let before = *editions.entry(edition).or_insert_with(|| by_id(earlier)).get(id)?;
            let with_models = with_models && earlier.digest != edited.digest;
            let system_prompts_differ =
                before.agent().is_some() && earlier.system_prompt != edited.system_prompt;
            Some(
                system_prompts_differ
                    || !does_the_same(before, now.get(id)?, with_models)
                    || reads_changed_input(before, earlier, edited),
            )
        };
        let stale = self.finished_steps().filter(|node| {
            let key = (node.edition as usize, node.step_id().unwrap_or_default());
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
    let is_leaf = before.children().is_empty();
    before.condition == now.condition && (kind == now.kind || !is_leaf)
}

fn reads_changed_input(step: &Step, earlier: &Workflow, edited: &Workflow) -> bool {
    let Some((earlier, edited)) = earlier.native.as_ref().zip(edited.native.as_ref()) else {
        return false;
    };
    let mut changed = earlier.inputs.iter().filter(|input| !edited.inputs.contains(input));
    changed.any(|input| {
        let name = format!("inputs.{}", input.name);
        let text = serde_json::to_string(step).unwrap_or_default();
        let goes_on = |c: char| c.is_alphanumeric() || c == '_';
        text.split(&name).skip(1).any(|rest| !rest.starts_with(goes_on))
    })
}
