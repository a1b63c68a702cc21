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
    fs::write(path, content).map_err(cannot_write(path))
}

pub fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |cause| {
        Failure::fatal(FailureKind::Runtime, format!("cannot write {}: {cause}", path.display()))
    }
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
            None => self.file.insert(File::create(&self.path).map_err(cannot_write(&self.path))?),
        };
        file.write_all(bytes).map_err(cannot_write(&self.path))
    }
}
