//! A sentinel's configuration and settings, which the loader has checked.

use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Config {
    pub id: String,
    pub model: String,
    pub trigger: Trigger,
    pub execution: Strategy,
    pub user_prompt_file: Option<Files>,
    pub user_prompt_text: Option<String>,
    pub system_prompt_file: Option<Files>,
    pub system_prompt_text: Option<String>,
    pub conversational: Option<Conversational>,
    #[serde(default)]
    pub llm_params: LlmParams,
    #[serde(default)]
    pub error_handling: ErrorHandling,
    pub structured_output: Option<StructuredOutput>,
    #[serde(default)]
    pub output: Output,
    pub join_string: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(crate) enum Files {
    One(PathBuf),
    Many(Vec<PathBuf>),
}

#[derive(Clone, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Trigger {
    Event {
        on: Vec<String>,
        #[serde(default)]
        conditions: Vec<Condition>,
    },
    Sequence {
        interest_filter: Filter,
        pattern: Vec<PatternStep>,
        #[serde(default)]
        options: SequenceOptions,
    },
}

#[derive(Clone, Deserialize)]
pub(crate) struct Filter {
    pub on: Vec<String>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct PatternStep {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Default, Deserialize)]
pub(crate) struct SequenceOptions {
    pub consecutive: Option<bool>,
}

#[derive(Clone, Deserialize)]
pub(crate) struct Condition {
    pub operator: Operator,
    pub path: String,
    #[serde(default)]
    pub value: Value,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Operator {
    Equals,
    NotEquals,
    In,
    NotIn,
    Contains,
    Matches,
    GreaterThan,
    LessThan,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "strategy", rename_all = "camelCase")]
pub(crate) enum Strategy {
    Immediate,
    Debounce { milliseconds: u64 },
    Count { threshold: usize },
    TimeWindow { milliseconds: u64 },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Conversational {
    pub trimming_strategy: Trimming,
    #[serde(default)]
    pub continue_on_error: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Trimming {
    MaxTurns { max_turns: usize },
    MaxTokens { max_tokens: u64 },
}

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LlmParams {
    pub temperature: f64,
    pub max_output_tokens: u32,
    pub max_retries: u32,
}

impl Default for LlmParams {
    fn default() -> LlmParams {
        LlmParams { temperature: 0.0, max_output_tokens: 8192, max_retries: 2 }
    }
}

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ErrorHandling {
    pub max_consecutive_failures: u64,
    pub unload_on_fatal_error: bool,
}

impl Default for ErrorHandling {
    fn default() -> ErrorHandling {
        ErrorHandling { max_consecutive_failures: 3, unload_on_fatal_error: true }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StructuredOutput {
    pub output: Structure,
    pub schema_str: Option<String>,
    pub schema_file: Option<PathBuf>,
    #[serde(default)]
    pub enum_values: Vec<String>,
    pub schema_name: Option<String>,
    pub schema_description: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Structure {
    Object,
    Array,
    Enum,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Output {
    pub format: Option<Format>,
    pub file: Option<String>,
    pub last_value_file: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Format {
    Text,
    Jsonl,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Settings {
    pub output_paths: OutputPaths,
    pub act: Option<Act>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OutputPaths {
    pub log_file: Option<String>,
    pub last_value_file: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Act {
    #[serde(rename = "if")]
    pub condition: String,
    pub then: Then,
    pub say: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Then {
    Stop,
    Ask,
}

pub(crate) fn read<T: DeserializeOwned>(written: &Value) -> Result<T, String> {
    serde_json::from_value(tidy(written))
        .map_err(|error| format!("its configuration cannot be read: {error}"))
}

/// A null is no value, and the loader takes `5.0` for a whole number.
fn tidy(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let filled = fields.iter().filter(|(_, value)| !value.is_null());
            filled.map(|(key, value)| (key.clone(), tidy(value))).collect()
        }
        Value::Array(items) => items.iter().map(tidy).collect(),
        Value::Number(number) => match number.as_f64() {
            Some(whole) if number.is_f64() && whole == (whole as u64) as f64 => {
                (whole as u64).into()
            }
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}
