use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lanework_engine::{Halt, Moment, State, apply};
use rusqlite::{Connection, ErrorCode, OpenFlags, Row};

use super::bookmark::{self, Bookmark};
use super::{
    APPLICATION_ID, Entry, FORMAT_VERSION, Letter, Record, Tip, checksum, failed, head_file, inbox,
};
use crate::{Error, Launch, RunDir};

const FACTS: &str =
    "SELECT seq, wall_ms, clock_ms, body, checksum FROM facts WHERE seq > ?1 ORDER BY seq";
const EVERYTHING: &str = "SELECT seq, wall_ms, clock_ms, body, checksum FROM facts WHERE seq > ?1
    UNION ALL SELECT seq, wall_ms, clock_ms, body, NULL FROM activity WHERE seq > ?1 ORDER BY seq";
const CHECKSUM_AT: &str = "SELECT checksum FROM facts WHERE seq <= ?1 ORDER BY seq DESC LIMIT 1";

/// Folds a journal, live or not, without changing it or holding up its writer.
pub struct Reader {
    pub(super) connection: Connection,
    pub(super) path: PathBuf,
    tip: Tip,
    state: State,
    launch: Option<Launch>,
}

impl Reader {
    /// A reader at the start of the journal.
    pub fn open(dir: &RunDir) -> Result<Reader, Error> {
        let path = dir.journal();
        if !path.is_file() {
            return Err(Error::Damaged { path, detail: "the file is gone".into() });
        }
        let open = |name: &Path, flags| {
            let connection =
                Connection::open_with_flags(name, OpenFlags::SQLITE_OPEN_READ_ONLY | flags)?;
            connection.busy_timeout(Duration::from_secs(10))?;
            let number =
                |name| connection.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
            Ok((number("application_id")?, number("user_version")?, connection))
        };
        // Reading in WAL mode makes files beside the journal. Where it cannot, and there is no log
        // to miss, the database is read as it stands.
        let opened = open(&path, OpenFlags::empty()).or_else(|error: rusqlite::Error| {
            let is_locked_out = matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)
            );
            if !is_locked_out || path.with_extension("db-wal").exists() {
                return Err(error);
            }
            let escaped: String = path
                .as_os_str()
                .as_encoded_bytes()
                .iter()
                .map(|byte| format!("%{byte:02X}"))
                .collect();
            open(Path::new(&format!("file:{escaped}?immutable=1")), OpenFlags::SQLITE_OPEN_URI)
        });
        let (application, version, connection) = opened.map_err(failed("read", &path))?;
        if application != APPLICATION_ID {
            return Err(Error::Damaged { path, detail: "it is empty, or not a journal".into() });
        }
        if version > FORMAT_VERSION {
            let problem = format!(
                "the journal {} has format {version}; this release reads up to {FORMAT_VERSION}",
                path.display()
            );
            return Err(Error::refused(
                problem,
                "use the release of lanework that wrote it, or a later one",
            ));
        }
        Ok(Reader { connection, path, tip: Tip::default(), state: State::default(), launch: None })
    }

    /// A reader that has folded every fact so far.
    pub fn folded(dir: &RunDir) -> Result<Reader, Error> {
        let mut reader = Reader::open(dir)?;
        reader.read(FACTS, |_, _| Ok(ControlFlow::Continue(())))?;
        Ok(reader)
    }

    /// The same fold, in a time that grows with the run's steps and not with its records. It takes
    /// the facts before the bookmark on trust, so it is for looking and not for going on.
    pub(crate) fn skimmed(dir: &RunDir) -> Result<Reader, Error> {
        let mut reader = Reader::open(dir)?;
        if let Some(mark) = Bookmark::load(&reader.path).filter(|mark| reader.bears_out(mark)) {
            reader.tip = Tip { seq: mark.seq, checksum: mark.checksum, ..Tip::default() };
            (reader.launch, reader.state) =
                (Some(mark.launch.into_owned()), mark.state.into_owned());
        }
        reader.read(FACTS, |_, _| Ok(ControlFlow::Continue(())))?;
        if let Some(launch) = reader.launch.as_ref().filter(|_| !dir.is_live()) {
            bookmark::advance(&reader.path, &mut reader.tip, launch, &reader.state, true);
        }
        Ok(reader)
    }

    fn bears_out(&self, mark: &Bookmark) -> bool {
        let stored =
            self.connection.query_row(CHECKSUM_AT, [mark.seq.cast_signed()], |row| row.get(0));
        stored.ok() == Some(mark.checksum)
    }

    /// Shows `visit` each record not yet read, activity included, with the state just after it.
    pub fn catch_up(
        &mut self,
        mut visit: impl FnMut(&Record, &State) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.read(EVERYTHING, |record, state| visit(record, state).map(ControlFlow::Continue))
    }

    /// The same, until `visit` breaks. The next call goes on after that record.
    pub fn catch_up_while(
        &mut self,
        mut visit: impl FnMut(&Record, &State) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.read(EVERYTHING, |record, state| Ok(visit(record, state)))
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// The flags as of the last record read.
    pub fn launch(&self) -> Result<&Launch, Error> {
        self.launch
            .as_ref()
            .ok_or_else(|| self.damaged("it does not say how the run was started".into()))
    }

    /// The gravest halt that has been posted since this was last asked.
    pub fn new_halt(&mut self) -> Result<Option<Halt>, Error> {
        let letters = inbox::read(&self.connection, self.tip.old_letters)
            .map_err(failed("read", &self.path))?;
        self.tip.old_letters = letters.last().map_or(self.tip.old_letters, |(id, _)| *id);
        let halt = |(_, letter)| if let Letter::Halt(halt) = letter { Some(halt) } else { None };
        Ok(letters.into_iter().filter_map(halt).max())
    }

    /// The fold, and where a writer goes on from.
    pub(crate) fn into_parts(self) -> Result<(State, Tip), Error> {
        let letters = inbox::read(&self.connection, 0).map_err(failed("read", &self.path))?;
        Ok((self.state, Tip { old_letters: letters.last().map_or(0, |(id, _)| *id), ..self.tip }))
    }

    /// The fold, with the answers that no runtime has taken in yet.
    pub(crate) fn into_answered(mut self) -> Result<State, Error> {
        for (_, letter) in inbox::read(&self.connection, 0).map_err(failed("read", &self.path))? {
            if let Some(event) = letter.event(&self.state, false) {
                let now = self.state.now();
                apply(&mut self.state, now, &event)?;
            }
        }
        Ok(self.state)
    }

    fn read(
        &mut self,
        query: &str,
        mut visit: impl FnMut(&Record, &State) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        // Read first, because a live writer moves it after the records.
        let head = self.head();
        let unreadable = failed("read", &self.path);
        let mut statement = self.connection.prepare(query).map_err(&unreadable)?;
        let mut rows = statement.query([self.tip.seq.cast_signed()]).map_err(&unreadable)?;
        while let Some(row) = rows.next().map_err(&unreadable)? {
            let (seq, at, body, stored) = columns(row).map_err(&unreadable)?;
            let damaged = |why: String| Error::Damaged {
                path: self.path.clone(),
                detail: format!("record {seq} {why}"),
            };
            if stored.is_some_and(|stored| stored != checksum(self.tip.checksum, seq, at, body)) {
                return Err(damaged("was changed, or the one before it is missing".into()));
            }
            self.tip.pass(seq, stored);
            let entry = match serde_json::from_str(body) {
                Ok(entry) => entry,
                // Nothing depends on activity, so a bad line of it costs only itself.
                Err(_) if stored.is_none() => continue,
                Err(error) => {
                    return Err(damaged(format!(
                        "is not understood, and may need a later release: {error}"
                    )));
                }
            };
            match &entry {
                Entry::Launch(launch) => self.launch = Some(Launch::clone(launch)),
                Entry::Event(event) => apply(&mut self.state, at, event)
                    .map_err(|why| damaged(format!("says that {why}")))?,
                Entry::Activity { node, .. } if node.0 as usize >= self.state.nodes().len() => {
                    continue;
                }
                Entry::Activity { .. } => {}
            }
            if visit(&Record { seq, at, entry }, &self.state)?.is_break() {
                return Ok(());
            }
        }
        self.check_end(self.tip.seq, head)
    }

    pub(super) fn head(&self) -> Option<u64> {
        fs::read_to_string(head_file(&self.path)).ok()?.trim().parse().ok()
    }

    pub(super) fn check_end(&self, last: u64, head: Option<u64>) -> Result<(), Error> {
        match head {
            Some(head) if head > last => Err(self.damaged(format!(
                "it ends at record {last} of {head}; to go on from there, repeating the lost steps, delete {}",
                head_file(&self.path).display()
            ))),
            _ => Ok(()),
        }
    }

    fn damaged(&self, detail: String) -> Error {
        Error::Damaged { path: self.path.clone(), detail }
    }
}

pub(super) fn columns<'a>(row: &'a Row) -> rusqlite::Result<(u64, Moment, &'a str, Option<i64>)> {
    let at = Moment { wall_ms: row.get(1)?, clock_ms: row.get::<_, i64>(2)?.cast_unsigned() };
    Ok((row.get::<_, i64>(0)?.cast_unsigned(), at, row.get_ref(3)?.as_str()?, row.get(4)?))
}
