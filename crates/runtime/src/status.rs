//! A run at a glance. Its JSON is a promise to users' scripts: fields are added, never changed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use lanework_engine::{Attempt, Ending, Halt, Node, Outcome, Question, State, Verdict};
use lanework_types::{Spend, Tokens, Usd};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Launch, Reader, RunDir, TaskStatus};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Status {
    pub run: String,
    pub state: RunState,
    /// Why a run that is neither running nor done is so.
    pub reason: Option<String>,
    pub name: String,
    pub workflow: PathBuf,
    /// Where the run was started.
    pub cwd: PathBuf,
    /// No agent ran, and the costs are the script's.
    pub rehearsed: bool,
    /// A replay is gone once it ends, so there is no later status to tell of it.
    #[serde(skip)]
    pub replayed: bool,
    #[serde(flatten)]
    pub cost: Cost,
    /// By the models' names as they were written.
    #[serde(skip)]
    pub cost_by_model: BTreeMap<String, Spend>,
    pub max_cost_usd: Option<Usd>,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub started_at: Option<Timestamp>,
    /// For how long the run has been live, over all its sessions.
    pub elapsed_ms: u64,
    pub directory: PathBuf,
    pub workspace: PathBuf,
    pub output_dir: Option<PathBuf>,
    /// The last word of a run that is done: its `stop` step's, or else its output named `message`.
    pub message: Option<String>,
    pub outputs: Option<serde_json::Value>,
    /// The steps that hold no others, in the workflow's order. Their costs and those of the
    /// `undone` add up to the run's.
    pub steps: Vec<StepStatus>,
    /// The steps that rollbacks took out of the run, in the order that they started.
    pub undone: Vec<StepStatus>,
    /// The run that this one is a fork of.
    pub forked_from: Option<String>,
    /// Only a run with a `tasks` step has any.
    pub tasks: Vec<TaskStatus>,
    /// The account of those tasks, which is written whenever the run ends or stops.
    pub closeout: Option<PathBuf>,
    pub pull_request: Option<String>,
    /// Those that have no answer yet.
    pub questions: Vec<OpenQuestion>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct OpenQuestion {
    /// The runtime id of the step that asks.
    pub id: String,
    #[serde(flatten)]
    pub question: Question,
}

impl OpenQuestion {
    pub fn all(state: &State) -> Vec<OpenQuestion> {
        let asked = |node: &Node| {
            Some(OpenQuestion { id: node.label.clone(), question: node.open_question()?.clone() })
        };
        state.open_nodes().filter_map(asked).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Running,
    /// It exited on an open question.
    Waiting,
    Paused,
    Stopped,
    Done,
    Failed,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StepStatus {
    /// The runtime id, such as `review#2`.
    pub id: String,
    /// The id that the workflow gives it.
    pub step: String,
    pub state: StepState,
    /// It did not finish only because the run stopped, and its `state` is `failed` until the run is resumed.
    pub interrupted: bool,
    /// It failed, and the run went on as its `onFailure` says.
    pub ignored: bool,
    /// A budget or a timeout ended it, or kept it from starting.
    pub cut_short: bool,
    /// The key that gives its kind, such as `agent` or `run`.
    pub kind: Option<&'static str>,
    /// Why it failed, was skipped or was cut short.
    pub note: Option<String>,
    pub model: Option<String>,
    /// The task that it is an agent of.
    pub task: Option<String>,
    pub attempts: u32,
    #[serde(flatten)]
    pub cost: Cost,
    /// If it is from before the run was forked, what it cost the run that it was forked from.
    pub inherited_cost_usd: Option<Usd>,
    pub elapsed_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    Running,
    Done,
    Failed,
    Skipped,
}

/// Spend, under the names that `--json` gives it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(from = "CostFields", into = "CostFields")]
pub struct Cost(pub Spend);

#[derive(Serialize, Deserialize, JsonSchema)]
struct CostFields {
    /// All known spend, estimates included.
    cost_usd: Usd,
    /// The part of it that is an estimate.
    cost_estimated_usd: Usd,
    /// Some of the work has no known price, so the true cost may be higher.
    cost_unknown: bool,
    tokens: Tokens,
}

impl From<Cost> for CostFields {
    fn from(Cost(Spend { usd, estimated, unknown, tokens, .. }): Cost) -> CostFields {
        CostFields { cost_usd: usd, cost_estimated_usd: estimated, cost_unknown: unknown, tokens }
    }
}

impl From<CostFields> for Cost {
    fn from(fields: CostFields) -> Cost {
        let (usd, estimated) = (fields.cost_usd, fields.cost_estimated_usd);
        let (unknown, tokens) = (fields.cost_unknown, fields.tokens);
        Cost(Spend { usd, estimated, unknown, tokens, ..Spend::default() })
    }
}

impl RunState {
    /// The state that the latest session ended in, and why. `None` while it is live, and after a crash.
    pub fn at_end(state: &State) -> Option<(RunState, Option<String>)> {
        Some(match state.ending()? {
            Ending::Done => (RunState::Done, None),
            Ending::Failed { step, failure } => {
                (RunState::Failed, Some(format!("{step} failed: {failure}")))
            }
            Ending::Halted(Halt::Signal(_)) => {
                (RunState::Stopped, Some("it was interrupted".into()))
            }
            Ending::Halted(Halt::Stop) => (RunState::Stopped, Some("it was told to stop".into())),
            Ending::Halted(Halt::Pause) => (RunState::Paused, Some("it was paused".into())),
            Ending::Halted(Halt::Drain) => {
                let by_itself = state.shifts().find_map(|(_, shift)| shift.paused.clone());
                (RunState::Paused, by_itself.or(Some("it was drained".into())))
            }
            Ending::Waiting => (RunState::Waiting, Some("it came to a question".into())),
            Ending::NeedsPerson(message) => (RunState::Stopped, Some(message.clone())),
            Ending::OutOfBudget(exceeded) => (RunState::Stopped, Some(state.describe(exceeded))),
        })
    }

    /// The same for a session that has no end.
    pub fn unended(live: bool) -> (RunState, Option<String>) {
        if live {
            (RunState::Running, None)
        } else {
            (RunState::Stopped, Some("its runtime died".into()))
        }
    }
}

impl Status {
    pub fn read(dir: &RunDir) -> Result<Status, Error> {
        // In this order, a run that ends in between is read as ended rather than as crashed.
        let live = dir.is_live();
        let reader = Reader::skimmed(dir)?;
        let launch = reader.launch()?.clone();
        Ok(Status::of(dir, &launch, &reader.into_answered()?, live))
    }

    pub fn of(dir: &RunDir, launch: &Launch, state: &State, live: bool) -> Status {
        let (run_state, reason) =
            RunState::at_end(state).unwrap_or_else(|| RunState::unended(live));
        let root = state.root();
        let is_leaf = |node: &&Node| node.step_id().is_some() && node.children.is_empty();
        let of = |node| StepStatus::of(state, node, run_state == RunState::Running);
        let is_own =
            |node: &&Node| node.inherited.is_none() || state.spend(node) != Spend::default();
        let undone = state.nodes().iter().filter(|node| node.undone).filter(is_leaf).filter(is_own);
        Status {
            run: launch.run.clone(),
            state: run_state,
            reason,
            name: state.workflow().name.clone(),
            workflow: launch.workflow.clone(),
            cwd: launch.cwd.clone(),
            rehearsed: launch.is_rehearsal(),
            replayed: launch.flags.is_replay(),
            cost: Cost(state.spend(root)),
            cost_by_model: state.spend_by_model(),
            max_cost_usd: state.workflow().budget.max_usd,
            started_at: Timestamp::from_millisecond(root.started.wall_ms)
                .ok()
                .filter(|_| root.started.wall_ms != 0),
            elapsed_ms: state.elapsed_ms(root),
            directory: dir.root().to_owned(),
            workspace: launch.workspace(dir),
            message: (state.conclusion().or_else(|| state.outputs()?.get("message")?.as_str()))
                .map(|text| text.trim_end().into()),
            outputs: state.outputs().cloned(),
            output_dir: state.session().output_dir.clone(),
            steps: state.subtree(root).filter(is_leaf).map(of).collect(),
            undone: undone.map(of).collect(),
            forked_from: state.forked_from().map(str::to_owned),
            tasks: TaskStatus::all(state),
            closeout: state
                .shifts()
                .next()
                .map(|(_, it)| it.terms.repository.join(&it.terms.closeout)),
            pull_request: state.pull_request().map(str::to_owned),
            questions: OpenQuestion::all(state),
        }
    }
}

impl StepStatus {
    pub fn of(state: &State, node: &Node, live: bool) -> StepStatus {
        let was_cut_off = |attempt: &Attempt| {
            attempt.verdict.as_ref().is_none_or(|verdict| *verdict == Verdict::Interrupted)
        };
        let interrupted = node.outcome.is_none()
            && !live
            && node.work.attempt.as_deref().is_some_and(was_cut_off);
        let held_until = node
            .work
            .attempt
            .as_ref()
            .and_then(|it| Timestamp::from_millisecond(it.held_until_ms?).ok());
        let held_until = held_until.filter(|_| live);
        let cut_short = node
            .exceeded
            .map(|exceeded| format!("cut short, because {}", state.describe(&exceeded)));
        let (step_state, note) = match &node.outcome {
            None if let Some(until) = held_until => (
                StepState::Running,
                Some(format!(
                    "it waits for a usage limit to lift at {}",
                    until.strftime("%Y-%m-%d %H:%M UTC")
                )),
            ),
            None if !interrupted => (StepState::Running, None),
            None => (StepState::Failed, None),
            Some(Outcome::Done) => (StepState::Done, cut_short),
            Some(Outcome::Failed { failure, ignored: true }) => {
                (StepState::Failed, Some(format!("ignored: {failure}")))
            }
            Some(Outcome::Failed { failure, .. }) => (StepState::Failed, Some(failure.to_string())),
            Some(Outcome::Skipped { reason }) => (StepState::Skipped, Some(reason.clone())),
        };
        StepStatus {
            id: node.label.clone(),
            step: node.step_id().unwrap_or_default().to_owned(),
            state: step_state,
            interrupted,
            ignored: matches!(node.outcome, Some(Outcome::Failed { ignored: true, .. })),
            cut_short: node.exceeded.is_some(),
            kind: state.step(node).map(|step| step.kind.name()),
            note,
            model: node
                .work
                .model
                .clone()
                .or_else(|| Some(state.step(node)?.agent()?.model.written.clone())),
            task: state.task(node).map(|(_, task)| task.id.clone()),
            attempts: node.work.attempts,
            cost: Cost(state.spend(node)),
            inherited_cost_usd: node.inherited.map(|spend| spend.usd),
            elapsed_ms: state.elapsed_ms(node),
        }
    }
}
