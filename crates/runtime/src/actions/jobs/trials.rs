//! The jobs that judge a candidate in its lane, as data, so that any machine can run them.

use lanework_engine::tasks::{Job, Report, Stage, Task, Tip};
use lanework_lanes::Oid;
use serde::{Deserialize, Serialize};

use super::build::in_lane;
use super::{Work, Yard, build, gate, review};
use crate::Error;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Trials {
    Prove { check: String, tests: Vec<String>, red_commit: Option<String> },
    Gate { stage: Stage, at: Option<Tip>, against: Option<String> },
    Consult { index: usize },
}

impl Trials {
    /// `None` for any other job.
    pub(super) fn of(job: &Job, yard: &Yard, task: &Task) -> Option<Trials> {
        Some(match job.clone() {
            Job::Prove => {
                let tests = task.report.iter().flat_map(|report| &report.tests);
                Trials::Prove {
                    check: task
                        .report
                        .as_ref()
                        .and_then(Report::check)
                        .unwrap_or_default()
                        .replace('\0', ""),
                    tests: tests.filter_map(|path| in_lane(yard, path)).collect(),
                    red_commit: task.candidate.as_ref().and_then(|it| it.red_commit.clone()),
                }
            }
            Job::Gate { stage, at, against } => Trials::Gate { stage, at, against },
            Job::Consult { index } => Trials::Consult { index },
            _ => return None,
        })
    }

    /// Those that it needs, beside its task's base and files.
    pub(super) fn commits(&self) -> Vec<String> {
        match self.clone() {
            Trials::Prove { red_commit, .. } => Vec::from_iter(red_commit),
            Trials::Gate { at, against, .. } => {
                at.map(|it| it.commit).into_iter().chain(against).collect()
            }
            Trials::Consult { .. } => Vec::new(),
        }
    }

    pub(super) fn with_check(mut self, reworded: impl FnOnce(&str) -> String) -> Trials {
        if let Trials::Prove { check, .. } = &mut self {
            *check = reworded(check);
        }
        self
    }

    pub(super) fn run(self, yard: Yard, base: Oid, files: Oid) -> Result<Work, Error> {
        Ok(match self {
            Trials::Prove { check, tests, red_commit } => {
                let red_commit = red_commit.as_deref().map(str::parse).transpose()?;
                build::prove(yard, base, files, check, tests, red_commit)
            }
            Trials::Gate { stage, at, against } => gate::run(yard, stage, at, against, Vec::new())?,
            Trials::Consult { index } => review::consult(yard, base, files, index),
        })
    }
}
