//! A run is a tree of nodes: the run itself, each run of a step, and each round of a loop or
//! a `forEach`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::path::PathBuf;

use lanework_types::{Conversation, Exit, Failure, Spend, Usd};
use lanework_workflow::template::Value;
use serde::{Deserialize, Serialize};

use crate::sentinels::{Objection, Sentinels};
use crate::tasks::{Duty, Shift, Task};
use crate::{
    Action, Cancel, Change, Checkpoint, Conflict, Exceeded, LoopEnd, Moment, Outcome, Post,
    Question, Turn, Verdict,
};

/// Nodes are numbered in the order that they start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    pub const RUN: NodeId = NodeId(0);
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NodeKind {
    Run,
    /// A run of the step with this id.
    Step(String),
    /// The iteration or item of its parent with this index.
    Round(usize),
    /// Under a `tasks` step. Its label is its ticket's id.
    Task,
    Duty(Duty),
}

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "crate::is_default")])]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    #[serde_with(skip_apply)]
    pub id: NodeId,
    #[serde_with(skip_apply)]
    pub kind: NodeKind,
    pub parent: Option<NodeId>,
    /// The runtime id of a step; for a round, what it adds to the ids of its steps.
    pub label: String,
    /// In the order that they started.
    pub children: Vec<NodeId>,
    pub started: Moment,
    pub ended: Option<Moment>,
    /// `None` while it is open.
    pub outcome: Option<Outcome>,
    pub exceeded: Option<Exceeded>,
    pub loop_end: Option<LoopEnd>,
    pub work: Work,
    /// A rollback took it out of the run. Its parent no longer lists it.
    pub undone: bool,
    /// If it is from before the run was forked, what it had cost by then.
    pub inherited: Option<Spend>,
    /// The digest of the prompt files that it read.
    pub briefed: Option<String>,
    /// Which text of the workflow it ran by.
    pub(crate) edition: u32,
    pub(crate) shift: Option<Box<Shift>>,
    pub(crate) task: Option<Box<Task>>,
    /// What its finished calls cost, and those of all the nodes under it.
    pub(crate) settled: Spend,
    /// The dollars that calls still running under it have reported.
    pub(crate) live_usd: Usd,
    /// What the steps in its budget left unspent of strict shares.
    pub(crate) forfeited: Usd,
    /// What it left of its own.
    pub(crate) forfeit: Usd,
    pub(crate) open_children: usize,
    /// The children whose failure is not ignored.
    pub(crate) failed_children: Vec<NodeId>,
    /// The gravest obstacle that it, or one of those children, has met.
    pub(crate) obstacle: Option<Obstacle>,
    /// The failed children that get another go.
    pub(crate) to_reopen: VecDeque<NodeId>,
    pub(crate) admitted: bool,
    /// The clock reading that its timeout counts from.
    pub(crate) timer_ms: u64,
    pub(crate) bound: Option<Value>,
    /// An edit has changed the expression that `bound` came from.
    pub(crate) must_rebind: bool,
    /// What it gives to later steps, beside the fields that every step has.
    pub(crate) gave: Option<Value>,
    pub(crate) sharing: Option<Box<Sharing>>,
    pub(crate) child_by_step: BTreeMap<String, NodeId>,
    /// In a loop, the last two rounds in which each step ended. The newer run may have been reopened.
    pub(crate) rounds_by_step: BTreeMap<String, [NodeId; 2]>,
    /// In a sequence, the position of the first step that has not started.
    pub(crate) cursor: usize,
}

/// A failure that no policy may ignore, since finished work is held up behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Obstacle {
    Fault,
    Conflict,
}

/// A node's private copy, and the copies of its branches on their way back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sharing {
    /// Its own from the start of a fork, so that a fork that is lost is made again in the same place.
    pub(crate) slot: Option<u32>,
    pub(crate) copy: Option<PrivateCopy>,
    pub(crate) closing: Option<(Outcome, Option<Exceeded>)>,
    pub(crate) sealed: Option<Change>,
    pub(crate) unmerged: Vec<NodeId>,
    pub(crate) unapplied: Option<Change>,
    pub(crate) conflicts: Vec<Conflict>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrivateCopy {
    pub slot: u32,
    /// Where in the slot the work is done.
    pub folder: PathBuf,
    /// The snapshot that its edits are measured from.
    pub base: String,
    /// Whether those edits are kept.
    pub merges: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asking {
    pub question: Question,
    pub since: Moment,
    pub answer: Option<String>,
}

/// How far a step's own work has come.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "crate::is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub flight: Option<Box<Flight>>,
    /// The latest attempt.
    pub attempt: Option<Box<Attempt>>,
    pub attempts: u32,
    /// Its question, until the next attempt.
    pub asking: Option<Box<Asking>>,
    /// The model of its latest call, as it was written then.
    pub model: Option<String>,
    /// The worker that last took one of its actions.
    pub worker: Option<String>,
    /// Actions that were started.
    pub(crate) flights: u32,
    /// Calls that were started, which numbers their files.
    pub calls_started: u32,
    /// Calls that ran to their own end.
    pub calls_answered: u32,
    /// For how long its agents or commands have run, the one in flight apart.
    pub agent_ms: u64,
    pub sentinels: Sentinels,
    /// The files before the rig.
    pub(crate) origin: Option<Checkpoint>,
    /// The latest files that no cut-off action had touched.
    pub(crate) last_good: Option<Checkpoint>,
    pub(crate) rig: Rig,
    /// Retries since the step last started afresh.
    pub(crate) retries: u32,
    pub(crate) retry_at_ms: Option<u64>,
    /// It failed and the run was resumed, so its next attempt starts afresh.
    pub(crate) reopened: bool,
    /// The files have been put back since the latest action that was cut off.
    pub(crate) restored: bool,
    pub(crate) delivery: Delivery,
    pub(crate) archived: bool,
    /// An action around the attempts failed: no retry would mend that, and no paid work is undone.
    pub(crate) fault: Option<Failure>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Rig {
    #[default]
    Pending,
    Running,
    Done {
        background: bool,
        checkpointed: bool,
    },
    /// It failed, was cut off, or left processes that died with their session.
    Broken,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Delivery {
    #[default]
    Pending,
    CutOff,
    Failed,
    Done,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flight {
    pub action: Action,
    pub since: Moment,
    pub spend: Spend,
    pub cancel: Option<Cancel>,
    /// These are for one that a worker is to carry out. Its waits for one move `since` on.
    pub post: Option<Post>,
    pub relayed: u64,
    pub(crate) queued_since_ms: Option<u64>,
}

/// One try at a step: its rig if that is due, its prompt, and any extensions.
#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "crate::is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub started: Moment,
    /// What its finished calls cost.
    pub spend: Spend,
    pub extensions: u32,
    pub repairs: u32,
    pub conversation: Option<Conversation>,
    pub context_exceeded: bool,
    pub exit: Option<Exit>,
    pub verdict: Option<Verdict>,
    /// The files as it left them.
    pub checkpoint: Option<Checkpoint>,
    pub ended: bool,
    /// How its latest rig or call ended, unless the rig simply succeeded.
    pub(crate) latest: Option<Latest>,
    pub(crate) objection: Option<Objection>,
    /// A sentinel that can act, and that has not judged all of it.
    pub(crate) missed_by: Option<String>,
    /// Which of the step's models it is on, and those that it has given up.
    pub(crate) rung: usize,
    pub(crate) down: BTreeSet<usize>,
    pub(crate) deferrals: u32,
    pub(crate) last_turn: Option<Turn>,
    /// What a deferred call is made again as, unless that is the opening prompt.
    pub(crate) again: Option<Turn>,
    /// Its conversation holds work that is worth going on from.
    pub(crate) has_said_something: bool,
    /// Since when on the run's clock, and until when on the wall's, it has been waiting for a limit to lift.
    pub(crate) held_since_ms: Option<u64>,
    pub held_until_ms: Option<i64>,
    /// For how long it has waited before, which its timeout does not count.
    pub(crate) held_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Latest {
    Answered,
    /// It answered, but without a result that meets the schema.
    Misanswered(String),
    CallFailed(Failure),
    CallCutOff(Option<Cancel>),
    RigFailed(Failure),
    RigCutOff,
}

impl Node {
    pub(crate) fn new(
        id: NodeId,
        kind: NodeKind,
        parent: Option<NodeId>,
        label: String,
        started: Moment,
    ) -> Node {
        Node {
            id,
            kind,
            parent,
            label,
            children: Vec::new(),
            started,
            ended: None,
            outcome: None,
            exceeded: None,
            loop_end: None,
            work: Work::default(),
            undone: false,
            inherited: None,
            briefed: None,
            edition: 0,
            shift: None,
            task: None,
            settled: Spend::default(),
            live_usd: Usd::ZERO,
            forfeited: Usd::ZERO,
            forfeit: Usd::ZERO,
            open_children: 0,
            failed_children: Vec::new(),
            obstacle: None,
            to_reopen: VecDeque::new(),
            admitted: false,
            timer_ms: started.clock_ms,
            bound: None,
            must_rebind: false,
            gave: None,
            sharing: None,
            child_by_step: BTreeMap::new(),
            rounds_by_step: BTreeMap::new(),
            cursor: 0,
        }
    }

    /// The id that the workflow gives its step.
    pub fn step_id(&self) -> Option<&str> {
        match &self.kind {
            NodeKind::Step(id) => Some(id),
            _ => None,
        }
    }

    /// The copy that it holds, which every step under it works in.
    pub fn copy(&self) -> Option<&PrivateCopy> {
        self.sharing.as_ref()?.copy.as_ref()
    }

    /// What it changed in the copy that it last held.
    pub fn sealed(&self) -> Option<&Change> {
        self.sharing.as_ref()?.sealed.as_ref()
    }

    /// One of the fields that it gives to later steps.
    pub fn gave(&self, field: &str) -> Option<serde_json::Value> {
        let value = self.gave.as_ref()?.get_attr(field).ok().filter(|it| !it.is_undefined())?;
        serde_json::to_value(value).ok()
    }

    /// The path that a `write` step wrote.
    pub fn wrote(&self) -> Option<String> {
        Some(self.gave.as_ref()?.get_attr("path").ok()?.as_str()?.to_owned())
    }

    /// Its question, while that has no answer.
    pub fn open_question(&self) -> Option<&Question> {
        let asking = self
            .work
            .asking
            .as_ref()
            .filter(|asking| asking.answer.is_none() && self.outcome.is_none());
        asking.map(|asking| &asking.question)
    }

    /// Every dollar spent under it, running calls included.
    pub fn usd(&self) -> Usd {
        self.settled.usd + self.live_usd
    }
}
