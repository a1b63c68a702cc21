//! An overview as far as the journal alone can tell it.

use lanework_engine::tasks::Job;
use lanework_engine::{Action, Asking, Halt, Moment, Node, NodeId, Outcome, Side, State};
use lanework_runtime::{Cost, Launch, RunDir, RunState};
use lanework_types::text;
use serde::{Deserialize, Serialize};

use super::{Answers, Tally, needs};
use crate::words::plural;
use crate::{
    Asked, ControlName, Excerpt, Halting, Headline, Listing, Markdown, Need, NeedKind, Overview,
    Running, StepCounts, narration,
};

const MAX_QUESTIONS: usize = 20;
const MAX_RUNNING: usize = 32;
const MAX_TEXT_CHARS: usize = 16_000;

#[derive(Serialize, Deserialize)]
pub(crate) struct Digest {
    pub(super) cursor: u64,
    /// Of the record at the cursor, which tells this journal from another of the same length.
    pub(super) at: Moment,
    pub(super) coarseness: u32,
    pub(super) headline: Headline,
    pub(super) ending: Option<(RunState, Option<String>)>,
    /// Every one, with its number in the inbox.
    pub(super) open_questions: Vec<(NodeId, u32)>,
    halting: Option<Halting>,
    message: Option<Excerpt>,
    questions: Listing<Posed>,
    unread_answers: usize,
    needs: Listing<Need>,
    running: Listing<Running>,
    steps: StepCounts,
    can_fork: bool,
}

/// A question whose Markdown is still to be parsed, which is no work for the runtime.
#[derive(Serialize, Deserialize)]
pub(crate) struct Posed {
    id: String,
    node: NodeId,
    task: Option<String>,
    text: Excerpt,
    choices: Vec<String>,
    default: Option<String>,
    asked_at: i64,
}

impl Digest {
    pub(crate) fn of(launch: &Launch, state: &State, tally: &Tally, answers: &Answers) -> Digest {
        let is_open =
            |node: &&Node| node.open_question().is_some() && !answers.contains_key(&node.id);
        let askers = state.open_nodes().filter(is_open);
        let mut open: Vec<_> =
            askers.filter_map(|it| Some((it, it.work.asking.as_deref()?))).collect();
        open.sort_by_key(|(_, asking)| asking.since.clock_ms);
        let message = state.conclusion().or_else(|| state.outputs()?.get("message")?.as_str());
        let shorten = |reason: String| text::excerpt(&reason, 2_000).into_owned();
        let at_work = state.open_nodes().filter_map(|node| Some((node, doing(node)?)));
        Digest {
            cursor: tally.cursor,
            at: tally.at,
            coarseness: tally.coarseness,
            headline: Headline::of(launch, state, tally),
            ending: RunState::at_end(state).map(|(end, reason)| (end, reason.map(shorten))),
            open_questions: open
                .iter()
                .map(|(node, _)| (node.id, node.question_number()))
                .collect(),
            halting: state.halt().map(|halt| match halt {
                Halt::Drain => Halting::Draining,
                Halt::Pause => Halting::Pausing,
                Halt::Stop | Halt::Signal(_) => Halting::Stopping,
            }),
            message: message.map(|it| Excerpt::head(it.trim_end(), MAX_TEXT_CHARS)),
            questions: Listing::first(MAX_QUESTIONS, open, |(node, it)| Posed::of(state, node, it)),
            unread_answers: answers.len(),
            needs: needs::of(state, answers),
            running: Listing::first(MAX_RUNNING, at_work, |(node, it)| {
                running(state, tally, node, it)
            }),
            steps: count_steps(state),
            can_fork: can_fork(state),
        }
    }

    /// `None` if something that was left out would have to move up in their place.
    pub(super) fn with_answers(mut self, answers: &Answers) -> Option<Digest> {
        if !answers.is_empty() && self.questions.left_out + self.needs.left_out > 0 {
            return None;
        }
        let is_answered = |node: u32| answers.contains_key(&NodeId(node));
        self.questions.items.retain(|question| !is_answered(question.node.0));
        self.needs
            .items
            .retain(|it| it.kind != NeedKind::Parked || !it.node.is_some_and(is_answered));
        Some(Digest { unread_answers: answers.len(), ..self })
    }

    pub(crate) fn present(self, dir: &RunDir, live: bool) -> Overview {
        let Digest { mut needs, mut steps, questions, .. } = self;
        if !live && self.unread_answers > 0 {
            let words =
                format!("resume the run to act on {}", plural(self.unread_answers, "answer"));
            needs.items.insert(0, Need::new(NeedKind::Answered, &words, None));
        }
        if !live && self.ending.is_none() {
            let words = "its runtime died; resume it to go on, with all finished work kept";
            needs.items.insert(0, Need::new(NeedKind::Crashed, words, None));
        }
        let (state, reason) = self.ending.unwrap_or_else(|| RunState::unended(live));
        let is_running = state == RunState::Running;
        if !is_running {
            steps.unfinished = std::mem::take(&mut steps.running);
        }
        let halting = self.halting.filter(|_| is_running);
        let controls = [
            (ControlName::Pause, is_running && halting.is_none_or(|it| it == Halting::Draining)),
            (ControlName::Drain, is_running && halting.is_none()),
            (ControlName::Stop, is_running && halting != Some(Halting::Stopping)),
            (ControlName::Resume, !live && state != RunState::Done),
            (ControlName::Fork, !live && self.can_fork),
        ];
        Overview {
            cursor: self.cursor,
            behind: 0,
            headline: self.headline,
            state,
            reason,
            halting,
            message: self.message.map(Markdown::of),
            questions: Listing {
                items: questions.items.into_iter().map(Posed::parse).collect(),
                left_out: questions.left_out,
            },
            needs,
            running: if is_running { self.running } else { Listing::default() },
            steps,
            controls: controls
                .into_iter()
                .filter_map(|(it, applies)| applies.then_some(it))
                .collect(),
            directory: dir.root().to_owned(),
        }
    }
}

impl Posed {
    pub(crate) fn of(state: &State, node: &Node, asking: &Asking) -> Posed {
        Posed {
            id: node.label.clone(),
            node: node.id,
            task: state.task(node).map(|(_, task)| task.id.clone()),
            text: Excerpt::head(&asking.question.text, MAX_TEXT_CHARS),
            choices: asking.question.choices.clone(),
            default: asking.question.default.clone(),
            asked_at: asking.since.wall_ms,
        }
    }

    pub(crate) fn parse(self) -> Asked {
        let Posed { id, node, task, text, choices, default, asked_at } = self;
        Asked { id, node: node.0, task, text: Markdown::of(text), choices, default, asked_at }
    }
}

/// What `node` is busy with and since when, unless that is over in a moment.
fn doing(node: &Node) -> Option<(&'static str, Moment)> {
    let Some(flight) = &node.work.flight else {
        let held = node.work.attempt.as_ref().filter(|it| it.held_until_ms.is_some())?;
        return Some(("waiting for a usage limit to lift", held.started));
    };
    let words = match &flight.action {
        Action::Call(_) => "working",
        Action::Command => "running its command",
        Action::Rig => "running its rig",
        Action::Deliver { .. } => "delivering its outputs",
        Action::Sentinels(_) => "waiting for its sentinels",
        Action::Job(job) if *job != Job::Survey => narration::doing(job),
        _ => return None,
    };
    Some((words, flight.since))
}

fn running(state: &State, tally: &Tally, node: &Node, (doing, since): (&str, Moment)) -> Running {
    let (activity, activity_at) = tally.activity.get(&node.id).cloned().unzip();
    Running {
        node: node.id.0,
        name: narration::name(state, node),
        task: state.task(node).map(|(_, task)| task.id.clone()),
        doing: doing.to_owned(),
        model: node.work.model.clone(),
        started_at: since.wall_ms,
        activity,
        activity_at,
        cost: Cost(state.spend(node)),
    }
}

fn count_steps(state: &State) -> StepCounts {
    let mut counts = StepCounts::default();
    let is_leaf =
        |node: &&Node| !node.undone && node.step_id().is_some() && node.children.is_empty();
    for node in state.nodes().iter().filter(is_leaf) {
        *match node.outcome {
            None => &mut counts.running,
            Some(Outcome::Done) => &mut counts.done,
            Some(Outcome::Failed { .. }) => &mut counts.failed,
            Some(Outcome::Skipped { .. }) => &mut counts.skipped,
        } += 1;
    }
    counts
}

/// A fork must undo every `tasks` step, so if the earliest cut is refused, all are.
fn can_fork(state: &State) -> bool {
    state.root().children.first().is_some_and(|&first| {
        state.shifts().next().is_none() || state.cut(state.node(first), Side::Before).is_ok()
    })
}
