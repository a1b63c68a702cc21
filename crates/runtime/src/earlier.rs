//! The runs that a request has made before: finding them, and removing one.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use lanework_process::Supervisor;

use crate::execution::resolve;
use crate::{Card, Data, Error, Home, Ownership, Request, RunDir, Surroundings, files};

/// The run in the request's execution folder, or else those that were started from here on its
/// data, newest first and whatever their workflow. Forks are left out.
pub fn earlier_runs(
    around: &Surroundings,
    request: &Request,
) -> Result<Vec<(Card, RunDir)>, Error> {
    let (home, cwd) = (around.home()?, &around.cwd);
    if let Some(dir) = request.placement.dir(cwd) {
        return Ok(Vec::from_iter(dir.card().map(|card| (card, dir))));
    }
    let data = match &request.data {
        None => cwd.clone(),
        // A run may outlast its data.
        Some(Data::Path(path)) => resolve(&cwd.join(path)),
        Some(text) => text.locate(cwd, &home)?,
    };
    let fits = |card: &Card| card.cwd == *cwd && card.data == data && card.forked_from.is_none();
    Ok(home.runs()?.filter(|(card, _)| fits(card)).collect())
}

impl Ownership {
    /// Deletes what the run made in its folder, and the folder unless other things are in it.
    /// Links are removed, never followed.
    pub async fn remove(self, card: &Card, home: &Home) -> Result<(), Error> {
        let dir = &self.dir;
        // The journal goes last, so that a removal that is cut off can be found and repeated.
        let parts = [dir.workspace(), dir.archives(), dir.hankweave(), dir.own()];
        let is_inside = |path: &&PathBuf| parts.iter().any(|part| path.starts_with(part));
        if let Some(theirs) = [&card.data, &card.workflow, &card.cwd].into_iter().find(is_inside) {
            let problem = format!("{} is inside the run, and would go with it", theirs.display());
            return Err(Error::refused(problem, "move it out, and delete the folder yourself"));
        }
        // A copy of a run has its original's id, but neither its processes nor its place in the list.
        let is_copy = home.has_elsewhere(&card.id, dir);
        if !is_copy {
            Supervisor::new(&card.id).sweep().await?;
        }
        for part in &parts {
            files::remove(part).or_else(|_| {
                unlock_folders(part);
                files::remove(part)
            })?;
        }
        let entry = home.runs_folder().join(&card.id);
        if !is_copy && entry.read_link().is_ok_and(|target| target == dir.root()) {
            files::remove(&entry)?;
        }
        let _ = fs::remove_dir(dir.root());
        Ok(())
    }
}

/// Some package caches take away the right to delete from their folders.
fn unlock_folders(top: &Path) {
    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            // What this cannot mend, the removal reports.
            let _ = fs::set_permissions(&path, Permissions::from_mode(0o700));
            pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|it| it.path()));
        }
    }
}
