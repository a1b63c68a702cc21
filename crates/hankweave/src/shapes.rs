//! The JSON shapes that Hankweave's events and files share.

use std::collections::BTreeMap;

use jiff::Timestamp;
use lanework_engine::{Exceeded, Moment, Node, Overrun, State};
use lanework_types::{Exit, Failure, FailureKind, Spend, Tokens};
use lanework_workflow::Allocation;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// An object without its null fields: Hankweave leaves out what is optional.
macro_rules! object {
    ($($fields:tt)*) => { $crate::shapes::without_nulls(serde_json::json!({ $($fields)* })) };
}
pub(crate) use object;

pub(crate) type Object = serde_json::Map<String, Value>;

pub(crate) fn without_nulls(object: Value) -> Object {
    let Value::Object(mut fields) = object else { return Object::new() };
    fields.retain(|_, value| !value.is_null());
    fields
}

/// `value` as text, which is far smaller than a tree and is written without further work.
pub(crate) fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value)
        .expect("every key is a string, and no path is serialised")
}

/// A list that is produced as it is written.
pub(crate) struct Streamed<F>(pub F);

impl<F: Fn() -> I, I: Iterator<Item: Serialize>> Serialize for Streamed<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// An instant, written as JavaScript writes one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Time(Timestamp);

impl Time {
    pub fn now() -> Time {
        Time(Timestamp::now())
    }

    pub fn of(moment: Moment) -> Time {
        Time(Timestamp::from_millisecond(moment.wall_ms).unwrap_or_default())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:.3}", self.0))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LoopContext<'a> {
    pub loop_id: &'a str,
    pub iteration: usize,
    pub codon_index_in_loop: usize,
}

impl<'a> LoopContext<'a> {
    pub fn of(state: &'a State, node: &Node) -> Option<LoopContext<'a>> {
        let (owner, iteration) = state.iteration(node)?;
        let codon_index_in_loop = state.parent(node)?.children.binary_search(&node.id).ok()?;
        Some(LoopContext { loop_id: owner.step_id()?, iteration, codon_index_in_loop })
    }
}

pub(crate) fn seconds(ms: u64) -> f64 {
    ms as f64 / 1e3
}

pub(crate) fn tokens(counts: Tokens) -> Object {
    tokens_gained(Tokens::default(), counts)
}

/// A count is negative if a harness revised it downwards.
pub(crate) fn tokens_gained(before: Tokens, after: Tokens) -> Object {
    let gain = |count: fn(Tokens) -> u64| match count(after).checked_sub(count(before)) {
        Some(more) => json!(more),
        None => json!(0i64.saturating_sub_unsigned(count(before) - count(after))),
    };
    object! {
        "inputTokens": gain(|tokens| tokens.input),
        "outputTokens": gain(|tokens| tokens.output),
        "cacheCreationTokens": gain(|tokens| tokens.cache_write),
        "cacheReadTokens": gain(|tokens| tokens.cache_read),
    }
}

/// Fields of our own beside a cost, so that a guess or an unknown price is not taken for a fact.
pub(crate) fn doubts(spend: Spend) -> Object {
    object! {
        "costUnknown": spend.unknown.then_some(true),
        "costEstimated": (!spend.estimated.is_zero()).then_some(spend.estimated),
    }
}

/// As a shell would report it.
pub(crate) fn exit_code(exit: Exit) -> i32 {
    match exit {
        Exit::Code(code) => code,
        Exit::Signal(signal) => signal.saturating_add(128),
    }
}

pub(crate) fn exit_status(exit: Exit) -> Value {
    match exit {
        Exit::Code(0) => json!({ "type": "success" }),
        Exit::Code(code) => json!({ "type": "error", "code": code }),
        Exit::Signal(signal) => json!({ "type": "killed", "signal": signal_name(signal) }),
    }
}

/// Only the numbers that every Unix agrees on have names.
pub(crate) fn signal_name(signal: i32) -> String {
    let name = match signal {
        1 => "HUP",
        2 => "INT",
        3 => "QUIT",
        6 => "ABRT",
        9 => "KILL",
        11 => "SEGV",
        13 => "PIPE",
        15 => "TERM",
        _ => return format!("SIG{signal}"),
    };
    format!("SIG{name}")
}

pub(crate) fn failure(failure: &Failure) -> Object {
    let kind = match failure.kind {
        FailureKind::Timeout => "timeout",
        FailureKind::RateLimit => "rate-limit",
        FailureKind::Sentinel => "sentinel-load-failure",
        FailureKind::Rig | FailureKind::Budget | FailureKind::Runtime => "unknown",
        _ => "api-error",
    };
    object! {
        "type": kind,
        "retriable": failure.retriable,
        "message": failure.message,
        "retryAfterMs": failure.retry_after_ms,
    }
}

pub(crate) fn exceeded(exceeded: Exceeded) -> Value {
    let (currency, limit, used) = match exceeded.overrun {
        Overrun::Cost { limit, used } => ("cost", json!(limit), json!(used)),
        Overrun::Time { limit_ms, used_ms } => {
            ("duration", json!(seconds(limit_ms)), json!(seconds(used_ms)))
        }
        Overrun::Timeout { limit_ms } => {
            ("duration", json!(seconds(limit_ms)), json!(seconds(limit_ms)))
        }
        Overrun::OutputTokens { limit, used } => ("outputTokens", json!(limit), json!(used)),
        Overrun::ContextTokens { limit, used } => ("contextTokens", json!(limit), json!(used)),
    };
    json!({ "currency": currency, "limit": limit, "used": used })
}

pub(crate) fn allocation(allocation: Allocation) -> &'static str {
    match allocation {
        Allocation::Shared => "shared",
        Allocation::Proportional => "proportional",
        Allocation::ProportionalStrict => "proportional-strict",
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TreeNode<'a> {
    name: &'a str,
    path: &'a str,
    is_directory: bool,
    children: Vec<TreeNode<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_modified: Option<Time>,
}

/// Sorted paths keep each folder's files together, so only the last node of a level can be shared.
pub(crate) fn file_tree(files: &BTreeMap<String, Time>) -> Vec<TreeNode<'_>> {
    let mut tree: Vec<TreeNode> = Vec::new();
    for (file, &seen) in files {
        let mut level = &mut tree;
        for path in file.match_indices('/').map(|(end, _)| &file[..end]).chain([&file[..]]) {
            let is_directory = path.len() < file.len();
            if !level.last().is_some_and(|last| last.is_directory && last.path == path) {
                let (name, last_modified) = (file_name(path), (!is_directory).then_some(seen));
                let children = Vec::new();
                level.push(TreeNode { name, path, is_directory, children, last_modified });
            }
            let last = level.len() - 1;
            level = &mut level[last].children;
        }
    }
    tree
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
