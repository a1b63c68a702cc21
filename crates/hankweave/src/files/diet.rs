//! The event log at rest: `events.jsonl.zst`, and the hash of what it holds.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek};
use std::path::{Path, PathBuf};

use lanework_runtime::{Error, RunDir};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{replace, unless};

const COMPRESSION_LEVEL: i32 = 9;

/// A run's event log, in either form. The caller must own the run.
pub struct Diet {
    plain: PathBuf,
    packed: PathBuf,
    meta: PathBuf,
}

impl Diet {
    pub fn of(dir: &RunDir) -> Diet {
        let [plain, packed, meta] = ["events.jsonl", "events.jsonl.zst", "journal.meta.json"]
            .map(|name| dir.hankweave().join("events").join(name));
        Diet { plain, packed, meta }
    }

    pub fn is_plain(&self) -> bool {
        self.plain.is_file()
    }

    pub fn is_packed(&self) -> bool {
        self.packed.is_file()
    }

    /// Replaces the plain log with the compressed one, and gives the sizes of both.
    pub fn compress(&self) -> Result<(u64, u64), Error> {
        let mut plain = File::open(&self.plain).map_err(Error::io("read", &self.plain))?;
        let (sha256, bytes) = digest(&mut plain).map_err(Error::io("read", &self.plain))?;
        let packed_bytes = put(&self.packed, |file| {
            plain.rewind()?;
            zstd::stream::copy_encode(plain, file, COMPRESSION_LEVEL)
        })?;
        replace(&self.meta, &json!({"sha256": sha256, "bytes": bytes}))?;
        fs::remove_file(&self.plain).map_err(Error::io("remove", &self.plain))?;
        Ok((bytes, packed_bytes))
    }

    /// Gives the plain log back byte for byte, and its size, or else changes nothing.
    pub fn restore(&self) -> Result<u64, Error> {
        let meta = fs::read(&self.meta).ok().and_then(|it| serde_json::from_slice(&it).ok());
        let meta: Value = meta.unwrap_or_default();
        let bytes = put(&self.plain, |file| {
            let (Some(expected), Some(size)) = (meta["sha256"].as_str(), meta["bytes"].as_u64())
            else {
                return Err(io::Error::other("journal.meta.json is missing or not Lanework's"));
            };
            let packed = zstd::Decoder::new(File::open(&self.packed)?)?;
            io::copy(&mut io::Read::take(packed, size), file)?;
            match digest(file)?.0 == expected {
                true => Ok(()),
                false => Err(io::Error::other("events.jsonl.zst does not have the recorded hash")),
            }
        })?;
        self.discard().map(|()| bytes)
    }

    /// Removes the compressed form.
    pub(super) fn discard(&self) -> Result<(), Error> {
        [&self.packed, &self.meta].into_iter().try_for_each(|path| {
            unless(ErrorKind::NotFound, fs::remove_file(path)).map_err(Error::io("remove", path))
        })
    }
}

fn digest(file: &mut File) -> io::Result<(String, u64)> {
    let mut hasher = Sha256::new();
    file.rewind()?;
    let bytes = io::copy(file, &mut hasher)?;
    Ok((format!("{:x}", hasher.finalize()), bytes))
}

/// Has `fill` write the file beside `path`, syncs it and puts it there. Gives its size.
fn put(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<u64, Error> {
    let partial = path.with_added_extension("partial");
    let write = || {
        let mut file =
            File::options().read(true).write(true).create(true).truncate(true).open(&partial)?;
        fill(&mut file)?;
        file.sync_all()?;
        fs::rename(&partial, path)?;
        Ok(file.metadata()?.len())
    };
    write().map_err(Error::io("write", path)).inspect_err(|_| {
        // The error that matters is the first one.
        let _ = fs::remove_file(&partial);
    })
}
