//! What comes after a step, and so must go when the run goes back to it.
//!
//! That is every later step of each sequence around it. Branches that ran beside it stand, and are
//! merged again.

use std::collections::BTreeSet;

use super::{Deed, Rewind, Side, Trace};
use crate::decide::{runs_at_once, shares_files};
use crate::tasks::Job;
use crate::{Action, Change, Node, NodeId, NodeKind, State};

pub struct Cut<'a> {
    /// All but what is to be done about files.
    pub rewind: Rewind,
    /// What is to be taken back, oldest first.
    pub traces: Vec<&'a Trace>,
}

/// Why a run cannot go back to a point. Steps are named by their runtime ids.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Uncuttable {
    /// The step has no "after".
    Unfinished,
    /// These tasks landed since, each as this commit.
    Landed(Vec<(String, String)>),
    /// It is an agent of this `tasks` step.
    InTasks(String),
    /// This `tasks` step was cut off with a landing or a lane in mid-air.
    Unsettled(String),
    /// It is in this step, whose branches edit the same files at once.
    SharedFiles(String),
}

impl State {
    pub fn cut<'a>(&'a self, step: &'a Node, side: Side) -> Result<Cut<'a>, Uncuttable> {
        if let Some((owner, _)) = self.shift(step).filter(|(owner, _)| owner.id != step.id) {
            self.allow_undoing(owner)?;
            return Err(Uncuttable::InTasks(owner.label.clone()));
        }
        if side == Side::After && !self.has_finished(step) {
            return Err(Uncuttable::Unfinished);
        }
        let mut rewind = Rewind { label: step.label.clone(), side, ..Rewind::default() };
        let mut inner = step;
        if side == Side::Before {
            while let Some(holder) = self.parent(inner).filter(|it| self.begins_with(it, inner)) {
                inner = holder;
            }
            rewind.undone.push(inner.id);
        }
        for outer in self.lineage(inner).skip(1) {
            let at_once = runs_at_once(self, outer);
            if at_once && rewind.undone.is_empty() {
                // Nothing in it comes later, so it stands whole, with its merge.
                rewind.reopened.clear();
            } else if shares_files(self, outer) {
                return Err(Uncuttable::SharedFiles(outer.label.clone()));
            } else {
                let later = outer.children.iter().skip_while(|&&id| id != inner.id).skip(1);
                rewind.undone.extend(later.filter(|_| !at_once));
                rewind.reopened.push(outer.id);
            }
            inner = outer;
        }
        rewind.reopened.reverse();

        let undone = rewind.undone.iter().flat_map(|&id| self.subtree(self.node(id)));
        let mut affected = BTreeSet::from_iter(rewind.reopened.iter().copied());
        for node in undone {
            self.allow_undoing(node)?;
            affected.insert(node.id);
        }
        // An action begins only after its first snapshot, so one that crashed before that did nothing.
        let has_begun = |(index, trace): &(usize, &Trace)| match trace.deed {
            Deed::Edit { before: None, lost, .. } => {
                !lost && !self.editing.values().any(|it| it == index)
            }
            _ => true,
        };
        let traces = self.traces.iter().enumerate().filter(has_begun).map(|(_, trace)| trace);
        let traces: Vec<&Trace> = traces.filter(|trace| affected.contains(&trace.node)).collect();
        let sealed = |&id: &NodeId| Some((id, self.sealed_before(self.node(id), &traces)?));
        rewind.sealed = rewind.reopened.iter().filter_map(sealed).collect();
        let kept = self.traces.iter().rev().filter(|trace| !affected.contains(&trace.node));
        rewind.checkpoint = kept.into_iter().find_map(|trace| match &trace.deed {
            Deed::Attempt { to, .. } => to.clone(),
            _ => None,
        });
        Ok(Cut { rewind, traces })
    }

    /// The node that has to run again for `step` to.
    pub fn smallest_redo<'a>(&'a self, step: &'a Node) -> &'a Node {
        self.lineage(step).filter(|outer| shares_files(self, outer)).last().unwrap_or(step)
    }

    /// Whether `node` is over, and is not going to be reopened.
    pub fn has_finished(&self, node: &Node) -> bool {
        node.outcome.as_ref().is_some_and(|outcome| outcome.fatal().is_none())
            && self.parent(node).is_none_or(|parent| !parent.to_reopen.contains(&node.id))
    }

    /// Whether to be before `inner` is to be before `holder`. An item among others keeps its place.
    fn begins_with(&self, holder: &Node, inner: &Node) -> bool {
        let is_item = matches!(holder.kind, NodeKind::Round(_))
            && self.parent(holder).is_some_and(|owner| runs_at_once(self, owner));
        holder.id != NodeId::RUN
            && !is_item
            && holder.children.first() == Some(&inner.id)
            && (holder.children.len() == 1 || !runs_at_once(self, holder))
    }

    fn allow_undoing(&self, node: &Node) -> Result<(), Uncuttable> {
        let Some(shift) = node.shift.as_deref() else { return Ok(()) };
        let tasks = || self.subtree(node).filter_map(|inner| inner.task.as_deref());
        let landed: Vec<_> =
            tasks().filter_map(|task| Some((task.id.clone(), task.commit.clone()?))).collect();
        let is_landing = |inner: &Node| {
            let action = inner.work.flight.as_ref().map(|flight| &flight.action);
            matches!(action, Some(Action::Job(Job::Land { .. })))
        };
        if !landed.is_empty() {
            Err(Uncuttable::Landed(landed))
        } else if shift.unsettled.is_some()
            || self.subtree(node).any(is_landing)
            || tasks().any(|task| task.unsaved)
        {
            Err(Uncuttable::Unsettled(node.label.clone()))
        } else {
            Ok(())
        }
    }

    /// What a branch that has given up its copy had changed before the first of `undone`.
    fn sealed_before(&self, branch: &Node, undone: &[&Trace]) -> Option<Change> {
        branch.sealed().filter(|_| branch.copy().is_none())?;
        undone.iter().find_map(|trace| match (&trace.copy, &trace.deed) {
            (Some((holder, base)), Deed::Edit { before, .. }) if *holder == branch.id => {
                Some(Change { from: base.clone(), to: before.clone()? })
            }
            _ => None,
        })
    }
}
