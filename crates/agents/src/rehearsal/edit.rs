//! Making a scripted edit, and showing it as an agent's tool call.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use lanework_types::{Activity, Failure, FailureKind};
use serde_json::json;

use super::patch;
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
        // Deleting or replacing a link does not follow it.
        let spares_last = matches!(self, Edit::Delete | Edit::Link(_));
        let followed = path.ancestors().skip(usize::from(spares_last));
        for part in followed.filter(|part| part.file_name().is_some()) {
            let found = workspace.join(part).symlink_metadata();
            if found.is_ok_and(|found| !found.is_file() && !found.is_dir()) {
                let problem = format!("`{}` is a symbolic link or a special file", part.display());
                return Err(io::Error::other(problem));
            }
        }
        let file = workspace.join(path);
        let make_folder = || fs::create_dir_all(file.parent().unwrap_or(workspace));
        match self {
            Edit::Delete => remove(&file),
            Edit::Write(content) => make_folder().and_then(|()| fs::write(&file, content)),
            Edit::Append(content) => {
                make_folder()?;
                File::options().create(true).append(true).open(&file)?.write_all(content)
            }
            Edit::Patch(diff) => {
                fs::write(&file, patch::apply(&fs::read(&file)?, diff).map_err(io::Error::other)?)
            }
            Edit::Link(target) => {
                make_folder()?;
                remove(&file).and_then(|()| symlink(target, &file))
            }
            Edit::Executable(is) => {
                let mode = fs::metadata(&file)?.permissions().mode();
                let mode = if *is { mode | (mode & 0o444) >> 2 } else { mode & !0o111 };
                fs::set_permissions(&file, Permissions::from_mode(mode))
            }
        }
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
            Edit::Patch(diff) => {
                ("Edit", json!({ "file_path": file, "patch": redactor.text(diff) }))
            }
            Edit::Link(target) => ("Edit", json!({ "file_path": file, "link": target })),
            Edit::Executable(is) => ("Edit", json!({ "file_path": file, "executable": is })),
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

fn remove(file: &Path) -> io::Result<()> {
    match file.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        Ok(found) if found.is_dir() => fs::remove_dir_all(file),
        _ => fs::remove_file(file),
    }
}
