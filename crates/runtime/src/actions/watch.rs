//! Shows a step's own checkpointed files: as it finds them, and as its agent's edit tools leave them.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use lanework_git::Selection;
use lanework_types::{Activity, FileChange};

use super::selection::Matching;
use super::{Link, blocking};
use crate::{Error, files};

const MAX_FILES_AT_START: usize = 50;
const MAX_CONTENT_BYTES: u64 = 64 * 1024;
const EDIT_TOOLS: [&str; 3] = ["Write", "Edit", "MultiEdit"];

pub(super) struct Watch {
    workspace: PathBuf,
    files: Option<Matching>,
    /// The file that each running edit is about, and whether it was there before, by tool call.
    edits: HashMap<String, (String, bool)>,
}

impl Watch {
    pub(super) fn new(workspace: PathBuf, patterns: &[String]) -> Result<Watch, Error> {
        let files = (!patterns.is_empty()).then(|| Matching::one(patterns)).transpose()?;
        Ok(Watch { workspace, files, edits: HashMap::new() })
    }

    pub(super) async fn show_existing(&self, link: &Link) {
        let Some(files) = self.files.clone() else { return };
        let workspace = self.workspace.clone();
        let existing = blocking(move || {
            let paths = lanework_git::list_files(&workspace, &files)?;
            let shown = paths.iter().filter_map(|path| path.to_str()).take(MAX_FILES_AT_START);
            Ok(shown
                .map(|path| describe(&workspace, path.to_owned(), FileChange::Created))
                .collect::<Vec<_>>())
        });
        // A workspace that cannot be listed is the checkpoint's to report.
        for file in existing.await.unwrap_or_default() {
            link.show(file).await;
        }
    }

    /// The watched file that `activity` has just finished changing, if any.
    pub(super) fn follow(&mut self, activity: &Activity) -> Option<Activity> {
        match activity {
            Activity::ToolUse { id, name, input } if EDIT_TOOLS.contains(&name.as_str()) => {
                let path = self.watched_path(input.get("file_path")?.as_str()?)?;
                let existed = name != "Write" || files::exists(&self.workspace.join(&path));
                self.edits.insert(id.clone(), (path, existed));
                None
            }
            Activity::ToolResult { id, is_error, .. } => {
                let (path, existed) = self.edits.remove(id).filter(|_| !is_error)?;
                Some(describe(
                    &self.workspace,
                    path,
                    if existed { FileChange::Modified } else { FileChange::Created },
                ))
            }
            _ => None,
        }
    }

    fn watched_path(&self, written: &str) -> Option<String> {
        let absolute = self.workspace.join(written);
        let relative: PathBuf = absolute.strip_prefix(&self.workspace).ok()?.components().collect();
        let stays_inside = relative.components().all(|part| matches!(part, Component::Normal(_)));
        relative
            .to_str()
            .filter(|path| {
                stays_inside && self.files.as_ref().is_some_and(|files| files.includes(path))
            })
            .map(Into::into)
    }
}

fn describe(workspace: &Path, path: String, change: FileChange) -> Activity {
    let absolute = workspace.join(&path);
    let Ok(found) = absolute.symlink_metadata() else {
        return Activity::File { path, change: FileChange::Deleted, content: None };
    };
    let content = (found.is_file() && found.len() <= MAX_CONTENT_BYTES)
        .then(|| fs::read_to_string(absolute).ok());
    Activity::File { path, change, content: content.flatten() }
}
