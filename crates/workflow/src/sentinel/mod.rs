//! Checks a step's `sentinels`, the models that watch its events and write notes.

mod act;
mod config;
mod events;
mod trigger;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use config::Checked;

use crate::Sentinel;
use crate::document::{Document, Field, Object, Shape, Syntax, Value};
use crate::fields::refs::spelling_fault;
use crate::fields::{Context, Tally};
use crate::files::read_bytes;
use crate::limits::MAX_SENTINEL_BYTES;
use crate::report::{Report, Site};
use crate::wording::quote;

#[derive(Default)]
pub(crate) struct Seen {
    /// Each file's size, and its content if that could be read.
    files: RefCell<HashMap<PathBuf, (usize, Option<Checked>)>>,
    used: Tally<MAX_SENTINEL_BYTES>,
}

/// `may_act` is for a native workflow.
pub(crate) fn list(field: Field, may_act: bool, context: &Context) -> Vec<Sentinel> {
    let mut ids = HashSet::new();
    let read = |field: Field| {
        let sentinel = entry(field, may_act, context)?;
        if !ids.insert(sentinel.id.clone()) {
            let message = format!("the step already has a sentinel {}", quote(&sentinel.id));
            field.error(message, "give each of a step's sentinels its own id");
        }
        Some(sentinel)
    };
    field.items().into_iter().filter_map(read).collect()
}

fn entry(field: Field, may_act: bool, context: &Context) -> Option<Sentinel> {
    let entry = field.object(Shape::loose(&["sentinelConfig", "settings"]))?;
    let own_outputs = entry.read("settings", |it| settings(it, may_act)).unwrap_or_default();
    let source = entry.require("sentinelConfig", "\"sentinels/narrator.json\"")?;
    let (file, checked) = match source.value() {
        Value::Text(_) => from_file(source, context).map(|(file, config)| (Some(file), config))?,
        Value::Object(_) => (None, config::check(source, &context.folder, context)?),
        _ => return source.mismatch("a path or an object", "name a file that holds the sentinel"),
    };
    if checked.is_structured {
        own_outputs.or(checked.outputs.clone()).check_structured(field.report);
    }
    let mut settings = entry.get("settings").map_or_else(|| serde_json::json!({}), Field::to_json);
    match entry.get("settings").and_then(|settings| settings.peek("act")) {
        Some(act) if may_act => act::check_fit(act, &checked),
        _ => drop(settings.as_object_mut().map(|settings| settings.shift_remove("act"))),
    }
    let folder =
        file.as_deref().and_then(Path::parent).map_or(context.folder.path(), Path::to_owned);
    Some(Sentinel { id: checked.id?, file, folder, config: checked.json, settings })
}

fn from_file(field: Field, context: &Context) -> Option<(PathBuf, Checked)> {
    let seen = &context.sentinels;
    let file = context.folder.resolve(field).filter(|_| !seen.used.is_over())?;
    let mut files = seen.files.borrow_mut();
    if !files.contains_key(&file.path) {
        let bytes = read_bytes(&file.path).map_err(|e| file.report("sentinel file", &e)).ok()?;
        let document = Document::parse(field.report, &file.shown, &bytes, Syntax::of(&file.path));
        let checked = document.and_then(|document| {
            let root = document.root(field.report).for_step_of(field.site);
            config::check(root, &context.folder.beside(&file), context)
        });
        files.insert(file.path.clone(), (bytes.len(), checked));
    }
    let (bytes, checked) = files.get(&file.path)?;
    seen.used.add(*bytes, field, "sentinel files");
    Some((file.path, checked.clone()?))
}

fn settings(field: Field, may_act: bool) -> Option<OutputNames> {
    let settings = field.object(Shape::loose(&[
        "failCodonIfNotLoaded",
        "outputPaths",
        "reportToWebsocket",
        "act",
    ]))?;
    match settings.get("act") {
        Some(act) if may_act => drop(act::check(act)),
        Some(act) => act.warn("`act` is ignored in a hank", "remove it, or use a native workflow"),
        None => {}
    }
    settings.read("failCodonIfNotLoaded", Field::flag);
    settings.read("reportToWebsocket", report_flags);
    let paths = settings.get("outputPaths")?.object(Shape::loose(&["logFile", "lastValueFile"]))?;
    Some(OutputNames::read(&paths, "logFile"))
}

fn report_flags(field: Field) -> Option<()> {
    for member in
        field.object(Shape::loose(&["lifecycle", "errors", "outputs", "triggers"]))?.members()
    {
        member.field.flag();
    }
    Some(())
}

/// The files that a sentinel writes, with where each was named.
#[derive(Clone, Default)]
struct OutputNames {
    log: Option<(String, Site)>,
    last_value: Option<(String, Site)>,
}

impl OutputNames {
    fn read(object: &Object, log_key: &str) -> OutputNames {
        OutputNames {
            log: object.read(log_key, output_name),
            last_value: object.read("lastValueFile", output_name),
        }
    }

    fn or(self, other: OutputNames) -> OutputNames {
        OutputNames {
            log: self.log.or(other.log),
            last_value: self.last_value.or(other.last_value),
        }
    }

    fn check_structured(self, report: &Report) {
        let rules: [(_, &[&str]); 2] =
            [(self.log, &[".ndjson", ".jsonl"]), (self.last_value, &[".json"])];
        for (name, endings) in rules {
            if let Some((name, site)) = name
                && !endings.iter().any(|ending| name.ends_with(ending))
            {
                let message = format!("structured output cannot go to {}", quote(&name));
                let endings = crate::wording::any_of(endings.iter().copied());
                report.error(site, message, format!("end the name with {endings}"));
            }
        }
    }
}

/// A name with a `/` starts from the workspace, which is one level inside the execution directory.
fn output_name(field: Field) -> Option<(String, Site)> {
    let name = field.non_empty_text()?;
    let step = |depth: usize, name| match name {
        "" | "." => Some(depth),
        ".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    };
    let fault = spelling_fault(name).or_else(|| {
        if name.split('/').try_fold(1, step).is_none() {
            Some(("leads out of the execution directory", "write a path inside the workspace"))
        } else if matches!(name.rsplit('/').next(), Some("" | "." | "..")) {
            Some(("names a directory", "end it with a file name"))
        } else {
            None
        }
    });
    match fault {
        Some((fault, fix)) => field.reject(format!("the output file {} {fault}", quote(name)), fix),
        None => Some((name.to_owned(), field.site)),
    }
}
