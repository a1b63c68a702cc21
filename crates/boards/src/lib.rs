//! Backlog.md boards, LOOP.md and charters, for Lanework.
//!
//! A [`Board`] gives a [`Listing`] of its tasks, from which [`Board::select`] picks those that a run
//! takes. A [`LoopFile`] and a [`Charter`] hold the run's settings. What cannot be read is named in an
//! [`Error`] or a [`Problem`], never skipped, and an edit changes only the bytes that it must.

mod backlog;
mod error;
mod files;
pub mod gate;
mod loops;
mod path_set;
pub mod team;

pub use backlog::{Board, EditLock, Listing, Selection, Taken, Task, Wanted};
pub use error::{Error, Problem, Result};
pub use loops::{Charter, LoopFile, Selector, WaveRow, codex, draft, lint};
pub use path_set::PathSet;

/// The label of a task that no run takes until a person has looked at it.
pub const NEEDS_OWNER: &str = "needs-owner";
