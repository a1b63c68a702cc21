//! Readers for the fields of a step, for any kind of workflow file to use.
//!
//! Each reports what is wrong and gives what it could read. A load with any error is discarded
//! whole, so a reader never has to carry a failure upward.

pub(crate) mod agent;
pub(crate) mod budget;
pub(crate) mod globs;
pub(crate) mod mcp;
pub(crate) mod models;
pub(crate) mod process;
pub(crate) mod prompts;
pub(crate) mod refs;
pub(crate) mod requirements;
pub(crate) mod rig;
pub(crate) mod roles;

use std::cell::Cell;

use crate::config::Config;
use crate::document::{Field, Object, Shape};
use crate::limits::{MAX_AGENTS, MAX_ID_BYTES};
use crate::wording::quote;
use crate::{Exhaust, OnFailure, Output, Retry, sentinel};

/// What the steps of one workflow share while they are read.
pub(crate) struct Context<'c> {
    pub(crate) config: &'c Config,
    pub(crate) folder: refs::Folder,
    pub(crate) models: models::Models,
    pub(crate) globs: globs::Seen,
    pub(crate) prompts: prompts::Seen,
    pub(crate) rigs: rig::Seen,
    pub(crate) sentinels: sentinel::Seen,
}

impl Context<'_> {
    pub(crate) fn new(
        config: &Config,
        folder: refs::Folder,
        models: models::Models,
    ) -> Context<'_> {
        Context {
            config,
            folder,
            models,
            globs: globs::Seen::default(),
            prompts: prompts::Seen::default(),
            rigs: rig::Seen::default(),
            sentinels: sentinel::Seen::default(),
        }
    }
}

/// A running total of bytes that has a limit across the whole workflow.
#[derive(Default)]
pub(crate) struct Tally<const LIMIT: usize>(Cell<usize>);

impl<const LIMIT: usize> Tally<LIMIT> {
    pub(crate) fn is_over(&self) -> bool {
        self.0.get() > LIMIT
    }

    /// Reports the `field` that takes the total of `what` past the limit.
    pub(crate) fn add(&self, bytes: usize, field: Field, what: &str) {
        let was_over = self.is_over();
        self.0.set(self.0.get().saturating_add(bytes));
        if self.is_over() && !was_over {
            let message = format!("the workflow's {what} come to more than {} MiB", LIMIT >> 20);
            field.error(message, "use fewer or smaller ones");
        }
    }
}

pub(crate) fn id(field: Field<'_>) -> Option<&str> {
    let id = field.non_empty_text()?;
    if id.len() > MAX_ID_BYTES {
        return field.reject(format!("the id is longer than {MAX_ID_BYTES} bytes"), "shorten it");
    }
    if has_control(id) {
        let message = format!("the id {} holds a control character", quote(id));
        return field.reject(message, "use only characters that can be printed");
    }
    Some(id)
}

fn has_control(text: &str) -> bool {
    text.chars().any(|c| c.is_control() || lanework_types::text::is_active(c))
}

pub(crate) fn idle_timeout(field: Field) -> Option<u32> {
    field.whole(1..=1800)
}

pub(crate) fn agent_count(field: Field) -> Option<u32> {
    field.whole(1..=MAX_AGENTS)
}

pub(crate) fn retry_config<'a>(step: &Object<'a>) -> Option<Object<'a>> {
    const RETRY: Shape = Shape::loose(&["maxAttempts", "delayMs", "maxDelayMs"]);
    step.read("retryConfig", |field| field.object(RETRY))
}

pub(crate) fn retry(config: Option<&Object>, default_retries: u32) -> Retry {
    let setting = |key, range, default| {
        config.and_then(|config| config.get(key)?.whole(range)).unwrap_or(default)
    };
    Retry {
        max_retries: setting("maxAttempts", 1..=10, default_retries),
        delay_ms: setting("delayMs", 0..=60_000, 1000).into(),
        max_delay_ms: setting("maxDelayMs", 0..=600_000, 60_000).into(),
    }
}

/// `onFailure` with its `retryConfig`.
pub(crate) fn on_failure(step: &Object) -> Option<OnFailure> {
    let config = retry_config(step);
    let retry = OnFailure::Retry(retry(config.as_ref(), 3));
    let choices = [("abort", OnFailure::Abort), ("retry", retry), ("ignore", OnFailure::Ignore)];
    let policy = if step.mentions("onFailure") {
        step.get("onFailure")?.choice(&choices)?
    } else {
        OnFailure::Abort
    };
    if let Some(config) = config.filter(|_| policy != retry) {
        let fix = "set `\"onFailure\": \"retry\"`, or remove `retryConfig`";
        return config.field.reject("`retryConfig` is only for a step that retries", fix);
    }
    Some(policy)
}

/// `exhaustWithPrompt` with its `maxExtensions`.
fn exhaust(step: &Object) -> Option<Exhaust> {
    let most = step.read("maxExtensions", Field::positive_whole).unwrap_or(100);
    Some(Exhaust {
        prompt: step.filled("exhaustWithPrompt")?.text()?.to_owned(),
        max_extensions: u32::try_from(most).unwrap_or(u32::MAX),
    })
}

/// One item of `outputFiles`.
fn output(field: Field, context: &Context) -> Option<Output> {
    let output = field.object(Shape::strict(&["copy", "beforeCopy"]))?;
    let command = |item: Field| {
        let item = item.object(Shape::loose(&["type", "command"]))?;
        item.require("type", "\"command\"").and_then(|kind| kind.word(&["command"]));
        process::command(&item, &[("project", ())]).map(|command| command.run.to_owned())
    };
    let before = output.items("beforeCopy").into_iter().filter_map(command).collect();
    let copy = output.require("copy", "[\"report.md\"]")?;
    Some(Output { copy: globs::list(copy, globs::Use::Output, context), before })
}
