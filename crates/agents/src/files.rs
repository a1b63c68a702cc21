//! The files in a call's directory.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use lanework_types::{Failure, FailureKind};
use rustix::fs::OFlags;

use crate::TRANSCRIPT_FILE;

pub fn create_dir(dir: &Path) -> Result<(), Failure> {
    fs::create_dir_all(dir).map_err(cannot_write(dir))
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Failure> {
    create(path).and_then(|mut file| file.write_all(content.as_ref())).map_err(cannot_write(path))
}

/// A confined agent could leave a link here, to have us write where it cannot.
fn create(path: &Path) -> io::Result<File> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    File::options().write(true).create(true).truncate(true).custom_flags(flags).open(path)
}

pub fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |cause| {
        Failure::fatal(FailureKind::Runtime, format!("cannot write {}: {cause}", path.display()))
    }
}

/// What a folder holds, in order, or nothing if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Opens a file that an agent could have replaced with a pipe or a device, without blocking on it.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let nonblocking = OFlags::NONBLOCK.bits().cast_signed();
    let file = File::options().read(true).custom_flags(nonblocking).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// All of a regular file of at most `limit` bytes.
pub fn read_bounded(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::copy(&mut io::Read::take(open_regular(path)?, limit as u64 + 1), &mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::other(format!("larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// Unbuffered, so that a crash loses nothing that was acted on. The first write creates it.
pub struct Transcript {
    path: PathBuf,
    file: Option<File>,
}

impl Transcript {
    pub fn in_dir(dir: &Path) -> Transcript {
        Transcript { path: dir.join(TRANSCRIPT_FILE), file: None }
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(create(&self.path).map_err(cannot_write(&self.path))?),
        };
        file.write_all(bytes).map_err(cannot_write(&self.path))
    }
}
