//! How an attempt ends, and a step that ends without one.

use lanework_engine::{Attempt, Dismissal, Exceeded, Node, Outcome, Verdict};
use lanework_types::{Exit, Failure, FailureKind, Usd};
use lanework_workflow::OnFailure;
use serde::Serialize;
use serde_json::value::RawValue;

use super::Pass;
use super::codon::Codon;
use crate::history::{NO_EXIT_CODE, Status, interruption};
use crate::idle::Lull;
use crate::shapes::{self, Object, object, raw};

/// Keeps the size of a snapshot, and so the cost of a step, from growing with the run.
const SNAPSHOT_RECORDS: usize = 20;

/// What a record comes to.
#[derive(Clone, Copy)]
enum Fate<'a> {
    Completed,
    Failed { failure: &'a Failure, ignored: bool },
    Interrupted,
    Skipped,
}

impl Pass<'_> {
    pub(super) fn end_attempt(&mut self, node: &Node, retry_in_ms: Option<u64>) {
        let (Some(codon), Some(attempt)) = (self.take_codon(node.id), node.work.attempt.as_deref())
        else {
            return;
        };
        let dismissal = self.state.dismissal(node);
        let ignored = match dismissal {
            Some(why) => *why == Dismissal::PassedOver,
            None => self.state.step(node).is_some_and(|step| step.on_failure == OnFailure::Ignore),
        };
        let fate = match &attempt.verdict {
            _ if dismissal == Some(&Dismissal::Skipped) => Fate::Skipped,
            Some(Verdict::Completed { .. }) => Fate::Completed,
            Some(Verdict::Failed { failure, .. }) => Fate::Failed { failure, ignored },
            _ if dismissal == Some(&Dismissal::PassedOver) => Fate::Skipped,
            _ => Fate::Interrupted,
        };
        let exceeded = attempt.verdict.as_ref().and_then(Verdict::exceeded).copied();
        self.close(codon, fate, attempt, exceeded);
        if let Some(wait) = retry_in_ms {
            self.info(format!("Retrying {} in {wait} ms", node.label));
        }
    }

    pub(super) fn end_step(&mut self, node: &Node) {
        let fate = match &node.outcome {
            Some(Outcome::Failed { failure, ignored }) => {
                Fate::Failed { failure, ignored: *ignored }
            }
            Some(Outcome::Skipped { reason }) => {
                self.info(format!("Skipped {}: {reason}", node.label));
                Fate::Skipped
            }
            _ => return,
        };
        let last = self.view.history.line.last().filter(|record| record.node == node.id);
        let is_recorded = last.is_some_and(|record| record.status == Status::Skipped);
        let codon = match node.work.attempt.as_deref() {
            // A resume goes on with this attempt, so its record stays open.
            Some(Attempt { ended: false, .. }) if !matches!(fate, Fate::Skipped) => None,
            Some(Attempt { ended: false, .. }) => self.take_codon(node.id),
            _ if is_recorded => None,
            // Its last record does not say what became of it.
            None | Some(Attempt { verdict: Some(Verdict::Interrupted), .. }) => {
                self.start_codon(node)
            }
            Some(_) if matches!(fate, Fate::Skipped) => self.start_codon(node),
            Some(_) => None,
        };
        if let Some(codon) = codon {
            self.close(codon, fate, &Attempt::default(), node.exceeded);
        }
    }

    /// Ends the record of an attempt that no session will go on with.
    pub(super) fn abandon_attempt(&mut self) {
        if let Some(codon) = self.view.codon.take() {
            self.close(codon, Fate::Interrupted, &Attempt::default(), None);
        }
    }

    fn close(
        &mut self,
        mut codon: Codon,
        fate: Fate,
        attempt: &Attempt,
        exceeded: Option<Exceeded>,
    ) {
        let is_reported = match fate {
            Fate::Failed { ignored, .. } => ignored || !codon.rig_failed,
            Fate::Interrupted => codon.record.status >= Status::Initializing,
            Fate::Completed | Fate::Skipped => true,
        };
        let success = matches!(fate, Fate::Completed);
        let exit = attempt.exit.unwrap_or(Exit::Code(if success { 0 } else { NO_EXIT_CODE }));
        let (exit_code, exceeded) = (shapes::exit_code(exit), exceeded.map(shapes::exceeded));
        let sha = attempt.checkpoint.as_ref().map(|saved| &saved.commit);
        let spend = codon.record.spend;
        let (status, mut gained) = match fate {
            Fate::Completed => {
                let mut gained =
                    object! { "finalCost": spend.usd, "finalTokens": shapes::tokens(spend.tokens) };
                self.codon_transition(&codon, "CodonFinalCostSet", gained.clone());
                gained.extend(object! {
                    "endTime": self.now,
                    "exitCode": exit_code,
                    "resultMessageReceived": codon.answered,
                    "completionCheckpoint": sha,
                });
                let run = &self.view.history.runs[codon.record.run].run_id;
                self.view.last_success =
                    Some(object! { "runId": run, "afterCodon": codon.id, "checkpointSha": sha });
                (Status::Completed, gained)
            }
            Fate::Failed { failure, .. } => {
                let code =
                    (failure.kind == FailureKind::Sentinel).then_some("SENTINEL_LOAD_FAILURE");
                self.error("codon", Some(&codon.id), &failure.message, code);
                let mut gained = codon.record.failed(self.now, exit_code, failure);
                gained.extend(object! { "errorCheckpoint": sha });
                (Status::Failed, gained)
            }
            Fate::Interrupted => {
                (Status::Failed, codon.record.failed(self.now, exit_code, &interruption()))
            }
            Fate::Skipped => {
                let gained = object! {
                    "endTime": self.now,
                    "skippedDuring": codon.record.status,
                    "partialCost": spend.usd,
                    "partialTokens": shapes::tokens(spend.tokens),
                    "skipCheckpoint": sha,
                };
                (Status::Skipped, gained)
            }
        };
        gained.extend(object! { "budgetExceeded": exceeded });
        let notes = object! {
            "checkpointSha": sha,
            "contextExceeded": attempt.context_exceeded.then_some(true),
        };
        self.advance(&mut codon, status, gained, notes);
        self.view.history.finish(&codon.record);
        if !matches!(fate, Fate::Interrupted) {
            self.view.lull = Lull::CodonEnded;
        }
        if is_reported {
            self.report(&codon, fate, exit);
        }
        self.snapshot(codon.recent_file.as_ref());
    }

    fn report(&mut self, codon: &Codon, fate: Fate, exit: Exit) {
        let all_attempts = self.state.spend(self.state.node(codon.record.node));
        let mut data = object! {
            "codonId": codon.id,
            "success": matches!(fate, Fate::Completed),
            "cost": if matches!(fate, Fate::Skipped) { Usd::ZERO } else { all_attempts.usd },
            "duration": self.since_ms(codon.started),
            "exitStatus": shapes::exit_status(exit),
            "failureReason": codon.record.fields.get("failureReason"),
            "failureIgnored": matches!(fate, Fate::Failed { ignored: true, .. }).then_some(true),
            "budgetExceeded": codon.record.fields.get("budgetExceeded"),
        };
        data.extend(shapes::doubts(all_attempts));
        self.emit("codon.completed", data);
    }

    pub(super) fn snapshot(&mut self, recent_file: Option<&Object>) {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Snapshot<'a> {
            completed_codons: Vec<&'a RawValue>,
            file_tree: [(); 0],
            total_cost: Usd,
            total_time: u64,
            #[serde(skip_serializing_if = "Option::is_none")]
            recent_file_access: Option<&'a Object>,
            is_rolling_back: bool,
        }
        let snapshot = raw(&Snapshot {
            completed_codons: self.view.history.latest(SNAPSHOT_RECORDS),
            file_tree: [],
            total_cost: self.state.root().usd(),
            total_time: self.state.elapsed_ms(self.state.root()),
            recent_file_access: recent_file,
            is_rolling_back: false,
        });
        self.push("state.snapshot", snapshot);
    }
}
