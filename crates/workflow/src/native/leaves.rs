//! The steps that need no agent: `run`, `write`, `ask` and `stop`.

use std::collections::HashSet;

use super::outline::At;
use super::{File, names, steps, texts};
use crate::document::{Field, Object, Shape, Value};
use crate::fields::{process, refs};
use crate::template::Template;
use crate::template::scan::is_plain;
use crate::wording::quote;
use crate::{AskStep, RunStep, StepKind, StopAs, StopStep, WriteStep};

pub(super) const STOPS: &[(&str, StopAs)] =
    &[("done", StopAs::Done), ("failed", StopAs::Failed), ("person", StopAs::Person)];

impl File<'_, '_> {
    pub(super) fn run(&mut self, step: &Object, at: At) -> Option<StepKind> {
        let command = step.read("run", |field| {
            command(field, "write a command, or remove the step", |braces| {
                let form = quote(&format!("env: {{ VALUE: \"{braces}\" }}"));
                format!("add {form}, and write `\"$VALUE\"` here")
            })
        });
        let env = step.read("env", |field| self.env(field, at)).unwrap_or_default();
        let stdin = step.read("stdin", |field| self.template(field, at));
        let once = step.read("once", Field::flag).unwrap_or(false);
        let access = steps::access(step)?;
        Some(StepKind::Run(RunStep { command: command?, env, stdin, access, once }))
    }

    pub(super) fn write(&mut self, step: &Object, at: At) -> Option<StepKind> {
        let nested = nested(step, "write", &["path", "text", "append"]);
        let (object, path) = match &nested {
            Some(inner) => (inner, inner.require("path", "\"notes.md\"")),
            None => (step, step.get("write")),
        };
        let path = path.and_then(|field| {
            let path = self.template(field, at)?;
            match path_fault(&path.source).filter(|_| is_plain(&path.source)) {
                Some((fault, fix)) => field.reject(format!("{} {fault}", quote(&path.source)), fix),
                None => Some(path),
            }
        });
        let text = step.get("text").or_else(|| object.require("text", "\"…\""));
        let text = text.and_then(|field| self.template_or_file(field, at));
        let append = step.get("append").or(object.get("append")).and_then(Field::flag);
        Some(StepKind::Write(WriteStep { path: path?, text: text?, append: append == Some(true) }))
    }

    pub(super) fn ask(&mut self, step: &Object, at: At) -> Option<StepKind> {
        let text = step.read("ask", |field| self.prose(field, at));
        let items = step.get("choices").map(Field::some_items).unwrap_or_default();
        for field in ["choices", "default"].into_iter().filter_map(|key| step.get(key)) {
            texts::warn_of_lookalikes(field, "put the value in the question instead");
        }
        let mut seen = HashSet::new();
        let choice = |item: &Field| match item.scalar()? {
            blank if blank.trim().is_empty() => item.reject("this choice is blank", "remove it"),
            again if !seen.insert(again.clone()) => {
                item.reject(format!("{} is a choice twice", quote(&again)), "remove one of them")
            }
            choice => Some(choice),
        };
        let choices: Vec<String> = items.iter().filter_map(choice).collect();
        let default = step.read("default", |field| {
            let default = field.scalar()?;
            if choices.is_empty() || choices.len() < items.len() || choices.contains(&default) {
                return Some(default);
            }
            let known: Vec<&str> = choices.iter().map(String::as_str).collect();
            let fix = names::choose(&default, &known, "add it to `choices`");
            field.reject(format!("the default {} is not a choice", quote(&default)), fix)
        });
        Some(StepKind::Ask(AskStep { text: text?, choices, default }))
    }

    pub(super) fn stop(&mut self, step: &Object, at: At) -> Option<StepKind> {
        let nested = nested(step, "stop", &["as", "message"]);
        let (object, stop) = match &nested {
            Some(inner) => (inner, inner.require("as", "\"done\"")),
            None => (step, step.get("stop")),
        };
        let message = step.get("message").or(object.get("message"));
        let message = message.and_then(|field| self.template(field, at)).unwrap_or_default();
        Some(StepKind::Stop(StopStep { stop: stop?.choice(STOPS)?, message }))
    }

    /// A prompt or a question, which must say something.
    pub(super) fn prose(&mut self, field: Field, at: At) -> Option<Template> {
        let template = self.template_or_file(field, at)?;
        if template.source.trim().is_empty() {
            return field.reject(format!("{} is empty", field.subject()), "write what to ask");
        }
        let is_a_path = |text: &&str| !text.contains([' ', '\n', '{']) && text.ends_with(".md");
        if let Some(path) = field.as_text().filter(is_a_path) {
            let fix = format!("to use that file's text, write `{{ file: {path} }}`");
            field.warn("this is the text itself, and no file is read", fix);
        }
        Some(template)
    }
}

/// The object under `key`, for a step that writes its settings there.
fn nested<'a>(step: &Object<'a>, key: &str, keys: &[&'static str]) -> Option<Object<'a>> {
    let field = step.get(key).filter(|field| matches!(field.value(), Value::Object(_)))?;
    let inner = field.object(Shape::strict(keys))?;
    for member in inner.members().iter().filter(|member| step.get(member.key).is_some()) {
        let message = format!("`{}` is both inside `{key}` and beside it", member.key);
        field.report.error(member.key_site, message, "remove one of them");
    }
    Some(inner)
}

/// A shell command. The fixes are for one that is blank, and for braces that look like a template.
pub(super) fn command(
    field: Field,
    fix_blank: &str,
    fix_braces: impl FnOnce(&str) -> String,
) -> Option<String> {
    let command = field.scalar()?;
    if process::passable(field, &command, 0)?.trim().is_empty() {
        return field.reject("the command is blank", fix_blank);
    }
    if let Some(span) = texts::lookalike(&command) {
        field.report.warn(
            field.report.within(field.site, &command, &span),
            "a command is never a template, so the shell gets these braces as they are",
            fix_braces(&command[span]),
        );
    }
    Some(command)
}

fn path_fault(path: &str) -> Option<(&'static str, &'static str)> {
    const FIX: &str = "name a file inside the workspace, such as `notes.md`";
    if matches!(path.rsplit('/').next(), Some("" | ".")) {
        Some(("names no file", FIX))
    } else if path.split('/').any(|name| name == ".." || name.eq_ignore_ascii_case(".git")) {
        Some(("holds `..` or `.git`", FIX))
    } else {
        refs::spelling_fault(path)
    }
}
