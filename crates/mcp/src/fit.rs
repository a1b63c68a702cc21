//! Keeps every result within what a model's context can spare, and says what was left out.

use lanework_types::text;
use serde_json::{Map, Value};

/// Of a result's JSON: about 6,000 tokens.
pub const MAX_BYTES: usize = 24_000;

#[derive(Clone, Copy)]
struct Limits {
    chars: usize,
    items: usize,
}

/// Lists give way before texts do, since a question is of no use in part.
const TIGHTER: [Limits; 7] = [
    Limits { chars: MAX_BYTES, items: usize::MAX },
    Limits { chars: 16_000, items: 60 },
    Limits { chars: 16_000, items: 20 },
    Limits { chars: 4_000, items: 20 },
    Limits { chars: 1_000, items: 10 },
    Limits { chars: 300, items: 5 },
    Limits { chars: 100, items: 2 },
];

/// `result` without its nulls, made inert, and cut down until it fits. A list that is cut keeps its
/// start, and a field `NAME_left_out` beside it counts the rest.
pub fn fit(result: &Value) -> Value {
    let mut fitted = Value::Null;
    for limits in TIGHTER {
        fitted = cut(result, limits);
        if fitted.to_string().len() <= MAX_BYTES {
            break;
        }
    }
    fitted
}

fn cut(value: &Value, limits: Limits) -> Value {
    match value {
        Value::String(whole) => text::inert(&abridged(whole, limits.chars)).into(),
        Value::Array(items) => items.iter().take(limits.items).map(|it| cut(it, limits)).collect(),
        Value::Object(fields) => {
            let mut kept = Map::new();
            for (name, field) in fields.iter().filter(|(_, field)| !field.is_null()) {
                kept.insert(text::inert(name).into(), cut(field, limits));
                let count = field.as_array().map_or(0, Vec::len);
                if count > limits.items {
                    kept.insert(format!("{name}_left_out"), (count - limits.items).into());
                }
            }
            kept.into()
        }
        plain => plain.clone(),
    }
}

/// Keeps both ends, since a question or an error often comes last.
pub fn abridged(whole: &str, max_chars: usize) -> String {
    match whole.chars().count().saturating_sub(max_chars) {
        0 => whole.into(),
        over => {
            let (head, tail) = (text::head(whole, max_chars / 2), text::tail(whole, max_chars / 2));
            format!("{head}\n[{over} characters left out]\n{tail}")
        }
    }
}
