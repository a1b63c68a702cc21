//! Globs in the fast-glob dialect, matched against `/`-separated paths under the workspace.
//!
//! Patterns are anchored, wildcards match dotfiles, and `!pattern` subtracts wherever it stands in
//! the list. Nothing in a `.git` directory or in the data folder ever matches.

mod braces;
mod name;

use lanework_types::text::one_line;
use name::Name;

use crate::DATA_FOLDER;
use crate::limits::{MAX_BRACE_EXPANSIONS, MAX_GLOB_BYTES, MAX_GLOB_NESTING};

#[derive(Clone, Debug, Default)]
pub struct Globs {
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
    /// Directories that are excluded with all that they hold.
    excluded_trees: Vec<Pattern>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the glob `{}` {fault}; {}", one_line(.pattern, 60), .fault.fix())]
pub struct GlobError {
    pattern: String,
    fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("is longer than {MAX_GLOB_BYTES} bytes")]
    TooLong,
    #[error("nests more than {MAX_GLOB_NESTING} deep")]
    TooDeep,
    #[error("expands to more than {MAX_BRACE_EXPANSIONS} patterns")]
    TooManyExpansions,
    #[error("has a group that does not close before the next `/` or the end")]
    OpenGroup,
}

impl Fault {
    pub(crate) fn fix(self) -> &'static str {
        match self {
            Fault::TooLong | Fault::TooDeep => "split it into several simpler globs",
            Fault::TooManyExpansions => "use a wildcard such as `*` in place of the braces",
            Fault::OpenGroup => "add the `)`, or write choices that hold a `/` as `{a/b,c}`",
        }
    }
}

#[derive(Clone, Debug)]
struct Pattern(Vec<Segment>);

#[derive(Clone, Debug)]
enum Segment {
    /// Any number of names, including none.
    Globstar,
    Name(Name),
}

impl Globs {
    pub fn new<S: AsRef<str>>(patterns: &[S]) -> Result<Globs, GlobError> {
        let mut globs = Globs::default();
        for pattern in patterns.iter().map(AsRef::as_ref) {
            globs.add(pattern).map_err(|fault| GlobError { pattern: pattern.to_owned(), fault })?;
        }
        Ok(globs)
    }

    /// Whether no path can match.
    pub fn is_empty(&self) -> bool {
        self.included.is_empty()
    }

    pub fn matches(&self, relative_path: &str) -> bool {
        let matched = |pattern: &Pattern| pattern.matches(relative_path);
        self.included.iter().any(matched)
            && !self.excluded.iter().any(matched)
            && !self.excluded_trees.iter().any(matched)
            && !is_reserved(relative_path)
    }

    /// False only when nothing inside the directory can match. The workspace itself is `""`.
    pub fn may_match_under(&self, relative_dir: &str) -> bool {
        let dir = relative_dir.trim_end_matches('/');
        if dir.is_empty() {
            return !self.is_empty();
        }
        self.included.iter().any(|pattern| pattern.reaches_under(dir))
            && !self.excluded_trees.iter().any(|pattern| pattern.matches(dir))
            && !is_reserved(dir)
    }

    /// Returns the size in bytes of what `written` expanded to.
    pub(crate) fn add(&mut self, written: &str) -> Result<usize, Fault> {
        if written.len() > MAX_GLOB_BYTES {
            return Err(Fault::TooLong);
        }
        let (negated, body) = split_negation(written);
        let expanded = braces::expand(body)?;
        for text in &expanded {
            let Some(Pattern(mut segments)) = Pattern::parse(text)? else { continue };
            let globstar_last = matches!(segments.last(), Some(Segment::Globstar));
            // As in fast-glob, excluding a directory by its plain name excludes what it holds.
            if negated && matches!(segments.last(), Some(Segment::Name(Name::Exact(_)))) {
                segments.push(Segment::Globstar);
                self.excluded_trees.push(Pattern(segments));
            } else if negated && globstar_last {
                self.excluded_trees.push(Pattern(segments));
            } else if negated {
                self.excluded.push(Pattern(segments));
            } else {
                // `notes/**` is what `notes` holds, and not `notes` itself.
                if globstar_last {
                    segments.push(Segment::Name(Name::Suffix(String::new())));
                }
                self.included.push(Pattern(segments));
            }
        }
        Ok(expanded.iter().map(|text| text.len() + 1).sum())
    }
}

/// Whether the glob subtracts, and the rest of it. `!(` opens an extglob group instead.
pub(crate) fn split_negation(glob: &str) -> (bool, &str) {
    match glob.strip_prefix('!') {
        Some(rest) if !rest.starts_with('(') => (true, rest),
        _ => (false, glob),
    }
}

pub(crate) fn is_reserved(path: &str) -> bool {
    path.split('/').next() == Some(DATA_FOLDER) || path.split('/').any(|name| name == ".git")
}

impl Pattern {
    /// `None` for a pattern that no file under the workspace can match.
    fn parse(text: &str) -> Result<Option<Pattern>, Fault> {
        let segments = text
            .split('/')
            .filter(|name| !matches!(*name, "" | "."))
            .map(|name| match name {
                "**" => Ok(Segment::Globstar),
                _ => Name::parse(name).map(Segment::Name),
            })
            .collect::<Result<Vec<_>, _>>()?;
        let inert = segments.is_empty() || text.starts_with('/') || text.ends_with('/');
        Ok((!inert).then_some(Pattern(segments)))
    }

    fn matches(&self, path: &str) -> bool {
        match_with_gaps(
            &self.0,
            path.split('/'),
            |segment| matches!(segment, Segment::Globstar),
            |segment, name| matches!(segment, Segment::Name(own) if own.matches(name)),
        )
    }

    fn reaches_under(&self, dir: &str) -> bool {
        let mut segments = self.0.iter();
        for name in dir.split('/') {
            match segments.next() {
                Some(Segment::Globstar) => return true,
                Some(Segment::Name(own)) if own.matches(name) => {}
                _ => return false,
            }
        }
        segments.next().is_some()
    }
}

/// Whether `items` fit `pattern`, in which a gap stands for any run of items.
///
/// Only the latest gap ever needs to grow, so this takes quadratic time at worst and no memory.
fn match_with_gaps<P, I: Iterator + Clone>(
    mut pattern: &[P],
    mut items: I,
    is_gap: impl Fn(&P) -> bool,
    fits: impl Fn(&P, I::Item) -> bool,
) -> bool {
    let mut latest_gap: Option<(&[P], I)> = None;
    loop {
        match pattern.split_first() {
            Some((first, rest)) if is_gap(first) => {
                latest_gap = Some((rest, items.clone()));
                pattern = rest;
                continue;
            }
            Some((first, rest)) if items.next().is_some_and(|item| fits(first, item)) => {
                pattern = rest;
                continue;
            }
            None if items.next().is_none() => return true,
            _ => {}
        }
        let Some((after_gap, remaining)) = &mut latest_gap else { return false };
        if remaining.next().is_none() {
            return false;
        }
        (pattern, items) = (after_gap, remaining.clone());
    }
}
