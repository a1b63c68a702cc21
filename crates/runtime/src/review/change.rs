//! What is to be reviewed, as two commits.

use std::collections::BTreeMap;

use lanework_lanes::{Oid, Repo, weakened_tests};

use crate::Error;

/// About 100,000 tokens, which leaves a reviewer room to read around the change.
pub const MAX_DIFF_CHARS: usize = 400_000;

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
}

impl Change {
    pub(super) const INPUTS: [&str; 5] = ["base", "head", "diff", "weakened", "brief"];

    pub(super) fn of(repo: &Repo, base: Option<&str>, subject: &Subject) -> Result<Change, Error> {
        let resolve = |revision: &str| repo.resolve(revision).map(|tip| tip.commit);
        // What the base has gained since the two parted is no part of the change.
        let fork =
            |base: Oid, head: &Oid| repo.merge_base(&base, head).map(|it| it.unwrap_or(base));
        let (base, head) = match subject {
            Subject::WorkingTree => {
                let base = fork(resolve(base.unwrap_or("HEAD"))?, &resolve("HEAD")?)?;
                (base.clone(), repo.commit_checkout(&base)?.commit)
            }
            Subject::Patch(patch) => {
                let base = resolve(base.unwrap_or("HEAD"))?;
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
                (fork(base, &head)?, head)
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
        Ok(Change { base, head, diff: diff.text })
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
