//! Keeps a live run's digest in its file.

use std::time::{Duration, Instant};

use lanework_engine::State;
use lanework_runtime::{Error, Launch, Observer, Reader, Record, RunDir};

use super::{Answers, Digest, Tally, store};

const INTERVAL: Duration = Duration::from_secs(1);
/// The wait is at least this many times as long as storing took, which bounds its share of a run.
const IDLE_FACTOR: u32 = 200;
const MAX_INTERVAL: Duration = Duration::from_secs(20);

/// Stores what [`Overview::read`](crate::Overview::read) reads. Nothing that goes wrong here stops the run.
pub struct OverviewKeeper {
    dir: RunDir,
    launch: Launch,
    /// `None` if the run so far could not be read.
    tally: Option<Tally>,
    stored_cursor: u64,
    due: Instant,
}

impl OverviewKeeper {
    /// For a run that is owned, and whose session is about to begin.
    pub fn open(dir: &RunDir, launch: &Launch) -> OverviewKeeper {
        let tally = Reader::open(dir).and_then(|mut reader| match store::load(dir, &reader) {
            Some((digest, 0)) => Ok(Tally::after(digest)),
            _ => Tally::of(&mut reader),
        });
        let (dir, launch, tally) = (dir.clone(), launch.clone(), tally.ok());
        OverviewKeeper { dir, launch, tally, stored_cursor: 0, due: Instant::now() }
    }
}

impl Observer for OverviewKeeper {
    fn observe(&mut self, record: &Record, state: &State) {
        self.tally.iter_mut().for_each(|tally| tally.note(record, state));
    }

    fn publish(&mut self, state: &State) -> Result<(), Error> {
        let now = Instant::now();
        if let Some(tally) = self.tally.as_ref().filter(|it| it.cursor != self.stored_cursor)
            && (now >= self.due || state.ending().is_some())
        {
            store::save(&self.dir, &Digest::of(&self.launch, state, tally, &Answers::new()));
            self.stored_cursor = tally.cursor;
            self.due = now + (now.elapsed() * IDLE_FACTOR).clamp(INTERVAL, MAX_INTERVAL);
        }
        Ok(())
    }
}
