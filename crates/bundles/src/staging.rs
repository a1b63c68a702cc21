//! A folder of plain files that is filled out of sight, and then put in place in one step.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::Error;
use crate::lock::Mode;
use crate::names::{escape, quote};

pub(crate) const MAX_FILES: usize = 50_000;
const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_TOTAL_BYTES: u64 = 2 << 30;

/// Counts a workflow's files against the limits.
#[derive(Default)]
pub(crate) struct Tally {
    files: usize,
    bytes: u64,
}

impl Tally {
    /// An `Err` is a sentence.
    pub(crate) fn add(&mut self, path: &str, size: u64) -> Result<(), String> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(size);
        if size > MAX_FILE_BYTES {
            Err(format!("{} is larger than {} GiB", quote(path), MAX_FILE_BYTES >> 30))
        } else if self.bytes > MAX_TOTAL_BYTES {
            Err(format!("its files come to more than {} GiB", MAX_TOTAL_BYTES >> 30))
        } else if self.files > MAX_FILES {
            Err(format!("it has more than {MAX_FILES} files"))
        } else {
            Ok(())
        }
    }
}

pub(crate) struct Staging {
    scratch: TempDir,
    target: PathBuf,
}

impl Staging {
    pub(crate) fn for_folder(target: &Path) -> Result<Staging, Error> {
        let staging = Staging { scratch: scratch_in(parent(target))?, target: target.to_owned() };
        fs::create_dir(staging.root()).map_err(Error::io("create", target))?;
        Ok(staging)
    }

    /// A new, empty file.
    pub(crate) fn create(&self, path: &str, mode: Mode) -> Result<File, Error> {
        if let Some(why) = escape(path) {
            let problem = format!("the file {} {why}", quote(path));
            return Err(Error::new(problem, "do not run this workflow"));
        }
        let place = self.root().join(path);
        let create = || {
            fs::create_dir_all(parent(&place))?;
            let file = File::create_new(&place)?;
            file.set_permissions(Permissions::from_mode(mode.bits()))?;
            Ok(file)
        };
        create().map_err(Error::io("write", &self.target.join(path)))
    }

    /// What is in the way is replaced, unless it `is_right`: another process may have just made it.
    pub(crate) fn finish(self, is_right: impl Fn(&Path) -> bool) -> Result<(), Error> {
        let put = || fs::rename(self.root(), &self.target);
        let replace = |_: io::Error| {
            if is_right(&self.target) {
                return Ok(());
            }
            fs::rename(&self.target, self.scratch.path().join("old")).and_then(|()| put())
        };
        put().or_else(replace).map_err(Error::io("write", &self.target))
    }

    fn root(&self) -> PathBuf {
        self.scratch.path().join("new")
    }
}

pub(crate) fn scratch_in(folder: &Path) -> Result<TempDir, Error> {
    fs::create_dir_all(folder)
        .and_then(|()| TempDir::with_prefix_in(".partial-", folder))
        .map_err(Error::io("write in", folder))
}

/// Has `fill` write the file beside `path`, then puts it there in one step.
pub(crate) fn replace_file(
    path: &Path,
    fill: impl FnOnce(&Path) -> Result<(), Error>,
) -> Result<(), Error> {
    let scratch = scratch_in(parent(path))?;
    let partial = scratch.path().join("new");
    fill(&partial)?;
    File::open(&partial)
        .and_then(|file| file.sync_all())
        .and_then(|()| fs::rename(&partial, path))
        .map_err(Error::io("write", path))
}

pub(crate) fn write_file(path: &Path, content: &[u8]) -> Result<(), Error> {
    replace_file(path, |partial| fs::write(partial, content).map_err(Error::io("write", path)))
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_allows_its_own_figure_and_no_more() {
        let mut tally = Tally::default();
        assert_eq!((tally.add("a", 1 << 30), tally.add("b", 1 << 30)), (Ok(()), Ok(())));
        assert!(tally.add("c", 1).unwrap_err().contains("2 GiB"));
        assert!(Tally::default().add("a", (1 << 30) + 1).unwrap_err().contains("1 GiB"));
        let mut tally = Tally::default();
        (0..50_000).for_each(|_| tally.add("a", 0).unwrap());
        assert!(tally.add("a", 0).unwrap_err().contains("50000 files"));
    }
}
