//! Reads one value as a type. A reader that gives `None` has reported why.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::{Entry, Node, Object, Shape, Value};
use crate::Severity;
use crate::report::{Report, Site};
use crate::wording::{any_of, quote, suggest};

/// Whole numbers above this cannot be told apart in a JSON number.
const MAX_EXACT: u64 = (1 << 53) - 1;

#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub(crate) report: &'a Report,
    pub(crate) site: Site,
    node: &'a Node,
    name: Name<'a>,
}

#[derive(Clone, Copy)]
enum Name<'a> {
    Root,
    Key(&'a str),
    ItemOf(&'a str),
}

/// One key of an object, with its value.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub(crate) key: &'a str,
    pub(crate) key_site: Site,
    pub(crate) field: Field<'a>,
}

impl<'a> Field<'a> {
    pub(super) fn root(report: &'a Report, file: Site, node: &'a Node) -> Field<'a> {
        Field { report, site: file.at(&node.span), node, name: Name::Root }
    }

    fn child(self, node: &'a Node, name: Name<'a>) -> Field<'a> {
        Field { site: self.site.at(&node.span), node, name, ..self }
    }

    pub(crate) fn named(self, key: &'a str) -> Field<'a> {
        Field { name: Name::Key(key), ..self }
    }

    /// This value as the step called `label`, which every problem inside it then names.
    pub(crate) fn enter(self, label: &str) -> Field<'a> {
        Field { site: self.report.enter(self.site, label), ..self }
    }

    pub(crate) fn for_step_of(self, other: Site) -> Field<'a> {
        Field { site: self.site.for_step_of(other), ..self }
    }

    pub(crate) fn value(self) -> &'a Value {
        &self.node.value
    }

    pub(crate) fn to_json(self) -> serde_json::Value {
        self.node.to_json()
    }

    /// The value of `key`, without checking anything.
    pub(crate) fn peek(self, key: &str) -> Option<Field<'a>> {
        let Value::Object(entries) = self.value() else { return None };
        let entry = entries.iter().rfind(|entry| entry.key == key)?;
        Some(self.child(&entry.node, Name::Key(&entry.key)))
    }

    /// The text, if it is text, without reporting anything.
    pub(crate) fn as_text(self) -> Option<&'a str> {
        match self.value() {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// How a message refers to this value.
    pub(crate) fn subject(self) -> String {
        match self.name {
            Name::Root => "the file".to_owned(),
            Name::Key(key) => quote(key),
            Name::ItemOf(key) => format!("an item of {}", quote(key)),
        }
    }

    pub(crate) fn error(self, message: impl AsRef<str>, fix: impl AsRef<str>) {
        self.report.error(self.site, message, fix);
    }

    pub(crate) fn warn(self, message: impl AsRef<str>, fix: impl AsRef<str>) {
        self.report.warn(self.site, message, fix);
    }

    /// Reports an error and gives `None`.
    pub(crate) fn reject<T>(self, message: impl AsRef<str>, fix: impl AsRef<str>) -> Option<T> {
        self.error(message, fix);
        None
    }

    pub(crate) fn mismatch<T>(self, expected: &str, fix: impl AsRef<str>) -> Option<T> {
        let found = match self.value() {
            Value::Null => "empty".to_owned(),
            Value::Bool(flag) => format!("`{flag}`"),
            Value::Number(number) if *number == 0.0 || (1e-9..1e16).contains(&number.abs()) => {
                number.to_string()
            }
            Value::Number(number) => format!("{number:e}"),
            Value::Text(text) => format!("the text {}", quote(text)),
            Value::Array(_) => "an array".to_owned(),
            Value::Object(_) => "an object".to_owned(),
        };
        let verb = if matches!(self.name, Name::Root) { "hold" } else { "be" };
        self.reject(format!("{} must {verb} {expected}, but is {found}", self.subject()), fix)
    }

    pub(crate) fn text(self) -> Option<&'a str> {
        self.as_text().or_else(|| self.mismatch("text", "write one string in double quotes"))
    }

    /// Text, or a number or boolean as it is written.
    pub(crate) fn scalar(self) -> Option<String> {
        match self.value() {
            Value::Bool(flag) => Some(flag.to_string()),
            Value::Number(number) => {
                let as_written =
                    |text: &str| (text.parse() == Ok(*number)).then(|| text.to_owned());
                self.report.written(self.site, as_written).or(Some(number.to_string()))
            }
            _ => self.text().map(str::to_owned),
        }
    }

    pub(crate) fn non_empty_text(self) -> Option<&'a str> {
        match self.text()? {
            "" => self.reject(format!("{} is empty", self.subject()), "give it a value"),
            text => Some(text),
        }
    }

    pub(crate) fn flag(self) -> Option<bool> {
        match self.value() {
            Value::Bool(flag) => Some(*flag),
            _ => self.mismatch("true or false", "write `true` or `false`, without quotes"),
        }
    }

    /// A finite number that `fits`, which `expected` puts in words.
    pub(crate) fn number(self, expected: &str, fits: impl Fn(f64) -> bool) -> Option<f64> {
        match self.value() {
            Value::Number(number) if number.is_finite() && fits(*number) => Some(*number),
            Value::Text(text) if text.parse().is_ok_and(|n: f64| n.is_finite() && fits(n)) => {
                self.mismatch(expected, "remove the quotes")
            }
            _ => self.mismatch(expected, format!("write {expected}")),
        }
    }

    pub(crate) fn positive_number(self) -> Option<f64> {
        self.number("a number above 0", |number| number > 0.0)
    }

    pub(crate) fn whole(self, range: RangeInclusive<u32>) -> Option<u32> {
        let (low, high) = range.into_inner();
        let fits = |n: f64| n.fract() == 0.0 && (f64::from(low)..=f64::from(high)).contains(&n);
        self.number(&format!("a whole number from {low} to {high}"), fits).map(|n| n as u32)
    }

    pub(crate) fn positive_whole(self) -> Option<u64> {
        let fits = |n: f64| n.fract() == 0.0 && (1.0..=MAX_EXACT as f64).contains(&n);
        self.number("a whole number above 0", fits).map(|n| n as u64)
    }

    /// The value that goes with the word that was written.
    pub(crate) fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Option<T> {
        let words = choices.iter().map(|(word, _)| *word);
        let written = self.as_text();
        match choices.iter().find(|(word, _)| Some(*word) == written) {
            Some((_, value)) => Some(*value),
            None => self.mismatch(&any_of(words.clone()), suggest(written.unwrap_or(""), words)),
        }
    }

    pub(crate) fn word(self, words: &[&'static str]) -> Option<&'static str> {
        self.choice(&words.iter().map(|&word| (word, word)).collect::<Vec<_>>())
    }

    pub(crate) fn array(self) -> Option<Vec<Field<'a>>> {
        let name = match self.name {
            Name::Key(key) | Name::ItemOf(key) => Name::ItemOf(key),
            Name::Root => Name::Root,
        };
        match self.value() {
            Value::Array(items) => Some(items.iter().map(|item| self.child(item, name)).collect()),
            _ => self.mismatch("an array", "put it in square brackets"),
        }
    }

    /// The items, or none if this is not an array.
    pub(crate) fn items(self) -> Vec<Field<'a>> {
        self.array().unwrap_or_default()
    }

    /// The items of an array that needs at least one.
    pub(crate) fn some_items(self) -> Vec<Field<'a>> {
        if matches!(self.value(), Value::Array(items) if items.is_empty()) {
            self.error(format!("{} is empty", self.subject()), "add at least one item");
        }
        self.items()
    }

    /// The members of an object with any keys. Of a repeated key, the last counts.
    pub(crate) fn members(self) -> Option<Vec<Member<'a>>> {
        let Value::Object(entries) = self.value() else {
            return self.mismatch("an object", "write `{ \"key\": value }`");
        };
        let mut members: Vec<Member> = Vec::with_capacity(entries.len());
        let mut positions = HashMap::new();
        for Entry { key, key_span, node } in entries {
            let field = self.child(node, Name::Key(key));
            let member = Member { key, key_site: self.site.at(key_span), field };
            let position = *positions.entry(key).or_insert(members.len());
            let Some(earlier) = members.get_mut(position) else {
                members.push(member);
                continue;
            };
            let (severity, how) = if earlier.field.to_json() == field.to_json() {
                (Severity::Warning, "")
            } else {
                (Severity::Error, ", with different values")
            };
            let message = format!("{} is written twice{how}", quote(key));
            self.report.add(severity, member.key_site, &message, "remove one of them");
            *earlier = member;
        }
        Some(members)
    }

    pub(crate) fn object(self, shape: Shape) -> Option<Object<'a>> {
        Some(Object::new(self, self.members()?, shape))
    }

    /// An object with no keys, whose problems are reported here.
    pub(crate) fn as_empty_object(self) -> Object<'a> {
        Object::new(self, Vec::new(), Shape::strict(&[]))
    }

    /// A loose object whose other keys depend on the word under `tag`, and that word.
    pub(crate) fn variant(
        self,
        tag: &'static str,
        variants: &[(&'static str, &[&'static str])],
    ) -> Option<(&'static str, Object<'a>)> {
        let written = self.peek(tag).and_then(Field::as_text);
        let chosen = variants.iter().find(|(word, _)| Some(*word) == written);
        let possible = chosen.map_or(variants, std::slice::from_ref);
        let mut keys = vec![tag];
        keys.extend(possible.iter().flat_map(|(_, keys)| keys.iter()));
        let object = self.object(Shape::loose(&keys))?;
        let words: Vec<&str> = variants.iter().map(|(word, _)| *word).collect();
        Some((object.require(tag, &format!("\"{}\"", words.first()?))?.word(&words)?, object))
    }
}
