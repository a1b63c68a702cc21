//! Reading a rehearsal script, and finding the entry for a call.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use lanework_types::text::{decode, inert};
use lanework_types::{Tokens, Usd};
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, de::value::MapAccessDeserializer};
use serde_saphyr::{Location, Spanned, UserMessageFormatter};

use super::fit;
use crate::{Call, Need, NotReady, files};

const FILE_BYTES: usize = 16 << 20;
const SHAPE: &str =
    "a script is `replies:` and a list of entries, such as `- {step: plan, say: Done.}`";

pub struct Script {
    entries: Vec<Entry>,
}

pub struct Entry {
    step: Option<String>,
    task: Option<String>,
    call: Option<NonZeroU32>,
    pub say: String,
    pub edits: Vec<(PathBuf, Edit)>,
    pub result: Option<serde_json::Value>,
    pub cost: Option<Usd>,
    pub usage: Option<Tokens>,
    pub delay: Duration,
    pub fail: Option<String>,
    pub hang: bool,
    pub context_exceeded: bool,
}

pub enum Edit {
    Delete,
    Write(Vec<u8>),
    Append(Vec<u8>),
}

impl Script {
    /// `shown` is the script's path as the user wrote it.
    pub fn load(path: &Path, shown: &Path) -> Result<Script, NotReady> {
        let source = Source { path, shown };
        let bytes = files::read_bounded(path, FILE_BYTES).map_err(|cause| {
            let problem = format!("cannot read the rehearsal script {}: {cause}", shown.display());
            NotReady::new(problem, "give `--rehearse` the path of a YAML or JSON file")
        })?;
        let text = decode(&bytes).map_err(|error| {
            let line = error.readable.split('\n').count();
            let column = error.readable.rsplit('\n').next().map_or(0, |s| s.chars().count()) + 1;
            let problem = format!("{}:{line}:{column}: neither UTF-8 nor UTF-16", shown.display());
            NotReady::new(problem, "save the file as UTF-8")
        })?;
        // Otherwise a file whose text is `no` would be a boolean.
        let options = serde_saphyr::options! { strict_booleans: true };
        let written = serde_saphyr::from_str_with_options::<WrittenScript>(&text, options);
        let written = written.map_err(|error| {
            let problem = error.without_snippet().render_with_formatter(&UserMessageFormatter);
            let problem = problem.rsplit_once(" at line ").map_or(&*problem, |(bare, _)| bare);
            source.problem(error.location(), problem, SHAPE)
        })?;
        let entries = written.replies.into_iter().map(|entry| source.entry(entry));
        Ok(Script { entries: entries.collect::<Result<_, _>>()? })
    }

    /// The first entry that fits. Nothing is used up, so a resumed run plays the same.
    pub fn entry(&self, call: &Call) -> Option<&Entry> {
        let (names, task) = (fit::names(call), fit::task(call));
        self.entries.iter().find(|entry| {
            entry.step.as_ref().is_none_or(|name| names.contains(name))
                && entry.call.is_none_or(|number| number.get() == call.number)
                && entry.task.as_deref().is_none_or(|id| task.is_some_and(|it| fit::same(id, it)))
        })
    }

    /// Whether any entry could fit some iteration and call of this step.
    pub fn could_answer(&self, need: &Need) -> bool {
        self.entries.iter().any(|entry| {
            (entry.task.is_none() || fit::is_crew(need))
                && entry.step.as_deref().is_none_or(|name| fit::could_name(name, need))
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenScript {
    replies: Vec<WrittenEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenEntry {
    step: Option<String>,
    task: Option<String>,
    call: Option<Spanned<u32>>,
    say: String,
    write: BTreeMap<String, Spanned<Content>>,
    append: BTreeMap<String, Spanned<Content>>,
    delete: Vec<Spanned<String>>,
    result: Option<serde_json::Value>,
    cost_usd: Option<Spanned<f64>>,
    usage: Option<WrittenUsage>,
    delay: Option<Spanned<f64>>,
    fail: Option<String>,
    hang: bool,
    context_exceeded: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenUsage {
    input: u64,
    output: u64,
    cache_read: u64,
    cache_write: u64,
}

enum Content {
    Text(String),
    File(FileContent),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileContent {
    file: String,
}

/// By hand, because an untagged enum would lose the place and the reason of a mistake.
impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Content, D::Error> {
        struct TextOrFile;
        impl<'de> Visitor<'de> for TextOrFile {
            type Value = Content;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("text in quotes, or {file: PATH}")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Content, E> {
                Ok(Content::Text(text.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Content, A::Error> {
                FileContent::deserialize(MapAccessDeserializer::new(map)).map(Content::File)
            }
        }
        deserializer.deserialize_any(TextOrFile)
    }
}

struct Source<'a> {
    path: &'a Path,
    shown: &'a Path,
}

impl Source<'_> {
    fn problem(&self, at: Option<Location>, problem: &str, fix: &str) -> NotReady {
        let (line, column) = at.map_or((1, 1), |at| (at.line(), at.column()));
        NotReady::new(format!("{}:{line}:{column}: {}", self.shown.display(), inert(problem)), fix)
    }

    fn entry(&self, written: WrittenEntry) -> Result<Entry, NotReady> {
        let mut edits = Vec::new();
        for Spanned { value, referenced, .. } in written.delete {
            edits.push((self.target(&value, referenced)?, Edit::Delete));
        }
        let kinds: [fn(_) -> _; 2] = [Edit::Write, Edit::Append];
        for (contents, edit) in [written.write, written.append].into_iter().zip(kinds) {
            for (path, content) in contents {
                edits.push((self.target(&path, content.referenced)?, edit(self.content(content)?)));
            }
        }
        let dollars = |cost: f64| (cost.is_finite() && cost >= 0.0).then(|| Usd::new(cost));
        let seconds = |delay| Duration::try_from_secs_f64(delay).ok();
        Ok(Entry {
            step: written.step,
            task: written.task,
            call: self.number(written.call, "call", "calls count from 1", NonZeroU32::new)?,
            say: written.say,
            edits,
            result: written.result,
            cost: self.number(written.cost_usd, "cost_usd", "give dollars, 0 or more", dollars)?,
            usage: written.usage.map(|WrittenUsage { input, output, cache_read, cache_write }| {
                Tokens { input, output, cache_read, cache_write }
            }),
            delay: self
                .number(written.delay, "delay", "give seconds, 0 or more", seconds)?
                .unwrap_or_default(),
            fail: written.fail,
            hang: written.hang,
            context_exceeded: written.context_exceeded,
        })
    }

    fn number<T, U>(
        &self,
        written: Option<Spanned<T>>,
        key: &str,
        fix: &str,
        convert: impl Fn(T) -> Option<U>,
    ) -> Result<Option<U>, NotReady> {
        let Some(Spanned { value, referenced, .. }) = written else { return Ok(None) };
        let out_of_range =
            || self.problem(Some(referenced), &format!("`{key}` is out of range"), fix);
        convert(value).map(Some).ok_or_else(out_of_range)
    }

    fn target(&self, written: &str, at: Location) -> Result<PathBuf, NotReady> {
        let parts = Path::new(written).components().filter(|part| *part != Component::CurDir);
        let path: PathBuf = parts.collect();
        if path.file_name().is_some()
            && path.components().all(|p| matches!(p, Component::Normal(_)))
        {
            return Ok(path);
        }
        let problem = format!("`{written}` is not a path inside the workspace");
        Err(self.problem(Some(at), &problem, "write a relative path without `..`"))
    }

    fn content(&self, content: Spanned<Content>) -> Result<Vec<u8>, NotReady> {
        match content.value {
            Content::Text(text) => Ok(text.into_bytes()),
            Content::File(FileContent { file }) => {
                files::read_bounded(&self.path.with_file_name(&file), FILE_BYTES).map_err(|cause| {
                    let problem = format!("cannot read `{file}`: {cause}");
                    let fix = "give a path relative to the script's folder";
                    self.problem(Some(content.referenced), &problem, fix)
                })
            }
        }
    }
}
