//! The JSON Schema that gives editors completion. The loader checks far more than it can.

use serde_json::{Map, Value, json};

use super::keys::{self, Key, Kind, MARKERS};
use super::{WORKSPACES, inputs, leaves, tasks};
use crate::fields::roles::{EFFORTS, HARNESSES};
use crate::limits::{MAX_ITERATIONS, MAX_LANES, MAX_ROUNDS};

/// The JSON Schema of a native workflow file.
pub fn workflow_schema() -> Value {
    let mut definitions = Map::new();
    for group in [values(), words(), budgets(), parts(), task_parts()] {
        definitions.extend(group.as_object().cloned().unwrap_or_default());
    }
    definitions.extend(Kind::ALL.map(|kind| (step_name(kind), step(kind))));
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Lanework workflow",
        "type": "object",
        "properties": properties(keys::ROOT),
        "required": ["steps"],
        "additionalProperties": false,
        "definitions": definitions,
    })
}

fn to(definition: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{definition}") })
}

fn described(about: &str, definition: &str) -> Value {
    // In this draft, whatever stands beside a `$ref` is ignored.
    json!({ "description": about, "allOf": [to(definition)] })
}

fn properties<'k>(keys: impl IntoIterator<Item = &'k Key>) -> Value {
    keys.into_iter().map(|key| (key.name, described(key.about, key.form))).collect()
}

fn closed(properties: Value, required: &[&str]) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

fn step_name(kind: Kind) -> String {
    format!("{}Step", kind.word())
}

fn step(kind: Kind) -> Value {
    let required: &[&str] = if kind.has("steps") { &["id", "steps"] } else { &["id"] };
    let mut step = closed(properties(keys::STEP.iter().chain(kind.keys())), required);
    if kind != Kind::Group {
        let markers = MARKERS.iter().filter(|(_, marked)| *marked == kind);
        step["anyOf"] = markers.map(|(key, _)| json!({ "required": [key] })).collect();
    }
    step
}

fn values() -> Value {
    json!({
        "any": {},
        "text": { "type": "string" },
        "texts": { "type": "array", "items": to("text") },
        "paths": { "anyOf": [to("text"), to("texts")] },
        "scalar": { "type": ["string", "number", "boolean"] },
        "scalars": { "type": "array", "items": to("scalar"), "minItems": 1 },
        "flag": { "type": "boolean" },
        "number": { "type": "number" },
        "positive": { "type": "number", "exclusiveMinimum": 0 },
        "count": { "type": "integer", "minimum": 1 },
        "milliseconds": { "type": "integer", "minimum": 0 },
        "list": { "type": "array" },
        "object": { "type": "object" },
        "objects": { "type": "array", "items": to("object") },
        "id": { "type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_-]*$" },
        "condition": { "type": ["string", "boolean"] },
        "items": { "type": ["string", "array"] },
        "iterations": { "type": ["string", "integer"], "minimum": 1, "maximum": MAX_ITERATIONS },
        "env": { "type": "object", "additionalProperties": to("scalar") },
        "arguments": { "type": "object", "propertyNames": to("id") },
    })
}

fn words() -> Value {
    fn one_of<T>(choices: &[(&str, T)]) -> Value {
        json!({ "enum": choices.iter().map(|(word, _)| *word).collect::<Value>() })
    }
    json!({
        "workspace": one_of(WORKSPACES),
        "inputType": one_of(inputs::TYPES),
        "stopAs": one_of(leaves::STOPS),
        "effort": { "enum": EFFORTS },
        "harness": { "anyOf": [{ "enum": HARNESSES }, { "type": "string", "pattern": "^(exec|acp):" }] },
        "access": { "enum": ["read", "write"] },
        "onFailure": { "enum": ["abort", "retry", "ignore"] },
        "onExceeded": { "enum": ["complete", "fail"] },
        "allocation": { "enum": ["shared", "proportional", "proportional-strict"] },
        "continuationMode": { "enum": ["fresh", "continue-previous"] },
        "codon": { "enum": ["codon"] },
    })
}

fn budgets() -> Value {
    let budget = |own: &[Key]| closed(properties(keys::BUDGET.iter().chain(own)), &[]);
    json!({
        "plainBudget": budget(&[]),
        "agentBudget": budget(keys::AGENT_BUDGET),
        "containerBudget": budget(keys::CONTAINER_BUDGET),
        "shares": {
            "type": "object",
            "additionalProperties": { "type": "number", "exclusiveMinimum": 0, "maximum": 1 },
        },
    })
}

fn parts() -> Value {
    let some_of = |kind: Kind, names: &[&str]| {
        properties(kind.keys().iter().filter(|key| names.contains(&key.name)))
    };
    let role = closed(some_of(Kind::Agent, &["model", "effort", "harness", "fallback"]), &[]);
    let other = json!({ "anyOf": [to("text"), closed(some_of(Kind::Agent, &["model", "harness"]), &["model"])] });
    let server = json!({ "command": to("text"), "args": { "type": "array", "items": to("scalar") }, "env": to("env") });
    let mut write = some_of(Kind::Write, &["text", "append"]);
    write["path"] = described("The file to write. A template.", "scalar");
    let mut stop = some_of(Kind::Stop, &["message"]);
    stop["as"] = described("How the run ends.", "stopAs");
    let file = json!({ "file": described("A path from this file's folder.", "text") });
    let expectation = closed(properties(keys::EXPECTATION), &keys::names(keys::EXPECTATION));
    let kinds = Kind::ALL.map(|kind| to(&step_name(kind)));
    json!({
        "steps": { "type": "array", "minItems": 1, "items": { "anyOf": kinds } },
        "inputs": {
            "type": "object",
            "propertyNames": to("id"),
            "additionalProperties": {
                "anyOf": [closed(properties(keys::INPUT), &[]), { "not": to("object") }],
            },
        },
        "roles": { "type": "object", "additionalProperties": { "anyOf": [to("text"), role] } },
        "fallback": { "anyOf": [other, { "type": "array", "items": other }] },
        "mcp": { "type": "object", "additionalProperties": closed(server, &["command"]) },
        "textOrFile": { "anyOf": [to("scalar"), closed(file, &["file"])] },
        "write": { "anyOf": [to("scalar"), closed(write, &["path"])] },
        "stop": { "anyOf": [to("stopAs"), closed(stop, &["as"])] },
        "expectations": { "type": "array", "items": expectation },
        "retryConfig": { "type": "object", "properties": properties(keys::RETRY) },
        "requirements": { "type": "object", "properties": properties(keys::REQUIREMENTS) },
    })
}

fn task_parts() -> Value {
    let up_to = |most: u32| json!({ "type": ["string", "integer"], "minimum": 1, "maximum": most });
    let listed = closed(properties(keys::LISTED_TASK), &["id", "title"]);
    json!({
        "tasks": closed(properties(keys::TASKS_SETTINGS), &["from"]),
        "taskSource": {
            "anyOf": [{ "enum": [tasks::BOARD] }, to("text"), { "type": "array", "items": listed }],
        },
        "taskIds": { "anyOf": [to("scalar"), { "type": "array", "items": to("scalar") }] },
        "taskKind": { "enum": ["FEAT", "DOC"] },
        "skills": { "type": "object", "additionalProperties": closed(properties(keys::SKILL), &[]) },
        "pullRequest": closed(json!({ "title": to("scalar"), "goal": to("scalar"), "closes": to("paths") }), &[]),
        "lanes": up_to(MAX_LANES),
        "rounds": up_to(MAX_ROUNDS),
        "member": closed(properties(keys::member()), &[]),
    })
}
