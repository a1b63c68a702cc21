//! A sentinel that may stop its step, or have a person asked.

use lanework_types::text;
use lanework_workflow::template::{Expression, Template, value_of};
use serde_json::{Value, json};

use super::Worker;
use crate::Objection;
use crate::config::Then;

const MAX_WORDS_CHARS: usize = 2000;

impl Worker {
    pub(super) async fn act_on(&self, output: &Value) -> Result<(), String> {
        let Some(act) = &self.sentinel.design.settings.act else { return Ok(()) };
        let names = value_of(&json!({ "output": output }));
        let condition = Expression { source: act.condition.clone(), uses: Vec::new() };
        match condition.holds(names.clone()) {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err(error) => return Err(format!("its `act.if` cannot be evaluated: {error}")),
        }
        // A fault in its wording must not silence an objection.
        let said =
            act.say.clone().map(|source| Template { source, uses: Vec::new() }.render(names));
        let words = said.and_then(Result::ok).or_else(|| output.as_str().map(str::to_owned));
        self.object(&words.unwrap_or_else(|| output.to_string())).await;
        Ok(())
    }

    /// A step that was to be guarded does not quietly go on unguarded.
    pub(super) async fn object_to_giving_up(&self, why: &str) {
        self.object(&format!("it can no longer watch: {why}")).await;
    }

    pub(super) async fn own_up(&self) {
        if self.sentinel.design.settings.act.is_some() {
            self.post.host.missed(self.id()).await;
        }
    }

    async fn object(&self, words: &str) {
        if let Some(act) = &self.sentinel.design.settings.act {
            let words = text::excerpt(words.trim(), MAX_WORDS_CHARS).into_owned();
            self.post
                .host
                .object(self.id(), Objection { words, asks: act.then == Then::Ask })
                .await;
        }
    }
}
