//! The facts that a journal holds. Their JSON form only ever gains optional fields and variants.

use std::path::PathBuf;
use std::sync::Arc;

use lanework_types::{Conversation, Failure, Spend, Usd};
use lanework_workflow::Workflow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tasks::{Duty, ShiftMove, TaskMove};
use crate::{
    Action, ActionOutcome, Checkpoint, Exceeded, FlightId, NodeId, Order, Post, Rewind,
    SentinelFact, Side,
};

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
    /// A runtime took the run over. Steps that had failed are due to be reopened.
    SessionStarted(Session),
    /// Time passed.
    Tick,
    HaltRequested(Halt),
    SessionEnded(Ending),
    Steered(Order),
    /// Nothing is left to do until the next order.
    Idled,

    /// `label` is the runtime id, such as `review#2`.
    StepStarted {
        node: NodeId,
        parent: NodeId,
        step: String,
        label: String,
    },
    /// An iteration of a loop, or an item of a `forEach`. `label` is what it adds to its steps' ids.
    RoundStarted {
        node: NodeId,
        parent: NodeId,
        label: String,
    },
    /// A node that had failed goes on.
    Reopened {
        node: NodeId,
    },
    /// The failed steps under this one are to be reopened after a wait.
    RetryScheduled {
        node: NodeId,
        in_ms: u64,
    },
    /// The step's condition held and, if it is an agent, there is room for it.
    Admitted {
        node: NodeId,
    },
    /// What a node works from: a workflow's inputs, a `forEach`'s items or a loop's limit.
    Bound {
        node: NodeId,
        value: serde_json::Value,
    },
    /// What a node came to: a workflow's outputs, or a `value`.
    Gave {
        node: NodeId,
        value: serde_json::Value,
    },
    Asked {
        node: NodeId,
        question: Question,
    },
    Answered {
        node: NodeId,
        answer: String,
        by_default: bool,
    },
    /// A `stop` step ends the run: as `done`, or else until a person resumes it.
    Concluded {
        node: NodeId,
        done: bool,
        message: String,
    },
    /// A node has its outcome, and ends once its private copy is saved.
    Closing {
        node: NodeId,
        outcome: Outcome,
        exceeded: Option<Exceeded>,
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

    /// The ticket with the id `task` begins, under the node of its `tasks` step.
    TaskStarted {
        node: NodeId,
        parent: NodeId,
        task: String,
    },
    TaskMoved {
        node: NodeId,
        moved: TaskMove,
    },
    DutyStarted {
        node: NodeId,
        parent: NodeId,
        duty: Duty,
    },
    /// `node` is the `tasks` step's, or one under it.
    ShiftMoved {
        node: NodeId,
        moved: ShiftMove,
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

    /// The attempt's last call is to be made again. The account is at a limit `until_ms` after the
    /// Unix epoch, or with no such time the attempt gives this model up.
    CallDeferred {
        node: NodeId,
        account: String,
        model: String,
        until_ms: Option<i64>,
        reason: String,
    },
    /// All of the step's models are at limits, and the first lifts then.
    CallHeld {
        node: NodeId,
        until_ms: i64,
    },
    /// The attempt moves to this one of the step's models, of which its own is 0.
    FellBack {
        node: NodeId,
        rung: usize,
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
    /// The action in flight is a worker's to carry out. What an earlier lease of it spent stays spent.
    Posted {
        node: NodeId,
        post: Post,
    },
    /// The journal has this many of the things that its worker has said.
    Relayed {
        node: NodeId,
        count: u64,
    },
    /// All that a superseded lease is now known to have cost.
    SpentLate {
        flight: FlightId,
        lease: String,
        total: Spend,
    },
    /// About the sentinel `id` of a step.
    Sentinel {
        node: NodeId,
        id: String,
        fact: SentinelFact,
    },
    CancelRequested {
        node: NodeId,
        reason: Cancel,
    },
    ActionEnded {
        node: NodeId,
        outcome: ActionOutcome,
    },

    /// The files on one side of the action in flight, where no checkpoint is kept.
    Snapshot {
        node: NodeId,
        side: Side,
        commit: String,
    },
    /// The digest of the prompt files that the step's call has read.
    Briefed {
        node: NodeId,
        digest: String,
    },
    /// These stale steps stand for the workflow, and the prompt files with these digests, as they are now.
    Kept(Vec<(NodeId, Option<String>)>),
    /// The run goes back. Nothing else happens until its files have too.
    RolledBack(Box<Rewind>),
    /// `beside` names those that something was in the way of.
    FilesPutBack {
        beside: Vec<String>,
    },
    /// All before this is a copy of the journal of the run `from`.
    Forked {
        from: String,
    },
}

/// One runtime's time with a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    pub pid: u32,
    /// Without one, steps deliver no outputs.
    pub output_dir: Option<PathBuf>,
    /// The run's id and data, for templates.
    pub run: String,
    pub data: PathBuf,
    /// Whether questions are for a person, rather than answered by their defaults.
    pub attended: bool,
    /// Somebody is at hand, so the session waits for answers instead of ending.
    pub waits: bool,
    /// Tells one cluster from another. Its lanes' work goes there, where it outlives this runtime.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub text: String,
    /// Any text is an answer if there are none.
    pub choices: Vec<String>,
    pub default: Option<String>,
}

/// Why the session must end before the work does, from the gentlest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    /// Rounds, items and top-level steps that have begun run to their end.
    Drain,
    /// Attempts that have begun run to their end.
    Pause,
    Stop,
    Signal(i32),
}

impl Halt {
    /// Whether it cuts running programs off.
    pub fn is_hard(self) -> bool {
        self >= Halt::Stop
    }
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
    /// All the work that remains needs an answer.
    Waiting,
    /// A `stop` or a `tasks` step asked for a person, with this message.
    NeedsPerson(String),
}

impl Ending {
    /// A board stops before the last cent, once what is left would not see a task through. Stored
    /// runs have only the message to tell it by.
    pub fn is_short_of_money(&self) -> bool {
        matches!(self, Ending::NeedsPerson(message) if message.ends_with("--max-cost"))
    }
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
    ConditionHeld,
    /// A `stop` step ended the run.
    Concluded,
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
    Sentinel,
    Order,
}
