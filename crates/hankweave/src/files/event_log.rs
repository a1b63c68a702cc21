//! `events.jsonl`, which is only ever appended to.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use lanework_runtime::{Error, RunDir};

use super::{BUFFER_BYTES, create_dir};
use crate::event::{Event, EventId};
use crate::socket::Extent;

pub(crate) struct EventLog {
    path: PathBuf,
    file: Arc<File>,
    length: u64,
    /// The newest event in the file.
    last: EventId,
}

impl EventLog {
    /// Drops a torn last line. Only the end of the file is read.
    pub fn open(dir: &RunDir) -> Result<EventLog, Error> {
        let folder = dir.hankweave().join("events");
        create_dir(&folder)?;
        // The journal gives back whatever a compressed log cannot.
        let diet = super::Diet::of(dir);
        if diet.is_packed() && (diet.is_plain() || diet.restore().is_err()) {
            diet.discard()?;
        }
        let path = folder.join("events.jsonl");
        let opened = File::options().read(true).append(true).create(true).open(&path);
        let file = opened.map_err(Error::io("open", &path))?;
        let last = mend(&file).map_err(Error::io("repair", &path))?;
        let length = file.metadata().map_err(Error::io("read", &path))?.len();
        Ok(EventLog { path, file: Arc::new(file), length, last })
    }

    pub fn extent(&self) -> Extent {
        Extent { file: Some(self.file.clone()), length: self.length }
    }

    /// Whether it tells of a record after `seq`.
    pub fn goes_past(&self, seq: u64) -> bool {
        self.last.seq > seq
    }

    /// Keeps the file under another name, to make way for a new one.
    pub fn set_aside(self) -> Result<(), Error> {
        let kept = self.path.with_added_extension(format!("until-{}", self.last));
        fs::rename(&self.path, kept).map_err(Error::io("move", &self.path))
    }

    /// Adds those of `events` that it lacks, in one write.
    pub fn append(&mut self, events: &[Event]) -> Result<(), Error> {
        let missing = &events[events.partition_point(|event| event.id <= self.last)..];
        let Some(newest) = missing.last() else { return Ok(()) };
        let mut write = || {
            let mut lines = Vec::new();
            for event in missing {
                serde_json::to_writer(&mut lines, event)?;
                lines.push(b'\n');
            }
            self.file.write_all(&lines)?;
            self.file.stream_position()
        };
        self.length = write().map_err(Error::io("write", &self.path))?;
        self.last = newest.id;
        Ok(())
    }
}

/// Cuts the file after its last whole line, and finds its last event. Lines that somebody else
/// added are passed over.
fn mend(file: &File) -> io::Result<EventId> {
    let length = file.metadata()?.len();
    let mut end = line_start(file, length)?;
    if end < length {
        file.set_len(end)?;
    }
    while end > 0 {
        let start = line_start(file, end - 1)?;
        let mut head = vec![0; (end - start).min(EventId::LINE_START_BYTES as u64) as usize];
        file.read_exact_at(&mut head, start)?;
        if let Some(id) = EventId::of_line(&head) {
            return Ok(id);
        }
        end = start;
    }
    Ok(EventId::default())
}

/// The offset just after the last line feed that comes before `end`.
fn line_start(file: &File, mut end: u64) -> io::Result<u64> {
    let mut buffer = vec![0; BUFFER_BYTES];
    while end > 0 {
        let start = end.saturating_sub(BUFFER_BYTES as u64);
        let chunk = &mut buffer[..(end - start) as usize];
        file.read_exact_at(chunk, start)?;
        if let Some(at) = chunk.iter().rposition(|&byte| byte == b'\n') {
            return Ok(start + at as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}
