//! What Hankweave's state file and archive manifest hold.

use lanework_engine::NodeId;
use lanework_types::{Failure, FailureKind, Spend, Usd};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::marks::Mark;
use crate::plan::Plan;
use crate::shapes::{self, Object, Streamed, Time, object, raw};

#[derive(Default)]
pub(crate) struct History {
    /// Oldest first.
    pub runs: Vec<Run>,
    pub initial_checkpoint: Option<String>,
    pub plan: Plan,
    pub archived: Vec<Archived>,
    /// How often that list has changed.
    pub manifest_edits: u64,
    /// The finished records that no rollback has undone, oldest first.
    pub line: Vec<Finished>,
    /// Oldest first, and so in the order of their nodes.
    pub marks: Vec<Mark>,
}

/// An entry of the archive manifest.
pub(crate) struct Archived {
    pub node: NodeId,
    pub path: String,
    pub entry: Box<RawValue>,
}

/// Where a finished record is.
pub(crate) struct Finished {
    pub node: NodeId,
    pub run: usize,
    pub index: usize,
    pub status: Status,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Run {
    pub run_id: String,
    pub run_folder: String,
    pub git_branch: String,
    pub starting_conditions: Object,
    pub status: RunStatus,
    pub start_time: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<Time>,
    pub server_pid: u32,
    /// The records that can no longer change.
    #[serde(skip)]
    pub finished: Vec<Box<RawValue>>,
    /// Of its newest record.
    #[serde(skip)]
    pub codon_status: Option<Status>,
    /// Of all its records, an open one included.
    #[serde(skip)]
    pub cost: Usd,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RunStatus {
    Running,
    Completed,
    Failed,
    Crashed,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Status {
    Preparing,
    Starting,
    Initializing,
    Running,
    CompletingSentinels,
    Completed,
    Failed,
    Skipped,
}

/// The record of an attempt that has not ended. It stays with the run that it began in, even if a
/// later one finishes it, so that its cost is counted once.
pub(crate) struct OpenRecord {
    pub node: NodeId,
    /// Its run's index in [`History::runs`].
    pub run: usize,
    pub status: Status,
    /// This attempt's alone.
    pub spend: Spend,
    pub messages: u64,
    /// The fields that it has gained on the way.
    pub fields: Object,
}

impl OpenRecord {
    /// The fields that a failure adds.
    pub fn failed(&self, at: Time, exit_code: i32, failure: &Failure) -> Object {
        object! {
            "endTime": at,
            "failedDuring": self.status,
            "exitCode": exit_code,
            "failureReason": shapes::failure(failure),
            "partialCost": self.spend.usd,
            "partialTokens": shapes::tokens(self.spend.tokens),
        }
    }

    /// The whole record, with the fields that belong to `status`.
    pub fn with(&self, status: Status, more: Object) -> Box<RawValue> {
        let mut fields = self.fields.clone();
        fields.extend(object! { "status": status });
        fields.extend(more.into_iter().chain(shapes::doubts(self.spend)));
        raw(&fields)
    }

    fn running(&self) -> Box<RawValue> {
        let so_far = object! {
            "currentCost": self.spend.usd,
            "currentTokens": shapes::tokens(self.spend.tokens),
            "assistantMessageCount": self.messages,
        };
        self.with(self.status, so_far)
    }

    /// Hankweave has no status for an attempt that waits for a resume.
    fn suspended(&self, at: Time) -> Box<RawValue> {
        self.with(Status::Failed, self.failed(at, NO_EXIT_CODE, &interruption()))
    }
}

/// For an attempt whose agent never ran, or whose exit nobody saw.
pub(crate) const NO_EXIT_CODE: i32 = -1;

pub(crate) fn interruption() -> Failure {
    Failure::retriable(FailureKind::Runtime, "the attempt was interrupted")
}

impl History {
    pub fn current(&self) -> Option<&Run> {
        self.runs.last().filter(|run| run.status == RunStatus::Running)
    }

    /// The newest `count` finished records, oldest first.
    pub fn latest(&self, count: usize) -> Vec<&RawValue> {
        let latest = &self.line[self.line.len().saturating_sub(count)..];
        latest.iter().map(|record| &*self.runs[record.run].finished[record.index]).collect()
    }

    pub fn finish(&mut self, record: &OpenRecord) {
        let OpenRecord { node, run, status, .. } = *record;
        let finished = &mut self.runs[run].finished;
        self.line.push(Finished { node, run, index: finished.len(), status });
        finished.push(record.with(status, Object::new()));
        let own = self.marks.iter_mut().rev().take_while(|mark| mark.status == Status::Running);
        own.for_each(|mark| mark.status = status);
    }

    pub fn state_file<'a>(&'a self, open: Option<&'a OpenRecord>) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct StateFile<'a, R, P> {
            runs: R,
            current_run_id: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            initial_checkpoint: Option<&'a str>,
            execution_plan: P,
        }
        #[derive(Serialize)]
        struct Listed<'a> {
            #[serde(flatten)]
            run: &'a Run,
            codons: Codons<'a>,
        }
        let stopped_at = self.runs.last().and_then(|run| run.end_time);
        let listed = move |(index, run): (usize, &'a Run)| {
            let open = open.filter(|open| open.run == index);
            let open =
                open.map(|open| stopped_at.map_or_else(|| open.running(), |at| open.suspended(at)));
            Listed { run, codons: Codons { finished: &run.finished, open } }
        };
        StateFile {
            runs: Streamed(move || self.runs.iter().enumerate().rev().map(listed)),
            current_run_id: self.current().map(|run| run.run_id.as_str()),
            initial_checkpoint: self.initial_checkpoint.as_deref(),
            execution_plan: Streamed(|| self.plan.entries()),
        }
    }

    pub fn archive_manifest(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Manifest<E> {
            version: &'static str,
            entries: E,
        }
        let entries = Streamed(|| self.archived.iter().map(|archived| &archived.entry));
        Manifest { version: "1.0.0", entries }
    }

    pub fn set_initial_checkpoint(&mut self, sha: &str) {
        self.initial_checkpoint = Some(sha.to_owned());
        if let Some(run) = self.runs.last_mut() {
            run.starting_conditions.insert("initialCheckpointSha".into(), Value::from(sha));
        }
    }
}

struct Codons<'a> {
    finished: &'a [Box<RawValue>],
    open: Option<Box<RawValue>>,
}

impl Serialize for Codons<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.finished.iter().chain(&self.open))
    }
}
