//! The thread of an outlet, and its view of the journal.

use std::io;
use std::ops::ControlFlow::{self, Break, Continue};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use lanework_engine::State;
use lanework_runtime::{Error, Reader, Record, RunDir};
use lanework_types::text;
use tokio::sync::{oneshot, watch};

use crate::Warn;
use crate::cursor::Cursor;

/// Records that are read between chances to be cut short.
const STRIDE: u64 = 2_000;
/// How long an outlet that is cut short gets to end its processes.
const TIDYING: Duration = Duration::from_secs(2);

pub(crate) type Work = Pin<Box<dyn Future<Output = ()>>>;

/// An outlet that has been asked for.
pub(crate) struct Planned {
    /// Names its cursor and its thread.
    pub(crate) name: &'static str,
    /// If it is new to the run, it sends what earlier sessions did as well.
    pub(crate) backfills: bool,
    /// Is called on its thread.
    pub(crate) work: Box<dyn FnOnce(Tail, Deadline) -> Work + Send>,
}

pub(crate) struct Outlet {
    /// Dropping it cuts the work short.
    carry_on: oneshot::Sender<()>,
    done: oneshot::Receiver<()>,
}

/// That no more will be published.
#[derive(Clone)]
pub(crate) struct Closing {
    /// What ended the session, if that is not in the journal.
    pub(crate) error: Option<String>,
}

/// What the dispatcher's side tells the outlets.
pub(crate) struct Signals {
    dir: RunDir,
    warn: Warn,
    published: Arc<AtomicU64>,
    closing: watch::Sender<Option<Closing>>,
}

impl Signals {
    pub(crate) fn new(dir: RunDir, warn: Warn) -> Signals {
        Signals { dir, warn, published: Arc::default(), closing: watch::Sender::new(None) }
    }

    pub(crate) fn dir(&self) -> &RunDir {
        &self.dir
    }

    pub(crate) fn publish(&self, seq: u64) {
        self.published.store(seq, Ordering::Release);
    }

    pub(crate) fn close(&self, error: Option<String>) {
        self.closing.send_replace(Some(Closing { error }));
    }
}

impl Planned {
    pub(crate) fn has_cursor(&self, dir: &RunDir) -> bool {
        dir.sent(self.name).exists()
    }

    /// `earlier` is the last record from before this process.
    pub(crate) fn start(self, signals: &Signals, earlier: u64) -> Option<Outlet> {
        let name = self.name;
        let refused = |cause| (signals.warn)(format!("the {name} cannot be set up: {cause}"));
        self.spawn(signals, earlier).map_err(refused).ok()
    }

    fn spawn(self, signals: &Signals, earlier: u64) -> io::Result<Outlet> {
        let Signals { dir, warn, published, closing } = signals;
        let cursor = Cursor::open(&dir.sent(self.name), if self.backfills { 0 } else { earlier })?;
        let (dir, warn, published) = (dir.clone(), warn.clone(), published.clone());
        let ((carry_on, cut_short), (is_done, done)) = (oneshot::channel(), oneshot::channel());
        let deadline = Deadline { closing: closing.subscribe(), cut_short };
        let closing = closing.subscribe();
        std::thread::Builder::new().name(self.name.into()).spawn(move || {
            match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => {
                    let tail =
                        Tail { dir, cursor, warn, published, closing, reader: None, read: 0 };
                    runtime.block_on((self.work)(tail, deadline));
                    // A look-up of a name cannot be cancelled.
                    runtime.shutdown_background();
                }
                Err(cause) => warn(format!("the {} cannot be set up: {cause}", self.name)),
            }
            let _ = is_done.send(());
        })?;
        Ok(Outlet { carry_on, done })
    }
}

/// Waits until each of `outlets` has met its own deadline, or else until `cut_short`.
pub(crate) async fn wait_for(outlets: Vec<Outlet>, cut_short: impl Future<Output = ()>) {
    let (carry_on, done): (Vec<_>, Vec<_>) =
        outlets.into_iter().map(|it| (it.carry_on, it.done)).unzip();
    let mut all_done = pin!(async {
        for done in done {
            let _ = done.await;
        }
    });
    tokio::select! {
        biased;
        () = &mut all_done => return,
        () = cut_short => drop(carry_on),
    }
    let _ = tokio::time::timeout(TIDYING, all_done).await;
}

/// When an outlet must give up.
pub(crate) struct Deadline {
    closing: watch::Receiver<Option<Closing>>,
    cut_short: oneshot::Receiver<()>,
}

impl Deadline {
    /// What `work` gives, unless it is cut short or is still going at `grace` after the closing.
    pub(crate) async fn bound<T>(
        mut self,
        grace: Duration,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let is_late = async {
            let _ = self.closing.wait_for(Option::is_some).await;
            tokio::time::sleep(grace).await;
        };
        tokio::select! {
            biased;
            result = work => Some(result),
            _ = &mut self.cut_short => None,
            () = is_late => None,
        }
    }
}

/// Reads what has been published, from the start, since a state is the fold of it all.
pub(crate) struct Tail {
    pub(crate) dir: RunDir,
    pub(crate) cursor: Cursor,
    pub(crate) warn: Warn,
    published: Arc<AtomicU64>,
    closing: watch::Receiver<Option<Closing>>,
    reader: Option<Reader>,
    read: u64,
}

impl Tail {
    /// Lets records gather for `interval`, or until the closing.
    pub(crate) async fn pause(&mut self, interval: Duration) -> Option<Closing> {
        let _ = tokio::time::timeout(interval, self.closing.wait_for(Option::is_some)).await;
        self.closing.borrow().clone()
    }

    /// Shows `visit` each record, until it breaks or there are no more.
    pub(crate) async fn read(
        &mut self,
        mut visit: impl FnMut(&Record, &State) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let published = self.published.load(Ordering::Acquire);
        while self.read < published {
            let reader = match &mut self.reader {
                Some(reader) => reader,
                none => none.insert(Reader::open(&self.dir)?),
            };
            let (goal, mut wants_more) = (published.min(self.read + STRIDE), true);
            reader.catch_up_while(|record, state| {
                (self.read, wants_more) = (record.seq, visit(record, state).is_continue());
                if wants_more && self.read < goal { Continue(()) } else { Break(()) }
            })?;
            if !wants_more || self.read < goal {
                break;
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// The number of the last record read.
    pub(crate) fn position(&self) -> u64 {
        self.read
    }

    /// As of that record.
    pub(crate) fn state(&self) -> Option<&State> {
        self.reader.as_ref().map(Reader::state)
    }
}

/// An error as part of a warning.
pub(crate) fn brief(error: impl ToString) -> String {
    text::one_line(&error.to_string(), 300)
}
