//! The `key: value` lines between two `---` at the top of a prompt file. This is not YAML.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use crate::limits::MAX_DIAGNOSTICS_KEPT;
use crate::wording::{any_of, nearest, quote};

const FENCE: &str = "---";
const KEYS: [&str; 5] = ["name", "description", "version", "author", "tags"];

#[derive(Default)]
pub(crate) struct Split<'a> {
    pub(crate) body: &'a str,
    pub(crate) metadata: BTreeMap<String, Value>,
    pub(crate) problems: Vec<Problem>,
}

pub(crate) struct Problem {
    pub(crate) span: Range<usize>,
    pub(crate) message: String,
    pub(crate) fix: String,
}

pub(crate) fn split(text: &str) -> Split<'_> {
    let Some((header, body)) = text.strip_prefix(FENCE).and_then(|rest| rest.split_once(FENCE))
    else {
        return Split { body: text, ..Split::default() };
    };
    let mut split = Split { body: body.trim(), ..Split::default() };
    let mut next_line = FENCE.len();
    for line in header.split('\n') {
        let start = next_line + line.len() - line.trim_start().len();
        next_line += line.len() + 1;
        let Some((key, value)) = line.split_once(':') else { continue };
        let (key, value) = (key.trim(), value.trim());
        if key.starts_with('#') || value.is_empty() {
            continue;
        }
        match entry(key, value) {
            Ok(value) => drop(split.metadata.insert(key.to_owned(), value)),
            Err(_) if split.problems.len() == MAX_DIAGNOSTICS_KEPT => break,
            Err((message, fix)) => {
                split.problems.push(Problem { span: start..start + key.len(), message, fix });
            }
        }
    }
    split
}

fn entry(key: &str, value: &str) -> Result<Value, (String, String)> {
    if !KEYS.contains(&key) {
        let fix = match nearest(key, KEYS) {
            Some(known) => format!("did you mean `{known}`?"),
            None => format!("use {}, or start the line with `#`", any_of(KEYS)),
        };
        return Err((format!("unknown frontmatter key {}", quote(key)), fix));
    }
    let list = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    match (key, list) {
        ("tags", Some(items)) => Ok(items
            .split(',')
            .map(|item| unquote(item.trim()))
            .filter(|i| !i.is_empty())
            .collect()),
        ("tags", None) => {
            Err(("frontmatter `tags` must be a list".into(), "write `tags: [one, two]`".into()))
        }
        (_, None) => Ok(unquote(value).into()),
        (_, Some(_)) => Err((
            format!("frontmatter `{key}` must be text, not a list"),
            "put the value in quotes".into(),
        )),
    }
}

fn unquote(value: &str) -> &str {
    let inside = |mark| value.strip_prefix(mark)?.strip_suffix(mark);
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}
