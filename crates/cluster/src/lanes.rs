//! How many orders a worker carries out at once, and whose turn it is.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lanework_runtime::fleet::Docket;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

/// For how long a lane waits for its task's next order, which would start cold anywhere else.
const KEPT_FOR: Duration = Duration::from_secs(3);
/// For how long an order waits for a lane here, when all that it would gain is a warm one.
const WARMTH_IS_WORTH: Duration = Duration::from_secs(1);

pub(crate) type Lane = OwnedSemaphorePermit;

#[derive(Clone)]
pub(crate) struct Lanes {
    free: Arc<Semaphore>,
    /// By task, each with the order that left it.
    kept: Arc<Mutex<HashMap<String, (String, Lane)>>>,
}

impl Lanes {
    pub fn new(count: u32) -> Lanes {
        Lanes { free: Arc::new(Semaphore::new(count as usize)), kept: Arc::default() }
    }

    /// Returns when one is free that no order on our own queue is waiting for.
    pub async fn vacancy(&self) {
        while self.free.available_permits() == 0 {
            drop(self.free.acquire().await);
        }
    }

    /// `None` if the order is better off with another worker.
    pub async fn take(&self, docket: &Docket, is_own: bool) -> Option<Lane> {
        let kept = self.kept().remove(&docket.task);
        match kept {
            Some((_, lane)) => Some(lane),
            None if !is_own => self.free.clone().try_acquire_owned().ok(),
            None if docket.is_bound => self.free.clone().acquire_owned().await.ok(),
            None => timeout(WARMTH_IS_WORTH, self.free.clone().acquire_owned()).await.ok()?.ok(),
        }
    }

    pub fn keep_for_sequel(&self, docket: &Docket, lane: Lane) {
        let (lanes, task, order) = (self.clone(), docket.task.clone(), docket.id.clone());
        self.kept().insert(task.clone(), (order.clone(), lane));
        tokio::spawn(async move {
            sleep(KEPT_FOR).await;
            lanes.kept().retain(|own, (left_by, _)| *own != task || *left_by != order);
        });
    }

    fn kept(&self) -> MutexGuard<'_, HashMap<String, (String, Lane)>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
