//! Tells the world about a run: notices to a command and a webhook, and traces to a collector.
//!
//! Each of those is an *outlet*, with a thread that reads the journal behind the dispatcher and a
//! cursor that says how far it has sent. So the journal is the only queue: nothing goes out before it
//! is a fact, a stalled outlet costs the run nothing, and what one session could not send, the next
//! does. With no outlet there is no thread and no file.

mod cursor;
mod http;
mod notices;
mod outlet;
mod traces;

use std::sync::Arc;

use lanework_engine::State;
use lanework_runtime::{Error, Launch, Observer, Record, RunDir, Surroundings};

pub use self::notices::Recipients;
use self::outlet::{Outlet, Planned, Signals};

/// Takes a sentence about something that could not be sent. It is called from other threads.
pub type Warn = Arc<dyn Fn(String) + Send + Sync>;

/// Follows one run for as long as this process has it, through any number of sessions.
pub struct Herald {
    planned: Vec<Planned>,
    started: Vec<Outlet>,
    signals: Signals,
    observed: u64,
}

impl Herald {
    /// `recipients` are those [in force](Recipients::in_force). Traces go where `around` says.
    pub fn new(
        around: &Surroundings,
        dir: &RunDir,
        launch: &Launch,
        recipients: &Recipients,
        warn: Warn,
    ) -> Herald {
        let mut planned = Vec::new();
        if !launch.flags.is_replay() {
            planned.extend(notices::plan(around, launch, recipients));
            planned.extend(traces::plan(around, &warn));
        }
        let signals = Signals::new(dir.clone(), warn);
        Herald { planned, started: Vec::new(), signals, observed: 0 }
    }

    /// Sends what is left, and the `error` that ended the session if one did. Returns once that is
    /// done, each outlet's time is up or `cut_short` is ready, with nothing left running.
    pub async fn finish(mut self, error: Option<&Error>, cut_short: impl Future<Output = ()>) {
        // There was no session, but a crash may have come between the last one's end and its notice.
        if !self.planned.is_empty() {
            self.planned.retain(|planned| planned.has_cursor(self.signals.dir()));
            self.start(0);
            self.signals.publish(u64::MAX);
        }
        self.signals.close(error.map(Error::in_full));
        outlet::wait_for(self.started, cut_short).await;
    }

    fn start(&mut self, earlier: u64) {
        let started = self.planned.drain(..).filter_map(|it| it.start(&self.signals, earlier));
        self.started.extend(started);
    }
}

impl Observer for Herald {
    fn observe(&mut self, record: &Record, _: &State) {
        if !self.planned.is_empty() {
            self.start(record.seq - 1);
        }
        self.observed = record.seq;
    }

    fn publish(&mut self, _: &State) -> Result<(), Error> {
        self.signals.publish(self.observed);
        Ok(())
    }
}
