//! Private copies of the workspace: folders that are filled again and again.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::capture::Capture;
use crate::commit::Snapshot;
use crate::error::{Error, Result};
use crate::fill::{Fill, clear_way};
use crate::ignoring::Ignoring;
use crate::place::settle;
use crate::revision::{self, Revision};
use crate::walk::{Everything, Ignore, Walk};
use crate::work_tree::WorkTree;
use crate::{CommitId, NewCommit, Place, Selection, Store, git_dir, receipt};

/// What git shows in a copy.
#[derive(Clone, Copy)]
enum History<'a> {
    Current,
    At(&'a Revision),
    /// Nothing, and no ignored files are kept either.
    Hidden,
}

impl Store {
    /// Makes the folder `copy`, in whatever state, hold the selected `files`. Returns the folder to
    /// work in, which is as far down as the workspace is in its repository.
    ///
    /// Ignored files stay, and all else goes, so take a snapshot first of edits that matter. The copy
    /// gets a new `.git`, which borrows the user's objects and has no way to change their repository.
    pub fn fill_copy(
        &mut self,
        copy: &Path,
        files: &CommitId,
        selection: &dyn Selection,
    ) -> Result<PathBuf, Error> {
        self.fill(copy, files, selection, History::Current)
    }

    /// As [`Store::fill_copy`], with the workspace's files at `revision` of the user's repository,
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
                Some(Ignoring { index: Some(index.clone()), ..repository.rules()? }),
                Some(*commit),
            ),
        };

        receipt::remove(&self.objects.disk, &copy)?;
        clear_way(&copy, prefix)?;
        let work_tree = WorkTree::new(&WorkTree::new(&copy).native(prefix));
        let cache = self.places.caches.entry(work_tree.root.clone()).or_default();
        let fill = Fill {
            objects: &self.objects,
            work_tree: &work_tree,
            selection,
            ignoring: ignoring.as_ref(),
        };
        let leftovers = fill.run(tree, cache)?;
        match repository.as_ref().zip(ignoring) {
            Some((repository, ignoring)) => {
                git_dir::write_borrowing(&copy, repository, head, ignoring, selection)?
            }
            None => git_dir::write_empty(&copy)?,
        }
        receipt::write(&mut self.objects.disk, &copy, files, prefix, &leftovers)?;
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
