//! A sentinel's own configuration, written inline or in a file.

use super::{OutputNames, report_flags, trigger};
use crate::document::{Field, Object, Shape};
use crate::fields::prompts::{self, Role};
use crate::fields::refs::Folder;
use crate::fields::{Context, models};
use crate::files::read_text;
use crate::wording::{any_of, quote};

const SHAPE: Shape = Shape::strict(&[
    "$schema",
    "id",
    "name",
    "description",
    "model",
    "trigger",
    "execution",
    "userPromptFile",
    "userPromptText",
    "systemPromptFile",
    "systemPromptText",
    "conversational",
    "llmParams",
    "errorHandling",
    "structuredOutput",
    "output",
    "joinString",
    "reportToWebsocket",
]);

#[derive(Clone)]
pub(super) struct Checked {
    pub(super) id: Option<String>,
    pub(super) json: serde_json::Value,
    pub(super) is_structured: bool,
    pub(super) outputs: OutputNames,
}

/// A workflow's other templates have braces. With them here, the model would be shown no events.
fn warn_of_braces(field: Field, prompt: &str) {
    let mut after_braces = prompt.split("{{").skip(1).map(str::trim_start);
    if after_braces.any(|rest| rest.starts_with("events") || rest.starts_with("it.")) {
        let fix = "write `<%= JSON.stringify(it.events) %>`";
        field.warn("a sentinel's prompt is an Eta template, so `{{ … }}` is sent as it is", fix);
    }
}

/// Paths in the configuration start from `folder`.
pub(super) fn check(field: Field, folder: &Folder, context: &Context) -> Option<Checked> {
    let config = field.object(SHAPE)?;
    let id = config.require("id", "\"narrator\"").and_then(id);
    config.require("name", "\"Narrator\"").and_then(Field::non_empty_text);
    for key in ["$schema", "description", "userPromptText", "systemPromptText", "joinString"] {
        config.read(key, Field::text);
    }
    config.require("model", "\"anthropic/claude-haiku-4-5\"").and_then(|f| model(f, context));
    config
        .require("trigger", "{ \"type\": \"event\", \"on\": [\"tool.result\"] }")
        .and_then(trigger::trigger);
    config.require("execution", "{ \"strategy\": \"immediate\" }").and_then(trigger::execution);

    for files in ["userPromptFile", "systemPromptFile"].iter().filter_map(|key| config.filled(key))
    {
        let paths = prompts::files(files, Role::Other, folder, context);
        let texts = paths.iter().filter_map(|path| crate::files::read_text(path).ok());
        texts.for_each(|text| warn_of_braces(files, &text));
    }
    for field in ["userPromptText", "systemPromptText"].iter().filter_map(|key| config.get(key)) {
        warn_of_braces(field, field.as_text().unwrap_or_default());
    }
    if config.lacks_all(&["userPromptFile", "userPromptText"]) {
        field.error("the sentinel has no prompt", "add `userPromptFile` or `userPromptText`");
    }
    config.read("conversational", |field| conversational(field, &config));
    config.read("llmParams", llm_params);
    config.read("errorHandling", error_handling);
    config.read("reportToWebsocket", report_flags);

    let output =
        config.read("output", |o| o.object(Shape::loose(&["format", "file", "lastValueFile"])));
    let format = output.as_ref().and_then(|output| output.get("format"));
    format.and_then(|format| format.word(&["text", "jsonl"]));
    let structured = config.get("structuredOutput");
    if let Some(structured) = structured {
        structured_output(structured, folder);
        for clash in [config.get("joinString"), format].into_iter().flatten() {
            let message = format!("{} does not go with `structuredOutput`", clash.subject());
            clash.error(message, "remove one of them");
        }
    }
    Some(Checked {
        id: id.map(str::to_owned),
        json: field.to_json(),
        is_structured: structured.is_some(),
        outputs: output.map(|output| OutputNames::read(&output, "file")).unwrap_or_default(),
    })
}

fn id(field: Field<'_>) -> Option<&str> {
    let id = crate::fields::id(field)?;
    if id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')) {
        return Some(id);
    }
    field
        .reject(format!("{} cannot be a sentinel's id", quote(id)), "use only `a-z`, `0-9` and `-`")
}

fn model(field: Field, context: &Context) -> Option<()> {
    const PROVIDERS: [&str; 6] =
        ["anthropic", "openai", "google", "groq", "deepseek", "amazon-bedrock"];
    let model = context.models.resolve(field.report, &models::name(field)?)?;
    if !PROVIDERS.contains(&model.provider.as_str()) {
        let message = format!("sentinels cannot call the provider {}", quote(&model.provider));
        field.warn(message, format!("use a model from {}", any_of(PROVIDERS)));
    } else if !model.written.contains('/') {
        let full = quote(&format!("{}/{}", model.provider, model.id));
        field.warn("a sentinel's model should name its provider", format!("write {full}"));
    }
    Some(())
}

fn conversational(field: Field, config: &Object) -> Option<()> {
    if config.lacks_all(&["systemPromptFile", "systemPromptText"]) {
        let fix = "add `systemPromptFile` or `systemPromptText`";
        field.error("a conversational sentinel needs a system prompt", fix);
    }
    let settings = field.object(Shape::loose(&["trimmingStrategy", "continueOnError"]))?;
    settings.read("continueOnError", Field::flag);
    let trimming =
        settings.require("trimmingStrategy", "{ \"type\": \"maxTurns\", \"maxTurns\": 20 }")?;
    let variants: &[(_, &[_])] = &[("maxTurns", &["maxTurns"]), ("maxTokens", &["maxTokens"])];
    let (kind, trimming) = trimming.variant("type", variants)?;
    let (example, most) = if kind == "maxTurns" { ("20", 100) } else { ("20000", 100_000) };
    trimming.require(kind, example)?.whole(1..=most).map(drop)
}

fn llm_params(field: Field) -> Option<()> {
    let params = field.object(Shape::loose(&["temperature", "maxOutputTokens", "maxRetries"]))?;
    params.read("temperature", |f| f.number("a number from 0 to 2", |n| (0.0..=2.0).contains(&n)));
    params.read("maxOutputTokens", |field| field.whole(1..=100_000));
    params.read("maxRetries", |field| field.whole(0..=5)).map(drop)
}

fn error_handling(field: Field) -> Option<()> {
    let handling = field.object(Shape::loose(&["maxConsecutiveFailures", "unloadOnFatalError"]))?;
    handling.read("maxConsecutiveFailures", Field::positive_whole);
    handling.read("unloadOnFatalError", Field::flag).map(drop)
}

fn structured_output(field: Field, folder: &Folder) -> Option<()> {
    let output = field.object(Shape::loose(&[
        "output",
        "schemaStr",
        "schemaFile",
        "enumValues",
        "schemaName",
        "schemaDescription",
    ]))?;
    output.read("schemaName", Field::text);
    output.read("schemaDescription", Field::text);
    output.read("schemaStr", Field::non_empty_text);
    if let Some(file) = output.read("schemaFile", |field| folder.resolve(field))
        && let Err(error) = read_text(&file.path)
    {
        file.report("schema file", &error);
    }
    let kind = output.require("output", "\"object\"")?.word(&["object", "array", "enum"])?;
    let schemas: Vec<Field> =
        ["schemaStr", "schemaFile"].iter().filter_map(|k| output.get(k)).collect();
    let misplaced = if kind == "enum" {
        let values = output.require("enumValues", "[\"yes\", \"no\"]").map(Field::some_items);
        for value in values.unwrap_or_default() {
            value.text();
        }
        schemas
    } else {
        if schemas.len() != 1 {
            let message = format!("`{kind}` output needs exactly one schema");
            field.error(message, "set either `schemaStr` or `schemaFile`");
        }
        output.get("enumValues").into_iter().collect()
    };
    for field in misplaced {
        field.error(format!("{} does not go with `{kind}` output", field.subject()), "remove it");
    }
    Some(())
}
