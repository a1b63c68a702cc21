//! Patterns in the language of `.gitignore`, which sparse checkouts use too.

use std::path::Path;

use gix::bstr::ByteSlice;
use gix::glob::pattern::Case;
use gix::glob::{Pattern, wildmatch};

use crate::error::Result;
use crate::{disk, path};

/// `path` is relative to the folder of the file that the pattern is from.
pub(crate) fn matches(pattern: &Pattern, path: &[u8], is_folder: bool, case: Case) -> bool {
    let (name_start, mode) =
        (path.rfind_byte(b'/').map(|slash| slash + 1), wildmatch::Mode::NO_MATCH_SLASH_LITERAL);
    pattern.matches_repo_relative_path(path.as_bstr(), name_start, Some(is_folder), case, mode)
}

/// The part of `path` that is inside `folder`.
pub(crate) fn inside<'a>(path: &'a [u8], folder: &[u8]) -> &'a [u8] {
    if folder.is_empty() { path } else { &path[folder.len() + 1..] }
}

/// One file of patterns.
pub(crate) struct Patterns {
    folder: Vec<u8>,
    patterns: Vec<Pattern>,
    case: Case,
}

impl Patterns {
    pub(crate) fn new(folder: &[u8], text: &[u8], case: Case) -> Patterns {
        let patterns = gix_ignore::parse(text, false).map(|(pattern, ..)| pattern).collect();
        Patterns { folder: folder.to_vec(), patterns, case }
    }

    /// What the last line that matches says, if one does.
    pub(crate) fn verdict(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        let path = inside(path, &self.folder);
        let last =
            self.patterns.iter().rfind(|pattern| matches(pattern, path, is_folder, self.case));
        last.map(|pattern| !pattern.is_negative())
    }
}

/// Which files a checkout has on disk.
pub(crate) struct Sparse(Option<Patterns>);

impl Sparse {
    pub(crate) const FILE: &str = "info/sparse-checkout";

    pub(crate) fn read(git_dir: &Path, is_on: bool) -> Result<Sparse> {
        let text = if is_on { disk::read(&git_dir.join(Sparse::FILE))? } else { None };
        Ok(Sparse(text.map(|text| Patterns::new(b"", &text, Case::Sensitive))))
    }

    pub(crate) fn includes(&self, file: &[u8]) -> bool {
        let Some(patterns) = &self.0 else { return true };
        let by_folder =
            || path::parents(file).rev().find_map(|folder| patterns.verdict(folder, true));
        patterns.verdict(file, false).or_else(by_folder).unwrap_or(false)
    }
}
