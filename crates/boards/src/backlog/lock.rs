//! The CLI's locks: a folder made with `mkdir`, whose holder keeps its modification time fresh.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use super::Board;
use crate::error::{Error, Result};

const LOCKS: &str = ".locks";
const STALE_AFTER: Duration = Duration::from_secs(10);
const REFRESH_EVERY: Duration = Duration::from_secs(2);
const RETRY_EVERY: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(30);

/// Held until it is dropped. It is not re-entrant.
#[derive(Debug)]
#[must_use]
pub struct EditLock {
    path: PathBuf,
    refresher: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Board {
    /// Keeps the CLI from editing the task. Blocks for up to 30 seconds while another holds the lock.
    /// The lock is named after the id as it is padded, so give the task's own.
    pub fn lock(&self, id: &str) -> Result<EditLock> {
        let id =
            super::id::display(id, &self.config.prefix).to_lowercase().replace(['/', '\\'], "-");
        EditLock::take(self.folder.join(LOCKS).join(format!("task-{id}")), PATIENCE)
    }

    /// Keeps the CLI from giving out an id.
    pub(super) fn create_lock(&self) -> Result<EditLock> {
        let in_git = self.git_common_dir.as_ref().map(|git| git.join("backlog.md/locks"));
        EditLock::take(in_git.unwrap_or_else(|| self.folder.join(LOCKS)).join("create"), PATIENCE)
    }
}

impl EditLock {
    fn take(path: PathBuf, patience: Duration) -> Result<EditLock> {
        let deadline = Instant::now() + patience;
        while !try_take(&path).map_err(Error::io("take the lock", &path))? {
            if Instant::now() >= deadline {
                return Err(Error::Locked { path });
            }
            thread::sleep(RETRY_EVERY);
        }
        let mut lock = EditLock { path, refresher: None };
        let (stop, stopped) = mpsc::channel();
        let path = lock.path.clone();
        let refresher = thread::Builder::new().spawn(move || {
            while stopped.recv_timeout(REFRESH_EVERY) == Err(RecvTimeoutError::Timeout) {
                // A miss is made good by the next turn, well before the lock is stale.
                let _ = File::open(&path).and_then(|lock| lock.set_modified(SystemTime::now()));
            }
        });
        lock.refresher = Some((stop, refresher.map_err(Error::io("hold the lock", &lock.path))?));
        Ok(lock)
    }
}

fn try_take(path: &Path) -> io::Result<bool> {
    let folder = path.parent().unwrap_or(path);
    match fs::create_dir_all(folder).and_then(|()| fs::create_dir(path)) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            break_if_stale(path).map(|()| false)
        }
        // Another holder has just tidied the folder away.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

fn break_if_stale(path: &Path) -> io::Result<()> {
    let broken = fs::metadata(path).and_then(|lock| lock.modified()).and_then(|touched| {
        let is_stale = touched.elapsed().is_ok_and(|age| age > STALE_AFTER);
        if is_stale { fs::remove_dir(path) } else { Ok(()) }
    });
    broken.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

impl Drop for EditLock {
    fn drop(&mut self) {
        if let Some((stop, refresher)) = self.refresher.take() {
            drop(stop);
            let _ = refresher.join();
        }
        // A lock that cannot be removed goes stale, and `.locks` stays while it holds another.
        let _ = fs::remove_dir(&self.path);
        if let Some(folder) = self.path.parent().filter(|folder| folder.ends_with(LOCKS)) {
            let _ = fs::remove_dir(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_for_a_live_lock_ends() {
        let board = tempfile::tempdir().unwrap();
        let path = board.path().join(".locks/task-task-1");
        let _held = EditLock::take(path.clone(), PATIENCE).unwrap();
        let error = EditLock::take(path.clone(), RETRY_EVERY).unwrap_err();
        assert!(error.to_string().contains("task-task-1 is still locked"), "{error}");
        assert!(path.exists());
    }
}
