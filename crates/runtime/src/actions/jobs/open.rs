//! Opening a shift, and reading its tickets or a spec.

use std::sync::Arc;

use lanework_engine::tasks::JobEnd;
use lanework_workflow::StepKind;

use super::programs::Supervised;
use super::{Work, Yard};
use crate::Error;
use crate::actions::{Link, Subject, Tools, blocking, misfit};
use crate::tasks::{
    Asked, Known, Pool, Source, SpecRequest, exclude_codex, release_closeout, reserve_closeout,
};

pub(super) fn convene(tools: Arc<Tools>, subject: Subject, link: Link) -> Result<Work, Error> {
    let Subject { state, node, .. } = subject;
    let step = state.tasks_step(node).ok_or_else(|| misfit(node))?;
    let mut asked = Asked::of(state, node, step, &tools.workspace, true)?;
    if let Some((_, earlier)) = state.shifts().filter(|(other, _)| other.id != node.id).last() {
        asked.land_by_default_on(&earlier.terms.target);
    }
    let own = subject.shift().ok();
    let frozen = own.filter(|shift| !shift.begun.is_empty()).map(|shift| shift.terms.clone());
    let first = state.shifts().next().map(|(_, shift)| shift.terms.clone());
    let (run, programs) = (state.session().run.clone(), Supervised::new(&tools, &link));
    Ok(Box::pin(blocking(move || {
        let project = tools.project()?;
        let repo = &project.repo;
        repo.recover(&tools.dir.landing_intent(), &programs)?;
        if first.is_none() {
            release_closeout(repo, &run)?;
        }
        let mut terms = asked.terms(&project, frozen.as_deref(), &programs)?;
        if let Some(first) = &first {
            (terms.closeout, terms.loop_number) = (first.closeout.clone(), first.loop_number);
        }
        if frozen.is_none() {
            repo.create_branch(&terms.target, &project.starting_point(&terms.target)?.0.commit)?;
        }
        if let Some((outpost, tip)) = tools.outpost.as_ref().zip(repo.tip(&terms.target)?) {
            outpost.seed(&project, &tip.commit, &programs)?;
        }
        exclude_codex(repo)?;
        if first.is_none() {
            reserve_closeout(&terms, &run)?;
        }
        terms.pool = match Pool::still_owned(&tools.home, &terms.pool, &run) {
            Some(pool) => pool.0,
            None => Pool::claim(&tools.home, repo, &run)?.0,
        };
        Ok(JobEnd::Convened(Arc::new(terms)))
    })))
}

pub(super) fn survey(yard: Yard, subject: Subject) -> Result<Work, Error> {
    let Subject { state, node, .. } = subject;
    let ((owner, _), step) =
        state.shift(node).zip(state.tasks_step(node)).ok_or_else(|| misfit(node))?;
    let (source, known) = (Source::of(state, owner, step)?, Known::of(state, owner));
    Ok(yard.only_git(move |bench| {
        let tip = bench.target_tip()?.commit;
        source
            .survey(bench.project, &bench.yard.terms, &tip, known, bench.programs)
            .map(JobEnd::Surveyed)
    }))
}

pub(super) fn read_spec(tools: Arc<Tools>, subject: Subject) -> Result<Work, Error> {
    let StepKind::Spec(step) = &subject.step()?.kind else { return Err(misfit(subject.node)) };
    let request = SpecRequest::of(subject.state, subject.node, step, &tools.workspace)?;
    Ok(Box::pin(blocking(move || {
        let spec = request.read(&*tools.project()?)?;
        Ok(JobEnd::SpecRead(Arc::new(serde_json::json!(spec))))
    })))
}
