//! The front end for hank files.

mod budgets;
mod conversations;
mod identities;
mod items;

use crate::document::{Field, Shape, Value};
use crate::fields::{Context, prompts, requirements};
use crate::limits::MAX_STEPS;
use crate::load::Content;
use crate::{Environment, Requirements};

const ROOT: Shape = Shape::strict(&[
    "$schema",
    "meta",
    "overrides",
    "requirements",
    "globalSystemPromptFile",
    "globalSystemPromptText",
    "models",
    "hank",
])
.with_hints(&[
    ("hank", &["strand", "codons", "phases"]),
    ("overrides", &["recommendations"]),
    ("overrides.budget", &["budget"]),
    ("overrides.model", &["model"]),
    ("meta.name", &["name"]),
    ("meta.description", &["description"]),
]);

pub(crate) fn read(
    root: Field,
    context: &Context,
    env: &Environment,
    policy: Requirements,
) -> Option<Content> {
    if let Value::Array(_) = root.value() {
        return root.mismatch("an object", "wrap the array as `{ \"hank\": [ … ] }`");
    }
    let root = root.object(ROOT)?;
    root.read("$schema", Field::text);
    let (name, description) = root.read("meta", meta).unwrap_or_default();
    let required_env = root.read("requirements", |field| requirements::check(field, env, policy));
    let global_keys = ["globalSystemPromptFile", "globalSystemPromptText"];
    let system_prompt = prompts::system_text(&root, global_keys, context);

    let list = root.require("hank", "[ … ]")?;
    let fields = list.some_items();
    let inner_count = |item: &Field| match item.peek("codons").map(Field::value) {
        Some(Value::Array(codons)) => codons.len(),
        _ => 0,
    };
    if fields.len() + fields.iter().map(inner_count).sum::<usize>() > MAX_STEPS {
        let message = format!("the hank has more than {MAX_STEPS} codons and loops");
        return list.reject(message, "repeat work with a loop, or split the hank");
    }
    let items = items::read_all(&fields, false, context);
    identities::check(list.report, &items);
    conversations::check(list.report, &items);
    budgets::check(list.report, context.config, &items);
    context.globs.warn_of_bare_directories(list.report);

    Some(Content {
        name,
        description,
        system_prompt,
        required_env: required_env.unwrap_or_default(),
        steps: items.into_iter().map(items::Item::into_step).collect::<Option<_>>()?,
        native: None,
    })
}

/// The name and the description.
fn meta(field: Field) -> Option<(Option<String>, Option<String>)> {
    let meta = field.object(Shape::loose(&["name", "version", "description", "author"]))?;
    let name = meta.require("name", "\"My hank\"").and_then(Field::non_empty_text);
    meta.require("version", "\"1.0.0\"").and_then(Field::non_empty_text);
    meta.read("author", Field::text);
    Some((name.map(str::to_owned), meta.read("description", Field::text).map(str::to_owned)))
}
