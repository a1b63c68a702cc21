//! The tasks, by state.

use lanework_engine::tasks::{Phase, Shift, Task, Ticket};
use lanework_runtime::{TaskState, TaskStatus};
use lanework_types::text;

use super::RunView;
use super::nodes::MAX_NAME_CHARS;
use crate::overview::count_tasks;
use crate::{Board, BoardQuery, Listing, TaskCard, TaskPhase};

const MAX_PROBLEMS: usize = 20;

/// A task as its source describes it, and as it stands.
pub(super) struct Listed<'a> {
    pub(super) shift: &'a Shift,
    pub(super) ticket: &'a Ticket,
    pub(super) status: TaskStatus,
}

impl RunView {
    pub fn board(&self, query: &BoardQuery) -> Board {
        let (all, limit) = (self.listed(), query.limit.unwrap_or(100).clamp(1, 1_000));
        let (mut tasks, mut seen) = (Listing::default(), [0; TaskState::Skipped as usize + 1]);
        for task in all.iter().filter(|it| query.state.is_none_or(|state| it.status.state == state))
        {
            let place = &mut seen[task.status.state as usize];
            if *place >= query.offset && *place - query.offset < limit {
                tasks.items.push(self.card(task));
            } else {
                tasks.left_out += 1;
            }
            *place += 1;
        }
        let shift = self.state().shifts().last().map(|(_, shift)| shift);
        let problems = shift.into_iter().flat_map(|shift| &shift.problems);
        Board {
            cursor: self.cursor(),
            target: shift.map(|shift| shift.terms.target.clone()),
            gate: shift.map(|shift| shift.terms.gate.clone()),
            lanes: shift.map_or(0, |shift| shift.terms.lanes),
            rounds: shift.map_or(0, |shift| shift.terms.rounds),
            counts: count_tasks(all.iter().map(|task| &task.status)),
            tasks,
            problems: Listing::first(MAX_PROBLEMS, problems, |it| text::excerpt(it, 1_000).into()),
        }
    }

    pub(super) fn listed(&self) -> Vec<Listed<'_>> {
        let mut all = Vec::new();
        for (node, shift) in self.state().shifts() {
            let each = shift.tickets.iter().zip(TaskStatus::of_shift(self.state(), node, shift));
            all.extend(each.map(|(ticket, status)| Listed { shift, ticket, status }));
        }
        all
    }

    pub(super) fn card(&self, Listed { shift, ticket, status }: &Listed) -> TaskCard {
        let begun = self.state().task_for(shift, &ticket.id);
        let (node, open) =
            (begun.map(|(node, _)| node), begun.filter(|(it, _)| it.outcome.is_none()));
        let in_lane = open.filter(|(_, task)| task.phase.takes_a_lane());
        let round =
            |task: &Task| (task.setbacks.len() + usize::from(task.phase != Phase::Parked)).max(1);
        TaskCard {
            id: ticket.id.clone(),
            title: text::excerpt(&ticket.title, MAX_NAME_CHARS).into(),
            node: node.map(|node| node.id.0),
            state: status.state,
            phase: open.map(|(_, task)| phase(task.phase)),
            note: status.note.as_ref().map(|note| text::excerpt(note, 500).into()),
            round: begun.map_or(0, |(_, task)| round(task)),
            failed_rounds: status.failed_rounds,
            after: ticket.after.clone(),
            lane: in_lane.and_then(|(node, _)| Some(self.index.spans.lane_of(node.id)? + 1)),
            commit: status.commit.clone(),
            proved: status.proof.is_some(),
            has_question: node.is_some_and(|node| self.is_asking(node)),
            cost: status.cost,
            started_at: node.map(|node| node.started.wall_ms),
            elapsed_ms: node.map_or(0, |node| self.state().elapsed_ms(node)),
        }
    }
}

fn phase(phase: Phase) -> TaskPhase {
    match phase {
        Phase::Waiting => TaskPhase::Waiting,
        Phase::Scouting => TaskPhase::Scouting,
        Phase::Preparing => TaskPhase::Preparing,
        Phase::Building | Phase::Capturing => TaskPhase::Building,
        Phase::Proving => TaskPhase::Proving,
        Phase::Gating => TaskPhase::Gating,
        Phase::Consulting(_) | Phase::Reviewing(_) => TaskPhase::Reviewing,
        Phase::Queued => TaskPhase::Queued,
        Phase::Stalled => TaskPhase::Stalled,
        Phase::Blocked => TaskPhase::Blocked,
        Phase::Parked => TaskPhase::Parked,
    }
}
