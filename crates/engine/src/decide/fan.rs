//! Steps that run others at once, and the private copies that keep those apart.
//!
//! A reader, or a writing branch with concurrent siblings, forks a copy when it is admitted and seals
//! it when it ends. Once all the branches have ended, their step merges what the successful ones
//! changed. A failed branch keeps its edits to itself until it is reopened and succeeds.

use lanework_types::{Failure, FailureKind};
use lanework_workflow::template::value_of;
use lanework_workflow::{Access, ForEachStep, Step, StepKind, Workspace, limits};
use serde_json::Value;

use super::flow::misfit;
use super::{Plan, broken};
use crate::node::Obstacle;
use crate::scope::Names;
use crate::state::has_attempts;
use crate::{Action, Event, Node, NodeId, State};

impl<'a> Plan<'a> {
    pub(super) fn advance_parallel(&mut self, node: &'a Node, step: &Step) {
        let unstarted = step
            .children()
            .iter()
            .skip(node.cursor)
            .filter(|branch| !node.child_by_step.contains_key(&branch.id));
        let unstarted: Vec<&Step> = unstarted.filter(|_| self.state.conclusion.is_none()).collect();
        if self.finishes_merge(node) || self.reopens(node, usize::MAX) {
            return;
        }
        if unstarted.is_empty() {
            self.join(node, step);
        } else if self.admits_work() {
            unstarted.into_iter().for_each(|branch| self.start_step(node, branch));
        }
    }

    pub(super) fn advance_for_each(&mut self, node: &'a Node, step: &Step, each: &ForEachStep) {
        let state = self.state;
        let Some(items) = node.bound.as_ref().filter(|_| !node.must_rebind) else {
            return match items_of(state, node, each) {
                Ok(value) => self.record(Event::Bound { node: node.id, value }),
                Err(failure) if node.open_children == 0 => self.fail(node, step, failure, None),
                Err(_) => {}
            };
        };
        let room = self.room(node, each);
        let unstarted =
            node.children.len()..items.len().filter(|_| state.conclusion.is_none()).unwrap_or(0);
        // One item's conflict markers are in the files that the next would work on.
        if node.obstacle == Some(Obstacle::Conflict) && overlap(step) != Some(Overlap::Private) {
            return self.join(node, step);
        }
        if self.finishes_merge(node) || self.reopens(node, room) {
            return;
        }
        if unstarted.is_empty() {
            self.join(node, step);
        } else if self.admits_new_work() {
            unstarted.take(room).for_each(|index| self.start_round(node, format!("[{index}]")));
        }
    }

    /// Makes the next move of a merge that has begun, so that no branch starts from half of one.
    fn finishes_merge(&mut self, node: &Node) -> bool {
        match node.sharing.as_deref() {
            Some(sharing) if let Some(change) = &sharing.unapplied => {
                self.start(node, Action::Apply(change.clone()))
            }
            Some(sharing) if !sharing.conflicts.is_empty() => {
                self.start(node, Action::Resolve(sharing.conflicts.clone()))
            }
            _ => return false,
        }
        true
    }

    fn join(&mut self, node: &'a Node, step: &Step) {
        match node.sharing.as_deref() {
            _ if node.open_children > 0 => {}
            Some(sharing) if !sharing.unmerged.is_empty() => {
                let mut branches = sharing.unmerged.clone();
                // A branch that was rolled back and has run again keeps its turn.
                branches.sort_unstable_by_key(|&id| (self.state.position(self.state.node(id)), id));
                self.start(node, Action::Merge { branches });
            }
            _ if self.answers_for_failure(node, Some(step)) => {}
            _ => self.succeed(node, step, None),
        }
    }

    /// Whether `node` has the private copy that it needs, if any. If not, this sees to it.
    pub(super) fn has_its_copy(&mut self, node: &Node) -> bool {
        let state = self.state;
        let Some(merges) = node.copy().is_none().then(|| copy_merges(state, node)).flatten() else {
            return true;
        };
        if self.admits_work() {
            let is_free =
                |slot: &u32| !state.slots.contains(slot) && !self.new_slots.contains(slot);
            let own = node.sharing.as_ref().and_then(|sharing| sharing.slot);
            let slot = own.or_else(|| (0..).find(is_free)).unwrap_or_default();
            self.new_slots.insert(slot);
            self.start(node, Action::Fork { slot, merges });
        }
        false
    }
}

/// The list that `node` is to work through. After an edit, it must agree with what has been done.
fn items_of(state: &State, node: &Node, each: &ForEachStep) -> Result<Value, Failure> {
    let context = state.context(state.scope(node), &each.items.uses, Names::new());
    let value = each.items.evaluate(context).map_err(|error| broken("`forEach`", &error))?;
    let Some(items) =
        value.as_array().filter(|items| items.len() <= limits::MAX_ITERATIONS as usize)
    else {
        let wanted = if value.is_string() {
            "a list; `| lines` or `| fromjson` makes one of text"
        } else {
            "a list of up to a million items"
        };
        return Err(misfit("`forEach`", &value, wanted));
    };
    let is_settled = |&(_, &round): &(usize, &NodeId)| {
        state.node(round).outcome.as_ref().is_none_or(|outcome| outcome.fatal().is_none())
    };
    let has_changed = |&(index, _): &(usize, &NodeId)| {
        let before = node.bound.as_ref().and_then(|before| before.get_item_by_index(index).ok());
        items.get(index).is_some_and(|now| Some(value_of(now)) != before)
    };
    match node.children.iter().enumerate().filter(is_settled).find(has_changed) {
        Some((index, _)) => {
            let message = format!(
                "its item {index} has changed since it was worked on; change it back, or begin again with --start-new"
            );
            Err(Failure::fatal(FailureKind::Workflow, message))
        }
        None => Ok(value),
    }
}

/// Whether the copy that `node` needs is a writer's. `None` if it needs none.
fn copy_merges(state: &State, node: &Node) -> Option<bool> {
    // A task's agents work in its lane.
    state.workflow.native.as_ref().filter(|_| state.task(node).is_none())?;
    if state
        .step(node)
        .is_some_and(|step| has_attempts(step) && step.access() == Some(Access::Read))
    {
        return Some(false);
    }
    // Edits from before the workflow was changed must still come back.
    if node.sealed().is_some() {
        return Some(true);
    }
    let owner = state.step(state.parent(node)?)?;
    let writes = || state.step(node).unwrap_or(owner).access() == Some(Access::Write);
    (node.open_children == 0 && overlap(owner) == Some(Overlap::Private) && writes())
        .then_some(true)
}

#[derive(PartialEq)]
enum Overlap {
    Private,
    Shared,
}

/// How the branches of `step` keep apart, if several can be at the files at once.
fn overlap(step: &Step) -> Option<Overlap> {
    let (overlaps, shared) = match &step.kind {
        StepKind::Parallel(all) => {
            (all.steps.iter().filter_map(Step::access).nth(1).is_some(), all.shared)
        }
        StepKind::ForEach(each) => (each.limit > 1, each.shared),
        _ => return None,
    };
    overlaps.then_some(if shared { Overlap::Shared } else { Overlap::Private })
}

/// Whether the children of `node` are branches, none of which comes after another.
pub(crate) fn runs_at_once(state: &State, node: &Node) -> bool {
    state.step(node).is_some_and(|step| match &step.kind {
        StepKind::ForEach(each) => each.limit > 1,
        kind => matches!(kind, StepKind::Parallel(_)),
    })
}

/// Whether its branches write to the same files at once.
pub(crate) fn shares_files(state: &State, node: &Node) -> bool {
    state.step(node).is_some_and(|step| {
        overlap(step) == Some(Overlap::Shared) && step.access() == Some(Access::Write)
    })
}

/// Whether `node` is alone at work in a workspace that the run owns, so that its files can be
/// checkpointed and put back.
pub(crate) fn keeps_history(state: &State, node: &Node) -> bool {
    let is_apart =
        |outer: &Node| outer.copy().is_some() || state.step(outer).and_then(overlap).is_some();
    state.workflow.native.as_ref().is_none_or(|native| {
        native.workspace == Workspace::Fresh && !state.lineage(node).any(is_apart)
    })
}
