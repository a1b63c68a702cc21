//! Sentinels' model calls, each of which is in the journal before it starts.

use lanework_engine::{Event, Halt, Journal, Node, NodeId, SentinelFact, State};
use lanework_types::Usd;

use super::{Dispatcher, Runner};
use crate::actions::sentinels::{Permit, Translate};
use crate::{Error, losses};

impl Runner {
    /// Gives sentinels their events, without which none loads. `begin` is called for each attempt at
    /// a step that has any.
    pub fn show_sentinels(&mut self, begin: fn(&State, &Node) -> Translate) {
        self.executor.sentinels.translator = Some(begin);
    }
}

impl Dispatcher<'_, '_> {
    /// A permit is granted by the next commit.
    pub(super) fn consider(&mut self, permit: Permit) -> Result<(), Error> {
        // What it last spent may still be on its way.
        self.take_reports()?;
        let Permit { node, sentinel: id, call, grant } = permit;
        if grant.is_closed() {
            return Ok(());
        }
        let state = &self.run.state;
        let left = state.left(state.node(node));
        let is_refused = state.halt().is_some_and(Halt::is_hard)
            || left.usd == Some(Usd::ZERO)
            || left.time_ms == Some(0);
        self.grants.extend((!is_refused).then_some(grant));
        let fact = if is_refused { SentinelFact::Refused } else { call };
        self.record_event(Event::Sentinel { node, id, fact })
    }

    /// Charges their estimates for the calls of sentinels that are gone.
    pub(super) fn write_off_sentinel_calls(&mut self, node: NodeId) -> Result<(), Error> {
        let unpaid = Vec::from_iter(losses::unpaid_sentinel_calls(self.run.state.node(node)));
        if unpaid.is_empty() || self.executor.sentinels.are_loaded(node) {
            return Ok(());
        }
        unpaid.into_iter().try_for_each(|event| self.record_event(event))
    }
}
