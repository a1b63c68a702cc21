//! The native workflow language.

mod ignored;
mod kills;
mod kinds;
mod limits;
mod merging;
mod outages;
mod questions;
mod readers;
mod settings;
mod steering;
mod values;
mod workspaces;

use lanework_testkit::{KILLED, Running, Signal, World};

fn flow(yaml: &str, stub: &str) -> World {
    let w = crate::world();
    w.workflow(yaml);
    w.stub(stub);
    w
}

fn kill(w: &World, running: Running) {
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.assert_nothing_survives();
}

/// The step of each call, for calls whose order is not fixed.
fn sorted_calls(w: &World) -> Vec<String> {
    let mut called = w.called();
    called.sort();
    called
}
