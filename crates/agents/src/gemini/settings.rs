//! The user's settings, and what a call lays over them.

use std::io::ErrorKind;
use std::path::Path;

use serde_json::{Value, json};

use super::home::{FOLDER, SETTINGS};
use crate::cli::mcp;
use crate::environment::{self, Env};
use crate::{Call, NotReady};

const EDIT_TOOLS: [&str; 2] = ["write_file", "replace"];

pub fn of_user(home: &Path) -> Result<Value, NotReady> {
    let file = home.join(FOLDER).join(SETTINGS);
    let read = match std::fs::read_to_string(&file) {
        Ok(text) => jsonc_parser::parse_to_serde_value::<Value>(&text, &Default::default())
            .map_err(|error| error.to_string()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(json!({})),
        Err(error) => Err(error.to_string()),
    };
    read.map_err(|cause| {
        NotReady::new(format!("cannot read {}: {cause}", file.display()), "correct the file")
    })
}

pub fn of_call(user: Value, call: &Call, env: &mut Env) -> Value {
    // The CLI's own ten tries take four minutes, unseen by the workflow's failure policy.
    let mut settings = json!({ "general": { "maxAttempts": 2 } });
    // Left to itself, it takes a base URL for a way of logging in, and then refuses that.
    if ["GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"]
        .iter()
        .all(|it| environment::value(env, it).is_some())
    {
        settings["security"] = json!({ "auth": { "selectedType": "gemini-api-key" } });
    }
    merge(&mut settings, user);
    let mut set = |more| merge(&mut settings, more);
    set(json!({ "general": { "enableAutoUpdate": false } }));
    // There is nobody to approve a plan.
    set(json!({ "tools": { "exclude": ["enter_plan_mode"] } }));
    // Its file tools follow no link out of the workspace. A file's folder is not ours to offer.
    if let Some(data) = call.linked_data.as_ref().filter(|data| data.is_dir()) {
        set(json!({ "context": { "includeDirectories": [data.to_string_lossy()] } }));
    }
    if call.read_only {
        set(json!({ "tools": { "exclude": EDIT_TOOLS } }));
    }
    if !call.auto_compact {
        // The fraction of the context at which it compacts.
        set(json!({ "model": { "compressionThreshold": 10 } }));
    }
    if let Some(effort) = call.effort.as_ref().or(call.model.effort.as_ref()) {
        let thinking = json!({ "thinkingConfig": thinking(&call.model.id, effort) });
        set(json!({ "modelConfigs": { "customOverrides": [{
            "match": { "overrideScope": "core" },
            "modelConfig": { "generateContentConfig": thinking },
        }] } }));
    }
    for (name, server) in mcp::expandable(&call.mcp, env) {
        // The first of these clears away a server of the user's that has the same name.
        set(json!({ "mcpServers": { &name: 0 } }));
        set(json!({ "mcpServers": { name: server } }));
    }
    settings
}

/// Before Gemini 3, thinking has a budget of tokens rather than a level.
fn thinking(model: &str, effort: &str) -> Value {
    let (level, budget) = match effort {
        "low" => ("LOW", 1024),
        "medium" => ("MEDIUM", 8192),
        _ => ("HIGH", 24_576),
    };
    match model.starts_with("gemini-2") {
        true => json!({ "thinkingBudget": budget }),
        false => json!({ "thinkingLevel": level }),
    }
}

fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (_, Value::Null) => {}
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter()
                .for_each(|(key, it)| merge(base.entry(key).or_insert(Value::Null), it));
        }
        (Value::Array(base), Value::Array(over)) => base.extend(over),
        (base, over) => *base = over,
    }
}
