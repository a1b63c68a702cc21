//! What is to be reviewed, as two commits.

use std::collections::BTreeMap;

use lanework_lanes::{Oid, Repo, weakened_tests};

use crate::Error;

/// About 100,000 tokens, which leaves a reviewer room to read around the change.
pub const MAX_DIFF_CHARS: usize = 400_000;

const DEEPEN: &str = "fetch more history with `git fetch --unshallow` or `--deepen N`";

pub enum Subject {
    /// With its untracked files, and without its ignored ones.
    WorkingTree,
    Patch(Vec<u8>),
    Revision(String),
}

pub(super) struct Change {
    pub(super) base: Oid,
    pub(super) head: Oid,
    pub(super) diff: String,
    pub(super) warning: Option<String>,
}

impl Change {
    pub(super) const INPUTS: [&str; 5] = ["base", "head", "diff", "weakened", "brief"];

    pub(super) fn of(repo: &Repo, base: Option<&str>, subject: &Subject) -> Result<Change, Error> {
        let resolve = |revision: &str| commit_of(repo, revision);
        let mut warning = None;
        // What the base has gained since the two parted is no part of the change.
        let mut fork_point = |base: Oid, head: &Oid| {
            let point = repo.merge_base(&base, head)?;
            if point.is_none() && repo.is_shallow() && !repo.contains(head, &base)? {
                warning = Some(format!(
                    "this clone is too shallow to show where the change parted with {base}, so what that has gained since is reviewed as deleted; {DEEPEN}"
                ));
            }
            Ok::<Oid, Error>(point.unwrap_or(base))
        };
        let (base, head) = match subject {
            Subject::WorkingTree => {
                let head = checked_out(repo)?;
                let base = match base {
                    Some(base) => fork_point(resolve(base)?, &head)?,
                    None => head,
                };
                (base.clone(), repo.commit_checkout(&base)?.commit)
            }
            Subject::Patch(patch) => {
                let base = base.map_or_else(|| checked_out(repo), resolve)?;
                let patched = repo.commit_patch(&base, patch).map_err(|error| {
                    Error::refused(
                        format!("the patch does not apply: {error}"),
                        "give the output of `git diff`, and name the commit that it was made against with --base",
                    )
                })?;
                (base, patched.commit)
            }
            Subject::Revision(revision) => {
                let head = resolve(revision)?;
                let base = match base {
                    Some(base) => resolve(base)?,
                    None => resolve(&format!("{head}^")).map_err(|_| {
                        Error::refused(
                            format!("{revision} has no parent here to be measured from"),
                            "name a --base, or if the clone is shallow, `git fetch --deepen 1`",
                        )
                    })?,
                };
                (fork_point(base, &head)?, head)
            }
        };
        let diff = repo.diff(&base, &head, 4 * MAX_DIFF_CHARS)?;
        if diff.text.is_empty() && !diff.cut {
            let fix = "make a change, or name an earlier --base";
            return Err(Error::refused(
                format!("there is nothing to review: the diff against {base} is empty"),
                fix,
            ));
        }
        if diff.cut || diff.text.chars().count() > MAX_DIFF_CHARS {
            return Err(Error::refused(
                format!(
                    "the diff is over {MAX_DIFF_CHARS} characters, which is too much to review at once"
                ),
                "review it in parts with --base and --head, or have git ignore generated files",
            ));
        }
        Ok(Change { base, head, diff: diff.text, warning })
    }

    pub(super) fn inputs(&self, brief: &str) -> BTreeMap<String, String> {
        let weakened = weakened_tests(&self.diff).join("\n");
        let values = [
            self.base.to_string(),
            self.head.to_string(),
            self.diff.clone(),
            weakened,
            brief.to_owned(),
        ];
        Change::INPUTS.map(String::from).into_iter().zip(values).collect()
    }
}

fn commit_of(repo: &Repo, revision: &str) -> Result<Oid, Error> {
    match repo.resolve(revision) {
        Err(lanework_lanes::Error::UnknownRevision { .. }) if repo.is_shallow() => {
            let clone = repo.top().display();
            let problem = format!("the shallow clone at {clone} has no commit {revision:?}");
            Err(Error::refused(problem, format!("check the name, or {DEEPEN}")))
        }
        found => Ok(found?.commit),
    }
}

/// On a branch with no commit yet, everything is new.
fn checked_out(repo: &Repo) -> Result<Oid, Error> {
    match repo.resolve("HEAD") {
        Err(lanework_lanes::Error::UnknownRevision { .. }) => Ok(repo.commit_nothing()?.commit),
        found => Ok(found?.commit),
    }
}
