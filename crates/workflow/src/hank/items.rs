//! Reads codons and loops, keeping whatever is sound in a broken one for the checks across items.

use lanework_models::Model;
use lanework_types::text::excerpt;

use crate::document::{Field, Object, Shape};
use crate::fields::globs::{self, Use};
use crate::fields::{self, Context, budget, process, prompts};
use crate::limits::MAX_ITERATIONS;
use crate::report::Site;
use crate::{AgentStep, Brief, LoopStep, OnFailure, Step, StepKind, Until};

const CODON: Shape = Shape::strict(&[
    "type",
    "id",
    "name",
    "description",
    "model",
    "continuationMode",
    "promptFile",
    "promptText",
    "appendSystemPromptFile",
    "appendSystemPromptText",
    "rigSetup",
    "checkpointedFiles",
    "env",
    "outputFiles",
    "archiveOnSuccess",
    "sentinels",
    "onFailure",
    "retryConfig",
    "exhaustWithPrompt",
    "maxExtensions",
    "autoCompact",
    "shimIdleTimeout",
    "budget",
])
.with_hints(&[
    ("appendSystemPromptFile", &["systemPromptFile"]),
    ("appendSystemPromptText", &["systemPromptText", "systemPrompt"]),
    ("promptFile", &["prompts", "promptFiles"]),
    ("promptText", &["prompt"]),
    ("checkpointedFiles", &["trackedFiles", "tracking", "tracked", "watchedFiles", "fileTracking"]),
    ("rigSetup", &["rig", "setup", "preSetup"]),
    ("env", &["environment", "envVars"]),
    ("outputFiles", &["output", "outputs"]),
    ("continuationMode", &["continuation", "mode"]),
    ("budget.maxOutputTokens", &["maxTokens", "maxOutputTokens", "tokenLimit"]),
    ARCHIVE_HINT,
    DOLLARS_HINT,
    TIME_HINT,
]);

const LOOP: Shape = Shape::strict(&[
    "type",
    "id",
    "name",
    "description",
    "terminateOn",
    "codons",
    "budget",
    "archiveOnSuccess",
])
.with_hints(&[ARCHIVE_HINT, DOLLARS_HINT, TIME_HINT]);

const ARCHIVE_HINT: (&str, &[&str]) = (
    "archiveOnSuccess",
    &[
        "archiveRigs",
        "archiveRig",
        "archive",
        "archives",
        "archiving",
        "rigTeardown",
        "teardown",
        "cleanup",
    ],
);
const DOLLARS_HINT: (&str, &[&str]) =
    ("budget.maxDollars", &["costLimit", "maxBudget", "maxCost", "maxDollars"]);
const TIME_HINT: (&str, &[&str]) = (
    "budget.maxTimeSeconds",
    &["maxDuration", "maxDurationSeconds", "maxTimeSeconds", "timeLimit"],
);

/// Here and below, `None` is a value that has been reported as wrong.
pub(super) struct Item<'a> {
    field: Field<'a>,
    pub(super) id: Option<&'a str>,
    pub(super) name: Option<&'a str>,
    description: Option<&'a str>,
    pub(super) budget: budget::Written,
    pub(super) archive: Vec<String>,
    pub(super) kind: Option<Kind<'a>>,
}

pub(super) enum Kind<'a> {
    Codon(Box<Codon>),
    Loop { until: Option<Until>, items: Vec<Item<'a>> },
}

pub(super) struct Codon {
    pub(super) model: Option<Model>,
    pub(super) continues: Option<bool>,
    pub(super) on_failure: Option<OnFailure>,
    pub(super) exhausts: bool,
    pub(super) lacks_checkpoints: bool,
    step: Option<AgentStep>,
}

impl<'a> Item<'a> {
    /// The value of `key`, or the item itself where it has none.
    pub(super) fn site(&self, key: &str) -> Site {
        self.field.peek(key).unwrap_or(self.field).site
    }

    pub(super) fn codon(&self) -> Option<&Codon> {
        match &self.kind {
            Some(Kind::Codon(codon)) => Some(codon),
            _ => None,
        }
    }

    pub(super) fn children(&self) -> &[Item<'a>] {
        match &self.kind {
            Some(Kind::Loop { items, .. }) => items,
            _ => &[],
        }
    }

    pub(super) fn until(&self) -> Option<&Until> {
        match &self.kind {
            Some(Kind::Loop { until, .. }) => until.as_ref(),
            _ => None,
        }
    }

    /// How a message about another item refers to this one.
    pub(super) fn label(&self) -> String {
        self.id.map_or_else(|| "the item with no id".to_owned(), crate::wording::quote)
    }

    pub(super) fn into_step(self) -> Option<Step> {
        let (kind, on_failure) = match self.kind? {
            Kind::Codon(codon) => (StepKind::Agent(Box::new(codon.step?)), codon.on_failure?),
            Kind::Loop { until, items } => {
                let steps = items.into_iter().map(Item::into_step).collect::<Option<_>>()?;
                (StepKind::Loop(LoopStep { until: until?, steps }), OnFailure::Abort)
            }
        };
        Some(Step {
            id: self.id?.to_owned(),
            name: self.name?.to_owned(),
            description: self.description.map(str::to_owned),
            budget: self.budget.budget,
            on_failure,
            archive: self.archive,
            kind,
            condition: None,
            timeout_ms: None,
        })
    }
}

pub(super) fn read_all<'a>(
    fields: &[Field<'a>],
    in_loop: bool,
    context: &Context,
) -> Vec<Item<'a>> {
    fields.iter().zip(1..).map(|(&field, number)| read(field, number, in_loop, context)).collect()
}

fn read<'a>(field: Field<'a>, number: usize, in_loop: bool, context: &Context) -> Item<'a> {
    let text = |key| field.peek(key).and_then(Field::as_text);
    // One that only lacks its `type` is read as a loop too, or every key would be an error.
    let is_loop = text("type") == Some("loop")
        || (field.peek("codons").is_some() && field.peek("terminateOn").is_some());
    let id = text("id").filter(|id| !id.is_empty()).map(|id| format!(" ({})", excerpt(id, 60)));
    let noun = if is_loop { "Loop" } else { "Codon" };
    let field = field.enter(&format!("{noun} {number}{}", id.unwrap_or_default()));

    let mut item = Item {
        field,
        id: None,
        name: None,
        description: None,
        budget: budget::Written::default(),
        archive: Vec::new(),
        kind: None,
    };
    if is_loop && in_loop {
        field.error("a loop cannot hold another loop", "move it out, or write its codons here");
        return item;
    }
    let Some(object) = field.object(if is_loop { LOOP } else { CODON }) else { return item };
    item.id = object.require("id", "\"plan\"").and_then(fields::id);
    item.name = object.require("name", "\"Plan\"").and_then(Field::non_empty_text);
    item.description = object.read("description", Field::text);
    if let Some(field) = object.get("budget") {
        item.budget = if is_loop { budget::of_container(field) } else { budget::of_agent(field) };
    }
    if let Some(field) = object.get("archiveOnSuccess") {
        item.archive = globs::list(field, Use::Archive, context);
    }
    item.kind = Some(if is_loop {
        read_loop(&object, context)
    } else {
        Kind::Codon(Box::new(read_codon(&object, in_loop, context)))
    });
    item
}

fn read_loop<'a>(object: &Object<'a>, context: &Context) -> Kind<'a> {
    object.require("type", "\"loop\"").and_then(|field| field.word(&["loop"]));
    let until = object.require("terminateOn", "{ \"type\": \"iterationLimit\", \"limit\": 3 }");
    let codons = object.require("codons", "[ … ]").map(Field::some_items).unwrap_or_default();
    Kind::Loop { until: until.and_then(terminate_on), items: read_all(&codons, true, context) }
}

fn terminate_on(field: Field) -> Option<Until> {
    match field.variant("type", &[("iterationLimit", &["limit"]), ("contextExceeded", &[])])? {
        ("iterationLimit", rule) => {
            rule.require("limit", "3")?.whole(1..=MAX_ITERATIONS).map(Until::Iterations)
        }
        _ => Some(Until::ContextExceeded),
    }
}

fn read_codon(codon: &Object, in_loop: bool, context: &Context) -> Codon {
    codon.read("type", |field| field.word(&["codon", "loop"]));
    let model = context.models.of_step(codon);
    let continues =
        codon.require("continuationMode", "\"fresh\"").and_then(fields::agent::continues);
    let on_failure = fields::on_failure(codon);
    if in_loop && on_failure == Some(OnFailure::Abort) {
        let fix = "set `onFailure` to `retry` or `ignore` if the loop should outlast a failure";
        let site = codon.get("onFailure").or(codon.get("id")).unwrap_or(codon.field);
        site.warn("a failure of this codon in any iteration ends the whole run", fix);
    }
    let prompt = prompts::user(codon, context);
    let env = codon.read("env", process::env);
    let shared = fields::agent::read(codon, in_loop, false, context);

    let exhausts = shared.exhaust.is_some();
    let step =
        model.clone().zip(prompt).zip(continues).map(|((model, prompt), continues)| AgentStep {
            model,
            prompt: Brief::Prompt(prompt),
            system_prompt: shared.system_prompt,
            continues,
            rig: shared.rig,
            checkpointed: shared.checkpointed,
            env: env.unwrap_or_default(),
            outputs: shared.outputs,
            sentinels: shared.sentinels,
            exhaust: shared.exhaust,
            auto_compact: shared.auto_compact.unwrap_or(false),
            idle_timeout_seconds: shared.idle_timeout_seconds,
            extras: Default::default(),
        });
    let lacks_checkpoints = codon.lacks_all(&["checkpointedFiles"]);
    Codon { model, continues, on_failure, exhausts, lacks_checkpoints, step }
}
