//! Sessions, which Hankweave calls runs.

use lanework_engine::{Ending, Halt, Node, Outcome, Session};
use lanework_runtime::file_name_for;
use lanework_types::Usd;
use serde::Serialize;

use super::{Pass, layout};
use crate::history::{Run, RunStatus};
use crate::idle::Lull;
use crate::shapes::{self, LoopContext, Object, Streamed, Time, object, raw, seconds};

impl Pass<'_> {
    pub(super) fn start_run(&mut self, session: &Session) {
        let waiting = self.view.history.runs.last_mut().filter(|run| run.run_id == session.id);
        if let Some(run) = waiting {
            run.server_pid = session.pid;
            (self.view.awaits_session, self.view.lull) = (false, Lull::RolledBack);
            return;
        }
        self.close_last_run();
        self.view.lull = Lull::Startup;
        let conditions = self.continuation().unwrap_or_else(|| object! { "type": "fresh" });
        self.open_run(&session.id, conditions);
    }

    /// Ends the latest run if no session has: it crashed, or it is a rollback's and never began.
    pub(super) fn close_last_run(&mut self) {
        let last_alive = Time::of(self.view.last_alive);
        if std::mem::take(&mut self.view.awaits_session) {
            self.announce_end(RunStatus::Completed);
        } else if let Some(run) = self.close_run(RunStatus::Crashed, last_alive) {
            let (id, status) = (run.run_id.clone(), run.codon_status);
            let data = object! { "runId": id, "detectedAt": self.now, "lastCodonStatus": status };
            self.transition("RunCrashed", data);
        }
    }

    pub(super) fn open_run(&mut self, id: &str, starting_conditions: Object) {
        let folder = layout().hankweave().join("runs").join(file_name_for(id));
        let run = Run {
            run_id: id.to_owned(),
            run_folder: folder.to_string_lossy().into_owned(),
            git_branch: format!("run-{id}"),
            starting_conditions,
            status: RunStatus::Running,
            start_time: self.now,
            end_time: None,
            server_pid: self.state.session().pid,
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
        let (stays_up, gave_way) = (self.state.stays_up(), self.state.gave_way());
        let severity = if stays_up { "operation" } else { "fatal" };
        match ending {
            _ if gave_way => {}
            Ending::Done => self.info("All codons have finished"),
            Ending::Failed { step, failure } => {
                self.error(severity, Some(step), &failure.message, None)
            }
            Ending::OutOfBudget(exceeded) => {
                self.error(severity, None, &self.state.describe(exceeded), None)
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
        let is_complete = *ending == Ending::Done || gave_way;
        self.announce_end(if is_complete { RunStatus::Completed } else { RunStatus::Failed });
        if stays_up {
            self.emit("server.idle", self.view.lull.announced(self.state));
        }
    }

    fn announce_end(&mut self, status: RunStatus) {
        let kind = if status == RunStatus::Completed { "RunCompleted" } else { "RunFailed" };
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
