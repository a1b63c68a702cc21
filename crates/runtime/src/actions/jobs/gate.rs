//! The gate, on an exact tree; and hosted CI's word on a pushed one.

use std::collections::BTreeSet;

use lanework_boards::PathSet;
use lanework_boards::gate::{self, Restore};
use lanework_engine::tasks::{CiVerdict, Evidence, JobEnd, Stage, Tip};
use lanework_lanes::Oid;
use lanework_types::Activity;

use super::trial::Trial;
use super::{Bench, Work, Yard, journaled, some_of};
use crate::Error;
use crate::actions::Subject;
use crate::confine::Duty;
use crate::tasks::Pool;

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
        let globs = PathSet::new(&terms.gate_files)?;
        let commands = [&terms.gate].into_iter().chain(&terms.setup).chain(&terms.reviewers);
        for path in
            commands.flat_map(|it| gate::files(it, &globs, changed)).collect::<BTreeSet<_>>()
        {
            let (before, after) = (repo.read(base, &path)?, repo.read(candidate, &path)?);
            match gate::restore(&path, before.as_deref(), after.as_deref()) {
                Restore::Unneeded => {}
                Restore::Base => found.whole.push(path),
                Restore::Content(content) => found.edited.push((path, content)),
            }
        }
        Ok(found)
    }

    /// `candidate` with the gate files of `base`, unless those are its own.
    pub(super) fn with_base_gate(
        &self,
        base: &Oid,
        candidate: &Oid,
        changed: &[String],
    ) -> Result<Option<Oid>, Error> {
        let GateFiles { whole, edited } = self.gate_files(base, candidate, changed)?;
        if whole.is_empty() && edited.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.repo().overlay(candidate, base, &whole, &edited)?.commit))
    }
}

pub(super) fn run(
    yard: Yard,
    stage: Stage,
    at: Option<Tip>,
    against: Option<String>,
    checks: Vec<(String, String)>,
) -> Result<Work, Error> {
    let against = against.as_deref().map(str::parse::<Oid>).transpose()?;
    // A task's lane was set up when the task took it.
    let is_set_up = yard.task.is_some();
    Ok(Box::pin(async move {
        let opening = yard.git(move |bench| {
            let at = at.map_or_else(|| bench.target_tip().map(|tip| journaled(&tip)), Ok)?;
            let (repo, commit) = (bench.repo(), at.commit.parse::<Oid>()?);
            let (mut with_base_gate, mut deletes) = (None, false);
            if let Some(base) = &against {
                let changed = repo.changed(base, &commit)?;
                with_base_gate = bench.with_base_gate(base, &commit, &changed)?;
                deletes = changed.iter().any(|path| matches!(repo.read(&commit, path), Ok(None)));
            }
            let first = with_base_gate.as_ref().unwrap_or(&commit);
            // Few builds notice that a source is gone, and its old output would stand in for it.
            match deletes && stage == Stage::Landing {
                true => _ = bench.scrub(first, first)?,
                false => bench.check_out(first, first)?,
            }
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
        let mut run = gate(if has_own_gate { "base-gate" } else { "gate" }).await?;
        run.with_base_gate = has_own_gate && !run.passed();
        if has_own_gate && run.passed() {
            yard.check_out(&commit, &commit).await?;
            run = gate("gate").await?;
        }
        if run.passed() && stage == Stage::Landing {
            yard.tell_of_rewrites(&commit).await?;
            run = yard.first_failure(&checks).await?.unwrap_or(run);
        }
        match run.passed() {
            true => run.output.clear(),
            // What it left behind must not decide the next gate, which is to say whose fault this is.
            false if stage != Stage::Lane => _ = yard.scrub(&commit, &commit).await?,
            false => {}
        }
        Ok(JobEnd::Gated { at, run })
    }))
}

/// Each task of the batch up to `at`, and the check that proved it, as it is run in the landing lane.
pub(super) fn checks_up_to(
    subject: Subject,
    stage: Stage,
    at: Option<&Tip>,
) -> Result<Vec<(String, String)>, Error> {
    let shift = subject.shift()?;
    let pieces = shift
        .batch
        .as_ref()
        .filter(|_| stage == Stage::Landing)
        .map_or(&[][..], |batch| &batch.pieces);
    let count = pieces.iter().position(|piece| Some(&piece.tip) == at).map_or(0, |last| last + 1);
    let pool = Pool(shift.terms.pool.clone());
    let checks = pieces[..count].iter().filter_map(|piece| {
        let (_, task) = subject.state.task(subject.state.node(piece.task))?;
        let [own, landing] =
            [task.home(), None].map(|slot| pool.lane(slot).to_string_lossy().into_owned());
        Some((task.id.clone(), task.proof.as_ref()?.red.command.replace(&own, &landing)))
    });
    Ok(checks.collect())
}

impl Yard {
    /// A check passed among its builder's ignored files, and without the other tasks. Here it has neither.
    async fn first_failure(&self, checks: &[(String, String)]) -> Result<Option<Evidence>, Error> {
        for (task, command) in checks {
            let yard = Yard { task: Some(task.clone()), ..self.clone() };
            let run = yard.try_out(Trial { command, purpose: "check", ..Trial::default() }).await?;
            if !run.passed() {
                let output = format!(
                    "The gate passed, but this check of {task} failed in a checkout of only the committed files. Does git ignore one that it needs?\n{}",
                    run.output
                );
                return Ok(Some(Evidence { output, ..run }));
            }
        }
        Ok(None)
    }

    async fn tell_of_rewrites(&self, commit: &Oid) -> Result<(), Error> {
        let commit = commit.clone();
        let rewritten = self.git(move |bench| {
            let mut paths = bench.repo().drift(&bench.yard.lane, &commit).unwrap_or_default();
            paths.retain(|path| matches!(bench.repo().read(&commit, path), Ok(Some(_))));
            Ok(paths)
        });
        let rewritten = rewritten.await?;
        if !rewritten.is_empty() {
            let text = format!(
                "the gate rewrote {}, which land as they were; have it only check them",
                some_of(&rewritten)
            );
            self.link.show(Activity::Notice { text }).await;
        }
        Ok(())
    }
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
