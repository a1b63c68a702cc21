//! The tool through which a model gives a typed result.

use genai::chat::Tool;
use lanework_agents::bounds::TEXT_BYTES;
use lanework_agents::{Redactor, typed};
use serde_json::Value;

use super::{parse, redact};

pub const NAME: &str = "StructuredOutput";
pub const INSTRUCTION: &str = "Give your final answer by calling StructuredOutput, once and by \
                               itself. A program reads that call, and it ends your work.";

pub fn tool(schema: &Value) -> Tool {
    Tool::new(NAME)
        .with_description("Gives your final answer.")
        .with_schema(typed::tool_schema(schema))
        .with_strict(false)
}

/// The value in the tool's `arguments`, which has not been checked against `schema`.
pub fn read(schema: &Value, arguments: &Value, redactor: &Redactor) -> Result<Value, String> {
    let given: Value = parse(arguments)?;
    if given.to_string().len() > TEXT_BYTES {
        return Err("the result is larger than 1 MiB".to_owned());
    }
    Ok(typed::unwrap_result(schema, redact(&given, redactor)))
}
