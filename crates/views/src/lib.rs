//! What every face shows of a run, as folds of its journal, and the ways that a face steers it.
//!
//! [`runs`] and [`Overview::read`] take the same time however long a run is. A [`RunView`] reads the
//! whole journal once, and has all the rest. Every answer is of bounded size.
//!
//! Text is given as it was written. Each face makes it inert in its own way.

mod control;
mod diff;
mod markdown;
pub mod narration;
mod overview;
mod runs;
mod view;
mod wire;
pub mod words;

pub use control::{Control, Controlled, control, refusal};
pub use overview::OverviewKeeper;
pub use runs::runs;
pub use view::RunView;
pub use wire::*;
