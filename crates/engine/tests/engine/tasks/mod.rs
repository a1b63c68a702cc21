//! A `tasks` step in a world with a toy repository, a crew of agents and a person.

mod books;
mod directed;
mod generate;
mod repo;
mod seeded;
mod world;

use std::sync::LazyLock;

use lanework_engine::tasks::{Terms, Ticket};
use lanework_workflow::Workflow;

use self::world::World;

static WORKFLOW: LazyLock<Workflow> = LazyLock::new(|| {
    crate::native::load(&["
name: shift
steps:
  - id: work
    tasks:
      from: board
      replan: true
      worker: { agent: Build. }
      senior: { agent: Build. }
      escalation: { agent: Build. }
      reviewer: { agent: Review. }
      security: { agent: Review. }
      scout: { agent: Reduce. }
"])
});

fn ticket(number: usize) -> Ticket {
    Ticket { id: format!("T{number}"), ..Ticket::default() }
}

/// Independent tickets from `T0` on, in a world where nothing goes wrong.
fn world(seed: u64, tickets: usize, lanes: u32) -> World {
    let terms = Terms { target: "main".into(), lanes, rounds: 3, ..Terms::default() };
    World::new(seed, WORKFLOW.clone(), terms, (0..tickets).map(ticket).collect())
}
