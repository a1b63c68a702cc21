//! What can stand in the way of a landing.

use std::io::ErrorKind;
use std::path::Path;

use gix::bstr::ByteSlice;

use super::intent::wait_for;
use super::shift::Shift;
use crate::disk;
use crate::error::{Error, Result};
use crate::oid::Oid;
use crate::programs::{Direct, Programs};
use crate::refs::branch_ref;
use crate::repo::{Repo, lock};
use crate::tree::Change;

/// What each operation leaves in the git directory of the checkout where it is under way.
const TRACES: [(&str, &str); 7] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase or `git am`"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("sequencer", "a cherry-pick or revert"),
    ("BISECT_START", "a bisect"),
];

/// Where an operation that detaches HEAD names the branches that it will come back to.
const CLAIMS: [(&str, &str); 4] = [
    ("rebase-merge/head-name", "a rebase"),
    ("rebase-merge/update-refs", "a rebase"),
    ("rebase-apply/head-name", "a rebase"),
    ("BISECT_START", "a bisect"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// A clause for a person, such as "a merge is in progress in /src/app".
    pub reason: String,
    pub paths: Vec<String>,
}

impl Obstacle {
    pub(super) fn lock(file: &Path) -> Obstacle {
        let reason = format!("another git command holds {}, or died holding it", file.display());
        Obstacle { reason, paths: Vec::new() }
    }
}

impl Repo {
    /// What would block [`Repo::land`] now. Takes none of git's locks, and changes nothing.
    pub fn obstacle(&self, branch: &str, from: &Oid, to: &Oid) -> Result<Option<Obstacle>> {
        let (name, _alone) = (branch_ref(branch)?, lock(&self.checkout));
        for lock in self.locks(&name, &self.checkouts_of(&name)?) {
            let is_free =
                || if lock.exists() { Err(ErrorKind::AlreadyExists.into()) } else { Ok(()) };
            if let Err(Error::Locked { path }) = wait_for(&lock, is_free) {
                return Ok(Some(Obstacle::lock(&path)));
            }
        }
        let changes = self.objects.changes(self.tree_of(from)?, self.tree_of(to)?)?;
        Ok(self.clear_way(&name, &changes, &Direct)?.err())
    }

    /// What to do in each checkout of the branch, or why it cannot be done.
    pub(super) fn clear_way<'a>(
        &'a self,
        name: &str,
        changes: &'a [Change],
        programs: &'a dyn Programs,
    ) -> Result<Result<Vec<Shift<'a>>, Obstacle>> {
        if let Some(obstacle) = self.operation_on(name)? {
            return Ok(Err(obstacle));
        }
        let mut shifts = Vec::new();
        for checkout in self.checkouts_of(name)? {
            let shift = Shift::survey(self, checkout, changes, programs)?;
            if let Some(obstacle) = shift.obstacle(false)? {
                return Ok(Err(obstacle));
            }
            shifts.push(shift);
        }
        Ok(Ok(shifts))
    }

    pub(super) fn operation_on(&self, name: &str) -> Result<Option<Obstacle>> {
        let short = name.strip_prefix("refs/heads/").unwrap_or(name);
        for checkout in self.checkouts()? {
            let (git_dir, mut found) = (&checkout.git_dir, None);
            if self.head_ref(git_dir)?.as_deref() == Some(name) {
                for (trace, operation) in TRACES {
                    let is_in_table = self.has_reftable() && trace.ends_with("_HEAD");
                    if git_dir.join(trace).exists()
                        || is_in_table && self.find_commit(git_dir, trace)?.is_some()
                    {
                        found = found.or(Some(operation));
                    }
                }
            }
            for (claim, operation) in CLAIMS {
                let text = disk::read(&git_dir.join(claim))?.unwrap_or_default();
                if text.lines().any(|line| line == name.as_bytes() || line == short.as_bytes()) {
                    found = found.or(Some(operation));
                }
            }
            if let Some(operation) = found {
                let reason = format!("{operation} is in progress in {}", checkout.top.display());
                return Ok(Some(Obstacle { reason, paths: Vec::new() }));
            }
        }
        Ok(None)
    }
}
