//! The filters that Lanework adds to MiniJinja's own.

use std::collections::BTreeSet;

use lanework_types::text;
use minijinja::{Environment, Error, ErrorKind, Value};
use sha2::{Digest, Sha256};

const MAX_SLUG_CHARS: usize = 48;
const HASH_DIGITS: usize = 6;

pub(super) fn add_to(environment: &mut Environment) {
    environment.add_filter("fence", fence);
    environment.add_filter("fromjson", from_json);
    environment.add_filter("slug", slug);
    environment.add_filter("stuck", stuck);
    environment.add_filter("head", |value: &str, chars: usize| text::head(value, chars).to_owned());
    environment.add_filter("tail", |value: &str, chars: usize| text::tail(value, chars).to_owned());
}

/// `text` as a Markdown code block that nothing in it can close.
fn fence(text: &str, language: Option<&str>) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{}\n{}\n{fence}", language.unwrap_or(""), text.trim_end_matches('\n'))
}

/// The ids of the tasks that could never start: those in or behind a cycle, or after an unknown id.
fn stuck(tasks: Vec<Value>, landed: Option<Vec<Value>>) -> Result<Vec<Value>, Error> {
    let landed = landed.iter().flatten().map(|task| task.get_attr("id"));
    let (mut waiting, mut done) = (Vec::new(), landed.collect::<Result<BTreeSet<_>, _>>()?);
    for task in tasks {
        waiting
            .push((task.get_attr("id")?, task.get_attr("after")?.try_iter()?.collect::<Vec<_>>()));
    }
    let mut before = usize::MAX;
    while waiting.len() < before {
        before = waiting.len();
        waiting.retain(|(id, after)| {
            let can_start = after.iter().all(|it| done.contains(it));
            done.extend(can_start.then(|| id.clone()));
            !can_start
        });
    }
    Ok(waiting.into_iter().map(|(id, _)| id).collect())
}

fn from_json(json: &str) -> Result<Value, Error> {
    let parsed = serde_json::from_str(json);
    parsed
        .map(|value| super::value_of(&value))
        .map_err(|error| Error::new(ErrorKind::InvalidOperation, format!("not JSON: {error}")))
}

/// `text` in kebab-case, fit for a folder's name. Never empty. A long text gives its first words
/// and a hash, which tells it from others that start alike.
pub fn slug(text: &str) -> String {
    let lower = text.to_lowercase().replace(['\'', '’'], "");
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let whole = words.take(MAX_SLUG_CHARS).collect::<Vec<_>>().join("-");
    if whole.chars().count() <= MAX_SLUG_CHARS {
        return if whole.is_empty() { "untitled".to_owned() } else { whole };
    }
    let room = MAX_SLUG_CHARS - HASH_DIGITS;
    let start = text::head(&whole, room);
    let kept = start.rsplit_once('-').map_or(text::head(start, room - 1), |(words, _)| words);
    let hash = format!("{:x}", Sha256::digest(text));
    format!("{kept}-{}", text::head(&hash, HASH_DIGITS))
}
