//! A bundle's bytes: a PAX tar, compressed with zstd.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use tar::{Archive, Builder, EntryType, Header};

use crate::Error;
use crate::lock::{Files, LOCK_FILE, Lock, Member, Mode, hash_while_copying};
use crate::names::{Names, quote};
use crate::staging::{Staging, Tally};

const COMPRESSION_LEVEL: i32 = 9;
const USTAR_NAME_BYTES: usize = 100;
const MAX_LOCK_BYTES: u64 = 64 << 20;
/// The `tar` crate holds a member's extended headers in memory, whatever size they claim.
const MAX_HEADER_BYTES: u64 = 64 << 10;
const MAX_PADDING_BYTES: u64 = 1 << 20;

/// Writes members with no time or owner, so that the same files give the same bytes.
pub(crate) struct Writer(Builder<zstd::Encoder<'static, File>>);

impl Writer {
    pub(crate) fn create(path: &Path) -> io::Result<Writer> {
        let mut encoder = zstd::Encoder::new(File::create(path)?, COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        Ok(Writer(Builder::new(encoder)))
    }

    pub(crate) fn add(
        &mut self,
        path: &str,
        mode: Mode,
        size: u64,
        content: impl Read,
    ) -> io::Result<()> {
        if path.len() > USTAR_NAME_BYTES || !path.is_ascii() {
            self.0.append_pax_extensions([("path", path.as_bytes())])?;
        }
        let mut header = Header::new_ustar();
        let short = &path.as_bytes()[..path.floor_char_boundary(USTAR_NAME_BYTES)];
        header.as_old_mut().name[..short.len()].copy_from_slice(short);
        header.set_entry_type(EntryType::Regular);
        header.set_mode(mode.bits());
        header.set_size(size);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        header.set_cksum();
        self.0.append(&header, content.take(size))
    }

    pub(crate) fn finish(self) -> io::Result<()> {
        self.0.into_inner()?.finish().map(drop)
    }
}

/// Reads a whole bundle and holds it to its lock, copying its files `into` a folder on the way.
pub(crate) fn verify(bundle: &Path, into: Option<&Staging>) -> Result<Lock, Error> {
    let refuse = |why: String| {
        let problem = format!("the bundle {} cannot be trusted: {why}", bundle.display());
        Error::new(problem, "get another copy, or make it again with `lanework pack`")
    };
    let broken = |cause: io::Error| match cause.kind() {
        ErrorKind::StorageFull => Error::io("unpack", bundle)(cause),
        _ => refuse(format!("it is not a whole tar file compressed with zstd ({cause})")),
    };
    let file = File::open(bundle).map_err(Error::io("read", bundle))?;
    let allowance = &Cell::new(MAX_HEADER_BYTES);
    let mut archive =
        Archive::new(Metered { inner: zstd::Decoder::new(file).map_err(broken)?, allowance });
    let (mut names, mut tally) = (Names::default(), Tally::default());
    let (mut found, mut lock) = (Files::new(), None);
    for entry in archive.entries().map_err(broken)? {
        let mut entry = entry.map_err(broken)?;
        let written = String::from_utf8(entry.path_bytes().into_owned())
            .map_err(|_| refuse("the name of a member is not UTF-8".into()))?;
        let (path, size) = (written.strip_prefix("./").unwrap_or(&written), entry.size());
        tally.add(path, size).map_err(refuse)?;
        allowance.set(size + MAX_HEADER_BYTES);
        match entry.header().entry_type() {
            EntryType::Regular => names.add(path).map_err(refuse)?,
            // Folders follow from the files in them, so these are never acted on.
            EntryType::Directory | EntryType::XGlobalHeader => continue,
            _ => return Err(refuse(format!("{} is a link or a special file", quote(path)))),
        }
        if path == LOCK_FILE {
            if size > MAX_LOCK_BYTES {
                return Err(refuse(format!("its {LOCK_FILE} is too large")));
            }
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes).map_err(broken)?;
            lock = Some(Lock::parse(&bytes).map_err(refuse)?);
            continue;
        }
        let bits = entry.header().mode().map_err(broken)? & 0o7777;
        let mode = Mode::nearest(bits);
        if mode.bits() != bits {
            return Err(refuse(format!("{} has the mode {bits:o}, not 644 or 755", quote(path))));
        }
        let mut sink: Box<dyn Write> = match into {
            Some(staging) => Box::new(staging.create(path, mode)?),
            None => Box::new(io::sink()),
        };
        let sha256 = hash_while_copying(&mut entry, &mut sink).map_err(broken)?;
        found.insert(path.to_owned(), Member { mode, sha256 });
    }
    // Another tool might show members that come after the end, and this reaches zstd's checksum.
    allowance.set(MAX_PADDING_BYTES);
    let mut rest = Vec::new();
    archive.into_inner().read_to_end(&mut rest).map_err(broken)?;
    if rest.iter().any(|byte| *byte != 0) {
        return Err(refuse("there is more after the end of its tar file".into()));
    }
    let lock = lock.ok_or_else(|| refuse(format!("it has no {LOCK_FILE}")))?;
    lock.verify(&found).map_err(refuse)?;
    Ok(lock)
}

/// Gives no more bytes than its allowance.
struct Metered<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("too much lies between its files"))?);
        Ok(count)
    }
}
