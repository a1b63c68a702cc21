use std::fmt;

use serde::{Deserialize, Serialize};

/// Why an attempt at a step did not succeed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// Whether the same attempt could succeed if it were made again.
    pub retriable: bool,
    pub message: String,
    /// How long the provider asked us to wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// A usage limit lifts at this time, in milliseconds since the Unix epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resets_at_ms: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    RateLimit,
    /// No credit, a spent quota or usage limit, or a disabled account.
    Billing,
    Auth,
    /// The provider refused the request as malformed.
    Request,
    /// The conversation no longer fits the model's context.
    Context,
    Timeout,
    Network,
    /// The provider failed or is overloaded.
    Server,
    /// The agent's output broke its protocol, or ended early.
    Protocol,
    /// The agent failed in some other way.
    Agent,
    Rig,
    Budget,
    /// A `run` step's command failed.
    Command,
    /// The agent never gave the result that its step asks for.
    Result,
    /// A template or a condition could not be evaluated, or the workflow stopped itself.
    Workflow,
    /// A sentinel that the step needs could not be loaded.
    Sentinel,
    /// Concurrent writers changed the same thing.
    Conflict,
    /// The step could not be set up or put away: a missing prompt, a full disk.
    Runtime,
}

impl Failure {
    pub fn retriable(kind: FailureKind, message: impl Into<String>) -> Failure {
        Failure {
            kind,
            retriable: true,
            message: message.into(),
            retry_after_ms: None,
            resets_at_ms: None,
        }
    }

    pub fn fatal(kind: FailureKind, message: impl Into<String>) -> Failure {
        Failure {
            kind,
            retriable: false,
            message: message.into(),
            retry_after_ms: None,
            resets_at_ms: None,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub fn is_success(self) -> bool {
        self == Exit::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Exit::Code(code) => write!(f, "exit code {code}"),
            Exit::Signal(signal) => write!(f, "signal {signal}"),
        }
    }
}
