//! Review commands, and checking on a reviewer.

use lanework_engine::tasks::{JobEnd, Task};
use lanework_lanes::Oid;

use super::build::in_lane;
use super::trial::Trial;
use super::{Work, Yard, commits, some_of};
use crate::Error;
use crate::confine::Duty;
use crate::tasks::Cited;

const MAX_STDIN_BYTES: usize = 32 << 20;

pub(super) fn consult(yard: Yard, base: Oid, files: Oid, index: usize) -> Work {
    Box::pin(async move {
        let env = [("LANEWORK_BASE", &*base.to_string())];
        let diff = yard.git(move |bench| {
            // A candidate does not get to rewrite the command that judges it.
            let judged =
                bench.with_base_gate(&base, &files, &bench.repo().changed(&base, &files)?)?;
            bench.check_out(&base, judged.as_ref().unwrap_or(&files))?;
            Ok(bench.repo().diff(&base, &files, MAX_STDIN_BYTES)?.text)
        });
        let command = yard.terms.reviewers.get(index).map_or("exit 2", String::as_str);
        let trial =
            Trial { command, purpose: "review", env: &env, stdin: diff.await?, duty: Duty::Review };
        yard.try_out(trial).await.map(JobEnd::Consulted)
    })
}

pub(super) fn weigh(yard: Yard, task: &Task) -> Result<Work, Error> {
    let (id, (base, files), review) = (task.id.clone(), commits(task)?, task.review.clone());
    Ok(yard.only_git(move |bench| {
        let repo = bench.repo();
        // Whatever it did to its checkout, its verdict stands.
        let edited = repo.drift(&bench.yard.lane, &files).unwrap_or_default();
        let mut missing = Vec::new();
        for (index, finding) in review.iter().flat_map(|review| &review.findings).enumerate() {
            let file = finding
                .file
                .as_deref()
                .map(|file| in_lane(bench.yard, file).unwrap_or(file.into()));
            if Cited::look_up(repo, [&files, &base], file.as_deref()).lacks(finding) {
                missing.push(index);
            }
        }
        let mut notes = bench.file_follow_ups(&id, review.and_then(|review| review.follow_ups));
        if !edited.is_empty() {
            notes.push(format!("a reviewer edited {}; its edits were discarded", some_of(&edited)));
        }
        Ok(JobEnd::Weighed { missing, notes })
    }))
}
