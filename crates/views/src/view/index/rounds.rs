//! Which agents and which evidence belong to each round of each task.

use std::collections::HashMap;

use lanework_engine::tasks::{Job, JobEnd, Review, Stage, Task, TaskMove};
use lanework_engine::{Action, ActionOutcome, Event, Node, NodeId, State};
use lanework_runtime::Record;

#[derive(Default)]
pub(in crate::view) struct Rounds {
    by_task: HashMap<NodeId, Vec<Round>>,
    /// For each builder, the commit that it started from and the one that holds what it left.
    pub(in crate::view) edits: HashMap<NodeId, (String, Option<String>)>,
    latest_builder: HashMap<NodeId, NodeId>,
}

/// Each number is that of the record that holds the evidence.
#[derive(Default)]
pub(in crate::view) struct Round {
    pub(in crate::view) agents: Vec<NodeId>,
    pub(in crate::view) proof: Option<u64>,
    pub(in crate::view) gates: Vec<(u64, Stage)>,
    pub(in crate::view) review_commands: Vec<u64>,
    pub(in crate::view) reviews: Vec<(NodeId, Review)>,
    pub(in crate::view) setback: Option<u64>,
}

impl Rounds {
    pub(in crate::view) fn of(&self, task: NodeId) -> &[Round] {
        self.by_task.get(&task).map_or(&[], Vec::as_slice)
    }

    pub(super) fn note(
        &mut self,
        record: &Record,
        event: &Event,
        ended: Option<&Action>,
        state: &State,
    ) {
        match (event, ended) {
            (Event::StepStarted { node, .. }, _) => {
                let agent = state.node(*node);
                let Some((role, (owner, task))) = state.crew(agent).zip(state.task(agent)) else {
                    return;
                };
                self.present(owner, task).agents.push(*node);
                if let Some(files) = task.files.as_ref().filter(|_| role.builds()) {
                    self.edits.insert(*node, (files.commit.clone(), None));
                    self.latest_builder.insert(owner.id, *node);
                }
            }
            (Event::TaskMoved { node, moved: TaskMove::SetBack(_) }, _) => {
                let Some((_, task)) = state.task(state.node(*node)) else { return };
                self.round(*node, task.setbacks.len().saturating_sub(1)).setback = Some(record.seq);
            }
            (
                Event::ActionEnded { node, outcome: ActionOutcome::Job(end) },
                Some(Action::Job(job)),
            ) => {
                self.note_job(record.seq, job, end, state, state.node(*node));
            }
            // What is captured after this was prepared anew, and is no builder's doing.
            (Event::TaskMoved { node, moved: TaskMove::Unstalled | TaskMove::Clashed(_) }, _) => {
                self.latest_builder.remove(node);
            }
            _ => {}
        }
    }

    fn note_job(
        &mut self,
        seq: u64,
        job: &Job,
        end: &JobEnd,
        state: &State,
        node: &Node,
    ) -> Option<()> {
        if let (Job::Gate { stage, .. }, JobEnd::Gated { at, .. }, None) =
            (job, end, state.task(node))
        {
            let pieces = &state.shift(node)?.1.batch.as_ref()?.pieces;
            let last = pieces.iter().position(|piece| piece.tip.commit == at.commit)?;
            for (owner, task) in pieces[..=last]
                .iter()
                .filter_map(|it| state.task(state.nodes().get(it.task.0 as usize)?))
            {
                self.present(owner, task).gates.push((seq, *stage));
            }
            return Some(());
        }
        let (owner, task) = state.task(node)?;
        match (job, end) {
            (_, JobEnd::Captured(_) | JobEnd::Saved { .. }) => {
                let (_, left) = self.edits.get_mut(self.latest_builder.get(&owner.id)?)?;
                *left = Some(task.files.as_ref()?.commit.clone());
            }
            (_, JobEnd::Proved(_)) => self.present(owner, task).proof = Some(seq),
            (_, JobEnd::Consulted(_)) => self.present(owner, task).review_commands.push(seq),
            (Job::Gate { stage, .. }, JobEnd::Gated { .. }) => {
                self.present(owner, task).gates.push((seq, *stage))
            }
            (_, JobEnd::Weighed { .. }) => {
                let review = (*owner.children.last()?, task.review.clone()?);
                self.present(owner, task).reviews.push(review);
            }
            _ => {}
        }
        Some(())
    }

    fn present(&mut self, owner: &Node, task: &Task) -> &mut Round {
        self.round(owner.id, task.setbacks.len())
    }

    fn round(&mut self, task: NodeId, index: usize) -> &mut Round {
        let rounds = self.by_task.entry(task).or_default();
        rounds.resize_with(rounds.len().max(index + 1), Round::default);
        &mut rounds[index]
    }
}
