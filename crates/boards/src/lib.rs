//! Backlog.md boards, LOOP.md and charters, for Lanework.
#![allow(unused_variables)]
use std::fmt;
use std::path::{Path, PathBuf};
pub type Result<T> = std::result::Result<T, Error>;
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("boards cannot be read yet")]
    Unwritten,
}
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub path: PathBuf,
    pub task: Option<String>,
    pub text: String,
}
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.text)
    }
}
#[derive(Clone, Debug)]
pub struct Board;
#[derive(Debug)]
pub struct EditLock;
impl Board {
    pub fn find(from: &Path, git_common_dir: Option<&Path>) -> Result<Option<Board>> {
        unimplemented!()
    }
    pub fn folder(&self) -> &Path {
        unimplemented!()
    }
    pub fn config_file(&self) -> &Path {
        unimplemented!()
    }
    pub fn load(&self) -> Result<Listing> {
        unimplemented!()
    }
    pub fn key(&self, id: &str) -> String {
        unimplemented!()
    }
    pub fn finished(
        &self,
        path: &Path,
        content: &[u8],
        summary: &str,
        now: &str,
    ) -> Result<Vec<u8>> {
        unimplemented!()
    }
    pub fn lock(&self, id: &str) -> Result<EditLock> {
        unimplemented!()
    }
    pub fn finish(&self, id: &str, path: &Path, summary: &str, now: &str) -> Result<()> {
        unimplemented!()
    }
    pub fn file_follow_up(&self, title: &str, description: &str, now: &str) -> Result<String> {
        unimplemented!()
    }
    pub fn select(&self, listing: &Listing, wanted: &Wanted) -> Result<Selection> {
        unimplemented!()
    }
}
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub tasks: Vec<Task>,
    pub problems: Vec<Problem>,
}
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub id: String,
    pub title: String,
    pub status: String,
    pub path: PathBuf,
    pub is_done: bool,
    pub labels: Vec<String>,
    pub dependencies: Vec<String>,
    pub criteria: Vec<String>,
}
impl Task {
    pub fn brief(&self) -> String {
        unimplemented!()
    }
}
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted<'a> {
    pub named: &'a [String],
    pub also: &'a [String],
    pub charter: Option<&'a Charter>,
    pub landed: &'a [String],
}
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub taken: Vec<Taken>,
    pub left: Vec<(String, String)>,
    pub problems: Vec<Problem>,
}
#[derive(Clone, Debug)]
pub struct Taken {
    pub task: Task,
    pub after: Vec<String>,
    pub rank: u32,
    pub senior: bool,
    pub scope: Option<String>,
    pub snag: Option<String>,
}
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoopFile {
    pub guarded: bool,
    pub gate: Option<String>,
    pub gate_files: Vec<String>,
    pub guarded_paths: Vec<String>,
    pub baseline_red: Option<(String, String)>,
    pub ci_status: Option<String>,
    pub ci_max_minutes: u32,
    pub mutexes: Vec<(String, String)>,
    pub setup: Option<String>,
    pub copy: Vec<String>,
    pub review_command: Option<String>,
    pub prose: String,
    pub notes: Vec<String>,
}
impl LoopFile {
    pub fn read(path: &Path) -> Result<Option<LoopFile>> {
        unimplemented!()
    }
}
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Charter {
    pub number: Option<u32>,
    pub sha256: String,
    pub aim: String,
    pub overnight: String,
    pub authority: String,
    pub decisions: String,
    pub lanes: Option<u32>,
    pub gate: Option<String>,
    pub deadline_ms: Option<i64>,
    pub guarded_paths: Vec<String>,
    pub standing: Option<String>,
    pub notes: Vec<String>,
}
impl Charter {
    pub fn read(path: &Path) -> Result<Charter> {
        unimplemented!()
    }
}
#[derive(Clone, Debug, Default)]
pub struct PathSet;
impl PathSet {
    pub fn new(globs: &[String]) -> Result<PathSet> {
        unimplemented!()
    }
    pub fn matches(&self, path: &str) -> bool {
        unimplemented!()
    }
}
pub mod gate {
    use super::*;
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub enum Restore {
        Unneeded,
        Content(Vec<u8>),
        Base,
    }
    pub fn likely(top: &Path) -> Option<String> {
        unimplemented!()
    }
    pub fn files(command: &str, globs: &PathSet, changed: &[String]) -> Vec<String> {
        unimplemented!()
    }
    pub fn restore(path: &str, base: Option<&[u8]>, candidate: Option<&[u8]>) -> Restore {
        unimplemented!()
    }
}
pub mod codex {
    use super::*;
    pub fn next_number(top: &Path) -> u32 {
        unimplemented!()
    }
    pub fn has_closeout(top: &Path, number: u32) -> bool {
        unimplemented!()
    }
    pub fn unused_charter(top: &Path) -> Option<PathBuf> {
        unimplemented!()
    }
}
pub mod lint {
    use super::*;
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
        pub line: usize,
        pub level: Level,
        pub text: String,
    }
    impl fmt::Display for Finding {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            unimplemented!()
        }
    }
    pub fn loopmd(path: &Path) -> Vec<Finding> {
        unimplemented!()
    }
    pub fn charter(path: &Path) -> Vec<Finding> {
        unimplemented!()
    }
    pub fn queue(charter: &Path, queue: &Path, repo: &Path) -> Vec<Finding> {
        unimplemented!()
    }
}
pub mod draft {
    use super::*;
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub struct Draft {
        pub path: PathBuf,
        pub text: String,
    }
    pub fn all(top: &Path, date: &str) -> Result<Vec<Draft>> {
        unimplemented!()
    }
}
