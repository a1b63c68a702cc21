//! What the engine knows of actions that workers on other machines carry out. It decides nothing by
//! them, but a wait for a worker is not an agent's time, and every worker's spend is the run's.

use std::collections::BTreeMap;

use lanework_types::Spend;
use serde::{Deserialize, Serialize};

use crate::tasks::Job;
use crate::{Action, Flight, Node, NodeId, State, Turn};

/// Where such an action stands. Stored in journals.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Post {
    Queued(Option<Delay>),
    /// No two times that a worker takes an action have the same `lease`.
    Taken {
        worker: String,
        lease: String,
    },
}

/// Why no worker has taken an action yet. Stored in journals.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delay {
    pub why: String,
    /// Waiting will not end it.
    pub needs_person: bool,
}

/// One action of one node, for all time. Stored in journals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FlightId {
    pub node: NodeId,
    pub number: u32,
}

/// For each action that some worker may yet report on, what each lease of it has been charged.
pub type Unsettled = BTreeMap<FlightId, BTreeMap<String, Spend>>;

impl Post {
    pub fn lease(&self) -> Option<&str> {
        match self {
            Post::Taken { lease, .. } => Some(lease),
            Post::Queued(_) => None,
        }
    }
}

impl Flight {
    /// For how long it has been at work by the clock reading `now_ms`.
    pub(crate) fn worked_ms(&self, now_ms: u64) -> u64 {
        self.queued_since_ms.unwrap_or(now_ms).saturating_sub(self.since.clock_ms)
    }
}

impl Node {
    /// Its action in flight, or else its last.
    pub fn flight_id(&self) -> FlightId {
        FlightId { node: self.id, number: self.work.flights }
    }
}

impl State {
    /// Whether `action` is the part of a task's work that runs programs in its lane.
    pub fn is_lane_work(&self, node: &Node, action: &Action) -> bool {
        match action {
            Action::Call(_) => self.crew(node).is_some(),
            Action::Job(Job::Prove | Job::Gate { .. } | Job::Consult { .. }) => node.task.is_some(),
            _ => false,
        }
    }

    /// The worker that holds the conversation that `action` goes on with, or else its task's warm lane.
    pub fn preferred_worker<'a>(&'a self, node: &'a Node, action: &Action) -> Option<&'a str> {
        let (_, task) = self.task(node)?;
        let holder = match action {
            Action::Call(Turn::Continue(_)) => task.earlier_builder.map(|(_, id, _)| self.node(id)),
            Action::Call(_) => Some(node),
            _ => None,
        };
        holder.and_then(|it| it.work.worker.as_deref()).or(task.worker.as_deref())
    }

    /// Where the action stands that a task, or its present agent, has in flight.
    pub fn post_of_task<'a>(&'a self, node: &'a Node) -> Option<&'a Post> {
        let agent = node.task.as_ref()?.agent.map(|id| self.node(id));
        agent.into_iter().chain([node]).find_map(|it| it.work.flight.as_ref()?.post.as_ref())
    }

    pub fn unsettled(&self) -> &Unsettled {
        &self.unsettled
    }
}
