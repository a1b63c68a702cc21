//! Applying changes to one of the user's checkouts. A file or index entry is only ever replaced while
//! it is exactly as the old side of its change has it, so the same code lands, finishes and undoes.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use gix::ObjectId;

use super::checkout::{Checkout, file_above, stamp_in};
use super::intent::Intent;
use super::obstacle::Obstacle;
use crate::attributes::Source;
use crate::convert::{Blobs, Files, Found};
use crate::disk::{self, Stamp};
use crate::error::{At, Error, Result};
use crate::index::{Entry, Index};
use crate::path::{self, GitPath};
use crate::patterns::Sparse;
use crate::programs::Programs;
use crate::repo::Repo;
use crate::tree::{Change, Item};

/// How a changed path is on disk.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Disk {
    Old,
    New,
    /// A sparse checkout leaves it out.
    Skipped,
    Edited,
}

struct Step<'a> {
    change: &'a Change,
    disk: Disk,
    /// Of the file or link that is there.
    stamp: Option<Stamp>,
}

pub(super) struct Shift<'a> {
    pub checkout: Checkout,
    repo: &'a Repo,
    programs: &'a dyn Programs,
    index: Index,
    steps: Vec<Step<'a>>,
}

/// A submodule has no file of its own, and its folder is left to the user, as `git merge` leaves it.
fn as_file(item: Option<Item>) -> Option<Item> {
    item.filter(|item| !item.is_submodule())
}

impl<'a> Shift<'a> {
    pub(super) fn survey(
        repo: &'a Repo,
        checkout: Checkout,
        changes: &'a [Change],
        programs: &'a dyn Programs,
    ) -> Result<Shift<'a>> {
        let index = Index::read(&checkout.git_dir.join("index"), &repo.objects)?;
        let is_sparse = match checkout.git_dir == repo.git_dir {
            true => repo.config.is_on("core.sparsecheckout"),
            false => index.entries.values().any(Entry::is_skipped),
        };
        let sparse = Sparse::read(&checkout.git_dir, is_sparse)?;
        let (mut stamps, mut found) = (Vec::new(), Vec::new());
        for Change { path, old, new } in changes {
            path::validate(path)?;
            let stamp = stamp_in(&checkout.top, path)?.filter(|stamp| !stamp.is_folder());
            let file = stamp.filter(|stamp| stamp.kind().is_some());
            found.extend(file.map(|stamp| Found {
                path: path.clone(),
                stamp,
                tracked: old.or(*new),
            }));
            stamps.push(stamp);
        }
        let files = Files { repo, root: &checkout.top, programs };
        let mut items = files.identify(&found, Source::Disk, Blobs::OnlyName)?.into_iter();
        let steps = changes.iter().zip(stamps).map(|(change, stamp)| {
            let item =
                stamp.and_then(|stamp| stamp.kind()).and_then(|_| items.next()).map(|it| it.item);
            let is_skipped = || {
                index
                    .entries
                    .get(&change.path)
                    .map_or(!sparse.includes(&change.path), Entry::is_skipped)
            };
            let disk = match stamp {
                Some(_) if item.is_none() => Disk::Edited,
                None if is_skipped() => Disk::Skipped,
                _ if item == as_file(change.old) => Disk::Old,
                _ if item == as_file(change.new) => Disk::New,
                _ => Disk::Edited,
            };
            Step { change, disk, stamp }
        });
        let steps = steps.collect();
        Ok(Shift { checkout, repo, programs, index, steps })
    }

    /// The index is written after every file, so what it has is done, and any difference is the user's.
    pub(super) fn drop_finished(&mut self) {
        self.steps.retain(|step| self.index.item(&step.change.path) != step.change.new);
    }

    /// Once a landing `has_begun` here, what is already as it should be is taken for its work.
    pub(super) fn obstacle(&self, has_begun: bool) -> Result<Option<Obstacle>> {
        let leaving = self.steps.iter().filter(|step| step.change.old.is_some());
        let leaving: HashSet<_> = leaving.map(|step| &step.change.path[..]).collect();
        let (mut edited, mut untracked) = (Vec::new(), Vec::new());
        for Step { change: Change { path, old, new }, disk, .. } in &self.steps {
            let staged = self.index.item(path);

            let mut in_the_way = Vec::new();
            if staged != *old || *disk == Disk::Edited || *disk == Disk::New && !has_begun {
                in_the_way.push(path.clone());
            } else if let Some(new) = new {
                let above = path::parents(path).filter(|folder| self.index.item(folder).is_some());
                in_the_way
                    .extend(above.chain(file_above(&self.checkout.top, path)?).map(<[u8]>::to_vec));
                in_the_way.extend(self.index.paths_under(path).cloned());
                if *disk == Disk::Old && !new.is_submodule() && as_file(*old).is_none() {
                    in_the_way.extend(disk::leaves(&self.checkout.top, path)?);
                }
                in_the_way.retain(|other| !leaving.contains(&other[..]));
            }
            for path in in_the_way {
                let is_tracked = self.index.item(&path).is_some() || leaving.contains(&path[..]);
                if is_tracked { edited.push(path) } else { untracked.push(path) }
            }
        }
        let top = self.checkout.top.display();
        let (reason, paths) =
            match (&self.index.unmerged[..], edited.is_empty(), untracked.is_empty()) {
                ([], true, true) => return Ok(None),
                ([], true, false) => {
                    (format!("untracked or ignored files are in the way in {top}"), untracked)
                }
                ([], false, _) => (
                    format!("it would touch uncommitted edits in {top}"),
                    [edited, untracked].concat(),
                ),
                (unmerged, ..) => {
                    (format!("there are unresolved conflicts in {top}"), unmerged.to_vec())
                }
            };
        Ok(Some(Obstacle { reason, paths: path::listed(paths) }))
    }

    fn arrivals(&self) -> Vec<(GitPath, Item)> {
        let due = self.steps.iter().filter(|step| step.disk == Disk::Old);
        due.filter_map(|step| Some((step.change.path.clone(), as_file(step.change.new)?))).collect()
    }

    /// Writes the new files, which are from `tree`, into a scratch folder.
    pub(super) fn prepare(&self, plan: &Intent, tree: ObjectId) -> Result<()> {
        let (arrivals, stage) = (self.arrivals(), plan.scratch(&self.checkout.git_dir, "files"));
        arrivals.iter().try_for_each(|(path, _)| disk::make_parent(&path::under(&stage, path)))?;
        Files { repo: self.repo, root: &self.checkout.top, programs: self.programs }
            .write(&arrivals, tree, &stage)
    }

    pub(super) fn apply(mut self, plan: &Intent) -> Result<()> {
        if !self.index.unmerged.is_empty() {
            let (path, problem) =
                (self.checkout.top, "it has unresolved conflicts; resolve them first");
            return Err(Error::Io {
                action: "undo a landing in",
                path,
                cause: std::io::Error::other(problem),
            });
        }
        plan.begin_in(&self.checkout)?;
        let mut steps = std::mem::take(&mut self.steps);
        // What leaves goes first, as a folder may take a file's place, or a file a folder's.
        steps.sort_by_key(|step| step.change.new.is_some());
        for step in steps {
            let Change { path, old, new } = step.change;
            let stamp = match step.disk {
                // Filters can take a while, and the user's editor takes no lock.
                Disk::Old
                    if stamp_in(&self.checkout.top, path)?.filter(|it| !it.is_folder())
                        == step.stamp =>
                {
                    self.replace(&step, plan)?
                }
                Disk::New => step.stamp,
                _ => None,
            };
            if self.index.item(path) == *old {
                match *new {
                    None => self.index.entries.remove(path),
                    Some(item) if step.disk == Disk::Skipped => {
                        self.index.entries.insert(path.clone(), Entry::skipped(item))
                    }
                    Some(item) => self.index.entries.insert(path.clone(), Entry::new(item, stamp)),
                };
            }
        }
        let (new, file) =
            (plan.scratch(&self.checkout.git_dir, "index"), self.checkout.git_dir.join("index"));
        let written = self.index.write(&new, &self.repo.objects)?;
        // Git rereads files that are no older than the index. A later date would hide edits to those.
        if let Ok(modified) = fs::metadata(&file).and_then(|status| status.modified()) {
            written.set_modified(modified).at("write", &new)?;
        }
        fs::rename(&new, &file).at("write", &file)
    }

    /// Returns the stamp of the new file, if there is one.
    fn replace(&self, step: &Step, plan: &Intent) -> Result<Option<Stamp>> {
        let (Change { path, new, .. }, top) = (step.change, &self.checkout.top);
        let place = path::under(top, path);
        if file_above(top, path)?.is_some() {
            return Ok(None);
        }
        if as_file(*new).is_none() {
            if step.stamp.is_some() {
                disk::remove(&place)?;
            }
            if new.is_some() {
                fs::create_dir_all(&place).at("create", &place)?;
            } else {
                // Only folders that are empty can go this way.
                let _ = fs::remove_dir(&place);
                let _ = path::parents(path)
                    .rev()
                    .try_for_each(|folder| fs::remove_dir(path::under(top, folder)));
            }
            return Ok(None);
        }
        if disk::is_folder(&place)? {
            if !disk::leaves(top, path)?.is_empty() {
                return Ok(None);
            }
            disk::remove(&place)?;
        }
        disk::make_parent(&place)?;
        let staged = path::under(&plan.scratch(&self.checkout.git_dir, "files"), path);
        move_file(&staged, &place, &plan.bridge(&self.checkout)).at("write", &place)?;
        disk::stamp(&place)
    }
}

/// `to` is whole at every instant, even across file systems.
fn move_file(from: &Path, to: &Path, bridge: &Path) -> std::io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            match fs::read_link(from) {
                Ok(target) => std::os::unix::fs::symlink(target, bridge)?,
                Err(_) => drop(fs::copy(from, bridge)?),
            }
            fs::rename(bridge, to)
        }
        moved => moved,
    }
}
