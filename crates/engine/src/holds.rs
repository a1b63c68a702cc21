//! Accounts that are at a usage limit, and the model that a step is on.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use lanework_workflow::Casting;
use serde::{Deserialize, Serialize};

use crate::{Node, State};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Hold {
    /// Milliseconds since the Unix epoch, since a limit lifts whether or not the run is live.
    pub(crate) until_ms: i64,
    pub(crate) since_ms: i64,
    /// The models that met it. It may be theirs alone, so a fallback on another is still tried.
    pub(crate) models: BTreeSet<String>,
}

impl State {
    /// The model that the next call of `node` is on, or that its running call is.
    pub fn casting<'a>(&'a self, node: &'a Node) -> Option<Casting<'a>> {
        let rung = node.work.attempt.as_ref().map_or(0, |attempt| attempt.rung);
        let agent = self.step(node)?.agent()?;
        agent.castings().nth(rung).or_else(|| agent.castings().next())
    }

    /// When the limit lifts that keeps `node` from calling on this rung of its models.
    pub(crate) fn held_until_ms(&self, node: &Node, rung: usize) -> Option<i64> {
        const MAX_SPREAD_MS: u64 = 15_000;
        let casting = self.step(node)?.agent()?.castings().nth(rung)?;
        let hold = self.holds.get(&casting.account())?;
        let spread_ms = hold.until_ms.abs_diff(hold.since_ms).min(4 * MAX_SPREAD_MS);
        let until_ms = hold.until_ms.saturating_add_unsigned(self.jitter_ms(node, spread_ms));
        let applies = rung == 0 || hold.models.contains(&casting.model.id);
        (applies && until_ms > self.now.wall_ms).then_some(until_ms)
    }

    /// Up to a quarter of `wait_ms`, so that steps which failed together do not come back together.
    pub(crate) fn jitter_ms(&self, node: &Node, wait_ms: u64) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.session.run, node.id, node.work.calls_started).hash(&mut hasher);
        hasher.finish() % (wait_ms / 4 + 1)
    }
}
