//! Changes to a run between two sessions.

use lanework_engine::{Event, Moment, NodeId, Rewind, Side, State, apply};

use super::put_back::Files;
use super::{Rollback, RolledBack, plan, point};
use crate::journal::Writer;
use crate::{Entry, Error, Launch, RunDir, Surroundings, losses, preflight};

/// A run that this process owns, with no process of its own left.
pub(crate) struct Amendment<'a> {
    pub(crate) around: &'a Surroundings,
    pub(crate) dir: &'a RunDir,
    pub(crate) launch: &'a Launch,
    pub(crate) state: &'a mut State,
    pub(crate) journal: &'a mut Writer,
}

impl Amendment<'_> {
    /// Nothing is journaled, and no file is changed, until all that could refuse it has been asked.
    pub(super) fn roll_back(
        &mut self,
        step: NodeId,
        side: Side,
        asked: &Rollback,
    ) -> Result<RolledBack, Error> {
        let cut = point::cut(self.state, step, side)?;
        if cut.rewind.undone.is_empty() && asked.errand.is_none() {
            return Ok(RolledBack::of(self.state, &cut.rewind));
        }
        let mut files = Files::open(self.around, self.dir, self.launch, self.state)?;
        let rewind = plan::complete(self.state, cut, &mut files, asked)?;
        drop(files);
        let outcome = self.begin(rewind)?;
        self.journal.commit()?;
        Ok(RolledBack { beside: self.finish_rollback()?, ..outcome })
    }

    /// Queues the fact that the run has gone back, after those that its last runtime owed.
    pub(super) fn begin(&mut self, rewind: Rewind) -> Result<RolledBack, Error> {
        self.write_off_losses()?;
        let outcome =
            RolledBack { saved: rewind.saved.clone(), ..RolledBack::of(self.state, &rewind) };
        self.record(Event::RolledBack(Box::new(rewind)))?;
        Ok(outcome)
    }

    /// Puts back the files of a rollback that has been journaled, if there is one.
    pub(crate) fn finish_rollback(&mut self) -> Result<Vec<String>, Error> {
        let Some(rewind) = self.state.unfinished_rewind() else { return Ok(Vec::new()) };
        let beside =
            Files::open(self.around, self.dir, self.launch, self.state)?.put_back(rewind)?;
        self.record(Event::FilesPutBack { beside: beside.clone() })?;
        self.journal.commit()?;
        Ok(beside)
    }

    pub(super) fn write_off_losses(&mut self) -> Result<(), Error> {
        let Amendment { around, dir, launch, state, .. } = &*self;
        let recover = |node: &_| preflight::recover_spend(around, dir, launch, state, node);
        losses::write_off(state, |_| true, recover)
            .into_iter()
            .try_for_each(|event| self.record(event))
    }

    pub(super) fn record(&mut self, event: Event) -> Result<(), Error> {
        let at = Moment { wall_ms: jiff::Timestamp::now().as_millisecond(), ..self.state.now() };
        apply(self.state, at, &event)?;
        self.journal.append(at, Entry::Event(event)).map(drop)
    }
}
