//! Files as git knows them: content, an executable bit, or a link.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use lanework_git::{File, FileKind, Selection};
use lanework_lanes::{Oid, Repo};
use lanework_runtime::Error;

pub fn plain(bytes: impl Into<Vec<u8>>) -> File {
    File { bytes: bytes.into(), kind: FileKind::Plain }
}

/// `None` unless there is a file or a link at `path`.
pub fn read(path: &Path) -> Result<Option<File>, Error> {
    let Ok(found) = path.symlink_metadata() else { return Ok(None) };
    let (bytes, kind) = match found.permissions().mode() & 0o100 {
        _ if found.is_symlink() => {
            (fs::read_link(path).map(|it| it.into_os_string().into_vec()), FileKind::Link)
        }
        _ if !found.is_file() => return Ok(None),
        0 => (fs::read(path), FileKind::Plain),
        _ => (fs::read(path), FileKind::Executable),
    };
    Ok(Some(File { bytes: bytes.map_err(Error::io("read", path))?, kind }))
}

pub fn committed(repo: &Repo, commit: &Oid, path: &str) -> Result<Option<File>, Error> {
    let kind = match repo.mode(commit, path)? {
        Some("100755") => FileKind::Executable,
        Some("120000") => FileKind::Link,
        _ => FileKind::Plain,
    };
    Ok(repo.read(commit, path)?.map(|bytes| File { bytes, kind }))
}

pub fn write(path: &Path, file: &File) -> Result<(), Error> {
    let write = || -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        match file.kind {
            FileKind::Link => symlink(OsStr::from_bytes(&file.bytes), path),
            FileKind::Plain => fs::write(path, &file.bytes),
            FileKind::Executable => {
                fs::write(path, &file.bytes)?;
                fs::set_permissions(path, Permissions::from_mode(0o755))
            }
        }
    };
    write().map_err(Error::io("write", path))
}

/// The files under `folder` that its own `.gitignore` files allow, but for those under `left_out`.
pub fn listed(folder: &Path, left_out: &[PathBuf]) -> Result<Vec<String>, Error> {
    struct Outside<'a>(&'a Path, &'a [PathBuf]);
    impl Selection for Outside<'_> {
        fn includes(&self, file: &str) -> bool {
            !self.1.contains(&self.0.join(file))
        }

        fn may_include_under(&self, dir: &str) -> bool {
            self.includes(dir)
        }
    }
    let paths = lanework_git::list_files(folder, &Outside(folder, left_out))?;
    Ok(paths.into_iter().filter_map(|path| path.into_os_string().into_string().ok()).collect())
}

pub fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}
