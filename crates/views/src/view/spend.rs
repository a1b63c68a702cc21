//! Where the money went.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lanework_engine::{Node, State};
use lanework_runtime::Cost;
use lanework_types::{Spend, text};

use super::RunView;
use crate::overview::by_model;
use crate::words::plural;
use crate::{PartKind, SpendPart, Spending};

const MAX_PARTS: usize = 50;

impl RunView {
    pub fn spend(&self) -> Spending {
        let state = self.state();
        Spending {
            cursor: self.cursor(),
            cost: Cost(state.spend(state.root())),
            max_cost_usd: state.workflow().budget.max_usd,
            inherited_cost_usd: state.root().inherited.map(|spend| spend.usd),
            series: self.tally.series.clone(),
            models: by_model(state),
            parts: parts(state),
        }
    }
}

fn parts(state: &State) -> Vec<SpendPart> {
    let mut parts = BTreeMap::new();
    // Only a step that makes attempts pays for anything itself.
    for node in state.nodes().iter().filter(|node| node.work.attempt.is_some()) {
        let spend = state.spend(node);
        if spend == Spend::default() {
            continue;
        }
        let (kind, id, owner) = match state.task(node) {
            _ if node.undone => (PartKind::Undone, "", None),
            Some((owner, task)) => (PartKind::Task, &*task.id, Some(owner.id.0)),
            None => (PartKind::Step, node.step_id().unwrap_or_default(), Some(node.id.0)),
        };
        let part = parts.entry((kind, id)).or_insert_with(|| {
            let label = text::excerpt(label(state, node, id), 200).into();
            SpendPart { kind, id: id.into(), label, node: None, count: 0, cost: Cost::default() }
        });
        (part.node, part.count, part.cost.0) = (owner, part.count + 1, part.cost.0 + spend);
    }
    let mut parts: Vec<SpendPart> = parts.into_values().collect();
    parts.sort_by_key(|part| Reverse(part.cost.0.usd));
    if parts.len() > MAX_PARTS {
        let rest = parts.split_off(MAX_PARTS - 1);
        parts.push(SpendPart {
            kind: PartKind::Rest,
            id: String::new(),
            label: plural(rest.len(), "other"),
            node: None,
            count: rest.iter().map(|part| part.count).sum(),
            cost: Cost(rest.iter().map(|part| part.cost.0).sum()),
        });
    }
    parts
}

fn label<'a>(state: &'a State, node: &'a Node, id: &'a str) -> &'a str {
    match (state.task(node), state.shift(node)) {
        _ if node.undone => "Rolled back",
        (Some(_), Some((_, shift))) => shift.ticket(id).map_or(id, |ticket| &ticket.title),
        _ => state.step(node).map_or(id, |step| &step.name),
    }
}
