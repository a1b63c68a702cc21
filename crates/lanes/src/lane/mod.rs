//! Lanes: private checkouts that borrow the repository's objects.

mod capture;
mod check_out;
mod git_dir;
mod import;
mod kit;
mod scrub;
mod survey;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::{Arc, Mutex};

use gix::ObjectId;

pub use capture::Captured;
pub(crate) use git_dir::setting;
pub use kit::Kit;

use crate::attributes::Source;
use crate::convert::{Blobs, Files, Found};
use crate::disk::{self, Stamp, Time};
use crate::error::{At, Result};
use crate::path;
use crate::repo::{Repo, lock};
use crate::tree::Item;

/// What this process knows of a lane. It is kept where no agent can change it, and only saves work:
/// after a restart, each file is read once more.
#[derive(Default)]
pub(crate) struct Memory {
    /// By the hash of the path. Every lane has an entry for every file, so they are kept small.
    seen: HashMap<u64, Seen>,
    /// Its keys are secret, so no file can be made to pass for another.
    hasher: RandomState,
    /// The index that was last written, and the tree that it lists.
    index: Option<(Stamp, ObjectId)>,
    kit: Kit,
}

/// A file that held `item`, which is in the object store.
struct Seen {
    item: Item,
    /// The hash of its path and its stamp.
    mark: u64,
}

impl Memory {
    fn known(&self, path: &[u8], stamp: &Stamp) -> Option<Item> {
        let key = self.hasher.hash_one(path);
        let seen = self.seen.get(&key)?;
        (seen.mark == self.hasher.hash_one((key, stamp))).then_some(seen.item)
    }

    /// Until the clock has moved past a stamp, an edit might leave it as it is.
    fn note(&mut self, path: &[u8], item: Item, stamp: &Stamp, now: Option<Time>) {
        if now.is_some_and(|now| stamp.changed < now) {
            let key = self.hasher.hash_one(path);
            self.seen.insert(key, Seen { item, mark: self.hasher.hash_one((key, stamp)) });
        }
    }

    /// Each file, what it holds, and whether a checkout of that would look the same.
    fn identify(
        &mut self,
        lane: Files,
        found: Vec<Found>,
        source: Source,
        blobs: Blobs,
    ) -> Result<Vec<(Found, Item, bool)>> {
        let (mut all, mut unknown) = (Vec::new(), Vec::new());
        for file in found {
            match self.known(&file.path, &file.stamp) {
                Some(item) => all.push((file, item, true)),
                None => unknown.push(file),
            }
        }
        if unknown.is_empty() {
            return Ok(all);
        }
        let git_dir = lane.root.join(".git");
        let now = if disk::is_folder(&git_dir)? { disk::now(&git_dir).ok() } else { None };
        let identified = lane.identify(&unknown, source, blobs)?;
        for (file, it) in unknown.into_iter().zip(identified) {
            if it.is_faithful && (blobs == Blobs::Store || file.tracked == Some(it.item)) {
                self.note(&file.path, it.item, &file.stamp, now);
            }
            all.push((file, it.item, it.is_faithful));
        }
        Ok(all)
    }
}

impl Repo {
    fn memory(&self, lane: &Path) -> Arc<Mutex<Memory>> {
        lock(&self.lanes).entry(lane.to_owned()).or_default().clone()
    }

    /// The user's own copy of a submodule, if they have checked it out.
    fn submodule(&self, path: &[u8]) -> Result<Option<Arc<Repo>>> {
        let top = path::under(self.top(), path);
        if disk::stamp(&top.join(".git"))?.is_none() {
            return Ok(None);
        }
        let mut open = lock(&self.submodules);
        if !open.contains_key(&top) {
            open.insert(top.clone(), Arc::new(Repo::open(&top, &self.git.env)?));
        }
        Ok(open.get(&top).filter(|repo| repo.top() == top).cloned())
    }
}

fn absolute(lane: &Path) -> Result<std::path::PathBuf> {
    std::path::absolute(lane).at("find", lane)
}
