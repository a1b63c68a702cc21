//! Drives coding agents for Lanework.
//!
//! One [`Harness`] trait, and an adapter for each kind of agent. An adapter turns one prompt into
//! one [`Reply`], and knows nothing of retries, budgets or scheduling. Whatever the agent does, its
//! output is bounded, credentials are removed from it, and none of its processes outlives the call.

pub mod bounds;
mod choice;
pub mod classify;
mod claude;
mod cli;
mod codex;
pub mod drive;
pub mod environment;
mod exec;
pub mod files;
mod gemini;
mod harness;
pub mod limit;
mod redact;
pub mod rehearsal;
pub mod spend;
pub mod typed;

use std::sync::Arc;

pub use choice::Choice;
pub use claude::{Take, read_claude_log};
pub use cli::line;
pub use exec::{history, invocation::Invocation};
pub use harness::{
    Asks, Call, Continue, Ending, Harness, Host, Need, NotReady, Progress, Readiness, Reply,
    Report, TRANSCRIPT_FILE,
};
pub use redact::{REDACTED, Redactor, is_credential, secrets_in};

/// The harness for `choice`. A bad rehearsal script or `exec:` command is refused here.
pub fn harness(choice: &Choice, host: Host) -> Result<Arc<dyn Harness>, NotReady> {
    Ok(match choice {
        Choice::Claude => Arc::new(claude::Claude { host }),
        Choice::Codex => Arc::new(codex::Codex { host }),
        Choice::Gemini => Arc::new(gemini::Gemini { host }),
        Choice::Exec(command) => Arc::new(exec::Exec::new(command, host)?),
        Choice::Api | Choice::Acp(_) | Choice::Replay(_) => {
            return Err(NotReady::new(
                format!("`{choice}` is not driven from this crate"),
                "use the runtime's `harness`",
            ));
        }
        Choice::Rehearse(script) => Arc::new(rehearsal::Rehearsal::new(script, host)?),
    })
}
