//! What a client has told a hank to do. A hank works on one step at a time.

use serde::{Deserialize, Serialize};

use crate::{Checkpoint, CheckpointKind, Ending, Halt, Node, NodeId, State, Verdict};

/// Stored in journals. The pace that `Wait` and `Go` set ends with the session; what is said of one
/// step holds until that step ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// No agent step begins until a `Go`. If `stepwise`, each needs one of its own.
    Wait { stepwise: bool },
    /// Passes over every agent step that the workflow lists before the one with the id `to`.
    Go { to: Option<String> },
    /// The step with this runtime id does without its rig.
    OmitRig { label: String },
    /// The step with this runtime id is not tried, or not again.
    PassOver { label: String },
    /// Cuts the step off, and goes on past it.
    Skip { node: NodeId },
    /// Cuts the step off and fails it, whatever its policy.
    ForceStop { node: NodeId, reason: Option<String> },
    /// Ends the session, so that the run can be rolled back.
    GiveWay,
}

/// What a client adds to a rollback. Stored in journals.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Errand {
    /// Going back to just before a step, the files become those of this one of its checkpoints. The
    /// step then goes on from its rig's, and is passed over at any other.
    pub within: Option<(CheckpointKind, Checkpoint)>,
    /// The run goes on at once.
    pub restarts: bool,
}

/// Why a step is ending before its work has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dismissal {
    Skipped,
    PassedOver,
    ForceStopped(Option<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Steering {
    pub(crate) pace: Pace,
    pub(crate) unrigged: Option<String>,
    pub(crate) passed_over: Option<String>,
    pub(crate) dismissed: Option<(NodeId, Dismissal)>,
    pub(crate) next_session: Option<String>,
}

/// The part that ends with the session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pace {
    pub(crate) stepwise: bool,
    pub(crate) held: bool,
    pub(crate) idle: bool,
    pub(crate) heading_for: Option<String>,
    pub(crate) force_stopped: bool,
    pub(crate) gives_way: bool,
}

impl State {
    /// Whether no agent step may begin until a client says so.
    pub fn awaits_order(&self) -> bool {
        self.steering.pace.held
    }

    /// Whether the session has nothing left to do but await an order. The run's clock stands still.
    pub fn is_idle(&self) -> bool {
        self.steering.pace.idle && self.ending.is_none()
    }

    /// Whether the session has ended only for a rollback.
    pub fn gave_way(&self) -> bool {
        self.steering.pace.gives_way && self.ending == Some(Ending::Halted(Halt::Pause))
    }

    /// Whether the session has ended, and its runtime stays up for the client that was steering it.
    pub fn stays_up(&self) -> bool {
        let Pace { stepwise, force_stopped, .. } = self.steering.pace;
        (stepwise || force_stopped) && !matches!(self.ending, None | Some(Ending::Halted(_)))
    }

    /// The id that a rollback has set aside for the session after it.
    pub fn next_session(&self) -> Option<&str> {
        self.steering.next_session.as_deref()
    }

    /// The agent step that is at work, until it has completed or is being cut off.
    pub fn running_agent(&self) -> Option<&Node> {
        let is_at_work = |node: &&Node| {
            self.is_agent(node) && !has_completed(node) && self.dismissal(node).is_none()
        };
        self.open_nodes().find(is_at_work).filter(|_| self.ending.is_none() && !self.awaits_order())
    }

    pub fn dismissal(&self, node: &Node) -> Option<&Dismissal> {
        match &self.steering.dismissed {
            _ if has_completed(node) => None,
            Some((id, why)) if *id == node.id => Some(why),
            _ => self.passes_over(node).then_some(&Dismissal::PassedOver),
        }
    }

    pub fn is_agent(&self, node: &Node) -> bool {
        self.step(node).is_some_and(|step| step.agent().is_some())
    }

    pub(crate) fn omits_rig(&self, node: &Node) -> bool {
        self.steering.unrigged.as_ref() == Some(&node.label)
    }

    pub(crate) fn passes_over(&self, node: &Node) -> bool {
        let Steering { pace, passed_over, .. } = &self.steering;
        let place = |id: Option<&str>| self.step_paths.get(id?);
        let comes_earlier = |goal| place(node.step_id()).is_some_and(|own| own < goal);
        !pace.held
            && (passed_over.as_ref() == Some(&node.label)
                || place(pace.heading_for.as_deref()).is_some_and(comes_earlier))
    }
}

fn has_completed(node: &Node) -> bool {
    let verdict = node.work.attempt.as_ref().and_then(|attempt| attempt.verdict.as_ref());
    matches!(verdict, Some(Verdict::Completed { .. }))
}
