//! A stand-in for the dispatcher and the clock. An action takes effect at one moment and is reported
//! at a later one, so news can be stale, and a crash can fall between the two.

mod crew;
mod jobs;
mod person;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use lanework_engine::tasks::{Job, Shift, Terms, Ticket};
use lanework_engine::*;
use lanework_types::{Failure, FailureKind};
use lanework_workflow::Workflow;

use super::books::Books;
use super::repo::{Change, Commit, Repo};

/// The chance of each kind of trouble at each opportunity.
#[derive(Clone, Copy, Default)]
pub struct Odds {
    pub crash: f64,
    pub halt: f64,
    pub job_fault: f64,
    /// A gate is red by chance, or CI is red.
    pub flake: f64,
    /// An agent or its work is wanting.
    pub blunder: f64,
    /// A change gets in the way of others.
    pub friction: f64,
    /// The person commits, or edits the checkout or the board.
    pub meddling: f64,
    pub replan: f64,
}

pub struct Crash;

pub type Pick = fn(&Action) -> bool;

struct Running {
    action: Action,
    due_ms: u64,
    cancelled: bool,
    outcome: Option<ActionOutcome>,
}

pub struct World {
    pub workflow: Workflow,
    pub terms: Terms,
    pub board: Vec<Ticket>,
    pub odds: Odds,
    pub waits: bool,
    /// The runtime dies just after the next action that this picks out has taken effect.
    pub crash_after: Option<Pick>,
    /// What each task's next builders make. Then it is up to the odds.
    pub script: BTreeMap<String, Vec<Change>>,
    pub is_checkout_in_the_way: bool,
    pub state: State,
    pub repo: Repo,
    pub books: Books,
    pub dice: Rng,
    /// Whose each folder is, and the change in it.
    lanes: BTreeMap<u32, (NodeId, Option<usize>)>,
    pinned: BTreeSet<usize>,
    ci: BTreeMap<Commit, (u64, bool)>,
    unsynced: Vec<(Moment, Event)>,
    /// The fold of the journal's JSON.
    stored: State,
    running: BTreeMap<NodeId, Running>,
    clock_ms: u64,
}

impl World {
    pub fn new(seed: u64, workflow: Workflow, terms: Terms, board: Vec<Ticket>) -> World {
        World {
            workflow,
            terms,
            board,
            odds: Odds::default(),
            waits: false,
            crash_after: None,
            script: BTreeMap::new(),
            is_checkout_in_the_way: false,
            state: State::default(),
            repo: Repo::new(),
            books: Books::default(),
            dice: Rng::with_seed(seed),
            lanes: BTreeMap::new(),
            pinned: BTreeSet::new(),
            ci: BTreeMap::new(),
            unsynced: Vec::new(),
            stored: State::default(),
            running: BTreeMap::new(),
            clock_ms: 0,
        }
    }

    pub fn shift(&self) -> &Shift {
        self.state.shifts().next().unwrap().1
    }

    /// Resumes after each crash until a session ends.
    pub fn run(&mut self) -> Ending {
        (0..1_000).find_map(|_| self.session().ok()).expect("the run makes no progress")
    }

    pub fn session(&mut self) -> Result<Ending, Crash> {
        if self.state.ending() == Some(&Ending::Done) {
            return Ok(Ending::Done);
        }
        if **self.state.workflow() != self.workflow {
            self.record(Event::WorkflowLoaded(Arc::new(self.workflow.clone())));
        }
        let (id, waits) = ("session".into(), self.waits);
        self.record(Event::SessionStarted(Session { id, waits, ..Session::default() }));
        for _ in 0..5_000 + 500 * self.board.len() {
            match self.advance() {
                Ok(None) => {}
                Ok(Some(ending)) => return Ok(ending),
                Err(Crash) => {
                    self.take_over();
                    return Err(Crash);
                }
            }
        }
        panic!("the session never ends");
    }

    /// Only the journal's JSON is left, and whatever the actions in flight had done.
    fn take_over(&mut self) {
        self.unsynced.clear();
        crate::check_json_of(&self.stored);
        self.state = self.stored.clone();
        self.running.clear();
        for node in self.state.flights().map(|(node, _)| node.id).collect::<Vec<_>>() {
            self.record(Event::ActionEnded { node, outcome: ActionOutcome::Lost });
        }
        self.sync();
    }

    fn advance(&mut self) -> Result<Option<Ending>, Crash> {
        let Ok(Settled { effects, wake_ms }) = settle(self);
        assert!(wake_ms.is_none_or(|due| due > self.state.now().clock_ms), "the engine spins");
        self.may_crash()?;
        self.sync();
        if let Some(ending) = self.state.ending().cloned() {
            assert!(self.running.is_empty(), "the session ended with something still running");
            assert!(self.stored == self.state, "the journal folds to another state");
            return Ok(Some(ending));
        }
        for effect in effects {
            match effect {
                Effect::Start { node, action } => {
                    let due_ms = self.clock_ms + self.duration_ms(&action);
                    let running = Running { action, due_ms, cancelled: false, outcome: None };
                    assert!(self.running.insert(node, running).is_none(), "two actions at once");
                }
                Effect::Cancel { node, .. } => {
                    let running = self.running.get_mut(&node).expect("cancelled nothing");
                    (running.cancelled, running.due_ms) = (true, self.clock_ms);
                }
                _ => {}
            }
        }
        self.may_crash()?;
        self.wait(wake_ms).map(|()| None)
    }

    fn sync(&mut self) {
        for (at, event) in self.unsynced.drain(..) {
            let event = serde_json::from_str(&serde_json::to_string(&event).unwrap()).unwrap();
            self.books.see(&self.stored, &self.repo, at, &event);
            apply(&mut self.stored, at, &event).unwrap();
            self.books.check_lanes(&self.stored);
        }
    }

    /// Lets one thing happen.
    fn wait(&mut self, wake_ms: Option<u64>) -> Result<(), Crash> {
        let is_asking = self.waits && !self.questions().is_empty();
        let is_idle = self.running.is_empty() && wake_ms.is_none();
        assert!(is_asking || !is_idle, "the engine hangs");
        if self.chance(self.odds.meddling) {
            self.meddle();
        }
        if self.chance(self.odds.halt) {
            let halt = self.dice.choice([Halt::Drain, Halt::Pause, Halt::Stop, Halt::Signal(2)]);
            self.record(Event::HaltRequested(halt.unwrap()));
            return Ok(());
        }
        if is_asking && (is_idle || self.chance(0.1)) {
            self.books.reach("a live answer");
            self.answer(self.questions()[0]);
            return Ok(());
        }
        let running = self.running.iter().map(|(&node, running)| (running.due_ms, node));
        let (due_ms, node) = crate::world::first_due(running, wake_ms, &mut self.dice);
        self.clock_ms = self.clock_ms.max(due_ms);
        let Some((node, mut running)) = node.and_then(|node| self.running.remove_entry(&node))
        else {
            self.record(Event::Tick);
            return Ok(());
        };
        if let Some(outcome) = running.outcome {
            self.record(Event::ActionEnded { node, outcome });
            return Ok(());
        }
        running.outcome = Some(self.perform(node, &running));
        let is_survey = running.action == Action::Job(Job::Survey);
        running.due_ms += self.dice.u64(0..3) * if is_survey { 6_000 } else { 400 };
        let dies = self.crash_after.take_if(|picks| picks(&running.action)).is_some();
        // A landing is where a crash hurts most.
        let is_landing = matches!(running.action, Action::Job(Job::Land { .. }));
        self.running.insert(node, running);
        if dies || (is_landing && self.chance(10.0 * self.odds.crash)) {
            Err(Crash)
        } else {
            Ok(())
        }
    }

    fn perform(&mut self, node: NodeId, running: &Running) -> ActionOutcome {
        // A program may reach its own end before the cancellation reaches it.
        let is_cut_off = running.cancelled && self.chance(0.8);
        let job = match &running.action {
            Action::Call(_) => return self.call(node, is_cut_off),
            Action::Job(job) => job,
            other => panic!("{other:?} has no place in a shift"),
        };
        let failure = match self.chance(self.odds.job_fault) {
            _ if is_cut_off => ActionOutcome::Cancelled,
            true => ActionOutcome::Failed(Failure::fatal(FailureKind::Runtime, "disk")),
            false => return ActionOutcome::Job(Box::new(self.job(node, job))),
        };
        if self.dice.bool() {
            self.job(node, job);
        }
        failure
    }

    fn duration_ms(&mut self, action: &Action) -> u64 {
        match action {
            Action::Call(_) if self.chance(self.odds.blunder / 4.0) => 200_000,
            Action::Call(_) => self.dice.u64(1..6) * 2_000,
            Action::Job(Job::Gate { .. }) => self.dice.u64(1..8) * 1_000,
            _ => self.dice.u64(1..3) * 200,
        }
    }

    fn record(&mut self, event: Event) {
        let at = Moment { wall_ms: self.clock_ms as i64, clock_ms: self.clock_ms };
        apply(&mut self.state, at, &event).unwrap_or_else(|why| panic!("{why}: {event:?}"));
        self.unsynced.push((at, event));
    }

    fn chance(&mut self, odds: f64) -> bool {
        self.dice.f64() < odds
    }

    fn may_crash(&mut self) -> Result<(), Crash> {
        if self.chance(self.odds.crash) { Err(Crash) } else { Ok(()) }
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
