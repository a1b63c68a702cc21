//! What a series of model calls cost.

use genai::chat::ChatRequest;
use lanework_agents::spend::model_call;
use lanework_models::Price;
use lanework_types::{Spend, Tokens};

const BYTES_PER_TOKEN: usize = 4;
/// The least output assumed of a call that ends unreported, since thinking is not always streamed.
const TYPICAL_OUTPUT_TOKENS: u64 = 500;

/// The size of one model call, in bytes.
#[derive(Clone, Copy)]
pub struct Size {
    pub sent: usize,
    pub heard: usize,
}

impl Size {
    pub fn of(request: &ChatRequest) -> Size {
        Size { sent: serde_json::to_vec(request).map_or(0, |json| json.len()), heard: 0 }
    }
}

pub struct Meter {
    price: Option<Price>,
    pub total: Spend,
    /// The latest reported call, from which the next can be estimated.
    latest: Option<(Size, Tokens)>,
}

impl Meter {
    pub fn new(price: Option<Price>) -> Meter {
        Meter { price, total: Spend::default(), latest: None }
    }

    /// Charges a call for its `tokens`, or if it reported none, an estimate.
    pub fn charge(&mut self, size: Size, tokens: Option<Tokens>) {
        let Some(tokens) = tokens else {
            self.total += self.estimate(size);
            return;
        };
        self.total += model_call(self.price.as_ref().map(|price| price.of(tokens)), tokens);
        self.latest = Some((size, tokens));
    }

    pub fn estimate(&self, size: Size) -> Spend {
        let Some(price) = &self.price else { return Spend { unknown: true, ..Spend::default() } };
        let count = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let mut tokens =
            Tokens { output: count(size.heard).max(TYPICAL_OUTPUT_TOKENS), ..Tokens::default() };
        match self.latest.filter(|(earlier, _)| earlier.sent <= size.sent) {
            Some((earlier, counted)) => {
                let repeated = counted.total() - counted.output;
                let is_caching = repeated > counted.input;
                tokens.cache_read = if is_caching { repeated } else { 0 };
                tokens.input = repeated - tokens.cache_read + count(size.sent - earlier.sent);
            }
            None => tokens.input = count(size.sent),
        }
        let usd = price.of(tokens);
        Spend { usd, estimated: usd, ..Spend::default() }
    }
}
