//! A file below a folder that we trust, among files that an agent may change at any time.
//!
//! Every use walks down from that folder and follows no link, so there is no moment between a check
//! and a write in which a link could be put in.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, mkdirat, openat, renameat, statat, unlinkat};
use rustix::io::Errno;

pub(crate) struct Target {
    pub(super) base: PathBuf,
    /// Plain names, as `name` is.
    pub(super) folders: Vec<OsString>,
    pub(super) name: OsString,
}

impl Target {
    /// Makes the file if there is none.
    pub fn append(&self, text: &str) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::APPEND;
        self.within(|folder| open_file(folder, &self.name, flags)?.write_all(text.as_bytes()))
    }

    pub fn replace(&self, text: &str) -> io::Result<()> {
        let partial = OsString::from(format!(".sentinel-{:016x}", fastrand::u64(..)));
        self.within(|folder| {
            let mut file =
                open_file(folder, &partial, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
            file.write_all(text.as_bytes())
                .and_then(|()| Ok(renameat(folder, &partial, folder, &self.name)?))
                .inspect_err(|_| unlinkat(folder, &partial, AtFlags::empty()).unwrap_or_default())
        })
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.within(|folder| {
            open_file(folder, &self.name, OFlags::RDONLY)?.read_to_end(&mut bytes)
        })?;
        Ok(bytes)
    }

    /// Does `work` in the file's folder, which is made if need be. An error names the file.
    fn within<T>(&self, work: impl FnOnce(&OwnedFd) -> io::Result<T>) -> io::Result<T> {
        let descend =
            |outer: OwnedFd, name: &OsString| match mkdirat(&outer, name, Mode::from(0o777)) {
                Ok(()) | Err(Errno::EXIST) => open(&outer, name, OFlags::DIRECTORY),
                Err(error) => Err(error.into()),
            };
        let base = File::open(&self.base).map(OwnedFd::from);
        let folder = base.and_then(|base| self.folders.iter().try_fold(base, descend));
        folder.and_then(|folder| work(&folder)).map_err(|error| {
            let path = self.base.join(PathBuf::from_iter(&self.folders)).join(&self.name);
            io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
        })
    }
}

fn open_file(folder: &OwnedFd, name: &OsStr, flags: OFlags) -> io::Result<File> {
    // Without NONBLOCK, opening a pipe would wait for its other end.
    let file = File::from(open(folder, name, flags | OFlags::NONBLOCK)?);
    match file.metadata()? {
        found if !found.is_file() => Err(io::Error::other("it is not a plain file")),
        found if found.nlink() > 1 => Err(io::Error::other("it is a hard link to another file")),
        _ => Ok(file),
    }
}

fn open(folder: &OwnedFd, name: &OsStr, flags: OFlags) -> io::Result<OwnedFd> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    openat(folder, name, flags, Mode::from(0o666)).map_err(|error| {
        match statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(found) if FileType::from_raw_mode(found.st_mode) == FileType::Symlink => {
                io::Error::other(format!("`{}` is a symbolic link", name.display()))
            }
            _ => error.into(),
        }
    })
}
