//! The steps, as they nest.

use lanework_views::{GraphKind, GraphNode, NodeState};
use ratatui::text::Span;

use super::time_and_cost;
use crate::watch::place::{Link, Place};
use crate::watch::sheet::Sheet;
use crate::watch::text;
use crate::watch::theme::{self, FAINT, PLAIN};

const DEEPEST_INDENT: usize = 24;

pub fn tree(sheet: &mut Sheet, root: &GraphNode, place: &Place) {
    let offset = if let Place::Steps { offset, .. } = place { *offset } else { None };
    if root.kind != GraphKind::Workflow {
        sheet.heading(&root.name, PLAIN, "");
    }
    children(sheet, root, 0, offset);
}

pub fn find_step(within: &GraphNode, node: u32) -> Option<&GraphNode> {
    let inner = || within.children.items.iter().find_map(|child| find_step(child, node));
    Some(within).filter(|it| it.node == Some(node)).or_else(inner)
}

fn children(sheet: &mut Sheet, parent: &GraphNode, indent: usize, offset: Option<usize>) {
    for child in parent.children.items.iter().filter(|child| child.kind != GraphKind::Duty) {
        row(sheet, child, indent);
        children(sheet, child, (indent + 2).min(DEEPEST_INDENT), None);
    }
    let (Some(node), left_out @ 1..) = (parent.node, parent.children.left_out) else { return };
    let next = offset.map_or(0, |offset| offset + parent.children.items.len());
    let (what, total) =
        (if offset.is_some() { "the next" } else { "all" }, parent.children.total());
    if offset.is_none() || next < total || parent.planned.is_some_and(|planned| next < planned) {
        let words = format!("{left_out} more: see {what} in order");
        sheet.more(indent, &words, Place::Steps { node, offset: Some(next) });
    }
}

fn row(sheet: &mut Sheet, step: &GraphNode, indent: usize) {
    let name = match step.kind {
        GraphKind::Task => format!("{} {}", step.id, step.name),
        _ => step.name.clone(),
    };
    let style = if step.state == NodeState::Pending { FAINT } else { PLAIN };
    let name = Span::styled(text::clipped(&name, sheet.width / 2 - indent / 2) + "  ", style);
    let remarks = [
        step.model.clone(),
        step.planned.map(|planned| format!("{} of {planned}", step.ended)),
        (step.attempts > 1).then(|| format!("{} attempts", step.attempts)),
        step.note.clone(),
    ];
    let remarks = Vec::from_iter(remarks.into_iter().flatten()).join(" · ");
    let lead = vec![" ".repeat(indent).into(), theme::node(step.state).mark(), name];
    sheet.columns(lead, &remarks, FAINT, time_and_cost(step.elapsed_ms, step.cost));
    sheet.link(match step.kind {
        GraphKind::Task => Some(Link::task(&step.id)),
        GraphKind::Round | GraphKind::Item => None,
        _ => step.node.map(|node| {
            Link::step(node, step.state == NodeState::Running && step.children.items.is_empty())
        }),
    });
}
