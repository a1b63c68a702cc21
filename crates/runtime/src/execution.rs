//! Runs in a folder of the user's choosing, under Hankweave's rules for `--execution`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, Home, Launch, RunDir, files};

/// Which run a request means, and how much it may disturb to get it.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// The run's folder. Without one, the run is found by its workflow and data.
    pub execution: Option<PathBuf>,
    pub start_new: bool,
    /// Go on although the data changed, or set aside the run that is in the way.
    pub force: bool,
    /// Leave the workspace of a run that is set aside.
    pub keep_workspace: bool,
    /// The user agrees to whatever would otherwise be [`Error::NeedsConsent`].
    pub confirmed: bool,
    /// A new run that has tasks is not begun, but described in [`Error::NeedsGoAhead`].
    pub previews: bool,
    /// The user has not agreed to the workflow, so a check starts no program that it names.
    pub unvetted: bool,
    pub stale: crate::OnStale,
}

impl Placement {
    pub(crate) fn dir(&self, cwd: &Path) -> Option<RunDir> {
        self.execution.as_ref().map(|path| RunDir::at(resolve(&cwd.join(path))))
    }

    /// Refuses to carry on in `dir` with other data or another workflow, unless told to.
    pub(crate) fn allow_change(&self, dir: &RunDir, change: &Change) -> Result<(), Error> {
        let place = dir.root().display();
        if let Some(step) = change.moved_step.as_ref().filter(|_| !self.confirmed && !self.force) {
            let concern = format!(
                "{step} has finished, but the edited workflow renames or moves it, or a step around it, so it may be paid for again"
            );
            Err(Error::NeedsConsent { concern })
        } else if self.execution.is_none() || self.force {
            Ok(())
        } else if change.data {
            Err(Error::refused(
                format!("the data is not what the run in {place} was started with"),
                "pass --force to go on with this data, or --start-new --force to begin again",
            ))
        } else if change.workflow && !self.confirmed {
            Err(Error::NeedsConsent {
                concern: format!("the workflow has changed since the run in {place} began"),
            })
        } else {
            Ok(())
        }
    }

    /// Checks that a new run may be made in `dir`.
    pub(crate) fn allow_new(
        &self,
        dir: &RunDir,
        launch: &Launch,
        home: &Home,
    ) -> Result<(), Error> {
        let place = dir.root().display();
        let elsewhere = "give --execution a folder of its own";
        if holds_a_run(dir) {
            if self.start_new && self.force {
                return Ok(());
            }
            let whose =
                if dir.card().is_some() { "a run" } else { "a run that Lanework did not start" };
            let fix = "pass --start-new --force to set it aside, or choose another folder";
            return Err(Error::refused(format!("{place} holds {whose}"), fix));
        }
        if dir.root() == launch.data {
            return Err(Error::refused(format!("{place} is the data folder"), elsewhere));
        }
        if dir.root().starts_with(resolve(&home.runs_folder())) {
            return Err(Error::refused(
                format!("{place} is among the runs that Lanework manages"),
                elsewhere,
            ));
        }
        let mut entries = fs::read_dir(dir.root()).into_iter().flatten().flatten();
        if self.start_new
            && !self.force
            && !self.confirmed
            && entries.any(|entry| entry.path() != dir.own())
        {
            return Err(Error::NeedsConsent { concern: format!("{place} is not empty") });
        }
        Ok(())
    }

    /// Moves the run in `dir`, if there is one, to a backup folder there. Nothing is deleted.
    pub(crate) fn set_aside(&self, dir: &RunDir, home: &Home) -> Result<Option<RunDir>, Error> {
        if !holds_a_run(dir) {
            return Ok(None);
        }
        let stamp = files::timestamp();
        let backup = RunDir::at(dir.root().join(format!(".hankweave.backup-{stamp}")));
        files::create_dir(backup.root())?;
        // The journal goes first: without it, what is left is never taken for a run to resume.
        let parts = [RunDir::own, RunDir::archives, RunDir::workspace, RunDir::hankweave];
        for (from, to) in parts.map(|part| (part(dir), part(&backup))) {
            if files::exists(&from) && !(self.keep_workspace && from == dir.workspace()) {
                fs::rename(&from, &to).map_err(Error::io("move", &from))?;
            }
        }
        if let Some(card) = backup.card() {
            // A managed folder is its own entry among the runs, so its backup can have none.
            let _ = home.enlist(&card.id, &backup);
        }
        Ok(Some(backup))
    }
}

/// What differs from the last time that a run was live.
pub(crate) struct Change {
    pub(crate) data: bool,
    pub(crate) workflow: bool,
    /// A finished step that the run would not know again.
    pub(crate) moved_step: Option<String>,
}

fn holds_a_run(dir: &RunDir) -> bool {
    dir.card().is_some() || files::exists(&dir.hankweave())
}

/// `path` without symlinks, as far as it exists.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let found = path
        .ancestors()
        .find_map(|start| Some((start.canonicalize().ok()?, path.strip_prefix(start).ok()?)));
    found.map_or_else(|| path.to_owned(), |(start, rest)| start.join(rest).components().collect())
}
