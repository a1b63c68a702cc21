//! A YAML or JSON file that a person wrote, whose mistakes are reported by line and column.

use std::path::{Component, Path, PathBuf};

use lanework_types::lookalike::misplaced_space;
use lanework_types::text::{decode, decode_keeping_endings, inert};
use serde::de::DeserializeOwned;
use serde_saphyr::{Location, Spanned, UserMessageFormatter};

use crate::{NotReady, files};

/// The most that a script, or a file that it names, may hold.
pub const FILE_BYTES: usize = 16 << 20;

pub struct Source<'a> {
    pub path: &'a Path,
    /// The path as the user wrote it.
    pub shown: &'a Path,
}

impl Source<'_> {
    /// `shape` says what the file should look like.
    pub fn parse<T: DeserializeOwned>(&self, bytes: &[u8], shape: &str) -> Result<T, NotReady> {
        let text = decode(bytes).map_err(|error| {
            let line = error.readable.split('\n').count();
            let column = error.readable.rsplit('\n').next().map_or(0, |s| s.chars().count()) + 1;
            let problem =
                format!("{}:{line}:{column}: neither UTF-8 nor UTF-16", self.shown.display());
            NotReady::new(problem, "save the file as UTF-8")
        })?;
        // Otherwise a file whose text is `no` would be a boolean.
        let options = serde_saphyr::options! { strict_booleans: true };
        serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
            if let Some(pasted) = self.non_breaking_space(&text, error.location()) {
                return pasted;
            }
            let problem = error.without_snippet().render_with_formatter(&UserMessageFormatter);
            let problem = problem.rsplit_once(" at line ").map_or(&*problem, |(bare, _)| bare);
            let wants_number =
                ["invalid floating", "invalid u"].iter().any(|it| problem.starts_with(it));
            let fix =
                if wants_number { "write a plain number, without quotes or a unit" } else { shape };
            self.problem(error.location(), problem, fix)
        })
    }

    /// YAML takes one for a letter, and then fails on that line or one beside it.
    fn non_breaking_space(&self, text: &str, failed: Option<Location>) -> Option<NotReady> {
        let failed = usize::try_from(failed?.line()).ok()?;
        let mut near = text.lines().zip(1_usize..).skip(failed.saturating_sub(2)).take(3);
        near.find_map(|(line, number)| {
            let column = line[..misplaced_space(line)?].chars().count() + 1;
            let place = format!("{}:{number}:{column}", self.shown.display());
            let problem = format!("{place}: this is a non-breaking space (U+00A0)");
            Some(NotReady::new(problem, "replace each one with an ordinary space"))
        })
    }

    pub fn problem(&self, at: Option<Location>, problem: &str, fix: &str) -> NotReady {
        let (line, column) = at.map_or((1, 1), |at| (at.line(), at.column()));
        NotReady::new(format!("{}:{line}:{column}: {}", self.shown.display(), inert(problem)), fix)
    }

    /// The value of `key`, if it is given and `convert` accepts it.
    pub fn number<T, U>(
        &self,
        written: Option<Spanned<T>>,
        key: &str,
        fix: &str,
        convert: impl Fn(T) -> Option<U>,
    ) -> Result<Option<U>, NotReady> {
        let Some(Spanned { value, referenced, .. }) = written else { return Ok(None) };
        let out_of_range =
            || self.problem(Some(referenced), &format!("`{key}` is out of range"), fix);
        convert(value).map(Some).ok_or_else(out_of_range)
    }

    /// A path in the workspace.
    pub fn target(&self, written: &str, at: Location) -> Result<PathBuf, NotReady> {
        let parts = Path::new(written).components().filter(|part| *part != Component::CurDir);
        let path: PathBuf = parts.collect();
        if path.file_name().is_some()
            && path.components().all(|p| matches!(p, Component::Normal(_)))
        {
            return Ok(path);
        }
        let problem = format!("`{written}` is not a path inside the workspace");
        Err(self.problem(Some(at), &problem, "write a relative path without `..`"))
    }

    /// The text of a file that this one names.
    pub fn text_beside(&self, file: &str, at: Location) -> Result<String, NotReady> {
        decode_keeping_endings(&self.beside(file, at)?).map_err(|bad| {
            let line = bad.readable.split('\n').count();
            let problem = format!("line {line} of `{file}` is neither UTF-8 nor UTF-16");
            self.problem(Some(at), &problem, "save that file as UTF-8")
        })
    }

    /// The content of a file that this one names.
    pub fn beside(&self, file: &str, at: Location) -> Result<Vec<u8>, NotReady> {
        files::read_bounded(&self.path.with_file_name(file), FILE_BYTES).map_err(|cause| {
            let problem = format!("cannot read `{file}`: {cause}");
            self.problem(Some(at), &problem, "give a path relative to this file's folder")
        })
    }
}
