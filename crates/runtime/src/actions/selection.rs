//! Which of the workspace's files an action is about.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use lanework_engine::State;
use lanework_git::Selection;
use lanework_workflow::DATA_FOLDER;
use lanework_workflow::glob::Globs;

use crate::{Error, Launch};

/// The files that any one of some glob lists matches, the data apart.
#[derive(Clone, Default)]
pub(crate) struct Matching(Vec<Arc<Globs>>);

impl Matching {
    pub(super) fn one(patterns: &[String]) -> Result<Matching, Error> {
        Ok(Matching(vec![compile(patterns)?]))
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}

impl Selection for Matching {
    fn includes(&self, file: &str) -> bool {
        !is_within(file, DATA_FOLDER) && self.0.iter().any(|globs| globs.matches(file))
    }

    fn may_include_under(&self, dir: &str) -> bool {
        !is_within(dir, DATA_FOLDER) && self.0.iter().any(|globs| globs.may_match_under(dir))
    }
}

/// The run's watched glob lists, each compiled once.
#[derive(Default)]
pub(crate) struct Watched(Vec<Arc<Globs>>);

impl Watched {
    pub(crate) fn first(&mut self, state: &State, count: usize) -> Result<Matching, Error> {
        for patterns in state.watched().iter().skip(self.0.len()) {
            self.0.push(compile(patterns)?);
        }
        Ok(Matching(self.0.iter().take(count).cloned().collect()))
    }
}

/// Everything but some folders: the run's own, where those are in the workspace, and the data.
#[derive(Clone)]
pub(crate) struct Outside(Vec<String>);

impl Outside {
    pub(crate) fn new(workspace: &Path, launch: &Launch, own: &[&Path]) -> Outside {
        let inside = own
            .iter()
            .filter_map(|folder| folder.strip_prefix(workspace).ok()?.to_str())
            .filter(|folder| !folder.is_empty());
        Outside(inside.chain((!launch.here).then_some(DATA_FOLDER)).map(String::from).collect())
    }
}

impl Selection for Outside {
    fn includes(&self, file: &str) -> bool {
        !self.0.iter().any(|folder| is_within(file, folder))
    }

    fn may_include_under(&self, dir: &str) -> bool {
        self.includes(dir)
    }
}

pub(super) struct AllBut<'a>(pub(super) &'a BTreeSet<String>);

impl Selection for AllBut<'_> {
    fn includes(&self, file: &str) -> bool {
        !self.0.contains(file)
    }

    fn may_include_under(&self, _: &str) -> bool {
        true
    }
}

pub(crate) struct Only<'a>(pub(crate) &'a BTreeSet<String>);

impl Selection for Only<'_> {
    fn includes(&self, file: &str) -> bool {
        self.0.contains(file)
    }

    fn may_include_under(&self, dir: &str) -> bool {
        let start = if dir.is_empty() { String::new() } else { format!("{dir}/") };
        self.0.range(start.clone()..).next().is_some_and(|file| file.starts_with(&start))
    }
}

/// The files that two selections agree on.
pub(super) struct Both<'a>(pub(super) &'a dyn Selection, pub(super) &'a dyn Selection);

impl Selection for Both<'_> {
    fn includes(&self, file: &str) -> bool {
        self.0.includes(file) && self.1.includes(file)
    }

    fn may_include_under(&self, dir: &str) -> bool {
        self.0.may_include_under(dir) && self.1.may_include_under(dir)
    }
}

/// One file, or everything in one folder.
pub(crate) struct Subtree<'a>(pub(crate) &'a str);

impl Selection for Subtree<'_> {
    fn includes(&self, file: &str) -> bool {
        is_within(file, self.0)
    }

    fn may_include_under(&self, dir: &str) -> bool {
        is_within(dir, self.0) || is_within(self.0, dir)
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn compile(patterns: &[String]) -> Result<Arc<Globs>, Error> {
    Globs::new(patterns)
        .map(Arc::new)
        .map_err(|error| Error::refused(error.to_string(), "correct the pattern"))
}
