//! Reading the work in a lane.

use std::path::Path;

use gix::ObjectId;
use gix::objs::tree::EntryKind;

use super::git_dir::UNFINISHED;
use super::survey::Rules;
use super::{Kit, Memory, absolute};
use crate::attributes::Source;
use crate::convert::{Blobs, Files};
use crate::disk;
use crate::error::{Error, Result};
use crate::oid::{self, Oid, Tip};
use crate::path::{self, GitPath};
use crate::programs::{Direct, Programs};
use crate::repo::{Repo, lock};
use crate::tree::Item;

#[derive(Clone, Debug)]
pub struct Captured {
    pub tip: Tip,
    /// The paths in which the commit differs from its base.
    pub changed: Vec<String>,
    /// The paths whose changes were left out.
    pub dropped: Vec<String>,
}

/// How a lane differs from a tree.
#[derive(Default)]
struct Work {
    edits: Vec<(GitPath, Option<Item>)>,
    /// Changes that no commit can hold.
    dropped: Vec<GitPath>,
}

impl Repo {
    /// All that differs from `base` in the lane, committed there or not, as one commit on `base`.
    /// Paths at or under `frozen`, and those of the kit, stay as `base` has them.
    pub fn capture(
        &self,
        lane: &Path,
        base: &Oid,
        frozen: &[String],
        kit: &Kit,
        message: &str,
        programs: &dyn Programs,
    ) -> Result<Captured> {
        let (lane, old) = (&absolute(lane)?, self.tree_of(base)?);
        require_finished(lane)?;
        let memory = self.memory(lane);
        let memory = &mut *lock(&memory);
        memory.kit = kit.clone();
        let Work { mut edits, mut dropped } =
            self.work(Files { repo: self, root: lane, programs }, memory, old, Blobs::Store)?;
        for frozen in frozen.iter().map(|path| path::tidy(path)) {
            // A file in place of a folder above it would remove it too.
            let exists = self.objects.item(old, &frozen)?.is_some();
            let hits = edits.extract_if(.., |(path, _)| {
                path::is_within(path, &frozen) || exists && path::is_within(&frozen, path)
            });
            dropped.extend(hits.map(|(path, _)| path));
        }
        dropped.extend(edits.extract_if(.., |(path, _)| kit.covers(path)).map(|(path, _)| path));
        let tip = self.draft(self.objects.edit(old, &edits)?, &[base.0], message)?;
        Ok(Captured {
            changed: self.changed(base, &tip.commit)?,
            tip,
            dropped: path::listed(dropped),
        })
    }

    /// The paths in the lane, ignored ones aside, that differ from `files`. Stores nothing.
    pub fn drift(&self, lane: &Path, files: &Oid) -> Result<Vec<String>> {
        let lane = &absolute(lane)?;
        require_finished(lane)?;
        let on_disk = Files { repo: self, root: lane, programs: &Direct };
        self.differences(on_disk, &mut lock(&self.memory(lane)), self.tree_of(files)?)
    }

    pub(super) fn differences(
        &self,
        lane: Files,
        memory: &mut Memory,
        tree: ObjectId,
    ) -> Result<Vec<String>> {
        let Work { edits, dropped } = self.work(lane, memory, tree, Blobs::OnlyName)?;
        Ok(path::listed(edits.into_iter().map(|(path, _)| path).chain(dropped)))
    }

    fn work(&self, lane: Files, memory: &mut Memory, tree: ObjectId, blobs: Blobs) -> Result<Work> {
        let mut survey = self.survey(lane.root, memory, tree, Rules::OnDisk)?;
        let mut work = Work { dropped: survey.foreign, ..Work::default() };
        // These may be secrets, so not even their blobs are stored.
        survey.found.retain(|file| file.tracked.is_some() || !memory.kit.covers(&file.path));
        let sparse = self.sparse()?;
        for (path, item) in survey.missing {
            let is_unstaged = survey.staged.has(&path, false, &self.objects)? == Some(false);
            if !sparse.includes(&path) {
                work.dropped.extend(is_unstaged.then_some(path));
            } else if is_unstaged || !item.is_submodule() {
                work.edits.push((path, None));
            }
        }
        for (file, item, _) in memory.identify(lane, survey.found, Source::Disk, blobs)? {
            if file.tracked != Some(item) {
                work.edits.push((file.path, Some(item)));
            }
        }
        for (path, old) in survey.submodules {
            match self.submodule_commit(lane, &path, old)? {
                Some(id) if id == old => {}
                Some(id) => work.edits.push((path, Some(Item { kind: EntryKind::Commit, id }))),
                None => work.dropped.push(path),
            }
        }
        Ok(work)
    }

    /// The commit that a submodule in the lane is at. `None` if it has edits, or is at a commit that
    /// the user's own copy lacks.
    fn submodule_commit(
        &self,
        lane: Files,
        path: &[u8],
        old: ObjectId,
    ) -> Result<Option<ObjectId>> {
        let root = &path::under(lane.root, path);
        if disk::list(root)?.is_empty() {
            return Ok(Some(old));
        }
        let Some(repo) = &self.submodule(path)? else { return Ok(None) };
        let git_dir = root.join(".git");
        let head = disk::read_regular(&git_dir.join("HEAD"))?.unwrap_or_default();
        let id = match oid::parse(head.trim_ascii()) {
            Ok(id) => id,
            Err(_) => repo.find_commit(&git_dir, "HEAD")?.unwrap_or(old),
        };
        if !matches!(repo.objects.find(id)?, Some((gix::objs::Kind::Commit, _))) {
            return Ok(None);
        }
        let (inner, tree) = (Files { repo, root, ..lane }, repo.tree_of(&Oid(id))?);
        let edited = repo.differences(inner, &mut lock(&repo.memory(root)), tree)?;
        Ok(edited.is_empty().then_some(id))
    }
}

fn require_finished(lane: &Path) -> Result<()> {
    if disk::is_folder(lane)? && disk::stamp(&lane.join(".git").join(UNFINISHED))?.is_none() {
        Ok(())
    } else {
        Err(Error::NotALane { path: lane.to_owned() })
    }
}
