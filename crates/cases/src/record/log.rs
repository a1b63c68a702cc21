//! One pass over a journal, for each call and for where its edits are kept.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use lanework_engine::tasks::JobEnd;
use lanework_engine::{
    Action, ActionOutcome, CallEnding, Cancel, CheckpointKind, Ending, Event, NodeId, Side, State,
};
use lanework_runtime::{Entry, Record};
use lanework_types::{Activity, Spend};
use serde_json::Value;

const EDIT_TOOLS: [&str; 3] = ["Write", "Edit", "MultiEdit"];

/// A call, with the tries at it that were cut off and so have the same number.
pub struct Take {
    pub node: NodeId,
    pub number: u32,
    /// `None` if it never ran to its own end.
    pub ending: Option<CallEnding>,
    pub cancel: Option<Cancel>,
    pub text: String,
    pub result: Option<Value>,
    pub spend: Spend,
    pub context_exceeded: bool,
    pub span: Option<Span>,
    /// What its edit tools were pointed at, each with the whole text that was written, if it was.
    pub touched: Vec<(PathBuf, Option<String>)>,
    /// The tasks that landed before its own could, and sent that back to its lane.
    pub after: BTreeSet<String>,
}

/// The commits on either side of some edits.
pub struct Span {
    pub from: String,
    pub to: Option<String>,
    /// If this is a lane, the user's repository and the files that began with conflict markers.
    pub lane: Option<(PathBuf, Vec<String>)>,
}

/// The workspace on one side of an action.
pub struct Snapshot {
    pub node: NodeId,
    pub side: Side,
    pub commit: String,
    /// The first take that had yet to work.
    pub next_take: usize,
}

/// When an action that can change files ran, by the wall clock.
pub struct Window {
    pub from_ms: i64,
    pub to_ms: i64,
    /// `None` for what a replay does by itself, such as a rig.
    pub take: Option<usize>,
}

#[derive(Default)]
pub struct Log {
    pub takes: Vec<Take>,
    pub windows: Vec<Window>,
    pub answers: Vec<(NodeId, String)>,
    /// The pairs of checkpoints between which no step was at work.
    pub gaps: Vec<(String, String)>,
    /// Those of the workspace itself.
    pub snapshots: Vec<Snapshot>,
    /// The target's tip at each survey.
    pub tips: Vec<(NodeId, String)>,
    pub last_checkpoint: Option<String>,
    pub archived: Vec<NodeId>,
    pub unattended: bool,
    /// How often the run was resumed after it had failed or stopped for a person.
    pub resumes: u32,

    sessions: u32,
    had_given_up: bool,
    /// Each with the index of its window.
    flying: HashMap<NodeId, (Action, Option<usize>)>,
    /// By a step's node, and by its task's.
    latest: HashMap<NodeId, usize>,
    /// The checkpoint that each attempt's agent began on, and whether it has been called.
    attempts: HashMap<NodeId, (String, bool)>,
    /// By a task's node.
    building: HashMap<NodeId, usize>,
    bases: BTreeMap<NodeId, (String, BTreeSet<String>)>,
}

impl Log {
    pub fn note(&mut self, record: &Record, state: &State) {
        match &record.entry {
            Entry::Event(event) => self.note_event(event, record.at.wall_ms, state),
            Entry::Activity { node, activity } => self.note_activity(*node, activity),
            _ => {}
        }
    }

    fn calling(&mut self, node: NodeId) -> Option<&mut Take> {
        self.flying.get(&node).filter(|(action, _)| matches!(action, Action::Call(_)))?;
        self.takes.get_mut(*self.latest.get(&node)?)
    }

    fn note_activity(&mut self, node: NodeId, activity: &Activity) {
        let Some(take) = self.calling(node) else { return };
        match activity {
            // A hank's journal has no other copy of the reply: all that follows the last tool call.
            Activity::Message { text } if take.text.is_empty() => take.text.clone_from(text),
            Activity::Message { text } => take.text.extend(["\n", text]),
            Activity::ToolUse { name, input, .. } => {
                take.text.clear();
                let path =
                    input["file_path"].as_str().filter(|_| EDIT_TOOLS.contains(&name.as_str()));
                // The journal shortens a long input, and ends it so.
                let text = input["content"].as_str().filter(|text| !text.ends_with('…'));
                take.touched.extend(path.map(|path| (path.into(), text.map(String::from))));
            }
            _ => {}
        }
    }

    fn note_event(&mut self, event: &Event, wall_ms: i64, state: &State) {
        match event {
            Event::SessionStarted(session) => {
                self.unattended |= self.sessions == 0 && !session.attended;
                self.sessions += 1;
                self.resumes += u32::from(std::mem::take(&mut self.had_given_up));
            }
            Event::SessionEnded(ending) => {
                self.had_given_up = matches!(ending, Ending::Failed { .. } | Ending::NeedsPerson(_))
            }
            Event::RolledBack(_) => self.had_given_up = false,
            Event::Answered { node, answer, by_default } if !(*by_default && self.unattended) => {
                self.answers.push((*node, answer.clone()))
            }
            Event::AttemptStarted { node, from: Some(from), .. } => {
                self.attempts.insert(*node, (from.commit.clone(), false));
            }
            Event::ActionStarted { node, action } => {
                let take = matches!(action, Action::Call(_)).then(|| self.begin_call(*node, state));
                let edits =
                    action.runs_programs() || matches!(action, Action::Write | Action::Apply(_));
                self.flying.insert(*node, (action.clone(), edits.then_some(self.windows.len())));
                self.windows.extend(edits.then_some(Window {
                    from_ms: wall_ms,
                    to_ms: i64::MAX,
                    take,
                }));
            }
            Event::CancelRequested { node, reason } => {
                self.calling(*node).into_iter().for_each(|take| take.cancel = Some(*reason))
            }
            Event::Snapshot { node, side, commit } => {
                if state.lineage(state.node(*node)).all(|outer| outer.copy().is_none()) {
                    let own = self.calling(*node).is_some().then(|| self.latest[node]);
                    let (commit, next_take) = (commit.clone(), own.unwrap_or(self.takes.len()));
                    self.snapshots.push(Snapshot { node: *node, side: *side, commit, next_take });
                }
                if let Some(take) = self.calling(*node) {
                    let span = take.span.get_or_insert_with(|| Span::starting_at(commit));
                    span.to = (*side == Side::After).then(|| commit.clone()).or(span.to.take());
                }
            }
            Event::ActionEnded { node, outcome } => {
                self.end_action(*node, outcome, state);
                if let Some((_, Some(window))) = self.flying.remove(node) {
                    self.windows[window].to_ms = wall_ms;
                }
            }
            _ => {}
        }
    }

    fn begin_call(&mut self, id: NodeId, state: &State) -> usize {
        let node = state.node(id);
        let number = node.work.calls_answered + 1;
        let earlier = self.latest.get(&id).copied();
        let index = earlier.filter(|&it| self.takes[it].number == number).unwrap_or_else(|| {
            self.takes.push(Take::new(id, number));
            self.takes.len() - 1
        });
        self.takes[index].cancel = None;
        self.takes[index].text.clear();
        self.latest.insert(id, index);
        self.attempts.entry(id).and_modify(|(_, called)| *called = true);
        let (Some((holder, task)), Some((_, shift))) = (state.task(node), state.shift(node)) else {
            return index;
        };
        self.latest.insert(holder.id, index);
        if state.crew(node).is_some_and(|role| role.builds()) {
            // A lane is saved once for all of a builder's calls. The first that did not fail gets it all.
            let first = self.building.get(&holder.id).filter(|&&it| self.takes[it].node == id);
            let failed = |&it: &usize| matches!(self.takes[it].ending, Some(CallEnding::Failed(_)));
            let span = match first.copied() {
                Some(first) if failed(&first) => self.takes[first].span.take(),
                Some(_) => return index,
                None => task.files.as_ref().map(|files| Span {
                    lane: Some((shift.terms.repository.clone(), task.conflicts.clone())),
                    ..Span::starting_at(&files.commit)
                }),
            };
            self.takes[index].span = span;
            self.building.insert(holder.id, index);
        }
        index
    }

    fn end_action(&mut self, node: NodeId, outcome: &ActionOutcome, state: &State) {
        match outcome {
            ActionOutcome::Called(end) => {
                let Some(take) = self.calling(node) else { return };
                take.ending = Some(end.ending.clone()).filter(|it| *it != CallEnding::Cancelled);
                take.result = end.result.clone().and_then(Result::ok);
                take.spend += end.spend;
                take.context_exceeded = end.context_exceeded;
                if state.workflow().native.is_some() {
                    take.text.clone_from(&end.text);
                }
            }
            ActionOutcome::Failed(failure) => {
                let ending = Some(CallEnding::Failed(failure.clone()));
                self.calling(node).into_iter().for_each(|take| take.ending.clone_from(&ending));
            }
            ActionOutcome::Checkpointed(saved) => self.note_checkpoint(node, &saved.commit),
            ActionOutcome::Archived { .. } => self.archived.push(node),
            ActionOutcome::Job(end) => self.end_job(node, end, state),
            _ => {}
        }
    }

    fn note_checkpoint(&mut self, node: NodeId, commit: &str) {
        let last = self.last_checkpoint.replace(commit.to_owned());
        match self.flying.get(&node) {
            Some((Action::Checkpoint(CheckpointKind::Start), _)) => {
                self.gaps.extend(last.map(|last| (last, commit.to_owned())))
            }
            Some((Action::Checkpoint(CheckpointKind::RigSetup), _)) => {
                self.attempts.insert(node, (commit.to_owned(), false));
            }
            _ => {
                if let Some((from, true)) = self.attempts.get(&node) {
                    let span = Span { to: Some(commit.to_owned()), ..Span::starting_at(from) };
                    self.takes[self.latest[&node]].span = Some(span);
                }
            }
        }
    }

    fn end_job(&mut self, node: NodeId, end: &JobEnd, state: &State) {
        let mut pinned = |commit: &str| {
            let span = self.building.get(&node).and_then(|&it| self.takes[it].span.as_mut());
            span.into_iter().for_each(|span| span.to = Some(commit.to_owned()));
        };
        match end {
            JobEnd::Surveyed(survey) => self.tips.push((node, survey.tip.clone())),
            JobEnd::Saved { files } => pinned(&files.commit),
            JobEnd::Captured(candidate) => pinned(&candidate.tip.commit),
            JobEnd::Prepared { base, .. } => {
                self.building.remove(&node);
                if self.bases.get(&node).is_some_and(|(earlier, _)| *earlier == base.commit) {
                    return;
                }
                let landed = landed_beside(state, node);
                let earlier = self.bases.insert(node, (base.commit.clone(), landed.clone()));
                if let (Some((_, earlier)), Some(&take)) = (earlier, self.latest.get(&node)) {
                    self.takes[take].after.extend(landed.difference(&earlier).cloned());
                }
            }
            _ => {}
        }
    }
}

fn landed_beside(state: &State, task: NodeId) -> BTreeSet<String> {
    let begun = state.shift(state.node(task)).into_iter().flat_map(|(_, it)| it.begun.values());
    let tasks = begun.filter_map(|&node| Some(state.task(state.node(node))?.1));
    tasks.filter(|task| task.commit.is_some()).map(|task| task.id.clone()).collect()
}

impl Take {
    fn new(node: NodeId, number: u32) -> Take {
        Take {
            node,
            number,
            ending: None,
            cancel: None,
            text: String::new(),
            result: None,
            spend: Spend::default(),
            context_exceeded: false,
            span: None,
            touched: Vec::new(),
            after: BTreeSet::new(),
        }
    }
}

impl Span {
    fn starting_at(commit: &str) -> Span {
        Span { from: commit.to_owned(), to: None, lane: None }
    }
}
