//! What every face shows of a run, as folds of its journal, and the ways that a face steers it.
//!
//! Text is given as it was written. Each face makes it inert in its own way.

mod control;
pub mod narration;
pub mod words;

pub use control::{Control, Controlled, control, refusal};
