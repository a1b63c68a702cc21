//! What one call cost, for a CLI that counts tokens and leaves the prices to us.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanework_models::{Catalog, Model, Price};
use lanework_types::{Spend, Tokens};

use crate::spend::{TYPICAL_OUTPUT_TOKENS, estimate, model_call};

pub struct Meter {
    catalog: Arc<Catalog>,
    model: Model,
    /// The model calls seen singly, by id, each with its model's name.
    calls: BTreeMap<String, (String, Spend)>,
    latest: Option<Tokens>,
    /// The size of the first request, as far as it can be told beforehand.
    opening_tokens: u64,
    /// What the CLI's closing totals hold beyond `calls`.
    unseen: Spend,
    lost: Spend,
    /// A request went out and nothing has come back.
    pub is_waiting: bool,
}

impl Meter {
    pub fn new(catalog: Arc<Catalog>, model: Model, opening_tokens: u64) -> Meter {
        Meter {
            catalog,
            model,
            calls: BTreeMap::new(),
            latest: None,
            opening_tokens,
            unseen: Spend::default(),
            lost: Spend::default(),
            is_waiting: false,
        }
    }

    /// Takes one model call, as often as it is repeated. `model` is empty for the call's own.
    pub fn answered(&mut self, id: &str, model: &str, tokens: Tokens) {
        let spend = model_call(self.price(model).map(|price| price.of(tokens)), tokens);
        if self.calls.insert(id.to_owned(), (model.to_owned(), spend)).is_none() {
            (self.latest, self.is_waiting) = (Some(tokens), false);
        }
    }

    /// Takes the CLI's totals for this call, by model. Tiers go by the size of each model call, so
    /// what was not seen singly is priced at the base rates.
    pub fn settle(&mut self, totals: &[(&str, Tokens)]) {
        let seen = |name: Option<&str>| {
            let calls = self.calls.values().filter(|(model, _)| name.is_none_or(|it| it == model));
            calls.map(|(_, spend)| *spend).sum::<Spend>().tokens
        };
        // The totals may know a model by another name, which must not get it charged twice.
        let all = totals.iter().fold(Tokens::default(), |sum, (_, tokens)| sum + *tokens);
        let mut left = all.since(seen(None));
        let mut unseen = Spend::default();
        for (name, total) in totals {
            let after = left.since(total.since(seen(Some(name))));
            let tokens = left.since(after);
            left = after;
            if !tokens.is_zero() {
                let base = self.price(name).map(|price| Price { tiers: Vec::new(), ..price });
                let cost = base.map(|price| price.of(tokens));
                unseen += Spend { peak_context: 0, ..model_call(cost, tokens) };
            }
        }
        self.unseen = unseen;
    }

    /// The connection broke in the middle of a model call, which may well be billed.
    pub fn connection_broke(&mut self) {
        self.lost += self.unanswered();
    }

    pub fn has_seen_calls(&self) -> bool {
        self.latest.is_some()
    }

    /// The size of the conversation at its last model call.
    pub fn context_tokens(&self) -> u64 {
        self.latest.map_or(self.opening_tokens, |tokens| tokens.total())
    }

    /// What has been reported so far.
    pub fn reported(&self) -> Spend {
        self.unseen + self.calls.values().map(|(_, spend)| *spend).sum()
    }

    /// The total once the call is over, with estimates for what was never reported.
    pub fn total(&self) -> Spend {
        let waiting = if self.is_waiting { self.unanswered() } else { Spend::default() };
        self.reported() + self.lost + waiting
    }

    fn unanswered(&self) -> Spend {
        let usual = self.reported().tokens.output.checked_div(self.calls.len() as u64);
        let cache_read = self.latest.map_or(0, |last| last.cache_read);
        let tokens = Tokens {
            input: self.context_tokens().saturating_sub(cache_read),
            output: usual.unwrap_or(TYPICAL_OUTPUT_TOKENS),
            cache_read,
            cache_write: 0,
        };
        estimate(self.model.price.as_ref().map(|price| price.of(tokens)))
    }

    fn price(&self, name: &str) -> Option<Price> {
        let own = &self.model;
        let is_dated = name.strip_prefix(&own.id).is_some_and(|rest| rest.starts_with("-20"));
        if name.is_empty() || name == own.id || is_dated {
            return own.price.clone();
        }
        self.catalog.resolve(&format!("{}/{name}", own.provider)).ok()?.price
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// $1 in and $5 out, per million.
    const HAIKU: &str = "claude-haiku-4-5";

    fn meter() -> Meter {
        let catalog = Catalog::default();
        let model = catalog.resolve(HAIKU).unwrap();
        Meter::new(Arc::new(catalog), model, 20_000)
    }

    fn input(input: u64) -> Tokens {
        Tokens { input, ..Tokens::default() }
    }

    #[test]
    fn a_model_call_counts_once_however_it_is_repeated_or_renamed() {
        let mut meter = meter();
        meter.answered("a", HAIKU, input(100_000));
        meter.answered("a", HAIKU, input(100_000));
        meter.settle(&[("another-name", input(100_000))]);
        assert_eq!(meter.total().to_string(), "$0.10");
    }

    #[test]
    fn totals_add_what_was_not_seen_and_admit_to_an_unknown_price() {
        let mut meter = meter();
        meter.answered("a", HAIKU, input(100_000));
        meter.settle(&[(HAIKU, input(150_000)), ("in-house", input(7))]);
        let total = meter.total();
        assert_eq!(total.to_string(), "$0.15 + unknown");
        assert_eq!((total.tokens, total.peak_context), (input(150_007), 100_000));
    }

    #[test]
    fn a_repeat_does_not_answer_the_next_request() {
        let mut meter = meter();
        meter.answered("a", HAIKU, input(100_000));
        meter.is_waiting = true;
        meter.answered("a", HAIKU, input(100_000));
        assert_eq!(meter.total().to_string(), "~$0.20");
    }
}
