//! Loose objects, streamed in both directions and checked against their id whenever they are read.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::hash::Kind::Sha1;
use gix::objs::{Find, Kind, encode::loose_header};
use gix_zlib::stream::{deflate, inflate};
use gix_zlib::{Compression, Decompress};

use crate::disk::Disk;
use crate::error::{Error, Result};

const CHUNK_BYTES: usize = 32 * 1024;
/// A file up to this size is read once, into memory.
const SMALL_FILE_BYTES: u64 = 1 << 20;
/// What fits in one disk block gains nothing from compression.
const UNCOMPRESSED_BYTES: u64 = 4000;

pub(crate) struct Objects {
    pub disk: Disk,
    /// Objects that this process wrote or checked. No other is believed just because its file exists.
    sound: HashSet<(ObjectId, Kind)>,
    /// How many more bytes of new files may be stored, if there is a limit.
    pub allowance: Option<u64>,
}

/// Which side of a copy failed.
enum Fault {
    Read(io::Error),
    Write(io::Error),
}

impl Objects {
    pub(crate) fn new(disk: Disk) -> Objects {
        Objects { disk, sound: HashSet::new(), allowance: None }
    }

    /// Gives up what was staged and not published.
    pub(crate) fn discard(&mut self) {
        self.disk.discard();
        self.sound.clear();
    }

    pub(crate) fn stage(&mut self, kind: Kind, data: &[u8]) -> Result<ObjectId> {
        let id = gix::objs::compute_hash(Sha1, kind, data)
            .map_err(|cause| self.disk.write_failed(io::Error::other(cause)))?;
        if !self.holds(id, kind) {
            self.spend(data.len() as u64)?;
            let (temporary, file) = self.disk.create_temporary()?;
            let mut encoder = encoder(&file, data.len() as u64);
            encoder
                .write_all(&loose_header(kind, data.len() as u64))
                .and_then(|()| encoder.write_all(data))
                .and_then(|()| finish(encoder))
                .map_err(|cause| self.disk.write_failed(cause))?;
            self.add(id, kind, temporary, &file);
        }
        Ok(id)
    }

    /// Stages a file that had `size` bytes. If it is changing, the blob is what one pass read.
    pub(crate) fn stage_file(
        &mut self,
        mut source: &File,
        mut size: u64,
        read_failed: impl Fn(io::Error) -> Error,
    ) -> Result<ObjectId> {
        if self.allowance.is_some_and(|left| size > left) {
            return Err(Error::TooMuch);
        }
        let mut is_new = false;
        // The first pass only hashes. The size goes in front of the content, so a file that turns
        // out shorter is read again; each time it is shorter still, so this ends.
        while size > SMALL_FILE_BYTES {
            let temporary = is_new.then(|| self.disk.create_temporary()).transpose()?;
            let pass = match &temporary {
                None => copy_blob(source, size, &mut io::sink()),
                Some((_, file)) => {
                    let mut encoder = encoder(file, size);
                    copy_blob(source, size, &mut encoder)
                        .and_then(|pass| finish(encoder).map(|()| pass).map_err(Fault::Write))
                }
            };
            let (id, read) = pass.map_err(|fault| match fault {
                Fault::Read(cause) => read_failed(cause),
                Fault::Write(cause) => self.disk.write_failed(cause),
            })?;
            match temporary {
                Some((path, file)) if read == size => {
                    self.add(id, Kind::Blob, path, &file);
                    return Ok(id);
                }
                Some((path, _)) => {
                    std::fs::remove_file(path).map_err(|cause| self.disk.write_failed(cause))?;
                }
                None if read == size && self.holds(id, Kind::Blob) => return Ok(id),
                None => {
                    self.spend(size)?;
                    is_new = true;
                }
            }
            size = read;
            source.rewind().map_err(&read_failed)?;
        }
        let mut data = Vec::with_capacity(size as usize + 1);
        source.take(SMALL_FILE_BYTES).read_to_end(&mut data).map_err(read_failed)?;
        self.stage(Kind::Blob, &data)
    }

    pub(crate) fn read(&self, id: ObjectId, kind: Kind) -> Result<Vec<u8>> {
        let mut data = Vec::new();
        self.copy(id, kind, &mut data, |cause| self.unreadable(id, cause))?;
        Ok(data)
    }

    /// Reads a published object to its end, to see that it is whole.
    pub(crate) fn verify(&self, id: ObjectId, kind: Kind) -> Result<()> {
        self.copy(id, kind, &mut io::sink(), |cause| self.unreadable(id, cause))
    }

    /// Fails unless a new object may point at this one.
    pub(crate) fn require(&mut self, id: ObjectId, kind: Kind) -> Result<()> {
        if self.holds(id, kind) { Ok(()) } else { self.verify(id, kind) }
    }

    pub(crate) fn copy(
        &self,
        id: ObjectId,
        kind: Kind,
        sink: &mut dyn Write,
        write_failed: impl FnOnce(io::Error) -> Error,
    ) -> Result<()> {
        let copied = match File::open(self.path(id)) {
            Ok(file) => copy_loose(file, id, kind, sink),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                copy_packed(self.disk.root(), id, kind, sink)
            }
            Err(cause) => Err(Fault::Read(cause)),
        };
        copied.map_err(|fault| match fault {
            Fault::Read(cause) => self.unreadable(id, cause),
            Fault::Write(cause) => write_failed(cause),
        })
    }

    /// A damaged object counts as absent, so it is written afresh.
    pub(crate) fn holds(&mut self, id: ObjectId, kind: Kind) -> bool {
        if self.sound.contains(&(id, kind)) {
            return true;
        }
        let path = self.path(id);
        let is_sound =
            File::open(&path).is_ok_and(|file| copy_loose(file, id, kind, &mut io::sink()).is_ok());
        if is_sound {
            self.disk.rely_on(&path);
            self.sound.insert((id, kind));
        }
        is_sound
    }

    fn spend(&mut self, bytes: u64) -> Result<()> {
        if let Some(left) = &mut self.allowance {
            *left = left.checked_sub(bytes.max(UNCOMPRESSED_BYTES)).ok_or(Error::TooMuch)?;
        }
        Ok(())
    }

    fn add(&mut self, id: ObjectId, kind: Kind, temporary: PathBuf, file: &File) {
        self.disk.stage_object(temporary, file, self.path(id));
        self.sound.insert((id, kind));
    }

    fn path(&self, id: ObjectId) -> PathBuf {
        let hex = id.to_string();
        let (directory, name) = hex.split_at(2);
        self.disk.root().join(format!("objects/{directory}/{name}"))
    }

    fn unreadable(&self, id: ObjectId, cause: io::Error) -> Error {
        match cause.raw_os_error() {
            Some(_) => Error::io("read", self.path(id), cause),
            None => self.disk.damaged(format!("object {id} cannot be read: {cause}")),
        }
    }
}

fn encoder(file: &File, size: u64) -> deflate::Write<BufWriter<&File>> {
    let level =
        if size <= UNCOMPRESSED_BYTES { Compression::NONE } else { Compression::BEST_SPEED };
    deflate::Write::new(BufWriter::with_capacity(CHUNK_BYTES, file), level)
}

fn finish(mut encoder: deflate::Write<BufWriter<&File>>) -> io::Result<()> {
    encoder.flush()?;
    encoder.into_inner().flush()
}

/// Copies a blob's header and up to `size` bytes. Its id is only right if it got them all.
fn copy_blob(source: &File, size: u64, sink: &mut dyn Write) -> Result<(ObjectId, u64), Fault> {
    let header = loose_header(Kind::Blob, size);
    sink.write_all(&header).map_err(Fault::Write)?;
    copy_hashing(&header, source.take(size), sink)
}

fn copy_loose(file: File, id: ObjectId, kind: Kind, sink: &mut dyn Write) -> Result<(), Fault> {
    const MAX_HEADER_BYTES: usize = 32;
    let mut content = Inflater { file: BufReader::new(file), state: Decompress::new() };
    let mut start = [0; MAX_HEADER_BYTES];
    let count = content.read(&mut start).map_err(Fault::Read)?;
    let start = &start[..count];
    let (found, size, header_length) = gix::objs::decode::loose_header(start)
        .map_err(|_| corrupt("it is cut short or has no header"))?;
    let (header, rest) = start.split_at(header_length);
    expect_kind(found, kind)?;
    if copy_hashing(header, rest.chain(&mut content), sink)? != (id, size) {
        return Err(corrupt("it is cut short or was altered"));
    }
    content.expect_end()
}

/// Nothing here makes packs, but a user may have run `git gc` on the store.
fn copy_packed(root: &Path, id: ObjectId, kind: Kind, sink: &mut dyn Write) -> Result<(), Fault> {
    let mut buffer = Vec::new();
    let packs = gix::odb::at(root.join("objects"), Sha1).map_err(corrupt)?;
    let object = packs.try_find(&id, &mut buffer).map_err(corrupt)?;
    let object = object.ok_or_else(|| corrupt("it is missing"))?;
    expect_kind(object.kind, kind)?;
    let (found, _) =
        copy_hashing(&loose_header(kind, object.data.len() as u64), object.data, sink)?;
    if found == id { Ok(()) } else { Err(corrupt("it was altered")) }
}

/// Returns the hash of `header` and the content, and the content's length.
fn copy_hashing(
    header: &[u8],
    mut content: impl Read,
    sink: &mut dyn Write,
) -> Result<(ObjectId, u64), Fault> {
    let mut hasher = gix::hash::hasher(Sha1);
    hasher.update(header);
    let (mut chunk, mut length) = ([0; CHUNK_BYTES], 0);
    loop {
        let count = match content.read(&mut chunk) {
            Ok(0) => return Ok((hasher.try_finalize().map_err(corrupt)?, length)),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            count => count.map_err(Fault::Read)?,
        };
        hasher.update(&chunk[..count]);
        sink.write_all(&chunk[..count]).map_err(Fault::Write)?;
        length += count as u64;
    }
}

fn expect_kind(found: Kind, wanted: Kind) -> Result<(), Fault> {
    if found == wanted { Ok(()) } else { Err(corrupt(format!("it is a {found}, not a {wanted}"))) }
}

fn corrupt(problem: impl ToString) -> Fault {
    Fault::Read(io::Error::new(io::ErrorKind::InvalidData, problem.to_string()))
}

struct Inflater {
    file: BufReader<File>,
    state: Decompress,
}

impl Inflater {
    /// The content can be whole while the checksum after it is cut off, and git rejects that.
    fn expect_end(&mut self) -> Result<(), Fault> {
        let status = self.state.decompress(&[], &mut [0], gix_zlib::FlushDecompress::Finish);
        match status {
            Ok(gix_zlib::Status::StreamEnd) if self.file.buffer().is_empty() => Ok(()),
            _ => Err(corrupt("its end is damaged")),
        }
    }
}

impl Read for Inflater {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        inflate::read(&mut self.file, &mut self.state, buffer)
    }
}
