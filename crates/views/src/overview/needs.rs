//! What needs a person, beside questions.

use lanework_engine::tasks::{Health, Phase, Shift};
use lanework_engine::{Ending, Node, Post, State};
use lanework_types::text;

use super::Answers;
use crate::{Listing, Need, NeedKind};

const MAX_NEEDS: usize = 20;

/// The gravest first.
pub(super) fn of(state: &State, answers: &Answers) -> Listing<Need> {
    let unanswered = state.open_nodes().filter(|node| !answers.contains_key(&node.id));
    let parked = unanswered.filter_map(|node| parked(state, node));
    // Once the session has ended, its ending says the same.
    let shifts = state.shifts().filter(|_| state.ending().is_none());
    let held = shifts.filter_map(|(node, shift)| held_up(node, shift));
    Listing::first(
        MAX_NEEDS,
        of_ending(state).into_iter().chain(held).chain(unstaffed(state)).chain(parked),
        |it| it,
    )
}

impl Need {
    pub(super) fn new(kind: NeedKind, words: &str, node: Option<&Node>) -> Need {
        let text = text::excerpt(words, 2_000).into_owned();
        Need { kind, text, node: node.map(|node| node.id.0), task: None }
    }
}

fn of_ending(state: &State) -> Option<Need> {
    Some(match state.ending()? {
        Ending::Failed { step, failure } => {
            let node = state.nodes().iter().rfind(|it| it.label == *step && it.step_id().is_some());
            let task = node.and_then(|node| state.task(node)).map(|(_, task)| task.id.clone());
            Need {
                task,
                ..Need::new(NeedKind::Failure, &format!("{step} failed: {failure}"), node)
            }
        }
        Ending::OutOfBudget(exceeded) => {
            Need::new(NeedKind::Budget, &state.describe(exceeded), None)
        }
        Ending::NeedsPerson(message) => Need::new(NeedKind::Attention, message, None),
        Ending::Halted(_) => {
            let (node, why) =
                state.shifts().find_map(|(node, it)| Some((node, it.paused.as_ref()?)))?;
            Need::new(NeedKind::Attention, why, Some(node))
        }
        Ending::Done | Ending::Waiting => return None,
    })
}

fn held_up(node: &Node, shift: &Shift) -> Option<Need> {
    let blocked = shift.batch.as_ref().and_then(|batch| batch.blocked.as_ref());
    let words = match (blocked, &shift.health) {
        _ if node.outcome.is_some() => return None,
        (Some((reason, _)), _) => format!("tasks cannot land, because {reason}"),
        (_, Health::Red(run)) if shift.terms.baseline_red.is_none() => {
            format!("the gate is red on {}: {}", shift.terms.target, run.summary())
        }
        _ => return None,
    };
    Some(Need::new(NeedKind::Attention, &words, Some(node)))
}

/// Every order waits for the same reason, as a rule, so only one is told.
fn unstaffed(state: &State) -> Option<Need> {
    state.flights().find_map(|(_, flight)| match &flight.post {
        Some(Post::Queued(Some(delay))) if delay.needs_person => Some(Need::new(
            NeedKind::Attention,
            &format!("tasks wait, because {}", delay.why),
            None,
        )),
        _ => None,
    })
}

fn parked(state: &State, node: &Node) -> Option<Need> {
    let (_, task) = state.task(node).filter(|(own, _)| own.id == node.id)?;
    let words = match (task.phase, task.setbacks.last()) {
        (Phase::Blocked, _) => format!("the builder of {} has a question", task.id),
        (Phase::Parked, Some(last)) => format!("{} is parked: {}", task.id, last.summary),
        (Phase::Parked, None) => format!("{} is parked", task.id),
        _ => return None,
    };
    Some(Need { task: Some(task.id.clone()), ..Need::new(NeedKind::Parked, &words, Some(node)) })
}
