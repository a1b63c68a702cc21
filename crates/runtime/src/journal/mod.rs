//! One SQLite database per run, in WAL mode: an append-only list of records.
//!
//! Facts and activity have a table each and share one numbering, so a fold never reads past
//! activity. Each fact's checksum covers the one before it, which exposes a changed or missing row.
//! SQLite takes damage in its log for a torn write and drops everything after it; the head file,
//! which holds the number of the last synced record, exposes that.

mod bookmark;
mod inbox;
mod lookup;
mod reader;
mod writer;

use std::path::{Path, PathBuf};

use lanework_engine::{Event, Moment, NodeId};
use lanework_types::Activity;
use rusqlite::ErrorCode;
use serde::{Deserialize, Serialize};

pub(crate) use inbox::{Letter, post};
pub use reader::Reader;
pub(crate) use writer::Writer;

use crate::{Error, Launch};

/// Goes up when an older release could misread a journal.
const FORMAT_VERSION: u32 = 1;
/// "LNWK".
const APPLICATION_ID: u32 = 0x4c4e_574b;

const SCHEMA: &str = "
    CREATE TABLE facts (
        seq INTEGER PRIMARY KEY, wall_ms INTEGER NOT NULL, clock_ms INTEGER NOT NULL,
        body TEXT NOT NULL, checksum INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE activity (
        seq INTEGER PRIMARY KEY, wall_ms INTEGER NOT NULL, clock_ms INTEGER NOT NULL,
        body TEXT NOT NULL
    ) STRICT;
    CREATE TABLE inbox (id INTEGER PRIMARY KEY, about TEXT UNIQUE, body TEXT NOT NULL) STRICT;
";

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Its place in the journal, from 1.
    pub seq: u64,
    pub at: Moment,
    pub entry: Entry,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The run's flags from here on.
    Launch(Box<Launch>),
    Event(Event),
    Activity {
        node: NodeId,
        activity: Activity,
    },
}

/// Where a journal ends, which is all that a writer needs in order to go on.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tip {
    seq: u64,
    checksum: i64,
    /// The letters up to this one were there before the writer was.
    old_letters: i64,
    /// How many facts are past the bookmark that this process last read or wrote.
    unmarked_facts: u64,
}

impl Tip {
    /// Only a fact has a checksum.
    fn pass(&mut self, seq: u64, checksum: Option<i64>) {
        self.seq = seq;
        self.checksum = checksum.unwrap_or(self.checksum);
        self.unmarked_facts += u64::from(checksum.is_some());
    }
}

fn checksum(previous: i64, seq: u64, at: Moment, body: &str) -> i64 {
    let mut hasher = blake3::Hasher::new();
    for number in [
        previous.to_le_bytes(),
        seq.to_le_bytes(),
        at.wall_ms.to_le_bytes(),
        at.clock_ms.to_le_bytes(),
    ] {
        hasher.update(&number);
    }
    let mut first = [0; 8];
    hasher.update(body.as_bytes()).finalize_xof().fill(&mut first);
    i64::from_le_bytes(first)
}

fn head_file(journal: &Path) -> PathBuf {
    journal.with_extension("head")
}

fn failed(doing: &'static str, path: &Path) -> impl Fn(rusqlite::Error) -> Error {
    move |cause| {
        let path = path.to_owned();
        let is_damage = match cause.sqlite_error_code() {
            Some(code) => matches!(code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase),
            // A value of the wrong type, which a strict table never holds.
            None => doing == "read",
        };
        if is_damage {
            Error::Damaged { path, detail: cause.to_string() }
        } else {
            Error::Journal { doing, path, cause }
        }
    }
}
