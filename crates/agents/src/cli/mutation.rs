//! A dialect's events and records, damaged at random.

use std::sync::Arc;

use lanework_models::Catalog;
use lanework_testkit::{PUNCTUATION, for_each_mutant};
use serde_json::Value;

use super::meter::Meter;
use super::session::Dialect;
use super::turn::Turn;

/// The last of `events` ends the turn. Damage to the others must not cost that verdict.
pub fn survives_damage<D: Dialect>(begin: impl Fn() -> D, records: &[Value], events: &[Value]) {
    let catalog = Arc::new(Catalog::default());
    let model = catalog.resolve("claude-haiku-4-5").unwrap();
    for_each_mutant(300, PUNCTUATION, |mutator| {
        let mut lines = [records, events].concat();
        for _ in 0..4 {
            let at = mutator.below(lines.len());
            mutator.value(&mut lines[at]);
        }
        let meter = Meter::new(Arc::clone(&catalog), model.clone(), 1000);
        let (mut dialect, mut turn) = (begin(), Turn::new(meter));
        for record in &lines[..records.len()] {
            dialect.record(record, &mut turn);
        }
        for event in &lines[records.len()..] {
            dialect.event(event, &mut turn);
        }
        let spend = turn.meter.total();
        assert!(spend.estimated <= spend.usd, "{lines:?}");
        assert!(turn.verdict.is_some() || lines.last() != events.last(), "{lines:?}");
        turn.verdict.is_some()
    });
}
