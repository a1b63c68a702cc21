use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lanework_engine::{Event, Moment, State};
use rusqlite::{Connection, TransactionBehavior, params};
use rustix::process::{Signal, getpid, kill_process};

use super::{
    APPLICATION_ID, Entry, FORMAT_VERSION, Letter, Record, SCHEMA, Tip, bookmark, checksum, failed,
    head_file, inbox,
};
use crate::{Error, Launch, RunDir, Surroundings, files};

/// Disk space that is given back when the disk fills, so that paid work can still be recorded.
const RESERVE_BYTES: usize = 512 * 1024;

/// The only writer of a journal. Its owner holds the run's lock.
pub(crate) struct Writer {
    connection: Connection,
    path: PathBuf,
    head: File,
    tip: Tip,
    pending: Vec<Row>,
    pending_bytes: usize,
    /// Something is queued that a decision may follow from.
    is_urgent: bool,
    letters_read: i64,
    crash: Option<Crash>,
}

struct Row {
    seq: u64,
    at: Moment,
    body: String,
    /// Only facts have one.
    checksum: Option<i64>,
}

impl Writer {
    /// Starts an empty journal, over whatever an unfinished creation left.
    pub(crate) fn create(dir: &RunDir, around: &Surroundings) -> Result<Writer, Error> {
        let path = dir.journal();
        for extension in ["bookmark", "head", "db-wal", "db-shm", "db"] {
            files::remove(&path.with_extension(extension))?;
        }
        let writer = Writer::open(dir, Tip::default(), around)?;
        let stamp = format!(
            "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
        );
        // The first commit syncs the tables too.
        let tables = format!(
            "PRAGMA synchronous = NORMAL; BEGIN; {stamp} {SCHEMA} COMMIT; PRAGMA synchronous = FULL;"
        );
        writer.connection.execute_batch(&tables).map_err(failed("write", &path))?;
        Ok(writer)
    }

    pub(crate) fn open(dir: &RunDir, mut tip: Tip, around: &Surroundings) -> Result<Writer, Error> {
        bookmark::identify_build();
        let path = dir.journal();
        let connect = || {
            let connection = Connection::open(&path)?;
            connection.busy_timeout(Duration::from_secs(10))?;
            // On macOS, a plain sync stops at the drive's cache.
            connection.pragma_update(None, "fullfsync", true)?;
            if tip.seq == 0 {
                // A new file has nothing to roll back to, so it is spared those three syncs.
                connection.execute_batch("PRAGMA journal_mode = OFF")?;
            }
            connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")?;
            // It only appends, so it never goes back to any but the last pages of each table.
            connection.pragma_update(None, "cache_size", 64)?;
            Ok(connection)
        };
        let connection = connect().map_err(failed("write", &path))?;
        if tip.seq > 0 {
            let last =
                connection.query_row("SELECT ifnull(max(seq), 0) FROM activity", [], |row| {
                    row.get::<_, i64>(0)
                });
            tip.seq = tip.seq.max(last.map_err(failed("read", &path))?.cast_unsigned());
        }
        let head_path = head_file(&path);
        let head = File::options().create(true).truncate(false).write(true).open(&head_path);
        let head = head.map_err(Error::io("open", &head_path))?;
        let reserve = reserve_file(&path);
        fs::write(&reserve, vec![0; RESERVE_BYTES]).map_err(|error| {
            let _ = fs::remove_file(&reserve);
            Error::io("write", &reserve)(error)
        })?;
        Ok(Writer {
            connection,
            path,
            head,
            tip,
            pending: Vec::new(),
            pending_bytes: 0,
            is_urgent: false,
            letters_read: 0,
            crash: Crash::asked(around),
        })
    }

    /// Numbers an entry and queues it for the next [`commit`](Self::commit).
    pub(crate) fn append(&mut self, at: Moment, entry: Entry) -> Result<Record, Error> {
        let body = serde_json::to_string(&entry)
            .map_err(|error| Error::io("write", &self.path)(error.into()))?;
        let seq = self.tip.seq + 1;
        let is_fact = !matches!(entry, Entry::Activity { .. });
        let checksum = is_fact.then(|| checksum(self.tip.checksum, seq, at, &body));
        self.tip.pass(seq, checksum);
        self.is_urgent |= is_fact
            && !matches!(
                entry,
                Entry::Event(Event::ConversationOpened { .. } | Event::Briefed { .. })
            );
        self.pending_bytes += body.len();
        self.pending.push(Row { seq, at, body, checksum });
        Ok(Record { seq, at, entry })
    }

    /// The letters not read before, each with whether it was posted in this writer's time.
    pub(crate) fn collect_letters(&mut self) -> Result<Vec<(Letter, bool)>, Error> {
        let letters =
            inbox::read(&self.connection, self.letters_read).map_err(failed("read", &self.path))?;
        self.letters_read = letters.last().map_or(self.letters_read, |(id, _)| *id);
        Ok(letters.into_iter().map(|(id, letter)| (letter, id > self.tip.old_letters)).collect())
    }

    /// Whether something is queued that should not wait for more activity to join it.
    pub(crate) fn is_due(&self) -> bool {
        self.pending_bytes > 1 << 20 || self.is_urgent
    }

    /// Writes and syncs all that is queued, or none of it.
    ///
    /// On a full disk this is an error even if the reserve made room: the run must stop.
    pub(crate) fn commit(&mut self) -> Result<(), Error> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let last_fact = self.pending.iter().rfind(|row| row.checksum.is_some()).map(|row| row.seq);
        self.crash_point(last_fact.is_some());
        if let Err(cause) = self.insert_pending() {
            let _ = fs::remove_file(reserve_file(&self.path));
            let _ = self.insert_pending();
            return Err(failed("write", &self.path)(cause));
        }
        if let Some(seq) = last_fact {
            let number = format!("{seq:020}\n");
            self.head
                .write_all_at(number.as_bytes(), 0)
                .map_err(Error::io("write", &head_file(&self.path)))?;
        }
        self.crash_point(last_fact.is_some());
        Ok(())
    }

    /// For just after a [`commit`](Self::commit), with the fold of all that has been written.
    pub(crate) fn advance_bookmark(&mut self, launch: &Launch, state: &State) {
        bookmark::advance(&self.path, &mut self.tip, launch, state, state.ending().is_some());
    }

    fn insert_pending(&mut self) -> rusqlite::Result<()> {
        let transaction =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for Row { seq, at, body, checksum } in &self.pending {
            let (seq, clock_ms) = (seq.cast_signed(), at.clock_ms.cast_signed());
            match checksum {
                Some(checksum) => transaction
                    .prepare_cached("INSERT INTO facts VALUES (?1, ?2, ?3, ?4, ?5)")?
                    .execute(params![seq, at.wall_ms, clock_ms, body, checksum])?,
                None => transaction
                    .prepare_cached("INSERT INTO activity VALUES (?1, ?2, ?3, ?4)")?
                    .execute(params![seq, at.wall_ms, clock_ms, body])?,
            };
        }
        transaction.commit()?;
        self.pending.clear();
        (self.pending_bytes, self.is_urgent) = (0, false);
        Ok(())
    }

    fn crash_point(&mut self, counts: bool) {
        if let Some(crash) = self.crash.as_mut().filter(|_| counts) {
            crash.pass();
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = fs::remove_file(reserve_file(&self.path));
    }
}

fn reserve_file(journal: &Path) -> PathBuf {
    journal.with_extension("reserve")
}

/// `LANEWORK_CRASH_AT=N` has the runtime SIGKILL itself at its Nth crash point, to test recovery.
/// There is one just before and one just after each write of facts.
struct Crash {
    points_left: u64,
}

impl Crash {
    fn asked(around: &Surroundings) -> Option<Crash> {
        Some(Crash { points_left: around.var("LANEWORK_CRASH_AT")?.to_str()?.parse().ok()? })
    }

    fn pass(&mut self) {
        if self.points_left == 1 {
            let _ = kill_process(getpid(), Signal::KILL);
        }
        self.points_left = self.points_left.saturating_sub(1);
    }
}
