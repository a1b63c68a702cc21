//! MiniJinja templates and expressions: strict about undefined names, bounded, and without I/O.

mod filters;
mod nesting;
pub(crate) mod scan;

use std::io;
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
pub use minijinja::value::Value;
use minijinja::value::{Serde, ValueKind};
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::{Deserialize, Serialize};

pub use self::filters::slug;
use crate::Argument;

/// Instructions for one evaluation: a second or so.
const FUEL: u64 = 20_000_000;
const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// Journals are read back by a parser that refuses more than 128 levels.
const MAX_DEPTH: usize = 64;

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(FUEL));
    environment.set_syntax(
        SyntaxConfig::builder().keep_trailing_newline(true).build().unwrap_or_default(),
    );
    environment.set_formatter(format);
    filters::add_to(&mut environment);
    environment
});

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Template {
    pub source: String,
    /// The full ids of the steps that it names, under `steps` or `previous`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<String>,
}

/// What would stand between `{{` and `}}`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Expression {
    pub source: String,
    /// As [`Template::uses`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TemplateError(String);

impl Template {
    pub fn render(&self, context: Value) -> Result<String, TemplateError> {
        let mut output = Bounded(Vec::new());
        let template = ENVIRONMENT
            .template_from_str(&self.source)
            .map_err(|error| explain(&error, &self.source))?;
        template
            .render_captured_to(context, &mut output)
            .map_err(|error| explain(&error, &self.source))?;
        Ok(String::from_utf8_lossy(&output.0).into_owned())
    }
}

impl Expression {
    pub fn holds(&self, context: Value) -> Result<bool, TemplateError> {
        Ok(self.value(context)?.is_true())
    }

    pub fn evaluate(&self, context: Value) -> Result<serde_json::Value, TemplateError> {
        let stored = to_json(&self.value(context)?)
            .and_then(|json| serde_json::from_slice(&json).map_err(|error| error.to_string()));
        stored.map_err(|why| TemplateError(format!("`{}` {why}", quoted(&self.source))))
    }

    fn value(&self, context: Value) -> Result<Value, TemplateError> {
        let value = ENVIRONMENT
            .compile_expression(&self.source)
            .and_then(|expression| expression.eval(context));
        match value.map_err(|error| explain(&error, &self.source))? {
            value if value.is_undefined() => {
                Err(TemplateError(format!("`{}` is undefined", quoted(&self.source))))
            }
            value => Ok(value),
        }
    }
}

impl Argument {
    /// The full ids of the steps that it names.
    pub fn uses(&self) -> &[String] {
        match self {
            Argument::Literal(_) => &[],
            Argument::Text(template) => &template.uses,
            Argument::Computed(expression) => &expression.uses,
        }
    }

    /// `context` is given the ids of the steps that are needed.
    pub fn evaluate(
        &self,
        context: impl FnOnce(&[String]) -> Value,
    ) -> Result<serde_json::Value, TemplateError> {
        match self {
            Argument::Literal(value) => Ok(value.clone()),
            Argument::Text(template) => template.render(context(&template.uses)).map(Into::into),
            Argument::Computed(expression) => expression.evaluate(context(&expression.uses)),
        }
    }
}

/// Prints values as shells and JSON spell them, where MiniJinja would follow Python.
fn format(
    output: &mut minijinja::Output,
    state: &mut minijinja::State,
    value: &Value,
) -> Result<(), minijinja::Error> {
    match value.kind() {
        ValueKind::None => Ok(()),
        ValueKind::Bool | ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
            let json = to_json(value).map_err(|why| {
                minijinja::Error::new(
                    minijinja::ErrorKind::InvalidOperation,
                    format!("a value {why}"),
                )
            })?;
            Ok(output.write_str(&String::from_utf8_lossy(&json))?)
        }
        _ => minijinja::escape_formatter(output, state, value),
    }
}

fn to_json(value: &Value) -> Result<Vec<u8>, String> {
    if is_deeper_than(value, MAX_DEPTH) {
        return Err("is nested too deeply".into());
    }
    let mut json = Bounded(Vec::new());
    serde_json::to_writer(&mut json, value)
        .map_err(|error| format!("cannot be stored: {error}"))?;
    Ok(json.0)
}

/// `json` in the form that templates read, which is cheap to clone.
pub fn value_of(json: &serde_json::Value) -> Value {
    Value::from(Serde(json))
}

fn is_deeper_than(value: &Value, levels: usize) -> bool {
    let mut inner = value.try_iter().into_iter().flatten();
    match value.kind() {
        ValueKind::Map | ValueKind::Seq | ValueKind::Iterable if levels == 0 => true,
        ValueKind::Map => inner
            .any(|key| value.get_item(&key).is_ok_and(|item| is_deeper_than(&item, levels - 1))),
        ValueKind::Seq | ValueKind::Iterable => inner.any(|item| is_deeper_than(&item, levels - 1)),
        _ => false,
    }
}

/// Quotes the part of the source that failed, since MiniJinja's own message often names nothing.
fn explain(error: &minijinja::Error, source: &str) -> TemplateError {
    let cause = std::error::Error::source(error).map(ToString::to_string);
    let detail =
        cause.as_deref().or(error.detail()).map(|detail| format!(": {detail}")).unwrap_or_default();
    let line = error.line().filter(|_| source.trim_end().contains('\n'));
    let whole_line =
        line.and_then(|line| source.lines().nth(line.checked_sub(1)?)).unwrap_or(source);
    let place = line.map(|line| format!(" on line {line}")).unwrap_or_default();
    TemplateError(format!("{}{detail}, in `{}`{place}", error.kind(), quoted(whole_line)))
}

fn quoted(source: &str) -> String {
    lanework_types::text::one_line(source, 160)
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_OUTPUT_BYTES {
            return Err(io::Error::other(format!(
                "it comes to more than {} MiB",
                MAX_OUTPUT_BYTES >> 20
            )));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(source: &str) -> Result<String, TemplateError> {
        let context =
            value_of(&serde_json::json!({"yes": true, "list": [1, "a", null], "nothing": null}));
        Template { source: source.into(), uses: Vec::new() }.render(context)
    }

    #[test]
    fn values_print_as_shells_and_json_spell_them() {
        assert_eq!(
            render("{{ yes }} {{ not yes }} <{{ nothing }}> {{ list }} {{ list[1] }}").unwrap(),
            r#"true false <> [1,"a",null] a"#
        );
    }

    #[test]
    fn what_is_undefined_or_endless_is_an_error() {
        for source in [
            "{{ nothing.field }}",
            "{{ list[7] }}",
            "{% for a in range(9999) %}{{ 'x' * 9999 }}{% endfor %}",
        ] {
            assert!(render(source).is_err(), "{source}");
        }
    }
}
