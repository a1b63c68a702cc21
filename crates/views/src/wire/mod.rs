//! What the faces are given. Its JSON is a promise to users' scripts: fields are added, never changed.
//!
//! Times are milliseconds since the Unix epoch. A `node` is a step's run, a round or a task, and 0 is the run.

mod charts;
mod common;
mod overview;
mod steps;
mod tasks;

pub use charts::*;
pub use common::*;
pub use overview::*;
pub use steps::*;
pub use tasks::*;
