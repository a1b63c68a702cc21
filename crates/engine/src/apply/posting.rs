//! Facts about actions that workers carry out.

use lanework_types::{Spend, Usd};

use super::Inconsistent;
use crate::{Action, ActionOutcome, Flight, FlightId, NodeId, Post, State};

impl State {
    pub(super) fn post(&mut self, id: NodeId, post: &Post) -> Result<(), Inconsistent> {
        let now_ms = self.now.clock_ms;
        let flight = self.flight_mut(id)?;
        let earlier = flight.post.replace(post.clone());
        let lapsed = earlier.as_ref().and_then(Post::lease).filter(|it| Some(*it) != post.lease());
        let waited_ms = flight.queued_since_ms.take().map_or(0, |it| now_ms.saturating_sub(it));
        flight.since.clock_ms += waited_ms;
        flight.queued_since_ms = post.lease().is_none().then_some(now_ms);
        if let Some(lease) = lapsed {
            flight.relayed = 0;
            let spent = std::mem::take(&mut flight.spend);
            if matches!(flight.action, Action::Call(_)) {
                self.charge(id, Spend::default(), spent.usd, Usd::ZERO);
                self.charge_lease(self.node(id).flight_id(), lease, spent)?;
            }
        }
        self.node_mut(id).work.attempt.iter_mut().for_each(|it| it.held_ms += waited_ms);
        if let Post::Taken { worker, .. } = post {
            self.node_mut(id).work.worker = Some(worker.clone());
            // A reviewer's lane holds nothing that the task wants back.
            let warms = self.crew(self.node(id)).is_none_or(|role| role.builds());
            if let Some(task) = self.task(self.node(id)).filter(|_| warms).map(|(it, _)| it.id) {
                self.task_mut(task)?.worker = Some(worker.clone());
            }
        }
        Ok(())
    }

    /// Charges what `total` holds beyond all that the lease has been charged, so a repeat costs nothing.
    pub(super) fn charge_lease(
        &mut self,
        flight: FlightId,
        lease: &str,
        total: Spend,
    ) -> Result<(), Inconsistent> {
        let unknown = Inconsistent { node: flight.node, problem: "is not in the run" };
        let model = self.nodes.get(flight.node.0 as usize).ok_or(unknown)?.work.model.clone();
        let charged = self.unsettled.entry(flight).or_default().entry(lease.into()).or_default();
        let more = total.beyond(*charged);
        *charged += more;
        self.charge(flight.node, more, Usd::ZERO, Usd::ZERO);
        model.into_iter().for_each(|it| *self.settled_by_model.entry(it).or_default() += more);
        Ok(())
    }

    /// An action that ends without its worker's last word may still be running there.
    pub(super) fn note_posted_landing(
        &mut self,
        id: NodeId,
        flight: &Flight,
        outcome: &ActionOutcome,
        charged: Spend,
    ) {
        let Some(post) = &flight.post else { return };
        let key = self.node(id).flight_id();
        if !matches!(outcome, ActionOutcome::Called(_) | ActionOutcome::Job(_))
            || self.unsettled.contains_key(&key)
        {
            let own = post.lease().map(|lease| (lease.to_owned(), charged));
            self.unsettled.entry(key).or_default().extend(own);
        }
    }
}
