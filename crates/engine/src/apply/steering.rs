//! Orders being given, and being used up.

use crate::steering::{Pace, Steering};
use crate::{CheckpointKind, Dismissal, Halt, NodeId, Order, Rewind, State};

impl State {
    /// An order may cross with the end of the step that it is about, and then means nothing.
    pub(super) fn note_order(&mut self, order: &Order) {
        let Steering { pace, unrigged, passed_over, dismissed, .. } = &mut self.steering;
        match order {
            Order::Wait { stepwise } => (pace.held, pace.stepwise) = (true, *stepwise),
            Order::Go { to } => {
                (pace.held, pace.idle, pace.heading_for) = (false, false, to.clone())
            }
            Order::OmitRig { label } => *unrigged = Some(label.clone()),
            Order::PassOver { label } => *passed_over = Some(label.clone()),
            Order::Skip { node } | Order::ForceStop { node, .. } if !self.open.contains(node) => {}
            Order::Skip { node } => *dismissed = Some((*node, Dismissal::Skipped)),
            Order::ForceStop { node, reason } => {
                *dismissed = Some((*node, Dismissal::ForceStopped(reason.clone())));
                pace.force_stopped = true;
            }
            Order::GiveWay => {
                pace.gives_way = true;
                self.halt = self.halt.max(Some(Halt::Pause));
            }
        }
    }

    pub(super) fn use_up_orders(&mut self, ended: NodeId) {
        let node = &self.nodes[ended.0 as usize];
        if !self.is_agent(node) {
            return;
        }
        let had_its_turn = !self.passes_over(node);
        let Steering { pace, unrigged, passed_over, dismissed, .. } = &mut self.steering;
        unrigged.take_if(|label| *label == node.label);
        passed_over.take_if(|label| *label == node.label);
        dismissed.take_if(|(id, _)| *id == ended);
        if had_its_turn {
            (pace.held, pace.heading_for) = (pace.held || pace.stepwise, None);
        }
    }

    pub(super) fn reset_pace(&mut self) {
        (self.steering.pace, self.steering.next_session) = (Pace::default(), None);
    }

    pub(super) fn steer_from(&mut self, rewind: &Rewind) {
        let id = format!("{}-{:05}", self.now.wall_ms, self.rewinds % 100_000);
        self.steering = Steering { next_session: Some(id), ..Steering::default() };
        let label = rewind.label.clone();
        match rewind.errand.within {
            Some((CheckpointKind::RigSetup, _)) => self.note_order(&Order::OmitRig { label }),
            Some(_) => self.note_order(&Order::PassOver { label }),
            None => {}
        }
    }
}
