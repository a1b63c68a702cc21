//! Small steps on the file system, none of which follows a link at the path it is given.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::Path;
use std::time::SystemTime;

use gix::objs::tree::EntryKind;

use crate::error::{At, Result};
use crate::path;

/// Seconds and nanoseconds, by the clock that stamps files.
pub(crate) type Time = (i64, i64);

/// What any edit to a file changes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    pub changed: Time,
    pub modified: Time,
    pub size: u64,
    pub inode: u64,
    pub device: u64,
    pub mode: u32,
    pub owner: (u32, u32),
}

impl Stamp {
    pub(crate) fn of(status: &Metadata) -> Stamp {
        Stamp {
            changed: (status.ctime(), status.ctime_nsec()),
            modified: (status.mtime(), status.mtime_nsec()),
            size: status.size(),
            inode: status.ino(),
            device: status.dev(),
            mode: status.mode(),
            owner: (status.uid(), status.gid()),
        }
    }

    /// `None` for what git cannot hold, such as a socket.
    pub(crate) fn kind(&self) -> Option<EntryKind> {
        match self.mode & 0o170_000 {
            0o040_000 => Some(EntryKind::Tree),
            0o120_000 => Some(EntryKind::Link),
            0o100_000 if self.mode & 0o100 != 0 => Some(EntryKind::BlobExecutable),
            0o100_000 => Some(EntryKind::Blob),
            _ => None,
        }
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.kind() == Some(EntryKind::Tree)
    }

    pub(crate) fn is_file(&self) -> bool {
        matches!(self.kind(), Some(EntryKind::Blob | EntryKind::BlobExecutable))
    }
}

pub(crate) fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{IsADirectory, NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn stamp(path: &Path) -> Result<Option<Stamp>> {
    Ok(optional(fs::symlink_metadata(path)).at("read", path)?.as_ref().map(Stamp::of))
}

pub(crate) fn is_folder(path: &Path) -> Result<bool> {
    Ok(stamp(path)?.is_some_and(|stamp| stamp.is_folder()))
}

/// Reads one of the user's or git's own files, which may be a link.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    optional(fs::read(path)).at("read", path)
}

/// Reads a regular file. Anything else, such as a pipe that would block, counts as absent.
pub(crate) fn read_regular(path: &Path) -> Result<Option<Vec<u8>>> {
    if stamp(path)?.is_some_and(|stamp| stamp.is_file()) { read(path) } else { Ok(None) }
}

/// What `folder` holds, or nothing if it is absent.
pub(crate) fn list(folder: &Path) -> Result<Vec<(Vec<u8>, Stamp)>> {
    let mut entries = Vec::new();
    for entry in optional(fs::read_dir(folder)).at("list", folder)?.into_iter().flatten() {
        let entry = entry.at("list", folder)?;
        if let Some(status) = optional(entry.metadata()).at("list", folder)? {
            entries.push((entry.file_name().into_encoded_bytes(), Stamp::of(&status)));
        }
    }
    Ok(entries)
}

/// The paths of all but folders at or under `path`.
pub(crate) fn leaves(root: &Path, path: &[u8]) -> Result<Vec<Vec<u8>>> {
    let (mut found, mut open) = (Vec::new(), Vec::new());
    open.extend(stamp(&path::under(root, path))?.map(|stamp| (path.to_vec(), stamp)));
    while let Some((path, stamp)) = open.pop() {
        if stamp.is_folder() {
            let inside = list(&path::under(root, &path))?.into_iter();
            open.extend(inside.map(|(name, stamp)| (path::join(&path, &name), stamp)));
        } else {
            found.push(path);
        }
    }
    Ok(found)
}

/// The time now, learnt by touching `path`.
pub(crate) fn now(path: &Path) -> io::Result<Time> {
    let file = File::open(path)?;
    file.set_modified(SystemTime::now())?;
    Ok(Stamp::of(&file.metadata()?).changed)
}

/// Gives a folder's owner back the right to list and change it.
pub(crate) fn open_up(folder: &Path, stamp: &Stamp) -> Result<()> {
    if stamp.mode & 0o700 == 0o700 {
        return Ok(());
    }
    fs::set_permissions(folder, Permissions::from_mode(stamp.mode | 0o700)).at("open", folder)
}

/// Removes whatever is at `path`, if anything is.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match stamp(path)? {
        None => Ok(()),
        Some(stamp) if !stamp.is_folder() => {
            optional(fs::remove_file(path)).map(drop).at("remove", path)
        }
        Some(_) if fs::remove_dir_all(path).is_ok() => Ok(()),
        Some(stamp) => {
            open_up(path, &stamp)?;
            list(path)?.iter().try_for_each(|(name, _)| remove(&path::under(path, name)))?;
            fs::remove_dir(path).at("remove", path)
        }
    }
}

/// Makes `path` a real folder, in place of anything else that is there.
pub(crate) fn force_folder(path: &Path) -> Result<()> {
    match stamp(path)? {
        Some(stamp) if stamp.is_folder() => open_up(path, &stamp),
        _ => remove(path).and_then(|()| fs::create_dir_all(path).at("create", path)),
    }
}

pub(crate) fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).at("create", parent))
}

/// Makes a file or a link where there is nothing.
pub(crate) fn create(path: &Path, kind: EntryKind, content: &[u8]) -> Result<()> {
    if kind == EntryKind::Link {
        return symlink(path::native(content), path).at("create", path);
    }
    let mode = if kind == EntryKind::BlobExecutable { 0o777 } else { 0o666 };
    let file = File::options().write(true).create_new(true).mode(mode).open(path);
    file.and_then(|mut file| file.write_all(content)).at("write", path)
}

/// Adds to the end of a file, which is made if need be.
pub(crate) fn append(path: &Path, content: &[u8]) -> Result<()> {
    make_parent(path)?;
    let file = File::options().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(content)).at("write", path)
}
