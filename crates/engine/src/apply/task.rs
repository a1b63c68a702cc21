//! Facts about one task and its agents.

use lanework_workflow::Crew;
use serde::Deserialize;

use super::Inconsistent;
use crate::tasks::{Health, JobEnd, Phase, Report, Return, Review, Task, TaskMove};
use crate::{CallEnd, NodeId, NodeKind, Outcome, State};

impl State {
    pub(super) fn task_mut(&mut self, node: NodeId) -> Result<&mut Task, Inconsistent> {
        let task = self.open_mut(node)?.task.as_deref_mut();
        task.ok_or(Inconsistent { node, problem: "is not a task" })
    }

    pub(super) fn start_task(
        &mut self,
        node: NodeId,
        parent: NodeId,
        id: &str,
    ) -> Result<(), Inconsistent> {
        let shift = self.shift_mut(parent)?;
        if shift.ticket(id).is_none() || shift.begun.insert(id.to_owned(), node).is_some() {
            return Err(Inconsistent { node, problem: "starts a task that is not due" });
        }
        shift.ready.remove(&shift.places[shift.by_id[id]]);
        self.start(node, parent, NodeKind::Task, id)?;
        let task = Task { id: id.to_owned(), onto_tip: true, ..Task::default() };
        self.node_mut(node).task = Some(Box::new(task));
        Ok(())
    }

    pub(super) fn move_task(&mut self, id: NodeId, moved: &TaskMove) -> Result<(), Inconsistent> {
        let node = self.open_mut(id)?;
        let (usd, asking) = (node.usd(), node.work.asking.clone());
        let task = self.task_mut(id)?;
        match moved {
            TaskMove::TookLane(slot) => (task.slot, task.usd_before) = (Some(*slot), usd),
            TaskMove::Entered(phase) => return self.enter(id, *phase),
            TaskMove::SetBack(setback) => {
                task.onto_tip |= task.phase == Phase::Queued;
                task.failed_rounds += 1;
                task.setbacks.push((**setback).clone());
            }
            TaskMove::Clashed(_) => {
                (task.onto_tip, task.conflicts_met) = (true, task.conflicts_met + 1)
            }
            TaskMove::Rebriefed => task.onto_tip = true,
            TaskMove::Unstalled => (task.onto_tip, task.only_verify) = (true, true),
            TaskMove::Advised => {
                let question = task.report.as_ref().map(|report| report.question().to_owned());
                task.answers.extend(question.zip(asking.and_then(|asking| asking.answer)));
            }
            TaskMove::Retried => {
                (task.failed_rounds, task.conflicts_met, task.stalls, task.worked_ms) =
                    (0, 0, 0, 0);
                (task.onto_tip, task.builder) = (true, None);
                self.shift_mut(id)?.forget_reds();
            }
        }
        Ok(())
    }

    fn enter(&mut self, id: NodeId, phase: Phase) -> Result<(), Inconsistent> {
        let wall_ms = self.now.wall_ms;
        let node = self.open_mut(id)?;
        let usd = node.usd();
        node.work.asking = None;
        let task = self.task_mut(id)?;
        let left = std::mem::replace(&mut task.phase, phase);
        (task.agent, task.last, task.returned) = (None, None, None);
        // Between rounds it keeps its folder, whose path its builder's conversation is full of.
        task.slot.take_if(|_| !phase.is_under_way() && phase != Phase::Waiting);
        task.only_verify &= !matches!(phase, Phase::Building | Phase::Capturing);
        task.stalls += u32::from(phase == Phase::Stalled);
        if phase == Phase::Queued {
            task.queued_wall_ms = wall_ms;
        }
        let round_cost = usd - task.usd_before;
        let shift = self.shift_mut(id)?;
        shift.queue.retain(|&queued| queued != id);
        match phase {
            Phase::Queued => {
                shift.queue.push(id);
                shift.round_costs.push(round_cost);
            }
            Phase::Stalled => {
                shift.forget_reds();
                if shift.health == Health::Green {
                    shift.health = Health::Suspect;
                }
            }
            Phase::Parked if left != Phase::Parked => shift.parked_in_a_row += 1,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn end_task_job(&mut self, id: NodeId, end: &JobEnd) -> Result<(), Inconsistent> {
        let task = self.task_mut(id)?;
        match end {
            JobEnd::Prepared { base, files, conflicts } => {
                (task.base, task.files) = (Some(base.clone()), Some(files.clone()));
                task.conflicts.extend_from_slice(conflicts);
                task.conflicts.sort_unstable();
                task.conflicts.dedup();
                task.onto_tip = false;
            }
            JobEnd::Saved { files } => {
                (task.files, task.unsaved) = (Some(files.clone()), false);
                return Ok(());
            }
            JobEnd::Captured(candidate) => {
                (task.files, task.unsaved) = (Some(candidate.tip.clone()), false);
                task.conflicts.clone_from(&candidate.unresolved);
                task.note(&candidate.notes);
                (task.candidate, task.proof) = (Some(candidate.clone()), None);
                task.remarks.clear();
            }
            JobEnd::Proved(proof) => task.proof = Some(proof.clone()),
            JobEnd::Weighed { missing, notes } => {
                task.note(notes);
                task.reviewed = task.base.clone().zip(task.files.clone());
                if let Some(review) = &mut task.review {
                    for (index, finding) in review.findings.iter_mut().enumerate() {
                        finding.missing = missing.contains(&index);
                    }
                    if review.passes() {
                        task.remarks.extend_from_slice(&review.findings);
                    }
                }
            }
            _ => {}
        }
        task.last = Some(end.clone());
        Ok(())
    }

    /// Does nothing unless `id` is a task's agent, as with the next two.
    pub(super) fn note_crew_start(&mut self, id: NodeId) {
        let Some((role, task)) = self.crew_mut(id) else { return };
        task.agent = Some(id);
        match (role, task.slot) {
            (Crew::Scout, _) => {}
            (Crew::Reviewer | Crew::Security, _) => task.review = None,
            (_, slot) => {
                task.earlier_builder = task.builder.replace((role, id, slot.unwrap_or_default()));
                task.report = None;
                // The earlier conversation knows the old text, and a continued prompt does not repeat it.
                if std::mem::take(&mut task.is_outdated) {
                    task.earlier_builder = None;
                }
            }
        }
    }

    pub(super) fn note_crew_call(&mut self, id: NodeId, call: Option<&CallEnd>, took_ms: u64) {
        let Some((role, task)) = self.crew_mut(id) else { return };
        task.unsaved |= role.builds();
        task.calls_ms += took_ms;
        let result = call.and_then(|call| call.result.as_ref()?.as_ref().ok());
        match role {
            Crew::Scout => {
                let digest = call.map(|call| call.text.clone());
                task.setbacks.last_mut().into_iter().for_each(|last| last.digest = digest.clone());
            }
            Crew::Reviewer | Crew::Security => {
                task.review = result.and_then(|result| Review::deserialize(result).ok())
            }
            _ => task.report = result.and_then(|result| Report::deserialize(result).ok()),
        }
    }

    /// Takes note of the end of a task, or of one of its agents.
    pub(super) fn note_task_end(&mut self, id: NodeId) -> Result<(), Inconsistent> {
        let is_done = self.node(id).outcome == Some(Outcome::Done);
        let will_reopen = self.node(id).outcome.as_ref().and_then(Outcome::fatal).is_some();
        if let Some((role, task)) = self.crew_mut(id) {
            // An agent that goes on has that time on its own clock.
            if !will_reopen {
                task.worked_ms += std::mem::take(&mut task.calls_ms);
            }
            // A result that came with a failure is none.
            task.report.take_if(|_| role.builds() && !is_done);
            task.review.take_if(|_| !is_done);
        }
        let Some(task) = self.node_mut(id).task.as_deref_mut() else { return Ok(()) };
        task.slot = None;
        if let Some(Return::Contained(commit)) = task.returned.take() {
            task.commit = Some(commit);
        }
        let ticket = task.id.clone();
        let shift = self.shift_mut(id)?;
        shift.queue.retain(|&queued| queued != id);
        shift.stale = true;
        let waiters = shift.waiters.get(&ticket).cloned().unwrap_or_default();
        self.find_ready(id, waiters)
    }

    fn crew_mut(&mut self, id: NodeId) -> Option<(Crew, &mut Task)> {
        let (role, parent) = self.crew(self.node(id)).zip(self.node(id).parent)?;
        Some((role, self.node_mut(parent).task.as_deref_mut()?))
    }
}

impl Task {
    fn note(&mut self, notes: &[String]) {
        for note in notes {
            if !self.notes.contains(note) {
                self.notes.push(note.clone());
            }
        }
    }
}
