use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Exit, SentinelNews};

/// A harness's handle on a conversation, kept so that a later call can continue it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversation {
    /// The name of the harness that holds it. No other can go on with it.
    pub harness: String,
    pub id: String,
    /// Whatever else that harness needs in order to continue. Nobody else reads it.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub memo: serde_json::Value,
}

/// Something worth showing that happened during a step. No decision depends on it.
///
/// The text is untrusted, and whoever produces it keeps it bounded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Activity {
    /// The prompt was read; `metadata` is its first file's frontmatter.
    Prompted {
        metadata: BTreeMap<String, serde_json::Value>,
        /// An earlier release did not keep it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        sent: Option<SentPrompt>,
    },
    Thinking {
        text: String,
    },
    Message {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: serde_json::Value,
    },
    /// `output` is an excerpt of a result that had `length` characters.
    ToolResult {
        id: String,
        name: String,
        output: String,
        length: u64,
        is_error: bool,
        duration_ms: u64,
    },
    /// A watched file, as a step found it or as a tool left it. Large or binary files have no `content`.
    File {
        path: String,
        change: FileChange,
        content: Option<String>,
    },
    /// A line printed by the command at `index` in a step's rig.
    RigOutput {
        index: usize,
        stream: Stream,
        line: String,
    },
    /// A line printed by a `run` step's command.
    Output {
        stream: Stream,
        line: String,
    },
    /// The rig item at `index` failed; if that is `allowed`, the rig goes on.
    RigFailed {
        index: usize,
        exit: Option<Exit>,
        allowed: bool,
        message: String,
    },
    Sentinel {
        id: String,
        news: SentinelNews,
    },
    /// The harness or the runtime has something to tell the user.
    Notice {
        text: String,
    },
}

/// What one call told its agent, without any credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SentPrompt {
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
}

impl SentPrompt {
    /// Each part is kept up to one character beyond this, which shows that it was cut.
    pub const MAX_CHARS: usize = 200_000;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileChange {
    Created,
    Modified,
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stream {
    Stdout,
    Stderr,
}
