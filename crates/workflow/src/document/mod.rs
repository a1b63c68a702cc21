//! One tree with spans for JSON and YAML files, and a typed reader over it.

mod field;
mod json;
mod object;
pub(crate) mod strings;
mod yaml;

use std::ops::Range;
use std::path::Path;

pub(crate) use field::{Field, Member};
use lanework_types::text::decode;
pub(crate) use object::{Hints, Object, Shape};

use crate::files::ReadError;
use crate::limits::{MAX_NESTING, MAX_VALUES};
use crate::report::{Report, Site};

#[derive(Clone, Debug)]
pub(crate) struct Node {
    span: Range<usize>,
    value: Value,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    Array(Vec<Node>),
    /// In file order, with any repeated keys.
    Object(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    key: String,
    key_span: Range<usize>,
    node: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// With comments and trailing commas.
    Json,
    Yaml,
}

impl Syntax {
    pub(crate) fn of(path: &Path) -> Syntax {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("yaml" | "yml") => Syntax::Yaml,
            _ => Syntax::Json,
        }
    }
}

struct SyntaxError {
    span: Range<usize>,
    message: String,
    fix: &'static str,
}

impl SyntaxError {
    /// As a file is when it was copied from a chat or a README.
    fn fenced(text: &str) -> Option<SyntaxError> {
        let start = text.len() - text.trim_start().len();
        text[start..].starts_with("```").then(|| SyntaxError {
            span: start..start + 3,
            message: "the file begins with a Markdown code fence".into(),
            fix: "remove this line, and the fence at the end",
        })
    }

    fn too_deep(span: Range<usize>) -> SyntaxError {
        let message = format!("values are nested more than {MAX_NESTING} deep");
        SyntaxError { span, message, fix: "look for brackets that are never closed" }
    }

    fn too_many_values(span: Range<usize>) -> SyntaxError {
        let message = format!("the file holds more than {MAX_VALUES} values");
        SyntaxError { span, message, fix: ReadError::TooLarge.fix() }
    }
}

pub(crate) struct Document {
    site: Site,
    root: Node,
}

impl Document {
    /// Parses a file's bytes. `name` is how problems refer to the file.
    pub(crate) fn parse(report: &Report, name: &str, bytes: &[u8], syntax: Syntax) -> Option<Self> {
        let text = decode(bytes)
            .map_err(|bad| report_unreadable(report, name, &ReadError::NotText(bad)))
            .ok()?;
        let site = report.file(name, &text);
        let parsed = match syntax {
            Syntax::Json => json::parse(&text),
            Syntax::Yaml => yaml::parse(&text),
        };
        parsed
            .map(|root| Document { site, root })
            .map_err(|error| SyntaxError::fenced(&text).unwrap_or(error))
            .map_err(|error| report.error(site.at(&error.span), error.message, error.fix))
            .ok()
    }

    /// One value that was not written in a file.
    pub(crate) fn single(site: Site, value: Value) -> Document {
        Document { site, root: Node { span: 0..0, value } }
    }

    /// About its size with every alias written out.
    pub(crate) fn expanded_bytes(&self) -> usize {
        self.root.bytes()
    }

    pub(crate) fn root<'a>(&'a self, report: &'a Report) -> Field<'a> {
        Field::root(report, self.site, &self.root)
    }
}

/// Reports, against the file itself, why it could not be read.
pub(crate) fn report_unreadable(report: &Report, name: &str, error: &ReadError) {
    let site = match error {
        ReadError::NotText(bad) => {
            let end = bad.readable.len();
            report.file(name, &bad.readable).at(&(end..end))
        }
        _ => report.named(name),
    };
    report.error(site, format!("the file {error}"), error.fix());
}

impl Node {
    fn bytes(&self) -> usize {
        size_of::<Node>()
            + match &self.value {
                Value::Text(text) => text.len(),
                Value::Array(items) => items.iter().map(Node::bytes).sum(),
                Value::Object(entries) => {
                    entries.iter().map(|it| it.key.len() + it.node.bytes()).sum()
                }
                _ => 0,
            }
    }

    fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Bool(flag) => (*flag).into(),
            Value::Number(number) if (*number as i64) as f64 == *number => (*number as i64).into(),
            Value::Number(number) => (*number).into(),
            Value::Text(text) => text.as_str().into(),
            Value::Array(items) => items.iter().map(Node::to_json).collect(),
            Value::Object(entries) => {
                entries.iter().map(|entry| (entry.key.as_str(), entry.node.to_json())).collect()
            }
        }
    }
}
