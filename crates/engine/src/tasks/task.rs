//! One task, from its first lane to its landing.

use lanework_types::Usd;
use lanework_workflow::Crew;
use serde::{Deserialize, Serialize};

use super::{Candidate, Evidence, Finding, JobEnd, Proof, Report, Return, Review, Tip};
use crate::NodeId;

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "crate::is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub phase: Phase,
    /// The pool's folder that it holds. That is not yet a lane: see [`Phase::takes_a_lane`].
    pub slot: Option<u32>,
    /// The commit that its work is on, and that work as it was last pinned.
    pub base: Option<Tip>,
    pub files: Option<Tip>,
    /// The files in which its builder must resolve markers.
    pub conflicts: Vec<String>,
    pub report: Option<Report>,
    pub candidate: Option<Candidate>,
    pub proof: Option<Proof>,
    /// The latest reviewer's verdict, and the base and the candidate that a reviewer last saw.
    pub review: Option<Review>,
    pub reviewed: Option<(Tip, Tip)>,
    /// What reviewers who passed the present candidate found even so.
    pub remarks: Vec<Finding>,
    pub setbacks: Vec<Setback>,
    /// Its builders' questions, and a person's answers.
    pub answers: Vec<(String, String)>,
    /// When it last joined the queue.
    pub queued_wall_ms: i64,
    pub commit: Option<String>,
    pub notes: Vec<String>,
    /// The worker that last built or tested it.
    pub worker: Option<String>,

    /// These four count from its start, or from when a person chose to retry it.
    pub failed_rounds: u32,
    pub(crate) conflicts_met: u32,
    pub(crate) stalls: u32,
    pub(crate) worked_ms: u64,

    /// For how long its present agent has worked.
    pub(crate) calls_ms: u64,
    /// The agent and the job that have been started or ended since it entered its phase.
    pub(crate) agent: Option<NodeId>,
    pub(crate) last: Option<JobEnd>,
    /// Its latest builder, and the folder that that worked in.
    pub(crate) builder: Option<(Crew, NodeId, u32)>,
    /// The one before, whose conversation may go on.
    pub(crate) earlier_builder: Option<(Crew, NodeId, u32)>,
    pub(crate) returned: Option<Return>,
    /// Its ticket has been edited since its latest builder began.
    pub(crate) is_outdated: bool,
    /// Its lane may hold edits that are not pinned.
    pub unsaved: bool,
    /// Its next lane starts from the target's tip.
    pub(crate) onto_tip: bool,
    /// Its next lane needs no builder, unless there are conflicts.
    pub(crate) only_verify: bool,
    /// What it had cost when it was last given a lane.
    pub(crate) usd_before: Usd,
}

/// Stored in journals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// For a lane.
    #[default]
    Waiting,
    /// A scout is reducing the log of its last setback.
    Scouting,
    Preparing,
    Building,
    Capturing,
    Proving,
    Gating,
    /// The review command with this index.
    Consulting(usize),
    Reviewing(Crew),
    Queued,
    /// The gate is red without its change too.
    Stalled,
    /// Its builder has a question.
    Blocked,
    Parked,
}

impl Phase {
    pub fn takes_a_lane(self) -> bool {
        use Phase::*;
        matches!(self, Scouting | Preparing | Building | Capturing | Proving | Gating)
    }

    /// Whether it is on its way from a lane to the queue.
    pub fn is_under_way(self) -> bool {
        self.takes_a_lane() || matches!(self, Phase::Consulting(_) | Phase::Reviewing(_))
    }

    pub fn needs_a_person(self) -> bool {
        matches!(self, Phase::Blocked | Phase::Parked)
    }
}

/// A decision about a task. Stored in journals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskMove {
    /// It has a lane, in this folder of the pool.
    TookLane(u32),
    Entered(Phase),
    SetBack(Box<Setback>),
    /// Its change does not merge onto the target's tip.
    Clashed(Vec<String>),
    /// The gate is green again without it, so it is to be verified anew.
    Unstalled,
    /// Its ticket is no longer the one that it was built and reviewed for.
    Rebriefed,
    /// A person has answered its builder.
    Advised,
    /// A person has given it all its rounds again.
    Retried,
}

/// A failed round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub round: u32,
    pub stage: Hurdle,
    pub summary: String,
    pub output: Option<String>,
    /// The command that failed.
    pub run: Option<Evidence>,
    pub findings: Vec<Finding>,
    /// A scout's reduction of that command's log.
    pub digest: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hurdle {
    Build,
    Proof,
    Gate,
    Command,
    Review,
    Security,
    Hook,
    Landing,
}

impl Hurdle {
    /// Whether a reviewer may know of it. The others may quote the builder.
    pub fn is_review(self) -> bool {
        matches!(self, Hurdle::Command | Hurdle::Review | Hurdle::Security)
    }
}

impl Task {
    /// From 1.
    pub fn round(&self) -> u32 {
        self.failed_rounds + 1
    }

    pub(crate) fn setback(&self, stage: Hurdle, summary: String) -> Setback {
        let (round, findings) = (self.round(), Vec::new());
        Setback { round, stage, summary, output: None, run: None, findings, digest: None }
    }

    /// The folder that its latest builder worked in.
    pub fn home(&self) -> Option<u32> {
        self.builder.map(|(.., slot)| slot)
    }

    /// Whether it has made anything that has not landed.
    pub fn has_unlanded_work(&self) -> bool {
        let trees = self.base.as_ref().zip(self.files.as_ref());
        self.commit.is_none() && trees.is_some_and(|(base, files)| base.tree != files.tree)
    }
}

impl Setback {
    pub(crate) fn shown_by(self, run: &Evidence) -> Setback {
        Setback { run: Some(run.clone()), ..self }
    }

    /// A few lines for a person.
    pub fn brief(&self) -> String {
        let said =
            self.output.iter().map(|it| format!("\n  {}", lanework_types::text::one_line(it, 400)));
        let log = self.run.iter().map(|run| format!("\n  log: {}", run.log.display()));
        let findings = self.findings.iter().take(10).map(|it| format!("\n  {}", it.headline()));
        let summary = lanework_types::text::one_line(&self.summary, 400);
        format!(
            "round {}: {summary}{}",
            self.round,
            said.chain(log).chain(findings).collect::<String>()
        )
    }
}
