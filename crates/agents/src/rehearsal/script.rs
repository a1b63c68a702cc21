//! A rehearsal script, and the entry for a call.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lanework_types::{FailureKind, Tokens, Usd};

use super::source::{FILE_BYTES, Source};
use super::written::WrittenScript;
use super::{SCRIPT_FILE, fit};
use crate::{Call, Need, NotReady, files};

const SHAPE: &str =
    "a script is `replies:` and a list of entries, such as `- {step: plan, say: Done.}`";

pub struct Script {
    pub entries: Vec<Entry>,
    /// It need not have an entry for every step.
    pub partial: bool,
}

pub struct Entry {
    pub id: Option<String>,
    pub step: Option<String>,
    pub task: Option<String>,
    pub call: Option<NonZeroU32>,
    pub after: Vec<String>,
    pub say: String,
    pub edits: Vec<(PathBuf, Edit)>,
    pub result: Option<serde_json::Value>,
    pub cost: Option<Usd>,
    pub cost_unknown: bool,
    pub usage: Option<Tokens>,
    pub peak_context: Option<u64>,
    pub delay: Duration,
    pub fail: Option<String>,
    pub fail_as: Option<Class>,
    pub hang: bool,
    pub context_exceeded: bool,
}

/// What a failure is, whatever its text says.
pub struct Class {
    pub kind: FailureKind,
    pub retriable: bool,
    pub retry_after: Option<Duration>,
    pub resets_in: Option<Duration>,
}

pub enum Edit {
    Delete,
    Write(Vec<u8>),
    Patch(String),
    Append(Vec<u8>),
    Link(String),
    Executable(bool),
}

impl Script {
    /// `shown` is the path as the user wrote it. A folder means the script in it.
    pub fn load(path: &Path, shown: &Path) -> Result<Script, NotReady> {
        let [path, shown] =
            [path, shown].map(|it| if path.is_dir() { it.join(SCRIPT_FILE) } else { it.into() });
        let bytes = files::read_bounded(&path, FILE_BYTES).map_err(|cause| {
            let problem = format!("cannot read the rehearsal script {}: {cause}", shown.display());
            let fix = "give `--rehearse` the path of a YAML or JSON file, or of a recording";
            NotReady::new(problem, fix)
        })?;
        let source = Source { path: &path, shown: &shown };
        source.parse::<WrittenScript>(&bytes, SHAPE)?.checked(&source)
    }

    /// The first entry that fits. Nothing is used up, so a resumed run plays the same.
    pub fn entry(&self, call: &Call) -> Option<&Entry> {
        let (names, task) = (fit::names(call), fit::task(call));
        self.entries.iter().find(|entry| {
            entry.id.as_ref().is_none_or(|id| *id == call.step)
                && entry.step.as_ref().is_none_or(|name| names.contains(name))
                && entry.call.is_none_or(|number| number.get() == call.number)
                && entry.task.as_deref().is_none_or(|id| task.is_some_and(|it| fit::same(id, it)))
        })
    }

    /// The steps that are sure to be called, and that no entry could fit in any iteration or call.
    pub fn unanswered<'a>(&self, needs: &[Need<'a>]) -> BTreeSet<&'a str> {
        let could_answer = |entry: &Entry, need: &Need| {
            (entry.task.is_none() || fit::is_crew(need))
                && [&entry.id, &entry.step]
                    .into_iter()
                    .flatten()
                    .all(|it| fit::could_name(it, need))
        };
        let needed = needs.iter().filter(|need| !self.partial && !fit::is_occasional(need));
        let open = needed.filter(|need| !self.entries.iter().any(|it| could_answer(it, need)));
        open.map(|need| fit::bare(need.step)).collect()
    }
}
