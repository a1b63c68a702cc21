//! Making a lane match a tree, by changing as little as possible.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use gix::ObjectId;
use gix::objs::tree::EntryKind;

use super::git_dir::UNFINISHED;
use super::survey::{Rules, Staged};
use super::{Kit, Memory, absolute, kit};
use crate::attributes::{ATTRIBUTES_FILE, Source};
use crate::convert::{Blobs, Files};
use crate::disk;
use crate::error::{At, Error, Result};
use crate::index::{Entry, Index};
use crate::oid::Oid;
use crate::path::{self, GitPath};
use crate::patterns::Sparse;
use crate::programs::Programs;
use crate::repo::{Repo, lock};
use crate::tree::Item;

impl Repo {
    /// Makes `lane`, whatever state it is in, a checkout detached at `head` whose files are those of
    /// `files`, with the difference staged. Ignored files stay, and unchanged ones are not touched.
    /// Everything else goes, commits made in the lane included.
    pub fn check_out(
        &self,
        lane: &Path,
        head: &Oid,
        files: &Oid,
        kit: &Kit,
        programs: &dyn Programs,
    ) -> Result<()> {
        let (lane, tree) = (&absolute(lane)?, self.tree_of(files)?);
        let memory = self.memory(lane);
        let memory = &mut *lock(&memory);
        let is_new = memory.index.is_none();
        if is_new {
            self.refuse_own_folder(lane)?;
        }
        let uncommitted = self.objects.changes(self.tree_of(head)?, tree)?;
        let old =
            uncommitted.iter().filter_map(|change| change.old).filter(|it| !it.is_submodule());
        self.objects.fetch(old.map(|item| item.id), programs)?;
        let mut copies = kit.find(&self.kit_source)?;
        copies.retain(|file| matches!(self.objects.item(tree, file), Ok(None)));

        let git_dir = lane.join(".git");
        let unfinished = git_dir.join(UNFINISHED);
        disk::force_folder(lane)?;
        disk::force_folder(&git_dir)?;
        if !disk::stamp(&unfinished)?.is_some_and(|stamp| stamp.is_file()) {
            disk::remove(&unfinished)?;
            disk::create(&unfinished, EntryKind::Blob, b"")?;
        }
        self.reset_git_dir(&git_dir, head, kit)?;
        memory.kit = kit.clone();

        let sparse = self.sparse()?;
        let is_wanted = |path: &[u8]| {
            sparse.includes(path)
                || uncommitted.binary_search_by(|it| it.path[..].cmp(path)).is_ok()
        };
        let on_disk = Files { repo: self, root: lane, programs };
        let submodules = fill(on_disk, memory, tree, &copies, &is_wanted)?;
        for (path, commit) in submodules {
            self.check_out_submodule(lane, &path, Oid(commit), programs)?;
        }
        copies.iter().try_for_each(|file| kit::copy(&self.kit_source, lane, file))?;
        if is_new {
            let paths = self.differences(on_disk, memory, tree)?;
            if !paths.is_empty() {
                memory.index = None;
                return Err(Error::UncleanLane { path: lane.clone(), paths });
            }
        }
        disk::remove(&unfinished)
    }

    pub(super) fn sparse(&self) -> Result<Sparse> {
        Sparse::read(&self.git_dir, self.config.is_on("core.sparsecheckout"))
    }

    fn refuse_own_folder(&self, lane: &Path) -> Result<()> {
        let Ok(real) = lane.canonicalize() else { return Ok(()) };
        let mut own =
            self.checkouts()?.into_iter().map(|it| it.top).chain([self.common_dir.clone()]);
        if disk::is_folder(lane)? && own.any(|folder| folder.starts_with(&real)) {
            return Err(Error::LaneHoldsRepository { path: lane.to_owned() });
        }
        Ok(())
    }

    /// One that the user has not checked out is an empty folder, as it is for them.
    fn check_out_submodule(
        &self,
        lane: &Path,
        path: &[u8],
        commit: Oid,
        programs: &dyn Programs,
    ) -> Result<()> {
        let folder = path::under(lane, path);
        match self.submodule(path)? {
            None => disk::list(&folder)?
                .iter()
                .try_for_each(|(name, _)| disk::remove(&path::under(&folder, name))),
            Some(own) if own.objects.has(commit.0)? => {
                own.check_out(&folder, &commit, &commit, &Kit::default(), programs)
            }
            Some(own) => Err(Error::SubmoduleBehind {
                path: own.top().to_owned(),
                commit: commit.to_string(),
            }),
        }
    }
}

/// Brings the files and the index to `tree`, and returns the submodules that are still to do.
fn fill(
    lane: Files,
    memory: &mut Memory,
    tree: ObjectId,
    copies: &BTreeSet<GitPath>,
    is_wanted: &dyn Fn(&[u8]) -> bool,
) -> Result<Vec<(GitPath, ObjectId)>> {
    let place = |path: &[u8]| path::under(lane.root, path);
    let mut survey = lane.repo.survey(lane.root, memory, tree, Rules::InTree)?;
    let touched = survey
        .found
        .iter()
        .map(|file| &file.path)
        .chain(survey.missing.iter().map(|(path, _)| path));
    if touched.filter(|path| is_wanted(path)).any(|path| path.ends_with(ATTRIBUTES_FILE))
        && !memory.seen.is_empty()
    {
        // What was learnt of the files under other attributes may no longer hold.
        memory.seen.clear();
        survey = lane.repo.survey(lane.root, memory, tree, Rules::InTree)?;
    }
    let (tracked, untracked): (Vec<_>, Vec<_>) =
        survey.found.into_iter().partition(|file| file.tracked.is_some());
    let untracked =
        untracked.into_iter().map(|file| file.path).filter(|path| !copies.contains(path));
    let mut doomed: Vec<_> = untracked.chain(survey.foreign).chain(survey.litter).collect();
    let (mut missing, mut entries) = (survey.missing, survey.unchanged);
    for (file, item, is_faithful) in
        memory.identify(lane, tracked, Source::Tree(tree), Blobs::OnlyName)?
    {
        if let Some(tracked) = file.tracked.filter(|tracked| *tracked != item || !is_faithful) {
            doomed.push(file.path.clone());
            missing.push((file.path, tracked));
        } else {
            entries.push((file.path, Entry::new(item, Some(file.stamp))));
        }
    }
    doomed.iter().try_for_each(|path| disk::remove(&place(path)))?;
    for folder in &survey.new_folders {
        // One that holds ignored files stays.
        let _ = fs::remove_dir(place(folder));
    }

    let unwanted = missing.extract_if(.., |(path, _)| !is_wanted(path));
    entries.extend(unwanted.map(|(path, item)| (path, Entry::skipped(item))));
    make_room(lane.root, &missing)?;
    let is_index_stale =
        !missing.is_empty() || !doomed.is_empty() || !matches!(survey.staged, Staged::Same);
    let (submodules, files): (Vec<_>, Vec<_>) =
        missing.into_iter().partition(|(_, item)| item.is_submodule());
    lane.write(&files, tree, lane.root)?;
    if !files.is_empty() {
        let now = disk::now(&lane.root.join(".git")).ok();
        for (path, item) in files {
            let stamp = disk::Stamp::of(
                &fs::symlink_metadata(place(&path)).at("check out", &place(&path))?,
            );
            memory.note(&path, item, &stamp, now);
            entries.push((path, Entry::new(item, Some(stamp))));
        }
    }
    lane.repo.objects.expect_trees_of(entries.len());
    survey.submodules.extend(submodules.into_iter().map(|(path, item)| (path, item.id)));
    let index = lane.root.join(".git/index");
    if is_index_stale
        || memory.index.is_none()
        || disk::stamp(&index)?.map(|stamp| (stamp, tree)) != memory.index
    {
        entries.extend(survey.submodules.iter().map(|(path, id)| {
            let item = Item { kind: EntryKind::Commit, id: *id };
            let entry = if is_wanted(path) { Entry::new(item, None) } else { Entry::skipped(item) };
            (path.clone(), entry)
        }));
        disk::remove(&index)?;
        Index::of(entries).write(&index, &lane.repo.objects)?;
        memory.index = disk::stamp(&index)?.map(|stamp| (stamp, tree));
    }
    Ok(survey.submodules)
}

/// Makes the folders for `files`, and clears away ignored things that have their names.
fn make_room(lane: &Path, files: &[(GitPath, Item)]) -> Result<()> {
    let mut made = HashSet::new();
    for (path, item) in files {
        path::validate(path)?;
        for folder in path::parents(path).filter(|folder| made.insert(*folder)) {
            disk::force_folder(&path::under(lane, folder))?;
        }
        let place = path::under(lane, path);
        if item.is_submodule() { disk::force_folder(&place)? } else { disk::remove(&place)? }
    }
    Ok(())
}
