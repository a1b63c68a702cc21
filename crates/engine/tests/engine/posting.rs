//! Calls that workers carry out: whose time and whose spend they are.

use std::convert::Infallible;
use std::sync::Arc;

use lanework_engine::*;
use lanework_types::{Spend, Usd};
use lanework_workflow::Budget;

use crate::build::{Tune, agent, workflow};

const CALL: NodeId = NodeId(1);

#[derive(Default)]
struct Run {
    state: State,
    clock_ms: u64,
}

impl Journal for Run {
    type Error = Infallible;

    fn state(&self) -> &State {
        &self.state
    }

    fn record_event(&mut self, event: Event) -> Result<(), Infallible> {
        apply(&mut self.state, Moment { wall_ms: 0, clock_ms: self.clock_ms }, &event).unwrap();
        Ok(())
    }
}

impl Run {
    /// With its one step's call in flight, which may take ten seconds.
    fn calling() -> Run {
        let step = agent("a")
            .with(|it| (it.budget.max_time_ms, it.timeout_ms) = (Some(10_000), Some(10_000)));
        let mut run = Run::default();
        run.tell(Event::WorkflowLoaded(Arc::new(workflow(Budget::default(), vec![step]))));
        run.tell(Event::SessionStarted(Session { id: "one".into(), ..Session::default() }));
        while !matches!(run.flight().action, Action::Call(_)) {
            let outcome =
                ActionOutcome::Checkpointed(Checkpoint { commit: "c".into(), watched: 1 });
            run.tell(Event::ActionEnded { node: CALL, outcome });
        }
        run
    }

    fn tell(&mut self, event: Event) {
        let Ok(()) = self.record_event(event);
        if !self.state.session().id.is_empty() {
            let Ok(_) = settle(self);
        }
    }

    fn post(&mut self, at_s: u64, lease: Option<&str>) {
        self.clock_ms = at_s * 1_000;
        let taken = |lease: &str| Post::Taken { worker: "w".into(), lease: lease.into() };
        self.tell(Event::Posted { node: CALL, post: lease.map_or(Post::Queued(None), taken) });
    }

    fn is_cut_off_at(&mut self, at_s: u64) -> bool {
        self.clock_ms = at_s * 1_000;
        self.tell(Event::Tick);
        self.flight().cancel.is_some()
    }

    fn flight(&self) -> &Flight {
        self.state.node(CALL).work.flight.as_ref().unwrap()
    }

    fn dollars(&self) -> [f64; 3] {
        let (state, root) = (&self.state, self.state.root());
        [root.usd(), state.spend(root).usd, state.spend_by_model()["m"].usd].map(Usd::dollars)
    }
}

fn spend(dollars: f64) -> Spend {
    Spend::reported(Usd::new(dollars))
}

#[test]
fn a_wait_for_a_worker_is_not_the_agents_time() {
    let mut run = Run::calling();
    run.post(0, None);
    assert!(!run.is_cut_off_at(100));
    run.post(100, Some("first"));
    run.post(106, None);
    assert!(!run.is_cut_off_at(500));
    run.post(500, Some("second"));
    assert!(!run.is_cut_off_at(503));
    assert!(run.is_cut_off_at(504));
}

#[test]
fn every_lease_is_charged_once_however_often_and_late_it_reports() {
    let mut run = Run::calling();
    let flight = run.state.node(CALL).flight_id();
    let late = |lease: &str, dollars| Event::SpentLate {
        flight,
        lease: lease.into(),
        total: spend(dollars),
    };
    run.post(0, Some("first"));
    run.tell(Event::Spent { node: CALL, total: spend(1.0) });
    run.post(1, Some("second"));
    run.tell(Event::Spent { node: CALL, total: spend(0.25) });
    assert_eq!(run.dollars(), [1.25; 3]);

    [1.5, 1.5, 0.5].into_iter().for_each(|total| run.tell(late("first", total)));
    run.tell(late("unseen", 2.0));
    assert_eq!(run.dollars(), [3.75; 3]);

    run.tell(Event::ActionEnded { node: CALL, outcome: ActionOutcome::Lost });
    run.tell(late("second", 0.5));
    assert_eq!(run.dollars(), [4.0; 3]);
}
