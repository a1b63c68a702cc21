//! Typed results from an agent that has no channel for them: its last message is the value.

use serde_json::Value;

pub use crate::claude::{tool_schema, unwrap_result};

use crate::Call;

/// The call's prompt, with [`instructions`] if it asks for a result.
pub fn prompt(call: &Call) -> String {
    match &call.result_schema {
        Some(schema) => format!("{}\n\n{}", call.prompt, instructions(schema)),
        None => call.prompt.clone(),
    }
}

/// What to add to a prompt so that [`parse`] can read the answer.
pub fn instructions(schema: &Value) -> String {
    format!(
        "When you have finished, make your last message one JSON value that fits this JSON Schema. \
         A program reads that message, so put nothing before or after the value.\n\n{schema}"
    )
}

/// Reads a whole message as one JSON value, bare or in a code fence. Prose is never searched, since
/// a value that it quotes is not the agent's verdict. `None` if the message is empty.
pub fn parse(final_text: &str) -> Option<Result<Value, String>> {
    let text = Some(final_text.trim()).filter(|text| !text.is_empty())?;
    let value = serde_json::from_str(unfenced(text).unwrap_or(text));
    Some(value.map_err(|cause| format!("the last message must be one JSON value alone: {cause}")))
}

fn unfenced(text: &str) -> Option<&str> {
    let inner = text.strip_prefix("```")?.strip_suffix("```")?.trim_matches('`');
    let is_labelled = inner.get(..4).is_some_and(|label| label.eq_ignore_ascii_case("json"));
    Some(if is_labelled { &inner[4..] } else { inner })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_may_be_fenced() {
        for text in [" [1]\n", "```json\n[1]\n```", "````JSON\r\n[1]\r\n````\n", "```[1]```"] {
            assert_eq!(parse(text), Some(Ok(json!([1]))), "{text}");
        }
        assert_eq!(parse("```\n\"```\"\n```"), Some(Ok(json!("```"))));
    }

    #[test]
    fn prose_is_never_searched() {
        for text in
            ["Not [1]", "[1] or [2]", "So:\n```\n[1]\n```", "```\n1\n```\n```\n2\n```", "```"]
        {
            assert!(matches!(parse(text), Some(Err(_))), "{text}");
        }
        assert_eq!(parse(" \n"), None);
    }
}
