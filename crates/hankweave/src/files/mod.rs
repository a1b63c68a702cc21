//! The files under `.hankweave`. None is synced, because the journal can rebuild them all.

mod diet;
mod event_log;
mod meta;
mod runtime_lock;

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use lanework_runtime::{Error, RunDir};
use serde::Serialize;

pub use self::diet::Diet;
pub(crate) use self::event_log::EventLog;
pub(crate) use self::meta::{HANKWEAVE_VERSION, Meta};
pub(crate) use self::runtime_lock::RuntimeLock;
pub use self::runtime_lock::port_of;
use crate::translate::AgentLog;

const BUFFER_BYTES: usize = 64 * 1024;

pub(crate) fn create_dir(path: &Path) -> Result<(), Error> {
    fs::create_dir_all(path).map_err(Error::io("create", path))
}

/// Streams `content` to a file beside `path`, then puts it there in one step.
pub(crate) fn replace(path: &Path, content: &impl Serialize) -> Result<(), Error> {
    let partial = path.with_added_extension("partial");
    let write = || {
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, File::create(&partial)?);
        serde_json::to_writer(&mut file, content)?;
        file.write_all(b"\n")?;
        file.flush()?;
        fs::rename(&partial, path)
    };
    write().map_err(Error::io("write", path)).inspect_err(|_| {
        // The error that matters is the first one.
        let _ = fs::remove_file(&partial);
    })
}

/// Makes `<path>.bak` hold what `path` does, which is about to be replaced.
pub(crate) fn back_up(path: &Path) -> Result<(), Error> {
    let backup = path.with_added_extension("bak");
    let made = unless(ErrorKind::NotFound, fs::remove_file(&backup)).and_then(|()| {
        // Some file systems have no hard links.
        fs::hard_link(path, &backup).or_else(|_| fs::copy(path, &backup).map(drop))
    });
    unless(ErrorKind::NotFound, made).map_err(Error::io("write", &backup))
}

/// The link is relative, so that the run's folder may be moved.
pub(crate) fn link(dir: &RunDir, log: &AgentLog) -> Result<(), Error> {
    if !dir.root().join(&log.transcript).exists() {
        return Ok(());
    }
    let to_root: PathBuf = log.path.matches('/').map(|_| "..").collect();
    let path = dir.root().join(&log.path);
    unless(ErrorKind::AlreadyExists, symlink(to_root.join(&log.transcript), &path))
        .map_err(Error::io("link", &path))
}

fn unless(harmless: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == harmless { Ok(()) } else { Err(error) })
}
