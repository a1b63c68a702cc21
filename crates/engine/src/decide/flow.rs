//! Steps that hold other steps: the run, loops and their rounds.

use lanework_types::Failure;
use lanework_workflow::{LoopStep, Step, StepKind, Until};

use super::Plan;
use crate::{Ending, Event, LoopEnd, Node, NodeId, NodeKind, Outcome, State};

impl<'a> Plan<'a> {
    /// Moves the run, or one round of a loop, past a step that has ended.
    pub(super) fn advance_sequence(&mut self, node: &'a Node) {
        let state = self.state;
        if let Some((origin, failure)) = first_failure(state, node) {
            return match node.kind {
                NodeKind::Run => self.record(Event::SessionEnded(Ending::Failed {
                    step: origin.label.clone(),
                    failure,
                })),
                _ => self.end(node, Outcome::Failed { failure, ignored: false }, None),
            };
        }
        let next =
            state.sequence(node).get(node.cursor).filter(|_| early_end(state, node).is_none());
        match next {
            Some(step) if self.admits_work() => {
                let label = format!("{}{}", step.id, suffix(state, node));
                let started = self.new_node();
                self.record(Event::StepStarted {
                    node: started,
                    parent: node.id,
                    step: step.id.clone(),
                    label,
                });
            }
            Some(_) => {}
            None if node.id == NodeId::RUN => self.record(Event::SessionEnded(Ending::Done)),
            None => self.end(node, Outcome::Done, None),
        }
    }

    pub(super) fn advance_loop(&mut self, node: &'a Node, step: &Step, inner: &LoopStep) {
        let state = self.state;
        if let Some((_, failure)) = first_failure(state, node) {
            return self.fail(node, step, failure, None);
        }
        let last_round = state.last_child(node);
        if let Some(why) = node.loop_end {
            let last_step = last_round.and_then(|round| state.last_child(round));
            let exceeded =
                last_step.and_then(|last| last.exceeded).filter(|_| why == LoopEnd::Budget);
            return self.succeed(node, step, exceeded);
        }
        let why = last_round.and_then(|round| early_end(state, round)).or(match inner.until {
            Until::Iterations(limit) => {
                (node.children.len() >= limit as usize).then_some(LoopEnd::IterationLimit)
            }
            Until::ContextExceeded => {
                let succeeded = |&id: &NodeId| state.node(id).outcome == Some(Outcome::Done);
                last_round
                    .filter(|round| !round.children.iter().any(succeeded))
                    .map(|_| LoopEnd::NoProgress)
            }
        });
        if let Some(why) = why {
            self.record(Event::LoopStopped { node: node.id, why });
        } else if self.admits_work() {
            let round = self.new_node();
            self.record(Event::RoundStarted { node: round, parent: node.id });
        }
    }
}

/// The step under `node` where a failure began, and that failure.
fn first_failure<'a>(state: &'a State, node: &'a Node) -> Option<(&'a Node, Failure)> {
    let failed_child = |node: &&'a Node| node.failed_children.first().map(|&id| state.node(id));
    let origin = std::iter::successors(failed_child(&node), failed_child).last()?;
    Some((origin, origin.outcome.as_ref()?.fatal()?.clone()))
}

/// Why the loop of `round` ends after the step that last ran in it, whatever else was planned.
fn early_end(state: &State, round: &Node) -> Option<LoopEnd> {
    let last = state.last_child(round).filter(|_| round.id != NodeId::RUN)?;
    // The run's own budget can be raised, so it holds the loop where it is instead.
    if last.exceeded.is_some_and(|exceeded| exceeded.scope != NodeId::RUN) {
        return Some(LoopEnd::Budget);
    }
    let context_exceeded =
        last.work.attempt.as_ref().is_some_and(|attempt| attempt.context_exceeded);
    (context_exceeded && awaits_full_context(state, last)).then_some(LoopEnd::ContextExceeded)
}

/// Whether `node` is in a loop that runs until the context is full.
pub(super) fn awaits_full_context(state: &State, node: &Node) -> bool {
    let kind =
        state.iteration(node).and_then(|(owner, _)| state.step(owner)).map(|step| &step.kind);
    matches!(kind, Some(StepKind::Loop(LoopStep { until: Until::ContextExceeded, .. })))
}

/// What the rounds around a step add to its id, outermost first.
fn suffix(state: &State, node: &Node) -> String {
    let rounds: Vec<&Node> =
        state.lineage(node).filter(|outer| matches!(outer.kind, NodeKind::Round(_))).collect();
    rounds.iter().rev().map(|round| round.label.as_str()).collect()
}
