//! Recordings of runs, and offline tests made from them, for Lanework.
//!
//! [`record`] reads a run's journal and commits, and writes a rehearsal script and a case.
//! A [`Suite`] plays cases, each with the real binary in a scratch folder. [`estimate`] gives a range
//! for a workflow's cost. None of them changes a run, and nothing here prints.

mod estimate;
mod files;
mod path;
mod record;
mod test;

pub use estimate::{Estimate, LeftOut, Range, StepEstimate, estimate};
pub use record::{Recorded, record};
pub use test::{CaseError, CaseResult, Miss, Suite};
