//! When matched events become a batch.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::config::Strategy;
use crate::queue::MAX_EVENTS;
use crate::{Batch, Event};

pub(crate) struct Gatherer {
    strategy: Strategy,
    events: VecDeque<Event>,
    due: Option<Instant>,
    /// Windows follow each other from the first match.
    first_match: Option<Instant>,
}

impl Gatherer {
    pub fn new(strategy: Strategy) -> Gatherer {
        Gatherer { strategy, events: VecDeque::new(), due: None, first_match: None }
    }

    /// The batches that are complete with the events of one match.
    pub fn add(&mut self, matched: Batch) -> Vec<Batch> {
        if matched.is_empty() {
            return Vec::new();
        }
        self.events.extend(matched);
        self.events.drain(..self.events.len().saturating_sub(MAX_EVENTS));
        let now = Instant::now();
        self.due = Some(match self.strategy {
            Strategy::Immediate => return Vec::from_iter(self.take()),
            Strategy::Count { threshold } => {
                let full = self.events.len().checked_div(threshold).unwrap_or(0);
                return (0..full).map(|_| self.events.drain(..threshold).collect()).collect();
            }
            Strategy::Debounce { milliseconds } => now + Duration::from_millis(milliseconds),
            Strategy::TimeWindow { milliseconds } => {
                let first = *self.first_match.get_or_insert(now);
                let past = ((now - first).as_millis() as u64).checked_div(milliseconds);
                let end = first + Duration::from_millis((past.unwrap_or(0) + 1) * milliseconds);
                self.due.unwrap_or(end)
            }
        });
        Vec::new()
    }

    /// Waits until what is gathered should be taken.
    pub async fn is_due(&self) {
        match self.due {
            Some(due) => tokio::time::sleep_until(due).await,
            None => std::future::pending().await,
        }
    }

    pub fn take(&mut self) -> Option<Batch> {
        self.due = None;
        (!self.events.is_empty()).then(|| self.events.drain(..).collect())
    }
}
