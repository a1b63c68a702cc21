//! The JSON Schemas that steps' results must meet.

use lanework_types::text::excerpt;
use serde_json::Value;

const MAX_COMPLAINTS: usize = 10;

pub struct Schema(jsonschema::Validator);

impl Schema {
    /// A `$ref` to a file or a URL is an error: nothing is ever fetched.
    pub fn new(schema: &Value) -> Result<Schema, String> {
        Schema::compile(schema).map_err(|error| error.to_string())
    }

    /// An error's instance path is the place in the schema.
    pub(crate) fn compile(schema: &Value) -> Result<Schema, jsonschema::ValidationError<'static>> {
        jsonschema::validator_for(schema).map(Schema)
    }

    /// What is wrong with `value`, a line for each fault, in words that an agent can act on.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let complaint = |error: jsonschema::ValidationError| {
            let place = error.instance_path().to_string();
            format!(
                "at {}: {}",
                if place.is_empty() { "the top" } else { &place },
                excerpt(&error.to_string(), 400)
            )
        };
        let complaints: Vec<String> =
            self.0.iter_errors(value).take(MAX_COMPLAINTS).map(complaint).collect();
        if complaints.is_empty() { Ok(()) } else { Err(complaints.join("\n")) }
    }
}

/// How deep a result may be. A journal must be able to read back what it stores, and its parser
/// stops at 128 levels.
pub const MAX_DEPTH: usize = 64;

/// How many lists and objects deep `value` goes.
pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
