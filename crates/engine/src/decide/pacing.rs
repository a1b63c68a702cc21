//! Starts few agents on a small remainder, so that those few can finish.

use std::collections::BTreeMap;

use lanework_types::Usd;

use super::Plan;
use crate::{Node, NodeId, State};

impl Plan<'_> {
    /// Whether the attempts under way are expected to leave something in every budget around `node`.
    /// If so, its own attempt is counted among them. If not, it waits to see what they leave.
    pub(super) fn reserves_budget(&mut self, node: &Node) -> bool {
        let state = self.state;
        let promised = self.promised.get_or_insert_with(|| promised_so_far(state));
        let is_spoken_for = |scope: &Node| {
            let claim = promised.get(&scope.id).copied().unwrap_or_default();
            state.cap(scope).is_some_and(|cap| scope.usd() + claim >= cap)
        };
        if state.lineage(node).any(is_spoken_for) {
            return false;
        }
        promise(state, promised, node, Usd::ZERO);
        true
    }
}

fn promised_so_far(state: &State) -> BTreeMap<NodeId, Usd> {
    let mut promised = BTreeMap::new();
    for node in state.open_nodes() {
        if let Some(attempt) =
            node.work.attempt.as_ref().filter(|attempt| attempt.verdict.is_none())
        {
            promise(state, &mut promised, node, attempt.spend.usd + node.live_usd);
        }
    }
    promised
}

/// An attempt is expected to cost what the last successful one of its step did.
fn promise(state: &State, promised: &mut BTreeMap<NodeId, Usd>, node: &Node, spent: Usd) {
    let known = node.step_id().and_then(|step| state.known_costs.get(step));
    if let Some(&cost) = known.filter(|&&cost| cost > spent) {
        state
            .lineage(node)
            .for_each(|scope| *promised.entry(scope.id).or_default() += cost - spent);
    }
}
