//! Single files on disk: making one from a blob, and telling which blob one is.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicBool;

use gix::hash::Kind::Sha1;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;
use rustix::fs::{FileType, Mode, OFlags, Stat, fchmod, openat, readlinkat, symlinkat};

use crate::error::{Error, Result};
use crate::objects::Objects;
use crate::tree::Content;
use crate::work_tree::{file_type, open_file};

/// Makes `name`, which must not exist, to take the place of `old`. Returns it unless it is a link.
pub(crate) fn create(
    objects: &Objects,
    directory: &OwnedFd,
    name: &[u8],
    content: Content,
    old: Option<Stat>,
    failed: impl Fn(io::Error) -> Error,
) -> Result<Option<File>> {
    if content.kind == EntryKind::Link {
        let target = objects.read(content.id, Kind::Blob)?;
        symlinkat(target, directory, name).map_err(|cause| failed(cause.into()))?;
        return Ok(None);
    }
    // Git knows only the executable bit, so a private file keeps the rest of its permissions.
    let old = old.filter(|stat| file_type(stat) == FileType::RegularFile);
    let access = old.map_or(0o666, |stat| stat.st_mode & 0o666);
    let execute =
        if content.kind == EntryKind::BlobExecutable { 0o100 | (access & 0o044) >> 2 } else { 0 };
    let mode = Mode::from_raw_mode(access | execute);
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let file = openat(directory, name, flags, mode).map_err(|cause| failed(cause.into()))?;
    if old.is_some() {
        fchmod(&file, mode).map_err(|cause| failed(cause.into()))?;
    }
    let mut file = File::from(file);
    objects.copy(content.id, Kind::Blob, &mut file, failed)?;
    Ok(Some(file))
}

/// Hashes `name` without storing it. `None` if it is no file or link, or shrank while it was read.
pub(crate) fn identify(
    directory: &OwnedFd,
    name: &[u8],
    stat: &Stat,
) -> io::Result<Option<Content>> {
    let hash = |kind, mut source: &mut dyn io::Read, size| {
        let (mut progress, stop) = (gix::progress::Discard, AtomicBool::new(false));
        gix::objs::compute_stream_hash(Sha1, Kind::Blob, &mut source, size, &mut progress, &stop)
            .ok()
            .map(|id| Content { kind, id })
    };
    Ok(match file_type(stat) {
        FileType::Symlink => {
            let target = readlinkat(directory, name, Vec::new())?;
            hash(EntryKind::Link, &mut target.as_bytes(), target.as_bytes().len() as u64)
        }
        FileType::RegularFile => open_file(directory, name)?.and_then(|(mut file, stat)| {
            let is_executable = stat.st_mode & 0o100 != 0;
            let kind = if is_executable { EntryKind::BlobExecutable } else { EntryKind::Blob };
            hash(kind, &mut file, stat.st_size as u64)
        }),
        _ => None,
    })
}
