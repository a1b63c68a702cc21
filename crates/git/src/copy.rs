//! Private copies of the workspace: folders that are filled again and again.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{AtFlags, unlinkat};

use crate::capture::Capture;
use crate::commit::Snapshot;
use crate::error::{Error, Result};
use crate::fill::{Fill, make_way};
use crate::ignoring::Ignoring;
use crate::place::settle;
use crate::revision::{self, Revision};
use crate::walk::{Everything, Ignore, Walk};
use crate::work_tree::{Descent, WorkTree};
use crate::{CommitId, NewCommit, Place, Selection, Store, git_dir, path, receipt};

/// What git shows in a copy.
#[derive(Clone, Copy)]
enum History<'a> {
    Current,
    At(&'a Revision),
    /// Nothing, and no caches are kept either.
    Hidden,
}

impl Store {
    /// Makes the folder `copy`, in whatever state, hold the selected `files`. Returns the folder to
    /// work in, which is as far down as the workspace is in its repository. The rest of that
    /// repository's tracked files are put around it, as they are in the checkout now.
    ///
    /// Ignored build caches stay, and all else goes, so first seal a copy whose edits matter. It
    /// gets a new `.git`, which borrows the user's objects and has no way to change their repository.
    pub fn fill_copy(
        &mut self,
        copy: &Path,
        files: &CommitId,
        selection: &dyn Selection,
    ) -> Result<PathBuf, Error> {
        self.fill(copy, files, selection, History::Current)
    }

    /// As [`Store::fill_copy`], with the files at `revision` of the user's repository,
    /// byte for byte as git stores them. Also returns a snapshot of the copy.
    pub fn fill_copy_at(
        &mut self,
        copy: &Path,
        revision: &str,
        commit: &NewCommit,
    ) -> Result<(PathBuf, CommitId), Error> {
        let repository = self.repository().map_err(|reason| Error::NoRepository {
            revision: revision.to_owned(),
            path: self.work_tree.root.clone(),
            reason,
        })?;
        let id = revision::resolve(&repository, revision)?;
        let (revision, files) = self.batch(commit, |store| {
            let revision = match store.places.revision.take() {
                Some(last) if last.commit == id => last,
                _ => Arc::new(revision::import(&mut store.objects, &repository, id)?),
            };
            store.places.revision = Some(Arc::clone(&revision));
            let files = store.commit_tree(revision.tree, None, commit)?;
            Ok((revision, files))
        })?;
        Ok((self.fill(copy, &files, &Everything, History::At(&revision))?, files))
    }

    /// As [`Store::fill_copy`], with just the files of `from` that `only` includes, ignored or not.
    /// Nothing is kept from earlier uses, and its repository is empty. Also returns a snapshot of it.
    pub fn fill_copy_with(
        &mut self,
        copy: &Path,
        from: Place,
        only: &dyn Selection,
        commit: &NewCommit,
    ) -> Result<(PathBuf, CommitId), Error> {
        let files = self.batch(commit, |store| {
            let source = store.site(from)?.work_tree;
            let walk = Walk::new(&source, only, Ignore::Nothing)?;
            let cache = store.places.picked.entry(source.root.clone()).or_default();
            let tree = Capture::new(&source, &mut store.objects)?.update(walk, cache)?;
            store.commit_tree(tree, None, commit)
        })?;
        Ok((self.fill(copy, &files, &Everything, History::Hidden)?, files))
    }

    fn fill(
        &mut self,
        copy: &Path,
        files: &CommitId,
        selection: &dyn Selection,
        history: History,
    ) -> Result<PathBuf> {
        let tree = Snapshot::read(&self.objects, files)?.tree;
        let repository = self.repository().ok();
        let copy = self.claim(copy)?;
        let prefix = repository.as_ref().map_or(&[][..], |repository| &repository.prefix);
        let (ignoring, head) = match (&repository, history) {
            (_, History::Hidden) => (None, None),
            (None, _) => (Some(Ignoring::default()), None),
            (Some(repository), History::Current) => (Some(repository.ignoring()?), None),
            (Some(repository), History::At(Revision { commit, index, .. })) => (
                Some(Ignoring { index: Some(index.clone().into()), ..repository.rules()? }),
                Some(*commit),
            ),
        };

        let around = self.around(prefix);
        let work_tree = WorkTree::new(&WorkTree::new(&copy).native(prefix));
        let forced = receipt::forced(&self.objects.disk, &copy)?;
        if !forced.is_empty() && self.site(Place::Copy(&copy)).is_ok() {
            remove_files(&work_tree, &forced);
        }
        receipt::remove(&self.objects.disk, &copy)?;
        make_way(&copy, b"")?;
        let mut rest = None;
        if let Some(repository) = repository.as_ref().filter(|_| !prefix.is_empty()) {
            let ignoring = ignoring.clone().map(Ignoring::at_top);
            rest = match (history, &ignoring) {
                (History::At(revision), _) => Some(self.commit_around(|_| Ok(revision.around))?),
                (_, Some(ignoring)) => Some(self.snapshot_around(repository, &around, ignoring)?),
                (_, None) => None,
            };
            let files = rest.as_ref().map(|id| Snapshot::read(&self.objects, id)).transpose()?;
            let fill = Fill {
                objects: &self.objects,
                work_tree: &WorkTree::new(&copy),
                selection: &around,
                ignoring: ignoring.as_ref(),
                spared: Some(prefix),
            };
            let cache = self.places.caches.entry(copy.clone()).or_default();
            fill.run(files.map(|files| files.tree), cache)?;
            make_way(&copy, prefix)?;
        }
        let cache = self.places.caches.entry(work_tree.root.clone()).or_default();
        let fill = Fill {
            objects: &self.objects,
            work_tree: &work_tree,
            selection,
            ignoring: ignoring.as_ref(),
            spared: None,
        };
        let leftovers = fill.run(Some(tree), cache)?;
        match repository.as_ref().zip(ignoring) {
            Some((repository, ignoring)) => {
                git_dir::write_borrowing(&copy, repository, head, ignoring, selection, &around)?
            }
            None => git_dir::write_empty(&copy)?,
        }
        receipt::write(&mut self.objects.disk, &copy, files, prefix, rest.as_ref(), &leftovers)?;
        Ok(work_tree.root)
    }

    /// The settled path of `copy`, unless filling it would erase the workspace or the store.
    fn claim(&self, copy: &Path) -> Result<PathBuf> {
        let copy = (copy.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| settle(copy))
            .map_err(|cause| Error::io("create", copy, cause))?;
        for precious in [&self.work_tree.root, self.objects.disk.root()] {
            if precious.starts_with(&copy)
                || precious.canonicalize().is_ok_and(|real| real.starts_with(&copy))
            {
                return Err(Error::CopyWouldErase { path: copy, holds: precious.to_owned() });
            }
        }
        Ok(copy)
    }
}

/// Any that cannot be removed here is left to the fill, which removes all that is not in a cache.
fn remove_files(work_tree: &WorkTree, files: &[Vec<u8>]) {
    for (directory, name) in files.iter().map(|file| path::split(file)) {
        if let Ok(Descent::Reached(opened)) = work_tree.descend(directory) {
            let _ = unlinkat(opened, name, AtFlags::empty());
        }
    }
}
