//! The engine against a simulated world: hand-written cases, and seeded ones with faults.

mod budgets;
mod build;
mod checks;
mod generate;
mod native;
mod posting;
mod recovery;
mod seeded;
mod steps;
mod tasks;
mod world;

use lanework_engine::State;

/// A look at a long run goes on from a state's JSON. One state in four is checked, as that is slow.
fn check_json_of(state: &State) {
    if state.nodes().len() % 4 == 3 {
        let read: State = serde_json::from_str(&serde_json::to_string(state).unwrap()).unwrap();
        assert!(read == *state, "its JSON is of another state");
    }
}
