//! What one call to Claude Code cost.
//!
//! Messages are priced as they stream. When the CLI gives its own figure, that replaces them. A
//! model call that ends unreported adds an estimate.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use lanework_models::{Catalog, Model, Price};
use lanework_types::{Spend, Tokens, Usd};
use serde_json::Value;

use crate::spend::{TYPICAL_OUTPUT_TOKENS, estimate, model_call};

/// The main conversation (the empty string), or a sub-agent, by the tool call that started it.
pub type Thread = str;

pub struct Ledger {
    catalog: Arc<Catalog>,
    model: Model,
    /// Prices by model name, and whether the user set them.
    prices: BTreeMap<String, (Option<Price>, bool)>,
    messages: BTreeMap<String, Message>,
    threads: BTreeMap<String, ThreadState>,
    /// The size of a thread's first request, as far as it can be told beforehand.
    opening_tokens: u64,
    /// The CLI's own figure, once it has given one.
    settled: Spend,
    /// Estimates for requests whose connection broke before any reply.
    lost: Spend,
    /// The same, since the last reply. They may yet turn out never to have reached the API.
    lost_lately: Spend,
}

struct Message {
    model: String,
    tokens: Tokens,
    is_main: bool,
    /// Its output has been counted.
    is_finished: bool,
    is_settled: bool,
}

#[derive(Default)]
struct ThreadState {
    latest: Option<String>,
    /// A request went out and nothing has come back.
    is_waiting: bool,
}

impl Ledger {
    pub fn new(catalog: Arc<Catalog>, model: Model, opening_tokens: u64) -> Ledger {
        Ledger {
            catalog,
            model,
            prices: BTreeMap::new(),
            messages: BTreeMap::new(),
            threads: BTreeMap::new(),
            opening_tokens,
            settled: Spend::default(),
            lost: Spend::default(),
            lost_lately: Spend::default(),
        }
    }

    pub fn set_waiting(&mut self, thread: &Thread, is_waiting: bool) {
        self.threads.entry(thread.to_owned()).or_default().is_waiting = is_waiting;
    }

    /// The main conversation's connection broke. If a request was out, it may well be billed.
    pub fn connection_broke(&mut self) {
        if let Some(state) = self.threads.get("").filter(|state| state.is_waiting) {
            self.lost_lately += self.unanswered(state);
        }
    }

    /// The API cannot be reached at all, so the broken connections just before cost nothing.
    pub fn never_connected(&mut self) {
        self.lost_lately = Spend::default();
    }

    pub fn close(&mut self, thread: &Thread) {
        self.threads.remove(thread);
    }

    /// Takes an API message, as often as the stream repeats it.
    pub fn message(&mut self, thread: &Thread, message: &Value) {
        let Some(id) = message["id"].as_str() else { return };
        let model = message["model"].as_str().unwrap_or(&self.model.id).to_owned();
        self.learn_price(&model);
        self.lost += mem::take(&mut self.lost_lately);
        self.messages.entry(id.to_owned()).or_insert(Message {
            model,
            tokens: Tokens::default(),
            is_main: thread.is_empty(),
            is_finished: false,
            is_settled: false,
        });
        let state = ThreadState { latest: Some(id.to_owned()), is_waiting: false };
        self.threads.insert(thread.to_owned(), state);
        self.update(thread, &message["usage"], &message["stop_reason"]);
    }

    /// Takes newer counts for the thread's latest message. Each is a running total.
    pub fn update(&mut self, thread: &Thread, usage: &Value, stop_reason: &Value) {
        let latest = self.threads.get(thread).and_then(|state| state.latest.as_ref());
        if let Some(message) = latest.and_then(|id| self.messages.get_mut(id)) {
            let counts = tokens(usage, MESSAGE_COUNTS);
            message.tokens = message.tokens + counts.since(message.tokens);
            message.is_finished |= stop_reason.is_string();
        }
    }

    /// Takes the CLI's figure from a `result` event, if it has one for this call alone. Its totals
    /// include every earlier call in the conversation, so they serve only when there is none.
    pub fn settle(&mut self, result: &Value, is_first_in_conversation: bool) {
        let totals = result["modelUsage"].as_object().filter(|_| is_first_in_conversation);
        let figure = match result["model_usage_since_last_result"].as_object().or(totals) {
            Some(models) if models.is_empty() => return,
            Some(models) => models.iter().map(|(name, usage)| self.figure(name, usage)).sum(),
            None => match result["total_cost_usd"].as_f64() {
                Some(cost) if is_first_in_conversation => {
                    Spend { usd: Usd::new(cost), unknown: false, ..self.reported() }
                }
                _ => return,
            },
        };
        self.settled += figure;
        self.messages.values_mut().for_each(|message| message.is_settled = true);
    }

    fn figure(&mut self, name: &str, usage: &Value) -> Spend {
        let tokens = tokens(usage, FIGURE_COUNTS);
        let name = name.trim_end_matches("[1m]");
        let (price, is_declared) = self.learn_price(name);
        let listed = usage["costUSD"].as_f64().map(Usd::new);
        // The CLI charges a model that it does not know at its default model's rates.
        let is_guess = usage["costBasis"] == "unknown" || listed.is_none();
        let spend = Spend { tokens, ..Spend::reported(listed.unwrap_or_default()) };
        match price {
            Some(price) if is_declared || is_guess => {
                Spend { usd: self.reprice(name, &price, tokens), ..spend }
            }
            None if is_guess => Spend { estimated: spend.usd, unknown: true, ..spend },
            _ => spend,
        }
    }

    /// Prices a sum over several model calls. Tiers go by the size of each call, so the calls that
    /// were seen are priced singly and the rest at the base rates.
    fn reprice(&self, name: &str, price: &Price, total: Tokens) -> Usd {
        let is_named = |model: &str| {
            model.strip_prefix(name).is_some_and(|date| date.is_empty() || date.starts_with("-20"))
        };
        let (mut usd, mut unseen) = (Usd::ZERO, total);
        for message in self.messages.values().filter(|m| !m.is_settled && is_named(&m.model)) {
            usd += price.of(message.tokens);
            unseen = unseen.since(message.tokens);
        }
        usd + Price { tiers: Vec::new(), ..price.clone() }.of(unseen)
    }

    /// What has been reported so far.
    pub fn reported(&self) -> Spend {
        let each = self.messages.values().map(|message| match message.is_settled {
            true => Spend { peak_context: message.tokens.total(), ..Spend::default() },
            false => model_call(self.cost(&message.model, message.tokens), message.tokens),
        });
        self.settled + each.sum()
    }

    /// The total once the call is over, with estimates for what was never reported.
    pub fn total(&self) -> Spend {
        let output = self.usual_output();
        // A sub-agent's output never shows in the stream, but the CLI's figure includes it.
        let cut = self.messages.values().filter(|m| !m.is_finished && (m.is_main || !m.is_settled));
        let cut = cut.map(|Message { model, tokens, .. }| {
            let whole = Tokens { output: output.max(tokens.output), ..*tokens };
            estimate(
                self.cost(model, whole)
                    .zip(self.cost(model, *tokens))
                    .map(|(all, seen)| all - seen),
            )
        });
        let waiting = self.threads.values().filter(|state| state.is_waiting);
        let unanswered = waiting.map(|state| self.unanswered(state));
        self.reported() + self.lost + self.lost_lately + cut.chain(unanswered).sum()
    }

    /// An estimate for the request that follows the thread's latest message.
    fn unanswered(&self, state: &ThreadState) -> Spend {
        let output = self.usual_output();
        estimate(match state.latest.as_ref().and_then(|id| self.messages.get(id)) {
            Some(Message { model, tokens: last, .. }) => {
                let input = last.input.saturating_add(last.output);
                let cache_read = last.cache_read.saturating_add(last.cache_write);
                self.cost(model, Tokens { input, output, cache_read, cache_write: 0 })
            }
            None => {
                let opening = Tokens { input: self.opening_tokens, output, ..Tokens::default() };
                self.model.price.as_ref().map(|price| price.of(opening))
            }
        })
    }

    fn usual_output(&self) -> u64 {
        let finished = self.messages.values().filter(|message| message.is_finished);
        let (count, sum) = finished.fold((0, 0_u64), |(count, sum), message| {
            (count + 1, sum.saturating_add(message.tokens.output))
        });
        sum.checked_div(count).unwrap_or(TYPICAL_OUTPUT_TOKENS)
    }

    /// The size of the main conversation at its last model call.
    pub fn context_tokens(&self) -> Option<u64> {
        Some(self.messages.get(self.threads.get("")?.latest.as_ref()?)?.tokens.total())
    }

    fn cost(&self, model: &str, tokens: Tokens) -> Option<Usd> {
        Some(self.prices.get(model)?.0.as_ref()?.of(tokens))
    }

    fn learn_price(&mut self, name: &str) -> (Option<Price>, bool) {
        let (catalog, own) = (&self.catalog, &self.model);
        let look_up = || {
            // A reply from Bedrock names the model without Bedrock's prefix, or its surcharge.
            let is_own = own.id == name || (own.provider != "anthropic" && own.id.contains(name));
            let model = if is_own { Some(own.clone()) } else { catalog.resolve(name).ok() };
            model.map_or((None, false), |model| (model.price.clone(), catalog.is_declared(&model)))
        };
        self.prices.entry(name.to_owned()).or_insert_with(look_up).clone()
    }
}

const MESSAGE_COUNTS: [&str; 4] =
    ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
const FIGURE_COUNTS: [&str; 4] =
    ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];

fn tokens(usage: &Value, names: [&str; 4]) -> Tokens {
    let [input, output, cache_read, cache_write] =
        names.map(|name| usage[name].as_u64().unwrap_or(0));
    Tokens { input, output, cache_read, cache_write }
}
