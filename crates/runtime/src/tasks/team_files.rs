//! A spec's state file and progress log, which are views of the journal.

use lanework_boards::team::{GateRecord, Record, ReviewRecord, Spec, Standing, TaskRecord};
use lanework_engine::tasks::{Review, Shift, TaskMove, Ticket};
use lanework_engine::{ActionOutcome, Event, Node, Outcome, State};
use lanework_workflow::{Crew, StepKind};
use serde::Deserialize;

use super::{TaskState, TaskStatus, write_in};
use crate::Error;

#[derive(Deserialize)]
struct Verdict {
    checks: Vec<Check>,
    #[serde(default)]
    tasks: Vec<String>,
}

#[derive(Deserialize)]
struct Check {
    name: String,
    passed: bool,
}

/// Whether `event` may change what the files say.
pub(crate) fn changes_team_files(event: &Event) -> bool {
    matches!(
        event,
        Event::TaskMoved { moved: TaskMove::Entered(_), .. }
            | Event::Ended { .. }
            | Event::SessionEnded(_)
            | Event::ActionEnded { outcome: ActionOutcome::Job(_), .. }
    )
}

/// Writes nothing until tasks are being worked, or for a spec that names no `checks`.
pub(crate) fn write_team_files(state: &State) -> Result<(), Error> {
    let Some((_, first)) = state.shifts().next() else { return Ok(()) };
    for (node, value) in state.specs() {
        let checks = match state.step(node).map(|step| &step.kind) {
            Some(StepKind::Spec(step)) => step.checks.as_deref(),
            _ => None,
        };
        let Some((checks, spec)) = checks.zip(Spec::deserialize(value).ok()) else { continue };
        let record = record(state, checks);
        for (path, text) in [
            (&spec.state_path, spec.state_file(&record)),
            (&spec.progress_path, spec.progress_file(&record)),
        ] {
            let repository = &first.terms.repository;
            if !std::fs::read(repository.join(path)).is_ok_and(|found| found == text.as_bytes()) {
                write_in(repository, path, &text)?;
            }
        }
    }
    Ok(())
}

fn record(state: &State, checks: &str) -> Record {
    let mut tasks = Vec::new();
    for (node, shift) in state.shifts() {
        let standings = TaskStatus::of_shift(state, node, shift);
        tasks.extend(
            shift.tickets.iter().zip(standings).map(|(ticket, it)| task(state, shift, ticket, it)),
        );
    }
    let runs = state.nodes().iter().filter(|node| !node.undone && node.step_id() == Some(checks));
    let gates: Vec<GateRecord> = runs.filter_map(|node| gate(state, node)).collect();
    let last = gates.last().filter(|gate| gate.failed.is_empty());
    Record {
        started_ms: state.root().started.wall_ms,
        completed_ms: last.map(|gate| gate.at_ms),
        tasks,
        gates,
    }
}

/// The gate whose verdict `node` gave. The decision is the answer to any question in the same round.
fn gate(state: &State, node: &Node) -> Option<GateRecord> {
    let Verdict { checks, tasks } = Verdict::deserialize(node.gave("value")?).ok()?;
    let named =
        |passed| checks.iter().filter(|it| it.passed == passed).map(|it| it.name.clone()).collect();
    let beside =
        state.parent(node)?.children.iter().filter(|&&id| id > node.id).map(|&id| state.node(id));
    let decision = beside.filter_map(|it| it.work.asking.as_ref()?.answer.clone()).next();
    Some(GateRecord {
        at_ms: node.ended?.wall_ms,
        passed: named(true),
        failed: named(false),
        remediation: tasks,
        decision,
    })
}

fn task(state: &State, shift: &Shift, ticket: &Ticket, status: TaskStatus) -> TaskRecord {
    let node = state.task_for(shift, &ticket.id).map(|(node, _)| node);
    let agents = node.iter().flat_map(|node| &node.children).map(|&id| state.node(id));
    let answered = agents.filter(|agent| agent.outcome == Some(Outcome::Done));
    let answered =
        answered.filter_map(|agent| Some((state.crew(agent)?, agent, agent.ended?.wall_ms)));
    let (mut built_ms, mut reviews) = (Vec::new(), Vec::new());
    for (role, agent, at_ms) in answered.filter(|(role, ..)| *role != Crew::Scout) {
        let result = agent.gave("result").unwrap_or_default();
        if role.builds() {
            built_ms.extend((result["status"] == "complete").then_some(at_ms));
        } else if let Ok(review) = Review::deserialize(result) {
            let findings =
                review.findings.iter().map(|it| format!("{}: {}", it.headline(), it.scenario));
            let mut findings: Vec<String> = findings.collect();
            if findings.is_empty() && !review.passes() {
                findings.push(review.summary.clone());
            }
            reviews.push(ReviewRecord { at_ms, passed: review.passes(), findings });
        }
    }
    let standing = match status.state {
        TaskState::Pending => Standing::Pending,
        TaskState::Running | TaskState::Queued => Standing::Working,
        TaskState::Landed => Standing::Landed,
        TaskState::Parked => Standing::Parked,
        TaskState::Skipped => Standing::Skipped,
    };
    let is_landed = status.state == TaskState::Landed;
    TaskRecord {
        id: ticket.id.clone(),
        title: ticket.title.clone(),
        brief: ticket.brief.clone(),
        is_doc: ticket.gated_only,
        after: ticket.after.clone(),
        reason: status
            .note
            .filter(|_| matches!(status.state, TaskState::Parked | TaskState::Skipped)),
        started_ms: node.map(|node| node.started.wall_ms),
        landed_ms: node.filter(|_| is_landed).map(|node| node.ended.unwrap_or(state.now()).wall_ms),
        standing,
        built_ms,
        reviews,
    }
}
