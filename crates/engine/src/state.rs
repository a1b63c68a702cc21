use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lanework_types::{Spend, Usd};
use lanework_workflow::{Step, StepKind, Workflow};
use serde::{Deserialize, Serialize};
use serde_with::rust::double_option;

use crate::holds::Hold;
use crate::steering::Steering;
use crate::{
    Checkpoint, Effect, Ending, Event, Flight, Halt, Moment, Node, NodeId, NodeKind, Outcome,
    Rewind, Session, Trace, apply, decide,
};

/// Everything that is known about a run: the fold of its events.
///
/// Its JSON is a cache for the build that wrote it, and no stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub(crate) workflow: Arc<Workflow>,
    /// For each step id, its position at each level of the workflow.
    pub(crate) step_paths: BTreeMap<String, Vec<usize>>,
    pub(crate) nodes: Vec<Node>,
    /// Decisions look at these alone, so their cost does not grow with the run's history.
    pub(crate) open: BTreeSet<NodeId>,
    pub(crate) now: Moment,
    pub(crate) session: Session,
    pub(crate) halt: Option<Halt>,
    pub(crate) ending: Option<Ending>,
    /// The message of the `stop` step that ended the run as done.
    pub(crate) conclusion: Option<String>,
    /// The message of a `stop` step that asked for a person, until a session has ended on it.
    pub(crate) attention: Option<String>,
    /// The private copies that are in use.
    pub(crate) slots: BTreeSet<u32>,
    pub(crate) outputs: Option<serde_json::Value>,
    /// The nodes of `tasks` steps.
    pub(crate) shifts: Vec<NodeId>,
    /// All that each `spec` step read.
    pub(crate) specs: Vec<(NodeId, Arc<serde_json::Value>)>,
    /// The address of its pull request, once that has been seen to.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "double_option")]
    pub(crate) proposed: Option<Option<String>>,
    #[serde(with = "crate::Pairs")]
    pub(crate) unsettled: crate::Unsettled,
    pub(crate) settled_by_model: BTreeMap<String, Spend>,
    /// For each step id, what its latest successful attempt cost.
    pub(crate) known_costs: BTreeMap<String, Usd>,
    /// By account.
    pub(crate) holds: BTreeMap<String, Hold>,
    pub(crate) watched: Vec<Vec<String>>,
    /// The newest commit of the run's history.
    pub(crate) head: Option<String>,
    /// In a native workflow, the step that last worked in the workspace itself.
    pub(crate) editor: Option<NodeId>,
    /// A checkpoint that the workspace is known to match.
    pub(crate) clean: Option<Checkpoint>,

    /// Every text that the workflow has had, oldest first.
    pub(crate) editions: Vec<Arc<Workflow>>,
    pub(crate) traces: Vec<Trace>,
    /// The trace of each action in flight that has one.
    pub(crate) editing: BTreeMap<NodeId, usize>,
    pub(crate) written: BTreeSet<String>,
    pub(crate) concluded_by: Option<NodeId>,
    pub(crate) rewinding: Option<Box<Rewind>>,
    pub(crate) rewinds: u32,
    pub(crate) forked_from: Option<String>,
    pub(crate) steering: Steering,
}

impl Default for State {
    fn default() -> State {
        State {
            workflow: Arc::default(),
            step_paths: BTreeMap::new(),
            nodes: vec![Node::new(
                NodeId::RUN,
                NodeKind::Run,
                None,
                String::new(),
                Moment::default(),
            )],
            open: BTreeSet::from([NodeId::RUN]),
            now: Moment::default(),
            session: Session::default(),
            halt: None,
            ending: None,
            conclusion: None,
            attention: None,
            slots: BTreeSet::new(),
            outputs: None,
            shifts: Vec::new(),
            specs: Vec::new(),
            proposed: None,
            unsettled: BTreeMap::new(),
            settled_by_model: BTreeMap::new(),
            known_costs: BTreeMap::new(),
            holds: BTreeMap::new(),
            watched: Vec::new(),
            head: None,
            editor: None,
            clean: None,
            editions: Vec::new(),
            traces: Vec::new(),
            editing: BTreeMap::new(),
            written: BTreeSet::new(),
            concluded_by: None,
            rewinding: None,
            rewinds: 0,
            forked_from: None,
            steering: Steering::default(),
        }
    }
}

impl State {
    /// A run of `workflow` that knows its inputs and has done nothing, for looking ahead.
    pub fn unstarted(workflow: Arc<Workflow>, session: Session) -> State {
        let mut state = State::default();
        let note = |state: &mut State, event| apply(state, Moment::default(), &event).ok();
        note(&mut state, Event::WorkflowLoaded(workflow));
        note(&mut state, Event::SessionStarted(session));
        if let Some(bound @ Event::Bound { .. }) = decide(&state).first().and_then(Effect::event) {
            note(&mut state, bound);
        }
        state
    }

    /// For looking ahead: takes it that the top-level step `id` has run and given `value`.
    pub fn suppose(&mut self, id: &str, value: serde_json::Value) {
        let (node, parent) = (NodeId(self.nodes.len() as u32), NodeId::RUN);
        for event in [
            Event::StepStarted { node, parent, step: id.into(), label: id.into() },
            Event::Gave { node, value },
            Event::Ended { node, outcome: Outcome::Done, exceeded: None, forfeited: Usd::ZERO },
        ] {
            apply(self, Moment::default(), &event).ok();
        }
    }

    pub fn workflow(&self) -> &Arc<Workflow> {
        &self.workflow
    }

    /// The moment of the latest event.
    pub fn now(&self) -> Moment {
        self.now
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn halt(&self) -> Option<Halt> {
        self.halt
    }

    /// How the latest session ended. `None` while it is live, and after a crash.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// What the `stop` step that ended the run as done had to say.
    pub fn conclusion(&self) -> Option<&str> {
        self.conclusion.as_deref()
    }

    /// The workflow's outputs, once it has them.
    pub fn outputs(&self) -> Option<&serde_json::Value> {
        self.outputs.as_ref()
    }

    pub fn specs(&self) -> impl Iterator<Item = (&Node, &serde_json::Value)> {
        self.specs.iter().map(|(id, spec)| (self.node(*id), &**spec))
    }

    /// The address of the pull request that the run opened or found.
    pub fn pull_request(&self) -> Option<&str> {
        self.proposed.as_ref()?.as_deref()
    }

    /// The glob lists whose files checkpoints hold, oldest first.
    pub fn watched(&self) -> &[Vec<String>] {
        &self.watched
    }

    /// The commit that the next checkpoint follows.
    pub fn head(&self) -> Option<&str> {
        self.head.as_deref()
    }

    /// The node with an id that this state, or an event that it accepted, gave out.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    /// Every node, in the order that they started, those that were undone included.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn root(&self) -> &Node {
        self.node(NodeId::RUN)
    }

    pub fn open_nodes(&self) -> impl Iterator<Item = &Node> {
        self.open.iter().map(|&id| self.node(id))
    }

    pub fn flights(&self) -> impl Iterator<Item = (&Node, &Flight)> {
        self.open_nodes().filter_map(|node| Some((node, node.work.flight.as_deref()?)))
    }

    /// `node`, then each node that holds it, up to the run.
    pub fn lineage<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(Some(node), |node| self.parent(node))
    }

    pub fn parent(&self, node: &Node) -> Option<&Node> {
        node.parent.map(|id| self.node(id))
    }

    /// The definition of a step's node. An edit to the workflow may have removed it.
    pub fn step(&self, node: &Node) -> Option<&Step> {
        self.step_at(self.step_paths.get(node.step_id()?)?)
    }

    pub(crate) fn step_at(&self, path: &[usize]) -> Option<&Step> {
        let (last, outer) = path.split_last()?;
        outer
            .iter()
            .fold(&self.workflow.steps[..], |steps, &index| steps[index].children())
            .get(*last)
    }

    /// The loop or `forEach` that a step's node is directly in, and the iteration or item.
    pub fn iteration(&self, node: &Node) -> Option<(&Node, usize)> {
        let round = self.parent(node)?;
        match round.kind {
            NodeKind::Round(index) => Some((self.parent(round)?, index)),
            _ => None,
        }
    }

    /// What `node` and everything under it has cost, running calls included.
    pub fn spend(&self, node: &Node) -> Spend {
        if node.outcome.is_some() {
            return node.settled;
        }
        let under = self
            .flights()
            .filter(|(flying, _)| self.lineage(flying).any(|outer| outer.id == node.id));
        node.settled + under.map(|(_, flight)| flight.spend).sum()
    }

    /// The run's spend, by the name that each call's model had when it was made.
    pub fn spend_by_model(&self) -> BTreeMap<String, Spend> {
        let mut by_model = self.settled_by_model.clone();
        for (node, flight) in self.flights() {
            node.work
                .model
                .iter()
                .for_each(|model| *by_model.entry(model.clone()).or_default() += flight.spend);
        }
        by_model
    }

    /// For how long `node` has been open, not counting time when no runtime owned the run.
    pub fn elapsed_ms(&self, node: &Node) -> u64 {
        node.ended.unwrap_or(self.now).clock_ms.saturating_sub(node.started.clock_ms)
    }

    /// The steps whose nodes are `node`'s own children.
    pub(crate) fn sequence<'a>(&'a self, node: &'a Node) -> &'a [Step] {
        match node.kind {
            NodeKind::Run => &self.workflow.steps,
            NodeKind::Round(_) => {
                self.parent(node).and_then(|owner| self.step(owner)).map_or(&[], Step::children)
            }
            NodeKind::Step(_) => {
                let holds_steps = |step: &&Step| !has_rounds(step) && step.tasks().is_none();
                self.step(node).filter(holds_steps).map_or(&[], Step::children)
            }
            NodeKind::Task => self.tasks_step(node).map_or(&[], |tasks| &tasks.crew),
            NodeKind::Duty(_) => &[],
        }
    }

    /// Where a step's node stands in its parent's sequence, unless an edit took it out of there.
    pub(crate) fn position(&self, node: &Node) -> Option<usize> {
        let id = node.step_id()?;
        let index = *self.step_paths.get(id)?.last()?;
        (self.sequence(self.parent(node)?).get(index)?.id == id).then_some(index)
    }

    /// What the rounds around the steps in `node` add to their ids.
    pub(crate) fn suffix(&self, node: &Node) -> String {
        let rounds = self.lineage(node).filter(|outer| matches!(outer.kind, NodeKind::Round(_)));
        rounds.fold(String::new(), |inner, round| format!("{}{inner}", round.label))
    }

    pub(crate) fn last_child(&self, node: &Node) -> Option<&Node> {
        node.children.last().map(|&id| self.node(id))
    }
}

pub(crate) fn has_rounds(step: &Step) -> bool {
    matches!(step.kind, StepKind::Loop(_) | StepKind::ForEach(_))
}

/// Whether the step's work is done in attempts, rather than by other steps or by the engine itself.
pub(crate) fn has_attempts(step: &Step) -> bool {
    matches!(step.kind, StepKind::Agent(_) | StepKind::Run(_) | StepKind::Write(_))
}
