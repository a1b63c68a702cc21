//! The record of a landing under way, and the locks and scratch files that carry its token.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use gix::objs::tree::EntryKind;

use super::checkout::Checkout;
use crate::error::{At, Error, Result};
use crate::oid::Oid;
use crate::repo::Repo;
use crate::{disk, path};

/// How long someone else's lock is waited for.
const PATIENCE: Duration = Duration::from_secs(1);
/// Marks a checkout from just before its first file changes. Without it, nothing there is ours to undo.
const BEGUN: &str = "begun";

pub(super) struct Intent {
    /// The branch's full name.
    pub name: String,
    pub from: Oid,
    pub to: Oid,
    /// Tells this landing's locks and files from anyone else's.
    token: String,
    /// Keeps this process's scratch files apart from those that a dead one's child may still write.
    attempt: u32,
}

impl Intent {
    pub(super) fn new(name: String, from: &Oid, to: &Oid) -> Intent {
        let token = format!("lanework-{:x}-{:016x}", std::process::id(), fastrand::u64(..));
        Intent { name, from: from.clone(), to: to.clone(), token, attempt: fastrand::u32(..) }
    }

    pub(super) fn parse(text: &[u8]) -> Option<Intent> {
        let lines: Vec<_> = str::from_utf8(text).ok()?.lines().collect();
        let ["landing 1", name, from, to, token, "end"] = lines[..] else { return None };
        let plan = Intent::new(name.to_owned(), &from.parse().ok()?, &to.parse().ok()?);
        token.starts_with("lanework-").then(|| Intent { token: token.to_owned(), ..plan })
    }

    pub(super) fn write(&self, file: &Path) -> Result<()> {
        let Intent { name, from, to, token, .. } = self;
        disk::make_parent(file)?;
        let write = || {
            let mut out = File::create(file)?;
            out.write_all(format!("landing 1\n{name}\n{from}\n{to}\n{token}\nend\n").as_bytes())?;
            out.sync_all()
        };
        write().at("write", file)
    }

    /// A path in `folder` that goes when the locks are released.
    pub(super) fn scratch(&self, folder: &Path, purpose: &str) -> PathBuf {
        folder.join(format!("{}-{:x}-{purpose}", self.token, self.attempt))
    }

    /// Where a file waits when the checkout and its git directory are on different file systems.
    pub(super) fn bridge(&self, checkout: &Checkout) -> PathBuf {
        checkout.top.join(format!(".{}", self.token))
    }

    fn mark(&self, checkout: &Checkout) -> PathBuf {
        checkout.git_dir.join(format!("{}.{BEGUN}", self.token))
    }

    pub(super) fn begin_in(&self, checkout: &Checkout) -> Result<()> {
        let mark = self.mark(checkout);
        File::create(&mark).map(drop).at("write", &mark)
    }

    pub(super) fn begun_in(&self, mut checkouts: Vec<Checkout>) -> Vec<Checkout> {
        checkouts.retain(|checkout| self.mark(checkout).exists());
        checkouts
    }

    /// Takes one of git's locks. It is made as a link, so it holds the token from its first instant.
    fn take(&self, lock: &Path, source: &Path) -> Result<()> {
        disk::make_parent(lock)?;
        let take = || match fs::hard_link(source, lock) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                File::create_new(lock)?.write_all(self.token.as_bytes())
            }
            linked => linked,
        };
        wait_for(lock, take)
    }
}

/// Repeats `step` for a short while, as long as it finds that `lock` exists.
pub(super) fn wait_for(lock: &Path, step: impl Fn() -> io::Result<()>) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match step() {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(error).at("lock", lock);
            }
            Err(_) if Instant::now() < deadline => sleep(PATIENCE / 100),
            Err(_) => return Err(Error::Locked { path: lock.to_owned() }),
            Ok(()) => return Ok(()),
        }
    }
}

impl Repo {
    pub(super) fn locks(&self, name: &str, checkouts: &[Checkout]) -> Vec<PathBuf> {
        let branch = (!self.has_reftable()).then(|| self.common_dir.join(format!("{name}.lock")));
        checkouts.iter().map(Checkout::index_lock).chain(branch).collect()
    }

    /// Locks the branch, and the index of each of `checkouts`.
    pub(super) fn acquire(&self, plan: &Intent, checkouts: &[Checkout]) -> Result<()> {
        let source = plan.scratch(&self.common_dir, "lock");
        disk::create(&source, EntryKind::Blob, plan.token.as_bytes())?;
        self.locks(&plan.name, checkouts).iter().try_for_each(|lock| plan.take(lock, &source))
    }

    /// Removes the locks and scratch files that carry the landing's token, and no others.
    pub(super) fn release(&self, plan: &Intent) -> Result<()> {
        let checkouts = self.checkouts()?;
        for lock in self.locks(&plan.name, &checkouts) {
            if disk::read(&lock)?.is_some_and(|content| content == plan.token.as_bytes()) {
                disk::remove(&lock)?;
            }
        }
        let start = format!("{}-", plan.token);
        let others = checkouts.iter().map(|it| &it.git_dir).filter(|it| **it != self.common_dir);
        for folder in others.chain([&self.common_dir]) {
            for (name, _) in
                disk::list(folder)?.iter().filter(|(name, _)| name.starts_with(start.as_bytes()))
            {
                // A dead process's child may be adding to it, and that must not hold up recovery.
                let _ = disk::remove(&path::under(folder, name));
            }
        }
        checkouts.iter().try_for_each(|checkout| disk::remove(&plan.bridge(checkout)))
    }

    /// Ends a landing. The marks go first: with none, a recovery finds nothing to undo.
    pub(super) fn forget(&self, plan: &Intent, file: &Path) -> Result<()> {
        self.checkouts()?.iter().try_for_each(|checkout| disk::remove(&plan.mark(checkout)))?;
        disk::remove(file)
    }
}
