//! A toy repository. A commit adds at most one change, and a tree is the set of changes in it.

use std::collections::{BTreeMap, BTreeSet};

use lanework_engine::tasks::Tip;

pub type Commit = usize;

/// All of a task's work as one builder left it, or else a person's commit.
#[derive(Clone, Default)]
pub struct Change {
    pub task: Option<String>,
    /// It fails the gate alone.
    pub bad: bool,
    /// Two changes with the same feud fail the gate together.
    pub feud: Option<u8>,
    /// Two changes to the same line do not merge.
    pub line: Option<u8>,
    /// It breaks the gate for everyone, or else mends that.
    pub breaks: Option<bool>,
    pub guarded: bool,
    pub unchecked: bool,
    pub keeps_markers: bool,
}

#[derive(Clone, Default)]
struct Snapshot {
    parent: Option<Commit>,
    change: Option<usize>,
    tree: u64,
    feuds: BTreeSet<u8>,
    /// The last change to each line.
    lines: BTreeMap<u8, usize>,
    bad: bool,
    broken: bool,
}

pub struct Repo {
    pub changes: Vec<Change>,
    pub target: Commit,
    pub remote: Commit,
    /// The tasks on the target.
    pub landed: BTreeMap<String, Commit>,
    commits: Vec<Snapshot>,
}

impl Repo {
    pub fn new() -> Repo {
        let (changes, landed) = Default::default();
        Repo { changes, target: 0, remote: 0, landed, commits: vec![Snapshot::default()] }
    }

    pub fn write(&mut self, change: Change) -> usize {
        self.changes.push(change);
        self.changes.len() - 1
    }

    pub fn commit(&mut self, parent: Commit, change: Option<usize>) -> Commit {
        let Some(index) = change else { return parent };
        let (mut next, made) = (self.commits[parent].clone(), &self.changes[index]);
        (next.parent, next.change) = (Some(parent), change);
        next.tree = next.tree.wrapping_add(fastrand::Rng::with_seed(index as u64).u64(..));
        next.bad |= made.bad || made.feud.is_some_and(|feud| !next.feuds.insert(feud));
        next.broken = made.breaks.unwrap_or(next.broken);
        next.lines.extend(made.line.map(|line| (line, index)));
        self.commits.push(next);
        self.commits.len() - 1
    }

    /// The change that `files` has on top of `base`.
    pub fn work(&self, base: Commit, files: Commit) -> Option<usize> {
        self.commits[files].change.filter(|_| files != base)
    }

    pub fn change(&self, commit: Commit) -> Option<usize> {
        self.commits[commit].change
    }

    pub fn conflicts(&self, change: usize, base: Commit, onto: Commit) -> bool {
        let last = |commit: Commit, line| self.commits[commit].lines.get(&line);
        self.changes[change].line.is_some_and(|line| last(base, line) != last(onto, line))
    }

    pub fn is_green(&self, commit: Commit) -> bool {
        !self.commits[commit].bad && !self.commits[commit].broken
    }

    pub fn contains(&self, tip: Commit, commit: Commit) -> bool {
        let history = std::iter::successors(Some(tip), |&at| self.commits[at].parent);
        history.take_while(|&at| at >= commit).any(|at| at == commit)
    }

    /// The target, or the remote if that is ahead of it.
    pub fn newest(&self) -> Commit {
        if self.contains(self.remote, self.target) { self.remote } else { self.target }
    }

    pub fn tip(&self, commit: Commit) -> Tip {
        Tip { commit: commit.to_string(), tree: format!("{:x}", self.commits[commit].tree) }
    }
}

pub fn commit_of(tip: &Tip) -> Commit {
    tip.commit.parse().unwrap()
}
