//! A stand-in for the dispatcher, the disk, the clock and the agents, all driven by one seed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use lanework_engine::*;
use lanework_types::{Conversation, Failure, FailureKind, Spend, Tokens, Usd};
use lanework_workflow::Workflow;

use crate::checks::Checks;

/// Which program is about to run.
pub struct Cue<'a> {
    pub label: &'a str,
    pub is_rig: bool,
    /// How many of this step's attempts have failed.
    pub failures: usize,
    pub extension: u32,
}

/// What that program does.
#[derive(Clone)]
pub struct Play {
    /// Dollars of each usage report, one a second.
    pub reports: Vec<f64>,
    pub failure: Option<Failure>,
    pub fills_context: bool,
    pub leaves_background: bool,
}

impl Play {
    pub fn spending(reports: &[f64]) -> Play {
        Play {
            reports: reports.to_vec(),
            failure: None,
            fills_context: false,
            leaves_background: false,
        }
    }

    pub fn failing(retriable: bool) -> Play {
        let failure = Failure { retriable, ..Failure::fatal(FailureKind::Agent, "scripted") };
        Play { failure: Some(failure), ..Play::spending(&[0.1]) }
    }
}

/// The chance of each fault at each opportunity.
#[derive(Clone, Copy, Default)]
pub struct Faults {
    pub crash: f64,
    pub signal: f64,
    pub broken_disk: f64,
}

struct Running {
    action: Action,
    play: Play,
    spent: Spend,
    cancelled: bool,
    due_ms: u64,
}

struct Crash;

pub struct World {
    pub workflow: Workflow,
    pub faults: Faults,
    /// Crash at this opportunity, counted from 1, whatever the dice say.
    pub crash_at: Option<usize>,
    pub state: State,
    pub journal: Vec<(Moment, Event)>,
    /// The workspace: every edit that stands, in order.
    pub files: Vec<String>,
    /// Every program that was started.
    pub started: Vec<String>,
    /// What the provider will bill, by runtime id.
    pub billed: BTreeMap<String, Usd>,
    pub crashes: usize,
    dice: Rng,
    script: Box<dyn Fn(&Cue) -> Play>,
    checks: Checks,
    unsynced: Vec<(Moment, Event)>,
    running: BTreeMap<NodeId, Running>,
    commits: Vec<Vec<String>>,
    /// Edits that were made and are in no commit.
    unsaved: BTreeSet<String>,
    clock_ms: u64,
    opportunities: usize,
}

impl World {
    pub fn new(seed: u64, workflow: Workflow, script: impl Fn(&Cue) -> Play + 'static) -> World {
        World {
            workflow,
            faults: Faults::default(),
            crash_at: None,
            state: State::default(),
            journal: Vec::new(),
            files: Vec::new(),
            started: Vec::new(),
            billed: BTreeMap::new(),
            crashes: 0,
            dice: Rng::with_seed(seed),
            script: Box::new(script),
            checks: Checks::default(),
            unsynced: Vec::new(),
            running: BTreeMap::new(),
            commits: Vec::new(),
            unsaved: BTreeSet::new(),
            clock_ms: 0,
            opportunities: 0,
        }
    }

    /// Runs, resuming after each injected fault, until the run ends for a reason of its own.
    pub fn run(&mut self) -> Ending {
        for _ in 0..100_000 {
            match self.session() {
                Err(Crash) => self.crashes += 1,
                Ok(Ending::Halted(_)) => {}
                Ok(Ending::Failed { failure, .. }) if failure.message == "disk" => {}
                Ok(ending) => return ending,
            }
        }
        panic!("the run makes no progress");
    }

    /// `label: outcome` for each step that does work, in order.
    pub fn outcomes(&self) -> Vec<String> {
        let steps = self
            .state
            .nodes()
            .iter()
            .filter(|node| node.step_id().is_some() && node.children.is_empty());
        let word = |node: &Node| match (&node.outcome, node.exceeded) {
            (None, _) => "open",
            (Some(Outcome::Done), None) => "done",
            (Some(Outcome::Done), Some(_)) => "cut short",
            (Some(Outcome::Failed { .. }), _) => "failed",
            (Some(Outcome::Skipped { .. }), _) => "skipped",
        };
        steps.map(|node| format!("{}: {}", node.label, word(node))).collect()
    }

    fn session(&mut self) -> Result<Ending, Crash> {
        self.take_over();
        if self.state.ending() == Some(&Ending::Done) {
            return Ok(Ending::Done);
        }
        if **self.state.workflow() != self.workflow {
            self.record(Event::WorkflowLoaded(Arc::new(self.workflow.clone())));
        }
        let id = format!("session-{}", self.journal.len());
        self.record(Event::SessionStarted(Session {
            id,
            pid: 1,
            output_dir: Some("out".into()),
            ..Session::default()
        }));
        loop {
            let wake_ms = self.advance()?;
            if let Some(ending) = self.state.ending() {
                assert!(self.running.is_empty(), "the session ended with something still running");
                assert_eq!(
                    self.state.spend(self.state.root()).usd,
                    self.billed.values().copied().sum(),
                    "the ledger"
                );
                return Ok(ending.clone());
            }
            self.wait(wake_ms)?;
        }
    }

    /// As after a crash: only the journal's JSON, the files and each call's own record are left.
    fn take_over(&mut self) {
        let mut folded = State::default();
        self.checks = Checks::default();
        for (at, event) in &self.journal {
            let stored: Event =
                serde_json::from_str(&serde_json::to_string(event).unwrap()).unwrap();
            apply(&mut folded, *at, &stored).unwrap();
            self.checks.see(&folded, &stored);
        }
        assert!(
            !self.unsynced.is_empty() || folded == self.state,
            "the journal folds to another state"
        );
        crate::check_json_of(&folded);
        self.unsynced.clear();
        (self.clock_ms, self.state) = (folded.now().clock_ms, folded);
        for node in self.state.flights().map(|(node, _)| node.id).collect::<Vec<_>>() {
            if let Some(total) =
                self.running.get(&node).map(|lost| lost.spent).filter(|total| !total.usd.is_zero())
            {
                self.record(Event::Spent { node, total });
            }
            self.record(Event::ActionEnded { node, outcome: ActionOutcome::Lost });
        }
    }

    fn advance(&mut self) -> Result<Option<u64>, Crash> {
        let Ok(Settled { effects: orders, wake_ms }) = settle(self);
        assert!(wake_ms.is_none_or(|due| due > self.clock_ms), "the engine spins");
        self.may_crash()?;
        for (at, event) in std::mem::take(&mut self.unsynced) {
            if let Event::ActionEnded { node, .. } = event {
                self.running.remove(&node);
            }
            self.journal.push((at, event));
        }
        if self.state.ending().is_none() {
            self.may_crash()?;
        }
        for order in orders {
            match order {
                Effect::Start { node, action } => self.start(node, action),
                Effect::Cancel { node, .. } => {
                    self.running.get_mut(&node).expect("cancelled nothing").cancelled = true
                }
                _ => {}
            }
        }
        Ok(wake_ms)
    }

    fn start(&mut self, id: NodeId, action: Action) {
        let node = self.state.node(id);
        let extension = node.work.attempt.as_ref().map_or(0, |attempt| attempt.extensions);
        let cue = Cue {
            label: &node.label,
            is_rig: action == Action::Rig,
            failures: self.checks.failures(id),
            extension,
        };
        let mut play = (self.script)(&cue);
        let edit = match &action {
            Action::Rig => Some(format!("{} rig", node.label)),
            Action::Call(Turn::Fresh) => Some(node.label.clone()),
            Action::Call(Turn::Continue(earlier)) => {
                Some(format!("{} after {}", node.label, earlier.id))
            }
            Action::Call(Turn::Extend(_)) => Some(format!("{} extension {extension}", node.label)),
            Action::Deliver { .. } => Some(format!("{} outputs", node.label)),
            _ => None,
        };
        if let Action::Call(_) = action {
            self.checks.a_call_starts(&self.state, node, &self.billed);
        } else {
            play.reports.clear();
        }
        self.started.extend(edit.clone());
        if let Some(edit) = edit.filter(|_| !cue.is_rig || play.failure.is_none()) {
            self.unsaved.insert(edit.clone());
            self.files.push(edit);
        }
        let due_ms = self.clock_ms + if action.runs_programs() { 1000 } else { 0 };
        let running = Running { action, play, spent: Spend::default(), cancelled: false, due_ms };
        assert!(self.running.insert(id, running).is_none(), "two actions of one step at once");
    }

    /// Lets one thing happen.
    fn wait(&mut self, wake_ms: Option<u64>) -> Result<(), Crash> {
        if self.state.halt().is_none() && self.dice.f64() < self.faults.signal {
            self.record(Event::HaltRequested(Halt::Signal(2)));
            return Ok(());
        }
        let running = self.running.iter().map(|(&node, running)| (running.due_ms, node));
        let (due_ms, node) = first_due(running, wake_ms, &mut self.dice);
        self.clock_ms = self.clock_ms.max(due_ms);
        let event = node.map_or(Event::Tick, |node| self.progress(node));
        self.may_crash()?;
        self.record(event);
        Ok(())
    }

    fn progress(&mut self, node: NodeId) -> Event {
        let label = self.state.node(node).label.clone();
        let running = self.running.get_mut(&node).unwrap();
        if !running.play.reports.is_empty() && !running.cancelled {
            let usd = Usd::new(running.play.reports.remove(0));
            running.spent += Spend {
                tokens: Tokens { output: 100, ..Tokens::default() },
                peak_context: 100,
                ..Spend::reported(usd)
            };
            running.due_ms += if running.play.reports.is_empty() { 0 } else { 1000 };
            *self.billed.entry(label).or_default() += usd;
            return Event::Spent { node, total: running.spent };
        }
        // A program may reach its own end before the cancellation reaches it.
        let cut_off = running.cancelled && (!running.play.reports.is_empty() || self.dice.bool());
        let (action, play, spend) = (running.action.clone(), running.play.clone(), running.spent);
        let outcome = match action {
            Action::Call(_) => ActionOutcome::Called(Box::new(CallEnd {
                ending: if cut_off {
                    CallEnding::Cancelled
                } else {
                    play.failure.map_or(CallEnding::Success, CallEnding::Failed)
                },
                spend,
                conversation: Some(Conversation {
                    harness: "sim".into(),
                    id: label,
                    memo: Default::default(),
                }),
                context_exceeded: play.fills_context && !cut_off,
                exit: None,
                text: String::new(),
                result: None,
            })),
            _ if cut_off => ActionOutcome::Cancelled,
            Action::Rig => play.failure.map_or(
                ActionOutcome::Rigged { background: play.leaves_background },
                ActionOutcome::Failed,
            ),
            Action::Deliver { .. } => ActionOutcome::Delivered { files: 1 },
            // Resuming after this one has failed is resuming a failed step, which rightly changes the result.
            Action::Checkpoint(CheckpointKind::Error) => ActionOutcome::Checkpointed(self.commit()),
            _ if self.dice.f64() < self.faults.broken_disk => {
                ActionOutcome::Failed(Failure::fatal(FailureKind::Runtime, "disk"))
            }
            Action::Command
            | Action::Write
            | Action::Fork { .. }
            | Action::Seal
            | Action::Merge { .. }
            | Action::Apply(_)
            | Action::Resolve(_)
            | Action::Sentinels(_)
            | Action::Job(_) => panic!("{action:?} in a hank"),
            Action::Checkpoint(_) => ActionOutcome::Checkpointed(self.commit()),
            Action::Restore(to) => {
                self.commit();
                self.files = self.commits[to.commit.parse::<usize>().unwrap()].clone();
                ActionOutcome::Restored { rescued: None }
            }
            Action::Archive => ActionOutcome::Archived { moved: Vec::new(), unmoved: Vec::new() },
        };
        assert!(self.unsaved.iter().all(|edit| self.files.contains(edit)), "an edit was lost");
        Event::ActionEnded { node, outcome }
    }

    fn commit(&mut self) -> Checkpoint {
        self.unsaved.clear();
        self.commits.push(self.files.clone());
        Checkpoint {
            commit: (self.commits.len() - 1).to_string(),
            watched: self.state.watched().len(),
        }
    }

    fn record(&mut self, event: Event) {
        let at = Moment { wall_ms: 1, clock_ms: self.clock_ms };
        apply(&mut self.state, at, &event).unwrap();
        self.checks.see(&self.state, &event);
        self.unsynced.push((at, event));
    }

    fn may_crash(&mut self) -> Result<(), Crash> {
        self.opportunities += 1;
        let crashes =
            self.crash_at == Some(self.opportunities) || self.dice.f64() < self.faults.crash;
        if crashes { Err(Crash) } else { Ok(()) }
    }
}

impl Journal for World {
    type Error = std::convert::Infallible;

    fn state(&self) -> &State {
        &self.state
    }

    fn record_event(&mut self, event: Event) -> Result<(), Self::Error> {
        self.record(event);
        Ok(())
    }
}

/// When the next thing happens, and to which node unless it is the engine's wake-up. Of those that
/// are due together, any may come first.
pub fn first_due(
    running: impl Iterator<Item = (u64, NodeId)>,
    wake_ms: Option<u64>,
    dice: &mut Rng,
) -> (u64, Option<NodeId>) {
    let mut due: Vec<_> = running.map(|(ms, node)| (ms, Some(node))).collect();
    due.extend(wake_ms.map(|ms| (ms, None)));
    dice.shuffle(&mut due);
    due.into_iter().min_by_key(|(ms, _)| *ms).expect("the engine waits for nothing")
}
