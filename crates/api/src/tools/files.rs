//! Reading, editing and writing one file.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use lanework_types::text::excerpt;
use serde::Deserialize;
use serde_json::Value;

use super::workspace::{Workspace, about, contents};
use super::{Outcome, page, parse};

const LINE_CHARS: usize = 4000;

pub fn read(workspace: &Workspace, arguments: &Value) -> Outcome {
    #[derive(Deserialize)]
    struct Arguments {
        file_path: String,
        offset: Option<usize>,
        limit: Option<usize>,
    }
    let Arguments { file_path, offset, limit } = parse(arguments)?;
    let text = workspace.show(&workspace.resolve(&file_path)?).map_err(about(&file_path))?;
    let (first, total) = (offset.unwrap_or(1).max(1), text.lines().count());
    if first > total.max(1) {
        return Err(format!("{file_path} has only {total} lines"));
    }
    let lines = text.lines().zip(1usize..).skip(first - 1).take(limit.unwrap_or(usize::MAX));
    let lines = lines.map(|(line, number)| format!("{number}\t{}", excerpt(line, LINE_CHARS)));
    Ok(page(lines, |shown| format!("{total} lines in all; go on with offset {}", first + shown)))
}

pub fn edit(workspace: &Workspace, arguments: &Value) -> Outcome {
    #[derive(Deserialize)]
    struct Arguments {
        file_path: String,
        old_string: String,
        new_string: String,
        replace_all: Option<bool>,
    }
    let Arguments { file_path, old_string: mut old, new_string: mut new, replace_all } =
        parse(arguments)?;
    if old.is_empty() {
        return Err("old_string is empty; to make a file, use write".to_owned());
    }
    let file = workspace.resolve_to_write(&file_path)?;
    let text = String::from_utf8(contents(&file).map_err(about(&file_path))?)
        .map_err(|_| format!("{file_path} is not UTF-8, so editing it would damage it"))?;
    // `read` does not show carriage returns, so the model leaves them out.
    let is_crlf =
        text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count();
    if is_crlf {
        [old, new] = [old, new].map(|part| part.replace("\r\n", "\n").replace('\n', "\r\n"));
    }
    match text.matches(&old).count() {
        0 => Err(format!(
            "old_string is not in {file_path}; read the file, and copy the text exactly"
        )),
        count if count > 1 && replace_all != Some(true) => Err(format!(
            "old_string is in {file_path} {count} times; include more around it, or set replace_all"
        )),
        count => {
            store(&file, &text.replace(&old, &new)).map_err(about(&file_path))?;
            Ok(format!("Replaced {count} in {file_path}."))
        }
    }
}

pub fn write(workspace: &Workspace, arguments: &Value) -> Outcome {
    #[derive(Deserialize)]
    struct Arguments {
        file_path: String,
        content: String,
    }
    let Arguments { file_path, content } = parse(arguments)?;
    store(&workspace.resolve_to_write(&file_path)?, &content).map_err(about(&file_path))?;
    Ok(format!("Wrote {} bytes to {file_path}.", content.len()))
}

/// Replaces `file` at one stroke, so that a crash leaves the old or the new, and a hard link to a
/// file elsewhere is not written through.
fn store(file: &Path, content: &str) -> io::Result<()> {
    let existing = fs::metadata(file).ok();
    match &existing {
        Some(found) if !found.is_file() => return Err(io::Error::other("not a regular file")),
        Some(found) if found.permissions().readonly() => return Err(io::Error::other("read-only")),
        _ => {}
    }
    let folder = file.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let usual = Permissions::from_mode(0o666);
    let mut fresh = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
    fresh.write_all(content.as_bytes())?;
    if let Some(existing) = existing {
        fresh.as_file().set_permissions(existing.permissions())?;
    }
    fresh.persist(file)?;
    Ok(())
}
