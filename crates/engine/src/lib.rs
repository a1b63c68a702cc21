//! Lanework's control loop, with no I/O, clock or async.
//!
//! [`apply`] folds a fact into the [`State`]; [`decide`] says what should happen next. A dispatcher
//! journals each [`Effect`] as an [`Event`], carries it out and journals its outcome. `apply` only
//! takes note and never decides, so a journal means the same to every later release.

mod action;
mod apply;
mod budget;
mod decide;
mod event;
mod history;
mod holds;
mod node;
mod posting;
mod scope;
mod sentinels;
mod settle;
mod state;
mod steering;
pub mod tasks;

pub use action::{
    Action, ActionOutcome, CallEnd, CallEnding, Change, Checkpoint, CheckpointKind, CommandEnd,
    Conflict, Turn, Unmoved,
};
pub use apply::{Inconsistent, apply};
pub use budget::{Exceeded, Limits, Overrun};
pub use decide::{Effect, decide};
pub use event::{
    Cancel, Ending, Event, Halt, LoopEnd, Moment, Outcome, Question, Session, Verdict,
};
pub use history::{Cut, Deed, PutBack, Rewind, Side, Trace, Uncuttable};
pub use node::{Asking, Attempt, Flight, Node, NodeId, NodeKind, PrivateCopy, Work};
pub use posting::{Delay, FlightId, Post, Unsettled};
pub use sentinels::{SentinelAction, SentinelFact, Sentinels};
pub use settle::{Journal, Settled, settle};
pub use state::State;
pub use steering::{Dismissal, Errand, Order};

/// For a map whose keys JSON cannot have.
type Pairs = serde_with::As<serde_with::Seq<(serde_with::Same, serde_with::Same)>>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
