//! What a candidate must pass on its way to the queue: its proof, the gate and its reviews.

use lanework_workflow::Crew;

use crate::decide::Plan;
use crate::tasks::{
    Candidate, GateRecord, Hurdle, Job, JobEnd, Phase, Progress, Proof, Setback, Shift, ShiftMove,
    Stage, Task,
};
use crate::{Node, NodeId, Outcome, State};

/// A red gate is run once more, in case it is flaky.
pub(super) const REDS_THAT_COUNT: u32 = 2;
/// How a review command says that it could not judge.
const NO_VERDICT: i32 = 2;

impl Plan<'_> {
    pub(super) fn take_report(
        &mut self,
        node: &Node,
        shift: &Shift,
        task: &Task,
        candidate: &Candidate,
    ) {
        let state = self.state;
        let may_replan = state.tasks_step(node).is_some_and(|tasks| tasks.replan);
        let (stage, summary) = match &task.report {
            None => (Hurdle::Build, why_no_result(state, task.builder.map(|(_, id, _)| id))),
            Some(report) if let Some(reason) = report.replan().filter(|_| may_replan) => {
                let (id, reason) = (task.id.clone(), reason.to_owned());
                self.move_shift(node, ShiftMove::Replan { task: id, reason });
                self.move_shift(node, ShiftMove::Closing("the plan is to be revised".into()));
                return self.skip(node, "its builder found that the plan does not hold");
            }
            Some(report) => match report.status {
                Progress::Blocked => return self.enter(node, Phase::Blocked),
                Progress::Partial => {
                    (Hurdle::Build, format!("its builder got only part way: {}", report.summary))
                }
                Progress::Failed => {
                    (Hurdle::Build, format!("its builder gave up: {}", report.summary))
                }
                Progress::Complete if !candidate.unresolved.is_empty() => {
                    let files = candidate.unresolved.join(", ");
                    (Hurdle::Build, format!("conflict markers are still in {files}"))
                }
                // With no check, a reviewer may agree that the base needs no change.
                Progress::Complete
                    if candidate.changed == 0
                        && (is_gated_only(shift, task) || report.check().is_some()) =>
                {
                    (Hurdle::Build, "it changes no file".into())
                }
                Progress::Complete if report.check().is_none() || is_gated_only(shift, task) => {
                    return self.enter(node, Phase::Gating);
                }
                Progress::Complete => match (report.red_commit(), &candidate.red_commit) {
                    (Some(named), None) => (
                        Hurdle::Proof,
                        format!("its `red_commit`, {named}, is no commit in the checkout"),
                    ),
                    _ => return self.enter(node, Phase::Proving),
                },
            },
        };
        self.set_back(node, shift, task, task.setback(stage, summary));
    }

    pub(super) fn prove(&mut self, node: &Node, shift: &Shift, task: &Task) {
        let Some(JobEnd::Proved(Proof { red, green })) = &task.last else {
            return self.start_job(node, Job::Prove);
        };
        let (problem, run) = match green {
            _ if red.passed() => ("the check passes without the change, so it proves nothing", red),
            Some(green) if red.refused() && green.passed() => {
                return self.enter(node, Phase::Gating);
            }
            Some(green) if red.refused() => ("the check fails with the change", green),
            _ => (
                "without the change the check must run and fail, and it did not run to an end",
                red,
            ),
        };
        let setback = task.setback(Hurdle::Proof, format!("{problem}: {}", run.summary()));
        self.set_back(node, shift, task, setback.shown_by(run));
    }

    pub(super) fn gate_in_lane(&mut self, node: &Node, shift: &Shift, task: &Task) {
        let Some((base, candidate)) = task.base.as_ref().zip(task.files.as_ref()) else { return };
        let is_mending = self.state.mender(shift).is_some();
        let red = match shift.gate(candidate, Stage::Lane) {
            Some(GateRecord::Green) => return self.enter(node, Phase::Consulting(0)),
            Some(GateRecord::Red { times, run }) if *times >= REDS_THAT_COUNT => run,
            _ => {
                // The base's gate files may be the very thing that is broken.
                let against = (!is_mending).then(|| base.commit.clone());
                let job = Job::Gate { stage: Stage::Lane, at: Some(candidate.clone()), against };
                return self.start_job(node, job);
            }
        };
        match &task.last {
            _ if is_mending => {}
            Some(JobEnd::Gated { at, run }) if at == base && run.passed() => {}
            Some(JobEnd::Gated { at, .. }) if at == base => {
                return self.enter(node, Phase::Stalled);
            }
            _ => {
                let job = Job::Gate { stage: Stage::Base, at: Some(base.clone()), against: None };
                return self.start_job(node, job);
            }
        }
        let setback = task.setback(Hurdle::Gate, format!("the gate is red: {}", red.summary()));
        self.set_back(node, shift, task, setback.shown_by(red));
    }

    pub(super) fn consult(&mut self, node: &Node, shift: &Shift, task: &Task, index: usize) {
        match &task.last {
            _ if is_gated_only(shift, task) => self.enter(node, after_review(task)),
            _ if index >= shift.terms.reviewers.len() => {
                self.enter(node, Phase::Reviewing(Crew::Reviewer))
            }
            Some(JobEnd::Consulted(run)) if run.passed() => {
                self.enter(node, Phase::Consulting(index + 1))
            }
            Some(JobEnd::Consulted(run)) if run.refused() && run.exit != Some(NO_VERDICT) => {
                let summary = format!("a review command failed it: {}", run.summary());
                self.set_back(
                    node,
                    shift,
                    task,
                    task.setback(Hurdle::Command, summary).shown_by(run),
                );
            }
            // No builder could mend that.
            Some(JobEnd::Consulted(run)) => {
                let summary = format!("a review command gave no verdict: {}", run.summary());
                self.park(node, task.setback(Hurdle::Command, summary).shown_by(run));
            }
            _ => self.start_job(node, Job::Consult { index }),
        }
    }

    pub(super) fn review(&mut self, node: &Node, shift: &Shift, task: &Task, role: Crew) {
        let stage = if role == Crew::Security { Hurdle::Security } else { Hurdle::Review };
        match (task.agent, &task.review, &task.last) {
            (None, ..) => self.call(node, role),
            (agent, None, _) => {
                self.park(node, task.setback(stage, why_no_result(self.state, agent)))
            }
            (_, _, None) => self.start_job(node, Job::Weigh),
            (_, Some(review), _) if !review.passes() => {
                let summary = format!("the {} failed it: {}", title(role), review.summary);
                let findings = review.findings.clone();
                self.set_back(
                    node,
                    shift,
                    task,
                    Setback { findings, ..task.setback(stage, summary) },
                );
            }
            _ if role == Crew::Security => self.enter(node, Phase::Queued),
            _ => self.enter(node, after_review(task)),
        }
    }
}

fn is_gated_only(shift: &Shift, task: &Task) -> bool {
    shift.ticket(&task.id).is_some_and(|ticket| ticket.gated_only)
}

fn after_review(task: &Task) -> Phase {
    let is_guarded = task.candidate.as_ref().is_some_and(|it| !it.guarded.is_empty());
    if is_guarded { Phase::Reviewing(Crew::Security) } else { Phase::Queued }
}

fn title(role: Crew) -> &'static str {
    if role == Crew::Security { "security reviewer" } else { role.name() }
}

fn why_no_result(state: &State, agent: Option<NodeId>) -> String {
    let agent = agent.map(|id| state.node(id));
    let who = agent.and_then(|node| state.crew(node)).map_or("agent", title);
    match agent.and_then(|node| node.outcome.as_ref()) {
        Some(Outcome::Failed { failure, .. }) => format!("the {who} gave no result: {failure}"),
        Some(Outcome::Skipped { reason }) => format!("the {who} did not run: {reason}"),
        _ => format!("the {who} gave no result that can be read"),
    }
}
