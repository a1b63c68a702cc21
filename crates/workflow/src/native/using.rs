//! `use`: another file's steps, inlined.

use std::collections::HashSet;

use super::inputs::Inputs;
use super::outline::At;
use super::{File, Within, steps};
use crate::document::{Field, Object};
use crate::fields::budget::{self, Written};
use crate::fields::refs::Ref;
use crate::wording::quote;
use crate::{Allocation, Argument, Budget, Input, Step, StepKind, StopAs, UseStep};

pub(super) struct Used {
    pub(super) step: UseStep,
    /// The step's own and the file's, as one.
    pub(super) budget: Budget,
}

impl File<'_, '_> {
    pub(super) fn inline(
        &mut self,
        step: &Object,
        index: usize,
        inner: Within,
        own_budget: &Written,
    ) -> Option<Used> {
        let members = step.read("with", Field::members);
        let is_whole = members.is_some() || !step.mentions("with");
        let members = members.unwrap_or_default();
        let values: Vec<Option<Argument>> =
            members.iter().map(|member| self.argument(member.field, At::Start(index))).collect();

        let file = self.loader.context.folder.resolve(step.get("use")?)?;
        let file = match crate::load::native_file_in(&file.path) {
            Some(name) => file.inside(name)?,
            None => file,
        };
        if file.field.as_text() == Some("plan") && matches!(file.path.try_exists(), Ok(false)) {
            let message = format!("the workflow {} does not exist", quote(&file.shown));
            let fix = "`use` takes a path: run `lanework init plan` beside this file to copy \
                       the bundled workflow there";
            return file.field.reject(message, fix);
        }
        let (mut used, inputs) = self.read_used(&file, index, inner, own_budget)?;
        if stops_as_done(&used.step.steps) {
            let name = quote(&file.shown);
            let message =
                format!("`stop: done` in {name} ends the whole run, not only that workflow");
            file.field
                .warn(message, "skip its later steps with `if`, and say why in its `outputs`");
        }

        for (member, value) in members.iter().zip(values) {
            match (inputs.position(member.key), value) {
                (Some(position), Some(value)) => {
                    inputs.declared[position].check(member.field, &value);
                    used.step.given.push(Input { name: member.key.to_owned(), value });
                }
                (None, _) if !inputs.is_partial && !self.loader.report.is_full() => {
                    let (message, fix) = inputs.unknown(member.key);
                    self.loader.report.error(member.key_site, message, fix);
                }
                _ => {}
            }
        }
        let given: HashSet<&str> = members.iter().map(|member| member.key).collect();
        let strays = || given.iter().copied().filter(|name| inputs.position(name).is_none());
        for input in inputs.declared.iter().filter(|input| !given.contains(input.name.as_str())) {
            let name = input.name.clone();
            if let Some(value) = input.default.clone() {
                used.step.defaults.push(Input { name, value });
            } else if is_whole
                && !self.loader.report.is_full()
                && crate::wording::nearest(&name, strays()).is_none()
            {
                let message = format!("{} needs the input {}", quote(&file.shown), quote(&name));
                file.field.error(message, "give it under `with`");
            }
        }
        Some(used)
    }

    fn read_used(
        &mut self,
        file: &Ref,
        index: usize,
        inner: Within,
        own_budget: &Written,
    ) -> Option<(Used, Inputs)> {
        let name = quote(&file.shown);
        if self.loader.open.contains(&file.path) {
            let message = format!("{name} would end up using itself");
            return file.field.reject(message, "repeat work with `loop` instead");
        }
        let document = self.loader.document(file, "workflow")?;
        let root = document.root(self.loader.report).for_step_of(file.field.site);
        if root.peek("hank").is_some() {
            return file.field.reject(format!("{name} is a hank"), "use a workflow with `steps`");
        }
        let root = super::root_object(root)?;
        if let Some(models) = root.get("models") {
            let fix = "declare them in the workflow that is run, or in `lanework.yaml`";
            models.warn("the `models` of a used workflow are ignored", fix);
        }
        let its_budget = root.get("budget").map(budget::of_container).unwrap_or_default();
        steps::check_shares(own_budget, root.get("steps"));
        steps::check_shares(&its_budget, root.get("steps"));
        let prefix = self.full_id(&self.outline.nodes[index].id) + "/";
        let budget = steps::with_prefix(merge(&own_budget.budget, &its_budget.budget), &prefix);
        let has_dollar_limit = inner.has_dollar_limit || budget.max_usd.is_some();

        let beside = self.loader.context.folder.beside(file);
        let folder = std::mem::replace(&mut self.loader.context.folder, beside);
        self.loader.open.push(file.path.clone());
        let global = self.loader.global_prompt(&root);
        let global = super::join_prompts(self.system_prompt.as_deref(), global.as_deref());
        self.loader.files.inline(global.as_ref().map_or(0, String::len), file.field);
        let mut used = File::new(self.loader, prefix, global);
        let (steps, outputs) = used.read(&root, Within { parent: None, has_dollar_limit, ..inner });
        let inputs = used.inputs;
        self.loader.open.pop();
        self.loader.context.folder = folder;

        let names = match root.read("outputs", Field::members) {
            Some(members) => Some(members.iter().map(|member| member.key.to_owned()).collect()),
            None => (!root.mentions("outputs")).then(Vec::new),
        };
        self.outline.nodes[index].outputs = names;
        let step = UseStep { given: Vec::new(), defaults: Vec::new(), steps, outputs };
        Some((Used { step, budget }, inputs))
    }
}

/// Leaves out the files that `steps` use, since each of those gets a warning of its own.
fn stops_as_done(steps: &[Step]) -> bool {
    steps.iter().any(|step| match &step.kind {
        StepKind::Stop(stop) => stop.stop == StopAs::Done,
        StepKind::Use(_) => false,
        _ => stops_as_done(step.children()),
    })
}

/// The lower of each limit. In all else the caller wins, where it says anything.
fn merge(caller: &Budget, used: &Budget) -> Budget {
    Budget {
        max_usd: caller.max_usd.into_iter().chain(used.max_usd).min(),
        max_time_ms: caller.max_time_ms.into_iter().chain(used.max_time_ms).min(),
        on_exceeded: caller.on_exceeded.or(used.on_exceeded),
        ..if caller.allocation == Allocation::Shared { used } else { caller }.clone()
    }
}
