//! Keeps the files under `.hankweave` in step with the journal, and never ahead of it.

use std::time::{Duration, Instant};

use lanework_engine::{Event, State};
use lanework_runtime::{Entry, Error, Observer, Reader, Record, RunDir};
use tokio::sync::watch;

use crate::files::{self, EventLog, Meta, RuntimeLock};
use crate::socket::{self, Extent, Intent, Request, Socket};
use crate::translate::{Output, Translator};

const SAVE_INTERVAL: Duration = Duration::from_secs(1);
/// Saving the state takes at most one part in this many of the time.
const SAVE_SHARE: u32 = 20;
/// How many events are held in memory while catching up.
const REPLAY_BATCH: usize = 256;

pub(crate) type Visit<'a> = &'a mut dyn FnMut(&Record, &State) -> Result<(), Error>;
/// Shows every record of a run, each with the state just after it.
pub(crate) type Replay<'a> = &'a dyn Fn(&RunDir, Visit) -> Result<(), Error>;

fn from_journal(dir: &RunDir, visit: Visit) -> Result<(), Error> {
    Reader::open(dir)?.catch_up(visit)
}

/// Writes Hankweave's event log and state files for a live run.
pub struct Mirror {
    lock: RuntimeLock,
    replica: Replica,
    /// Tells the clients of a socket how long the event log is.
    feed: Option<watch::Sender<Extent>>,
}

impl Mirror {
    /// Brings the files up to date with the journal. The caller must own the run.
    pub fn open(dir: &RunDir) -> Result<Mirror, Error> {
        Mirror::open_from(dir, None, &from_journal)
    }

    /// The same, with the events going to the clients of `socket` as well.
    pub fn open_for(dir: &RunDir, socket: &Socket) -> Result<Mirror, Error> {
        let mut mirror = Mirror::open_from(dir, Some(socket.port()), &from_journal)?;
        mirror.feed = Some(socket.feed());
        mirror.broadcast();
        Ok(mirror)
    }

    /// Takes in what was journaled outside a session.
    pub fn catch_up(&mut self) -> Result<(), Error> {
        self.replica = Replica::catch_up(&self.replica.dir, &from_journal)?;
        self.broadcast();
        Ok(())
    }

    /// Keeps `runtime.lock` fresh outside a session.
    pub fn keep_alive(&mut self) -> Result<(), Error> {
        self.lock.refresh(None, Instant::now())
    }

    /// Answers `request`, or says what is to be done about it. `state` is the journal's.
    pub fn interpret(&self, request: &Request, state: &State) -> Option<Intent> {
        let Replica { translator, log, .. } = &self.replica;
        socket::interpret(request, translator, state, log.extent().length)
    }

    fn broadcast(&self) {
        let Some(feed) = &self.feed else { return };
        let now = self.replica.log.extent();
        feed.send_if_modified(|told| std::mem::replace(told, now).length != told.length);
    }

    /// Leaves the files exact, however the session ended, and removes `runtime.lock`. The caller
    /// must still own the run.
    pub fn close(self) -> Result<(), Error> {
        self.close_from(&from_journal)
    }

    pub(crate) fn open_from(
        dir: &RunDir,
        port: Option<u16>,
        replay: Replay,
    ) -> Result<Mirror, Error> {
        files::create_dir(&dir.archives())?;
        files::create_dir(&dir.hankweave())?;
        let lock = RuntimeLock::take(dir, port)?;
        match Replica::catch_up(dir, replay) {
            Ok(replica) => Ok(Mirror { lock, replica, feed: None }),
            Err(error) => {
                // The error that matters is the first one.
                let _ = lock.release();
                Err(error)
            }
        }
    }

    pub(crate) fn close_from(self, replay: Replay) -> Result<(), Error> {
        let Mirror { lock, mut replica, .. } = self;
        // What was observed but not published may or may not have reached the journal.
        let saved = if replica.unpublished {
            Replica::catch_up(&replica.dir, replay).map(drop)
        } else {
            replica.save()
        };
        saved.and(lock.release())
    }

    pub(crate) fn publish_at(&mut self, state: &State, now: Instant) -> Result<(), Error> {
        let Mirror { lock, replica, .. } = self;
        replica.flush()?;
        replica.meta.save(&replica.dir)?;
        lock.refresh(replica.translator.history().current().map(|run| &run.run_id[..]), now)?;
        if now >= replica.next_save || state.ending().is_some() || state.is_idle() {
            replica.save()?;
        }
        self.broadcast();
        Ok(())
    }
}

impl Observer for Mirror {
    fn observe(&mut self, record: &Record, state: &State) {
        self.replica.observe(record, state);
    }

    fn publish(&mut self, state: &State) -> Result<(), Error> {
        self.publish_at(state, Instant::now())
    }
}

/// The translation of a run, and how much of it is on disk.
struct Replica {
    dir: RunDir,
    translator: Translator,
    meta: Meta,
    log: EventLog,
    pending: Output,
    unpublished: bool,
    /// How many runs have their folder.
    folders: usize,
    state_unsaved: bool,
    /// How many edits the archive manifest holds, if it was written.
    archives_saved: Option<u64>,
    next_save: Instant,
}

impl Replica {
    fn catch_up(dir: &RunDir, replay: Replay) -> Result<Replica, Error> {
        let mut replica = Replica {
            dir: dir.clone(),
            translator: Translator::default(),
            meta: Meta::default(),
            log: EventLog::open(dir)?,
            pending: Output::default(),
            unpublished: false,
            folders: 0,
            state_unsaved: true,
            archives_saved: None,
            next_save: Instant::now(),
        };
        let mut last_seq = 0;
        replay(dir, &mut |record, state| {
            last_seq = record.seq;
            replica.observe(record, state);
            if replica.pending.events.len() >= REPLAY_BATCH { replica.flush() } else { Ok(()) }
        })?;
        // The journal was replaced by an older one, so the log's ids are about to be used again.
        if replica.log.goes_past(last_seq) {
            replica.log.set_aside()?;
            return Replica::catch_up(dir, replay);
        }
        replica.flush()?;
        replica.meta.save(dir)?;
        replica.save()?;
        Ok(replica)
    }

    fn observe(&mut self, record: &Record, state: &State) {
        self.translator.translate(record, state, &mut self.pending);
        self.meta.observe(record);
        self.unpublished = true;
        self.state_unsaved |= !matches!(record.entry, Entry::Event(Event::Tick));
    }

    /// Writes what only ever grows: events, run folders and agent logs.
    fn flush(&mut self) -> Result<(), Error> {
        for run in &self.translator.history().runs[self.folders..] {
            files::create_dir(&self.dir.root().join(&run.run_folder))?;
            self.folders += 1;
        }
        self.pending.logs.iter().try_for_each(|log| files::link(&self.dir, log))?;
        self.log.append(&self.pending.events)?;
        (self.pending, self.unpublished) = (Output::default(), false);
        Ok(())
    }

    /// Writes the files whose size grows with the run.
    fn save(&mut self) -> Result<(), Error> {
        if !self.state_unsaved {
            return Ok(());
        }
        let (began, folder) = (Instant::now(), self.dir.hankweave());
        let history = self.translator.history();
        if self.archives_saved != Some(history.manifest_edits) {
            files::replace(&folder.join("archive-manifest.json"), &history.archive_manifest())?;
            self.archives_saved = Some(history.manifest_edits);
        }
        let path = folder.join("state.json");
        files::back_up(&path)?;
        files::replace(&path, &self.translator.state_file())?;
        self.state_unsaved = false;
        self.next_save = began + SAVE_INTERVAL.max(began.elapsed() * SAVE_SHARE);
        Ok(())
    }
}
