//! What to say of any node, in whichever view.

use lanework_engine::tasks::Duty;
use lanework_engine::{Node, NodeKind, Outcome};
use lanework_runtime::StepStatus;
use lanework_types::text;
use lanework_workflow::{Step, StepKind};

use super::RunView;
use crate::overview::Posed;
use crate::{Asked, GraphKind, NodeState};

pub(super) const MAX_NAME_CHARS: usize = 200;

impl RunView {
    pub(super) fn is_asking(&self, node: &Node) -> bool {
        node.open_question().is_some() && !self.answers.contains_key(&node.id)
    }

    /// Its latest question, open or not.
    pub(super) fn question(&self, node: &Node) -> Option<Asked> {
        Some(Posed::of(self.state(), node, node.work.asking.as_ref()?).parse())
    }

    pub(super) fn standing(&self, node: &Node) -> NodeState {
        match node.outcome {
            Some(Outcome::Done) => NodeState::Done,
            Some(Outcome::Failed { .. }) => NodeState::Failed,
            Some(Outcome::Skipped { .. }) => NodeState::Skipped,
            None if self.is_asking(node) => NodeState::Waiting,
            None if self.is_running() => NodeState::Running,
            None => NodeState::Unfinished,
        }
    }

    /// Its note and its model, as `status` gives them.
    pub(super) fn remarks(
        &self,
        node: &Node,
        max_chars: usize,
    ) -> (Option<String>, Option<String>) {
        let StepStatus { note, model, .. } = StepStatus::of(self.state(), node, self.is_running());
        (note.map(|note| text::excerpt(&note, max_chars).into()), model)
    }

    pub(super) fn task_id(&self, node: &Node) -> Option<String> {
        self.state().task(node).map(|(_, task)| task.id.clone())
    }

    pub(super) fn kind(&self, node: &Node) -> GraphKind {
        let state = self.state();
        match node.kind {
            NodeKind::Run => GraphKind::Workflow,
            NodeKind::Step(_) => state.step(node).map_or(GraphKind::Removed, kind_of),
            NodeKind::Round(_) => match state.parent(node).map(|owner| self.kind(owner)) {
                Some(GraphKind::ForEach) => GraphKind::Item,
                _ => GraphKind::Round,
            },
            NodeKind::Task => GraphKind::Task,
            NodeKind::Duty(_) => GraphKind::Duty,
        }
    }

    /// A round's own label is only what it adds to its steps' ids.
    pub(super) fn runtime_id(&self, node: &Node) -> String {
        match (&node.kind, self.state().parent(node)) {
            (NodeKind::Round(_), Some(owner)) => format!("{}{}", owner.label, node.label),
            _ => node.label.clone(),
        }
    }

    pub(super) fn name(&self, node: &Node) -> String {
        let state = self.state();
        let name = match &node.kind {
            NodeKind::Run => &state.workflow().name,
            NodeKind::Step(id) => match state.crew(node) {
                Some(role) => role.name(),
                None => state.step(node).map_or(id, |step| &step.name),
            },
            NodeKind::Round(index) => {
                let item = node.parent.and_then(|owner| self.index.notes(owner).items.get(*index));
                return item.cloned().unwrap_or_else(|| format!("round {}", index + 1));
            }
            NodeKind::Task => {
                let ticket = state.shift(node).and_then(|(_, shift)| shift.ticket(&node.label));
                ticket.map_or(&node.label, |ticket| &ticket.title)
            }
            NodeKind::Duty(Duty::Queue) => "landing queue",
            NodeKind::Duty(Duty::Lookout) => "lookout",
        };
        text::excerpt(name, MAX_NAME_CHARS).into()
    }
}

pub(super) fn kind_of(step: &Step) -> GraphKind {
    match step.kind {
        StepKind::Agent(_) => GraphKind::Agent,
        StepKind::Loop(_) => GraphKind::Loop,
        StepKind::Run(_) => GraphKind::Run,
        StepKind::Write(_) => GraphKind::Write,
        StepKind::Ask(_) => GraphKind::Ask,
        StepKind::Value(_) => GraphKind::Value,
        StepKind::Stop(_) => GraphKind::Stop,
        StepKind::Group(_) => GraphKind::Steps,
        StepKind::Parallel(_) => GraphKind::Parallel,
        StepKind::ForEach(_) => GraphKind::ForEach,
        StepKind::Use(_) => GraphKind::Use,
        StepKind::Tasks(_) => GraphKind::Tasks,
        StepKind::Spec(_) => GraphKind::Spec,
    }
}
