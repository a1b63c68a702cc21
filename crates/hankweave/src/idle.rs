//! Why a hank waits for a command.

use lanework_engine::{Ending, State};

use crate::shapes::{Object, object};

/// What last happened in the current run.
#[derive(Clone, Copy, Default)]
pub(crate) enum Lull {
    #[default]
    Startup,
    CodonEnded,
    RolledBack,
}

impl Lull {
    /// The data of `server.idle`.
    pub fn announced(self, state: &State) -> Object {
        let (reason, news) = match (state.ending(), self) {
            (Some(Ending::Done), _) => ("all-codons-completed", "All codons have finished".into()),
            (Some(Ending::Failed { step, .. }), _) => ("codon-completed", format!("{step} failed")),
            (Some(Ending::OutOfBudget(limit)), _) => ("codon-completed", state.describe(limit)),
            (_, Lull::Startup) => ("startup", "Nothing starts by itself".into()),
            (_, Lull::CodonEnded) => ("codon-completed", "The codon has ended".into()),
            (_, Lull::RolledBack) => ("rollback-completed", "The rollback is complete".into()),
        };
        object! { "reason": reason, "message": format!("{news}; waiting for a command") }
    }
}
