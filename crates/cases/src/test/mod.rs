//! Finds cases, and plays each in a scratch folder with a `lanework` of its own.

mod arguments;
mod case;
mod judge;
mod play;
mod scratch;
mod written;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Instant;

use lanework_runtime::{Error, Surroundings};
use serde::Serialize;
use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

use self::case::Case;
pub(crate) use self::case::OUR_VARIABLES;
use self::scratch::Scratch;
use crate::record::MARK;

pub(crate) const CASE_FILE: &str = "case.yaml";
/// The commands that a case can name.
pub(crate) const BUNDLED: [&str; 3] = ["plan", "work", "team"];

/// Cases, by their files' paths as the user would write them.
pub struct Suite {
    files: Vec<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct CaseResult {
    pub case: PathBuf,
    pub passed: bool,
    pub elapsed_ms: u64,
    /// Why it could not be played.
    pub error: Option<CaseError>,
    pub misses: Vec<Miss>,
    /// The folder that it failed in, which is kept.
    pub scratch: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct CaseError {
    pub problem: String,
    pub fix: Option<String>,
}

/// An expectation that did not hold.
#[derive(Debug, Serialize)]
pub struct Miss {
    pub what: String,
    pub expected: String,
    pub actual: String,
    /// Between two long texts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

impl Miss {
    fn new(what: impl Display, expected: impl Display, actual: impl Display) -> Miss {
        let (what, expected, actual) = (what.to_string(), expected.to_string(), actual.to_string());
        Miss { what, expected, actual, diff: None }
    }
}

impl Suite {
    /// The cases in or under each of `places` whose paths contain `filter`.
    pub fn find(cwd: &Path, places: &[PathBuf], filter: Option<&str>) -> Result<Suite, Error> {
        let mut files = BTreeSet::new();
        for place in places {
            let (root, mut is_empty) = (cwd.join(place), true);
            for entry in WalkDir::new(&root).into_iter().filter_entry(may_hold_cases) {
                let entry = entry.map_err(|error| {
                    let path = error.path().unwrap_or(place).to_owned();
                    Error::io("read", &path)(
                        error.into_io_error().unwrap_or(std::io::ErrorKind::Other.into()),
                    )
                })?;
                if entry.path().is_file() && (entry.depth() == 0 || is_case(&entry)) {
                    let below = entry.path().strip_prefix(&root).unwrap_or(entry.path());
                    let shown: PathBuf = place.components().chain(below.components()).collect();
                    files.insert(shown.strip_prefix(".").map_or(shown.clone(), Path::to_owned));
                    is_empty = false;
                }
            }
            if is_empty {
                let fix =
                    format!("write one as NAME.{CASE_FILE}, or make one with `lanework record`");
                return Err(Error::refused(
                    format!("there is no case in {}", place.display()),
                    fix,
                ));
            }
        }
        let (count, filter) = (files.len(), filter.unwrap_or_default());
        files.retain(|file| file.to_string_lossy().contains(filter));
        if files.is_empty() {
            let problem = format!("no case has `{filter}` in its path");
            return Err(Error::refused(problem, format!("leave out --filter to play all {count}")));
        }
        Ok(Suite { files: files.into_iter().collect() })
    }

    /// Plays up to `jobs` cases at once with the `lanework` at `binary`, and shows each to `report`
    /// as it ends. The results are in the order of the cases' paths.
    pub fn play(
        &self,
        around: &Surroundings,
        binary: &Path,
        jobs: NonZeroUsize,
        mut report: impl FnMut(&CaseResult),
    ) -> Vec<CaseResult> {
        let (next, (sender, ended)) = (&AtomicUsize::new(0), mpsc::channel());
        let mut results: Vec<CaseResult> = std::thread::scope(|scope| {
            for sender in std::iter::repeat_n(sender, jobs.get().min(self.files.len())) {
                scope.spawn(move || {
                    while let Some(file) = self.files.get(next.fetch_add(1, Ordering::Relaxed)) {
                        let _ = sender.send(result(around, binary, file));
                    }
                });
            }
            ended.into_iter().inspect(&mut report).collect()
        });
        results.sort_by(|a, b| a.case.cmp(&b.case));
        results
    }
}

fn is_case(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    matches!(name.rsplit('.').take(2).collect::<Vec<_>>()[..], ["yaml" | "yml" | "json", "case"])
}

/// Fixtures and the insides of recordings are other projects' files, which may have cases of their own.
fn may_hold_cases(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_foreign = || {
        name.starts_with('.')
            || ["fixture", "fixtures", "node_modules", "target"].contains(&&*name)
            || entry.path().with_file_name(MARK).exists()
    };
    entry.depth() == 0 || !entry.file_type().is_dir() || !is_foreign()
}

fn result(around: &Surroundings, binary: &Path, file: &Path) -> CaseResult {
    let (began, mut folder) = (Instant::now(), None);
    let mut attempt = || {
        let case = Case::load(around, file)?;
        let temporary = around.cwd.join(around.var("TMPDIR").unwrap_or("/tmp".as_ref()));
        let made = TempDir::with_prefix_in("lanework-case-", &temporary);
        let root = folder.insert(made.map_err(Error::io("write in", &temporary))?).path();
        let scratch = Scratch::fill(root, &case, around, binary)?;
        let played = play::play(&case, &scratch, binary)?;
        let misses = judge::judge(&case.expect, &played, &scratch)?;
        Ok::<Vec<Miss>, Error>(played.misses.into_iter().chain(misses).collect())
    };
    let (misses, error) = match attempt() {
        Ok(misses) => (misses, None),
        Err(it) => {
            (Vec::new(), Some(CaseError { problem: it.to_string(), fix: it.fix().map(Into::into) }))
        }
    };
    let passed = misses.is_empty() && error.is_none();
    CaseResult {
        case: file.to_owned(),
        passed,
        elapsed_ms: began.elapsed().as_millis() as u64,
        error,
        misses,
        scratch: folder.filter(|_| !passed).map(TempDir::keep),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_is_found_in_any_letter_case() {
        let folder = TempDir::new().unwrap();
        for name in ["à b.CASE.YAML", "script.yaml"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let suite = Suite::find(folder.path(), &[PathBuf::from(".")], None).unwrap();
        assert_eq!(suite.files, [PathBuf::from("à b.CASE.YAML")]);
    }
}
