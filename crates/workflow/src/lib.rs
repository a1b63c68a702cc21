//! Loads and checks Lanework workflows.

mod model;

pub use model::*;
