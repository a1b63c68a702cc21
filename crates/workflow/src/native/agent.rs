//! Agent steps.

use lanework_models::Model;

use super::keys::{self, Kind};
use super::outline::At;
use super::{File, Within, names, results, steps, texts};
use crate::document::{Field, Object, Shape, Value};
use crate::fields::models::Named;
use crate::fields::roles::{self, Role};
use crate::fields::{self, prompts};
use crate::glob::Globs;
use crate::report::Site;
use crate::template::Template;
use crate::template::scan::is_plain;
use crate::wording::quote;
use crate::{
    Access, AgentExtras, AgentStep, Brief, Expectation, Fallback, Prompt, Severity, StepKind, View,
    Workspace, prompt,
};

const DEFAULT_MODEL: &str = "sonnet";

/// A step that goes on with another's conversation, which may be read after it.
pub(super) struct Continuation {
    step: usize,
    /// `None` for the agent step that ran last.
    of: Option<String>,
    site: Site,
}

impl File<'_, '_> {
    pub(super) fn agent(
        &mut self,
        step: &Object,
        index: usize,
        within: Within,
    ) -> Option<StepKind> {
        let at = At::Start(index);
        step.read("type", |field| field.word(&["codon"]));
        let brief = self.brief(step, at);
        let (role_name, role) = self.role(step, &self.outline.nodes[index].id);
        let model = self.model(&role_name, &role, step, within);
        let access = steps::access(step);
        let view = self.view(step, access, at);
        let result = step.read("result", |field| results::read(self.loader, field));
        let expect = self.expectations(step, index);
        let env = step.read("env", |field| self.env(field, at)).unwrap_or_default();
        let (continues_last, continues) = self.continuation(step, index);

        let mut fallback = self.fallback(&role);
        // A conversation cannot change model.
        if continues_last || continues.is_some() {
            if let Some(field) = step.get("fallback") {
                field.error(
                    "a step that continues a conversation cannot fall back",
                    "remove `fallback`",
                );
            }
            fallback.clear();
        }

        let node = &mut self.outline.nodes[index];
        node.model = model.clone();
        // A schema with a mistake in it allows any field.
        node.result = result.clone().or(step.mentions("result").then_some(true.into()));
        if let Some(field) = step.get("checkpointedFiles") {
            self.loader.names_checkpoints = true;
            if self.loader.workspace == Some(Workspace::Here) {
                let fix = "remove it, or set `workspace: fresh`";
                field.warn("`checkpointedFiles` has no effect in a `here` workspace", fix);
            }
        }
        step.read("sentinels", texts::data);
        let shared = fields::agent::read(step, within.repeats, true, &self.loader.context);
        let system_prompt = self.under_global_prompt(shared.system_prompt, step.field);
        Some(StepKind::Agent(Box::new(AgentStep {
            model: model?,
            prompt: brief?,
            system_prompt,
            continues: continues_last,
            rig: shared.rig,
            checkpointed: shared.checkpointed,
            env: Default::default(),
            outputs: shared.outputs,
            sentinels: shared.sentinels,
            exhaust: shared.exhaust,
            auto_compact: shared.auto_compact.unwrap_or(true),
            idle_timeout_seconds: shared.idle_timeout_seconds,
            extras: AgentExtras {
                role: Some(role_name),
                fallback,
                mcp: step.read("mcp", fields::mcp::servers).unwrap_or_default(),
                harness: role.harness,
                effort: role.effort.map(str::to_owned),
                access: access?,
                view: view?,
                result,
                expect,
                continues,
                env,
            },
        })))
    }

    fn brief(&mut self, step: &Object, at: At) -> Option<Brief> {
        if !step.mentions("agent") {
            return prompts::user(step, &self.loader.context).map(Brief::Prompt);
        }
        for field in ["promptFile", "promptText"].into_iter().filter_map(|key| step.get(key)) {
            field.error(
                format!("`agent` and {} are both set", field.subject()),
                "remove one of them",
            );
        }
        self.prose(step.get("agent")?, at).map(Brief::Template)
    }

    /// The name of the step's role, and its settings after every layer below the flags.
    pub(super) fn role(&self, step: &Object, default: &str) -> (String, Role) {
        let written = step.read("role", |field| Some((field, field.non_empty_text()?)));
        let name = written.map_or(default, |(_, name)| name);
        let tables = || self.loader.roles.iter().rev().chain([&self.loader.context.config.roles]);
        let declared = tables().filter_map(|roles| roles.get(name).cloned());
        let role = Role::built_in(name, step.field.site).into_iter().chain(declared);
        let role = role.reduce(Role::under);
        if let Some((field, _)) =
            written.filter(|_| role.is_none() && !self.loader.report.is_full())
        {
            let declared = tables().flat_map(|roles| roles.keys().map(String::as_str));
            let known: Vec<&str> = declared.chain(roles::built_in_names()).collect();
            let fix = names::choose(name, &known, "declare it under `roles`");
            field.error(format!("unknown role {}", quote(name)), fix);
        }
        (name.to_owned(), role.unwrap_or_default().under(Role::read(step)))
    }

    pub(super) fn model(
        &mut self,
        name: &str,
        role: &Role,
        step: &Object,
        within: Within,
    ) -> Option<Model> {
        let (report, context) = (self.loader.report, &self.loader.context);
        let site = step.get("model").or(step.get("id")).unwrap_or(step.field).site;
        let default = Named { name: DEFAULT_MODEL.to_owned(), site };
        let model = match context.config.role_models.get(name) {
            Some(named) => context.models.resolve(report, named),
            None => context
                .models
                .resolve_unless_forced(report, role.model.as_ref().unwrap_or(&default)),
        }?;
        if within.has_dollar_limit
            && model.price.is_none()
            && self.loader.unpriced.insert(model.written.clone())
        {
            fields::models::report_unpriced(report, Severity::Warning, site, &model);
        }
        Some(model)
    }

    pub(super) fn fallback(&self, role: &Role) -> Vec<Fallback> {
        let resolved = role.fallback.iter().flatten().filter_map(|(named, harness)| {
            let model = self.loader.context.models.resolve(self.loader.report, named)?;
            Some(Fallback { model, harness: harness.clone() })
        });
        resolved.collect()
    }

    fn view(&mut self, step: &Object, access: Option<Access>, at: At) -> Option<View> {
        let view = match (step.get("at"), step.get("sees")) {
            (None, None) => return Some(View::Workspace),
            (Some(_), Some(sees)) => {
                return sees.reject("`at` and `sees` are both set", "remove one of them");
            }
            (Some(revision), None) => self.template(revision, at).map(View::At),
            (None, Some(sees)) => Some(View::Only(
                sees.items().into_iter().filter_map(|it| self.glob(it, at)).collect(),
            )),
        };
        let field = step.get("at").or(step.get("sees"))?;
        if access == Some(Access::Write) {
            field.error(format!("{} is only for a reader", field.subject()), "add `access: read`");
        }
        view
    }

    fn glob(&mut self, field: Field, at: At) -> Option<Template> {
        let glob = self.template(field, at)?;
        match is_plain(&glob.source).then(|| Globs::default().add(&glob.source)) {
            Some(Err(fault)) => {
                field.reject(format!("the glob {} {fault}", quote(&glob.source)), fault.fix())
            }
            Some(Ok(bytes)) => self.loader.files.inline(bytes, field).map(|()| glob),
            None => Some(glob),
        }
    }

    fn expectations(&mut self, step: &Object, index: usize) -> Vec<Expectation> {
        if let Some(field) = step.get("expect").filter(|_| !step.mentions("result")) {
            field.error("`expect` has no result to test", "add a `result` schema");
        }
        let at = At::Result(index);
        let read = |item: Field| {
            let item = item.object(Shape::strict(&keys::names(keys::EXPECTATION)))?;
            let that = item.require("that", "\"result.items | length > 0\"");
            let that = that.and_then(|field| self.condition(field, at));
            let otherwise = item.require("otherwise", "\"List at least one item.\"")?;
            Some(Expectation { otherwise: self.template(otherwise, at)?, that: that? })
        };
        step.items("expect").into_iter().filter_map(read).collect()
    }

    /// Whether the step continues the one that ran last, and the full id of one that it names.
    fn continuation(&mut self, step: &Object, index: usize) -> (bool, Option<String>) {
        let named = step.read("continue", |field| match field.value() {
            Value::Bool(_) => field.mismatch(
                "the id of an agent step",
                "name the step whose conversation goes on, as in `continue: draft`, or remove it",
            ),
            _ => Some((field.site, field.non_empty_text()?)),
        });
        let mode = step.read("continuationMode", |field| {
            if named.is_some() {
                return field
                    .reject("`continue` and `continuationMode` are both set", "remove one");
            }
            fields::agent::continues(field)?.then_some(field.site)
        });
        let of = named.map(|(_, id)| id.to_owned());
        if let Some(site) = named.map(|(site, _)| site).or(mode) {
            self.continuations.push(Continuation { step: index, of, site });
        }
        (mode.is_some(), named.map(|(_, id)| self.full_id(id)))
    }

    pub(super) fn check_continuations(&self) {
        let (report, outline) = (self.loader.report, &self.outline);
        for Continuation { step, of, site } in &self.continuations {
            let earlier =
                match of.as_deref().filter(|_| !report.is_full()).map(|id| outline.find(id)) {
                    Some(Ok(earlier)) => earlier,
                    Some(Err(problem)) => {
                        problem
                            .into_iter()
                            .for_each(|(message, fix)| report.error(*site, message, fix));
                        continue;
                    }
                    None => match self.last_agent_before(*step, *site) {
                        Some(earlier) => earlier,
                        None => continue,
                    },
                };
            let (own, other) = (&outline.nodes[*step], &outline.nodes[earlier]);
            let name = quote(&other.id);
            if other.kind.is_some_and(|kind| kind != Kind::Agent) {
                report.error(*site, format!("{name} has no conversation"), "name an agent step");
            } else if let Some((message, fix)) = outline.hides(earlier, At::Start(*step)) {
                report.error(*site, message, fix);
            } else if let (Some(own), Some(before)) = (&own.model, &other.model)
                && own.id != before.id
            {
                let (own, before) = (quote(&own.written), quote(&before.written));
                let message = format!(
                    "a conversation cannot change model: {name} uses {before} \
                     and this step uses {own}"
                );
                report.error(*site, message, "give both steps the same role or model");
            }
        }
    }

    /// `None` where that is not known from this file, or there is none.
    fn last_agent_before(&self, step: usize, site: Site) -> Option<usize> {
        let nodes = &self.outline.nodes;
        let last = (0..step).rfind(|&it| matches!(nodes[it].kind, Some(Kind::Agent | Kind::Use)));
        if last.is_none() && self.outline.nearest(At::Start(step), Kind::Loop).is_none() {
            let message = "`continue-previous` has no conversation to continue in this file";
            self.loader.report.warn(site, message, "remove `continuationMode`");
        }
        last.filter(|&last| nodes[last].kind == Some(Kind::Agent))
    }

    /// A run has one global system prompt, so that of a used file goes into each of its steps.
    pub(super) fn under_global_prompt(&self, own: Option<Prompt>, step: Field) -> Option<Prompt> {
        let Some(global) = self.system_prompt.as_deref() else { return own };
        self.loader.files.inline(0, step)?;
        let own = match own {
            None => None,
            Some(Prompt::Text(text)) => Some(text),
            // A file that cannot be read has been reported.
            Some(Prompt::Files(paths)) => {
                Some(prompt::read_all(&paths).ok()?.join(prompt::PART_SEPARATOR))
            }
        };
        let text = super::join_prompts(Some(global), own.as_deref())?;
        self.loader.files.inline(text.len(), step).map(|()| Prompt::Text(text))
    }
}
