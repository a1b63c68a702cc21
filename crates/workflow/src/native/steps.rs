//! What every step has, and which kind it is.

use lanework_types::text::excerpt;

use super::keys::{self, Kind, MARKERS};
use super::outline::{At, Node};
use super::{File, Within, loops};
use crate::document::{Field, Object, Shape, Value};
use crate::fields::budget::{self, SHARE_TOLERANCE, Written};
use crate::fields::globs::{self, Use};
use crate::limits::{MAX_STEP_NESTING, MAX_STEPS};
use crate::template::scan::Form;
use crate::wording::{all_of, any_of, quote};
use crate::{Access, Allocation, Budget, OnFailure, Step, StepKind, fields};

impl File<'_, '_> {
    /// `list` is `None` if it has been reported as missing.
    pub(super) fn steps(&mut self, list: Option<Field>, within: Within) -> Vec<Step> {
        let mut items = list.map(Field::some_items).unwrap_or_default();
        let count = self.loader.step_count;
        self.loader.step_count += items.len();
        if let Some(list) = list.filter(|_| within.depth >= MAX_STEP_NESTING) {
            let message = format!("steps are nested more than {MAX_STEP_NESTING} deep");
            list.error(message, "flatten the workflow");
            items.clear();
        } else if let Some(list) = list.filter(|_| self.loader.step_count > MAX_STEPS) {
            if count <= MAX_STEPS {
                let message = format!("the workflow has more than {MAX_STEPS} steps");
                list.error(message, "repeat work with `forEach` or `loop`");
            }
            items.clear();
        }
        self.outline.is_partial |= items.is_empty();
        items
            .into_iter()
            .zip(1..)
            .filter_map(|(it, number)| self.step(it, number, within))
            .collect()
    }

    fn step(&mut self, field: Field, number: usize, within: Within) -> Option<Step> {
        let written = field.peek("id").and_then(Field::as_text).filter(|id| !id.is_empty());
        let label = written.map(|id| format!(" ({})", excerpt(id, 60))).unwrap_or_default();
        let field = field.enter(&format!("Step {number}{label}"));
        self.outline.is_partial |= !written.is_some_and(super::is_name);
        let (object, kind) = classify(field)?;
        let id = object.require("id", "\"build\"").and_then(Field::non_empty_text);
        let alias = field.peek("as").and_then(Field::as_text).map(str::to_owned);
        let (own, parent) = (id.unwrap_or_default().to_owned(), within.parent);
        let (index, is_new) =
            self.outline.add(Node { id: own, parent, kind, alias, ..Node::default() });
        if let Some((id, field)) = id.zip(object.get("id")) {
            super::check_name(field.report, field.site, id, "the id of a step");
            if !is_new {
                field.error(format!("duplicate id {}", quote(id)), "give every step its own id");
            }
        }
        let name = object.read("name", Field::non_empty_text);
        let description = object.read("description", Field::text).map(str::to_owned);
        let condition = object.read("if", |field| self.condition(field, At::Start(index)));
        let timeout_ms = object.read("timeout", budget::milliseconds);
        let on_failure = fields::on_failure(&object);
        let node = &mut self.outline.nodes[index];
        node.may_ignore_failure = on_failure.is_none_or(|it| it == OnFailure::Ignore);
        node.is_guarded = condition.is_some() && self.scanned.last().is_some_and(loops::guards);
        let archive = object.get("archiveOnSuccess");
        let archive = archive.map(|field| globs::list(field, Use::Archive, &self.loader.context));
        let written_budget = kind.zip(object.get("budget")).map(|(kind, field)| match kind {
            Kind::Agent => budget::of_agent(field),
            Kind::Run
            | Kind::Write
            | Kind::Ask
            | Kind::Value
            | Kind::Stop
            | Kind::Tasks
            | Kind::Spec => budget::plain(field),
            _ => budget::of_container(field),
        });
        let written_budget = written_budget.unwrap_or_default();
        let mut budget = with_prefix(written_budget.budget.clone(), &self.prefix);

        let inner = Within {
            parent: Some(index),
            depth: within.depth + 1,
            repeats: within.repeats || kind == Some(Kind::Loop),
            has_dollar_limit: within.has_dollar_limit || budget.max_usd.is_some(),
            ..within
        };
        let children = object.get("steps").or(object.get("parallel"));
        check_shares(&written_budget, children);
        let at = At::Start(index);
        let kind = match kind {
            Some(Kind::Agent) => self.agent(&object, index, inner),
            Some(Kind::Run) => self.run(&object, at),
            Some(Kind::Write) => self.write(&object, at),
            Some(Kind::Ask) => self.ask(&object, at),
            Some(Kind::Value) => {
                self.expression(object.get("value")?, at, Form::Expression).map(StepKind::Value)
            }
            Some(Kind::Stop) => self.stop(&object, at),
            Some(Kind::Loop) => self.repeat(&object, index, inner),
            Some(Kind::Parallel) => self.parallel(&object, inner),
            Some(Kind::ForEach) => self.for_each(&object, at, inner),
            Some(Kind::Use) => self.inline(&object, index, inner, &written_budget).map(|used| {
                budget = used.budget;
                StepKind::Use(used.step)
            }),
            Some(Kind::Spec) => self.spec(&object, at),
            Some(Kind::Tasks) => self.tasks(&object, index, inner),
            Some(Kind::Group) => Some(StepKind::Group(self.steps(children, inner))),
            None => {
                self.steps(Some(children?), inner);
                None
            }
        };
        Some(Step {
            id: self.full_id(id?),
            name: name.or(id)?.to_owned(),
            description,
            budget,
            on_failure: on_failure?,
            archive: archive.unwrap_or_default(),
            kind: kind?,
            condition,
            timeout_ms,
        })
    }
}

/// The step's keys, and its kind if that is plain.
fn classify(field: Field<'_>) -> Option<(Object<'_>, Option<Kind>)> {
    if !matches!(field.value(), Value::Object(_)) {
        return field.mismatch("an object", "write a step such as `{ id: test, run: make test }`");
    }
    let mut marked: Vec<_> = MARKERS.iter().filter(|(key, _)| field.peek(key).is_some()).collect();
    marked.sort_by_key(|(_, kind)| *kind as u8);
    marked.dedup_by_key(|(_, kind)| *kind);
    let written = if let [(_, kind)] = marked[..] { Some(*kind) } else { None };

    // Keys of other kinds get a message of their own, and are never suggested.
    let mut names = keys::names(keys::STEP.iter().chain(Kind::ALL.iter().flat_map(|it| it.keys())));
    names.retain(|name| written.is_none_or(|kind| kind.has(name)) || field.peek(name).is_some());
    let is_setting = |key: &str| {
        written == Some(Kind::Tasks) && keys::TASKS_SETTINGS.iter().any(|it| it.name == key)
    };
    let settings = keys::names(keys::TASKS_SETTINGS).into_iter();
    names.extend(settings.filter(|name| is_setting(name) && field.peek(name).is_some()));
    let errors_before = field.report.error_count();
    let object = field.object(Shape::strict(&names).with_hints(keys::STEP_HINTS))?;
    if marked.len() > 1 {
        let kinds = all_of(marked.iter().map(|(key, _)| *key));
        field.error(format!("a step has one kind, but this has {kinds}"), "make a step of each");
        return Some((object, None));
    }
    let misspelt = MARKERS.iter().find(|(key, _)| object.mentions(key)).map(|(_, kind)| *kind);
    let Some(kind) = written.or(misspelt).or(object.mentions("steps").then_some(Kind::Group))
    else {
        if field.report.error_count() == errors_before {
            let kinds = any_of(Kind::ALL.map(Kind::word));
            field.error("the step does not say what to do", format!("add {kinds}"));
        }
        return Some((object, None));
    };
    let mut is_plain = true;
    for member in object.members().iter().filter(|member| !kind.has(member.key)) {
        let owners = any_of(Kind::ALL.into_iter().filter(|it| it.has(member.key)).map(Kind::word));
        let message = format!("`{}` does not go with `{}`", member.key, kind.word());
        if is_setting(member.key) {
            let message = format!("`{}` is beside `tasks`", member.key);
            field.report.error(member.key_site, message, "move it inside `tasks`");
            continue;
        }
        let fix = if kind == Kind::Parallel && member.key == "steps" {
            "list the steps under `parallel` itself: `parallel: [ … ]`".to_owned()
        } else {
            format!("remove it, or use it with {owners}")
        };
        field.report.error(member.key_site, message, fix);
        // A group with a key of a loop or a `forEach` was most likely meant as one.
        is_plain &= kind != Kind::Group && member.key != "steps";
    }
    Some((object, is_plain.then_some(kind)))
}

/// `access`, which is `None` once it has been reported as wrong.
pub(super) fn access(step: &Object) -> Option<Access> {
    if !step.mentions("access") {
        return Some(Access::Write);
    }
    let access = step.get("access")?.choice(&[("read", Access::Read), ("write", Access::Write)])?;
    let kept = ["outputFiles", "archiveOnSuccess"].into_iter().filter_map(|key| step.filled(key));
    for field in kept.filter(|_| access == Access::Read) {
        let message = format!("{} is not for a reader, whose files are discarded", field.subject());
        field.error(message, "remove it, or `access: read`");
    }
    Some(access)
}

pub(super) fn with_prefix(mut budget: Budget, prefix: &str) -> Budget {
    let shares = budget.shares.into_iter();
    budget.shares = shares.map(|(id, share)| (format!("{prefix}{id}"), share)).collect();
    budget
}

/// Checks the shares of `written` against the list of steps that it covers.
pub(super) fn check_shares(written: &Written, steps: Option<Field>) -> Option<()> {
    let list = steps.filter(|list| matches!(list.value(), Value::Array(_)))?;
    let ids: Vec<Field> = list.items().iter().map(|it| it.peek("id")).collect::<Option<_>>()?;
    let names: Vec<&str> = ids.iter().map(|id| id.as_text()).collect::<Option<_>>()?;
    let Budget { shares, allocation, .. } = &written.budget;
    if written.shares_are_among(list.report, &names, "step")
        && *allocation != Allocation::Shared
        && shares.values().sum::<f64>() >= 1.0 - SHARE_TOLERANCE
    {
        let spends = |step: &Field| {
            let is_free =
                |kind| matches!(kind, "run" | "write" | "ask" | "value" | "stop" | "spec");
            !MARKERS.iter().any(|(key, _)| is_free(key) && step.peek(key).is_some())
        };
        for (step, id) in list.items().iter().zip(names) {
            if spends(step) && !shares.contains_key(id) {
                let message =
                    format!("the shares add up to 100%, which leaves {} nothing", quote(id));
                list.report.warn(written.site?, message, "give it a share, or lower the others");
            }
        }
    }
    Some(())
}
