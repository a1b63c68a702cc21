//! Actions starting and ending.

use lanework_types::{Exit, Spend, Usd};
use lanework_workflow::template::value_of;
use serde_json::json;

use super::Inconsistent;
use crate::node::{Delivery, Latest, Rig};
use crate::{
    Action, ActionOutcome, Attempt, CallEnding, Change, Checkpoint, CheckpointKind, Flight, Moment,
    Node, NodeId, PrivateCopy, State, Turn, Verdict, Work,
};

impl State {
    /// Adds to what `id` and its holders have settled, and moves their live figure.
    pub(super) fn charge(&mut self, id: NodeId, settled: Spend, live_before: Usd, live_after: Usd) {
        let mut next = Some(id);
        while let Some(id) = next {
            let node = self.node_mut(id);
            node.settled += settled;
            node.live_usd = node.live_usd - live_before + live_after;
            next = node.parent;
        }
    }

    pub(super) fn take_off(&mut self, id: NodeId, action: &Action) -> Result<(), Inconsistent> {
        let since = self.now;
        self.open_mut(id)?;
        let casting = self.casting(self.node(id)).filter(|_| matches!(action, Action::Call(_)));
        let model = casting.map(|casting| casting.model.written.clone());
        let node = self.node_mut(id);
        node.work.model = model.or(node.work.model.take());
        if node.work.flight.is_some() {
            return Err(Inconsistent { node: id, problem: "already has an action in flight" });
        }
        node.work.flight = Some(Box::new(Flight {
            action: action.clone(),
            since,
            spend: Spend::default(),
            cancel: None,
            post: None,
            relayed: 0,
            queued_since_ms: None,
        }));
        node.work.flights += 1;
        node.work.restored &= !action.runs_programs();
        match action {
            Action::Rig => node.work.rig = Rig::Running,
            Action::Call(_) | Action::Command | Action::Write => {
                node.work.calls_started += 1;
                node.work.sentinels.wake();
                node.work.restored = false;
                let attempt = self.attempt_mut(id)?;
                if let Action::Call(turn) = action {
                    let is_new = attempt.again.take().is_none();
                    attempt.extensions += u32::from(is_new && matches!(turn, Turn::Extend(_)));
                    attempt.repairs += u32::from(is_new && matches!(turn, Turn::Repair { .. }));
                    attempt.last_turn = Some(turn.clone());
                }
                attempt.held_ms += attempt
                    .held_since_ms
                    .take()
                    .map_or(0, |held| since.clock_ms.saturating_sub(held));
                attempt.held_until_ms = None;
                attempt.latest = None;
            }
            Action::Fork { slot, .. } => {
                node.sharing_mut().slot = Some(*slot);
                self.slots.insert(*slot);
            }
            Action::Apply(_) => self.note_editor(id),
            Action::Job(job) => self.begin_job(id, job)?,
            _ => {}
        }
        self.trace_take_off(id, action);
        self.clean = None;
        Ok(())
    }

    pub(super) fn land(&mut self, id: NodeId, outcome: &ActionOutcome) -> Result<(), Inconsistent> {
        let flight = self.flight_mut(id)?.clone();
        let spend = match outcome {
            ActionOutcome::Called(call) => call.spend,
            _ => flight.spend,
        };
        self.charge(id, spend, flight.spend.usd, Usd::ZERO);
        self.note_posted_landing(id, &flight, outcome, spend);
        self.trace_landing(id, outcome);
        if let Some(model) =
            self.node(id).work.model.clone().filter(|_| matches!(flight.action, Action::Call(_)))
        {
            *self.settled_by_model.entry(model).or_default() += spend;
        }
        match (&flight.action, outcome) {
            (Action::Checkpoint(kind), ActionOutcome::Checkpointed(checkpoint)) => {
                if *kind != CheckpointKind::Start || self.head.is_none() {
                    self.head = Some(checkpoint.commit.clone());
                }
                self.clean = Some(checkpoint.clone());
                self.trace_checkpoint(id, *kind, checkpoint);
            }
            (_, ActionOutcome::Wrote { path }) => drop(self.written.insert(path.clone())),
            (Action::Seal, ActionOutcome::Sealed { .. })
            | (Action::Fork { .. }, ActionOutcome::Failed(_)) => {
                self.node_mut(id).sharing_mut().slot.take().map(|slot| self.slots.remove(&slot));
            }
            _ => {}
        }
        let took_ms = flight.worked_ms(self.now.clock_ms);
        match (&flight.action, outcome) {
            (Action::Call(_), ActionOutcome::Called(call)) => {
                self.note_crew_call(id, Some(call), took_ms)
            }
            (Action::Call(_), _) => self.note_crew_call(id, None, took_ms),
            _ => {}
        }
        let waited_ms = flight.queued_since_ms.map_or(0, |it| self.now.clock_ms.saturating_sub(it));
        let node = self.node_mut(id);
        node.work.attempt.iter_mut().for_each(|attempt| attempt.held_ms += waited_ms);
        node.work.flight = None;
        if let Action::Sentinels(action) = flight.action {
            return self.end_sentinel_action(id, action, outcome);
        }
        if let Action::Job(job) = &flight.action {
            node.task.iter_mut().for_each(|task| task.worked_ms += took_ms);
            return self.end_job(id, job, outcome);
        }
        let fits = match (&flight.action, outcome) {
            (Action::Call(_) | Action::Command | Action::Write, _) => {
                node.note_work(&flight, outcome, spend, took_ms)
            }
            (Action::Rig, _) => node.work.note_rig(outcome),
            (action, ActionOutcome::Failed(failure)) => {
                if let Action::Deliver { .. } = action {
                    node.work.delivery = Delivery::Failed;
                }
                node.work.fault = Some(failure.clone());
                Some(())
            }
            (action, _) => {
                node.work.note_chore(action, outcome).or_else(|| node.note_sharing(action, outcome))
            }
        };
        fits.ok_or(Inconsistent {
            node: id,
            problem: "has an outcome that does not fit its action",
        })
    }
}

impl Node {
    pub(super) fn begin_attempt(
        &mut self,
        started: Moment,
        from: &Option<Checkpoint>,
        afresh: bool,
    ) {
        self.gave = None;
        let work = &mut self.work;
        work.attempt = Some(Box::new(Attempt { started, ..Attempt::default() }));
        work.attempts += 1;
        work.last_good.clone_from(from);
        if work.reopened {
            work.retries = 0;
        }
        if afresh && (work.origin.is_none() || work.restored) {
            work.origin.clone_from(from);
        }
        if afresh {
            work.rig = Rig::Pending;
        }
        (work.retry_at_ms, work.reopened, work.asking) = (None, false, None);
    }

    /// The end of the call, the command or the writing that the step is there for.
    fn note_work(
        &mut self,
        flight: &Flight,
        outcome: &ActionOutcome,
        spend: Spend,
        took_ms: u64,
    ) -> Option<()> {
        let attempt = self.work.attempt.as_deref_mut()?;
        attempt.spend += spend;
        self.work.agent_ms += took_ms;
        let ended = |ending: &CallEnding| match ending {
            CallEnding::Success => Latest::Answered,
            CallEnding::Failed(failure) => Latest::CallFailed(failure.clone()),
            CallEnding::Cancelled => Latest::CallCutOff(flight.cancel),
        };
        let (latest, gave) = match outcome {
            ActionOutcome::Called(call) => {
                attempt.conversation = call.conversation.clone().or(attempt.conversation.take());
                attempt.context_exceeded |= call.context_exceeded;
                attempt.exit = call.exit;
                attempt.has_said_something |= call.spend.tokens.output > 0;
                let gave = json!({ "text": call.text, "result": call.result.as_ref().and_then(|result| result.as_ref().ok()) });
                match (&call.ending, &call.result) {
                    (CallEnding::Success, Some(Err(reason))) => {
                        (Latest::Misanswered(reason.clone()), Some(gave))
                    }
                    (ending, _) => (ended(ending), Some(gave)),
                }
            }
            ActionOutcome::Ran(ran) => {
                attempt.exit = Some(ran.exit);
                let exit = match ran.exit {
                    Exit::Code(code) => code,
                    Exit::Signal(signal) => signal.saturating_add(128),
                };
                let log = ran.log.to_string_lossy();
                (
                    ended(&ran.ending),
                    Some(
                        json!({ "exit": exit, "stdout": ran.stdout, "stderr": ran.stderr, "log": log }),
                    ),
                )
            }
            ActionOutcome::Wrote { path } => (Latest::Answered, Some(json!({ "path": path }))),
            ActionOutcome::Failed(failure) => (Latest::CallFailed(failure.clone()), None),
            ActionOutcome::Cancelled | ActionOutcome::Lost => (ended(&CallEnding::Cancelled), None),
            _ => return None,
        };
        self.work.calls_answered += u32::from(!matches!(latest, Latest::CallCutOff(_)));
        attempt.latest = Some(latest);
        self.gave = gave.as_ref().map(value_of);
        Some(())
    }

    fn note_sharing(&mut self, action: &Action, outcome: &ActionOutcome) -> Option<()> {
        let sharing = self.sharing_mut();
        match (action, outcome) {
            (&Action::Fork { slot, merges }, ActionOutcome::Forked { folder, base }) => {
                sharing.copy =
                    Some(PrivateCopy { slot, folder: folder.clone(), base: base.clone(), merges });
                sharing.sealed = None;
            }
            (Action::Seal, ActionOutcome::Sealed { tip, .. }) => {
                let copy = sharing.copy.take()?;
                sharing.sealed = copy.merges.then(|| Change { from: copy.base, to: tip.clone() });
            }
            (Action::Merge { .. }, ActionOutcome::Merged { change, conflicts }) => {
                sharing.unmerged.clear();
                sharing.unapplied = Some(change.clone());
                sharing.conflicts.extend_from_slice(conflicts);
            }
            (Action::Apply(_), ActionOutcome::Applied { conflicts }) => {
                sharing.unapplied = None;
                sharing.conflicts.extend_from_slice(conflicts);
            }
            (Action::Resolve(_), ActionOutcome::Resolved) => sharing.conflicts.clear(),
            _ => return None,
        }
        Some(())
    }
}

impl Work {
    fn note_rig(&mut self, outcome: &ActionOutcome) -> Option<()> {
        (self.rig, self.attempt.as_deref_mut()?.latest) = match outcome {
            ActionOutcome::Rigged { background } => {
                (Rig::Done { background: *background, checkpointed: false }, None)
            }
            ActionOutcome::Failed(failure) => {
                (Rig::Broken, Some(Latest::RigFailed(failure.clone())))
            }
            ActionOutcome::Cancelled | ActionOutcome::Lost => {
                (Rig::Broken, Some(Latest::RigCutOff))
            }
            _ => return None,
        };
        Some(())
    }

    fn note_chore(&mut self, action: &Action, outcome: &ActionOutcome) -> Option<()> {
        match (action, outcome) {
            (Action::Checkpoint(kind), ActionOutcome::Checkpointed(saved)) => {
                self.note_checkpoint(*kind, saved)?
            }
            (Action::Restore(_), ActionOutcome::Restored { .. }) => self.restored = true,
            (Action::Deliver { .. }, ActionOutcome::Delivered { .. }) => {
                self.delivery = Delivery::Done
            }
            (Action::Deliver { .. }, ActionOutcome::Cancelled | ActionOutcome::Lost) => {
                self.delivery = Delivery::CutOff
            }
            (Action::Archive, ActionOutcome::Archived { .. }) => self.archived = true,
            (_, ActionOutcome::Lost) => {}
            _ => return None,
        }
        Some(())
    }

    fn note_checkpoint(&mut self, kind: CheckpointKind, saved: &Checkpoint) -> Option<()> {
        match kind {
            CheckpointKind::Start => {}
            CheckpointKind::RigSetup => {
                if let Rig::Done { checkpointed, .. } = &mut self.rig {
                    *checkpointed = true;
                }
                self.last_good = Some(saved.clone());
            }
            CheckpointKind::Completed
            | CheckpointKind::Error
            | CheckpointKind::Exit
            | CheckpointKind::Skipped => {
                let attempt = self.attempt.as_deref_mut()?;
                attempt.checkpoint = Some(saved.clone());
                if attempt.verdict != Some(Verdict::Interrupted) {
                    self.last_good = Some(saved.clone());
                }
            }
        }
        Some(())
    }
}
