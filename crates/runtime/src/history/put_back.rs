//! The file work of a rollback. It saves whatever it replaces, and can be done again after a kill.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use lanework_engine::{Change, PutBack, Rewind, State};
use lanework_git::{CommitId, Edit, NewCommit, Place, Store, Undo};

use crate::actions::selection::{Matching, Only, Outside, Subtree, Watched};
use crate::actions::{commit_id, open_store};
use crate::execution::resolve;
use crate::{Error, Launch, RunDir, Surroundings, files};

pub(super) struct Files<'a> {
    pub(super) dir: &'a RunDir,
    state: &'a State,
    workspace: PathBuf,
    store: Store,
    not_work: Outside,
    written: Vec<String>,
    /// Which of the run's rollbacks this is, from 1.
    number: u32,
}

impl<'a> Files<'a> {
    pub(super) fn open(
        around: &Surroundings,
        dir: &'a RunDir,
        launch: &Launch,
        state: &'a State,
    ) -> Result<Files<'a>, Error> {
        let workspace = launch.existing_workspace(dir)?;
        let (store, not_work) = open_store(around, dir, launch)?;
        let number = state.rewinds() + u32::from(state.unfinished_rewind().is_none());
        let written = state.written().iter().cloned().collect();
        Ok(Files { dir, state, workspace, store, not_work, written, number })
    }

    /// Returns the ref that it is under.
    pub(super) fn save_present(&mut self) -> Result<String, Error> {
        let commit = self.commit("before");
        self.store.save(&self.not_work, &self.written, &commit)?;
        Ok(commit.reference)
    }

    pub(super) fn save_copy(&mut self, slot: u32) -> Result<(), Error> {
        match self.snapshot(Some(slot)) {
            // It was never filled, or is gone.
            Err(Error::Git(lanework_git::Error::NotACopy { .. })) => Ok(()),
            saved => saved.map(drop),
        }
    }

    pub(super) fn snapshot(&mut self, slot: Option<u32>) -> Result<String, Error> {
        let (copy, commit) = (slot.map(|slot| self.dir.private_copy(slot)), self.rescue(slot));
        let place = copy.as_deref().map_or(Place::Workspace, Place::Copy);
        Ok(self.store.snapshot_with(place, &self.not_work, &self.written, &commit)?.to_string())
    }

    pub(super) fn changed(&self, change: &Change) -> Result<Vec<String>, Error> {
        Ok(self.store.changed_paths(&commit_id(&change.from)?, &commit_id(&change.to)?)?)
    }

    pub(super) fn edited_since(&mut self, edits: &[Change]) -> Result<Vec<String>, Error> {
        match edits.is_empty() {
            true => Ok(Vec::new()),
            false => self.with_undo(None, edits, Store::edited_since),
        }
    }

    /// Fails if `step` needs history that is gone, since a rollback that has begun must be finished.
    pub(super) fn check(&self, step: &PutBack) -> Result<(), Error> {
        let needed: Vec<&String> = match step {
            PutBack::Checkpoint(checkpoint) => vec![&checkpoint.commit],
            PutBack::Edits { edits, .. } => {
                edits.iter().flat_map(|it| [&it.from, &it.to]).collect()
            }
            PutBack::Archive(_) | PutBack::Copied(_) => Vec::new(),
        };
        let is_lost =
            |hex: &&&String| commit_id(hex).is_ok_and(|id: CommitId| !self.store.holds(&id));
        needed.iter().find(is_lost).map_or(Ok(()), |lost| {
            Err(Error::refused(
                format!("the commit {lost} is no longer in {}", self.dir.checkpoints().display()),
                "have only the run go back with --keep-files",
            ))
        })
    }

    /// Returns the files that had to go beside something that was in their way.
    pub(super) fn put_back(&mut self, rewind: &Rewind) -> Result<Vec<String>, Error> {
        let (aside, mut watched) = (self.dir.undone_archives(self.number), Watched::default());
        for folder in &rewind.archives {
            let (from, to) = (self.dir.archives().join(folder), aside.join(folder));
            if files::exists(&from) {
                move_into(&from, &to)?;
            }
        }
        let mut beside = Vec::new();
        for step in &rewind.files {
            match step {
                PutBack::Checkpoint(to) => {
                    let covered: Matching = watched.first(self.state, to.watched)?;
                    self.store.restore(&commit_id(&to.commit)?, &covered, &self.rescue(None))?;
                }
                PutBack::Edits { slot, edits } => {
                    let conflicts = self.with_undo(*slot, edits, Store::undo)?;
                    beside.extend(conflicts.into_iter().filter_map(|conflict| conflict.beside));
                }
                PutBack::Archive(folder) => beside.extend(self.bring_back(&aside.join(folder))?),
                PutBack::Copied(path) => {
                    // A link that a step left on the way would lead the removal elsewhere.
                    let target = self.workspace.join(path);
                    if self.leads_inside(&target) && !holds_a_repository(&target) {
                        self.store.rescue(&Subtree(path), &self.rescue(None))?;
                        files::remove(&target)?;
                    }
                }
            }
        }
        Ok(beside)
    }

    /// Returns where those files stay that something is in the way of.
    fn bring_back(&mut self, folder: &Path) -> Result<Vec<String>, Error> {
        let mut archived =
            if folder.is_dir() { files::walk(folder, |_| true)? } else { Vec::new() };
        archived.retain(|(_, kind)| !kind.is_dir());
        let names: BTreeSet<String> =
            archived.iter().map(|(path, _)| path.to_string_lossy().into_owned()).collect();
        self.store.rescue(&Only(&names), &self.rescue(None))?;
        let mut blocked = Vec::new();
        for (path, kind) in archived {
            let (from, to) = (folder.join(&path), self.workspace.join(&path));
            let has_room = self.leads_inside(&to)
                && !to.symlink_metadata().is_ok_and(|found| found.is_dir())
                && to.parent().is_some_and(|parent| fs::create_dir_all(parent).is_ok());
            match has_room {
                true => files::place(&to, |partial| files::copy_entry(&from, kind, partial))?,
                false => blocked.push(from.display().to_string()),
            }
        }
        Ok(blocked)
    }

    fn leads_inside(&self, path: &Path) -> bool {
        path.parent().is_some_and(|parent| resolve(parent).starts_with(resolve(&self.workspace)))
    }

    fn with_undo<T>(
        &mut self,
        slot: Option<u32>,
        edits: &[Change],
        work: impl FnOnce(&mut Store, &Undo) -> Result<T, lanework_git::Error>,
    ) -> Result<T, Error> {
        let edit =
            |it: &Change| Ok(Edit { before: commit_id(&it.from)?, after: commit_id(&it.to)? });
        let edits: Vec<Edit> = edits.iter().map(edit).collect::<Result<_, Error>>()?;
        let (copy, rescue) = (slot.map(|slot| self.dir.private_copy(slot)), self.rescue(slot));
        let undo = Undo {
            place: copy.as_deref().map_or(Place::Workspace, Place::Copy),
            selection: &self.not_work,
            edits: &edits,
            forced: &self.written,
            rescue: &rescue,
        };
        Ok(work(&mut self.store, &undo)?)
    }

    fn rescue(&self, slot: Option<u32>) -> NewCommit {
        self.commit(&slot.map_or("replaced".into(), |slot| format!("copy-{slot}")))
    }

    fn commit(&self, name: &str) -> NewCommit {
        NewCommit {
            reference: format!("refs/lanework/rollback/{}/{name}", self.number),
            parent: None,
            message: format!("Files saved by rollback {}\n", self.number),
        }
    }
}

/// No ref can hold one, so it is never removed.
fn holds_a_repository(path: &Path) -> bool {
    let is_git = |inner: &Path| inner.ends_with(".git");
    let found = files::walk(path, |folder| !is_git(folder));
    !path.is_symlink() && found.is_ok_and(|all| all.iter().any(|(inner, _)| is_git(inner)))
}

/// Moves a folder, some of which may have been moved already.
fn move_into(from: &Path, to: &Path) -> Result<(), Error> {
    if !to.is_dir() {
        to.parent().map_or(Ok(()), files::create_dir)?;
        return fs::rename(from, to).map_err(Error::io("move", from));
    }
    for (name, _) in files::walk(from, |_| false)? {
        move_into(&from.join(&name), &to.join(&name))?;
    }
    fs::remove_dir(from).map_err(Error::io("move", from))
}
