//! Structured output: the schema that a model is given, and the check of what it answers.

use lanework_workflow::schema::{MAX_DEPTH, Schema, depth};
use serde_json::{Value, json};

use crate::config::{Structure, StructuredOutput};
use crate::script;

pub(crate) struct Shape {
    pub schema: Value,
    check: Schema,
}

impl Shape {
    /// `zod` is the expression, for the kinds of output that have one.
    pub async fn new(output: &StructuredOutput, zod: &str) -> Result<Shape, String> {
        let mut schema = match output.output {
            Structure::Enum => json!({ "type": "string", "enum": output.enum_values }),
            Structure::Object => script::zod(zod).await?,
            Structure::Array => match script::zod(zod).await? {
                whole if whole["type"] == "array" => whole,
                item => json!({ "type": "array", "items": item }),
            },
        };
        for (key, text) in
            [("title", &output.schema_name), ("description", &output.schema_description)]
        {
            text.iter().for_each(|text| schema[key] = json!(text));
        }
        Ok(Shape { check: Schema::new(&schema)?, schema })
    }

    /// The output in a model's answer.
    pub fn accept(&self, answer: Option<Value>) -> Result<Value, String> {
        let mut output = answer.ok_or("its answer is not JSON")?;
        if depth(&output) > MAX_DEPTH {
            return Err(format!("its answer is nested more than {MAX_DEPTH} levels deep"));
        }
        fill_defaults(&mut output, &self.schema);
        let faults = |faults| format!("its answer does not meet the schema: {faults}");
        self.check.check(&output).map_err(faults)?;
        Ok(output)
    }
}

fn fill_defaults(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| fill_defaults(it, &schema["items"])),
        Value::Object(fields) => {
            for (key, field) in schema["properties"].as_object().into_iter().flatten() {
                match (fields.get_mut(key), field.get("default")) {
                    (Some(given), _) => fill_defaults(given, field),
                    (None, Some(default)) => drop(fields.insert(key.clone(), default.clone())),
                    (None, None) => {}
                }
            }
        }
        _ => {}
    }
}
