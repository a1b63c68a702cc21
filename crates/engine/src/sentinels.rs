//! What the engine knows of a step's sentinels: whether they run, what they cost and what they
//! object to. Their events, queues and files are the runtime's.

use std::collections::BTreeMap;

use lanework_types::Spend;
use serde::{Deserialize, Serialize};

use crate::Node;

/// Stored in journals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SentinelAction {
    Load,
    /// Waits until they have dealt with every event so far.
    Drain,
    /// The same, and then ends them.
    Unload,
}

/// Stored in journals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SentinelFact {
    /// It is about to call `model`. If it never reports, it is charged the `estimate`.
    Calling {
        model: String,
        estimate: Spend,
    },
    Paid(Spend),
    /// It had work to do, but a halt or an empty budget allowed no call.
    Refused,
    /// It failed on a batch of events, or dropped one.
    Missed,
    /// The step is to fail with these words, or if it `asks`, to wait for a person.
    Objected {
        words: String,
        asks: bool,
    },
    /// A person has let the step go on.
    Overruled,
}

/// A step's sentinels, together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sentinels {
    /// The model and the estimate of each call that is under way, by sentinel.
    pub calls: BTreeMap<String, (String, Spend)>,
    pub(crate) stage: Stage,
    /// How many of their questions are over.
    pub(crate) overruled: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    #[default]
    Unloaded,
    Watching,
    /// They have seen all that the agent has done.
    Drained,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Objection {
    pub(crate) sentinel: String,
    pub(crate) words: String,
    pub(crate) asks: bool,
}

impl Sentinels {
    /// The agent is about to give them more to see.
    pub(crate) fn wake(&mut self) {
        if self.stage == Stage::Drained {
            self.stage = Stage::Watching;
        }
    }
}

impl Node {
    /// Addresses an answer to its present question, and to no later one.
    pub fn question_number(&self) -> u32 {
        self.work.attempts + self.work.sentinels.overruled
    }
}
