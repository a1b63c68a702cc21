//! The `tasks` step, and the flags that win over it.

use super::outline::At;
use super::{File, Within, keys, leaves, texts};
use crate::document::{Document, Field, Object, Shape, Value};
use crate::fields::budget;
use crate::fields::globs::{self, Use};
use crate::limits::{MAX_LANES, MAX_ROUNDS};
use crate::report::Report;
use crate::template::scan::{Form, is_plain};
use crate::wording::nearest;
use crate::{
    Argument, Crew, Skill, StepKind, TaskFlags, TaskSource, TasksStep, Workflow, Workspace,
};

pub(super) const BOARD: &str = "board";
const DEFAULT_COMMAND_TIMEOUT_MS: u64 = 3_600_000;
const DEFAULT_ESCALATE_AFTER_MS: u64 = 4 * 3_600_000;

impl File<'_, '_> {
    pub(super) fn tasks(&mut self, step: &Object, index: usize, inner: Within) -> Option<StepKind> {
        let field = step.get("tasks")?;
        self.check_place(step, inner);
        if !matches!(field.value(), Value::Object(_)) {
            return field.mismatch("an object", "write `tasks: { from: board }`");
        }
        let names = keys::names(keys::TASKS_SETTINGS);
        let tasks = field.object(Shape::strict(&names).with_hints(keys::TASKS_HINTS))?;
        let at = At::Start(index);
        let from = self.source(&tasks, at);
        let charter = tasks.read("charter", |field| self.words(field, at));
        let into = tasks.read("into", |field| self.words(field, at));
        let lanes = tasks.read("lanes", |field| self.count(field, MAX_LANES, at));
        let rounds = tasks.read("rounds", |field| self.count(field, MAX_ROUNDS, at));
        let gate = tasks.read("gate", command);
        let push = tasks.read("push", Field::flag).unwrap_or(false);
        let context = tasks.items("context").into_iter();
        let context = context.filter_map(|field| self.words(field, at)).collect();
        let copy = tasks.get("copy").map(|field| {
            texts::warn_of_lookalikes(field, "write the glob itself");
            globs::list(field, Use::Checkpoint, &self.loader.context)
        });
        let crew = Crew::ALL.map(|role| self.member(role, &tasks, index, inner));
        let skills = tasks.read("skills", Field::members).unwrap_or_default().into_iter();
        let skills =
            skills.filter_map(|it| Some((it.key.to_owned(), self.skill(it.field, at)?))).collect();
        let time = |key, default| tasks.read(key, budget::milliseconds).unwrap_or(default);
        let flags = &self.loader.flags.tasks;
        Some(StepKind::Tasks(Box::new(TasksStep {
            charter,
            into: flags.into.as_deref().map(|into| Argument::Literal(into.into())).or(into),
            lanes: flags.lanes.map(|lanes| Argument::Literal(lanes.into())).or(lanes),
            rounds,
            gate: flags.gate.clone().or(gate),
            setup: tasks.read("setup", command),
            reviewers: tasks.items("reviewers").into_iter().filter_map(command).collect(),
            copy: copy.unwrap_or_default(),
            context,
            push: flags.push || push,
            replan: tasks.read("replan", Field::flag).unwrap_or(false),
            command_timeout_ms: time("commandTimeout", DEFAULT_COMMAND_TIMEOUT_MS),
            escalate_after_ms: time("escalateAfter", DEFAULT_ESCALATE_AFTER_MS),
            final_gate: tasks.read("final", Field::flag).unwrap_or(false),
            gate_base: tasks.read("gateBase", Field::flag).unwrap_or(false),
            skills,
            from: from?,
            crew: crew.into_iter().collect::<Option<_>>()?,
        })))
    }

    /// Tasks land in the user's own repository, one landing at a time.
    fn check_place(&self, step: &Object, within: Within) -> Option<()> {
        let site = step.members().iter().find(|member| member.key == "tasks")?.key_site;
        let report = self.loader.report;
        if self.loader.workspace == Some(Workspace::Fresh) {
            let message = "a `tasks` step lands commits in your repository, so it needs `here`";
            report.error(site, message, "remove `workspace: fresh` from the workflow that is run");
        }
        let (place, fix) = match within.at_once? {
            keys::Kind::Parallel => ("a `parallel`", "move it before or after the `parallel`"),
            _ => ("a `forEach` that works on several items at once", "give that `limit: 1`"),
        };
        report.error(site, format!("a `tasks` step cannot be inside {place}"), fix);
        Some(())
    }

    fn source(&mut self, tasks: &Object, at: At) -> Option<TaskSource> {
        let only = tasks.read("only", |field| match field.value() {
            Value::Array(_) => {
                texts::warn_of_lookalikes(field, "write the whole list as one expression");
                let ids = field.items().into_iter().filter_map(Field::scalar);
                Some(Argument::Literal(ids.collect()))
            }
            _ => self.words(field, at),
        });
        let from = tasks.require("from", "\"board\"")?;
        match from.value() {
            Value::Text(text) if text == BOARD => return Some(TaskSource::Board { only }),
            Value::Text(text) if nearest(text, [BOARD]).is_some() => {
                return from.mismatch("`board` or an expression", "did you mean `board`?");
            }
            Value::Text(_) => {}
            Value::Array(_) => from.items().into_iter().for_each(|task| _ = check_listed(task)),
            _ => return from.mismatch("`board`, an expression or a list", "write `from: board`"),
        }
        if let Some(only) = tasks.get("only") {
            only.error("`only` is for `from: board`", "remove it, and filter the list itself");
        }
        self.expression(from, at, Form::Expression).map(TaskSource::List)
    }

    fn skill(&mut self, field: Field, at: At) -> Option<Skill> {
        let skill = field.object(Shape::strict(&keys::names(keys::SKILL)))?;
        let prompt = skill.read("prompt", |field| self.prose(field, at));
        Some(Skill { prompt, senior: skill.read("senior", Field::flag).unwrap_or(false) })
    }

    /// Text, or a template for it.
    pub(super) fn words(&mut self, field: Field, at: At) -> Option<Argument> {
        match field.scalar()? {
            text if is_plain(&text) => Some(Argument::Literal(text.into())),
            _ => self.argument(field, at),
        }
    }

    /// A number from 1 to `most`, or a template for one.
    fn count(&mut self, field: Field, most: u32, at: At) -> Option<Argument> {
        if field.as_text().is_none_or(is_plain) {
            field.whole(1..=most)?;
        }
        self.argument(field, at)
    }
}

/// A task that the workflow spells out.
fn check_listed(field: Field) -> Option<()> {
    let task = field.object(Shape::strict(&keys::names(keys::LISTED_TASK)))?;
    for (key, example) in [("id", "\"parser\""), ("title", "\"Add the parser\"")] {
        task.require(key, example).and_then(Field::non_empty_text);
    }
    task.read("brief", Field::text);
    task.read("kind", |field| field.word(&["FEAT", "DOC"]));
    task.read("senior", Field::flag);
    let names = ["files", "after", "skills"].into_iter().flat_map(|key| task.items(key));
    names.for_each(|name| _ = name.non_empty_text());
    Some(())
}

fn command(field: Field) -> Option<String> {
    leaves::command(field, "write a command, or remove it", |_| {
        "write the value itself, or have the command read it from a file".to_owned()
    })
}

/// Reports the flags for `tasks` steps that are wrong, or that `workflow` has no use for.
pub(crate) fn check_flags(report: &Report, flags: &TaskFlags, workflow: &Workflow) {
    // A step with a mistake in it is missing from `workflow`.
    let is_unused =
        report.error_count() == 0 && workflow.all_steps().all(|step| step.tasks().is_none());
    let given = [
        ("--lanes", flags.lanes.map(|lanes| Value::Number(lanes.into()))),
        ("--gate", flags.gate.clone().map(Value::Text)),
        ("--into", flags.into.clone().map(Value::Text)),
        ("--push", flags.push.then_some(Value::Bool(true))),
        ("--pr", flags.pr.then_some(Value::Bool(true))),
    ];
    for (name, value) in given.into_iter().filter_map(|(name, value)| Some((name, value?))) {
        let flag = Document::single(report.named(name), value);
        let field = flag.root(report).named(name);
        match name {
            _ if is_unused => {
                let message = format!("`{name}` has no effect: the workflow has no `tasks` step");
                field.warn(message, "leave it out");
            }
            "--lanes" => _ = field.whole(1..=MAX_LANES),
            "--gate" => _ = command(field),
            "--into" => _ = field.non_empty_text(),
            _ => {}
        }
    }
}
