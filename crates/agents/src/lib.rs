//! Drives coding agents for Lanework.

mod choice;
mod harness;

use std::sync::Arc;

pub use choice::Choice;
pub use harness::{
    Call, Continue, Ending, Harness, Host, Need, NotReady, Readiness, Reply, Report,
    TRANSCRIPT_FILE,
};

/// The harness for `choice`. A bad rehearsal script is refused here.
pub fn harness(choice: &Choice, _host: Host) -> Result<Arc<dyn Harness>, NotReady> {
    Err(NotReady::new(format!("`{choice}` has no adapter"), "choose another agent"))
}
