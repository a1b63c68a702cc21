//! What each key of `hankweave.json`, and of a hank's `overrides`, does.

use std::path::{Path, PathBuf};

use super::Config;
use crate::document::{Field, Shape};
use crate::fields::{self, budget, models};

pub(super) const IGNORED_FIX: &str = "remove what only Hankweave uses, or leave it for Hankweave";
pub(super) const NO_TELEMETRY: &str = "there is no telemetry";
const NO_HEALTH_CHECKS: &str = "sentinels have no health checks";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Applied,
    /// The value is valid, and means nothing here for this reason.
    None(&'static str),
}

/// How an environment variable writes a key's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Number,
    Flag,
    /// No variable sets it.
    FileOnly,
}

pub(super) struct Key {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(super) apply: Apply,
}

type Apply = fn(&mut Config, Field) -> Option<Effect>;

const fn key(name: &'static str, kind: Kind, apply: Apply) -> Key {
    Key { name, kind, apply }
}

pub(super) const HANKWEAVE_FILE: &[&[Key]] = &[COMMON, RUNTIME];
pub(super) const OVERRIDES: &[&[Key]] = &[COMMON, &[key("budget", Kind::FileOnly, own_budget)]];

const COMMON: &[Key] = &[
    key("model", Kind::Text, |config, field| set(&mut config.model, Some(models::name(field)?))),
    key("dataHashTimeLimit", Kind::Number, |config, field| {
        set(&mut config.settings.data_hash_time_limit_ms, field.positive_whole()?)
    }),
    key("shimIdleTimeout", Kind::Number, |config, field| {
        set(&mut config.idle_timeout_seconds, fields::idle_timeout(field)?)
    }),
    key("sentinel", Kind::FileOnly, sentinel),
];

const RUNTIME: &[Key] = &[
    key("$schema", Kind::FileOnly, |_, field| field.text().map(|_| Effect::Applied)),
    key("anthropicBaseUrl", Kind::Text, |config, field| {
        set(&mut config.settings.anthropic_base_url, Some(url(field)?))
    }),
    key("outputDirectory", Kind::Text, |config, field| {
        let path = directory(config, field)?;
        set(&mut config.settings.output_dir, Some(path))
    }),
    key("executionBaseDir", Kind::Text, |config, field| {
        let path = directory(config, field)?;
        set(&mut config.settings.execution_base_dir, Some(path))
    }),
    key("ignoreRigFailures", Kind::Flag, |config, field| {
        set(&mut config.ignore_rig_failures, field.flag()?)
    }),
    key("budget", Kind::FileOnly, ceiling),
    key("models", Kind::FileOnly, |config, field| {
        models::declare(field, Shape::loose, &mut config.models);
        Some(Effect::Applied)
    }),
    key("port", Kind::Number, |config, field| {
        set(&mut config.settings.port, u16::try_from(field.whole(0..=65_535)?).ok())
    }),
    key("autostart", Kind::Flag, |config, field| {
        set(&mut config.settings.autostart, Some(field.flag()?))
    }),
    key("idleTimeout", Kind::Number, |config, field| {
        set(&mut config.settings.socket_idle_seconds, u8::try_from(field.whole(0..=255)?).ok())
    }),
    key("showCosts", Kind::Flag, |config, field| {
        set(&mut config.settings.show_costs, field.flag()?)
    }),
    key("dietOnFinalize", Kind::Flag, |config, field| {
        set(&mut config.settings.diet_on_finalize, field.flag()?)
    }),
    key("withoutProxy", Kind::Flag, |_, field| unused(field.flag(), "there is never a proxy")),
    key("logParsingInterval", Kind::Number, |_, field| {
        unused(field.positive_whole(), "agents' output is read as it comes")
    }),
    key("telemetry", Kind::FileOnly, |_, field| {
        field.members()?;
        unused(field.peek("enabled").map_or(Some(false), Field::flag), NO_TELEMETRY)
    }),
    key("journalDietThresholdBytes", Kind::Number, |_, field| {
        unused(field.whole(0..=u32::MAX), "the event log is compressed whole")
    }),
    key("noOnlineModelChecks", Kind::Flag, |_, field| {
        unused(field.flag(), "models are never checked online")
    }),
];

/// The keys inside `sentinel`.
pub(super) const SENTINEL: &[Key] = &[
    key("enablePersistence", Kind::Flag, |_, field| {
        unused(field.flag(), "a sentinel's history is always kept")
    }),
    key("healthCheckGracePeriodMs", Kind::Number, |_, field| {
        unused(field.positive_whole(), NO_HEALTH_CHECKS)
    }),
    key("waitForAllHealthChecks", Kind::Flag, |_, field| unused(field.flag(), NO_HEALTH_CHECKS)),
];

fn set<T>(slot: &mut T, value: T) -> Option<Effect> {
    *slot = value;
    Some(Effect::Applied)
}

fn unused<T>(value: Option<T>, why: &'static str) -> Option<Effect> {
    value.map(|_| Effect::None(why))
}

fn sentinel(config: &mut Config, field: Field) -> Option<Effect> {
    let errors_before = field.report.error_count();
    let names: Vec<&str> = SENTINEL.iter().map(|key| key.name).collect();
    let object = field.object(Shape::strict(&names))?;
    for key in SENTINEL {
        object.read(key.name, |field| (key.apply)(config, field));
    }
    let why = "sentinels always keep their history, and have no health checks";
    (field.report.error_count() == errors_before).then_some(Effect::None(why))
}

pub fn is_web_address(url: &str) -> bool {
    let host = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    host.is_some_and(|host| !host.is_empty())
        && !url.contains(|c: char| c.is_whitespace() || c.is_control())
}

fn url(field: Field) -> Option<String> {
    let url = field.text()?;
    if !is_web_address(url) {
        let message = format!("{} is not an http or https URL", field.subject());
        return field.reject(message, "write it as `https://host/path`");
    }
    Some(url.to_owned())
}

fn directory(config: &Config, field: Field) -> Option<PathBuf> {
    match field.non_empty_text()? {
        path if path.contains('\0') => field.reject("the path holds a NUL", "remove the `\\u0000`"),
        path => Some(config.absolute(Path::new(path))),
    }
}

/// The limits in `hankweave.json`.
fn ceiling(config: &mut Config, field: Field) -> Option<Effect> {
    let object =
        field.object(Shape::strict(&["maxDollars", "maxTimeSeconds", "unpricedModels"]))?;
    config.budget.budget.max_usd = object.read("maxDollars", budget::dollars);
    config.budget.budget.max_time_ms = object.read("maxTimeSeconds", budget::milliseconds);
    let policy = object.get("unpricedModels")?;
    config.refuses_unpriced_models = policy.choice(&[("estimate", false), ("refuse", true)])?;
    if !config.refuses_unpriced_models {
        let fix = "price the model under `models`, or write `refuse`";
        policy.warn("Lanework makes no estimate for an unpriced model", fix);
    }
    Some(Effect::Applied)
}

/// The workflow's own budget, which cannot rise above the limits in `hankweave.json`.
fn own_budget(config: &mut Config, field: Field) -> Option<Effect> {
    let mut own = budget::of_container(field);
    let ceiling = &config.budget.budget;
    own.budget.max_usd = own.budget.max_usd.into_iter().chain(ceiling.max_usd).min();
    own.budget.max_time_ms = own.budget.max_time_ms.into_iter().chain(ceiling.max_time_ms).min();
    set(&mut config.budget, own)
}
