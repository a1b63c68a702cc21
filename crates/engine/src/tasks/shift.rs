//! One run of a `tasks` step: its tickets, its landing queue and what it knows of the target.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lanework_types::Usd;
use lanework_workflow::{Crew, TasksStep};
use serde::{Deserialize, Serialize};

use super::{CiVerdict, Evidence, Piece, Stage, Task, Terms, Ticket, Tip};
use crate::{Node, NodeId, NodeKind, State};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shift {
    pub terms: Arc<Terms>,
    /// Every ticket that is to be worked on or has been, in the order that they were found.
    pub tickets: Vec<Ticket>,
    /// The node of each task that has begun.
    pub begun: BTreeMap<String, NodeId>,
    /// Tickets that their source took back after they had begun.
    pub withdrawn: BTreeSet<String>,
    pub problems: Vec<String>,
    pub left: Vec<(String, String)>,
    /// The target's tip, as it was last seen.
    pub tip: String,
    pub health: Health,
    pub batch: Option<Batch>,
    pub pushed: Vec<Pushed>,
    pub notes: Vec<String>,
    /// The commits on which the gate was red and then green.
    pub flaky: BTreeSet<String>,
    /// Why it takes no more tickets, and ends without them.
    pub closing: Option<String>,
    /// Why it paused the run in this session.
    pub paused: Option<String>,

    pub(crate) by_id: BTreeMap<String, usize>,
    /// The indexes of the tickets, best first.
    pub(crate) order: Vec<usize>,
    /// The place of each ticket in that order, and the places of those that wait for each id.
    pub(crate) places: Vec<usize>,
    pub(crate) waiters: BTreeMap<String, Vec<usize>>,
    /// The places of those that could begin now.
    pub(crate) ready: BTreeSet<usize>,
    /// In the order that they joined.
    pub(crate) queue: Vec<NodeId>,
    /// By tree, command and stage. The reds are kept apart, because they are often forgotten.
    pub(crate) greens: BTreeSet<(String, String, Stage)>,
    #[serde(with = "crate::Pairs")]
    pub(crate) reds: BTreeMap<(String, String, Stage), GateRecord>,
    /// How many of the first pushes are all settled.
    pub(crate) settled_pushes: usize,
    /// The index of the ticket that mends the base.
    pub(crate) mender: Option<usize>,
    /// The count of a landing whose outcome is not known.
    pub(crate) unsettled: Option<usize>,
    /// What each round that reached the queue cost.
    pub(crate) round_costs: Vec<Usd>,
    pub(crate) replans: Vec<(String, String)>,
    /// The tip that the final gate has run on.
    pub(crate) final_tip: Option<Tip>,
    pub(crate) was_green: bool,
    /// The tree of the tip that has been red once.
    pub(crate) last_red_tip: Option<String>,
    pub(crate) parked_in_a_row: u32,
    pub(crate) aborted_at: Option<String>,
    /// Whether this session has convened it, and when it last read its source.
    pub(crate) convened: bool,
    pub(crate) surveyed_ms: Option<u64>,
    /// A task has ended since then, or the tip has been found red.
    pub(crate) stale: bool,
    /// A landing overlaps the latest survey, which may have seen the target on either side of it.
    pub(crate) tip_in_doubt: bool,
    /// Its duties are to end.
    pub(crate) dismissed: bool,
}

/// Work that goes on beside the tasks. Stored in journals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Duty {
    /// Composes, gates and lands.
    Queue,
    /// Watches the source and hosted CI.
    Lookout,
}

/// A decision about a whole shift. Stored in journals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShiftMove {
    /// The batch is given up. Its tasks stay queued.
    Disbanded,
    /// Hosted CI gave no verdict on this commit in time.
    GaveUpOn(String),
    Replan {
        task: String,
        reason: String,
    },
    Closing(String),
    Paused(String),
    /// By the answer about this task.
    Aborted(String),
    Dismissed,
}

/// What the gate says of the bare tip.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Health {
    #[default]
    Unknown,
    Green,
    /// Red once, which may be chance.
    Suspect,
    Red(Box<Evidence>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub from: String,
    pub onto: Tip,
    pub pieces: Vec<Piece>,
    /// What is in the way of landing it, and the branch that holds it meanwhile.
    pub blocked: Option<(String, String)>,
    /// The tasks that were queued when it was composed.
    pub(crate) considered: Vec<NodeId>,
    /// `onto` has passed the gate afresh.
    pub(crate) vouched: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pushed {
    pub commit: String,
    pub verdict: CiVerdict,
    pub run: Option<Evidence>,
    /// It needs no more watching, and holds nothing up.
    pub(crate) settled: bool,
    pub(crate) since_ms: u64,
    pub(crate) polled_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum GateRecord {
    Green,
    Red { times: u32, run: Evidence },
}

impl Shift {
    pub fn ticket(&self, id: &str) -> Option<&Ticket> {
        self.tickets.get(*self.by_id.get(id)?)
    }

    /// Best first.
    pub fn ordered(&self) -> impl Iterator<Item = &Ticket> {
        self.order.iter().map(|&index| &self.tickets[index])
    }

    pub(crate) fn ready(&self) -> impl Iterator<Item = &Ticket> {
        self.ready.iter().map(|&place| &self.tickets[self.order[place]])
    }

    pub(crate) fn gate(&self, tip: &Tip, stage: Stage) -> Option<&GateRecord> {
        let key = (tip.tree.clone(), self.terms.gate.clone(), stage);
        self.reds.get(&key).or(self.greens.contains(&key).then_some(&GateRecord::Green))
    }

    pub(crate) fn open_pushes(&self) -> impl Iterator<Item = &Pushed> {
        self.pushed[self.settled_pushes..].iter().filter(|pushed| !pushed.settled)
    }

    /// The pushed commit that stops further landings.
    pub(crate) fn red_push(&self) -> Option<&Pushed> {
        self.open_pushes().find(|pushed| pushed.verdict == CiVerdict::Red)
    }

    pub(crate) fn watched(&self) -> impl Iterator<Item = &Pushed> {
        self.open_pushes().filter(|pushed| pushed.verdict == CiVerdict::Pending)
    }
}

impl State {
    /// How many shifts began before the one that `node` is part of, undone or not.
    pub fn shifts_before(&self, node: &Node) -> usize {
        let own = self.shift(node).map(|(owner, _)| owner.id);
        self.shifts.iter().take_while(|&&id| Some(id) != own).count()
    }

    /// Every shift that stands, with its node.
    pub fn shifts(&self) -> impl Iterator<Item = (&Node, &Shift)> {
        let nodes = self.shifts.iter().map(|&id| self.node(id)).filter(|node| !node.undone);
        nodes.filter_map(|node| Some((node, node.shift.as_deref()?)))
    }

    /// The shift that `node` is, or is under.
    pub fn shift<'a>(&'a self, node: &'a Node) -> Option<(&'a Node, &'a Shift)> {
        self.lineage(node).take(3).find_map(|outer| Some((outer, outer.shift.as_deref()?)))
    }

    /// The definition of the `tasks` step that `node` is, or is under.
    pub fn tasks_step<'a>(&'a self, node: &'a Node) -> Option<&'a TasksStep> {
        self.lineage(node).take(3).find_map(|outer| self.step(outer)?.tasks())
    }

    /// The task that `node` is, or is an agent of.
    pub fn task<'a>(&'a self, node: &'a Node) -> Option<(&'a Node, &'a Task)> {
        self.lineage(node).take(2).find_map(|outer| Some((outer, outer.task.as_deref()?)))
    }

    /// The role of a task's agent.
    pub fn crew(&self, node: &Node) -> Option<Crew> {
        let (_, name) = node.step_id()?.rsplit_once('/')?;
        self.parent(node).filter(|parent| parent.kind == NodeKind::Task)?;
        Crew::ALL.into_iter().find(|role| role.name() == name)
    }

    /// The task that has begun on a ticket.
    pub fn task_for(&self, shift: &Shift, id: &str) -> Option<(&Node, &Task)> {
        self.task(self.node(*shift.begun.get(id)?))
    }

    /// The open nodes directly under a shift's.
    pub(crate) fn members<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        self.open_nodes().filter(|member| member.parent == Some(node.id))
    }

    /// The ticket that must run alone, because the base was red from the start.
    pub(crate) fn mender<'a>(&self, shift: &'a Shift) -> Option<&'a Ticket> {
        if shift.was_green || !matches!(shift.health, Health::Red(_) | Health::Suspect) {
            return None;
        }
        let ticket = &shift.tickets[shift.mender?];
        let task = self.task_for(shift, &ticket.id);
        task.is_none_or(|(node, _)| node.outcome.is_none()).then_some(ticket)
    }
}
