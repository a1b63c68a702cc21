//! Reads templates, expressions and arguments. Their names are checked once the file is read.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use super::outline::At;
use super::{File, names};
use crate::Argument;
use crate::document::{Field, Shape, Value};
use crate::fields::process;
use crate::limits::{MAX_DATA_NESTING, MAX_TEMPLATE_BYTES};
use crate::report::{Report, Site};
use crate::schema::depth;
use crate::template::scan::{Form, Mention, is_plain, scan, sole_expression};
use crate::template::{Expression, Template};

/// A template or an expression, and where it is written.
pub(super) struct Origin {
    text: Rc<str>,
    /// The part of `text` that is scanned.
    part: Range<usize>,
    site: Site,
    /// `text` is a whole file, and not a string in a document.
    is_file: bool,
}

pub(super) struct Scanned {
    pub(super) origin: Origin,
    pub(super) at: At,
    pub(super) mentions: Vec<Mention>,
}

impl Origin {
    fn string(field: Field, text: &str) -> Origin {
        Origin { text: text.into(), part: 0..text.len(), site: field.site, is_file: false }
    }

    pub(super) fn source(&self) -> &str {
        self.text.get(self.part.clone()).unwrap_or_default()
    }

    /// The place of `span` of the source.
    pub(super) fn site(&self, report: &Report, span: &Range<usize>) -> Site {
        let span = self.part.start + span.start..self.part.start + span.end;
        if self.is_file { self.site.at(&span) } else { report.within(self.site, &self.text, &span) }
    }
}

impl File<'_, '_> {
    pub(super) fn template(&mut self, field: Field, at: At) -> Option<Template> {
        self.template_from(Origin::string(field, &field.scalar()?), at)
    }

    /// A template that may also be written as `{file: PATH}`.
    pub(super) fn template_or_file(&mut self, field: Field, at: At) -> Option<Template> {
        let Value::Object(_) = field.value() else { return self.template(field, at) };
        let path = field.object(Shape::strict(&["file"]))?.require("file", "\"prompt.md\"")?;
        let (text, site) = self.loader.text_file(path)?;
        let site = site.for_step_of(field.site);
        self.template_from(Origin { part: 0..text.len(), text, site, is_file: true }, at)
    }

    pub(super) fn expression(&mut self, field: Field, at: At, form: Form) -> Option<Expression> {
        let mut origin = match field.as_text() {
            Some(text) => Origin::string(field, text),
            None => Origin::string(field, &literal(&constant(field)?)),
        };
        if let Some(part) = sole_expression(&origin.text) {
            origin.part = part;
        } else if origin.text.trim_start().starts_with("{{") {
            let message = format!("{} takes one expression, not a template", field.subject());
            return field.reject(message, "remove the `{{ }}`, and join text with `~`");
        }
        let (source, uses) = self.scan(origin, at, form)?;
        Some(Expression { source, uses })
    }

    pub(super) fn condition(&mut self, field: Field, at: At) -> Option<Expression> {
        match field.value() {
            Value::Text(_) | Value::Bool(_) => self.expression(field, at, Form::Condition),
            _ => field.mismatch("an expression", "write one such as `steps.test.ok`"),
        }
    }

    pub(super) fn argument(&mut self, field: Field, at: At) -> Option<Argument> {
        match field.as_text().filter(|text| !is_plain(text)) {
            None => Some(Argument::Literal(constant(field)?)),
            Some(text) if sole_expression(text).is_some() => {
                self.expression(field, at, Form::Expression).map(Argument::Computed)
            }
            Some(_) => self.template(field, at).map(Argument::Text),
        }
    }

    pub(super) fn env(&mut self, field: Field, at: At) -> Option<BTreeMap<String, Template>> {
        let read = |member| {
            let name = process::env_name(member);
            let template = self.template(member.field, at)?;
            process::passable(member.field, &template.source, name.len() + 1)?;
            Some((name.to_owned(), template))
        };
        Some(field.members()?.into_iter().filter_map(read).collect())
    }

    fn template_from(&mut self, origin: Origin, at: At) -> Option<Template> {
        let (source, uses) = self.scan(origin, at, Form::Template)?;
        Some(Template { source, uses })
    }

    /// Gives the source, and the full ids of the steps that it names.
    fn scan(&mut self, origin: Origin, at: At, form: Form) -> Option<(String, Vec<String>)> {
        let (report, source) = (self.loader.report, origin.source().to_owned());
        if source.len() > MAX_TEMPLATE_BYTES {
            let message = format!("the template is larger than {} MiB", MAX_TEMPLATE_BYTES >> 20);
            report.error(origin.site, message, "keep bulk content in a file, for agents to read");
            return None;
        }
        let found = scan(&source, form);
        for fault in &found.faults {
            report.error(origin.site(report, &fault.span), &fault.message, &fault.fix);
        }
        let of_steps =
            found.mentions.iter().filter(|it| it.name == "steps" || it.name == "previous");
        let ids: BTreeSet<&str> =
            of_steps.filter_map(|it| it.path.first()?.key.as_deref()).collect();
        let uses = ids.into_iter().map(|id| self.full_id(id)).collect();
        self.scanned.push(Scanned { origin, at, mentions: found.mentions });
        Some((source, uses))
    }
}

/// The first `{{ … }}` that starts with one of Lanework's names, in text that is no template.
pub(super) fn lookalike(text: &str) -> Option<Range<usize>> {
    let (start, _) = text.match_indices("{{").find(|(at, _)| {
        let rest = text[at + 2..].trim_start_matches(['-', ' ']);
        let name = rest.split(|c| !super::is_name_char(c)).next();
        name.is_some_and(|name| name == "task" || names::BUILT_IN.contains(&name))
    })?;
    Some(start..start + text[start..].find("}}").unwrap_or(0) + 2)
}

pub(super) fn warn_of_lookalikes(field: Field, fix: &str) {
    let inner = match field.value() {
        Value::Array(_) => field.items(),
        Value::Object(_) => field.members().iter().flatten().map(|member| member.field).collect(),
        _ => Vec::new(),
    };
    inner.into_iter().for_each(|field| warn_of_lookalikes(field, fix));
    if let Some((text, span)) = field.as_text().and_then(|text| Some((text, lookalike(text)?))) {
        let site = field.report.within(field.site, text, &span);
        field.report.warn(site, "this is not a template, so its braces stay as they are", fix);
    }
}

fn constant(field: Field) -> Option<serde_json::Value> {
    warn_of_lookalikes(field, "write the whole value as one expression, as in `\"{{ [a, b] }}\"`");
    data(field)
}

/// A value that is kept as it is written. It must fit in a journal, under the steps around it.
pub(super) fn data(field: Field) -> Option<serde_json::Value> {
    let value = field.to_json();
    if depth(&value) > MAX_DATA_NESTING {
        let message = format!("{} is nested more than {MAX_DATA_NESTING} deep", field.subject());
        return field.reject(message, "flatten it");
    }
    Some(value)
}

/// The expression that comes to `value`.
fn literal(value: &serde_json::Value) -> String {
    use serde_json::Value as Json;
    match value {
        Json::Null => "none".to_owned(),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Json::Object(map) => {
            let entry = |(key, value): (&String, _)| {
                format!("{}: {}", Json::from(key.as_str()), literal(value))
            };
            format!("{{ {} }}", map.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}
