//! The landing queue. A batch is a chain of commits, one a task, so each of its prefixes is a tree
//! that could land.
//!
//! The whole chain is gated first. If that is red, the first half of what is in doubt is gated, and
//! lands if it is green, until the first piece alone is red. That piece is blamed once it has been red
//! twice and the tip under it has passed afresh. The rest are composed again.

use super::verify::REDS_THAT_COUNT;
use crate::Node;
use crate::decide::Plan;
use crate::tasks::{Batch, GateRecord, Health, Hurdle, Job, Piece, Shift, ShiftMove, Stage};

impl Plan<'_> {
    pub(super) fn advance_queue(&mut self, node: &Node, shift: &Shift) {
        let awaits_first_poll = shift.open_pushes().any(|it| it.polled_ms.is_none());
        let is_withdrawn = |it: &Piece| {
            let task = self.state.node(it.task).task.as_deref();
            task.is_some_and(|task| task.is_outdated || shift.withdrawn.contains(&task.id))
        };
        match (shift.unsettled, &shift.health, &shift.batch) {
            (Some(count), ..) => self.start_job(node, Job::Land { count }),
            (_, Health::Suspect | Health::Unknown, batch) => {
                // A batch may be on an old tip, which says nothing of the doubts that a lane raised.
                let at = batch.as_ref().map(|batch| batch.onto.clone());
                let at = at.filter(|onto| shift.last_red_tip.as_ref() == Some(&onto.tree));
                self.start_job(node, Job::Gate { stage: Stage::Base, at, against: None });
            }
            (_, _, Some(batch)) if batch.pieces.iter().any(is_withdrawn) => {
                self.move_shift(node, ShiftMove::Disbanded)
            }
            (_, Health::Red(_), _) if self.state.mender(shift).is_none() => {}
            _ if awaits_first_poll || shift.red_push().is_some() => {}
            (_, _, Some(batch)) => self.advance_batch(node, shift, batch),
            (_, _, None) => self.compose(node, shift, &Batch::default()),
        }
    }

    /// Composes all that is queued, if any of it is new to `batch`.
    fn compose(&mut self, node: &Node, shift: &Shift, batch: &Batch) {
        let state = self.state;
        let stays = |&id: &_| {
            state.node(id).task.as_deref().is_some_and(|task| {
                task.returned.is_none()
                    && task.commit.is_none()
                    && !task.is_outdated
                    && shift.drops(task).is_none()
            })
        };
        let tasks: Vec<_> = shift.queue.iter().copied().filter(stays).collect();
        if tasks.iter().any(|task| !batch.considered.contains(task)) {
            self.start_job(node, Job::Compose { tasks });
        }
    }

    fn advance_batch(&mut self, node: &Node, shift: &Shift, batch: &Batch) {
        let state = self.state;
        let is_mending = state.mender(shift).is_some();
        let records: Vec<_> =
            batch.pieces.iter().map(|piece| shift.gate(&piece.tip, Stage::Landing)).collect();
        let last_green = records.iter().rposition(|it| matches!(it, Some(GateRecord::Green)));
        let first_red = records.iter().enumerate().find_map(|(index, record)| match record {
            Some(GateRecord::Red { times, run }) => Some((index, *times, run)),
            _ => None,
        });
        let gate = |index: usize| Job::Gate {
            stage: Stage::Landing,
            at: Some(batch.pieces[index].tip.clone()),
            against: (!is_mending).then(|| batch.onto.commit.clone()),
        };
        let job = match (last_green, first_red) {
            (_, None) if records.last().is_some_and(Option::is_none) => gate(records.len() - 1),
            (Some(_), _) if batch.blocked.is_some() => return self.compose(node, shift, batch),
            (Some(index), _) => Job::Land { count: index + 1 },
            (None, Some((0, times, _))) if times < REDS_THAT_COUNT => gate(0),
            (None, Some((0, ..))) if !batch.vouched && !is_mending => {
                Job::Gate { stage: Stage::Base, at: Some(batch.onto.clone()), against: None }
            }
            (None, Some((0, _, run))) => {
                let Some((culprit, task)) = state.task(state.node(batch.pieces[0].task)) else {
                    return;
                };
                let summary = format!(
                    "the gate is red once it is merged with what has landed on {}: {}",
                    shift.terms.target,
                    run.summary()
                );
                let setback = task.setback(Hurdle::Landing, summary).shown_by(run);
                self.move_shift(node, ShiftMove::Disbanded);
                return self.set_back(culprit, shift, task, setback);
            }
            (None, Some((index, ..))) => gate((index - 1) / 2),
            (None, None) => return self.move_shift(node, ShiftMove::Disbanded),
        };
        self.start_job(node, job);
    }
}
