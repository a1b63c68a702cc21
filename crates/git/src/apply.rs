//! Makes a change to files that someone else may be editing.
//!
//! Each step depends only on the change and on what is there now, so a killed run can be repeated.

use std::collections::BTreeSet;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use gix::objs::Kind;
use gix::objs::tree::EntryKind;
use rustix::fs::{AtFlags, FileType, Stat, fsync, renameat, unlinkat};

use crate::capture::Stamp;
use crate::conflict::{self, Conflict};
use crate::diff::{self, Change};
use crate::error::{Error, Result};
use crate::objects::Objects;
use crate::tree::Content;
use crate::walk::Walk;
use crate::work_tree::{Descent, WorkTree, file_type, lstat, unless_changed};
use crate::{CommitId, Place, Store, path, receipt, write};

/// A file has this name until it is whole. Snapshots leave it out.
pub(crate) const UNFINISHED: &[u8] = b".lanework-unfinished";
/// Stands in for a branch's name.
const US: &str = "lanework";

impl Store {
    /// Changes the files of `place` that differ between `from` and `to`, and no others.
    ///
    /// A file that is as in neither is never overwritten: `to`'s version goes beside it, and it is
    /// returned as a conflict. Each file is replaced atomically, and no link is followed.
    pub fn apply(
        &mut self,
        place: Place,
        from: &CommitId,
        to: &CommitId,
    ) -> Result<Vec<Conflict>, Error> {
        let site = self.site(place)?;
        let changes = diff::changes(&self.objects, from, to)?;
        for content in changes.iter().filter_map(|change| change.new) {
            self.objects.require(content.id, Kind::Blob)?;
        }
        if let Some((copy, _)) = &site.copy {
            receipt::note_applied(&mut self.objects.disk, copy, to)?;
        }
        let mut applier = Applier { work_tree: &site.work_tree, objects: &mut self.objects };
        let conflicts = applier.apply(&changes);
        if conflicts.is_err() {
            self.objects.discard();
        }
        conflicts
    }
}

struct Applier<'a> {
    work_tree: &'a WorkTree,
    objects: &'a mut Objects,
}

/// What is at a path.
enum Found {
    Nothing,
    File(Content, Stat),
    /// A directory, or a special file.
    Other,
    /// This path above it is no directory.
    Blocked(Vec<u8>),
}

impl Applier<'_> {
    fn apply(&mut self, changes: &[Change]) -> Result<Vec<Conflict>> {
        let (mut conflicts, mut directories) = (Vec::new(), BTreeSet::new());
        for change in changes {
            let beside = self.change(change)?;
            for file in beside.iter().chain([&change.path]) {
                directories.extend(path::ancestors(file).map(<[u8]>::to_vec));
            }
            conflicts.extend(beside.map(|beside| Conflict {
                path: path::to_text(&change.path),
                branch: None,
                beside: Some(path::to_text(&beside)),
            }));
        }
        // Deepest first, so that a directory is synced after those it lost.
        for directory in directories.iter().rev() {
            if let Descent::Reached(opened) = self.work_tree.descend(directory)? {
                let _ = unlinkat(&opened, UNFINISHED, AtFlags::empty());
                if !self.remove_if_empty(directory) {
                    fsync(opened)
                        .map_err(|cause| self.work_tree.error("write", directory, cause))?;
                }
            }
        }
        self.objects.disk.publish()?;
        Ok(conflicts)
    }

    /// Returns where the new side went, if it could not go to its own path.
    fn change(&mut self, Change { path, old, new }: &Change) -> Result<Option<Vec<u8>>> {
        loop {
            let found = self.look(path)?;
            let is_done = match (&found, *new) {
                (Found::File(content, _), Some(new)) if *content == new => true,
                (Found::File(content, stat), _) if Some(*content) == *old => {
                    self.replace(path, Some(*stat), *new)?
                }
                (Found::File(..), None) => {
                    let id = self.objects.stage(Kind::Blob, &conflict::deletion_note(path, US))?;
                    self.objects.disk.publish()?;
                    return self.put_beside(path, path, Content { kind: EntryKind::Blob, id });
                }
                (_, None) => true,
                (Found::Nothing, _) if old.is_none() => self.replace(path, None, *new)?,
                (Found::Other, _) if old.is_none() && self.remove_hollow(path)? => false,
                (Found::Blocked(clash), Some(new)) => return self.put_beside(path, clash, new),
                (_, Some(new)) => return self.put_beside(path, path, new),
            };
            if is_done {
                return Ok(None);
            }
        }
    }

    fn put_beside(&self, file: &[u8], clash: &[u8], content: Content) -> Result<Option<Vec<u8>>> {
        let mut attempt = 1;
        loop {
            let beside = conflict::beside(file, clash, US, attempt);
            match self.look(&beside)? {
                Found::File(there, _) if there == content => return Ok(Some(beside)),
                Found::Nothing if self.replace(&beside, None, Some(content))? => {
                    return Ok(Some(beside));
                }
                // It has changed since it was seen, and no name under it can be free.
                Found::Blocked(above) if above.len() < path::split(clash).0.len() => {
                    return self.put_beside(file, &above, content);
                }
                _ => attempt += 1,
            }
        }
    }

    fn look(&self, file: &[u8]) -> Result<Found> {
        let (parent, name) = path::split(file);
        let failed = |cause| self.work_tree.error("read", file, cause);
        let directory = match self.work_tree.descend(parent)? {
            Descent::Reached(directory) => directory,
            Descent::Missing => return Ok(Found::Nothing),
            Descent::Blocked(above, _) => return Ok(Found::Blocked(above)),
        };
        let Some(stat) = lstat(&directory, name).map_err(failed)? else {
            return Ok(Found::Nothing);
        };
        let content = write::identify(&directory, name, &stat).map_err(failed)?;
        Ok(content.map_or(Found::Other, |content| Found::File(content, stat)))
    }

    /// Returns false, having changed nothing, if `file` is no longer as it was `seen`.
    fn replace(&self, file: &[u8], seen: Option<Stat>, new: Option<Content>) -> Result<bool> {
        let (parent, name) = path::split(file);
        let failed = |cause| self.work_tree.error("write", file, cause);
        let directory = self.work_tree.make_directory(parent)?;
        let remove = |name| unless_changed(unlinkat(&directory, name, AtFlags::empty()));
        if let Some(content) = new {
            remove(UNFINISHED).map_err(failed)?;
            write::create(self.objects, &directory, UNFINISHED, content, seen, failed)
                .and_then(|made| made.map_or(Ok(()), |made| made.sync_all().map_err(failed)))
                .inspect_err(|_| drop(remove(UNFINISHED)))?;
        }
        let now = lstat(&directory, name).map_err(failed)?;
        if now.as_ref().map(Stamp::of) != seen.as_ref().map(Stamp::of) {
            return Ok(false);
        }
        match new {
            Some(_) => renameat(&directory, UNFINISHED, &directory, name)
                .map_err(|cause| failed(cause.into()))?,
            None => drop(remove(name).map_err(failed)?),
        }
        Ok(true)
    }

    /// Removes the directory at `file` if it holds nothing but directories.
    fn remove_hollow(&self, file: &[u8]) -> Result<bool> {
        let (parent_path, name) = path::split(file);
        let Some(parent) = self.reach(parent_path) else { return Ok(false) };
        if !matches!(lstat(&parent, name), Ok(Some(stat)) if file_type(&stat) == FileType::Directory)
        {
            return Ok(false);
        }
        let top = path::subdirectory(parent_path, name);
        let walk = Walk::everything_under(self.work_tree, Arc::new(parent), top);
        let mut directories = Vec::new();
        for listing in walk {
            let listing = listing?;
            if listing.has_dot_git || !listing.files.is_empty() || !listing.special.is_empty() {
                return Ok(false);
            }
            directories.push(listing.path);
        }
        Ok(!directories.is_empty()
            && directories.iter().rev().all(|directory| self.remove_if_empty(directory)))
    }

    fn remove_if_empty(&self, directory: &[u8]) -> bool {
        let (parent, name) = path::split(directory);
        let remove = |parent| unlinkat(parent, name, AtFlags::REMOVEDIR).is_ok();
        !directory.is_empty() && self.reach(parent).is_some_and(remove)
    }

    fn reach(&self, directory: &[u8]) -> Option<OwnedFd> {
        match self.work_tree.descend(directory) {
            Ok(Descent::Reached(opened)) => Some(opened),
            _ => None,
        }
    }
}
