//! What a run's `tasks` steps would do, found out before anything is spent or changed.

use std::collections::BTreeSet;

use lanework_agents::Readiness;
use lanework_boards::team::Spec;
use lanework_engine::State;
use lanework_engine::tasks::{Terms, Ticket, in_order};
use lanework_lanes::Direct;
use lanework_types::Usd;
use lanework_workflow::{Argument, Step, StepKind, TaskSource, Workflow};
use serde::Serialize;
use serde_json::json;

use super::terms::OWN_BRANCHES;
use super::{Asked, Known, Pool, Project, Source, SpecRequest};
use crate::preflight::{foreseen, unstarted};
use crate::{Error, Flags, Request, Surroundings};

#[derive(Debug)]
pub struct Preview {
    /// One for each `tasks` step whose terms need no earlier step.
    pub shifts: Vec<PreviewedShift>,
    pub max_cost: Option<Usd>,
    /// The unfinished run that the command would go on with, and what it has spent.
    pub resumes: Option<(String, Usd)>,
    /// What would run and who would pay, or why nothing could.
    pub agent: Result<Readiness, String>,
}

#[derive(Debug)]
pub struct PreviewedShift {
    pub terms: Terms,
    /// The target does not exist, and would be made.
    pub makes_target: bool,
    /// In the order that they would start. `None` if an earlier step is to make them.
    pub tasks: Option<Vec<PreviewedTask>>,
    pub problems: Vec<String>,
    /// The tasks that would be left alone, and why.
    pub left: Vec<(String, String)>,
}

#[derive(Debug, Serialize)]
pub struct PreviewedTask {
    pub id: String,
    pub title: String,
    /// It waits for nothing.
    pub ready: bool,
    pub after: Vec<String>,
    /// Why it cannot start until its source is mended.
    pub problem: Option<String>,
}

/// Starts no run, and needs no agent.
pub async fn preview(around: &Surroundings, request: &Request) -> Result<Preview, Error> {
    let checked = crate::check(around, request, true).await?;
    let workflow = checked.loaded.workflow;
    let agent = checked.agent.transpose().map_err(|error| error.in_full());
    let earlier = crate::open::would_resume(around, request);
    let remembered = earlier.as_ref().and_then(|status| status.max_cost_usd);
    Ok(Preview {
        shifts: look_ahead(around, &request.flags, &workflow)?,
        max_cost: remembered
            .filter(|_| request.flags.overrides.max_usd.is_none())
            .or(workflow.budget.max_usd),
        resumes: earlier.map(|status| (status.run, status.cost.0.usd)),
        agent: agent.and_then(|agent| agent.ok_or_else(String::new)),
    })
}

/// Fails on whatever would keep one of the steps from starting. Those of a used workflow are left
/// out, since it has inputs of its own.
pub(crate) fn look_ahead(
    around: &Surroundings,
    flags: &Flags,
    workflow: &Workflow,
) -> Result<Vec<PreviewedShift>, Error> {
    let mut state = unstarted(workflow, flags);
    let specs = read_specs(around, &mut state)?;
    let is_read = |id: &String| specs.iter().any(|(step, _)| step == id);
    let mut shifts = Vec::new();
    for step in foreseen(&state).filter(|step| !step.id.contains('/')).filter_map(Step::tasks) {
        let root = state.root();
        // One that only tries the gate has nothing to show.
        if matches!(&step.from, TaskSource::List(list) if list.source == "[]") {
            continue;
        }
        let arguments = [&step.charter, &step.into, &step.lanes, &step.rounds];
        if !arguments.into_iter().flatten().flat_map(Argument::uses).all(is_read) {
            continue;
        }
        // What cannot be evaluated yet is reported when the step starts.
        let Ok(asked) = Asked::of(&state, root, step, &around.cwd, false) else { continue };
        let project = Project::open(&around.cwd, &around.env)?;
        let mut terms = asked.terms(&project, None, &Direct)?;
        let (tip, makes_target) = project.starting_point(&terms.target)?;
        let rivals = Pool::live_owners(&around.home()?, &project.repo).into_iter();
        terms.notes.extend(rivals.map(|run| {
            format!("run {run} is at work here too; a task that both take is paid for twice, though it lands once")
        }));
        let source = match (&step.from, specs.first()) {
            (TaskSource::List(list), Some((_, spec))) if !list.uses.iter().all(is_read) => {
                terms.notes.extend_from_slice(&spec.notes);
                Some(Source::of_list(json!(spec.tasks), step, &BTreeSet::new())?)
            }
            (TaskSource::List(list), None) if !list.uses.is_empty() => None,
            _ => Source::of(&state, root, step).ok(),
        };
        let survey =
            source.map(|it| it.survey(&project, &terms, &tip.commit, Known::default(), &Direct));
        let survey = survey.transpose()?;
        if let Some(survey) = survey.as_ref().filter(|_| makes_target) {
            terms.notes.extend(proposed_already(&project, &survey.tickets)?);
        }
        shifts.push(PreviewedShift {
            tasks: survey.as_ref().map(|survey| {
                let tickets = in_order(&survey.tickets).into_iter().map(|it| &survey.tickets[it]);
                let task = |ticket: &Ticket| PreviewedTask {
                    id: ticket.id.clone(),
                    title: ticket.title.clone(),
                    ready: ticket.after.is_empty() && ticket.snag.is_none(),
                    after: BTreeSet::from_iter(ticket.after.clone()).into_iter().collect(),
                    problem: ticket.snag.clone(),
                };
                tickets.map(task).collect()
            }),
            problems: survey.as_ref().and_then(|it| it.problems.clone()).unwrap_or_default(),
            left: survey.and_then(|survey| survey.left).unwrap_or_default(),
            terms,
            makes_target,
        });
    }
    Ok(shifts)
}

/// The board shows a task as open until the pull request that has it is merged.
fn proposed_already(project: &Project, tickets: &[Ticket]) -> Result<Vec<String>, Error> {
    let mut notes = Vec::new();
    for (name, tip) in project.repo.pins(&format!("refs/heads/{OWN_BRANCHES}-"))? {
        let landed = project.repo.landed(&tip)?;
        if let Some(again) = tickets.iter().find(|ticket| landed.contains_key(&ticket.id)) {
            let (id, branch) = (&again.id, name.trim_start_matches("refs/heads/"));
            notes.push(format!(
                "{branch} has {id} already, and what it has would be paid for again; merge it first, or go on there with --into {branch}"
            ));
        }
    }
    Ok(notes)
}

/// Reads the specs that the workflow begins with, and tells `state` of them. Gives their steps' ids too.
fn read_specs(around: &Surroundings, state: &mut State) -> Result<Vec<(String, Spec)>, Error> {
    let mut specs = Vec::new();
    for step in &state.workflow().clone().steps {
        let StepKind::Spec(spec) = &step.kind else { break };
        if step.condition.is_none() {
            let request = SpecRequest::of(state, state.root(), spec, &around.cwd)?;
            let spec = request.read(&Project::open(&around.cwd, &around.env)?)?;
            state.suppose(&step.id, json!(spec));
            specs.push((step.id.clone(), spec));
        }
    }
    Ok(specs)
}
