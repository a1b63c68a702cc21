//! Moves a successful step's files out of the workspace.

use std::fs;
use std::sync::Arc;

use lanework_engine::{ActionOutcome, Unmoved};

use super::selection::Matching;
use super::{Subject, Task, Tools, blocking};
use crate::{Error, files};

pub(super) fn put_away(tools: Arc<Tools>, subject: Subject) -> Result<Task, Error> {
    let (workspace, archive) =
        (subject.work_dir.to_owned(), tools.dir.archive(subject.state, subject.node));
    let selection = Matching::one(&subject.step()?.archive)?;
    Ok(Box::pin(blocking(move || {
        let mut unmoved = Vec::new();
        for path in lanework_git::list_files(&workspace, &selection)? {
            let to = archive.join(&path);
            let moved = to
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::rename(workspace.join(&path), &to));
            if let Err(error) = moved {
                unmoved.push(Unmoved {
                    path: path.to_string_lossy().into_owned(),
                    error: error.to_string(),
                });
            }
        }
        // The folder is this step's alone, so it also holds what was moved before a crash.
        let archived = if archive.is_dir() { files::walk(&archive, |_| true)? } else { Vec::new() };
        let moved = archived
            .iter()
            .filter(|(_, kind)| !kind.is_dir())
            .map(|(path, _)| path.to_string_lossy().into_owned());
        Ok(ActionOutcome::Archived { moved: moved.collect(), unmoved })
    })))
}
