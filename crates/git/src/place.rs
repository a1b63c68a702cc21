//! Snapshots of the workspace and of its private copies.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix::ObjectId;

use crate::capture::Capture;
use crate::commit::Snapshot;
use crate::error::{Error, Result};
use crate::ignoring::Ignoring;
use crate::program::Program;
use crate::receipt::{self, Receipt};
use crate::repository::{Repository, read_index};
use crate::revision::Revision;
use crate::store::stack;
use crate::tree::{Files, Tree, read_files};
use crate::walk::{Ignore, Walk};
use crate::work_tree::{Descent, WorkTree};
use crate::{CommitId, NewCommit, Selection, Store};

/// Where work is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place<'a> {
    /// The store's own work tree.
    Workspace,
    /// A private copy, by the path that was filled rather than the one that the fill returned.
    Copy(&'a Path),
}

/// What a store remembers about places. All of it can be found out again.
#[derive(Default)]
pub(crate) struct Places {
    git: Program,
    repository: Option<Result<Arc<Repository>, String>>,
    /// Each work folder as it was last seen. All of its blobs have been published.
    pub caches: HashMap<PathBuf, Tree>,
    /// The same for captures that obey no ignore rules, which see other files.
    pub picked: HashMap<PathBuf, Tree>,
    commits: HashMap<ObjectId, CommitId>,
    /// The folders of the place last walked that have no file of their own.
    bare_folders: Vec<Vec<u8>>,
    /// Copies mostly share one base, so the last that was read is kept.
    given: Option<(CommitId, Arc<Files>)>,
    pub revision: Option<Arc<Revision>>,
}

impl Places {
    /// Drops whatever may rest on objects that were never published.
    pub(crate) fn forget(&mut self) {
        let (git, repository) = (self.git.clone(), self.repository.take());
        *self = Places { git, repository, ..Places::default() };
    }
}

/// A place, found.
pub(crate) struct Site {
    pub work_tree: WorkTree,
    pub copy: Option<(PathBuf, Receipt)>,
}

impl Store {
    /// Sets the environment, by default empty, in which `git` is found and finds the user's settings.
    /// Variables that name a repository, such as `GIT_DIR`, are dropped.
    #[must_use]
    pub fn with_environment(
        mut self,
        environment: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Store {
        let variables = environment.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.places = Places { git: Program::new(variables), ..Places::default() };
        self
    }

    /// Commits every selected file of `place` that git would not ignore, tracked or not.
    ///
    /// If a commit of the same files is known, it is returned and nothing is written: an unchanged
    /// copy gives the commit that it was filled with. Otherwise `commit.reference` moves to a new
    /// commit, from which its earlier ones stay reachable.
    ///
    /// Editing a copy's ignore rules neither hides a file that it was given, nor exposes an
    /// untouched one that it kept from an earlier use.
    pub fn snapshot(
        &mut self,
        place: Place,
        selection: &dyn Selection,
        commit: &NewCommit,
    ) -> Result<CommitId, Error> {
        self.snapshot_with(place, selection, &[], commit)
    }

    /// As [`Store::snapshot`], but the files named in `forced` count even if git ignores them.
    pub fn snapshot_with(
        &mut self,
        place: Place,
        selection: &dyn Selection,
        forced: &[String],
        commit: &NewCommit,
    ) -> Result<CommitId, Error> {
        self.batch(commit, |store| {
            let site = store.site(place)?;
            let ignoring = store.ignoring(&site, forced)?;
            let (tree, _) = store.stage_place(&site.work_tree, selection, &ignoring)?;
            store.commit_tree(tree, site.copy.as_ref().map(|(_, receipt)| &receipt.given), commit)
        })
    }

    /// As [`Store::snapshot_with`] for the workspace, but `commit.reference` always comes to name it.
    pub fn save(
        &mut self,
        selection: &dyn Selection,
        forced: &[String],
        commit: &NewCommit,
    ) -> Result<CommitId, Error> {
        self.places.commits.clear();
        self.snapshot_with(Place::Workspace, selection, forced, commit)
    }

    /// The folders that the latest snapshot saw with no file in them, which a commit cannot hold.
    pub fn bare_folders(&self) -> Vec<PathBuf> {
        self.places
            .bare_folders
            .iter()
            .map(|folder| crate::path::to_native(folder).to_owned())
            .collect()
    }

    /// The tree of the files that count, and the paths that were passed over as ignored.
    pub(crate) fn stage_place(
        &mut self,
        work_tree: &WorkTree,
        selection: &dyn Selection,
        ignoring: &Ignoring,
    ) -> Result<(ObjectId, Vec<Vec<u8>>)> {
        let (mut ignored, bare_folders) = (Vec::new(), &mut self.places.bare_folders);
        bare_folders.clear();
        let walk = Walk::new(work_tree, selection, Ignore::AsGit(ignoring))?.inspect(|found| {
            if let Ok(found) = found {
                ignored.extend_from_slice(&found.ignored);
                bare_folders.extend(found.files.is_empty().then(|| found.path.clone()));
            }
        });
        let cache = self.places.caches.entry(work_tree.root.clone()).or_default();
        let tree = Capture::new(work_tree, &mut self.objects)?.update(walk, cache)?;
        Ok((tree, ignored))
    }

    pub(crate) fn ignoring(&mut self, site: &Site, forced: &[String]) -> Result<Ignoring> {
        let ignoring = match (&site.copy, self.repository()) {
            (Some((copy, receipt)), _) => self.ignoring_in(copy, receipt)?,
            (None, Ok(repository)) => repository.ignoring()?,
            (None, Err(_)) => Ignoring::default(),
        };
        Ok(Ignoring {
            forced: forced.iter().cloned().map(String::into_bytes).collect(),
            ..ignoring
        })
    }

    /// A commit of `tree`: `likely` if that is one, or another that is known, or else a new one.
    pub(crate) fn commit_tree(
        &mut self,
        tree: ObjectId,
        likely: Option<&CommitId>,
        commit: &NewCommit,
    ) -> Result<CommitId> {
        for candidate in likely.into_iter().chain(&commit.parent) {
            if Snapshot::read(&self.objects, candidate)?.tree == tree {
                return Ok(candidate.clone());
            }
        }
        if let Some(known) = self.places.commits.get(&tree) {
            return Ok(known.clone());
        }
        let id = stack(&mut self.objects, Snapshot { tree, ignore_files: None }, commit)?;
        self.places.commits.insert(tree, id.clone());
        Ok(id)
    }

    /// The repository that the workspace is in, or why there is none.
    pub(crate) fn repository(&mut self) -> Result<Arc<Repository>, String> {
        let Places { git, repository, .. } = &mut self.places;
        let find = || Repository::find(git, &self.work_tree.root).map(Arc::new);
        repository.get_or_insert_with(find).clone()
    }

    pub(crate) fn site(&self, place: Place) -> Result<Site> {
        let at = |root| WorkTree { root, store: self.work_tree.store };
        let Place::Copy(copy) = place else {
            return Ok(Site { work_tree: at(self.work_tree.root.clone()), copy: None });
        };
        let not_a_copy = || Error::NotACopy { path: copy.to_owned() };
        let top = WorkTree::new(&settle(copy).map_err(|_| not_a_copy())?);
        let receipt = receipt::read(&self.objects.disk, &top.root)?;
        if !top.root.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
            || !matches!(top.descend(&receipt.prefix)?, Descent::Reached(_))
        {
            return Err(not_a_copy());
        }
        Ok(Site { work_tree: at(top.native(&receipt.prefix)), copy: Some((top.root, receipt)) })
    }

    fn ignoring_in(&mut self, copy: &Path, receipt: &Receipt) -> Result<Ignoring> {
        let (rules, hash) = match self.repository() {
            Ok(repository) if repository.prefix == receipt.prefix => {
                (repository.rules()?, repository.hash)
            }
            _ => (Ignoring::default(), gix::hash::Kind::Sha1),
        };
        let given = match self.places.given.take() {
            Some((commit, files)) if commit == receipt.given => files,
            _ => Arc::new(read_files(
                &self.objects,
                Snapshot::read(&self.objects, &receipt.given)?.tree,
            )?),
        };
        self.places.given = Some((receipt.given.clone(), Arc::clone(&given)));
        // The copy's own index adds the files that were added by force. It may be in any state.
        let git_dir = copy.join(".git");
        let index =
            git_dir.join("index").is_file().then(|| read_index(&git_dir, hash).ok()).flatten();
        let (prefix, leftovers) = (receipt.prefix.clone(), Some(receipt.leftovers.clone()));
        Ok(Ignoring { prefix, index, given, leftovers, ..rules })
    }
}

/// The one spelling of a copy's path. A link in the copy's own place is not followed.
pub(crate) fn settle(copy: &Path) -> std::io::Result<PathBuf> {
    let copy = std::path::absolute(copy)?;
    match copy.parent().zip(copy.file_name()) {
        Some((parent, name)) => Ok(parent.canonicalize()?.join(name)),
        None => copy.canonicalize(),
    }
}
