use serde::{Deserialize, Serialize};

use crate::Spend;

/// What one of a step's sentinels has done. Stored in journals.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum SentinelNews {
    Loaded,
    /// It begins on a batch of `events`, with more batches `queued` behind it.
    Triggered {
        number: u64,
        events: usize,
        queued: usize,
    },
    Output {
        number: u64,
        events: usize,
        structured: bool,
        content: serde_json::Value,
        spend: Spend,
    },
    Error {
        fault: SentinelFault,
        message: String,
        retriable: bool,
        /// How many batches in a row have failed.
        failures: u32,
    },
    Unloaded {
        reason: Unloading,
        spend: Spend,
        calls: u64,
    },
}

/// Spelt as Hankweave's events have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SentinelFault {
    LlmCallFailed,
    TemplateRenderFailed,
    FileWriteFailed,
}

/// Spelt as Hankweave's events have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unloading {
    CodonComplete,
    FatalError,
    ConsecutiveFailures,
    /// A stop, or a budget with nothing left.
    Shutdown,
}
