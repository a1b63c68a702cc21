//! Facts about a whole shift: its terms, its tickets, the gate and the queue.

use std::collections::BTreeSet;

use lanework_types::text;
use lanework_workflow::template::value_of;

use super::Inconsistent;
use crate::tasks::{
    Batch, CiVerdict, Composed, Evidence, GateRecord, Health, Job, JobEnd, Pushed, Shift,
    ShiftMove, Stage, Survey, Ticket, Tip, in_order,
};
use crate::{ActionOutcome, Ending, Node, NodeId, State};

impl State {
    /// The shift that `id` is, or is under.
    pub(super) fn shift_mut(&mut self, id: NodeId) -> Result<&mut Shift, Inconsistent> {
        let outside = Inconsistent { node: id, problem: "is not part of a `tasks` step" };
        let (owner, _) =
            self.shift(self.nodes.get(id.0 as usize).ok_or(outside)?).ok_or(outside)?;
        let owner = owner.id;
        self.node_mut(owner).shift.as_deref_mut().ok_or(outside)
    }

    pub(super) fn move_shift(&mut self, id: NodeId, moved: &ShiftMove) -> Result<(), Inconsistent> {
        let shift = self.shift_mut(id)?;
        match moved {
            ShiftMove::Disbanded => shift.batch = None,
            ShiftMove::GaveUpOn(commit) => shift.settle_pushes(|pushed| pushed.commit == *commit),
            ShiftMove::Replan { task, reason } => {
                shift.replans.push((task.clone(), reason.clone()))
            }
            ShiftMove::Closing(reason) => shift.closing = Some(reason.clone()),
            ShiftMove::Paused(reason) => shift.paused = Some(reason.clone()),
            ShiftMove::Aborted(task) => shift.aborted_at = Some(task.clone()),
            ShiftMove::Dismissed => shift.dismissed = true,
        }
        Ok(())
    }

    pub(super) fn begin_job(&mut self, id: NodeId, job: &Job) -> Result<(), Inconsistent> {
        match job {
            Job::Survey => {
                let shift = self.shift_mut(id)?;
                (shift.stale, shift.tip_in_doubt) = (false, shift.unsettled.is_some());
            }
            Job::Land { count } => {
                let shift = self.shift_mut(id)?;
                (shift.unsettled, shift.tip_in_doubt) = (Some(*count), true);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn end_job(
        &mut self,
        id: NodeId,
        job: &Job,
        outcome: &ActionOutcome,
    ) -> Result<(), Inconsistent> {
        let misfit = Inconsistent { node: id, problem: "has an outcome that does not fit its job" };
        let end = match outcome {
            ActionOutcome::Job(end) => &**end,
            ActionOutcome::Failed(failure) => {
                self.node_mut(id).work.fault = Some(failure.clone());
                return Ok(());
            }
            ActionOutcome::Cancelled | ActionOutcome::Lost => return Ok(()),
            _ => return Err(misfit),
        };
        if let JobEnd::SpecRead(spec) = end {
            self.node_mut(id).gave = Some(value_of(spec));
            self.specs.push((id, spec.clone()));
            return Ok(());
        }
        if let JobEnd::Proposed { url } = end {
            self.proposed = Some(url.clone());
            return Ok(());
        }
        if let JobEnd::Convened(terms) = end {
            if self.node(id).shift.is_none() {
                self.shifts.push(id);
            }
            let shift = self.node_mut(id).shift.get_or_insert_default();
            (shift.terms, shift.convened) = (terms.clone(), true);
            return Ok(());
        }
        let (now_ms, is_task) = (self.now.clock_ms, self.node(id).task.is_some());
        let shift = self.shift_mut(id)?;
        match (job, end) {
            (Job::Survey, JobEnd::Surveyed(survey)) => {
                let is_edited =
                    |new: &&Ticket| shift.ticket(&new.id).is_some_and(|old| old.brief != new.brief);
                let edited = survey.tickets.iter().filter(is_edited);
                let edited: Vec<NodeId> =
                    edited.filter_map(|it| shift.begun.get(&it.id).copied()).collect();
                for node in edited {
                    self.node_mut(node).task.iter_mut().for_each(|task| task.is_outdated = true);
                }
                let shift = self.shift_mut(id)?;
                shift.note_survey(survey, now_ms);
                if !survey.tickets.is_empty() || !survey.withdrawn.is_empty() {
                    shift.sort_tickets();
                    let places = (0..shift.order.len()).collect();
                    self.find_ready(id, places)?;
                }
            }
            (Job::Poll { commit }, JobEnd::Polled { verdict, run }) => {
                for pushed in shift.pushed_mut(commit) {
                    (pushed.verdict, pushed.polled_ms) = (*verdict, Some(now_ms));
                    pushed.run = Some(run.clone());
                }
                shift.settle_pushes(|pushed| pushed.verdict == CiVerdict::Green);
            }
            (Job::Gate { stage: Stage::Base, .. }, JobEnd::Gated { .. }) if is_task => {}
            (Job::Gate { stage: Stage::Base, at: asked, .. }, JobEnd::Gated { at, run }) => {
                if asked.is_none() {
                    shift.tip.clone_from(&at.commit);
                }
                shift.note_bare_gate(at, run);
            }
            (Job::Gate { stage, .. }, JobEnd::Gated { at, run }) => {
                shift.note_gate(at, *stage, run)
            }
            (Job::Compose { tasks }, JobEnd::Composed(composed)) => {
                shift.note_batch(tasks, composed);
                for (task, why) in &composed.returned {
                    self.task_mut(*task)?.returned = Some(why.clone());
                }
            }
            (Job::Land { count }, JobEnd::Landed { notes }) => {
                shift.notes.extend_from_slice(notes);
                for (task, commit) in shift.note_landing(*count, now_ms).ok_or(misfit)? {
                    self.task_mut(task)?.commit = Some(commit);
                }
            }
            (Job::Land { .. }, JobEnd::Moved) => (shift.batch, shift.unsettled) = (None, None),
            (Job::Land { .. }, JobEnd::Blocked { reason, branch }) => {
                shift.batch.as_mut().ok_or(misfit)?.blocked =
                    Some((reason.clone(), branch.clone()));
                shift.unsettled = None;
            }
            _ if is_task => {}
            _ => return Err(misfit),
        }
        if is_task { self.end_task_job(id, end) } else { Ok(()) }
    }

    /// Notes which of the tickets at `places` could begin now, in the shift that `id` is part of.
    pub(super) fn find_ready(
        &mut self,
        id: NodeId,
        mut places: Vec<usize>,
    ) -> Result<(), Inconsistent> {
        if let Some((_, shift)) = self.shift(self.node(id)) {
            let is_over = |id: &String| {
                self.task_for(shift, id).is_some_and(|(node, _)| node.outcome.is_some())
            };
            places.retain(|&place| {
                let ticket = &shift.tickets[shift.order[place]];
                ticket.snag.is_none()
                    && ticket.after.iter().all(is_over)
                    && !shift.begun.contains_key(&ticket.id)
            });
        }
        self.shift_mut(id)?.ready.extend(places);
        Ok(())
    }
}

impl Node {
    /// A person may have mended anything since the last session, which had this ending.
    pub(super) fn resume_shift(&mut self, ending: Option<&Ending>, now_ms: u64) {
        let is_over = self.outcome.as_ref().is_some_and(|outcome| outcome.fatal().is_none());
        let Some(shift) = self.shift.as_deref_mut().filter(|_| !is_over) else { return };
        (shift.convened, shift.surveyed_ms, shift.parked_in_a_row) = (false, None, 0);
        (shift.aborted_at, shift.paused) = (None, None);
        if ending.is_some() {
            shift.forget_reds();
        }
        if shift.begun.is_empty() && shift.health != Health::Green {
            shift.health = Health::Unknown;
        } else if let Health::Red(_) = shift.health {
            shift.health = Health::Suspect;
        }
        for pushed in shift.pushed.iter_mut().filter(|pushed| pushed.verdict == CiVerdict::Red) {
            pushed.polled_ms = None;
        }
        if let Some(Ending::Failed { .. }) = ending {
            self.timer_ms = now_ms;
        }
    }
}

impl Shift {
    fn note_survey(&mut self, survey: &Survey, now_ms: u64) {
        if !survey.withdrawn.is_empty() {
            let gone: BTreeSet<&String> = survey.withdrawn.iter().collect();
            self.tickets.retain(|it| !gone.contains(&it.id) || self.begun.contains_key(&it.id));
            let begun = gone.into_iter().filter(|id| self.begun.contains_key(*id));
            self.withdrawn.extend(begun.cloned());
            let ids = self.tickets.iter().map(|ticket| ticket.id.clone());
            self.by_id = ids.zip(0..).collect();
        }
        for ticket in &survey.tickets {
            self.withdrawn.remove(&ticket.id);
            match self.by_id.get(&ticket.id) {
                Some(&index) => self.tickets[index] = ticket.clone(),
                None => {
                    self.by_id.insert(ticket.id.clone(), self.tickets.len());
                    self.tickets.push(ticket.clone());
                }
            }
        }
        survey.problems.iter().for_each(|problems| self.problems.clone_from(problems));
        survey.left.iter().for_each(|left| self.left.clone_from(left));
        // Nothing of ours lands while either holds, so a person has committed, perhaps a fix.
        if self.tip != survey.tip && !self.tip_in_doubt {
            if let Health::Red(_) = self.health {
                self.health = Health::Suspect;
            }
            self.settle_pushes(|pushed| pushed.verdict == CiVerdict::Red);
            self.tip.clone_from(&survey.tip);
        }
        self.surveyed_ms = Some(now_ms);
        self.batch.iter_mut().for_each(|batch| batch.blocked = None);
    }

    /// Leaves none of them ready.
    fn sort_tickets(&mut self) {
        self.order = in_order(&self.tickets);
        self.mender = self.tickets.iter().position(|ticket| ticket.mends_base);
        self.places = vec![0; self.order.len()];
        (self.ready, self.waiters) = Default::default();
        for (place, &index) in self.order.iter().enumerate() {
            self.places[index] = place;
            for id in &self.tickets[index].after {
                self.waiters.entry(id.clone()).or_default().push(place);
            }
        }
    }

    fn note_gate(&mut self, at: &Tip, stage: Stage, run: &Evidence) {
        if stage == Stage::Final {
            (self.tip, self.final_tip) = (at.commit.clone(), Some(at.clone()));
        }
        let key = (at.tree.clone(), self.terms.gate.clone(), stage);
        let record = match (self.reds.remove(&key), run.passed()) {
            (Some(GateRecord::Red { run: red, .. }), true) => {
                self.note_flaky(at, stage, Some(&red));
                GateRecord::Green
            }
            (_, true) => GateRecord::Green,
            (Some(GateRecord::Red { times, .. }), false) => {
                GateRecord::Red { times: times + 1, run: run.clone() }
            }
            (_, false) => GateRecord::Red { times: 1, run: run.clone() },
        };
        if record == GateRecord::Green {
            self.greens.insert(key);
        } else {
            self.reds.insert(key, record);
            // Only a pass that comes after the red shows that the machine is not to blame.
            self.batch.iter_mut().for_each(|batch| batch.vouched &= stage != Stage::Landing);
        }
    }

    fn note_bare_gate(&mut self, at: &Tip, run: &Evidence) {
        if run.passed() {
            if self.last_red_tip.take().is_some_and(|red| red == at.tree) {
                self.note_flaky(at, Stage::Base, None);
            }
            (self.health, self.was_green) = (Health::Green, true);
            self.batch.iter_mut().for_each(|batch| batch.vouched = batch.onto == *at);
        } else if self.health == Health::Suspect {
            // The target may have been mended since the batch was composed, so it gets another look.
            if let Some(batch) = self.batch.take().filter(|batch| batch.onto == *at) {
                self.tip = batch.from;
            }
            (self.health, self.stale) = (Health::Red(Box::new(run.clone())), true);
            self.last_red_tip = None;
            self.forget_reds();
        } else {
            (self.health, self.last_red_tip) = (Health::Suspect, Some(at.tree.clone()));
        }
    }

    fn note_flaky(&mut self, at: &Tip, stage: Stage, red: Option<&Evidence>) {
        self.flaky.insert(at.commit.clone());
        let (stage, commit) = (stage.name(), text::head(&at.commit, 12));
        let log = red.map(|run| format!("; the red log is {}", run.log.display()));
        self.notes.push(format!(
            "the gate is flaky: at the {stage} stage it failed on {commit}, and then passed{}",
            log.unwrap_or_default()
        ));
    }

    /// They may have been the machine's fault.
    pub(super) fn forget_reds(&mut self) {
        self.reds.clear();
    }

    fn note_batch(&mut self, tasks: &[NodeId], composed: &Composed) {
        let Composed { from, onto, pieces, .. } = composed.clone();
        let batch = Batch { from, onto, pieces, considered: tasks.to_vec(), ..Batch::default() };
        self.batch = Some(batch).filter(|batch| !batch.pieces.is_empty());
    }

    /// Gives each task that has landed, and its commit.
    fn note_landing(&mut self, count: usize, now_ms: u64) -> Option<Vec<(NodeId, String)>> {
        let batch = self.batch.as_mut()?;
        let tip = batch.pieces.get(count.checked_sub(1)?)?.tip.clone();
        let landed = batch.pieces.drain(..count).map(|it| (it.task, it.tip.commit)).collect();
        (batch.from, batch.vouched) = (tip.commit.clone(), false);
        self.tip.clone_from(&tip.commit);
        if self.terms.push && self.terms.ci.is_some() {
            self.pushed.push(Pushed {
                commit: tip.commit.clone(),
                verdict: CiVerdict::Pending,
                run: None,
                settled: false,
                since_ms: now_ms,
                polled_ms: None,
            });
        }
        batch.onto = tip;
        self.batch.take_if(|batch| batch.pieces.is_empty());
        (self.health, self.was_green) = (Health::Green, true);
        (self.unsettled, self.parked_in_a_row) = (None, 0);
        Some(landed)
    }

    fn pushed_mut<'a>(&'a mut self, commit: &'a str) -> impl Iterator<Item = &'a mut Pushed> {
        self.pushed[self.settled_pushes..].iter_mut().filter(move |pushed| pushed.commit == commit)
    }

    fn settle_pushes(&mut self, picks: impl Fn(&Pushed) -> bool) {
        let recent = &mut self.pushed[self.settled_pushes..];
        recent.iter_mut().for_each(|pushed| pushed.settled |= picks(pushed));
        self.settled_pushes += recent.iter().take_while(|pushed| pushed.settled).count();
    }
}
