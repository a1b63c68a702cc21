//! Sessions, which Hankweave calls runs.

use lanework_engine::{Ending, Halt, Node, Outcome, Session};
use lanework_runtime::file_name_for;
use lanework_types::Usd;
use serde::Serialize;

use super::{Pass, layout};
use crate::history::{Run, RunStatus};
use crate::shapes::{self, LoopContext, Object, Streamed, Time, object, raw, seconds};

impl Pass<'_> {
    pub(super) fn start_run(&mut self, session: &Session) {
        let last_alive = Time::of(self.view.last_alive);
        if let Some(run) = self.close_run(RunStatus::Crashed, last_alive) {
            let (id, status) = (run.run_id.clone(), run.codon_status);
            let data = object! { "runId": id, "detectedAt": self.now, "lastCodonStatus": status };
            self.transition("RunCrashed", data);
        }
        let folder = layout().hankweave().join("runs").join(file_name_for(&session.id));
        let run = Run {
            run_id: session.id.clone(),
            run_folder: folder.to_string_lossy().into_owned(),
            git_branch: format!("run-{}", session.id),
            starting_conditions: self.continuation().unwrap_or_else(|| object! { "type": "fresh" }),
            status: RunStatus::Running,
            start_time: self.now,
            end_time: None,
            server_pid: session.pid,
            finished: Vec::new(),
            codon_status: None,
            cost: Usd::ZERO,
        };
        let data = object! {
            "runId": run.run_id,
            "runFolder": run.run_folder,
            "gitBranch": run.git_branch,
            "startingConditions": run.starting_conditions,
            "serverPid": run.server_pid,
        };
        self.view.history.runs.push(run);
        self.transition("RunStarted", data);
    }

    fn continuation(&self) -> Option<Object> {
        let history = &self.view.history;
        let (previous, initial) = (history.runs.last()?, history.initial_checkpoint.as_ref()?);
        let source = self.view.last_success.clone().map_or_else(
            || serde_json::json!({ "runId": previous.run_id, "afterCodon": null, "checkpointSha": initial }),
            Into::into,
        );
        Some(object! { "type": "continuation", "source": source, "reason": "continue" })
    }

    pub(super) fn set_initial_checkpoint(&mut self, sha: &str) {
        if self.view.history.initial_checkpoint.is_none() {
            self.view.history.set_initial_checkpoint(sha);
            self.transition("InitialCheckpointSet", object! { "sha": sha });
        }
    }

    pub(super) fn end_run(&mut self, ending: &Ending) {
        self.pause_loop();
        match ending {
            Ending::Done => self.info("All codons have finished"),
            Ending::Failed { step, failure } => self.error("fatal", Some(step), &failure.message),
            Ending::OutOfBudget(exceeded) => {
                self.error("fatal", None, &self.state.describe(exceeded))
            }
            Ending::Halted(Halt::Signal(signal)) => {
                self.info(format!("The run was stopped by {}", shapes::signal_name(*signal)));
            }
            Ending::Halted(_) | Ending::Waiting | Ending::NeedsPerson(_) => {
                self.info("The run was stopped, and can be resumed")
            }
        }
        let summary = raw(&self.budget_summary());
        self.push("budget.summary", summary);
        let (status, kind) = match ending {
            Ending::Done => (RunStatus::Completed, "RunCompleted"),
            _ => (RunStatus::Failed, "RunFailed"),
        };
        if let Some(run) = self.close_run(status, self.now) {
            let data = object! { "runId": run.run_id };
            self.transition(kind, data);
        }
    }

    fn close_run(&mut self, status: RunStatus, at: Time) -> Option<&Run> {
        let run =
            self.view.history.runs.last_mut().filter(|run| run.status == RunStatus::Running)?;
        (run.status, run.end_time) = (status, Some(at));
        Some(run)
    }

    fn budget_summary(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Summary<R> {
            ceiling: Object,
            allocation: &'static str,
            rows: R,
            totals: Object,
        }
        let (state, budget) = (self.state, &self.state.workflow().budget);
        let is_codon = move |node: &&Node| {
            node.work.attempts > 0 || state.step(node).is_some_and(|step| step.agent().is_some())
        };
        let rows = move || state.nodes().iter().filter(is_codon).map(|node| self.budget_row(node));
        let mut totals = object! {
            "budgetDollars": budget.max_usd,
            "actualDollars": state.root().usd(),
            "actualTimeSeconds": seconds(state.elapsed_ms(state.root())),
        };
        totals.extend(shapes::doubts(state.spend(state.root())));
        Summary {
            ceiling: object! {
                "maxDollars": budget.max_usd,
                "maxTimeSeconds": budget.max_time_ms.map(seconds),
            },
            allocation: shapes::allocation(budget.allocation),
            rows: Streamed(rows),
            totals,
        }
    }

    fn budget_row(&self, node: &Node) -> Object {
        let status = match node.outcome {
            None => "running",
            Some(Outcome::Skipped { .. }) => "skipped",
            Some(_) if node.exceeded.is_some() => "exceeded",
            Some(Outcome::Done) => "completed",
            Some(_) => "failed",
        };
        let limits = self.view.limits.get(&node.id).copied().unwrap_or_default();
        let budget = object! {
            "maxDollars": limits.usd,
            "maxTimeSeconds": limits.time_ms.map(seconds),
            "maxOutputTokens": self.state.step(node).and_then(|step| step.budget.max_output_tokens),
        };
        object! {
            "codonId": node.label,
            "loopContext": LoopContext::of(self.state, node),
            "status": status,
            "budget": budget,
            "actual": {
                "dollars": node.usd(),
                "timeSeconds": seconds(node.work.agent_ms),
                "outputTokens": self.state.spend(node).tokens.output,
            },
        }
    }
}
