//! How much of an agent's output is kept.

use lanework_types::Activity;
use lanework_types::text::excerpt;
use serde_json::{Map, Value};

use crate::Report;

pub const TEXT_BYTES: usize = 1 << 20;
const ACTIVITY_BYTES: usize = 64_000;
const TAIL_BYTES: usize = 1500;

/// `text` cut to the size of a reply.
pub fn reply_text(text: &str) -> String {
    text[..text.floor_char_boundary(TEXT_BYTES)].to_owned()
}

/// `text` cut to the size of an activity.
pub fn activity_text(text: &str) -> String {
    if text.len() <= ACTIVITY_BYTES {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(ACTIVITY_BYTES)])
}

/// An id or a name that the agent chose.
pub fn label(text: &str) -> String {
    excerpt(text, 200).into_owned()
}

pub fn notice(text: &str) -> Report {
    Report::Activity(Activity::Notice { text: activity_text(text) })
}

/// A tool's input cut to the size of an activity. Short fields, such as `file_path`, stay whole.
pub fn tool_input(input: Value) -> Value {
    const FIELDS: usize = 12;
    const FIELD_CHARS: usize = 1000;
    if input.to_string().len() <= ACTIVITY_BYTES {
        return input;
    }
    let shorten = |value: Value| match value {
        Value::String(text) => excerpt(&text, FIELD_CHARS).into(),
        Value::Array(_) | Value::Object(_) => excerpt(&value.to_string(), FIELD_CHARS).into(),
        scalar => scalar,
    };
    match input {
        Value::Object(fields) => {
            let kept = fields.into_iter().take(FIELDS);
            kept.map(|(name, value)| (label(&name), shorten(value))).collect::<Map<_, _>>().into()
        }
        other => shorten(other),
    }
}

/// The end of a stream, for a failure's message.
#[derive(Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        self.0.drain(..self.0.len().saturating_sub(TAIL_BYTES));
    }

    /// `message`, followed by the tail if there is one.
    pub fn after(&self, message: String) -> String {
        let tail = String::from_utf8_lossy(&self.0);
        match tail.trim_start_matches(char::REPLACEMENT_CHARACTER).trim() {
            "" => message,
            tail => format!("{message}: {tail}"),
        }
    }
}
