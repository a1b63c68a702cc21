use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, mem};

use gix::objs::Kind;

use crate::capture::Capture;
use crate::commit::Snapshot;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::objects::Objects;
use crate::place::Places;
use crate::restore::Plan;
use crate::tree::{Files, Tree, read_files};
use crate::walk::{Ignore, Walk};
use crate::work_tree::WorkTree;
use crate::{CommitId, NewCommit, Selection, path, refs};

/// Refs under this keep each recorded set of ignore files from `git gc`.
const IGNORE_REFS: &str = "refs/lanework/ignore";

/// The checkpoints of one work tree. Its calls block, and what they store is durable on return.
///
/// The caller sees to it that a `git_dir` has one `Store` at a time. Keep it between checkpoints:
/// it remembers which files it need not read again.
pub struct Store {
    pub(crate) work_tree: WorkTree,
    pub(crate) objects: Objects,
    pub(crate) places: Places,
    /// The folder that no copy takes in with the rest of the repository.
    pub(crate) withheld: Option<PathBuf>,
    /// The work tree as it was last captured. All of its blobs have been published.
    cache: Tree,
}

/// What [`Store::restore`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restored {
    /// The commit that holds the files as they were, if they differed from the target.
    pub rescued: Option<CommitId>,
    /// How many files were written or removed.
    pub changed: usize,
}

impl Store {
    /// Opens the store in `git_dir`, creating it if need be and clearing up after a killed owner.
    pub fn open(git_dir: &Path, work_tree: &Path) -> Result<Store, Error> {
        let absolute =
            |path| std::path::absolute(path).map_err(|cause| Error::io("find", path, cause));
        let (git_dir, root) = (absolute(git_dir)?, absolute(work_tree)?);
        let mut disk = Disk::open(&git_dir)?;
        refs::initialise(&mut disk)?;
        let store =
            rustix::fs::stat(&git_dir).map_err(|cause| Error::io("read", &git_dir, cause))?;
        Ok(Store {
            work_tree: WorkTree { root, store: Some(store) },
            objects: Objects::new(disk),
            places: Places::default(),
            withheld: None,
            cache: Tree::default(),
        })
    }

    /// Commits the selected files, and no others, even if nothing has changed.
    ///
    /// `commit.reference` moves to the new commit from wherever it was. If it is a branch, HEAD
    /// follows.
    pub fn checkpoint(
        &mut self,
        selection: &dyn Selection,
        commit: &NewCommit,
    ) -> Result<CommitId, Error> {
        self.batch(commit, |store| {
            let walk = Walk::new(&store.work_tree, selection, Ignore::Live)?;
            let mut capture = Capture::new(&store.work_tree, &mut store.objects)?;
            let (tree, ignore_files) = capture.tree(walk, mem::take(&mut store.cache))?;
            store.cache = tree;
            let mut snapshot =
                Snapshot { tree: store.cache.stage(&mut store.objects)?, ignore_files: None };
            if !ignore_files.is_empty() {
                let id = Tree::from_files(&ignore_files).stage(&mut store.objects)?;
                refs::stage(&mut store.objects.disk, &format!("{IGNORE_REFS}/{id}"), id)?;
                snapshot.ignore_files = Some(id);
            }
            stage_commit(&mut store.objects, snapshot, None, commit)
        })
    }

    /// Saves the selected files, ignored ones too, because the caller is about to remove them.
    ///
    /// Returns `None` if there are none, or if `commit.parent` holds each of them just as it is.
    /// An earlier commit at `commit.reference` stays reachable, as the first parent.
    pub fn rescue(
        &mut self,
        selection: &dyn Selection,
        commit: &NewCommit,
    ) -> Result<Option<CommitId>, Error> {
        self.batch(commit, |store| {
            let walk = Walk::new(&store.work_tree, selection, Ignore::Nothing)?;
            let mut capture = Capture::new(&store.work_tree, &mut store.objects)?;
            let files = capture.tree(walk, Tree::default())?.0.to_files();
            let held = match commit.parent.as_ref().filter(|_| !files.is_empty()) {
                Some(parent) => {
                    read_files(&store.objects, Snapshot::read(&store.objects, parent)?.tree)?
                }
                None => Files::new(),
            };
            if files.iter().all(|(path, content)| held.get(path) == Some(content)) {
                return Ok(None);
            }
            let tree = Tree::from_files(&files).stage(&mut store.objects)?;
            stack(&mut store.objects, Snapshot { tree, ignore_files: None }, commit).map(Some)
        })
    }

    /// Makes the selected files equal to `target`'s. Nothing else may write to them meanwhile.
    ///
    /// If they differ, they are first saved under `rescue.reference`, on top of any earlier rescue,
    /// along with any other file that is in the way. A selected file that `target` lacks is removed
    /// unless the ignore rules of `target`'s time exclude it, so `selection` should be the one that
    /// `target` was made with. A damaged target changes nothing, and a killed restore can be repeated.
    pub fn restore(
        &mut self,
        target: &CommitId,
        selection: &dyn Selection,
        rescue: &NewCommit,
    ) -> Result<Restored, Error> {
        self.batch(rescue, |store| {
            let Store { work_tree, objects, cache, .. } = store;
            let snapshot = Snapshot::read(objects, target)?;
            let mut wanted = read_files(objects, snapshot.tree)?;
            wanted.retain(|path, _| selection.includes(&String::from_utf8_lossy(path)));
            let ignore_texts = read_ignore_texts(objects, snapshot)?;

            fs::create_dir_all(&work_tree.root)
                .map_err(|cause| work_tree.error("create", b"", cause))?;
            let walk = Walk::new(work_tree, selection, Ignore::Recorded(&ignore_texts))?;
            let mut capture = Capture::new(work_tree, objects)?;
            *cache = capture.tree(walk, mem::take(cache))?.0;
            let plan = Plan::new(work_tree, &mut capture, wanted, cache.to_files())?;
            let changed = plan.changes();
            if changed == 0 {
                return Ok(Restored { rescued: None, changed });
            }

            // Publishing first lets a file in the work tree mend a damaged copy of itself.
            let tree = Tree::from_files(&plan.present).stage(objects)?;
            objects.disk.publish()?;
            plan.verify(objects)?;
            let rescued = stack(objects, Snapshot { tree, ..snapshot }, rescue)?;
            objects.disk.publish()?;
            plan.apply(objects)?;
            Ok(Restored { rescued: Some(rescued), changed })
        })
    }

    /// Has `work` fail with [`Error::TooMuch`] rather than store over `bytes` of new content.
    pub fn within<T>(&mut self, bytes: u64, work: impl FnOnce(&mut Store) -> T) -> T {
        self.objects.allowance = Some(bytes);
        let result = work(self);
        self.objects.allowance = None;
        result
    }

    /// Whether `commit` is still there to be read.
    pub fn holds(&self, commit: &CommitId) -> bool {
        Snapshot::read(&self.objects, commit).is_ok()
    }

    /// Publishes what `work` stages. If either fails, the store forgets all that it assumed.
    pub(crate) fn batch<T>(
        &mut self,
        commit: &NewCommit,
        work: impl FnOnce(&mut Store) -> Result<T>,
    ) -> Result<T> {
        refs::validate(&commit.reference)?;
        if let Some(parent) = &commit.parent {
            self.objects.require(parent.0, Kind::Commit)?;
        }
        let outcome = work(self).and_then(|value| self.objects.disk.publish().map(|()| value));
        if outcome.is_err() {
            self.objects.discard();
            self.places.forget();
            self.cache = Tree::default();
        }
        outcome
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("git_dir", &self.objects.disk.root()).finish_non_exhaustive()
    }
}

/// Stages a commit and the move of its ref. `earlier` becomes its first parent.
fn stage_commit(
    objects: &mut Objects,
    snapshot: Snapshot,
    earlier: Option<&CommitId>,
    commit: &NewCommit,
) -> Result<CommitId> {
    let mut parents: Vec<&CommitId> = earlier.into_iter().chain(&commit.parent).collect();
    parents.dedup();
    let id = snapshot.stage_commit(objects, &parents, &commit.message)?;
    refs::stage(&mut objects.disk, &commit.reference, id.0)?;
    Ok(id)
}

/// Stages a commit on top of whatever its ref holds, unless that already is the same snapshot.
pub(crate) fn stack(
    objects: &mut Objects,
    snapshot: Snapshot,
    commit: &NewCommit,
) -> Result<CommitId> {
    match refs::read(&objects.disk, &commit.reference)? {
        Some(earlier) if Snapshot::read(objects, &earlier)? == snapshot => {
            objects.disk.rely_on(&objects.disk.root().join(&commit.reference));
            Ok(earlier)
        }
        earlier => stage_commit(objects, snapshot, earlier.as_ref(), commit),
    }
}

/// The text of each ignore file that a snapshot obeyed, by its directory.
fn read_ignore_texts(objects: &Objects, snapshot: Snapshot) -> Result<HashMap<Vec<u8>, Vec<u8>>> {
    let files = snapshot.ignore_files.map(|tree| read_files(objects, tree)).transpose()?;
    let texts = files.into_iter().flatten().map(|(file, content)| {
        Ok((path::split(&file).0.to_vec(), objects.read(content.id, Kind::Blob)?))
    });
    texts.collect()
}
