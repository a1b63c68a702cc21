//! Runs programs so that none of their descendants outlives them.
//!
//! A process that is killed cannot clean up, so the runtime does not start programs itself. Each
//! runs under a *keeper*: this same executable, started again in a session of its own and joined to
//! the runtime by a socket. The keeper adopts every orphan below it, so it always knows the whole
//! tree, and kills that tree when it is told to or when the socket closes. A keeper whose tree is
//! empty is used again, so a step costs one spawn.
//!
//! | What dies | What ends the tree |
//! |---|---|
//! | The program | Its keeper, on [`Child::finish`] or drop |
//! | The runtime | Each keeper, as its socket closes |
//! | A keeper | The runtime, which finds the tree by its session and by a mark in its environment |
//! | Both | The next runtime, by the same mark, in [`Supervisor::sweep`] |
//!
//! Adopting orphans and finding marks need Linux. Elsewhere only the program's process group is
//! reached.
//!
//! A program with a [`Sandbox`] gets a keeper of its own, inside it.

mod child;
mod command;
mod error;
mod heap;
mod keeper;
mod lease;
mod lines;
mod link;
mod mark;
mod os;
mod sandbox;
mod supervisor;
mod sweep;
mod table;
mod wire;

pub use child::{Child, Event, Lingering, Stop};
pub use command::{Command, find_program};
pub use error::Error;
pub use heap::Heap;
pub use keeper::run_as_keeper_if_asked;
pub use lines::LineEnd;
pub use sandbox::{Access, Reach, Sandbox};
pub use supervisor::Supervisor;
