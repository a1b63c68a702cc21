//! What a tip's history holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use gix::ObjectId;
use gix::bstr::ByteSlice;

use crate::error::Result;
use crate::oid::{self, Oid};
use crate::path::text;
use crate::programs::Direct;
use crate::repo::{Repo, lock};

/// How many commits are read here before a question goes to the `git` program.
const NEAR: usize = 128;
const KEPT_LEDGERS: usize = 4;
const REVERTS: &str = "This reverts commit ";
const SHORTEST_ID: usize = 7;

/// The tasks in one tip's history.
pub(crate) struct Ledger {
    tip: ObjectId,
    /// Newest first.
    marks: Vec<Arc<Mark>>,
    landed: Arc<BTreeMap<String, Oid>>,
}

/// A commit that lands tasks or reverts commits.
struct Mark {
    commit: ObjectId,
    tasks: Vec<String>,
    /// Ids, which may be abbreviated.
    reverts: Vec<String>,
}

/// The values of the `Task:` trailers in a message's last paragraph.
pub(crate) fn tasks_in(message: &[u8]) -> Vec<String> {
    let lines: Vec<_> = message.trim_ascii().lines().collect();
    let Some(gap) = lines.iter().rposition(|line| line.trim_ascii().is_empty()) else {
        return Vec::new();
    };
    let trailers = lines[gap..].iter().filter_map(|line| line.split_once_str(":"));
    let tasks = trailers.filter(|(key, _)| key.eq_ignore_ascii_case(b"Task"));
    tasks.map(|(_, id)| text(id.trim_ascii())).filter(|id| !id.is_empty()).collect()
}

fn mark(commit: ObjectId, message: &[u8]) -> Option<Arc<Mark>> {
    let named = message.lines().filter_map(|line| line.strip_prefix(REVERTS.as_bytes()));
    let ids =
        named.map(|rest| rest.chars().take_while(char::is_ascii_hexdigit).collect::<String>());
    let reverts: Vec<_> = ids.filter(|id| id.len() >= SHORTEST_ID).collect();
    let tasks = tasks_in(message);
    (!tasks.is_empty() || !reverts.is_empty()).then(|| Arc::new(Mark { commit, tasks, reverts }))
}

impl Ledger {
    fn new(tip: ObjectId, marks: Vec<Arc<Mark>>) -> Ledger {
        let (mut landed, mut reverted) = (BTreeMap::new(), Vec::<&String>::new());
        for mark in &marks {
            let id = mark.commit.to_string();
            // A revert that was itself reverted counts for nothing.
            if !reverted.iter().any(|start| id.starts_with(*start)) {
                reverted.extend(&mark.reverts);
                for task in &mark.tasks {
                    landed.entry(task.clone()).or_insert(Oid(mark.commit));
                }
            }
        }
        Ledger { tip, marks, landed: Arc::new(landed) }
    }
}

impl Repo {
    /// The commit for each `Task:` trailer in `tip`'s history, leaving out those since reverted.
    pub fn landed(&self, tip: &Oid) -> Result<Arc<BTreeMap<String, Oid>>> {
        let mut ledgers = lock(&self.ledgers);
        if let Some(ledger) = ledgers.iter().find(|ledger| ledger.tip == tip.0) {
            return Ok(ledger.landed.clone());
        }
        let marks = match self.marks_since(tip.0, &ledgers)? {
            Some(marks) => marks,
            None => self.all_marks(tip)?,
        };
        let ledger = Arc::new(Ledger::new(tip.0, marks));
        ledgers.insert(0, ledger.clone());
        ledgers.truncate(KEPT_LEDGERS);
        Ok(ledger.landed.clone())
    }

    /// `None` unless a short, straight line of commits leads from `tip` to a known one.
    fn marks_since(&self, tip: ObjectId, known: &[Arc<Ledger>]) -> Result<Option<Vec<Arc<Mark>>>> {
        let (mut marks, mut id) = (Vec::new(), tip);
        for _ in 0..NEAR {
            if let Some(ledger) = known.iter().find(|ledger| ledger.tip == id) {
                return Ok(Some([&marks[..], &ledger.marks].concat()));
            }
            let commit = self.objects.commit(id)?;
            marks.extend(mark(id, &commit.message));
            match commit.parents[..] {
                [] => return Ok(Some(marks)),
                [parent] if self.objects.has(parent)? => id = parent,
                _ => break,
            }
        }
        Ok(None)
    }

    fn all_marks(&self, tip: &Oid) -> Result<Vec<Arc<Mark>>> {
        let call = self.git.call(&["rev-list", "--topo-order", "--no-commit-header", "-i", "-F"]);
        let call = call.arg("--format=%x00%H%n%B").arg("--encoding=UTF-8").arg("--grep=Task:");
        let log =
            call.arg(format!("--grep={REVERTS}")).arg(tip.to_string()).arg("--").run(&Direct)?;
        let mut marks = Vec::new();
        for (id, message) in log.split_str("\0").filter_map(|entry| entry.split_once_str("\n")) {
            marks.extend(mark(oid::parse(id)?, message));
        }
        Ok(marks)
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: &Oid, commit: &Oid) -> Result<bool> {
        if !self.objects.has(commit.0)? {
            return Ok(false);
        }
        if self.is_just_behind(commit.0, tip.0)? {
            return Ok(true);
        }
        if self.is_just_behind(tip.0, commit.0)? {
            return Ok(false);
        }
        let (commit, tip) = (commit.to_string(), format!("^{tip}"));
        Ok(self.git.call(&["rev-list", "-1", &commit, &tip, "--"]).run(&Direct)?.is_empty())
    }

    fn is_just_behind(&self, ancestor: ObjectId, mut id: ObjectId) -> Result<bool> {
        for _ in 0..NEAR {
            if id == ancestor {
                return Ok(true);
            }
            match self.objects.commit(id)?.parents.first() {
                Some(&parent) if self.objects.has(parent)? => id = parent,
                _ => break,
            }
        }
        Ok(false)
    }
}
