//! File operations that a crash cannot leave half done, or that are safe to do again.

use std::fmt::Write as _;
use std::fs::{self, FileType};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::Error;

const PARTIAL: &str = ".lanework-partial";
const MAX_NAME_BYTES: usize = 200;

/// Replaces `path` in one step, so that a reader sees the old content or the new.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<(), Error> {
    let mut partial = path.as_os_str().to_owned();
    partial.push(PARTIAL);
    let written = fs::write(&partial, content).and_then(|()| fs::rename(&partial, path));
    if written.is_err() {
        // The error that matters is the first one.
        let _ = fs::remove_file(&partial);
    }
    written.map_err(Error::io("write", path))
}

/// `id` as one path component. Ordinary ids stay as they are, and no two ids give the same name.
pub fn file_name_for(id: &str) -> String {
    let only_dots = id.bytes().all(|byte| byte == b'.');
    let mut name = String::new();
    for c in id.chars() {
        if name.len() > MAX_NAME_BYTES {
            return format!("{name}%{}", &blake3::hash(id.as_bytes()).to_hex()[..16]);
        } else if only_dots || matches!(c, '/' | '%' | '\0') {
            let _ = write!(name, "%{:02X}", c as u32);
        } else {
            name.push(c);
        }
    }
    name
}

/// The time, as part of a file's name.
pub(crate) fn timestamp() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%S-%3fZ").to_string()
}

/// Checks, without making anything, that files can be put in the folder `path`.
pub(crate) fn check_fillable(path: &Path) -> io::Result<()> {
    let existing = path.ancestors().find(|folder| exists(folder)).unwrap_or(path);
    if !existing.is_dir() {
        return Err(io::Error::other(format!("{} is not a folder", existing.display())));
    }
    Ok(rustix::fs::access(existing, rustix::fs::Access::WRITE_OK)?)
}

pub(crate) fn create_dir(path: &Path) -> Result<(), Error> {
    fs::create_dir_all(path).map_err(Error::io("create", path))
}

pub(crate) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Removes a file, a link or a whole tree, if there is one.
pub(crate) fn remove(path: &Path) -> Result<(), Error> {
    let removed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    };
    removed.map_err(Error::io("remove", path))
}

/// Everything under `root` as sorted relative paths, entering the folders that `enter` accepts.
/// Links are not followed.
pub(crate) fn walk(
    root: &Path,
    enter: impl Fn(&Path) -> bool,
) -> Result<Vec<(PathBuf, FileType)>, Error> {
    let (mut found, mut pending) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = pending.pop() {
        let absolute = root.join(&folder);
        for entry in fs::read_dir(&absolute).map_err(Error::io("list", &absolute))? {
            let entry = entry.map_err(Error::io("list", &absolute))?;
            let (path, kind) = (
                folder.join(entry.file_name()),
                entry.file_type().map_err(Error::io("list", &absolute))?,
            );
            if kind.is_dir() && enter(&path) {
                pending.push(path.clone());
            }
            found.push((path, kind));
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

/// Copies one entry, keeping a file's mode and a link as a link. Pipes and devices are left out.
pub(crate) fn copy_entry(from: &Path, kind: FileType, to: &Path) -> Result<(), Error> {
    if kind.is_dir() {
        create_dir(to)
    } else if kind.is_symlink() {
        fs::read_link(from).and_then(|target| symlink(target, to)).map_err(Error::io("copy", from))
    } else if kind.is_file() {
        fs::copy(from, to).map(drop).map_err(Error::io("copy", from))
    } else {
        Ok(())
    }
}

/// Copies a file or a tree to `to`, which must not exist, without the folder `leave_out`.
pub(crate) fn copy_tree(from: &Path, to: &Path, leave_out: &Path) -> Result<(), Error> {
    let kind = fs::metadata(from).map_err(Error::io("read", from))?.file_type();
    let entries = if kind.is_dir() {
        walk(from, |folder| from.join(folder) != leave_out)?
    } else {
        Vec::new()
    };
    copy_entry(from, kind, to)?;
    entries.iter().try_for_each(|(path, kind)| copy_entry(&from.join(path), *kind, &to.join(path)))
}

/// Has `make` build the entry beside `path`, then puts it there in one step.
pub(crate) fn place(
    path: &Path,
    make: impl FnOnce(&Path) -> Result<(), Error>,
) -> Result<(), Error> {
    let partial = path.with_file_name(PARTIAL);
    remove(&partial)?;
    let placed =
        make(&partial).and_then(|()| fs::rename(&partial, path).map_err(Error::io("write", path)));
    if placed.is_err() {
        let _ = remove(&partial);
    }
    placed
}

pub(crate) fn link(target: &Path, path: &Path) -> Result<(), Error> {
    place(path, |partial| symlink(target, partial).map_err(Error::io("link", path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_cannot_leave_its_folder() {
        assert_eq!(file_name_for("blind-reviews é.2"), "blind-reviews é.2");
        assert_eq!(file_name_for("../up"), "..%2Fup");
        assert_eq!(file_name_for(".."), "%2E%2E");
        assert_ne!(file_name_for("a/b"), file_name_for("a%2Fb"));
        let long = "日".repeat(500);
        assert!(file_name_for(&long).len() < 255);
        assert_ne!(file_name_for(&long), file_name_for(&format!("{long}x")));
    }
}
