//! Asking the model, and paying for it.

use std::time::Duration;

use lanework_api::{Question, Speaker};
use lanework_types::{Failure, FailureKind, Spend, Tokens};
use serde_json::Value;

use super::{Trouble, Worker};
use crate::history::History;
use crate::tokens_in;

/// A step waits for its sentinels, so none may wait for ever.
const PATIENCE: Duration = Duration::from_secs(300);
const FIRST_WAIT_MS: u64 = 1000;
const MAX_WAIT_MS: u64 = 60_000;
const TYPICAL_OUTPUT_TOKENS: u32 = 500;

impl Worker {
    /// The output, and what all the tries at it cost.
    pub(super) async fn consult(
        &mut self,
        system: Option<String>,
        user: String,
    ) -> Result<(Value, Spend), Trouble> {
        let earlier = self.sentinel.history.iter().flat_map(History::messages);
        let messages: Vec<_> = earlier.chain([(Speaker::User, user)]).collect();
        let (mut total, mut retries) = (Spend::default(), 0);
        loop {
            let (spend, outcome) =
                self.call(self.question(system.clone(), messages.clone())).await?;
            total += spend;
            let failure = match outcome {
                Ok(output) => return Ok((output, total)),
                Err(failure) => failure,
            };
            if !failure.retriable || retries == self.sentinel.design.config.llm_params.max_retries {
                // The next batch may be smaller.
                let retriable = failure.retriable || failure.kind == FailureKind::Context;
                return Err(Trouble::Call { message: failure.message, retriable });
            }
            let wait_ms =
                failure.retry_after_ms.unwrap_or(FIRST_WAIT_MS << retries).min(MAX_WAIT_MS);
            tokio::time::sleep(Duration::from_millis(wait_ms + fastrand::u64(..=wait_ms / 4)))
                .await;
            retries += 1;
        }
    }

    pub(super) async fn pay(&mut self, spend: Spend) {
        // Until the host has heard, a stop must still find the debt.
        self.owed = Some(spend);
        self.post.host.paid(self.id(), spend).await;
        self.owed = None;
        self.spend += spend;
    }

    fn question(&self, system: Option<String>, messages: Vec<(Speaker, String)>) -> Question {
        let design = &self.sentinel.design;
        Question {
            model: design.model.clone(),
            system,
            messages,
            temperature: Some(design.config.llm_params.temperature),
            max_output_tokens: Some(design.config.llm_params.max_output_tokens),
            schema: design.shape.as_ref().map(|shape| shape.schema.clone()),
        }
    }

    async fn call(
        &mut self,
        question: Question,
    ) -> Result<(Spend, Result<Value, Failure>), Trouble> {
        let (host, estimate) = (self.post.host.clone(), estimate(&question));
        // A stop may come between the host's yes and our hearing it, when nothing has been spent.
        self.owed = Some(Spend::default());
        if !host.permit(self.id(), &question.model, estimate).await {
            self.owed = None;
            return Err(Trouble::Refused);
        }
        self.owed = Some(estimate);
        self.calls += 1;
        let (spend, said) = match tokio::time::timeout(PATIENCE, host.ask(question)).await {
            Ok(answer) => (answer.spend, answer.outcome),
            Err(_) => {
                let message = format!("the model gave no answer in {} s", PATIENCE.as_secs());
                (estimate, Err(Failure::retriable(FailureKind::Timeout, message)))
            }
        };
        self.pay(spend).await;
        let unusable = |why| Failure::retriable(FailureKind::Result, why);
        let output = said.and_then(|said| match &self.sentinel.design.shape {
            Some(shape) => shape.accept(said.json).map_err(unusable),
            None => Ok(said.text.into()),
        });
        Ok((spend, output))
    }
}

/// What a call that never reports is charged: its prompt, and a typical answer.
fn estimate(question: &Question) -> Spend {
    let texts = question.system.iter().chain(question.messages.iter().map(|(_, text)| text));
    let output = question.max_output_tokens.unwrap_or(u32::MAX).min(TYPICAL_OUTPUT_TOKENS).into();
    let tokens =
        Tokens { input: texts.map(|text| tokens_in(text)).sum(), output, ..Tokens::default() };
    let price = question.model.price.as_ref();
    let usd = price.map(|price| price.of(tokens)).unwrap_or_default();
    Spend { usd, estimated: usd, unknown: price.is_none(), ..Spend::default() }
}
