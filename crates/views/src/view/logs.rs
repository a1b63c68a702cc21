//! All that a command printed. A handle is a place in the journal, so it can name no other file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use lanework_engine::tasks::{JobEnd, TaskMove};
use lanework_engine::{ActionOutcome, Event};
use lanework_runtime::Error;

use super::RunView;
use crate::{LogPage, LogQuery};

/// The longest character in UTF-8.
const CHAR_BYTES: usize = 4;

/// For the log with this `index` among those that the record `seq` names.
pub(super) fn handle(seq: u64, index: usize) -> String {
    format!("{seq}-{index}")
}

impl RunView {
    pub fn log(&self, handle: &str, query: &LogQuery) -> Result<Option<LogPage>, Error> {
        let numbers =
            |(seq, index): (&str, &str)| seq.parse().ok().zip(index.parse::<usize>().ok());
        let Some((seq, index)) = handle.split_once('-').and_then(numbers) else { return Ok(None) };
        let path =
            self.event(seq)?.and_then(|event| self.dir.log_named(logs_in(&event).get(index)?));
        path.map(|path| page(&path, query).map_err(Error::io("read", &path))).transpose()
    }
}

fn logs_in(event: &Event) -> Vec<&Path> {
    let runs = match event {
        Event::ActionEnded { outcome: ActionOutcome::Ran(ran), .. } => return vec![&ran.log],
        Event::ActionEnded { outcome: ActionOutcome::Job(end), .. } => match &**end {
            JobEnd::Proved(proof) => [&proof.red].into_iter().chain(&proof.green).collect(),
            JobEnd::Gated { run, .. } | JobEnd::Consulted(run) | JobEnd::Polled { run, .. } => {
                vec![run]
            }
            _ => Vec::new(),
        },
        Event::TaskMoved { moved: TaskMove::SetBack(setback), .. } => setback.run.iter().collect(),
        _ => Vec::new(),
    };
    runs.into_iter().map(|run| run.log.as_path()).collect()
}

/// Opens `path` only if it is a plain file, and no link that an agent has left there.
pub(super) fn open_plain(path: &Path) -> io::Result<File> {
    let (entry, not_plain) =
        (fs::symlink_metadata(path)?, || io::Error::other("it is not a plain file"));
    let file = entry.is_file().then(|| File::open(path)).ok_or_else(not_plain)??;
    if file.metadata()?.ino() == entry.ino() { Ok(file) } else { Err(not_plain()) }
}

fn page(path: &Path, query: &LogQuery) -> io::Result<LogPage> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut file = match open_plain(path) {
        // A command that printed nothing has no file.
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(LogPage { name, text: String::new(), offset: 0, size: 0, next: None });
        }
        opened => opened?,
    };
    let (size, limit) =
        (file.metadata()?.len(), query.limit.unwrap_or(64 << 10).clamp(CHAR_BYTES, 1 << 20));
    let offset =
        if query.newest { size.saturating_sub(limit as u64) } else { query.offset.min(size) };
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(limit as u64 + 1).read_to_end(&mut bytes)?;

    // A page neither starts nor ends inside a character.
    let is_inside = |at: &usize| bytes.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
    let end = bytes.len().min(limit);
    let end = (end.saturating_sub(CHAR_BYTES - 1)..=end).rfind(|at| !is_inside(at)).unwrap_or(end);
    let start = (0..CHAR_BYTES.min(end)).find(|at| !is_inside(at)).unwrap_or(0);
    let next = Some(offset + end as u64).filter(|&next| next < size);
    let text = String::from_utf8_lossy(&bytes[start..end]).into_owned();
    Ok(LogPage { name, text, offset: offset + start as u64, size, next })
}
