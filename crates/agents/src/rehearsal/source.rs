//! A YAML or JSON file that a person wrote, whose mistakes are reported by line and column.

use std::path::{Component, Path, PathBuf};

use lanework_types::text::{decode, inert};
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
            let problem = error.without_snippet().render_with_formatter(&UserMessageFormatter);
            let problem = problem.rsplit_once(" at line ").map_or(&*problem, |(bare, _)| bare);
            let wants_number =
                ["invalid floating", "invalid u"].iter().any(|it| problem.starts_with(it));
            let fix =
                if wants_number { "write a plain number, without quotes or a unit" } else { shape };
            self.problem(error.location(), problem, fix)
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

    /// The content of a file that this one names.
    pub fn beside(&self, file: &str, at: Location) -> Result<Vec<u8>, NotReady> {
        files::read_bounded(&self.path.with_file_name(file), FILE_BYTES).map_err(|cause| {
            let problem = format!("cannot read `{file}`: {cause}");
            self.problem(Some(at), &problem, "give a path relative to this file's folder")
        })
    }
}
