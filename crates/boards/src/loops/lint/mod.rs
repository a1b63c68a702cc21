//! The Loop v3 lints that need no network.

mod charter;
mod loop_file;
mod queue;

use std::fmt;
use std::path::{Path, PathBuf};

pub use charter::charter;
pub(super) use loop_file::is_timeless;
pub use loop_file::{CiClaims, loopmd};
pub use queue::queue;

use super::keys::{Key, Keys};
use crate::error::Fault;
use crate::files;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: &'static str,
    pub path: PathBuf,
    /// From 1, which also stands for the whole file.
    pub line: usize,
    pub level: Level,
    pub text: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.level {
            Level::Info => "info: ",
            Level::Warning => "warning: ",
            Level::Error => "",
        };
        write!(f, "{} {}:{} {level}{}", self.rule, self.path.display(), self.line, self.text)
    }
}

/// The findings of one file.
struct Report<'a> {
    path: &'a Path,
    findings: Vec<Finding>,
}

/// A file's text with LF line endings, and its size as it was saved.
struct Source {
    text: String,
    bytes: usize,
}

impl<'a> Report<'a> {
    /// Runs `check` on the file, if it is readable UTF-8.
    fn of(path: &'a Path, check: impl FnOnce(&mut Report, &Source)) -> Vec<Finding> {
        let mut report = Report { path, findings: Vec::new() };
        let bytes =
            files::read(path).map_err(|error| Fault::new(1, format!("cannot be read: {error}")));
        let source = bytes.and_then(|bytes| {
            let text = files::utf8(&bytes)?.trim_start_matches('\u{feff}');
            Ok(Source { text: text.replace("\r\n", "\n").replace('\r', "\n"), bytes: bytes.len() })
        });
        match source {
            Ok(source) => check(&mut report, &source),
            Err(fault) => report.error("IO", fault),
        }
        report.findings.sort_by_key(|finding| finding.line);
        report.findings
    }

    fn add(&mut self, rule: &'static str, level: Level, Fault { line, text }: Fault) {
        // A value may span lines, but a finding is one.
        let text = text.replace('\n', " ");
        self.findings.push(Finding { rule, path: self.path.to_owned(), line, level, text });
    }

    fn error(&mut self, rule: &'static str, fault: Fault) {
        self.add(rule, Level::Error, fault);
    }

    fn size(&mut self, rule: &'static str, source: &Source, limit: usize) {
        if source.bytes > limit {
            let text = format!("the file has {} bytes; shorten it to {limit}", source.bytes);
            self.error(rule, Fault::new(1, text));
        }
    }

    /// Reports required keys that are missing or empty, and warns of the slips that may be why.
    fn required(&mut self, rule: &'static str, keys: &Keys, names: &[&str]) {
        for name in names {
            let fault = match keys.exact(name) {
                None => Fault::new(
                    1,
                    format!("`{name}` is missing; add it above the first `## ` heading"),
                ),
                Some(key) if key.value.is_empty() => {
                    Fault::new(key.line, format!("`{name}` is empty; give it a value"))
                }
                Some(_) => continue,
            };
            self.error(rule, fault);
        }
        for slip in &keys.slips {
            self.add(rule, Level::Warning, slip.clone());
        }
    }

    fn value<T>(
        &mut self,
        rule: &'static str,
        key: Option<&Key>,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) {
        if let Some(Err(fault)) = key.map(|key| key.parse(parse)) {
            self.error(rule, fault);
        }
    }
}
