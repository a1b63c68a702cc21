//! What a step's sentinels have done.

use lanework_types::Usd;

use super::Inconsistent;
use crate::node::Latest;
use crate::sentinels::{Objection, Stage};
use crate::{ActionOutcome, NodeId, SentinelAction, SentinelFact, State};

impl State {
    pub(super) fn note_sentinel(
        &mut self,
        id: NodeId,
        sentinel: &str,
        fact: &SentinelFact,
    ) -> Result<(), Inconsistent> {
        let now_ms = self.now.clock_ms;
        let node = self.open_mut(id)?;
        match fact {
            SentinelFact::Calling { model, estimate } => {
                node.work.sentinels.calls.insert(sentinel.to_owned(), (model.clone(), *estimate));
            }
            SentinelFact::Paid(spend) => {
                if let Some((model, _)) = node.work.sentinels.calls.remove(sentinel) {
                    *self.settled_by_model.entry(model).or_default() += *spend;
                    self.charge(id, *spend, Usd::ZERO, Usd::ZERO);
                }
            }
            SentinelFact::Refused | SentinelFact::Missed => self.note_missed(id, Some(sentinel)),
            SentinelFact::Objected { words, asks } => {
                let standing = &mut self.attempt_mut(id)?.objection;
                // The first stands, unless a stop comes after a question.
                if standing.as_ref().is_none_or(|standing| standing.asks && !asks) {
                    let (sentinel, words) = (sentinel.to_owned(), words.clone());
                    *standing = Some(Objection { sentinel, words, asks: *asks });
                }
            }
            SentinelFact::Overruled => {
                // It gave up its place among the agents while it waited.
                node.admitted = false;
                node.work.sentinels.overruled += 1;
                let asked_ms = node.work.asking.take().map_or(now_ms, |it| it.since.clock_ms);
                let attempt = self.attempt_mut(id)?;
                (attempt.objection, attempt.missed_by) = (None, None);
                // The wait is no part of its timeout.
                attempt.held_ms += now_ms.saturating_sub(asked_ms);
            }
        }
        Ok(())
    }

    pub(super) fn end_sentinel_action(
        &mut self,
        id: NodeId,
        action: SentinelAction,
        outcome: &ActionOutcome,
    ) -> Result<(), Inconsistent> {
        match (action, outcome) {
            (SentinelAction::Load, ActionOutcome::Failed(failure)) => {
                self.attempt_mut(id)?.latest = Some(Latest::RigFailed(failure.clone()));
            }
            (_, ActionOutcome::Watched) => {}
            _ => self.cut_sentinels_off(id),
        }
        self.node_mut(id).work.sentinels.stage = match action {
            SentinelAction::Load => Stage::Watching,
            SentinelAction::Drain => Stage::Drained,
            SentinelAction::Unload => Stage::Unloaded,
        };
        Ok(())
    }

    /// Sentinels end with their session.
    pub(super) fn lose_sentinels(&mut self, id: NodeId) {
        self.cut_sentinels_off(id);
        self.node_mut(id).work.sentinels.stage = Stage::Unloaded;
    }

    fn cut_sentinels_off(&mut self, id: NodeId) {
        let work = &self.node(id).work;
        let has_worked = work.attempt.as_ref().is_some_and(|attempt| attempt.latest.is_some());
        if work.sentinels.stage == Stage::Watching && has_worked {
            self.note_missed(id, None);
        }
    }

    /// Events have got past `only` that sentinel, or past all. It matters for one that can act.
    fn note_missed(&mut self, id: NodeId, only: Option<&str>) {
        let agent = self.step(self.node(id)).and_then(|step| step.agent());
        let guard = agent
            .into_iter()
            .flat_map(|agent| &agent.sentinels)
            .find(|sentinel| sentinel.acts() && only.is_none_or(|only| only == sentinel.id))
            .map(|guard| guard.id.clone());
        if let (Some(guard), Some(attempt)) = (guard, &mut self.node_mut(id).work.attempt) {
            attempt.missed_by = Some(guard);
        }
    }
}
