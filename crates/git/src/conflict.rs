//! How a conflict looks on disk, and how to tell that it has been dealt with.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::path;

/// Labels the first side of a text conflict.
pub(crate) const FIRST_LABEL: &str = "merged so far";
/// These two keep a name within the 255 bytes that file systems allow.
const MAX_STEM_BYTES: usize = 140;
const MAX_LABEL_BYTES: usize = 80;

/// Two changes to one file that could not be combined. Both have been kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub path: String,
    /// The branch whose change did not fit, or `None` if it clashed with the file on disk.
    pub branch: Option<String>,
    /// Where the side that did not fit is, or `None` if `path` holds both between markers. If that
    /// side is a deletion, this is a note that says so.
    pub beside: Option<String>,
}

/// Whether the conflict's markers, or the file beside it, are gone. What cannot be read is not.
pub fn is_resolved(work_dir: &Path, conflict: &Conflict) -> bool {
    let is_left = |file: &Path| -> io::Result<bool> {
        let metadata = file.symlink_metadata()?;
        Ok(conflict.beside.is_some() || metadata.is_file() && has_markers(file, conflict)?)
    };
    let is_gone = |error: io::Error| {
        matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
    };
    let files = spelt_as(work_dir, conflict.beside.as_ref().unwrap_or(&conflict.path));
    files.iter().all(|file| is_left(file).map_or_else(is_gone, |is_left| !is_left))
}

fn has_markers(file: &Path, conflict: &Conflict) -> io::Result<bool> {
    let first = format!("<<<<<<< {FIRST_LABEL}");
    let last = conflict.branch.as_ref().map(|branch| format!(">>>>>>> {}", label(branch)));
    for line in BufReader::new(File::open(file)?).split(b'\n') {
        let line = line?;
        let is_line = |marker: &String| marker.as_bytes().trim_ascii_end() == line.trim_ascii_end();
        if is_line(&first) || last.as_ref().is_some_and(is_line) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The paths that `text` can stand for: names that are not UTF-8 are reported lossily.
fn spelt_as(work_dir: &Path, text: &str) -> Vec<PathBuf> {
    text.split('/').fold(vec![work_dir.to_owned()], |directories, name| {
        if !name.contains(char::REPLACEMENT_CHARACTER) {
            return directories.iter().map(|directory| directory.join(name)).collect();
        }
        let entries = directories.iter().flat_map(fs::read_dir).flatten().flatten();
        let alike = entries.filter(|entry| entry.file_name().to_string_lossy() == name);
        alike.map(|entry| entry.path()).collect()
    })
}

/// A branch's name, made fit for a marker and for a file's name.
pub(crate) fn label(branch: &str) -> String {
    let short = &branch[..branch.floor_char_boundary(MAX_LABEL_BYTES)];
    short.replace(|letter: char| letter.is_control() || matches!(letter, '/' | '\\'), "-")
}

/// The `attempt`th name, from 1, for the other side of `file`. What is renamed is `clash`: the file
/// itself, or the directory above it in whose place something else stands.
pub(crate) fn beside(file: &[u8], clash: &[u8], branch: &str, attempt: u64) -> Vec<u8> {
    let (directory, name) = path::split(clash);
    let stem = match str::from_utf8(name) {
        Ok(text) => text.floor_char_boundary(MAX_STEM_BYTES),
        Err(_) => name.len().min(MAX_STEM_BYTES),
    };
    let number = if attempt > 1 { format!("-{attempt}") } else { String::new() };
    let suffix = format!(".conflict-{}{number}", label(branch));
    let rest = file.strip_prefix(clash).unwrap_or_default();
    [directory, &name[..stem], suffix.as_bytes(), rest].concat()
}

/// Stands for a deletion, which has no content to put beside the file.
pub(crate) fn deletion_note(file: &[u8], branch: &str) -> Vec<u8> {
    let file = path::to_text(path::split(file).1);
    format!(
        "{branch} deleted {file}, but it was also edited, so it has been kept.\n\
         Keep or delete it, and then delete this note.\n"
    )
    .into_bytes()
}
