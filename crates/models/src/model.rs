use lanework_types::{Tokens, Usd};
use serde::{Deserialize, Serialize};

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

/// Dollars per million tokens of each kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl Price {
    /// The cost of one model call.
    pub fn of(&self, tokens: Tokens) -> Usd {
        let per_million = tokens.input as f64 * self.input
            + tokens.output as f64 * self.output
            + tokens.cache_read as f64 * self.cache_read
            + tokens.cache_write as f64 * self.cache_write;
        Usd::new(per_million / 1e6)
    }
}
