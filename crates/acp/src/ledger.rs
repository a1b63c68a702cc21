//! What one call cost: the agent's own figure if it gives one, else its tokens at the step's price,
//! else an estimate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, mem};

use agent_client_protocol_schema::v1::{Usage, UsageUpdate};
use lanework_agents::classify::is_unreachable;
use lanework_agents::{Call, files};
use lanework_models::{Model, Price};
use lanework_types::{Failure, FailureKind, Spend, Tokens, Usd};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const RECORD_FILE: &str = "spend.json";
const RECORD_BYTES: usize = 1 << 20;
/// About the size of an agent's own system prompt and tool definitions.
const BASE_PROMPT_TOKENS: u64 = 10_000;
const TYPICAL_OUTPUT_TOKENS: u64 = 500;
const BYTES_PER_TOKEN: usize = 4;

/// Kept on disk, for after a crash and for the call that goes on with the session.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The call's total, were it to end now.
    pub spend: Spend,
    /// The agent's running total for the whole session.
    session_cost: Usd,
    /// The size of the conversation in tokens, or 0 if that is not known.
    context: u64,
}

impl Record {
    pub fn read(dir: &Path) -> Option<Record> {
        let bytes = files::read_bounded(&dir.join(RECORD_FILE), RECORD_BYTES).ok()?;
        serde_json::from_slice(&bytes).ok()
    }
}

#[derive(Default)]
pub struct Ledger {
    dir: PathBuf,
    price: Option<Price>,
    /// Google counts thinking apart from output, whatever the agent's total suggests.
    thinks_apart: bool,
    session_cost: Usd,
    context: u64,
    /// The size of the first request, once the prompt has gone out.
    opening: Option<u64>,
    /// The agent's own figure for this call.
    cost: Option<Usd>,
    tokens: Option<Tokens>,
    /// An estimate for the model calls of which only the size was told.
    sized: Option<Spend>,
    /// The summed sizes of model calls, by how many of the price's tiers each one passed.
    by_tier: BTreeMap<usize, u64>,
    peak_context: u64,
    has_used_tools: bool,
    is_in_tool: bool,
    /// The agent ended its turn in order, or the provider turned the last request down.
    is_over: bool,
    is_answered: bool,
    saved: Option<Record>,
    announced: Spend,
}

impl Ledger {
    pub fn new(call: &Call) -> Ledger {
        let Model { price, provider, .. } = &call.model;
        let thinks_apart = provider.starts_with("google");
        Ledger { dir: call.dir.clone(), price: price.clone(), thinks_apart, ..Ledger::default() }
    }

    /// The session goes on from `earlier`. What the agent said while opening it is newer.
    pub fn carry(&mut self, earlier: Record) {
        if self.session_cost.is_zero() {
            self.session_cost = earlier.session_cost;
        }
        self.context = self.context.max(earlier.context);
    }

    pub fn begin(&mut self, prompt: &str) {
        let before = if self.context == 0 { BASE_PROMPT_TOKENS } else { self.context };
        self.opening = Some(before.saturating_add((prompt.len() / BYTES_PER_TOKEN) as u64));
    }

    pub fn set_in_tool(&mut self, is_in_tool: bool) {
        self.is_in_tool = is_in_tool;
        self.has_used_tools |= is_in_tool;
    }

    pub fn update(&mut self, usage: &UsageUpdate) {
        let is_prompted = self.opening.is_some();
        // An agent that has no price for its model says 0.
        let cost = usage.cost.as_ref().filter(|cost| cost.currency == "USD" && cost.amount > 0.0);
        if let Some(total) = cost.map(|cost| Usd::new(cost.amount)) {
            let before = mem::replace(&mut self.session_cost, total);
            // A total that starts lower than it was left belongs to an agent that counts afresh.
            let added = match self.cost {
                _ if total >= before => total - before,
                None => total,
                Some(_) => Usd::ZERO,
            };
            if is_prompted && !added.is_zero() {
                *self.cost.get_or_insert_default() += added;
            }
        }
        if is_prompted && usage.used != self.context {
            let call = self.estimate(usage.used);
            *self.sized.get_or_insert_default() += call;
            let tiers = self.price.iter().flat_map(|price| &price.tiers);
            let passed = tiers.filter(|tier| usage.used > tier.above).count();
            let sum = self.by_tier.entry(passed).or_default();
            *sum = sum.saturating_add(usage.used);
            self.peak_context = self.peak_context.max(usage.used);
        }
        self.context = usage.used;
    }

    pub fn answered(&mut self, result: &Value) {
        self.is_answered = result["stopReason"] != "cancelled";
        self.is_over = self.is_answered;
        let usage = Usage::deserialize(&result["usage"]).ok();
        self.tokens = usage.map(|usage| disjoint(&usage, self.thinks_apart));
    }

    /// A request that was turned down, or never sent, is free. One that broke off may be billed.
    pub fn failed(&mut self, failure: &Failure) {
        use FailureKind::{Agent, Network, Timeout};
        self.is_over =
            !matches!(failure.kind, Agent | Network | Timeout) || is_unreachable(&failure.message);
    }

    /// The call's total, were it to end now.
    pub fn spend(&self) -> Spend {
        let Some(opening) = self.opening else { return Spend::default() };
        let known = match (self.reported(), self.sized) {
            (Some(reported), _) => reported,
            (None, Some(sized)) => Spend { peak_context: self.peak_context, ..sized },
            // There was at least one model call, and nothing tells how many.
            (None, None) if self.is_answered || self.has_used_tools => {
                Spend { unknown: true, ..self.estimate(opening) }
            }
            (None, None) => Spend::default(),
        };
        if self.is_over || self.is_in_tool {
            return known;
        }
        known + self.estimate(if self.sized.is_some() { self.context } else { opening })
    }

    /// Writes the record if it has changed, and returns the reported spend if that has.
    pub fn save(&mut self) -> Result<Option<Spend>, Failure> {
        let Ledger { session_cost, context, .. } = *self;
        let record = Record { spend: self.spend(), session_cost, context };
        if self.opening.is_some() && self.saved.replace(record) != Some(record) {
            let path = self.dir.join(RECORD_FILE);
            let draft = path.with_extension("new");
            files::write(&draft, serde_json::json!(record).to_string())?;
            fs::rename(&draft, &path).map_err(files::cannot_write(&path))?;
        }
        Ok(self.reported().filter(|now| mem::replace(&mut self.announced, *now) != *now))
    }

    fn reported(&self) -> Option<Spend> {
        let tokens = self.tokens.or(self.cost.map(|_| Tokens::default()))?;
        let usd = self.cost.or_else(|| self.price_of_sum(tokens));
        let only_call = if self.has_used_tools { 0 } else { tokens.total() };
        Some(Spend {
            unknown: usd.is_none(),
            tokens,
            peak_context: if self.peak_context > 0 { self.peak_context } else { only_call },
            ..Spend::reported(usd.unwrap_or_default())
        })
    }

    /// Tiers go by the size of each model call, so a sum is shared out as the calls' sizes were.
    fn price_of_sum(&self, tokens: Tokens) -> Option<Usd> {
        let price = self.price.as_ref()?;
        let flat = |passed: usize| {
            let rates = price.tiers[..passed].last().map_or(price, |tier| &tier.price);
            Price { tiers: Vec::new(), ..rates.clone() }.of(tokens)
        };
        let all: f64 = self.by_tier.values().map(|&sum| sum as f64).sum();
        let share = |(&passed, &sum): (&usize, &u64)| flat(passed).scaled(sum as f64 / all);
        Some(match (all > 0.0, self.has_used_tools) {
            (true, _) => self.by_tier.iter().map(share).sum(),
            (false, true) => flat(0),
            (false, false) => price.of(tokens),
        })
    }

    /// One model call of `size` tokens, of which the conversation so far is taken to be cached.
    fn estimate(&self, size: u64) -> Spend {
        let cache_read = self.context.min(size);
        let (input, output) = (size - cache_read, TYPICAL_OUTPUT_TOKENS);
        let tokens = Tokens { input, output, cache_read, cache_write: 0 };
        let cost = self.price.as_ref().map(|price| price.of(tokens));
        let usd = cost.unwrap_or_default();
        Spend { usd, estimated: usd, unknown: cost.is_none(), ..Spend::default() }
    }
}

/// Agents differ on whether input includes the cache and output the thinking. Their total tells.
fn disjoint(usage: &Usage, thinks_apart: bool) -> Tokens {
    let [cache_read, cache_write, thought] =
        [usage.cached_read_tokens, usage.cached_write_tokens, usage.thought_tokens]
            .map(Option::unwrap_or_default);
    let cached = cache_read.saturating_add(cache_write);
    let (input, output) = (usage.input_tokens, usage.output_tokens);
    let beyond = usage.total_tokens.saturating_sub(input).saturating_sub(output);
    let has_both = beyond == cached.saturating_add(thought);
    let is_cache_apart = has_both || beyond == cached || cached > input;
    let is_thought_apart = has_both || beyond == thought || thought > output || thinks_apart;
    Tokens {
        input: if is_cache_apart { input } else { input - cached },
        output: if is_thought_apart { output.saturating_add(thought) } else { output },
        cache_read,
        cache_write,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_token_is_counted_twice_or_left_out() {
        let expected = Tokens { input: 1000, output: 130, cache_read: 200, cache_write: 0 };
        for (total, input, output, thinks_apart) in [
            (1330, 1000, 100, false),
            (1330, 1000, 130, false),
            (1330, 1200, 100, false),
            (1330, 1200, 130, false),
            (1300, 1200, 100, true),
        ] {
            let usage = Usage::new(total, input, output).cached_read_tokens(200).thought_tokens(30);
            assert_eq!(disjoint(&usage, thinks_apart), expected, "{usage:?}");
        }
    }
}
