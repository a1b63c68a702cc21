//! The facts that a journal holds. Their JSON form only ever gains optional fields and variants.

use std::path::PathBuf;
use std::sync::Arc;

use lanework_types::{Conversation, Failure, Spend, Usd};
use lanework_workflow::Workflow;
use serde::{Deserialize, Serialize};

use crate::{Action, ActionOutcome, Checkpoint, Exceeded, NodeId};

/// When something happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    /// Milliseconds since the Unix epoch, for people. It can jump.
    pub wall_ms: i64,
    /// Milliseconds for which some runtime has owned the run, for limits. It never goes back.
    pub clock_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The workflow as it stands from here on. Steps are matched to earlier ones by id.
    WorkflowLoaded(Arc<Workflow>),
    /// A runtime took the run over. Steps that had failed are open again.
    SessionStarted(Session),
    /// Time passed.
    Tick,
    HaltRequested(Halt),
    SessionEnded(Ending),

    /// `label` is the runtime id, such as `review#2`.
    StepStarted {
        node: NodeId,
        parent: NodeId,
        step: String,
        label: String,
    },
    RoundStarted {
        node: NodeId,
        parent: NodeId,
    },
    /// A loop has no more iterations to start.
    LoopStopped {
        node: NodeId,
        why: LoopEnd,
    },
    /// A step or a round is over.
    Ended {
        node: NodeId,
        outcome: Outcome,
        /// The limit that cut it short or kept it from starting.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        exceeded: Option<Exceeded>,
        /// What it left unspent of a strict share, which nobody else may have.
        #[serde(default, skip_serializing_if = "Usd::is_zero")]
        forfeited: Usd,
    },

    /// Checkpoints hold the files that these globs match as well.
    Watching(Vec<String>),
    /// An attempt begins on the files of `from`. One that starts `afresh` runs the step's rig.
    AttemptStarted {
        node: NodeId,
        from: Option<Checkpoint>,
        afresh: bool,
    },
    AttemptJudged {
        node: NodeId,
        verdict: Verdict,
    },
    /// The attempt's files are saved. Another follows if there is a wait.
    AttemptEnded {
        node: NodeId,
        retry_in_ms: Option<u64>,
    },

    ActionStarted {
        node: NodeId,
        action: Action,
    },
    ConversationOpened {
        node: NodeId,
        conversation: Conversation,
        pid: Option<u32>,
    },
    /// What the running call has cost so far. It replaces the call's last report.
    Spent {
        node: NodeId,
        total: Spend,
    },
    CancelRequested {
        node: NodeId,
        reason: Cancel,
    },
    ActionEnded {
        node: NodeId,
        outcome: ActionOutcome,
    },
}

/// One runtime's time with a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    pub pid: u32,
    /// Without one, steps deliver no outputs.
    pub output_dir: Option<PathBuf>,
}

/// Why the run must stop as soon as it safely can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    Signal(i32),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    /// `step` is the runtime id of the step where the failure began.
    Failed {
        step: String,
        failure: Failure,
    },
    Halted(Halt),
    /// Work remains, and the run's budget has nothing left for it.
    OutOfBudget(Exceeded),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    /// The run goes on past a failure that is `ignored`.
    Failed {
        failure: Failure,
        ignored: bool,
    },
    Skipped {
        reason: String,
    },
}

impl Outcome {
    /// The failure, if it is one that the enclosing step must answer for.
    pub fn fatal(&self) -> Option<&Failure> {
        match self {
            Outcome::Failed { failure, ignored: false } => Some(failure),
            _ => None,
        }
    }
}

/// What one attempt came to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Completed {
        exceeded: Option<Exceeded>,
    },
    Failed {
        failure: Failure,
        exceeded: Option<Exceeded>,
    },
    /// It was cut off through no fault of its own, and costs no retry.
    Interrupted,
}

impl Verdict {
    pub fn exceeded(&self) -> Option<&Exceeded> {
        match self {
            Verdict::Completed { exceeded } | Verdict::Failed { exceeded, .. } => exceeded.as_ref(),
            Verdict::Interrupted => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoopEnd {
    IterationLimit,
    ContextExceeded,
    Budget,
    /// A whole iteration failed, so the loop could never reach its end.
    NoProgress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cancel {
    Halt,
    Budget(Exceeded),
}
