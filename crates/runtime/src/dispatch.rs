//! The one loop that changes a run: decide, journal, act, and journal what came of it.

mod clock;
mod runner;
mod sentinels;
mod steering;

use std::collections::HashMap;
use std::time::Duration;

use lanework_engine::{
    Action, ActionOutcome, Effect, Event, Halt, Journal, NodeId, Session, Settled, State, apply,
    settle,
};
use lanework_types::{Failure, FailureKind};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{self, JoinError, JoinSet};
use tokio::time::{Instant, MissedTickBehavior};
use tokio_util::sync::CancellationToken;

use self::clock::Clock;
pub use self::runner::Runner;
use self::steering::Given;
pub use self::steering::Helm;
use crate::actions::{Executor, Link};
use crate::opening::Owned;
use crate::tasks::{changes_team_files, write_closeout, write_team_files};
use crate::{Entry, Error, Record, Status, losses};

/// How long activity may wait to be written, observers to be refreshed and the inbox to be read.
const BEAT: Duration = Duration::from_millis(200);
/// The most running time that a crash can take off the run's clock.
const HEARTBEAT_MS: u64 = 5_000;
/// Entries waiting for the dispatcher. A chatty agent is held back beyond this.
const BACKLOG: usize = 64;
/// How long cancelled actions get to wind down when the run cannot be recorded any more.
const ABANDON_GRACE: Duration = Duration::from_secs(4);

/// A view that follows a live run.
pub trait Observer {
    /// Takes note of a record, with the state just after it. It may yet be lost in a crash.
    fn observe(&mut self, record: &Record, state: &State);

    /// Everything observed is now in the journal, and may be shown. This is also called several
    /// times a second while nothing happens. An error stops the run.
    fn publish(&mut self, state: &State) -> Result<(), Error>;
}

struct Dispatcher<'a, 'o> {
    run: Owned,
    executor: Executor,
    observers: &'a mut [&'o mut dyn Observer],
    clock: Clock,
    sender: mpsc::Sender<Entry>,
    reports: mpsc::Receiver<Entry>,
    halts: mpsc::UnboundedReceiver<Halt>,
    orders: mpsc::UnboundedReceiver<Given>,
    tasks: JoinSet<ActionOutcome>,
    flights: HashMap<task::Id, Flying>,
    /// Sentinels' calls and orders, whose askers go on once they are in the journal.
    grants: Vec<oneshot::Sender<()>>,
    has_team_news: bool,
}

struct Flying {
    node: NodeId,
    cancel: CancellationToken,
    /// Set when dropping its task ends it at once.
    abort: Option<task::AbortHandle>,
}

impl Journal for Dispatcher<'_, '_> {
    type Error = Error;

    fn state(&self) -> &State {
        &self.run.state
    }

    fn record_event(&mut self, event: Event) -> Result<(), Error> {
        self.record(Entry::Event(event))
    }
}

impl Dispatcher<'_, '_> {
    async fn serve(&mut self, session: Session) -> Result<(), Error> {
        self.take_over(session)?;
        let mut beat = tokio::time::interval_at(Instant::now() + BEAT, BEAT);
        beat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut wake_ms = None;
        loop {
            if self.run.journal.is_due() {
                wake_ms = self.advance().await?;
            }
            if self.run.state.ending().is_some() {
                return Ok(());
            }
            // Lets signals and timers in even when there is never anything to wait for.
            task::yield_now().await;
            // In order of urgency, so that a flood of activity cannot starve the rest.
            tokio::select! {
                biased;
                Some(halt) = self.halts.recv() => self.halt(halt)?,
                Some(given) = self.orders.recv() => self.obey(given)?,
                Some(joined) = self.tasks.join_next_with_id() => self.land(joined)?,
                _ = beat.tick() => self.beat()?,
                () = self.clock.reaches(wake_ms) => self.record_event(Event::Tick)?,
                Some(permit) = self.executor.sentinels.wanted_permits.recv() => self.consider(permit)?,
                Some(entry) = self.reports.recv() => self.record(entry)?,
            }
            self.take_reports()?;
        }
    }

    /// Settles what the last runtime left in flight, and opens a session.
    fn take_over(&mut self, session: Session) -> Result<(), Error> {
        let state = &self.run.state;
        let flights =
            state.flights().filter(|(node, it)| self.executor.rejoins(state, node, &it.action));
        let rejoined: Vec<_> = flights.map(|(node, flight)| (node.id, flight.clone())).collect();
        let recover = |node: &_| self.executor.recover_spend(state, node);
        let is_lost = |id| rejoined.iter().all(|(own, _)| *own != id);
        for event in losses::write_off(state, is_lost, recover) {
            self.record_event(event)?;
        }
        std::mem::take(&mut self.run.changes)
            .into_iter()
            .try_for_each(|entry| self.record(entry))?;
        self.record_event(Event::SessionStarted(session))?;
        for (node, flight) in rejoined {
            self.start(node, &flight.action);
            flight.cancel.inspect(|_| self.cancel(node));
        }
        while let Ok(given) = self.orders.try_recv() {
            self.obey(given)?;
        }
        self.read_inbox()
    }

    fn recover_spend(&mut self, id: NodeId) -> Result<(), Error> {
        let state = &self.run.state;
        let late = losses::late_spend(state.node(id), |it| self.executor.recover_spend(state, it));
        late.map_or(Ok(()), |event| self.record_event(event))
    }

    fn read_inbox(&mut self) -> Result<(), Error> {
        for (letter, is_new) in self.run.journal.collect_letters()? {
            letter
                .event(&self.run.state, is_new)
                .into_iter()
                .try_for_each(|event| self.record_event(event))?;
        }
        Ok(())
    }

    /// Makes every move that the engine has, and says when it next wants the time.
    async fn advance(&mut self) -> Result<Option<u64>, Error> {
        let Settled { effects, wake_ms } = settle(self)?;
        // First, since no later session would write them for a run that is done.
        let written = self.write_views();
        self.commit()?;
        written?;
        if self.run.launch.is_rehearsal() {
            self.executor.report_progress(&self.run.state);
        }
        for effect in effects {
            match effect {
                Effect::Start { node, action } => self.start(node, &action),
                Effect::Cancel { node, .. } => self.cancel(node),
                Effect::Record(Event::Ended { node, .. }) => {
                    self.executor.end_background(Some(node)).await
                }
                Effect::Record(_) | Effect::WakeAt { .. } => {}
            }
        }
        Ok(wake_ms)
    }

    /// Brings the files that are views of a run's tasks up to date.
    fn write_views(&mut self) -> Result<(), Error> {
        let Owned { dir, launch, state, .. } = &self.run;
        if std::mem::take(&mut self.has_team_news) {
            write_team_files(state)?;
        }
        if state.ending().is_none() || state.shifts().next().is_none() {
            return Ok(());
        }
        write_closeout(state, &Status::of(dir, launch, state, false))
    }

    fn start(&mut self, node: NodeId, action: &Action) {
        let cancel = CancellationToken::new();
        let link = Link { node, sender: self.sender.clone(), cancel: cancel.clone() };
        let task = self.tasks.spawn(self.executor.perform(&self.run.state, action, link));
        self.flights.insert(
            task.id(),
            Flying { node, cancel, abort: action.runs_programs().then_some(task) },
        );
    }

    fn cancel(&self, node: NodeId) {
        let flights = self.flights.values().filter(|flying| flying.node == node);
        flights.for_each(|flying| flying.cancel.cancel());
    }

    fn land(&mut self, joined: Result<(task::Id, ActionOutcome), JoinError>) -> Result<(), Error> {
        let ended_itself = joined.is_ok();
        let (id, outcome) = joined.unwrap_or_else(|error| match error.is_cancelled() {
            true => (error.id(), ActionOutcome::Cancelled),
            false => (
                error.id(),
                ActionOutcome::Failed(Failure::fatal(
                    FailureKind::Runtime,
                    format!("a bug in lanework: {error}"),
                )),
            ),
        });
        // An action's reports come before its outcome.
        self.take_reports()?;
        let Some(Flying { node, .. }) = self.flights.remove(&id) else { return Ok(()) };
        if !ended_itself {
            self.recover_spend(node)?;
        }
        self.write_off_sentinel_calls(node)?;
        self.record_event(Event::ActionEnded { node, outcome })
    }

    /// Records what running actions have reported so far, so that one sync serves it all.
    fn take_reports(&mut self) -> Result<(), Error> {
        for _ in 0..self.reports.len() {
            self.reports.try_recv().into_iter().try_for_each(|entry| self.record(entry))?;
        }
        Ok(())
    }

    fn halt(&mut self, halt: Halt) -> Result<(), Error> {
        if !self.run.state.halt().is_some_and(Halt::is_hard) {
            return self.record_event(Event::HaltRequested(halt));
        }
        self.flights
            .values()
            .filter_map(|flying| flying.abort.as_ref())
            .for_each(task::AbortHandle::abort);
        Ok(())
    }

    fn beat(&mut self) -> Result<(), Error> {
        self.read_inbox()?;
        if self.clock.now().clock_ms >= self.run.state.now().clock_ms + HEARTBEAT_MS {
            self.record_event(Event::Tick)?;
        }
        // Facts are committed along with the decisions that follow from them.
        if !self.run.journal.is_due() {
            self.commit()?;
            self.executor.tidy(&self.run.state, &self.sender);
        }
        Ok(())
    }

    fn record(&mut self, entry: Entry) -> Result<(), Error> {
        let at = self.clock.now();
        if let Entry::Event(event) = &entry {
            apply(&mut self.run.state, at, event)?;
            self.has_team_news |= changes_team_files(event);
            if self.clock.stands != self.run.state.is_idle() {
                self.clock = Clock::from(at.clock_ms, !self.clock.stands);
            }
        }
        let record = self.run.journal.append(at, entry)?;
        self.executor.sentinels.observe(&record, &self.run.state);
        self.observers.iter_mut().for_each(|observer| observer.observe(&record, &self.run.state));
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.run.journal.commit()?;
        self.run.journal.advance_bookmark(&self.run.launch, &self.run.state);
        self.grants.drain(..).for_each(|grant| grant.send(()).unwrap_or_default());
        self.observers.iter_mut().try_for_each(|observer| observer.publish(&self.run.state))
    }

    /// Actions are still in flight only after an error. The next session finds them lost, and
    /// recovers their spend from the harness's files.
    async fn wind_down(&mut self, is_journaled: bool) {
        self.reports.close();
        self.flights.values().for_each(|flying| flying.cancel.cancel());
        let _ = tokio::time::timeout(ABANDON_GRACE, async {
            while self.tasks.join_next().await.is_some() {}
        })
        .await;
        self.tasks.shutdown().await;
        self.executor.shutdown(is_journaled.then_some(&self.run.state)).await;
    }
}
