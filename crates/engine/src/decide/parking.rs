//! An item of a `forEach` that only waits for an answer gives up its turn to the next one, and
//! takes a turn again once it has its answer.

use std::collections::{BTreeMap, BTreeSet};

use lanework_workflow::{ForEachStep, StepKind};

use super::Plan;
use crate::{Node, NodeId, NodeKind, State};

/// How many items may be open beyond the `limit`. Each may hold a private copy.
const MAX_PARKED: usize = 64;

/// The items that are not parked, for each `forEach`.
#[derive(Default)]
pub(super) struct Turns {
    at_work: BTreeMap<NodeId, BTreeSet<NodeId>>,
    /// With those that have their answer, which come before any new item.
    spoken_for: BTreeMap<NodeId, BTreeSet<NodeId>>,
}

impl Plan<'_> {
    /// How many more of its items `node` may open.
    pub(super) fn room(&mut self, node: &Node, each: &ForEachStep) -> usize {
        let limit = each.limit as usize;
        if limit == 1 {
            // Items that run one at a time may build on each other.
            return limit.saturating_sub(node.open_children);
        }
        let taken = self.turns().spoken_for.get(&node.id).map_or(0, BTreeSet::len);
        limit.saturating_sub(taken).min((limit + MAX_PARKED).saturating_sub(node.open_children))
    }

    /// Whether `node`, whose wait is over, can go on within the `limit` of every `forEach` around it.
    pub(super) fn takes_a_turn(&mut self, node: &Node) -> bool {
        let state = self.state;
        let at_work = &mut self.turns().at_work;
        let has_room = items_around(state, node).all(|(owner, item, each)| {
            at_work
                .get(&owner)
                .is_none_or(|items| items.contains(&item) || items.len() < each.limit as usize)
        });
        if has_room {
            count(state, node, at_work);
        }
        has_room
    }

    fn turns(&mut self) -> &mut Turns {
        let state = self.state;
        self.turns.get_or_insert_with(|| {
            let mut turns = Turns::default();
            for node in state.open_nodes() {
                let is_at_work = is_at_work(state, node);
                if is_at_work {
                    count(state, node, &mut turns.at_work);
                }
                if is_at_work || wait_is_over(state, node) {
                    count(state, node, &mut turns.spoken_for);
                }
            }
            turns
        })
    }
}

/// Whether `node` has anything of its own to do but wait for an answer or for its children.
fn is_at_work(state: &State, node: &Node) -> bool {
    if node.open_children == 0 {
        return node.work.asking.is_none() || node.work.flight.is_some();
    }
    match state.step(node).map(|step| &step.kind) {
        Some(StepKind::ForEach(each)) => {
            let items = node.bound.as_ref().and_then(|items| items.len()).unwrap_or(0);
            let has_more = node.children.len() < items || !node.to_reopen.is_empty();
            has_more && each.limit > 1 && node.open_children < each.limit as usize + MAX_PARKED
        }
        Some(StepKind::Parallel(all)) => {
            node.cursor < all.steps.len() || !node.to_reopen.is_empty()
        }
        _ => false,
    }
}

fn wait_is_over(state: &State, node: &Node) -> bool {
    node.work.asking.as_ref().is_some_and(|asking| {
        let timeout_ms = state
            .step(node)
            .filter(|step| matches!(step.kind, StepKind::Ask(_)))
            .and_then(|step| step.timeout_ms);
        asking.answer.is_some()
            || (!state.session.attended && asking.question.default.is_some())
            || timeout_ms.is_some_and(|wait| {
                state.now.clock_ms >= asking.since.clock_ms.saturating_add(wait)
            })
    })
}

fn count(state: &State, node: &Node, items: &mut BTreeMap<NodeId, BTreeSet<NodeId>>) {
    for (owner, item, _) in items_around(state, node) {
        items.entry(owner).or_default().insert(item);
    }
}

/// Each `forEach` that `node` is under, and which of its items `node` is in.
fn items_around<'a>(
    state: &'a State,
    node: &'a Node,
) -> impl Iterator<Item = (NodeId, NodeId, &'a ForEachStep)> {
    state.lineage(node).filter(|outer| matches!(outer.kind, NodeKind::Round(_))).filter_map(
        |item| {
            let owner = state.parent(item)?;
            let StepKind::ForEach(each) = &state.step(owner)?.kind else { return None };
            Some((owner.id, item.id, each))
        },
    )
}
