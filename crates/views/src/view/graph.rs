//! The workflow as a tree: what has run, and what is still to come.

use std::cmp::Reverse;
use std::collections::HashMap;

use lanework_engine::tasks::Ticket;
use lanework_engine::{Node, NodeKind, Outcome};
use lanework_runtime::Cost;
use lanework_types::text;
use lanework_workflow::{LoopStep, Step, StepKind, Until};

use super::RunView;
use super::nodes::{MAX_NAME_CHARS, kind_of};
use crate::{Graph, GraphKind, GraphNode, GraphQuery, Listing, NodeState};

/// Once this many are drawn, only the running and the failed are, up to twice as many.
const USUAL_NODES: usize = 1_000;
const MAX_STEPS_IN_A_ROW: usize = 200;
const MAX_NOTE_CHARS: usize = 300;

/// A place in the tree.
#[derive(Clone, Copy)]
enum Place<'a> {
    Begun(&'a Node),
    Step(&'a Step),
    Item(&'a str),
    Ticket(&'a Ticket),
}

/// Who is drawn first when there is no room for all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Open,
    Failed,
    /// Those nearest to where the work has got to.
    Near(usize),
}

struct Drawing<'a> {
    view: &'a RunView,
    limit: usize,
    drawn: usize,
}

impl RunView {
    pub fn graph(&self, query: &GraphQuery) -> Option<Graph> {
        let limit = query.limit.unwrap_or(30).clamp(1, 200);
        let (node, mut drawing) = (self.node(query.node)?, Drawing { view: self, limit, drawn: 0 });
        let siblings = self.state().parent(node).map(|it| drawing.places(Place::Begun(it)));
        let is_it = |place: &Place| matches!(place, Place::Begun(it) if it.id == node.id);
        let index = siblings.and_then(|all| all.iter().position(is_it)).unwrap_or(0);
        let root = drawing.draw(Place::Begun(node), index, NodeState::Pending, query.offset);
        Some(Graph { cursor: self.cursor(), root })
    }
}

impl<'a> Drawing<'a> {
    /// `unbegun` is the state of a place that has not begun: skipped, if it never will.
    fn draw(
        &mut self,
        place: Place<'a>,
        index: usize,
        unbegun: NodeState,
        offset: Option<usize>,
    ) -> GraphNode {
        let mut drawn = self.alone(place, index, unbegun);
        let places = self.places(place);
        let outcomes = places.iter().filter_map(|it| match it {
            Place::Begun(node) => node.outcome.as_ref(),
            _ => None,
        });
        drawn.ended = outcomes.clone().count();
        drawn.failed = outcomes.filter(|it| matches!(it, Outcome::Failed { .. })).count();
        let is_over = matches!(drawn.state, NodeState::Done | NodeState::Skipped);
        let unbegun = if is_over { NodeState::Skipped } else { NodeState::Pending };

        let repeats = places.iter().any(|place| match place {
            Place::Begun(node) => node.step_id().is_none(),
            place => !matches!(place, Place::Step(_)),
        });
        let limit = if repeats { self.limit } else { MAX_STEPS_IN_A_ROW };
        let chosen = match offset {
            Some(offset) => Vec::from_iter((offset..places.len()).take(limit)),
            None => self.choose(&places, limit),
        };
        // Counted first, so that siblings are never left out for the sake of a nephew.
        self.drawn += chosen.len();
        let children = chosen.into_iter().map(|at| self.draw(places[at], at, unbegun, None));
        let mut items: Vec<GraphNode> = children.collect();
        items.sort_by_key(|child| child.index);
        drawn.children = Listing { left_out: places.len() - items.len(), items };
        drawn
    }

    /// In the order of their claims.
    fn choose(&self, places: &[Place], limit: usize) -> Vec<usize> {
        let front = places.iter().rposition(|it| matches!(it, Place::Begun(_))).unwrap_or(0);
        let claim = |at: usize| match places[at] {
            Place::Begun(Node { outcome: None, .. }) => Claim::Open,
            Place::Begun(node) if self.has_failure(node) => Claim::Failed,
            _ => Claim::Near(at.abs_diff(front)),
        };
        let mut claims: Vec<_> = (0..places.len()).map(|at| (claim(at), Reverse(at))).collect();
        claims.sort_unstable();
        let room = |most: usize| most.saturating_sub(self.drawn);
        let fits = |(count, (claim, _)): &(usize, (Claim, _))| match claim {
            Claim::Open | Claim::Failed => *count < room(2 * USUAL_NODES).min(MAX_STEPS_IN_A_ROW),
            Claim::Near(_) => *count < room(USUAL_NODES).min(limit),
        };
        claims.into_iter().enumerate().take_while(fits).map(|(_, (_, Reverse(at)))| at).collect()
    }

    /// An ignored failure leaves its round done, and is no less worth seeing.
    fn has_failure(&self, node: &Node) -> bool {
        let has_failed = |node: &Node| matches!(node.outcome, Some(Outcome::Failed { .. }));
        has_failed(node) || self.view.nodes(&node.children).any(|child| self.has_failure(child))
    }

    /// All the children of a place, in order.
    fn places(&self, place: Place<'a>) -> Vec<Place<'a>> {
        let unbegun = |step: &'a Step| step.children().iter().filter(|_| step.tasks().is_none());
        let (view, state) = (self.view, self.view.state());
        let node = match place {
            Place::Begun(node) => node,
            Place::Step(step) => return unbegun(step).map(Place::Step).collect(),
            Place::Item(_) | Place::Ticket(_) => return Vec::new(),
        };
        let begun = view.nodes(&node.children).map(Place::Begun);
        let items = &view.index.notes(node.id).items;
        let steps = match (view.kind(node), state.step(node)) {
            (GraphKind::Workflow, _) => &state.workflow().steps[..],
            (GraphKind::Round | GraphKind::Item, _) => state
                .parent(node)
                .and_then(|owner| state.step(owner))
                .map_or(&[][..], Step::children),
            (GraphKind::Tasks, _) => {
                let Some((_, shift)) = state.shift(node) else { return Vec::new() };
                let task = |ticket: &'a Ticket| {
                    let begun = state.task_for(shift, &ticket.id);
                    begun.map_or(Place::Ticket(ticket), |(node, _)| Place::Begun(node))
                };
                return shift.tickets.iter().map(task).collect();
            }
            (GraphKind::Loop | GraphKind::ForEach, _) if node.children.len() + items.len() > 0 => {
                let later = items.iter().skip(node.children.len());
                return begun.chain(later.map(|item| Place::Item(item))).collect();
            }
            (_, Some(step)) => step.children(),
            (_, None) => return begun.collect(),
        };
        let mut by_id: HashMap<_, _> =
            view.nodes(&node.children).map(|it| (it.step_id(), it)).collect();
        let place =
            |step: &'a Step| by_id.remove(&Some(&*step.id)).map_or(Place::Step(step), Place::Begun);
        let mut places: Vec<Place> = steps.iter().map(place).collect();
        // What an edit has taken out of here still ran, and cost what it cost.
        let removed = view.nodes(&node.children).filter(|it| by_id.contains_key(&it.step_id()));
        places.splice(..0, removed.map(Place::Begun));
        places
    }

    fn alone(&self, place: Place, index: usize, state: NodeState) -> GraphNode {
        let unbegun = |kind, id: &str, name: &str| GraphNode {
            node: None,
            id: id.to_owned(),
            name: text::excerpt(name, MAX_NAME_CHARS).into(),
            kind,
            index,
            state,
            note: None,
            ignored: false,
            task: (kind == GraphKind::Task).then(|| id.to_owned()),
            model: None,
            attempts: 0,
            cost: Cost::default(),
            started_at: None,
            elapsed_ms: 0,
            concurrent: matches!(kind, GraphKind::Parallel | GraphKind::ForEach | GraphKind::Tasks),
            planned: None,
            ended: 0,
            failed: 0,
            children: Listing::default(),
        };
        match place {
            Place::Item(name) => unbegun(GraphKind::Item, &format!("[{index}]"), name),
            Place::Ticket(ticket) => unbegun(GraphKind::Task, &ticket.id, &ticket.title),
            Place::Step(step) => GraphNode {
                model: step.agent().map(|agent| agent.model.written.clone()),
                planned: fixed_rounds(step),
                ..unbegun(kind_of(step), &step.id, &step.name)
            },
            Place::Begun(node) => {
                let view = self.view;
                self.begun(node, unbegun(view.kind(node), &view.runtime_id(node), &view.name(node)))
            }
        }
    }

    fn begun(&self, node: &Node, named: GraphNode) -> GraphNode {
        let (view, state) = (self.view, self.view.state());
        let (note, model) = view.remarks(node, MAX_NOTE_CHARS);
        let at_work =
            state.task(node).filter(|_| node.kind == NodeKind::Task && node.outcome.is_none());
        let tickets = state.shift(node).filter(|(owner, _)| owner.id == node.id);
        GraphNode {
            node: Some(node.id.0),
            state: view.standing(node),
            note: at_work
                .map(|(_, task)| {
                    lanework_runtime::TaskStatus::doing(task.phase, state.post_of_task(node))
                })
                .or(note),
            ignored: matches!(node.outcome, Some(Outcome::Failed { ignored: true, .. })),
            task: view.task_id(node),
            model,
            attempts: if node.kind == NodeKind::Task { 0 } else { node.work.attempts },
            cost: Cost(state.spend(node)),
            started_at: Some(node.started.wall_ms),
            elapsed_ms: state.elapsed_ms(node),
            planned: (view.index.notes(node.id).planned)
                .or_else(|| fixed_rounds(state.step(node)?))
                .or(tickets.map(|(_, shift)| shift.tickets.len())),
            ..named
        }
    }
}

fn fixed_rounds(step: &Step) -> Option<usize> {
    match step.kind {
        StepKind::Loop(LoopStep { until: Until::Iterations(limit), .. }) => Some(limit as usize),
        _ => None,
    }
}
