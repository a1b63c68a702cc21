//! The fields that a codon and a native agent step read alike.

use super::globs::{self, Use};
use super::{Context, prompts, rig};
use crate::document::{Field, Object};
use crate::{Exhaust, Output, Prompt, RigItem, Sentinel, sentinel};

pub(crate) struct Shared {
    pub(crate) system_prompt: Option<Prompt>,
    pub(crate) rig: Option<Vec<RigItem>>,
    pub(crate) checkpointed: Vec<String>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) sentinels: Vec<Sentinel>,
    pub(crate) exhaust: Option<Exhaust>,
    pub(crate) auto_compact: Option<bool>,
    pub(crate) idle_timeout_seconds: u32,
}

/// `repeats` says that the step is in a loop.
pub(crate) fn read(step: &Object, repeats: bool, is_native: bool, context: &Context) -> Shared {
    let system_keys = ["appendSystemPromptFile", "appendSystemPromptText"];
    let checkpointed = |field| Some(globs::list(field, Use::Checkpoint, context));
    let outputs = step.items("outputFiles").into_iter();
    let idle_timeout = step.read("shimIdleTimeout", super::idle_timeout);
    let sentinels = step.get("sentinels").map(|it| sentinel::list(it, is_native, context));
    Shared {
        system_prompt: prompts::system(step, system_keys, context),
        rig: step.get("rigSetup").map(|field| rig::list(field, repeats, context)),
        checkpointed: step.read("checkpointedFiles", checkpointed).unwrap_or_default(),
        outputs: outputs.filter_map(|field| super::output(field, context)).collect(),
        sentinels: sentinels.unwrap_or_default(),
        exhaust: super::exhaust(step),
        auto_compact: step.read("autoCompact", Field::flag),
        idle_timeout_seconds: idle_timeout.unwrap_or(context.config.idle_timeout_seconds),
    }
}

/// `continuationMode`.
pub(crate) fn continues(field: Field) -> Option<bool> {
    field.choice(&[("fresh", false), ("continue-previous", true)])
}
