//! What a conversational sentinel remembers of its step.

use std::collections::VecDeque;
use std::io;

use lanework_api::Speaker;
use serde::{Deserialize, Serialize};

use crate::config::Trimming;
use crate::outputs::Target;
use crate::tokens_in;

#[derive(Serialize, Deserialize)]
struct Turn {
    user: String,
    assistant: String,
}

pub(crate) struct History {
    turns: VecDeque<Turn>,
    trimming: Trimming,
    file: Target,
}

impl History {
    /// Goes on from `file`, if an earlier attempt left one that can be read.
    pub fn open(file: Target, trimming: Trimming) -> History {
        let kept = file.read().ok().and_then(|json| serde_json::from_slice(&json).ok());
        let mut history = History { turns: kept.unwrap_or_default(), trimming, file };
        history.trim();
        history
    }

    pub fn messages(&self) -> impl Iterator<Item = (Speaker, String)> {
        self.turns.iter().flat_map(|Turn { user, assistant }| {
            [(Speaker::User, user.clone()), (Speaker::Assistant, assistant.clone())]
        })
    }

    pub fn add(&mut self, user: String, assistant: String) -> io::Result<()> {
        self.turns.push_back(Turn { user, assistant });
        self.trim();
        self.file.replace(&serde_json::to_string_pretty(&self.turns)?)
    }

    /// Whole turns go, so that what is left still begins with the user.
    fn trim(&mut self) {
        let tokens = |turn: &Turn| tokens_in(&turn.user) + tokens_in(&turn.assistant);
        while match self.trimming {
            Trimming::MaxTurns { max_turns } => self.turns.len() > max_turns,
            Trimming::MaxTokens { max_tokens } => {
                self.turns.iter().map(tokens).sum::<u64>() > max_tokens
            }
        } {
            self.turns.pop_front();
        }
    }
}
