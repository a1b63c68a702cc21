//! A stand-in for the dispatcher, the clock, the programs and the person, all driven by one seed.

mod programs;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use fastrand::Rng;
use lanework_engine::*;
use lanework_types::Usd;
use lanework_workflow::Workflow;

use self::programs::Running;
pub use self::programs::{Cue, Play};
use super::books::Books;
use super::disk::{Disk, Edit};

/// The chance of each fault at each opportunity.
#[derive(Clone, Copy, Default)]
pub struct Faults {
    pub crash: f64,
    pub halt: f64,
    pub broken_disk: f64,
    pub conflict: f64,
}

pub struct Crash;

pub type Pick = fn(&Action) -> bool;

pub struct World {
    pub workflow: Workflow,
    pub faults: Faults,
    /// The next action that this picks out fails.
    pub break_next: Option<Pick>,
    /// The runtime dies once it has begun the next action that this picks out.
    pub crash_during: Option<Pick>,
    pub attended: bool,
    pub waits: bool,
    pub state: State,
    pub disk: Disk,
    /// The runtime id of every program that was started.
    pub started: Vec<String>,
    /// What each step's template last came to.
    pub seen: BTreeMap<String, String>,
    /// The edit of each step's last program that succeeded.
    pub good_edits: BTreeMap<NodeId, Edit>,
    pub billed: BTreeMap<NodeId, Usd>,
    journal: Vec<(Moment, Event)>,
    books: Books,
    /// The fold of the stored journal, with its books and how many events it has.
    stored: (State, Books, usize),
    dice: Rng,
    script: Box<dyn Fn(&Cue) -> Play>,
    running: BTreeMap<NodeId, Running>,
    clock_ms: u64,
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl World {
    pub fn new(seed: u64, workflow: Workflow, script: impl Fn(&Cue) -> Play + 'static) -> World {
        World {
            workflow,
            faults: Faults::default(),
            break_next: None,
            crash_during: None,
            attended: true,
            waits: false,
            state: State::default(),
            disk: Disk::default(),
            started: Vec::new(),
            seen: BTreeMap::new(),
            good_edits: BTreeMap::new(),
            billed: BTreeMap::new(),
            journal: Vec::new(),
            books: Books::default(),
            stored: Default::default(),
            dice: Rng::with_seed(seed),
            script: Box::new(script),
            running: BTreeMap::new(),
            clock_ms: 0,
        }
    }

    /// Runs, resuming after each crash or halt, until a session ends for a reason of its own.
    pub fn run(&mut self) -> Ending {
        let ending = (0..10_000).find_map(|_| {
            self.session().ok().filter(|ending| !matches!(ending, Ending::Halted(_)))
        });
        ending.expect("the run makes no progress")
    }

    /// How each step stands, by runtime id.
    pub fn outcomes(&self) -> BTreeMap<&str, &'static str> {
        let word = |node: &Node| match &node.outcome {
            None => "open",
            Some(Outcome::Done) => "done",
            Some(Outcome::Failed { ignored: true, .. }) => "ignored",
            Some(Outcome::Failed { .. }) => "failed",
            Some(Outcome::Skipped { .. }) => "skipped",
        };
        let steps = self.state.nodes().iter().filter(|node| node.step_id().is_some());
        steps.map(|node| (node.label.as_str(), word(node))).collect()
    }

    /// The steps whose successful edits are in the workspace, in order of their ids.
    pub fn edited(&self) -> Vec<&str> {
        let files = self.disk.places.get(&None).into_iter().flat_map(|files| files.keys());
        let good = files.filter(|edit| self.good_edits.get(&edit.0) == Some(edit));
        let mut labels: Vec<_> = good.map(|edit| self.state.node(edit.0).label.as_str()).collect();
        labels.sort_unstable();
        labels
    }

    /// Gives each open question its first choice, as another process would between sessions.
    pub fn answer_all(&mut self) {
        self.questions().into_iter().for_each(|node| self.answer(node));
        self.sync();
    }

    pub fn session(&mut self) -> Result<Ending, Crash> {
        self.take_over();
        if self.state.ending() == Some(&Ending::Done) {
            return Ok(Ending::Done);
        }
        if **self.state.workflow() != self.workflow {
            self.record(Event::WorkflowLoaded(Arc::new(self.workflow.clone())));
        }
        let (attended, waits) = (self.attended, self.waits);
        self.record(Event::SessionStarted(Session {
            id: "session".into(),
            attended,
            waits,
            ..Session::default()
        }));
        for _ in 0..1_000_000 {
            let wake_ms = self.advance()?;
            if let Some(ending) = self.state.ending().cloned() {
                assert!(self.running.is_empty(), "the session ended with something still running");
                assert!(self.stored.0 == self.state, "the journal folds to another state");
                self.books.session_ended(self, &ending);
                return Ok(ending);
            }
            self.wait(wake_ms)?;
        }
        panic!("the session never ends");
    }

    /// As after a crash: only the journal's JSON, the files and each call's own record are left.
    fn take_over(&mut self) {
        crate::check_json_of(&self.stored.0);
        self.journal.truncate(self.stored.2);
        (self.state, self.books) = (self.stored.0.clone(), self.stored.1.clone());
        self.clock_ms = self.state.now().clock_ms;
        for node in self.state.flights().map(|(node, _)| node.id).collect::<Vec<_>>() {
            let spent = self.running.get(&node).map(|lost| lost.spent);
            if let Some(total) = spent.filter(|total| !total.usd.is_zero()) {
                self.record(Event::Spent { node, total });
            }
            self.record(Event::ActionEnded { node, outcome: ActionOutcome::Lost });
        }
    }

    fn advance(&mut self) -> Result<Option<u64>, Crash> {
        let Ok(Settled { effects: orders, wake_ms }) = settle(self);
        assert!(wake_ms.is_none_or(|due| due > self.clock_ms), "the engine spins");
        self.may_crash()?;
        self.sync();
        if self.state.ending().is_none() {
            self.may_crash()?;
        }
        for order in orders {
            match order {
                Effect::Start { node, action } => {
                    let dies = self.crash_during.take_if(|picks| picks(&action)).is_some();
                    self.start(node, action);
                    if dies {
                        return Err(Crash);
                    }
                }
                Effect::Cancel { node, .. } => {
                    self.running.get_mut(&node).expect("cancelled nothing").cancelled = true
                }
                _ => {}
            }
        }
        Ok(wake_ms)
    }

    fn sync(&mut self) {
        let (state, books, count) = &mut self.stored;
        for (at, event) in &self.journal[*count..] {
            let event: Event =
                serde_json::from_str(&serde_json::to_string(event).unwrap()).unwrap();
            apply(state, *at, &event).unwrap();
            books.see(state, &event);
            if let Event::ActionEnded { node, .. } = event {
                self.running.remove(&node);
            }
        }
        *count = self.journal.len();
    }

    /// Lets one thing happen.
    fn wait(&mut self, wake_ms: Option<u64>) -> Result<(), Crash> {
        if self.dice.f64() < self.faults.halt {
            let halt = self.dice.choice([Halt::Drain, Halt::Pause, Halt::Stop, Halt::Signal(2)]);
            self.record(Event::HaltRequested(halt.unwrap()));
            return Ok(());
        }
        let is_idle = self.running.is_empty() && wake_ms.is_none();
        if self.waits
            && (is_idle || self.dice.f64() < 0.2)
            && let Some(node) = self.dice.choice(self.questions())
        {
            self.answer(node);
            return Ok(());
        }
        let running = self.running.iter().map(|(&node, running)| (running.due_ms, node));
        let (due_ms, node) = crate::world::first_due(running, wake_ms, &mut self.dice);
        self.clock_ms = self.clock_ms.max(due_ms);
        let event = node.map_or(Event::Tick, |node| self.progress(node));
        self.may_crash()?;
        self.record(event);
        Ok(())
    }

    fn questions(&self) -> Vec<NodeId> {
        self.state
            .open_nodes()
            .filter(|node| node.open_question().is_some())
            .map(|node| node.id)
            .collect()
    }

    fn answer(&mut self, node: NodeId) {
        let choices = &self.state.node(node).open_question().unwrap().choices;
        let answer = choices.first().map_or("anything", String::as_str).into();
        self.record(Event::Answered { node, answer, by_default: false });
    }

    fn record(&mut self, event: Event) {
        let at = Moment { wall_ms: 1, clock_ms: self.clock_ms };
        apply(&mut self.state, at, &event).unwrap();
        self.books.see(&self.state, &event);
        self.journal.push((at, event));
    }

    fn may_crash(&mut self) -> Result<(), Crash> {
        if self.dice.f64() < self.faults.crash { Err(Crash) } else { Ok(()) }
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
