//! What the agents' command-line programs have in common.
//!
//! Each prints one JSON event a line. Events are read as loose JSON, so that a field of an
//! unexpected type in a later version of a CLI costs that field and not the event.

pub mod events;
mod growing;
pub mod line;
pub mod mcp;
pub mod meter;
#[cfg(test)]
pub mod mutation;
pub mod program;
pub mod session;
pub mod turn;

use serde_json::Value;

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn blocks(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Content is a string or a list of blocks.
pub fn content_text(content: &Value) -> String {
    let parts = blocks(content).iter().map(|block| &block["text"]).chain([content]);
    parts.filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
}
