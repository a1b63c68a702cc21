//! The run's clock, which goes on from where the last session left it.

use std::time::Duration;

use lanework_engine::Moment;
use tokio::time::Instant;

pub(super) struct Clock {
    origin: Instant,
    origin_ms: u64,
    pub(super) stands: bool,
}

impl Clock {
    pub(super) fn from(origin_ms: u64, stands: bool) -> Clock {
        Clock { origin: Instant::now(), origin_ms, stands }
    }

    pub(super) fn now(&self) -> Moment {
        let run_ms = if self.stands { 0 } else { self.origin.elapsed().as_millis() as u64 };
        let clock_ms = self.origin_ms + run_ms;
        Moment { wall_ms: jiff::Timestamp::now().as_millisecond(), clock_ms }
    }

    pub(super) async fn reaches(&self, clock_ms: Option<u64>) {
        match clock_ms.and_then(|ms| {
            self.origin.checked_add(Duration::from_millis(ms.saturating_sub(self.origin_ms)))
        }) {
            Some(due) => tokio::time::sleep_until(due).await,
            None => std::future::pending().await,
        }
    }
}
