//! What happens to tasks, in words.

use lanework_engine::tasks::{CiVerdict, Job, JobEnd, Phase, Piece, ShiftMove, Stage, TaskMove};
use lanework_engine::{Action, ActionOutcome, Event, Node, Outcome, State};
use lanework_types::text;

use super::{Told, Weight};
use crate::words::{duration, plural};

/// `None` also for an event that is not about tasks.
pub(super) fn narrate(event: &Event, state: &State) -> Option<Told> {
    let (node, (topic, weight, text)) = match event {
        Event::TaskStarted { node, task, .. } => {
            let title = &state.shift(state.node(*node))?.1.ticket(task)?.title;
            (
                node,
                (
                    "task_started",
                    Weight::Progress,
                    format!("begun: {}", text::one_line(title, 100)),
                ),
            )
        }
        Event::TaskMoved { node, moved } => (node, of_move(moved)?),
        // The rounds that it lists have just been told.
        Event::Asked { node, question }
            if state.task(state.node(*node))?.1.phase == Phase::Parked =>
        {
            (node, ("asked", Weight::Warning, format!("asks: {}", question.text.lines().next()?)))
        }
        Event::ShiftMoved { node, moved } => (node, of_shift_move(moved)?),
        Event::ActionStarted { node, action: Action::Job(job) } => {
            (node, ("job_started", Weight::Detail, doing(job).to_owned()))
        }
        Event::ActionEnded { node, outcome: ActionOutcome::Job(end) } => {
            (node, of_job(end, state, state.node(*node))?)
        }
        Event::ActionEnded { node, outcome: ActionOutcome::Failed(failure) }
            if state.node(*node).step_id().is_none()
                && state.shift(state.node(*node)).is_some() =>
        {
            (node, ("job_failed", Weight::Failure, format!("failed: {failure}")))
        }
        Event::Ended { node, outcome, .. } if state.node(*node).step_id().is_none() => {
            let (owner, task) = state.task(state.node(*node))?;
            let (took, cost) = (duration(state.elapsed_ms(owner)), state.spend(owner));
            (
                node,
                match (outcome, &task.commit) {
                    (Outcome::Skipped { reason }, _) => {
                        ("task_skipped", Weight::Warning, format!("skipped, because {reason}"))
                    }
                    (_, commit) => (
                        "task_landed",
                        Weight::Success,
                        format!("landed as {} in {took}, {cost}", short(commit.as_ref()?)),
                    ),
                },
            )
        }
        _ => return None,
    };
    Some((*node, topic, weight, text))
}

type Words = (&'static str, Weight, String);

fn of_move(moved: &TaskMove) -> Option<Words> {
    Some(match moved {
        TaskMove::SetBack(setback) => ("task_set_back", Weight::Warning, setback.brief()),
        TaskMove::Clashed(paths) => {
            let files = text::one_line(&paths.join(", "), 200);
            (
                "task_clashed",
                Weight::Warning,
                format!("conflicts with the target in {files}, and goes back at no cost in rounds"),
            )
        }
        TaskMove::Entered(Phase::Queued) => {
            ("task_queued", Weight::Progress, "queued to land".into())
        }
        TaskMove::Rebriefed => (
            "task_rebriefed",
            Weight::Warning,
            "its text has been edited, so it goes back at no cost in rounds".into(),
        ),
        TaskMove::Entered(Phase::Parked) => ("task_parked", Weight::Failure, "parked".into()),
        TaskMove::Entered(Phase::Stalled) => (
            "task_stalled",
            Weight::Warning,
            "the gate is red without its change too, so it waits for a green tip".into(),
        ),
        _ => return None,
    })
}

fn of_shift_move(moved: &ShiftMove) -> Option<Words> {
    let (topic, text) = match moved {
        ShiftMove::GaveUpOn(commit) => {
            ("ci", format!("hosted CI gave no verdict on {} in time", short(commit)))
        }
        ShiftMove::Replan { task, reason } => {
            ("replan", format!("{task} found that the plan does not hold: {reason}"))
        }
        ShiftMove::Closing(reason) => ("closing", format!("takes no more tasks, because {reason}")),
        ShiftMove::Paused(reason) => ("pausing", format!("{reason}, so no more begin")),
        ShiftMove::Disbanded | ShiftMove::Aborted(_) | ShiftMove::Dismissed => return None,
    };
    Some((topic, Weight::Warning, text))
}

fn of_job(end: &JobEnd, state: &State, node: &Node) -> Option<Words> {
    let noted = |notes: &[String]| {
        (!notes.is_empty()).then(|| ("notice", Weight::Warning, notes.join("\n")))
    };
    Some(match end {
        JobEnd::Surveyed(survey) => {
            let has_begun = !state.shift(node)?.1.begun.is_empty();
            let problems = survey.problems.as_ref().filter(|it| has_begun && !it.is_empty())?;
            let first = text::one_line(problems.first()?, 300);
            (
                "notice",
                Weight::Warning,
                format!("the board now has {}, such as {first}", plural(problems.len(), "problem")),
            )
        }
        JobEnd::Captured(candidate) => noted(&candidate.notes)?,
        JobEnd::Weighed { notes, .. } | JobEnd::Landed { notes } => noted(notes)?,
        JobEnd::Proved(proof) => {
            proof.green.as_ref().filter(|green| green.passed())?;
            let check = text::one_line(&proof.red.command, 100);
            (
                "proved",
                Weight::Progress,
                format!("proved: `{check}` is red without the change and green with it"),
            )
        }
        JobEnd::Gated { at, run } => {
            let tree = gated(state, node, &at.commit)?;
            let (weight, text) = if !run.passed() {
                (Weight::Warning, format!("the gate is red on {tree}; see {}", run.log.display()))
            } else if state.shift(node)?.1.flaky.contains(&at.commit) {
                (Weight::Warning, format!("the gate is flaky: this time it is green on {tree}"))
            } else {
                let is_in_lane = state.task(node).is_some();
                let weight = if is_in_lane { Weight::Activity } else { Weight::Progress };
                (weight, format!("the gate is green on {tree}"))
            };
            ("gated", weight, text)
        }
        JobEnd::Composed(composed) if !composed.pieces.is_empty() => {
            ("composed", Weight::Activity, format!("batch: {}", ids(state, &composed.pieces)))
        }
        JobEnd::Proposed { url: Some(url) } => {
            ("pull_request", Weight::Success, format!("its pull request is {url}"))
        }
        JobEnd::Proposed { url: None } => {
            ("pull_request", Weight::Warning, "there is nothing to open a pull request for".into())
        }
        JobEnd::Moved => (
            "moved",
            Weight::Progress,
            "the target has moved, so the batch is composed again".into(),
        ),
        JobEnd::Blocked { reason, .. } => {
            ("blocked", Weight::Detail, format!("cannot land, because {reason}"))
        }
        JobEnd::Polled { verdict: CiVerdict::Green, .. } => {
            ("ci", Weight::Progress, "hosted CI is green".into())
        }
        JobEnd::Polled { verdict: CiVerdict::Red, run } => {
            ("ci", Weight::Failure, format!("hosted CI is red: {}", run.summary()))
        }
        _ => return None,
    })
}

/// What `commit` is to the task or the queue that gated it.
fn gated(state: &State, node: &Node, commit: &str) -> Option<String> {
    let (_, shift) = state.shift(node)?;
    let pieces = shift.batch.as_ref().map_or(&[][..], |batch| &batch.pieces);
    Some(match (state.task(node), pieces.iter().position(|it| it.tip.commit == commit)) {
        (Some((_, task)), _) if task.base.as_ref()?.commit == commit => "its base".into(),
        (Some(_), _) => "its change".into(),
        (None, Some(last)) => {
            format!("{} with {}", shift.terms.target, ids(state, &pieces[..=last]))
        }
        (None, None) => format!("{} at {}", shift.terms.target, short(commit)),
    })
}

fn ids(state: &State, pieces: &[Piece]) -> String {
    let ids: Vec<&str> = pieces.iter().map(|it| state.node(it.task).label.as_str()).collect();
    text::one_line(&ids.join(", "), 200)
}

/// Such as "running the gate".
pub fn doing(job: &Job) -> &'static str {
    match job {
        Job::Convene => "reading its settings",
        Job::Survey => "reading its tasks",
        Job::Poll { .. } => "asking hosted CI",
        Job::Prepare { .. } => "preparing its lane",
        Job::Save | Job::Capture => "saving its edits",
        Job::Prove => "running its check",
        Job::Consult { .. } => "running a review command",
        Job::Weigh => "checking the review",
        Job::Gate { stage: Stage::Base, .. } => "gating the bare tip",
        Job::Gate { stage: Stage::Lane, .. } => "running the gate",
        Job::Gate { stage: Stage::Landing, .. } => "gating a batch",
        Job::Gate { stage: Stage::Final, .. } => "running the final gate",
        Job::ReadSpec => "reading the spec",
        Job::Propose => "opening a pull request",
        Job::Compose { .. } => "composing a batch",
        Job::Land { .. } => "landing",
    }
}

fn short(commit: &str) -> &str {
    text::head(commit, 10)
}
