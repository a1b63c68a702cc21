//! Calls that are put off, held or moved to another model.

use super::Inconsistent;
use crate::{Ending, Halt, NodeId, State, Turn};

impl State {
    pub(super) fn defer_call(
        &mut self,
        id: NodeId,
        account: &str,
        model: &str,
        until_ms: Option<i64>,
    ) -> Result<(), Inconsistent> {
        let attempt = self.attempt_mut(id)?;
        attempt.latest = None;
        attempt.deferrals += 1;
        let begun = attempt.conversation.clone().filter(|_| attempt.has_said_something);
        attempt.again = match attempt.last_turn.clone() {
            Some(Turn::Fresh | Turn::Continue(_)) => begun.map(Turn::GoOn),
            other => other,
        };
        let Some(until_ms) = until_ms else {
            attempt.down.insert(attempt.rung);
            return Ok(());
        };
        let now_ms = self.now.wall_ms;
        let hold = self.holds.entry(account.to_owned()).or_default();
        if hold.until_ms <= now_ms {
            hold.models.clear();
        }
        (hold.since_ms, hold.until_ms) = (now_ms, hold.until_ms.max(until_ms));
        hold.models.insert(model.to_owned());
        Ok(())
    }

    pub(super) fn fall_back(&mut self, id: NodeId, rung: usize) -> Result<(), Inconsistent> {
        let attempt = self.attempt_mut(id)?;
        (attempt.rung, attempt.again, attempt.conversation) = (rung, None, None);
        (attempt.has_said_something, attempt.repairs) = (false, 0);
        Ok(())
    }

    /// Whoever stops a run by hand may do so to change accounts, so its limits are then tried afresh.
    pub(super) fn lift_holds_after(&mut self, ending: &Ending) {
        if *ending == Ending::Halted(Halt::Stop) {
            self.holds.clear();
        }
    }
}
