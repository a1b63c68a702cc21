//! `rigSetup`: the copies and commands that prepare the workspace for a step.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::{Context, process, refs};
use crate::document::{Field, Object, Shape};
use crate::wording::quote;
use crate::{DATA_FOLDER, RigItem, RigTask};

#[derive(Default)]
pub(crate) struct Seen {
    /// What is wrong with each copy source, so that no tree is walked twice.
    sources: RefCell<HashMap<PathBuf, Option<(String, &'static str)>>>,
    /// Each with a final `/`.
    targets: RefCell<BTreeSet<String>>,
}

/// `repeats` says that the step is in a loop.
pub(crate) fn list(field: Field, repeats: bool, context: &Context) -> Vec<RigItem> {
    field.items().into_iter().filter_map(|field| item(field, repeats, context)).collect()
}

fn item(field: Field, repeats: bool, context: &Context) -> Option<RigItem> {
    let keys: &[&str] = match field.peek("type").and_then(Field::as_text) {
        Some("copy") => &["type", "copy", "allowFailure"],
        Some("command") => &["type", "command", "allowFailure"],
        _ => &["type", "copy", "command", "allowFailure"],
    };
    let item = field.object(Shape::loose(keys))?;
    let allowed = item.get("allowFailure").map_or(Some(false), Field::flag);
    let task = match item.require("type", "\"command\"")?.word(&["copy", "command"])? {
        "copy" => copy(&item, context),
        _ => command(&item, context),
    };
    let allow_failure = allowed? || context.config.ignore_rig_failures;
    if repeats && !allow_failure {
        let message = "this rig item runs in every iteration, and one failure fails its step";
        field.warn(message, "add `\"allowFailure\": true` if the step can do without it");
    }
    Some(RigItem { task: task?, allow_failure })
}

fn copy(item: &Object, context: &Context) -> Option<RigTask> {
    let copy = item.require("copy", "{ \"from\": \"template\", \"to\": \"project\" }")?;
    let copy = copy.object(Shape::loose(&["from", "to"]))?;
    let from = copy.require("from", "\"template\"").and_then(|field| source(field, context));
    let to_field = copy.require("to", "\"project\"")?;
    let to = target(to_field)?;

    let inside = format!("{to}/");
    let mut targets = context.rigs.targets.borrow_mut();
    if targets.range(inside.clone()..).next().is_some_and(|earlier| earlier.starts_with(&inside)) {
        let message = format!("{} already exists by now, and this copy deletes it", quote(&to));
        to_field.warn(message, "copy to another name to keep what an earlier rig put there");
    }
    context.globs.note_path(if from.as_ref().is_some_and(|f| f.is_dir()) { &inside } else { &to });
    targets.insert(inside);
    Some(RigTask::Copy { from: from?, to })
}

fn source(field: Field, context: &Context) -> Option<PathBuf> {
    let source = context.folder.resolve(field)?;
    let mut sources = context.rigs.sources.borrow_mut();
    match sources.entry(source.path.clone()).or_insert_with(|| source.copy_fault()) {
        Some((message, fix)) => field.reject(message, fix),
        None => Some(source.path),
    }
}

/// A copy deletes its destination first, so this is what keeps a rig away from the user's files.
fn target(field: Field) -> Option<String> {
    const FIX: &str = "name a file or folder inside the workspace, such as `project`";
    let written = field.non_empty_text()?;
    let reject = |fault: &str, fix| {
        field.reject(format!("the copy destination {} {fault}", quote(written)), fix)
    };
    if let Some((fault, fix)) = refs::spelling_fault(written) {
        return reject(fault, fix);
    }
    let mut names = Vec::new();
    for name in written.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name != ".." {
            names.push(name);
        } else if names.pop().is_none() {
            return reject("leads out of the workspace", FIX);
        }
    }
    let is_named = |name: &str, reserved: &str| name.eq_ignore_ascii_case(reserved);
    match names.first() {
        None => reject("is the workspace itself", FIX),
        Some(first) if is_named(first, DATA_FOLDER) => reject("is in the run's own data", FIX),
        _ if names.iter().any(|name| is_named(name, ".git") || is_named(name, ".hankweave")) => {
            reject("names `.git` or `.hankweave`", FIX)
        }
        _ => Some(names.join("/")),
    }
}

fn command(item: &Object, context: &Context) -> Option<RigTask> {
    static DESTRUCTIVE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let patterns = [
            r"\brm\s+-(?:rf|fr)\s+[/~]",
            r">\s*/dev/sda",
            r"(?:^|[;&|(\n])\s*(?:sudo\s+)?format\s",
            r"\bdel\s+/s\s+/q\s+c:",
        ];
        Regex::new(&format!("(?i-u){}", patterns.join("|"))).ok()
    });
    let command = process::command(item, &[("project", false), ("lastCopied", true)])?;
    if DESTRUCTIVE.as_ref().is_some_and(|pattern| pattern.is_match(command.run)) {
        let message = "this command looks as if it destroys files outside the workspace";
        command.field.warn(message, "check it: a rig runs with all of your permissions");
    }
    let in_last_copied = command.directory.unwrap_or(false);
    if !in_last_copied {
        note_directories(command.run, context);
    }
    Some(RigTask::Command { run: command.run.to_owned(), in_last_copied })
}

/// Notes the words of a shell line that are plainly directories, or paths through them.
fn note_directories(line: &str, context: &Context) {
    for simple in line.split([';', '&', '|', '\n']) {
        let words = simple.split([' ', '\t', '"', '\'', '<', '>']).filter(|word| !word.is_empty());
        let makes_directories = words.clone().next() == Some("mkdir");
        for word in words.skip(1) {
            if makes_directories {
                context.globs.note_path(&format!("{word}/"));
            } else if word.contains('/') {
                context.globs.note_path(word);
            }
        }
    }
}
