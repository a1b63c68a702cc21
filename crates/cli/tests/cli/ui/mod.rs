//! `ui` as an HTTP client sees it, and `report`. The browser's view is tested in `crates/server/web`.

mod client;
mod described;
mod events;
mod guard;
mod report;
mod starting;
mod steering;

use lanework_testkit::World;

use crate::world;

/// A world whose run has drafted, and exited on the question `ship`.
fn waiting() -> World {
    let w = world();
    w.workflow(
        "steps:
          - { id: draft, agent: Draft it. }
          - { id: ship, ask: Land it?, choices: [land, hold] }
          - { id: announce, agent: Announce it. }",
    );
    w.stub("spend 0.25; echo $step > $step.txt; echo finished $step");
    w.start("").exits(3);
    w
}
