//! Making a scripted edit, and showing it as an agent's tool call.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use lanework_types::{Activity, Failure, FailureKind};
use serde_json::json;

use super::script::Edit;
use crate::bounds;
use crate::redact::Redactor;

impl Edit {
    /// `path` is relative and has no `..`, so only a symbolic link could lead out of `workspace`.
    pub fn apply(&self, workspace: &Path, path: &Path) -> Result<(), Failure> {
        self.try_apply(workspace, path).map_err(|cause| {
            let message = format!("the rehearsal cannot edit `{}`: {cause}", path.display());
            Failure::fatal(FailureKind::Agent, message)
        })
    }

    fn try_apply(&self, workspace: &Path, path: &Path) -> io::Result<()> {
        // Deleting a link does not follow it.
        let followed = path.ancestors().skip(usize::from(matches!(self, Edit::Delete)));
        for part in followed.filter(|part| part.file_name().is_some()) {
            let found = workspace.join(part).symlink_metadata();
            if found.is_ok_and(|found| !found.is_file() && !found.is_dir()) {
                let problem = format!("`{}` is a symbolic link or a special file", part.display());
                return Err(io::Error::other(problem));
            }
        }
        let file = workspace.join(path);
        let (Edit::Write(content) | Edit::Append(content)) = self else {
            return match file.symlink_metadata() {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                Ok(found) if found.is_dir() => fs::remove_dir_all(file),
                _ => fs::remove_file(file),
            };
        };
        fs::create_dir_all(file.parent().unwrap_or(workspace))?;
        let append = matches!(self, Edit::Append(_));
        let mut options = File::options();
        options.create(true).write(true).append(append).truncate(!append);
        options.open(file)?.write_all(content)
    }

    /// The tool call that Claude Code would have made, and its result.
    pub fn activity(&self, id: String, file: &Path, redactor: &Redactor) -> [Activity; 2] {
        let text = |content| redactor.text(&String::from_utf8_lossy(content));
        let file = file.to_string_lossy();
        let (name, input) = match self {
            Edit::Write(content) => {
                ("Write", json!({ "file_path": file, "content": text(content) }))
            }
            Edit::Append(content) => {
                ("Edit", json!({ "file_path": file, "new_string": text(content) }))
            }
            Edit::Delete => ("Edit", json!({ "file_path": file, "delete": true })),
        };
        let output = "rehearsed";
        [
            Activity::ToolUse {
                id: id.clone(),
                name: name.into(),
                input: bounds::tool_input(input),
            },
            Activity::ToolResult {
                id,
                name: name.into(),
                output: output.into(),
                length: output.len() as u64,
                is_error: false,
                duration_ms: 0,
            },
        ]
    }
}
