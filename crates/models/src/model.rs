use lanework_types::{Tokens, Usd};
use serde::{Deserialize, Serialize};

use crate::family;
use crate::spelling::split_effort;

/// A model name that has been resolved. Stored in journals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// The name as the workflow or the flag wrote it.
    pub written: String,
    pub provider: String,
    /// The provider's own id, without an effort suffix.
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    /// `None` when nobody knows it.
    pub price: Option<Price>,
}

impl Model {
    /// The family, such as `claude-haiku`, if the name asked for that and not for one member.
    pub fn family(&self) -> Option<&'static str> {
        let written = self.written.trim().to_ascii_lowercase();
        let name = written.rsplit('/').next()?;
        family::named(split_effort(name).map_or(name, |(name, _)| name))
    }
}

/// Dollars per million tokens of each kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    /// Rates for long prompts, smallest threshold first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Tier>,
}

/// The price of a whole model call whose prompt, cached or not, has more than `above` tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tier {
    pub above: u64,
    pub price: Price,
}

impl Price {
    /// The cost of one model call.
    pub fn of(&self, tokens: Tokens) -> Usd {
        let prompt = Tokens { output: 0, ..tokens }.total();
        let tier = self.tiers.iter().rfind(|tier| prompt > tier.above);
        let rates = tier.map_or(self, |tier| &tier.price);
        let per_million = tokens.input as f64 * rates.input
            + tokens.output as f64 * rates.output
            + tokens.cache_read as f64 * rates.cache_read
            + tokens.cache_write as f64 * rates.cache_write;
        Usd::new(per_million / 1e6)
    }
}
