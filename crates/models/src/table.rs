//! The embedded price table. It is split into rows on first use; a price is parsed when asked for.

use std::sync::LazyLock;

use crate::{Price, Tier};

pub const BEDROCK: &str = "amazon-bedrock";

const GENERATED: &str = include_str!("../data/prices.tsv");
const SUPPLEMENT: &str = include_str!("../data/supplement.tsv");

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let lines = GENERATED.lines().chain(SUPPLEMENT.lines());
    lines.filter(|line| !line.starts_with('#')).filter_map(Row::parse).collect()
});

pub struct Row {
    pub provider: &'static str,
    pub name: &'static str,
    /// What the provider calls it: `name`, unless that is only another spelling.
    pub id: &'static str,
    price: &'static str,
}

impl Row {
    fn parse(line: &'static str) -> Option<Row> {
        let mut columns = line.split('\t');
        let (provider, name) = (columns.next()?, columns.next()?);
        let id = columns.next().filter(|id| !id.is_empty()).unwrap_or(name);
        Some(Row { provider, name, id, price: columns.next().unwrap_or_default() })
    }

    pub fn price(&self) -> Option<Price> {
        let mut parts = self.price.split(';');
        let base = rates(parts.next()?)?;
        let tiers = parts.map(|tier| {
            let (above, rest) = tier.split_once(' ')?;
            Some(Tier { above: above.parse().ok()?, price: rates(rest)? })
        });
        Some(Price { tiers: tiers.collect::<Option<_>>()?, ..base })
    }
}

fn rates(text: &str) -> Option<Price> {
    let mut numbers = text.split(' ');
    let mut next = || numbers.next()?.parse().ok();
    Some(Price {
        input: next()?,
        output: next()?,
        cache_read: next()?,
        cache_write: next()?,
        tiers: Vec::new(),
    })
}

/// One provider's rows, or everyone's with a model's maker before its resellers.
pub fn rows(provider: Option<&str>) -> impl Iterator<Item = &'static Row> {
    ROWS.iter().filter(move |row| provider.is_none_or(|provider| provider == row.provider))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_written_price_parses() {
        for row in rows(None) {
            assert_eq!(row.price().is_some(), !row.price.is_empty(), "{}", row.name);
        }
    }

    #[test]
    fn the_supplement_holds_only_what_the_data_set_lacks() {
        let mut seen = HashSet::new();
        for row in rows(None) {
            assert!(seen.insert((row.provider, row.name)), "{} is listed twice", row.name);
        }
    }
}
