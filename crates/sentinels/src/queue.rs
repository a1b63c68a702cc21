//! Batches that wait for their call. A sentinel that falls behind loses the oldest.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use tokio::sync::{Notify, oneshot};

use crate::Batch;

const MAX_BATCHES: usize = 100;
pub(crate) const MAX_EVENTS: usize = 10_000;

pub(crate) struct Queued {
    pub events: Batch,
    pub at: Timestamp,
}

#[derive(Default)]
pub(crate) struct Queue {
    waiting: Mutex<Waiting>,
    changed: Notify,
}

#[derive(Default)]
struct Waiting {
    batches: VecDeque<Queued>,
    has_dropped: bool,
    /// Dropped, and so woken, once there is no work left.
    onlookers: Vec<oneshot::Sender<()>>,
}

impl Queue {
    pub fn push(&self, events: Batch) {
        let waiting = &mut *self.lock();
        waiting.batches.push_back(Queued { events, at: Timestamp::now() });
        while waiting.batches.len() > MAX_BATCHES
            || waiting.batches.iter().map(|batch| batch.events.len()).sum::<usize>() > MAX_EVENTS
        {
            waiting.batches.pop_front();
            waiting.has_dropped = true;
        }
        self.changed.notify_one();
    }

    pub fn tell_when_idle(&self, onlooker: oneshot::Sender<()>) {
        self.lock().onlookers.push(onlooker);
        self.changed.notify_one();
    }

    /// The oldest batch, and how many are behind it. To ask is to be done with the last one.
    pub async fn next(&self) -> (Queued, usize) {
        loop {
            {
                let mut waiting = self.lock();
                match waiting.batches.pop_front() {
                    Some(batch) => return (batch, waiting.batches.len()),
                    None => waiting.onlookers.clear(),
                }
            }
            self.changed.notified().await;
        }
    }

    pub fn has_dropped(&self) -> bool {
        self.lock().has_dropped
    }

    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
