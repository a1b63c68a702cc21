//! Roles: the model, effort and harness that steps share by name.

use std::collections::BTreeMap;

use super::models::{self, Named};
use super::process;
use crate::document::{Field, Object, Shape, Value};
use crate::report::Site;
use crate::wording::{quote, suggest};

pub(crate) const EFFORTS: &[&str] = &["low", "medium", "high", "xhigh", "max"];

pub(crate) const HARNESSES: &[&str] = &["claude", "codex", "gemini", "api"];

const BUILT_IN: &[(&str, &str, Option<&str>)] = &[
    ("scope", "opus", None),
    ("researcher", "sonnet", None),
    ("planner", "opus", None),
    ("arbiter", "fable", None),
    ("reviser", "opus", None),
    ("splitter", "opus", None),
    ("worker", "sonnet", Some("high")),
    ("senior", "opus", Some("medium")),
    ("escalation", "opus", Some("xhigh")),
    ("reviewer", "opus", Some("high")),
    ("security", "opus", Some("high")),
    ("scout", "sonnet", Some("medium")),
    ("auditor", "opus", None),
];

#[derive(Clone, Default)]
pub(crate) struct Role {
    pub(crate) model: Option<Named>,
    pub(crate) effort: Option<&'static str>,
    pub(crate) harness: Option<String>,
    pub(crate) fallback: Option<Vec<(Named, Option<String>)>>,
}

pub(crate) type Roles = BTreeMap<String, Role>;

impl Role {
    /// The `model`, `effort`, `harness` and `fallback` of a role or a step.
    pub(crate) fn read(object: &Object) -> Role {
        Role {
            model: object.read("model", models::name),
            effort: object.read("effort", |field| field.word(EFFORTS)),
            harness: object.read("harness", harness),
            fallback: object.get("fallback").map(fallbacks),
        }
    }

    /// `site` is where a problem with its model would be reported.
    pub(crate) fn built_in(name: &str, site: Site) -> Option<Role> {
        let (_, model, effort) = BUILT_IN.iter().find(|(known, ..)| *known == name)?;
        let model = Some(Named { name: (*model).to_owned(), site });
        Some(Role { model, effort: *effort, ..Role::default() })
    }

    /// Each setting of `upper` replaces this role's.
    pub(crate) fn under(self, upper: Role) -> Role {
        Role {
            model: upper.model.or(self.model),
            effort: upper.effort.or(self.effort),
            harness: upper.harness.or(self.harness),
            fallback: upper.fallback.or(self.fallback),
        }
    }
}

pub(crate) fn built_in_names<'a>() -> impl Iterator<Item = &'a str> {
    BUILT_IN.iter().map(|(name, ..)| *name)
}

/// Lays a `roles` object over `roles`.
pub(crate) fn declare(field: Field, roles: &mut Roles) {
    for member in field.members().unwrap_or_default() {
        let role = match member.field.value() {
            Value::Text(_) => Some(Role { model: models::name(member.field), ..Role::default() }),
            Value::Object(_) => {
                let shape = Shape::strict(&["model", "effort", "harness", "fallback"]);
                member.field.object(shape).as_ref().map(Role::read)
            }
            _ => member.field.mismatch("a model or an object", "write a model, such as `opus`"),
        };
        let slot = roles.entry(member.key.to_owned()).or_default();
        *slot = std::mem::take(slot).under(role.unwrap_or_default());
    }
}

/// A configuration may name any workflow's roles, so a misspelt one would just go unused.
pub(crate) fn warn_of_slips(field: Field) {
    let Value::Object(_) = field.value() else { return };
    for member in field.members().unwrap_or_default() {
        let meant = crate::wording::nearest(member.key, built_in_names());
        if let Some(meant) = meant.filter(|meant| !member.key.starts_with(meant)) {
            let message = format!("`{}` is not a built-in role", member.key);
            field.report.warn(member.key_site, message, format!("did you mean `{meant}`?"));
        }
    }
}

/// One model, or a list of models and `{model, harness}` objects.
fn fallbacks(field: Field) -> Vec<(Named, Option<String>)> {
    let one = |item: Field| match item.value() {
        Value::Object(_) => {
            let object = item.object(Shape::strict(&["model", "harness"]))?;
            let harness = object.read("harness", harness);
            Some((models::name(object.require("model", "\"gpt-sol\"")?)?, harness))
        }
        _ => Some((models::name(item)?, None)),
    };
    let items = if let Value::Array(_) = field.value() { field.items() } else { vec![field] };
    items.into_iter().filter_map(one).collect()
}

fn harness(field: Field) -> Option<String> {
    let written = process::passable(field, field.text()?, 0)?;
    match written.split_once(':').unwrap_or((written, "")) {
        _ if HARNESSES.contains(&written) => Some(written.to_owned()),
        (kind @ ("exec" | "acp"), command) if command.trim().is_empty() => field.reject(
            format!("the `{kind}` harness has no command"),
            format!("write `{kind}:COMMAND`"),
        ),
        ("exec" | "acp", _) => Some(written.to_owned()),
        _ => field.reject(
            format!("unknown harness {}", quote(written)),
            suggest(written, HARNESSES.iter().copied().chain(["acp:COMMAND", "exec:COMMAND"])),
        ),
    }
}
