//! A script as it is written, and the checks that make it one.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use lanework_types::{FailureKind, Tokens, Usd};
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde::{Deserialize, de::value::MapAccessDeserializer};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::patch;
use super::script::{Class, Edit, Entry, Script};
use super::source::Source;
use crate::NotReady;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenScript {
    #[serde(default)]
    partial: bool,
    replies: Vec<WrittenEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenEntry {
    id: Option<String>,
    step: Option<String>,
    task: Option<String>,
    call: Option<Spanned<u32>>,
    after: Vec<String>,
    say: String,
    say_file: Option<Spanned<String>>,
    write: BTreeMap<String, Spanned<Content>>,
    patch: BTreeMap<String, Spanned<Content>>,
    append: BTreeMap<String, Spanned<Content>>,
    delete: Vec<Spanned<String>>,
    link: BTreeMap<String, Spanned<String>>,
    executable: BTreeMap<String, Spanned<bool>>,
    #[serde(deserialize_with = "even_if_null")]
    result: Option<Value>,
    cost_usd: Option<Spanned<f64>>,
    cost_unknown: bool,
    usage: Option<WrittenUsage>,
    delay: Option<Spanned<f64>>,
    fail: Option<String>,
    fail_as: Option<Spanned<WrittenClass>>,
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
    peak_context: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenClass {
    kind: FailureKind,
    #[serde(default)]
    retriable: bool,
    retry_after: Option<Spanned<f64>>,
    resets_in: Option<Spanned<f64>>,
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

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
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

impl WrittenScript {
    pub fn checked(self, source: &Source) -> Result<Script, NotReady> {
        let entries = self.replies.into_iter().map(|entry| entry.checked(source));
        Ok(Script { entries: entries.collect::<Result<_, _>>()?, partial: self.partial })
    }
}

impl WrittenEntry {
    fn checked(self, source: &Source) -> Result<Entry, NotReady> {
        let edits = self.edits(source)?;
        let dollars = |cost: f64| (cost.is_finite() && cost >= 0.0).then(|| Usd::new(cost));
        let seconds = |written, key| {
            let convert = |amount| Duration::try_from_secs_f64(amount).ok();
            source.number(written, key, "give seconds, 0 or more", convert)
        };
        let fail_as = match self.fail_as {
            Some(class) if self.fail.is_none() => {
                let fix = "give the error's text as `fail`";
                return Err(source.problem(Some(class.referenced), "nothing fails here", fix));
            }
            Some(Spanned { value, .. }) => Some(Class {
                kind: value.kind,
                retriable: value.retriable,
                retry_after: seconds(value.retry_after, "retry_after")?,
                resets_in: seconds(value.resets_in, "resets_in")?,
            }),
            None => None,
        };
        let mut say = self.say;
        if let Some(file) = self.say_file {
            say += &source.text_beside(&file.value, file.referenced)?;
        }
        Ok(Entry {
            id: self.id,
            step: self.step,
            task: self.task,
            call: source.number(self.call, "call", "calls count from 1", NonZeroU32::new)?,
            after: self.after,
            say,
            edits,
            result: self.result,
            cost: source.number(self.cost_usd, "cost_usd", "give dollars, 0 or more", dollars)?,
            cost_unknown: self.cost_unknown,
            peak_context: self.usage.as_ref().and_then(|usage| usage.peak_context),
            usage: self.usage.map(
                |WrittenUsage { input, output, cache_read, cache_write, .. }| Tokens {
                    input,
                    output,
                    cache_read,
                    cache_write,
                },
            ),
            delay: seconds(self.delay, "delay")?.unwrap_or_default(),
            fail: self.fail,
            fail_as,
            hang: self.hang,
            context_exceeded: self.context_exceeded,
        })
    }

    /// In the order that they are made.
    fn edits(&self, source: &Source) -> Result<Vec<(PathBuf, Edit)>, NotReady> {
        let read = |content: &Spanned<Content>| match &content.value {
            Content::Text(text) => Ok(text.clone().into_bytes()),
            Content::File(FileContent { file }) => source.beside(file, content.referenced),
        };
        let mut edits = Vec::new();
        let mut add =
            |path: &str, at, edit| source.target(path, at).map(|it| edits.push((it, edit)));
        for path in &self.delete {
            add(&path.value, path.referenced, Edit::Delete)?;
        }
        for (path, content) in &self.write {
            add(path, content.referenced, Edit::Write(read(content)?))?;
        }
        for (path, content) in &self.patch {
            let diff = patch::checked(&read(content)?).map_err(|why| {
                let problem = format!("the patch of `{path}` cannot be read: {why}");
                let fix = "give a unified diff of one file, as `diff -u` writes it";
                source.problem(Some(content.referenced), &problem, fix)
            })?;
            add(path, content.referenced, Edit::Patch(diff))?;
        }
        for (path, content) in &self.append {
            add(path, content.referenced, Edit::Append(read(content)?))?;
        }
        for (path, target) in &self.link {
            add(path, target.referenced, Edit::Link(target.value.clone()))?;
        }
        for (path, is) in &self.executable {
            add(path, is.referenced, Edit::Executable(is.value))?;
        }
        Ok(edits)
    }
}
