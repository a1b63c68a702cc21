//! A `tasks` step: opening its shift, and knowing when that is over or needs a person.
//!
//! Once tasks have begun, trouble ends the session and leaves every node open, so that a resumed run
//! finds each task, lane and question just as it was.

mod lanes;
mod lookout;
mod queue;
mod round;
mod verify;

use lanework_types::{Failure, FailureKind};
use lanework_workflow::{OnFailure, Step};
use serde_json::{Value, json};

use self::lanes::Shortage;
use super::Plan;
use crate::tasks::{Duty, GateRecord, Health, Job, Shift, ShiftMove, Stage};
use crate::{Action, Ending, Event, Exceeded, Halt, Node, NodeId, NodeKind, Outcome, State};

/// So many tasks parked with no landing between them suggest a fault that is not theirs.
const PARKS_THAT_PAUSE: u32 = 3;

/// A shift that has work left and nothing running. Its members may yet have moves to make.
pub(super) struct Idle<'a> {
    node: &'a Node,
    shift: &'a Shift,
    shortage: Option<Shortage>,
}

impl<'a> Plan<'a> {
    pub(super) fn advance_shift(&mut self, node: &'a Node, step: &Step) {
        let Some(shift) = node.shift.as_deref().filter(|shift| shift.convened) else {
            return self.start_job(node, Job::Convene);
        };
        let has_work = shift.ready().next().is_some()
            || shift.terms.baseline_red.is_some()
            || step.tasks().is_some_and(|tasks| tasks.gate_base);
        match &shift.health {
            _ if shift.dismissed => self.conclude_shift(node, step, shift),
            _ if shift.surveyed_ms.is_none() => self.start_job(node, Job::Survey),
            _ if !node.children.is_empty() || !has_work => self.run_shift(node, shift),
            Health::Unknown | Health::Suspect => {
                self.start_job(node, Job::Gate { stage: Stage::Base, at: None, against: None })
            }
            Health::Red(run) if self.state.mender(shift).is_none() => {
                let message = format!(
                    "the gate is red on {} before any work: {}\n{}\n(all its output is in {})\nIt ran in a fresh checkout, which has only what is committed. If it needs more, give LOOP.md a `setup` command or `copy-files`. If the code is at fault, mend it, or name the task that will under `baseline-red`. Then resume.",
                    shift.terms.target,
                    run.summary(),
                    lanework_types::text::tail(run.output.trim(), 1_000),
                    run.log.display()
                );
                self.fail(node, step, Failure::retriable(FailureKind::Command, message), None);
            }
            Health::Green | Health::Red(_) => {
                for duty in [Duty::Queue, Duty::Lookout] {
                    let started = self.new_node();
                    self.record(Event::DutyStarted { node: started, parent: node.id, duty });
                }
            }
        }
    }

    /// Looks at a task or a duty.
    pub(super) fn advance_member(&mut self, node: &'a Node) {
        let state = self.state;
        let Some((_, shift)) = state.shift(node) else { return };
        let failed_agent = node.failed_children.first().map(|&id| state.node(id));
        let failed_agent = failed_agent.and_then(|it| Some((it, it.outcome.as_ref()?.fatal()?)));
        let trouble = node.work.fault.as_ref().map(|fault| (node, fault)).or(failed_agent);
        if let Some((origin, failure)) = trouble {
            self.fail_session(&origin.label, failure.clone());
        }
        match (&node.kind, node.task.as_deref()) {
            _ if node.work.fault.is_some() => {}
            (_, Some(task)) if state.tasks_step(node).is_none() => {
                self.set_aside(node, task, "its step is no longer in the workflow")
            }
            (_, Some(task)) => self.advance_task(node, shift, task),
            _ if shift.dismissed || state.tasks_step(node).is_none() => {
                self.end(node, Outcome::Done, None)
            }
            _ if !shift.is_open() => {}
            (NodeKind::Duty(Duty::Queue), _) => self.advance_queue(node, shift),
            _ => self.advance_lookout(node, shift),
        }
    }

    fn run_shift(&mut self, node: &'a Node, shift: &'a Shift) {
        let state = self.state;
        if let Some(task) = &shift.aborted_at {
            let failure = Failure::fatal(FailureKind::Workflow, "a person chose to abort the run");
            return self.fail_session(task, failure);
        }
        let moves = self.effects.len();
        let has_trouble = |it: &Node| it.work.fault.is_some() || !it.failed_children.is_empty();
        if state.members(node).any(has_trouble) || self.pauses(node, shift) {
            return;
        }
        let shortage = self.give_out_lanes(node, shift);
        if self.effects.len() > moves || !self.is_idle(node, shift) {
            return;
        }
        let mut tasks = state.members(node).filter(|member| member.task.is_some());
        let unbegun = shift.tickets.len() > shift.begun.len() && shift.closing.is_none();
        let is_over = tasks.next().is_none() && !unbegun;
        if is_over && shift.watched().next().is_none() && shift.red_push().is_none() {
            if !shift.stale || node.children.is_empty() {
                self.move_shift(node, ShiftMove::Dismissed);
            }
            return;
        }
        self.idle_shift = Some(Idle { node, shift, shortage });
    }

    /// Says why a shift cannot go on, once nothing at all is left to happen.
    pub(super) fn account_for(&mut self, Idle { node, shift, shortage }: Idle) {
        let state = self.state;
        let Some(step) = state.step(node).filter(|_| state.halt.is_none()) else { return };
        // For a new plan, work in hand is to be finished, and that takes a budget.
        let may_run_out = shift.closing.is_none() || !shift.replans.is_empty();
        let is_under_way =
            |it: &Node| it.task.as_ref().is_some_and(|task| task.phase.is_under_way());
        let spent = match shortage {
            Some(Shortage::Money { limit, .. }) if !state.members(node).any(is_under_way) => {
                Some(limit)
            }
            _ => state.exceeded(node),
        };
        match spent.filter(|spent| spent.scope != NodeId::RUN && may_run_out) {
            Some(spent) => self.run_out(node, step, shift, spent),
            None => self.hold = hold(state, node, shift, shortage),
        }
    }

    /// Whether nothing under the shift is running or about to.
    fn is_idle(&self, node: &Node, shift: &Shift) -> bool {
        let state = self.state;
        let is_busy = |member: &Node| member.work.flight.is_some() || member.open_children > 0;
        !state.members(node).any(is_busy) && shift.unsettled.is_none()
    }

    fn pauses(&mut self, node: &Node, shift: &Shift) -> bool {
        let is_due = shift.parked_in_a_row >= PARKS_THAT_PAUSE
            && shift.ready().next().is_some()
            && shift.closing.is_none()
            && self.state.halt.is_none();
        if is_due {
            let reason = format!("{} tasks in a row were parked", shift.parked_in_a_row);
            self.move_shift(node, ShiftMove::Paused(reason));
            self.record(Event::HaltRequested(Halt::Drain));
        }
        is_due
    }

    /// A limit of the step's own, or of a step around it, leaves no room for the remaining tasks.
    fn run_out(&mut self, node: &Node, step: &Step, shift: &Shift, spent: Exceeded) {
        let reason = self.state.describe(&spent);
        let is_excused = self.state.completes(node, &spent) || step.on_failure == OnFailure::Ignore;
        if is_excused && shift.closing.is_none() {
            self.move_shift(node, ShiftMove::Closing(reason));
        } else {
            self.fail_session(&node.label, Failure::fatal(FailureKind::Budget, reason));
        }
    }

    fn conclude_shift(&mut self, node: &Node, step: &Step, shift: &Shift) {
        match node.gave {
            _ if node.open_children > 0 => {}
            None if step.tasks().is_some_and(|tasks| tasks.final_gate)
                && final_word(shift).is_none() =>
            {
                let at = shift.final_tip.clone();
                self.start_job(node, Job::Gate { stage: Stage::Final, at, against: None });
            }
            None => self.record(Event::Gave { node: node.id, value: given(self.state, shift) }),
            Some(_) => self.succeed(node, step, None),
        }
    }

    /// Sees to the pull request of a run whose steps are done, if that is still to do.
    pub(super) fn proposes(&mut self, root: &Node) -> bool {
        let state = self.state;
        let is_due =
            state.workflow.native.as_ref().is_some_and(|native| native.pull_request.is_some())
                && state.proposed.is_none()
                && !(state.shifts.is_empty() && state.specs.is_empty());
        if is_due {
            self.start_job(root, Job::Propose);
        }
        is_due
    }

    /// Jobs spend no money, so a spent budget lets what has been paid for land.
    fn start_job(&mut self, node: &Node, job: Job) {
        let state = self.state;
        let out_of_time = state.out_of_time(timed_by(state, node, &job));
        if out_of_time.is_some_and(|exceeded| exceeded.scope == NodeId::RUN) {
            self.out_of_budget = out_of_time;
        }
        if !job.runs_programs() || (state.halt <= Some(Halt::Drain) && out_of_time.is_none()) {
            self.start(node, Action::Job(job));
        } else if let Some(late) = out_of_time.filter(|late| late.scope != NodeId::RUN) {
            let failure = Failure::fatal(FailureKind::Budget, state.describe(&late));
            self.fail_session(&state.node(late.scope).label, failure);
        }
    }

    fn move_shift(&mut self, node: &Node, moved: ShiftMove) {
        self.record(Event::ShiftMoved { node: node.id, moved });
    }

    pub(super) fn fail_session(&mut self, step: &str, failure: Failure) {
        self.failed.get_or_insert(Ending::Failed { step: step.to_owned(), failure });
    }
}

impl Shift {
    /// Whether this session knows its terms and its tickets.
    fn is_open(&self) -> bool {
        self.convened && self.surveyed_ms.is_some()
    }
}

/// The node whose time limits stop `job`. A step that is out of time must convene in order to end.
pub(super) fn timed_by<'a>(state: &'a State, node: &'a Node, job: &Job) -> &'a Node {
    if *job == Job::Convene { state.root() } else { node }
}

/// What a person must see to before an idle shift can go on, unless that is a question.
fn hold(state: &State, node: &Node, shift: &Shift, shortage: Option<Shortage>) -> Option<String> {
    let target = &shift.terms.target;
    if let Some((reason, branch)) = shift.batch.as_ref().and_then(|batch| batch.blocked.as_ref()) {
        return Some(format!(
            "{target} cannot be moved, because {reason}. The gated commits are on {branch}, and resuming lands them once the way is clear"
        ));
    }
    if let (Health::Red(run), None) = (&shift.health, state.mender(shift)) {
        let (what, log) = (run.summary(), run.log.display());
        return Some(format!(
            "the gate is red on the bare tip of {target}, so the queue holds and no task is blamed: {what}; see {log}"
        ));
    }
    if let Some(pushed) = shift.red_push() {
        let commit = lanework_types::text::head(&pushed.commit, 12);
        return Some(format!(
            "hosted CI is red on {commit}, so nothing more lands; commit a fix to {target}, or have CI pass"
        ));
    }
    match shortage {
        Some(Shortage::Money { left, needed, .. }) if !left.is_zero() => Some(format!(
            "{left} of the budget is left, and no task has yet cost less than {needed}; raise it with --max-cost"
        )),
        Some(Shortage::Money { .. }) => None,
        Some(Shortage::Time) => {
            Some("the charter's deadline has passed; begin a new run with a new charter".into())
        }
        None if state.members(node).any(|member| member.open_question().is_some()) => None,
        None => {
            let unbegun = shift.ordered().filter(|it| !shift.begun.contains_key(&it.id));
            let snags =
                unbegun.filter_map(|it| Some(format!("\n{}: {}", it.id, it.snag.as_ref()?)));
            let snags: String = snags.take(10).collect();
            Some(format!("the remaining tasks cannot start{snags}"))
        }
    }
}

/// What the final gate has come to, for later steps.
fn final_word(shift: &Shift) -> Option<Value> {
    match shift.gate(shift.final_tip.as_ref()?, Stage::Final)? {
        GateRecord::Green => {
            let summary = format!("`{}` passed", lanework_types::text::one_line(&shift.terms.gate, 200));
            Some(json!({ "ok": true, "summary": summary, "output": "", "log": null }))
        }
        GateRecord::Red { times, run } => (*times >= verify::REDS_THAT_COUNT).then(|| {
            json!({ "ok": false, "summary": run.summary(), "output": run.output, "log": run.log.to_string_lossy() })
        }),
    }
}

/// What later steps see.
fn given(state: &State, shift: &Shift) -> Value {
    let (mut landed, mut parked) = (Vec::new(), Vec::new());
    for ticket in shift.ordered() {
        let (id, title) = (&ticket.id, &ticket.title);
        let begun = state.task_for(shift, id);
        match (begun, begun.and_then(|(node, _)| node.outcome.as_ref())) {
            (Some((node, task)), Some(Outcome::Done)) => landed.push((
                node.ended.map(|at| at.clock_ms),
                json!({
                    "id": id, "title": title, "commit": task.commit,
                    "summary": task.report.as_ref().map_or("", |report| &report.summary),
                    "proven": task.proof.is_some(), "cost_usd": node.usd(),
                }),
            )),
            (_, Some(Outcome::Skipped { reason })) => {
                parked.push(json!({ "id": id, "title": title, "reason": reason }))
            }
            _ => parked.push(json!({ "id": id, "title": title, "reason": shift.closing })),
        }
    }
    landed.sort_by_key(|(at, _)| *at);
    let landed: Vec<Value> = landed.into_iter().map(|(_, task)| task).collect();
    let replans = shift.replans.iter().map(|(id, reason)| json!({ "id": id, "reason": reason }));
    json!({
        "landed": landed, "parked": parked, "replan": replans.collect::<Vec<_>>(),
        "branch": shift.terms.target, "tip": shift.tip, "final": final_word(shift),
    })
}
