//! Access to the work tree, one name at a time, so that no symbolic link is ever followed.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Stat, fstat, mkdirat, openat, statat};
use rustix::io::Errno;

use crate::error::{Error, Result};
use crate::path;

const DIRECTORY: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

pub(crate) struct WorkTree {
    pub root: PathBuf,
    /// The store's own directory, which is left out if it lies inside.
    pub store: Option<Stat>,
}

/// What was found on the way down to a directory.
pub(crate) enum Descent {
    Reached(OwnedFd),
    Missing,
    /// The path of something that is not a directory, and the directory that holds it.
    Blocked(Vec<u8>, OwnedFd),
}

impl WorkTree {
    pub(crate) fn new(root: &Path) -> WorkTree {
        WorkTree { root: root.to_owned(), store: None }
    }

    pub(crate) fn native(&self, path: &[u8]) -> PathBuf {
        if path.is_empty() { self.root.clone() } else { self.root.join(path::to_native(path)) }
    }

    pub(crate) fn error(
        &self,
        action: &'static str,
        path: &[u8],
        cause: impl Into<io::Error>,
    ) -> Error {
        Error::io(action, self.native(path), cause)
    }

    pub(crate) fn is_store(&self, directory: &OwnedFd) -> io::Result<bool> {
        let Some(store) = &self.store else { return Ok(false) };
        let stat = fstat(directory)?;
        Ok((stat.st_dev, stat.st_ino) == (store.st_dev, store.st_ino))
    }

    pub(crate) fn open_root(&self) -> Result<OwnedFd> {
        openat(CWD, &self.root, DIRECTORY, Mode::empty())
            .map_err(|cause| self.error("read", b"", cause))
    }

    pub(crate) fn descend(&self, directory: &[u8]) -> Result<Descent> {
        self.descend_with(directory, |_, _| Ok(()))
    }

    /// Opens `directory`, making whatever part of it is missing.
    pub(crate) fn make_directory(&self, directory: &[u8]) -> Result<OwnedFd> {
        let make =
            |parent: &OwnedFd, name: &[u8]| match mkdirat(parent, name, Mode::from_raw_mode(0o777))
            {
                Ok(()) | Err(Errno::EXIST) => Ok(()),
                Err(cause) => Err(self.error("create", directory, cause)),
            };
        match self.descend_with(directory, make)? {
            Descent::Reached(opened) => Ok(opened),
            _ => Err(self.error("create", directory, Errno::NOTDIR)),
        }
    }

    fn descend_with(
        &self,
        directory: &[u8],
        prepare: impl Fn(&OwnedFd, &[u8]) -> Result<()>,
    ) -> Result<Descent> {
        let mut opened = self.open_root()?;
        let mut path = Vec::new();
        for name in directory.split(|&byte| byte == b'/').filter(|name| !name.is_empty()) {
            path.extend_from_slice(name);
            prepare(&opened, name)?;
            let failed = |cause| self.error("read", &path, cause);
            opened = match open_directory(&opened, name).map_err(failed)? {
                Some(inner) => inner,
                None if lstat(&opened, name).map_err(failed)?.is_none() => {
                    return Ok(Descent::Missing);
                }
                None => return Ok(Descent::Blocked(path, opened)),
            };
            path.push(b'/');
        }
        Ok(Descent::Reached(opened))
    }
}

pub(crate) fn file_type(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

pub(crate) fn lstat(directory: &OwnedFd, name: &[u8]) -> io::Result<Option<Stat>> {
    unless_changed(statat(directory, name, AtFlags::SYMLINK_NOFOLLOW))
}

pub(crate) fn open_directory(parent: &OwnedFd, name: &[u8]) -> io::Result<Option<OwnedFd>> {
    unless_changed(openat(parent, name, DIRECTORY | OFlags::NOFOLLOW, Mode::empty()))
}

/// `None` unless it is a regular file. It does not block if a FIFO has just taken the file's place.
pub(crate) fn open_file(directory: &OwnedFd, name: &[u8]) -> io::Result<Option<(File, Stat)>> {
    let flags =
        OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let Some(file) = unless_changed(openat(directory, name, flags, Mode::empty()))? else {
        return Ok(None);
    };
    let stat = fstat(&file)?;
    Ok((file_type(&stat) == FileType::RegularFile).then(|| (file.into(), stat)))
}

/// Turns the errors that mean "it is gone, or is now another kind of thing" into `None`.
pub(crate) fn unless_changed<T>(result: Result<T, Errno>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NXIO) => Ok(None),
        Err(cause) => Err(cause.into()),
    }
}
