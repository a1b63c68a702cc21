//! Reads the text files that people write, refusing whatever could hang or exhaust memory.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use lanework_types::lookalike::are_alike;
use lanework_types::text::{NotText, decode};
use rustix::fs::{Mode, OFlags};

use crate::limits::MAX_FILE_BYTES;

/// Displays as the rest of a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error("does not exist")]
    Missing,
    #[error("is not a regular file")]
    NotRegular,
    #[error("is larger than {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("is neither UTF-8 nor UTF-16")]
    NotText(NotText),
    #[error("cannot be read: {0}")]
    Io(io::Error),
}

impl ReadError {
    pub(crate) fn fix(&self) -> &'static str {
        match self {
            ReadError::Missing => "create it, or correct the path",
            ReadError::NotRegular => "name a file, not a directory, pipe or device",
            ReadError::TooLarge => "keep bulk content in the data directory, for agents to read",
            ReadError::NotText(_) => "save the file as UTF-8",
            ReadError::Io(_) => "check the path and its permissions",
        }
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> ReadError {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ReadError::Missing,
            _ => ReadError::Io(error),
        }
    }
}

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, ReadError> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(ReadError::NotRegular);
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge);
    }
    // The file may have become a pipe, or grown, since that look.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).map_err(io::Error::from)?);
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(ReadError::TooLarge) } else { Ok(bytes) }
}

pub(crate) fn read_text(path: &Path) -> Result<String, ReadError> {
    decode(&read_bytes(path)?).map_err(ReadError::NotText)
}

/// A name in the same folder that another file system might take for this one.
pub(crate) fn lookalike(path: &Path) -> Option<String> {
    const MAX_NAMES: usize = 1000;
    let wanted = path.file_name()?.to_str()?;
    let entries = path.parent()?.read_dir().ok()?.flatten().take(MAX_NAMES);
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| name != wanted && are_alike(name, wanted)).min()
}
