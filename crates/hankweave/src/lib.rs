//! A Lanework run as Hankweave's users expect to see it.
//!
//! `translate` turns journal records into Hankweave's events and keeps the `history` behind its
//! state file, with no I/O or clock. [`Mirror`] puts both on disk. Nothing here is read back to
//! make a decision, so any of the files may be deleted and is rebuilt from the journal.
//!
//! A session is what Hankweave calls a run, and each attempt at a step is a codon record. Paths in
//! events and records are relative to the run's folder, which may be moved.
//!
//! A [`Socket`] sends the events to clients, and says what their commands mean.

mod event;
mod files;
mod history;
mod idle;
mod marks;
mod mirror;
mod plan;
mod shapes;
mod socket;
#[cfg(test)]
mod tests;
mod translate;

pub use files::Diet;
pub use files::port_of;
pub use mirror::Mirror;
pub use socket::{Intent, Job, Listener, Request, Socket, watch_events};
pub use translate::for_sentinels;
