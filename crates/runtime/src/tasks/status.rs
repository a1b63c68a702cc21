//! How each task stands.

use lanework_engine::tasks::{Phase, Shift, Ticket};
use lanework_engine::{Node, Outcome, Post, State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Refs;
use crate::status::Cost;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TaskStatus {
    pub id: String,
    pub title: String,
    pub state: TaskState,
    /// The commit that it landed as.
    pub commit: Option<String>,
    /// What it is doing or waiting for, or why it was parked or skipped.
    pub note: Option<String>,
    /// Its failed rounds, over all its tries.
    pub failed_rounds: usize,
    /// The check that was red without its change and green with it.
    pub proof: Option<String>,
    /// The ref that holds its work until that lands.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// In a cluster, the worker that is at work on it, or that last built or tested it.
    pub worker: Option<String>,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Pending,
    Running,
    Queued,
    Landed,
    Parked,
    Skipped,
}

impl TaskState {
    pub fn name(self) -> &'static str {
        match self {
            TaskState::Pending => "pending",
            TaskState::Running => "running",
            TaskState::Queued => "queued",
            TaskState::Landed => "landed",
            TaskState::Parked => "parked",
            TaskState::Skipped => "skipped",
        }
    }

    /// Its name in a run that is not live.
    pub fn at_rest(self) -> &'static str {
        if self == TaskState::Running { "unfinished" } else { self.name() }
    }
}

impl TaskStatus {
    /// The tasks of every shift, each in its source's order.
    pub fn all(state: &State) -> Vec<TaskStatus> {
        let of_shift = |(node, shift)| TaskStatus::of_shift(state, node, shift);
        state.shifts().flat_map(of_shift).collect()
    }

    /// One for each of its tickets.
    pub fn of_shift(state: &State, node: &Node, shift: &Shift) -> Vec<TaskStatus> {
        let refs = Refs::of(state, node);
        shift.tickets.iter().map(|ticket| TaskStatus::of(state, shift, ticket, &refs)).collect()
    }

    /// What a task is doing or waiting for, and in a cluster where.
    pub fn doing(phase: Phase, post: Option<&Post>) -> String {
        match post {
            None => doing(phase).into(),
            Some(Post::Taken { worker, .. }) => format!("{} on {worker}", doing(phase)),
            Some(Post::Queued(None)) => "waiting for a worker".into(),
            Some(Post::Queued(Some(delay))) => format!("waiting, because {}", delay.why),
        }
    }

    fn of(state: &State, shift: &Shift, ticket: &Ticket, refs: &Refs) -> TaskStatus {
        let begun = state.task_for(shift, &ticket.id);
        let task = begun.map(|(_, task)| task);
        let post = begun.and_then(|(node, _)| state.post_of_task(node));
        let (standing, note) = match begun {
            None if shift.closing.is_some() => (TaskState::Skipped, shift.closing.clone()),
            None => {
                (TaskState::Pending, ticket.snag.clone().or_else(|| awaited(state, shift, ticket)))
            }
            Some((node, task)) => match (&node.outcome, task.phase) {
                _ if task.commit.is_some() => (TaskState::Landed, None),
                (Some(Outcome::Skipped { reason }), _) => {
                    (TaskState::Skipped, Some(reason.clone()))
                }
                (_, Phase::Queued) => (TaskState::Queued, None),
                (_, Phase::Parked) => {
                    (TaskState::Parked, task.setbacks.last().map(|last| last.summary.clone()))
                }
                (_, Phase::Blocked) => {
                    let question = task.report.as_ref().map(|report| report.question());
                    (TaskState::Parked, question.map(|it| format!("its builder asks: {it}")))
                }
                (_, phase) => (
                    TaskState::Running,
                    Some(format!("round {}: {}", task.round(), TaskStatus::doing(phase, post))),
                ),
            },
        };
        let proof = task.and_then(|task| task.proof.as_ref());
        let holds = proof.filter(|it| it.holds());
        TaskStatus {
            id: ticket.id.clone(),
            title: ticket.title.clone(),
            state: standing,
            commit: task.and_then(|task| task.commit.clone()),
            note,
            failed_rounds: task.map_or(0, |task| task.setbacks.len()),
            proof: holds.map(|proof| proof.red.command.clone()),
            reference: task.filter(|task| task.has_unlanded_work()).map(|_| refs.task(&ticket.id)),
            worker: match post {
                Some(Post::Taken { worker, .. }) => Some(worker.clone()),
                _ => task.and_then(|task| task.worker.clone()),
            },
            cost: Cost(begun.map(|(node, _)| state.spend(node)).unwrap_or_default()),
        }
    }
}

fn awaited(state: &State, shift: &Shift, ticket: &Ticket) -> Option<String> {
    let is_open =
        |id: &&str| state.task_for(shift, id).is_none_or(|(node, _)| node.outcome.is_none());
    let open: Vec<&str> = ticket.after.iter().map(String::as_str).filter(is_open).collect();
    (!open.is_empty()).then(|| format!("it waits for {}", open.join(", ")))
}

fn doing(phase: Phase) -> &'static str {
    match phase {
        Phase::Waiting => "waiting for a lane",
        Phase::Scouting => "reading the last log",
        Phase::Preparing => "preparing its lane",
        Phase::Building | Phase::Capturing => "building",
        Phase::Proving => "proving",
        Phase::Gating => "at the gate",
        Phase::Consulting(_) | Phase::Reviewing(_) => "in review",
        Phase::Stalled => "waiting for a green tip",
        Phase::Queued => "queued to land",
        Phase::Blocked => "its builder has a question",
        Phase::Parked => "parked",
    }
}
