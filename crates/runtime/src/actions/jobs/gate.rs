//! The gate, on an exact tree; and hosted CI's word on a pushed one.

use lanework_boards::PathSet;
use lanework_boards::gate::{self, Restore};
use lanework_engine::tasks::{CiVerdict, Evidence, JobEnd, Stage, Tip};
use lanework_lanes::Oid;

use super::trial::Trial;
use super::{Bench, Work, Yard, journaled};
use crate::Error;
use crate::actions::Subject;
use crate::confine::Duty;

/// The gate files that a candidate changes.
#[derive(Default)]
pub(super) struct GateFiles {
    /// To be taken from the base, and to be given this content, for the base's gate to decide.
    whole: Vec<String>,
    edited: Vec<(String, Vec<u8>)>,
}

impl GateFiles {
    pub(super) fn paths(self) -> Vec<String> {
        self.whole.into_iter().chain(self.edited.into_iter().map(|(path, _)| path)).collect()
    }
}

impl Bench<'_> {
    pub(super) fn gate_files(
        &self,
        base: &Oid,
        candidate: &Oid,
        changed: &[String],
    ) -> Result<GateFiles, Error> {
        let (repo, terms, mut found) = (self.repo(), &self.yard.terms, GateFiles::default());
        for path in gate::files(&terms.gate, &PathSet::new(&terms.gate_files)?, changed) {
            let (before, after) = (repo.read(base, &path)?, repo.read(candidate, &path)?);
            match gate::restore(&path, before.as_deref(), after.as_deref()) {
                Restore::Unneeded => {}
                Restore::Base => found.whole.push(path),
                Restore::Content(content) => found.edited.push((path, content)),
            }
        }
        Ok(found)
    }
}

pub(super) fn run(
    yard: Yard,
    subject: Subject,
    stage: Stage,
    at: Option<&Tip>,
    against: Option<&str>,
) -> Result<Work, Error> {
    let (at, against) = (at.cloned(), against.map(str::parse::<Oid>).transpose()?);
    // A task's lane was set up when the task took it.
    let is_set_up = subject.task().is_ok();
    Ok(Box::pin(async move {
        let opening = yard.git(move |bench| {
            let at = at.map_or_else(|| bench.target_tip().map(|tip| journaled(&tip)), Ok)?;
            let (repo, commit) = (bench.repo(), at.commit.parse::<Oid>()?);
            let mut with_base_gate = None;
            if let Some(base) = &against {
                let GateFiles { whole, edited } =
                    bench.gate_files(base, &commit, &repo.changed(base, &commit)?)?;
                if !whole.is_empty() || !edited.is_empty() {
                    with_base_gate = Some(repo.overlay(&commit, base, &whole, &edited)?.commit);
                }
            }
            let first = with_base_gate.as_ref().unwrap_or(&commit);
            bench.check_out(first, first)?;
            Ok((at, commit, with_base_gate.is_some()))
        });
        let (at, commit, has_own_gate) = opening.await?;
        let env = [("LANEWORK_STAGE", stage.name())];
        let gate = async |purpose| match if is_set_up { None } else { yard.set_up().await? } {
            Some(failed) => Ok(failed),
            None => {
                yard.try_out(Trial {
                    command: &yard.terms.gate,
                    purpose,
                    env: &env,
                    ..Trial::default()
                })
                .await
            }
        };
        if has_own_gate {
            let run = gate("base-gate").await?;
            if !run.passed() {
                return Ok(JobEnd::Gated { at, run: Evidence { with_base_gate: true, ..run } });
            }
            yard.check_out(&commit, &commit).await?;
        }
        let mut run = gate("gate").await?;
        if run.passed() {
            run.output.clear();
        }
        Ok(JobEnd::Gated { at, run })
    }))
}

pub(super) fn poll(yard: Yard, commit: String) -> Work {
    Box::pin(async move {
        let command = yard.terms.ci.as_ref().map(|ci| ci.command.replace("{sha}", &commit));
        let command = &command.unwrap_or_default();
        let run = yard
            .try_out(Trial { command, purpose: "ci", duty: Duty::Errand, ..Trial::default() })
            .await?;
        Ok(JobEnd::Polled { verdict: ci_verdict(&run), run })
    })
}

/// Status commands differ in whether they say it with a word or with their exit code.
fn ci_verdict(run: &Evidence) -> CiVerdict {
    const RED: [&str; 8] =
        ["failure", "failed", "fail", "error", "red", "cancelled", "canceled", "timed_out"];
    const PENDING: [&str; 7] =
        ["pending", "queued", "running", "in_progress", "waiting", "requested", "null"];
    /// `gh pr checks` and sysexits.h's "try again".
    const PENDING_EXITS: [i32; 2] = [8, 75];
    let lines: Vec<String> =
        run.output.lines().map(|line| line.trim().trim_matches('"').to_lowercase()).collect();
    let says = |words: &[&str]| lines.iter().any(|line| words.contains(&line.as_str()));
    match run.exit {
        _ if says(&RED) => CiVerdict::Red,
        _ if says(&PENDING) => CiVerdict::Pending,
        Some(0) => CiVerdict::Green,
        Some(code) if run.refused() && !PENDING_EXITS.contains(&code) => CiVerdict::Red,
        _ => CiVerdict::Pending,
    }
}
