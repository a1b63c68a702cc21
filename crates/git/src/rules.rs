//! `.gitignore` patterns, each in force from its own directory down.

use std::borrow::Cow;

use gix::bstr::ByteSlice;
use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{Pattern, wildmatch};

pub(crate) const IGNORE_FILE: &[u8] = b".gitignore";

/// The innermost ignore file in force at some place, if there is one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scope(Option<usize>);

#[derive(Default)]
pub(crate) struct Rules(Vec<IgnoreFile>);

struct IgnoreFile {
    outer: Scope,
    directory_length: usize,
    /// For a file above the work tree, the path from its directory down to the work tree.
    lead: Vec<u8>,
    patterns: Vec<Pattern>,
}

impl Rules {
    /// Adds the ignore file of `directory`, and returns the scope inside that directory.
    pub(crate) fn add(&mut self, outer: Scope, directory: &[u8], text: &[u8]) -> Scope {
        self.push(outer, directory.len(), Vec::new(), text)
    }

    /// Adds an ignore file from whose directory `lead` goes down to the work tree.
    pub(crate) fn add_above(&mut self, outer: Scope, lead: &[u8], text: &[u8]) -> Scope {
        self.push(outer, 0, lead.to_vec(), text)
    }

    fn push(&mut self, outer: Scope, directory_length: usize, lead: Vec<u8>, text: &[u8]) -> Scope {
        let patterns = gix_ignore::parse(text, false).map(|(pattern, ..)| pattern).collect();
        self.0.push(IgnoreFile { outer, directory_length, lead, patterns });
        Scope(Some(self.0.len() - 1))
    }

    /// Whether the rules in `directory` ignore its own ignore file, as those of many caches do.
    pub(crate) fn ignore_themselves(&self, scope: Scope, directory: &[u8]) -> bool {
        self.ignores(scope, &[directory, IGNORE_FILE].concat(), false)
    }

    /// As in git, the innermost file that has a match decides, by its last matching line.
    pub(crate) fn ignores(&self, scope: Scope, path: &[u8], is_directory: bool) -> bool {
        let file = |scope: Scope| self.0.get(scope.0?);
        std::iter::successors(file(scope), |inner| file(inner.outer))
            .find_map(|file| {
                let relative = match &file.lead[..] {
                    [] => Cow::Borrowed(path.get(file.directory_length..)?),
                    lead => Cow::Owned([lead, path].concat()),
                };
                let relative = relative.as_bstr();
                let name_start = relative.rfind_byte(b'/').map(|slash| slash + 1);
                file.patterns.iter().rfind(|pattern| {
                    pattern.matches_repo_relative_path(
                        relative,
                        name_start,
                        Some(is_directory),
                        Case::Sensitive,
                        wildmatch::Mode::NO_MATCH_SLASH_LITERAL,
                    )
                })
            })
            .is_some_and(|pattern| !pattern.is_negative())
    }
}
