//! Pushes the branch of a finished run, and opens its pull request.

use std::sync::Arc;

use lanework_boards::team::Spec;
use lanework_engine::State;
use lanework_engine::tasks::{Hurdle, JobEnd, Task, Ticket};
use lanework_github::{Proposal, Proposed};
use lanework_lanes::Pushed;
use lanework_types::{Usd, text};
use lanework_workflow::Argument;
use serde::Deserialize;
use serde_json::Value;

use super::Work;
use super::programs::Supervised;
use crate::Error;
use crate::actions::{Link, Subject, Tools, blocking, misfit};
use crate::tasks::evaluate;

const REHEARSED: &str = "This is a rehearsal. The edits, reviews and costs came from a script, and no model saw them.\n\n";

pub(super) fn pull_request(tools: Arc<Tools>, subject: Subject, link: Link) -> Result<Work, Error> {
    let mut proposal = proposal(subject.state)?.ok_or_else(|| misfit(subject.node))?;
    if tools.rehearses {
        proposal.title.insert_str(0, "Rehearsal: ");
        proposal.goal.insert_str(0, REHEARSED);
    }
    let programs = Supervised::new(&tools, &link);
    Ok(Box::pin(blocking(move || {
        let (project, branch) = (tools.project()?, &proposal.head);
        let (repository, gh) = project.github(&programs)?;
        let Some(tip) = project.known_tip(branch)? else {
            return Ok(JobEnd::Proposed { url: None });
        };
        // A branch with nothing of its own would only be litter on the remote.
        if proposal.tasks.is_empty()
            && let Some(base) = project.known_tip(&repository.default_branch)?
            && project.repo.contains(&base.commit, &tip.commit)?
        {
            return Ok(JobEnd::Proposed { url: None });
        }
        if project.repo.push(branch, &tip.commit, &programs)? == Pushed::RemoteMoved {
            let problem = format!("the remote's {branch} has commits that ours lacks");
            return Err(Error::refused(problem, "merge them into it, then resume"));
        }
        if let Some(origin) = project.repo.origin() {
            proposal.head = repository.head(origin, branch);
        }
        Ok(JobEnd::Proposed { url: repository.open_pull_request(&gh, &proposal)? })
    })))
}

fn proposal(state: &State) -> Result<Option<Proposal>, Error> {
    let said = state.workflow().native.as_ref().and_then(|native| native.pull_request.as_ref());
    let terms = state.shifts().last().map(|(_, last)| &last.terms);
    // A spec that an earlier run completed has no shift.
    let spec = state.specs().last().and_then(|(_, spec)| Spec::deserialize(spec).ok());
    let head = terms.map(|it| &it.target).or(spec.as_ref().map(|it| &it.branch)).cloned();
    let Some((said, head)) = said.zip(head) else { return Ok(None) };
    let value =
        |key, argument: &Option<Argument>| evaluate(state, state.root(), key, argument.as_ref());
    let words = |key, argument| value(key, argument).map(|it| it.as_str().map(str::to_owned));
    let mut closes: Vec<String> = match value("pullRequest.closes", &said.closes)? {
        Value::Array(items) => items.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        other => other.as_str().map(str::to_owned).into_iter().collect(),
    };

    let (mut landed, mut dropped) = (Vec::new(), Vec::new());
    for (_, shift) in state.shifts() {
        for ticket in &shift.tickets {
            match state.task_for(shift, &ticket.id) {
                Some((node, task)) if task.commit.is_some() => {
                    closes.extend(ticket.closes.clone());
                    landed.push((
                        node.ended.map(|at| at.clock_ms),
                        proposed(ticket, task, &shift.terms.gate, node.usd()),
                    ));
                }
                _ => dropped.push(ticket.id.as_str()),
            }
        }
    }
    landed.sort_by_key(|(at, _)| *at);
    let earlier = spec.into_iter().flat_map(|spec| spec.tasks).filter(|task| task.done);
    let earlier = earlier.map(|task| Proposed {
        id: task.id,
        title: task.title,
        commit: None,
        summary: String::new(),
        evidence: vec!["Finished by an earlier run, whose evidence is not at hand".into()],
    });
    let tasks: Vec<Proposed> = earlier.chain(landed.into_iter().map(|(_, task)| task)).collect();
    dropped.retain(|id| tasks.iter().all(|task| task.id != *id));
    let plain_title = match &tasks[..] {
        [only] => only.title.clone(),
        _ => format!("Land {} tasks", tasks.len()),
    };
    let aim = terms
        .iter()
        .flat_map(|terms| &terms.guidance)
        .find(|it| it.name == crate::tasks::AIM)
        .map(|it| it.text.clone());
    let mut goal = words("pullRequest.goal", &said.goal)?.or(aim).unwrap_or_default();
    if !dropped.is_empty() {
        goal += &format!("\n\nSkipped, and not in this branch: {}.", dropped.join(", "));
    }
    Ok(Some(Proposal {
        head,
        marker: state.session().run.clone(),
        title: text::one_line(
            &words("pullRequest.title", &said.title)?.unwrap_or(plain_title),
            200,
        ),
        goal: goal.trim().to_owned(),
        tasks,
        closes,
    }))
}

fn proposed(ticket: &Ticket, task: &Task, gate: &str, cost: Usd) -> Proposed {
    let unproven = task.report.as_ref().and_then(|report| report.unproven());
    let proof = match &task.proof {
        Some(proof) => {
            format!("Proof: {} without the change, and with 0 with it", proof.red.summary())
        }
        None if ticket.gated_only => "Documentation: gated, but neither proved nor reviewed".into(),
        None => format!("Unproven: {}", unproven.unwrap_or("it has no check")),
    };
    let failed = task
        .setbacks
        .iter()
        .filter(|it| matches!(it.stage, Hurdle::Review | Hurdle::Security))
        .count();
    let after = if failed > 0 { format!(", after {failed} that failed") } else { String::new() };
    let review =
        task.review.as_ref().map(|review| format!("Blind review: PASS{after}. {}", review.summary));
    let guarded = task
        .candidate
        .iter()
        .flat_map(|it| &it.guarded)
        .map(|why| format!("Security review: {why}"));
    let evidence =
        [proof, format!("Gate: `{gate}` passed on the tree that landed")].into_iter().chain(review);
    let evidence = evidence
        .chain(guarded)
        .chain(task.remarks.iter().map(|it| format!("Open: {}", it.headline())));
    Proposed {
        id: ticket.id.clone(),
        title: ticket.title.clone(),
        commit: task.commit.clone(),
        summary: task.report.as_ref().map(|report| report.summary.clone()).unwrap_or_default(),
        evidence: evidence
            .chain([format!("Cost: {cost}")])
            .map(|line| text::one_line(&line, 600))
            .collect(),
    }
}
