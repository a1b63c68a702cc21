use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Usd;

/// Four counts that do not overlap: `input` excludes cached tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Tokens {
    pub fn total(&self) -> u64 {
        [self.input, self.output, self.cache_read, self.cache_write]
            .into_iter()
            .fold(0, u64::saturating_add)
    }

    pub fn is_zero(&self) -> bool {
        self.total() == 0
    }

    /// What these counts hold beyond `earlier`.
    #[must_use]
    pub fn since(self, earlier: Tokens) -> Tokens {
        self.combine(earlier, u64::saturating_sub)
    }

    fn combine(self, other: Tokens, op: fn(u64, u64) -> u64) -> Tokens {
        Tokens {
            input: op(self.input, other.input),
            output: op(self.output, other.output),
            cache_read: op(self.cache_read, other.cache_read),
            cache_write: op(self.cache_write, other.cache_write),
        }
    }
}

impl Add for Tokens {
    type Output = Tokens;
    fn add(self, other: Tokens) -> Tokens {
        self.combine(other, u64::saturating_add)
    }
}

/// What some agent work cost, and how far that figure can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    /// Everything that counts against a budget, estimates included.
    pub usd: Usd,
    /// The part of `usd` that nobody reported: a model call that was cut off.
    #[serde(skip_serializing_if = "Usd::is_zero")]
    pub estimated: Usd,
    /// Some of the work has no known price, so the true cost may be above `usd`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unknown: bool,
    #[serde(skip_serializing_if = "Tokens::is_zero")]
    pub tokens: Tokens,
    /// The most tokens, of all four kinds, in any one model call.
    #[serde(skip_serializing_if = "is_zero")]
    pub peak_context: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Spend {
    pub fn reported(usd: Usd) -> Spend {
        Spend { usd, ..Spend::default() }
    }

    /// What to add to `earlier` for it to be no less than this total.
    #[must_use]
    pub fn beyond(self, earlier: Spend) -> Spend {
        let usd = self.usd - earlier.usd;
        let estimated = (self.estimated - earlier.estimated).min(usd);
        Spend { usd, estimated, tokens: self.tokens.since(earlier.tokens), ..self }
    }
}

impl Add for Spend {
    type Output = Spend;
    fn add(self, other: Spend) -> Spend {
        Spend {
            usd: self.usd + other.usd,
            estimated: self.estimated + other.estimated,
            unknown: self.unknown || other.unknown,
            tokens: self.tokens + other.tokens,
            peak_context: self.peak_context.max(other.peak_context),
        }
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Spend) {
        *self = *self + other;
    }
}

impl Sum for Spend {
    fn sum<I: Iterator<Item = Spend>>(parts: I) -> Spend {
        parts.fold(Spend::default(), Add::add)
    }
}

/// `$0.42`, `~$0.42` when part of it is an estimate, and never a bare zero for an unknown price.
impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let about = if self.estimated.is_zero() { "" } else { "~" };
        match (self.unknown, self.usd.is_zero()) {
            (true, true) => f.pad("unknown"),
            (true, false) => f.pad(&format!("{about}{} + unknown", self.usd)),
            (false, _) => f.pad(&format!("{about}{}", self.usd)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubt_survives_addition_and_shows() {
        let known = Spend::reported(Usd::new(0.5));
        let unpriced = Spend { unknown: true, ..Spend::default() };
        let cut_off = Spend { estimated: Usd::new(0.5), ..known };
        assert_eq!(unpriced.to_string(), "unknown");
        assert_eq!((known + unpriced).to_string(), "$0.50 + unknown");
        assert_eq!((known + cut_off).to_string(), "~$1.00");
    }
}
