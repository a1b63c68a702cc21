//! Roles: the model, effort and harness that steps share by name.

use std::collections::BTreeMap;

use super::models::{self, Named};
use super::process;
use crate::document::{Field, Object, Shape, Value};
use crate::report::Site;
use crate::wording::{quote, suggest};

pub(crate) const EFFORTS: &[&str] = &["low", "medium", "high", "xhigh", "max"];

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
}

pub(crate) type Roles = BTreeMap<String, Role>;

impl Role {
    /// The `model`, `effort` and `harness` of a role or a step.
    pub(crate) fn read(object: &Object) -> Role {
        Role {
            model: object.read("model", models::name),
            effort: object.read("effort", |field| field.word(EFFORTS)),
            harness: object.read("harness", harness),
        }
    }

    /// `site` is where a problem with its model would be reported.
    pub(crate) fn built_in(name: &str, site: Site) -> Option<Role> {
        let (_, model, effort) = BUILT_IN.iter().find(|(known, ..)| *known == name)?;
        let model = Some(Named { name: (*model).to_owned(), site });
        Some(Role { model, effort: *effort, harness: None })
    }

    /// Each setting of `upper` replaces this role's.
    pub(crate) fn under(self, upper: Role) -> Role {
        Role {
            model: upper.model.or(self.model),
            effort: upper.effort.or(self.effort),
            harness: upper.harness.or(self.harness),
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
                let shape = Shape::strict(&["model", "effort", "harness"]);
                member.field.object(shape).as_ref().map(Role::read)
            }
            _ => member.field.mismatch("a model or an object", "write a model, such as `opus`"),
        };
        let slot = roles.entry(member.key.to_owned()).or_default();
        *slot = std::mem::take(slot).under(role.unwrap_or_default());
    }
}

fn harness(field: Field) -> Option<String> {
    let written = process::passable(field, field.text()?, 0)?;
    match written.split_once(':').unwrap_or((written, "")) {
        _ if written == "claude" => Some(written.to_owned()),
        ("exec", command) if command.trim().is_empty() => {
            field.reject("the `exec` harness has no command", "write `exec:COMMAND`")
        }
        ("exec", _) => Some(written.to_owned()),
        (name @ ("codex" | "gemini" | "api" | "acp"), _) => field.reject(
            format!("the `{name}` harness is not in this release"),
            "use `claude` or `exec:COMMAND`",
        ),
        _ => field.reject(
            format!("unknown harness {}", quote(written)),
            suggest(written, ["claude", "exec:COMMAND"]),
        ),
    }
}
