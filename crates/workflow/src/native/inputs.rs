//! A file's inputs: their declarations, and the values that flags or a caller give them.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::outline::{At, Problem};
use super::{File, keys, names};
use crate::document::{Field, Shape, Value};
use crate::limits::MAX_DATA_NESTING;
use crate::report::Site;
use crate::schema::depth;
use crate::wording::{quote, suggest};
use crate::{Argument, Input, Requirements};

pub(super) const TYPES: &[(&str, Type)] = &[
    ("string", Type::String),
    ("integer", Type::Integer),
    ("number", Type::Number),
    ("boolean", Type::Boolean),
    ("list", Type::List),
    ("object", Type::Object),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    String,
    Integer,
    Number,
    Boolean,
    List,
    Object,
}

#[derive(Default)]
pub(super) struct Inputs {
    pub(super) declared: Vec<Declared>,
    positions: HashMap<String, usize>,
    /// The declarations could not be read, so an unknown name may be among them.
    pub(super) is_partial: bool,
}

pub(super) struct Declared {
    pub(super) name: String,
    site: Site,
    /// `None` if it is required.
    pub(super) default: Option<Argument>,
    rules: Rules,
}

#[derive(Default)]
struct Rules {
    kind: Option<Type>,
    /// The type of the default, which only says how to read a flag.
    implied: Option<Type>,
    choices: Vec<Json>,
    min: Option<f64>,
    max: Option<f64>,
}

impl Type {
    fn holds(self, value: &Json) -> bool {
        match self {
            Type::String => value.is_string(),
            Type::Integer => value.is_i64() || value.is_u64(),
            Type::Number => value.is_number(),
            Type::Boolean => value.is_boolean(),
            Type::List => value.is_array(),
            Type::Object => value.is_object(),
        }
    }

    fn of(field: Field) -> Option<Type> {
        let value = field.to_json();
        if value.is_number() && field.scalar()?.contains('.') {
            return Some(Type::Number);
        }
        TYPES.iter().map(|(_, kind)| *kind).find(|kind| kind.holds(&value))
    }

    fn mismatch(self, name: &str, found: &str) -> Problem {
        let (noun, example) = match self {
            Type::String => ("text", "\"3\""),
            Type::Integer => ("a whole number", "3"),
            Type::Number => ("a number", "0.5"),
            Type::Boolean => ("true or false", "true"),
            Type::List => ("a list", "[\"a\", \"b\"]"),
            Type::Object => ("an object", "{\"key\": 1}"),
        };
        let message = format!("the input {} must be {noun}, but is {}", quote(name), quote(found));
        (message, format!("write a value such as `{example}`"))
    }
}

fn shown(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Rules {
    fn refuse(&self, name: &str, value: &Json) -> Option<Problem> {
        let found = shown(value);
        if let Some(kind) = self.kind.filter(|kind| !kind.holds(value)) {
            return Some(kind.mismatch(name, &found));
        }
        let is_it = |choice: &Json| {
            choice == value || choice.as_f64().is_some_and(|number| Some(number) == value.as_f64())
        };
        let number = value.as_f64();
        let fix = if !self.choices.is_empty() && !self.choices.iter().any(is_it) {
            let choices: Vec<String> = self.choices.iter().take(100).map(shown).collect();
            suggest(&found, choices.iter().map(String::as_str))
        } else if let Some(min) = self.min.filter(|&min| number.is_some_and(|it| it < min)) {
            format!("use at least {min}")
        } else {
            format!("use at most {}", self.max.filter(|&max| number.is_some_and(|it| it > max))?)
        };
        Some((format!("the input {} cannot be {}", quote(name), quote(&found)), fix))
    }

    fn parse(&self, name: &str, typed: &str) -> Result<Json, Problem> {
        let value = match self.kind.or(self.implied).unwrap_or(Type::String) {
            Type::String => typed.into(),
            kind => serde_json::from_str(typed)
                .ok()
                .filter(|value| kind.holds(value) && depth(value) <= MAX_DATA_NESTING)
                .ok_or_else(|| kind.mismatch(name, typed))?,
        };
        self.refuse(name, &value).map_or(Ok(value), Err)
    }
}

impl Declared {
    /// Reports what is wrong, as far as it is known before the run, with `value` from `field`.
    pub(super) fn check(&self, field: Field, value: &Argument) {
        let problem = match value {
            Argument::Literal(Json::Null) | Argument::Computed(_) => None,
            Argument::Literal(value) => self.rules.refuse(&self.name, value),
            Argument::Text(text) => (self.rules.kind.filter(|&kind| kind != Type::String))
                .map(|kind| kind.mismatch(&self.name, &text.source)),
        };
        if let Some((message, fix)) = problem {
            field.error(message, fix);
        }
    }
}

impl Inputs {
    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub(super) fn unknown(&self, name: &str) -> Problem {
        let known: Vec<&str> = self.declared.iter().map(|input| input.name.as_str()).collect();
        let fix = names::choose(name, &known, "declare it under the workflow's `inputs`");
        (format!("unknown input {}", quote(name)), fix)
    }
}

impl File<'_, '_> {
    pub(super) fn declare_inputs(&mut self, field: Field) -> Option<()> {
        for (position, member) in field.members()?.into_iter().enumerate() {
            super::check_name(field.report, member.key_site, member.key, "the name of an input");
            let errors_before = field.report.error_count();
            let (mut rules, default) = match member.field.value() {
                Value::Null => (Rules::default(), None),
                Value::Object(_) => (rules(member.field)?, member.field.peek("default")),
                _ => (Rules::default(), Some(member.field)),
            };
            let is_sound = field.report.error_count() == errors_before;
            let choice = member.field.peek("choices").filter(|_| is_sound);
            let sample = default.or(choice.and_then(|choices| choices.items().first().copied()));
            let is_bounded = rules.min.or(rules.max).is_some();
            rules.implied = sample.and_then(Type::of).or(is_bounded.then_some(Type::Number));

            let (name, site) = (member.key.to_owned(), member.key_site);
            let mut input = Declared { name, site, default: None, rules };
            let value = default.and_then(|field| self.argument(field, At::Input(position)));
            if let Some((field, value)) = default.zip(value.as_ref()).filter(|_| is_sound) {
                input.check(field, value);
            }
            // One with a mistake in it is not also reported as missing.
            let is_broken = field.report.error_count() > errors_before;
            input.default = value.or(is_broken.then_some(Argument::Literal(Json::Null)));
            self.inputs.positions.insert(input.name.clone(), position);
            self.inputs.declared.push(input);
        }
        Some(())
    }

    /// The inputs of the file that is run, under the `--set` flags.
    pub(super) fn inputs_from_flags(&self) -> Vec<Input> {
        let (report, given) = (self.loader.report, &self.loader.flags.inputs);
        let refuse = |(message, fix): Problem| report.error(report.named("--set"), message, fix);
        for name in given.keys().filter(|name| self.inputs.position(name).is_none()) {
            if !self.inputs.is_partial {
                refuse(self.inputs.unknown(name));
            }
        }
        let value = |Declared { name, site, default, rules }: &Declared| {
            if let Some(typed) = given.get(name) {
                return rules.parse(name, typed).map(Argument::Literal).map_err(refuse).ok();
            }
            if default.is_none() && self.loader.policy == Requirements::Enforce {
                let flag = quote(&format!("--set {name}=VALUE"));
                let fix = format!("pass {flag}, or give it a `default`");
                report.error(*site, format!("the input {} is required", quote(name)), fix);
            }
            default.clone()
        };
        let input = |declared: &Declared| Input {
            name: declared.name.clone(),
            value: value(declared).unwrap_or(Argument::Literal(Json::Null)),
        };
        self.inputs.declared.iter().map(input).collect()
    }
}

fn rules(field: Field) -> Option<Rules> {
    let object = field.object(Shape::strict(&keys::names(keys::INPUT)))?;
    object.read("description", Field::text);
    let kind = object.read("type", |field| field.choice(TYPES));
    let bound = |key| {
        let field = object.get(key)?;
        if kind.is_some_and(|kind| !matches!(kind, Type::Integer | Type::Number)) {
            return field.reject(format!("`{key}` is only for numbers"), "remove it");
        }
        field.number("a number", |_| true)
    };
    let (min, max) = (bound("min"), bound("max"));
    if min.zip(max).is_some_and(|(min, max)| min > max) {
        object.get("min")?.error("`min` is above `max`", "swap them");
    }
    let choice = |item: Field| {
        let value = item.to_json();
        if kind.is_some_and(|kind| !kind.holds(&value)) {
            item.error("this choice is not of the input's `type`", "change one of them");
        }
        value
    };
    let choices = object.get("choices").map(Field::some_items).unwrap_or_default();
    Some(Rules {
        kind,
        implied: None,
        choices: choices.into_iter().map(choice).collect(),
        min,
        max,
    })
}
