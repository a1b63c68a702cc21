//! Models that watch a step's events, for Lanework.
//!
//! An event passes a `trigger`, is gathered into a batch (`gather`) and waits in a `queue`. For each
//! batch the `worker` renders the prompts (`script`), asks the model and writes its `outputs`.
//! Money, models and the journal belong to the [`Host`].

mod config;
mod gather;
mod history;
mod host;
mod load;
mod outputs;
mod queue;
mod script;
mod shape;
mod trigger;
mod watch;
mod worker;

use std::sync::Arc;

pub use host::{Host, Objection};
pub use load::{NotLoaded, Post, foresee};
pub use outputs::Places;
pub use watch::Watcher;

/// An envelope of Hankweave's: `{id, timestamp, type, data}`.
pub type Event = Arc<serde_json::Value>;

type Batch = Vec<Event>;

/// A rough count, for text that no provider has measured.
fn tokens_in(text: &str) -> u64 {
    text.len().div_ceil(4) as u64
}
