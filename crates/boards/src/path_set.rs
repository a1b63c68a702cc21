//! Globs over a repository's paths.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::{Error, Result};

/// Globs as `.gitignore` has them: a folder covers what is under it, `*` stops at a `/`, and a pattern
/// with no `/` before its end matches at any depth.
#[derive(Clone, Debug, Default)]
pub struct PathSet(GlobSet);

impl PathSet {
    pub fn new(globs: &[String]) -> Result<PathSet> {
        let mut set = GlobSetBuilder::new();
        for glob in globs {
            if glob.starts_with('!') {
                return Err(invalid(glob, "`!` cannot take paths out; list the paths that count"));
            }
            let pattern = from_the_top(glob.trim());
            for pattern in [format!("{pattern}/**"), pattern] {
                let built = GlobBuilder::new(&pattern).literal_separator(true).build();
                set.add(built.map_err(|error| invalid(glob, error.kind()))?);
            }
        }
        set.build().map(PathSet).map_err(|error| invalid(&globs.join(", "), error.kind()))
    }

    /// `path` is relative to the top of the repository.
    pub fn matches(&self, path: &str) -> bool {
        self.0.is_match(path.trim_start_matches("./"))
    }
}

fn from_the_top(glob: &str) -> String {
    match glob.trim_end_matches('/') {
        "." => "**".to_owned(),
        glob if glob.contains('/') => glob.trim_start_matches("./").trim_start_matches('/').into(),
        glob => format!("**/{glob}"),
    }
}

fn invalid(glob: &str, reason: impl ToString) -> Error {
    Error::Glob { glob: glob.to_owned(), reason: reason.to_string() }
}
