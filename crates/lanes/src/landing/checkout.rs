//! The user's checkouts: the main one and the linked worktrees.

use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;

use crate::attributes::Source;
use crate::convert::{Blobs, Files, Found};
use crate::disk::{self, Stamp};
use crate::error::Result;
use crate::index::Index;
use crate::oid::Oid;
use crate::path;
use crate::programs::Direct;
use crate::repo::{Repo, lock};

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Checkout {
    pub top: PathBuf,
    pub git_dir: PathBuf,
}

impl Checkout {
    pub(super) fn index_lock(&self) -> PathBuf {
        self.git_dir.join("index.lock")
    }
}

/// The first thing above `path` that is there and is no folder, such as a link.
pub(super) fn file_above<'a>(top: &Path, path: &'a [u8]) -> Result<Option<&'a [u8]>> {
    for folder in path::parents(path) {
        match disk::stamp(&path::under(top, folder))? {
            None => break,
            Some(stamp) if !stamp.is_folder() => return Ok(Some(folder)),
            Some(_) => {}
        }
    }
    Ok(None)
}

/// What is at `path`, not counting what a link above it leads to.
pub(super) fn stamp_in(top: &Path, path: &[u8]) -> Result<Option<Stamp>> {
    if file_above(top, path)?.is_some() { Ok(None) } else { disk::stamp(&path::under(top, path)) }
}

impl Repo {
    /// Those whose folders exist.
    pub(crate) fn checkouts(&self) -> Result<Vec<Checkout>> {
        let mut all = vec![Checkout { top: self.top().to_owned(), git_dir: self.git_dir.clone() }];
        if self.git_dir != self.common_dir && !self.config.is_on("core.bare") {
            let named = self.config.get("core.worktree").map(|top| self.common_dir.join(top));
            let above = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
            let top = named.or(above.map(Path::to_owned));
            all.extend(top.map(|top| Checkout { top, git_dir: self.common_dir.clone() }));
        }
        let linked = self.common_dir.join("worktrees");
        for (name, _) in disk::list(&linked)? {
            let git_dir = path::under(&linked, &name);
            let Some(text) = disk::read(&git_dir.join("gitdir"))? else { continue };
            let link = path::under(&git_dir, text.trim_end_with(|end| end == '\n'));
            if let Some(top) = link.parent().filter(|_| git_dir != self.git_dir && link.exists()) {
                all.push(Checkout { top: top.to_owned(), git_dir });
            }
        }
        Ok(all)
    }

    /// Those that are on the branch with this full name.
    pub(crate) fn checkouts_of(&self, name: &str) -> Result<Vec<Checkout>> {
        let mut found = Vec::new();
        for checkout in self.checkouts()? {
            if self.head_ref(&checkout.git_dir)?.as_deref() == Some(name) {
                found.push(checkout);
            }
        }
        Ok(found)
    }

    /// Whether `commit` has the file, and the user's checkout has no change to it, staged or not.
    pub fn is_pristine(&self, commit: &Oid, path: &str) -> Result<bool> {
        let path = path::tidy(path);
        if self.objects.item(self.tree_of(commit)?, &path)?.is_none() {
            return Ok(false);
        }
        let (mut cached, file) = (lock(&self.checkout), self.git_dir.join("index"));
        let stamp = disk::stamp(&file)?;
        if cached.as_ref().map(|(stamp, _)| *stamp) != stamp {
            *cached = stamp.zip(Some(Index::read(&file, &self.objects)?));
        }
        let entry = cached.as_ref().and_then(|(_, index)| index.entries.get(&path).copied());
        let tracked = self.objects.item(self.head_tree(&self.git_dir)?, &path)?;
        if entry.map(|entry| entry.item) != tracked {
            return Ok(false);
        }
        match stamp_in(self.top(), &path)? {
            None => Ok(entry.is_none_or(|entry| entry.is_skipped())),
            Some(stamp) if stamp.is_folder() || stamp.kind().is_none() => Ok(false),
            Some(stamp) => {
                let files = Files { repo: self, root: self.top(), programs: &Direct };
                let found = files.identify(
                    &[Found { path, stamp, tracked }],
                    Source::Disk,
                    Blobs::OnlyName,
                )?;
                Ok(found.first().map(|it| it.item) == tracked)
            }
        }
    }
}
