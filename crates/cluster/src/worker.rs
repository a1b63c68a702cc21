//! Takes orders from Temporal for as long as it has lanes for them.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use lanework_runtime::fleet::{self, Cluster};
use lanework_runtime::{Error, Surroundings, Workshop};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::attempt::Attempt;
use crate::lanes::Lanes;
use crate::server::{RETRY_WAIT, Server};

/// The server ends a poll after a minute.
const POLL: Duration = Duration::from_secs(70);
/// After a refusal a worker stands back, longer each time, so that others get the order.
const FIRST_REST: Duration = Duration::from_secs(2);
const LONGEST_REST: Duration = Duration::from_secs(30);

pub struct Worker {
    pub(crate) server: Server,
    pub(crate) workshop: Workshop,
    pub(crate) lanes: Lanes,
    pub(crate) release: String,
    /// Is given a line for people whenever something happens.
    pub(crate) tell: fn(&str),
    /// For how long it last stood back, and until when.
    rest: Mutex<Option<(Duration, Instant)>>,
}

impl Worker {
    pub async fn connect(
        around: &Surroundings,
        cluster: &Cluster,
        workshop: Workshop,
        tell: fn(&str),
    ) -> Result<Worker, Error> {
        let server = Server::connect(around, cluster, workshop.name().to_owned()).await?;
        let (lanes, release) = (Lanes::new(workshop.lanes()), fleet::release(around));
        Ok(Worker { server, workshop, lanes, release, tell, rest: Mutex::default() })
    }

    /// Works until `leave` is cancelled, and then hands back what it has, with its edits.
    pub async fn serve(self, leave: &CancellationToken) {
        self.workshop.make_amends().await.iter().for_each(|line| (self.tell)(line));
        let Server { address, namespace, queue, identity, .. } = &self.server;
        let lanes = self.workshop.lanes();
        (self.tell)(&format!(
            "{identity} takes orders, {lanes} at a time, from the task queue `{queue}` in the namespace `{namespace}` at {address}"
        ));
        let (worker, mut attempts) = (Arc::new(self), JoinSet::new());
        let (sender, mut taken) = mpsc::channel(1);
        let polling = async {
            tokio::join!(
                worker.poll(true, &sender),
                worker.poll(false, &sender),
                worker.server.answer_the_roll()
            )
        };
        let mut polling = Box::pin(polling);
        loop {
            tokio::select! {
                _ = &mut polling => break,
                () = leave.cancelled() => break,
                Some(attempt) = taken.recv() => {
                    attempts.spawn(attempt.carry_out(worker.clone(), leave.clone()));
                }
                Some(_) = attempts.join_next() => {}
            }
        }
        drop(polling);
        while attempts.join_next().await.is_some() {}
        worker.workshop.close().await;
    }

    async fn poll(&self, is_own: bool, taken: &mpsc::Sender<Attempt>) {
        let server = &self.server;
        let queue = if is_own { server.own_queue(&server.identity) } else { server.queue.clone() };
        let mut is_down = false;
        loop {
            if !is_own {
                self.lanes.vacancy().await;
                let rest = *self.rest.lock().unwrap_or_else(PoisonError::into_inner);
                if let Some((_, until)) = rest.filter(|(_, until)| *until > Instant::now()) {
                    sleep_until(until).await;
                    continue;
                }
            }
            let polled = server.poll(&queue, POLL).await;
            if is_own && std::mem::replace(&mut is_down, polled.is_err()) != is_down {
                (self.tell)(&match &polled {
                    Err(status) => format!(
                        "Temporal does not answer, and is tried again: {}",
                        status.message()
                    ),
                    Ok(_) => "Temporal answers again".into(),
                });
            }
            match polled {
                Ok(Some(task)) => {
                    let (attempt, has_its_lane) = Attempt::new(task, is_own);
                    let _ = taken.send(attempt).await;
                    // Or the lane that it is about to take would be counted as vacant.
                    if !is_own {
                        let _ = has_its_lane.await;
                    }
                }
                Ok(None) => sleep(RETRY_WAIT / 10).await,
                Err(_) => sleep(RETRY_WAIT).await,
            }
        }
    }

    pub(crate) fn note_refusal(&self, has_refused: bool) {
        let mut rest = self.rest.lock().unwrap_or_else(PoisonError::into_inner);
        let length = rest.map_or(FIRST_REST, |(last, _)| (2 * last).min(LONGEST_REST));
        *rest = has_refused.then(|| (length, Instant::now() + length));
    }
}
