use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const NANOS_PER_DOLLAR: f64 = 1e9;

/// An amount of US dollars, never negative.
///
/// Held as whole nanodollars so that ten reports of $0.10 reach a $1 cap exactly, in any order.
/// Arithmetic saturates.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(from = "f64", into = "f64")]
pub struct Usd(u64);

impl Usd {
    pub const ZERO: Usd = Usd(0);

    /// The nearest amount to `dollars`. A negative number or NaN is zero.
    pub fn new(dollars: f64) -> Usd {
        Usd((dollars * NANOS_PER_DOLLAR).round() as u64)
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / NANOS_PER_DOLLAR
    }

    pub fn is_zero(&self) -> bool {
        self.0 == 0
    }

    #[must_use]
    pub fn scaled(self, factor: f64) -> Usd {
        Usd((self.0 as f64 * factor).round() as u64)
    }
}

impl JsonSchema for Usd {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Usd".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "number", "minimum": 0 })
    }
}

impl From<f64> for Usd {
    fn from(dollars: f64) -> Usd {
        Usd::new(dollars)
    }
}

impl From<Usd> for f64 {
    fn from(amount: Usd) -> f64 {
        amount.dollars()
    }
}

impl Add for Usd {
    type Output = Usd;
    fn add(self, other: Usd) -> Usd {
        Usd(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Usd {
    fn add_assign(&mut self, other: Usd) {
        *self = *self + other;
    }
}

impl Sub for Usd {
    type Output = Usd;
    fn sub(self, other: Usd) -> Usd {
        Usd(self.0.saturating_sub(other.0))
    }
}

impl Sum for Usd {
    fn sum<I: Iterator<Item = Usd>>(amounts: I) -> Usd {
        amounts.fold(Usd::ZERO, Add::add)
    }
}

/// Cents, and up to two more digits below a dollar. A real cost never shows as `$0.00`.
impl fmt::Display for Usd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dollars = self.dollars();
        if dollars > 0.0 && dollars < 0.00005 {
            return f.pad("<$0.0001");
        }
        let mut text =
            if dollars < 1.0 { format!("${dollars:.4}") } else { format!("${dollars:.2}") };
        while text.ends_with('0') && text.len() > "$0.00".len() && dollars < 1.0 {
            text.pop();
        }
        f.pad(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_amounts_add_up_exactly() {
        assert_eq!((0..10).map(|_| Usd::new(0.1)).sum::<Usd>(), Usd::new(1.0));
    }

    #[test]
    fn nonsense_is_clamped() {
        assert_eq!(Usd::new(-3.0), Usd::ZERO);
        assert_eq!(Usd::new(f64::NAN), Usd::ZERO);
        assert_eq!(Usd::new(1e300) + Usd::new(1.0), Usd::new(1e300));
        assert_eq!(Usd::new(1.0) - Usd::new(2.0), Usd::ZERO);
    }

    #[test]
    fn display_never_rounds_a_cost_to_nothing() {
        let shown =
            [0.0, 0.00001, 0.0012, 0.015, 0.5, 12.0, 100.456].map(|d| Usd::new(d).to_string());
        assert_eq!(shown, ["$0.00", "<$0.0001", "$0.0012", "$0.015", "$0.50", "$12.00", "$100.46"]);
    }
}
