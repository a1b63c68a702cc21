//! Closes the books of a runtime that died.

use lanework_engine::{Action, ActionOutcome, Event, Node, NodeId, SentinelFact, State};
use lanework_types::Spend;

/// Ends the action in flight of each node that `is_lost`, and charges it if it is a call. `recover`
/// reads a call's cost from its harness's files.
pub(crate) fn write_off(
    state: &State,
    is_lost: impl Fn(NodeId) -> bool,
    recover: impl Fn(&Node) -> Option<Spend>,
) -> Vec<Event> {
    let lost = state.flights().filter(|(node, _)| is_lost(node.id)).flat_map(|(node, _)| {
        let ended = Event::ActionEnded { node: node.id, outcome: ActionOutcome::Lost };
        late_spend(node, &recover).into_iter().chain([ended])
    });
    lost.chain(state.open_nodes().flat_map(unpaid_sentinel_calls)).collect()
}

/// Charges a call that will never give its own final figure with what its files say.
pub(crate) fn late_spend(node: &Node, recover: impl Fn(&Node) -> Option<Spend>) -> Option<Event> {
    let flight = node.work.flight.as_ref().filter(|it| matches!(it.action, Action::Call(_)))?;
    // The harness's files are not synced, so after a power cut the journal may know more.
    let is_news = |total: &Spend| total.usd >= flight.spend.usd && *total != flight.spend;
    recover(node).filter(is_news).map(|total| Event::Spent { node: node.id, total })
}

/// Charges their estimates.
pub(crate) fn unpaid_sentinel_calls(node: &Node) -> impl Iterator<Item = Event> {
    node.work.sentinels.calls.iter().map(|(id, (_, estimate))| Event::Sentinel {
        node: node.id,
        id: id.clone(),
        fact: SentinelFact::Paid(*estimate),
    })
}
