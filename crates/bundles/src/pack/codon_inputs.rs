//! The lock's `codonInputs`: for each codon, a hash of all in the bundle that decides what it does.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::lock::{Files, tagged_hash};

const TAG: &str = "hankweave-codon-inputs-v1";
/// The keys of a codon, at any depth, that name files.
const REFERENCES: [&str; 7] = [
    "promptFile",
    "appendSystemPromptFile",
    "from",
    "sentinelConfig",
    "systemPromptFile",
    "userPromptFile",
    "schemaFile",
];

/// Empty for a native workflow.
pub(super) fn of(hank: &Value, files: &Files) -> BTreeMap<String, Value> {
    let system_prompt = match hank.get("globalSystemPromptFile") {
        Some(paths) => reference(paths, files),
        None => hank["globalSystemPromptText"].clone(),
    };
    let global = json!({
        "globalSystemPrompt": system_prompt,
        "overrides": hank["overrides"],
        "requirementsEnv": hank["requirements"]["env"],
    });
    let mut hashes = BTreeMap::new();
    let mut add = |codon: &Value, container: &Value, position: Value| {
        let inputs = json!({
            "global": global,
            "container": container,
            "position": position,
            "codon": with_hashes(codon, files),
        });
        let id = codon["id"].as_str().unwrap_or_default();
        hashes.insert(id.to_owned(), tagged_hash(TAG, inputs).into());
    };
    for (index, item) in hank["hank"].as_array().into_iter().flatten().enumerate() {
        let Some(codons) = item["codons"].as_array() else {
            add(item, &Value::Null, json!([index]));
            continue;
        };
        let container = ["terminateOn", "budget", "archiveOnSuccess"];
        let container = Value::from_iter(container.map(|key| (key, item[key].clone())));
        for (inner, codon) in codons.iter().enumerate() {
            add(codon, &container, json!([index, inner]));
        }
    }
    hashes
}

fn with_hashes(value: &Value, files: &Files) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| with_hashes(item, files)).collect(),
        Value::Object(fields) => Value::from_iter(fields.iter().map(|(key, value)| {
            let value = match key.as_str() {
                "env" => value.clone(),
                key if REFERENCES.contains(&key) => reference(value, files),
                _ => with_hashes(value, files),
            };
            (key.clone(), value)
        })),
        other => other.clone(),
    }
}

fn reference(value: &Value, files: &Files) -> Value {
    let written = match value {
        Value::String(written) => written,
        Value::Array(paths) => return paths.iter().map(|path| reference(path, files)).collect(),
        inline => return with_hashes(inline, files),
    };
    let mut names = Vec::new();
    for name in written.split('/').filter(|name| !matches!(*name, "" | ".")) {
        if name == ".." { names.truncate(names.len().saturating_sub(1)) } else { names.push(name) }
    }
    let path = names.join("/");
    let sha256 = files.get(&path).map(|file| file.sha256.clone()).unwrap_or_else(|| {
        let folder = format!("{path}/");
        let inside = files.range(folder.clone()..).take_while(|(it, _)| it.starts_with(&folder));
        tagged_hash(TAG, json!(BTreeMap::from_iter(inside)))
    });
    json!({"path": path, "sha256": sha256})
}
