//! A task's way through a round, and the ladder that it climbs when one fails.

use lanework_types::{Conversation, Failure, FailureKind, text};
use lanework_workflow::Crew;

use crate::decide::Plan;
use crate::tasks::{
    Health, Hurdle, Job, JobEnd, Phase, Return, Setback, Shift, ShiftMove, Task, TaskMove,
};
use crate::{Event, Halt, Node, Outcome, Question, State};

/// Merge conflicts that cost no round.
const FREE_CONFLICTS: u32 = 5;
/// How often a gate that is red without a task's change may turn out green on the tip.
const MAX_STALLS: u32 = 3;

const RETRY: &str = "retry";
const SKIP: &str = "skip";
const ABORT: &str = "abort";

impl<'a> Plan<'a> {
    pub(super) fn advance_task(&mut self, node: &'a Node, shift: &'a Shift, task: &'a Task) {
        let state = self.state;
        if node.open_children > 0 || !node.failed_children.is_empty() || self.reopens(node, 1) {
            // Short of a stop, an attempt may call again to have its result repaired.
            let is_calling = task.agent.map(|id| &state.node(id).work).is_some_and(|work| {
                let goes_on = work.attempt.as_ref().is_some_and(|it| it.verdict.is_none());
                work.flight.is_some() || (goes_on && !self.is_halted_hard())
            });
            let is_stuck = !self.admits_work() || !node.failed_children.is_empty();
            if task.unsaved && !is_calling && is_stuck && node.to_reopen.is_empty() {
                self.start_job(node, Job::Save);
            }
            return;
        }
        if task.commit.is_some() || matches!(task.returned, Some(Return::Contained(_))) {
            return self.end(node, Outcome::Done, None);
        }
        if !shift.is_open() {
            return;
        }
        if let Some(reason) = shift.drops(task).filter(|_| !self.is_being_landed(node, shift)) {
            return self.set_aside(node, task, reason);
        }
        let has_ended = task.agent.is_some();
        let was_cut_off = task.agent.map(|id| state.node(id)).is_some_and(|agent| {
            agent.outcome != Some(Outcome::Done)
                && agent.exceeded.is_some_and(|it| it.scope < node.id)
        });
        match (task.phase, &task.last) {
            // A limit around the task is no fault of its own, and may be raised.
            _ if was_cut_off && task.unsaved => self.start_job(node, Job::Save),
            _ if was_cut_off => self.enter(node, task.phase),
            (Phase::Waiting, _) => {}
            (Phase::Scouting, _) if has_ended => self.enter(node, Phase::Preparing),
            (Phase::Scouting, _) => self.call(node, Crew::Scout),
            (Phase::Preparing, None) => {
                self.start_job(node, Job::Prepare { onto_tip: task.onto_tip })
            }
            (Phase::Preparing, _) if task.only_verify && task.conflicts.is_empty() => {
                self.enter(node, Phase::Capturing)
            }
            (Phase::Preparing, _) => self.enter(node, Phase::Building),
            (Phase::Building, _) if has_ended => self.enter(node, Phase::Capturing),
            (Phase::Building, _) => self.call(node, builder_for(state, node, shift, task)),
            (Phase::Capturing, Some(JobEnd::Captured(candidate))) => {
                self.take_report(node, shift, task, candidate)
            }
            (Phase::Capturing, _) => self.start_job(node, Job::Capture),
            (Phase::Proving, _) => self.prove(node, shift, task),
            (Phase::Gating, _) => self.gate_in_lane(node, shift, task),
            (Phase::Consulting(index), _) => self.consult(node, shift, task, index),
            (Phase::Reviewing(role), _) => self.review(node, shift, task, role),
            (Phase::Queued, _) => self.take_back(node, shift, task),
            (Phase::Stalled, _) if shift.health != Health::Green => {}
            (Phase::Stalled, _) if task.stalls > MAX_STALLS => {
                let summary = "the gate keeps failing in its lane without its change too, yet passes on the target's tip";
                self.park(node, task.setback(Hurdle::Gate, summary.into()));
            }
            (Phase::Stalled, _) => self.send_back(node, TaskMove::Unstalled),
            (Phase::Blocked | Phase::Parked, _) => self.ask_about(node, shift, task),
        }
    }

    fn is_being_landed(&self, node: &Node, shift: &Shift) -> bool {
        let state = self.state;
        let is_landing = |it: &Node| it.task.is_none() && it.work.flight.is_some();
        let mut pieces = shift.batch.iter().flat_map(|batch| &batch.pieces);
        shift.queue.contains(&node.id)
            && (pieces.any(|piece| piece.task == node.id)
                || state.parent(node).is_some_and(|owner| state.members(owner).any(is_landing)))
    }

    /// Ends a task without landing it, once its work is pinned.
    pub(super) fn set_aside(&mut self, node: &Node, task: &Task, reason: &str) {
        match task.unsaved {
            _ if node.open_children > 0 => {}
            true => self.start_job(node, Job::Save),
            false => self.skip(node, reason),
        }
    }

    pub(super) fn call(&mut self, node: &Node, role: Crew) {
        let state = self.state;
        let Some(step) = state.tasks_step(node).and_then(|tasks| tasks.member(role)) else {
            return;
        };
        let owner = state.scope(node);
        if !self.admits_work() || state.exceeded(owner).is_some() {
            return;
        }
        let is_same = |&&id: &&_| state.node(id).step_id() == Some(&step.id);
        let (earlier, outer) = (node.children.iter().filter(is_same).count(), state.suffix(owner));
        let label = format!("{}{outer}[{}]#{earlier}", step.id, node.label);
        let started = self.new_node();
        self.record(Event::StepStarted {
            node: started,
            parent: node.id,
            step: step.id.clone(),
            label,
        });
    }

    fn take_back(&mut self, node: &Node, shift: &Shift, task: &Task) {
        match &task.returned {
            Some(Return::Conflict(paths)) if task.conflicts_met < FREE_CONFLICTS => {
                self.send_back(node, TaskMove::Clashed(paths.clone()))
            }
            Some(Return::Conflict(paths)) => {
                let summary =
                    format!("it conflicts with the target yet again, in {}", paths.join(", "));
                self.set_back(node, shift, task, task.setback(Hurdle::Landing, summary));
            }
            Some(Return::Refused(output)) => {
                let setback = task.setback(Hurdle::Hook, "a commit hook refused it".into());
                self.set_back(
                    node,
                    shift,
                    task,
                    Setback { output: Some(output.clone()), ..setback },
                );
            }
            None if task.is_outdated && !self.is_being_landed(node, shift) => {
                self.send_back(node, TaskMove::Rebriefed)
            }
            Some(Return::Contained(_)) | None => {}
        }
    }

    /// Ends a round as failed. After the escalation's, the task is parked.
    pub(super) fn set_back(&mut self, node: &Node, shift: &Shift, task: &Task, setback: Setback) {
        let has_escalated = matches!(task.builder, Some((Crew::Escalation, ..)));
        if has_escalated || task.round() >= shift.terms.rounds {
            self.park(node, setback);
        } else {
            self.send_back(node, TaskMove::SetBack(Box::new(setback)));
        }
    }

    pub(super) fn park(&mut self, node: &Node, setback: Setback) {
        self.record(Event::TaskMoved {
            node: node.id,
            moved: TaskMove::SetBack(Box::new(setback)),
        });
        self.enter(node, Phase::Parked);
    }

    fn send_back(&mut self, node: &Node, moved: TaskMove) {
        self.record(Event::TaskMoved { node: node.id, moved });
        self.enter(node, Phase::Waiting);
    }

    pub(super) fn enter(&mut self, node: &Node, phase: Phase) {
        self.record(Event::TaskMoved { node: node.id, moved: TaskMove::Entered(phase) });
    }

    fn ask_about(&mut self, node: &Node, shift: &Shift, task: &Task) {
        let Some(asking) = &node.work.asking else {
            return self.record(Event::Asked { node: node.id, question: question(shift, task) });
        };
        match asking.answer.as_deref().map(str::trim) {
            None => {}
            Some(SKIP) => self.skip(node, "a person chose to skip it"),
            Some(ABORT) => {
                self.move_shift(node, ShiftMove::Aborted(task.id.clone()));
                self.record(Event::HaltRequested(Halt::Stop));
                self.enter(node, task.phase);
            }
            Some(_) if task.phase == Phase::Parked => self.send_back(node, TaskMove::Retried),
            Some(_) => self.send_back(node, TaskMove::Advised),
        }
    }
}

impl Shift {
    /// Why `task` is to be given up at this point, if it is.
    pub(super) fn drops(&self, task: &Task) -> Option<&str> {
        if self.withdrawn.contains(&task.id) {
            return Some("it is no longer among the tasks to do");
        }
        // For a new plan, work in hand is finished. For want of money, only what is paid for is.
        let gives_up = match self.replans.is_empty() {
            true => task.phase != Phase::Queued,
            false => task.phase.needs_a_person(),
        };
        self.closing.as_deref().filter(|_| gives_up)
    }
}

fn builder_for(state: &State, node: &Node, shift: &Shift, task: &Task) -> Crew {
    let is_last = task.round() > 1 && task.round() >= shift.terms.rounds;
    let is_slow = state.tasks_step(node).is_some_and(|it| task.worked_ms >= it.escalate_after_ms);
    match shift.ticket(&task.id) {
        _ if is_last || is_slow => Crew::Escalation,
        Some(ticket) if ticket.senior => Crew::Senior,
        _ => Crew::Worker,
    }
}

fn question(shift: &Shift, task: &Task) -> Question {
    let title = shift.ticket(&task.id).map_or("", |ticket| &ticket.title);
    let name = format!("{} ({})", task.id, text::one_line(title, 100));
    if let Some(report) = task.report.as_ref().filter(|_| task.phase == Phase::Blocked) {
        let asked = text::excerpt(report.question(), 4_000);
        let text = format!("{name} is blocked. Answer its builder, or say `{SKIP}`.\n{asked}");
        return Question { text, choices: Vec::new(), default: None };
    }
    let since = task.setbacks.len().saturating_sub(task.failed_rounds as usize);
    let rounds: Vec<String> = task.setbacks[since..].iter().map(Setback::brief).collect();
    Question {
        text: format!(
            "{name} is parked. Retry it, skip it and free the tasks that wait for it, or abort the run?\n{}",
            rounds.join("\n")
        ),
        choices: [RETRY, SKIP, ABORT].map(String::from).to_vec(),
        default: None,
    }
}

impl State {
    /// Whether the failure of a task's agent is that task's to answer for. A fault of the account, the
    /// provider or the machine would fail every task alike, so it stops the run instead.
    pub(crate) fn is_task_failure(&self, node: &Node, failure: &Failure) -> bool {
        use FailureKind::*;
        self.crew(node).is_some()
            && matches!(
                failure.kind,
                Agent | Budget | Context | Protocol | Request | Result | Timeout
            )
    }

    /// For how long a builder may work before its task escalates.
    pub(crate) fn patience_ms(&self, node: &Node) -> Option<u64> {
        self.crew(node).filter(|role| matches!(role, Crew::Worker | Crew::Senior))?;
        let (_, task) = self.task(node)?;
        Some(self.tasks_step(node)?.escalate_after_ms.saturating_sub(task.worked_ms))
    }

    /// The conversation that a builder's first attempt goes on with: its own last, in the same folder.
    pub(crate) fn builder_conversation(&self, node: &Node) -> Option<Conversation> {
        let (_, task) = self.task(node).filter(|_| node.work.attempts <= 1)?;
        let (role, earlier, slot) = task.earlier_builder?;
        let earlier = self.node(earlier);
        let fits = task.builder == Some((role, node.id, slot))
            && earlier.outcome == Some(Outcome::Done)
            && earlier.work.model == Some(self.casting(node)?.model.written.clone());
        earlier.work.attempt.as_ref().filter(|_| fits)?.conversation.clone()
    }
}
