//! One order on this worker: its lane, its heartbeats, and the word to Temporal on how it ended.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use lanework_runtime::Line;
use lanework_runtime::fleet::Docket;
use serde::Deserialize;
use temporalio_client::tonic::Status;
use temporalio_common::protos::temporal::api::failure::v1::failure::FailureInfo;
use temporalio_common::protos::temporal::api::failure::v1::{ApplicationFailureInfo, Failure};
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    PollActivityTaskQueueResponse, RecordActivityTaskHeartbeatRequest,
    RespondActivityTaskCanceledRequest, RespondActivityTaskCompletedRequest,
    RespondActivityTaskFailedRequest,
};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::Worker;
use crate::server::{QUICK, RETRY_WAIT, Server, is_final, within};
use crate::wire::{self, Beat, HANDED_BACK, REFUSED};

/// A cancellation arrives as the answer to a heartbeat, so this is also how long one may take.
const QUIET_BEAT: Duration = Duration::from_secs(1);
const FASTEST_BEAT: Duration = Duration::from_millis(200);
/// Cut off from Temporal for this many leases, an order is surely another worker's by now.
const LEASES_ALONE: u32 = 4;

pub(crate) struct Attempt {
    task: PollActivityTaskQueueResponse,
    is_own: bool,
    /// Dropped once it has a lane, or is known to get none.
    placed: Option<oneshot::Sender<()>>,
    line: Line,
    has_lane: AtomicBool,
    is_cancelled: AtomicBool,
    is_superseded: AtomicBool,
}

enum End {
    /// By this lease, whose account is on the exchange.
    Finished(String),
    Cancelled,
    HandedBack(&'static str),
    Refused(String),
    /// No worker is to try it again.
    Void(String),
}

/// What a docket of any release has.
#[derive(Deserialize)]
struct Stamp {
    release: String,
}

impl Attempt {
    pub fn new(
        task: PollActivityTaskQueueResponse,
        is_own: bool,
    ) -> (Attempt, oneshot::Receiver<()>) {
        let (placed, is_placed) = oneshot::channel();
        let (line, has_lane, is_cancelled, is_superseded) = Default::default();
        (
            Attempt {
                task,
                is_own,
                placed: Some(placed),
                line,
                has_lane,
                is_cancelled,
                is_superseded,
            },
            is_placed,
        )
    }

    pub async fn carry_out(mut self, worker: Arc<Worker>, leave: CancellationToken) {
        let (stop, mut placed) = (leave.child_token(), self.placed.take());
        let docket = self.docket(&worker);
        let end = match &docket {
            Ok(docket) => tokio::select! {
                end = self.work(&worker, docket, &stop, &mut placed) => end,
                never = self.beat(&worker.server, &stop) => never,
            },
            Err(why) => End::Refused(why.clone()),
        };
        if matches!(end, End::Refused(_) | End::Finished(_)) {
            worker.note_refusal(matches!(end, End::Refused(_)));
        }
        drop(placed);
        let is_heard = !self.is_superseded.load(Ordering::Relaxed)
            && self.respond(&worker.server, &end, &leave).await;
        let label = docket.as_ref().map_or(&self.task.activity_id, |docket| &docket.label);
        (worker.tell)(&match end {
            End::HandedBack(_) if !self.has_lane.load(Ordering::Relaxed) => return,
            _ if !is_heard => {
                format!("{label} is no longer this worker's, so only its spend and edits count")
            }
            End::Finished(_) if !self.is_cancelled.load(Ordering::Relaxed) => {
                format!("{label} is done")
            }
            End::Finished(_) | End::Cancelled => format!("{label} is cancelled"),
            End::HandedBack(why) => format!("{label} is handed back, because {why}"),
            End::Refused(why) => format!("{label} is refused: {why}"),
            End::Void(why) => format!("{label} is given up: {why}"),
        });
    }

    fn docket(&self, worker: &Worker) -> Result<Docket, String> {
        let (name, own, input) =
            (&worker.server.identity, &worker.release, self.task.input.as_ref());
        match wire::decode::<Stamp>(input) {
            Some(Stamp { release }) if release != *own => Err(format!(
                "the worker {name} is refused, since it runs lanework {own} and this run's coordinator runs {release}; install the same release on both"
            )),
            _ => wire::decode(input).ok_or_else(|| {
                format!("the worker {name} cannot read this activity; give lanework a task queue of its own, and the same build on every machine")
            }),
        }
    }

    async fn work(
        &self,
        worker: &Worker,
        docket: &Docket,
        stop: &CancellationToken,
        placed: &mut Option<oneshot::Sender<()>>,
    ) -> End {
        let unfinished = |why| {
            if self.is_cancelled.load(Ordering::Relaxed) {
                End::Cancelled
            } else {
                End::HandedBack(why)
            }
        };
        let Some(lane) =
            stop.run_until_cancelled(worker.lanes.take(docket, self.is_own)).await.flatten()
        else {
            return unfinished("it has no free lane");
        };
        self.has_lane.store(true, Ordering::Relaxed);
        placed.take();
        (worker.tell)(&format!("{} begins", docket.label));
        const LEAVING: &str = "this worker is leaving";
        match worker.workshop.carry_out(docket, &self.line, stop).await {
            Ok(None) => End::Void("its order is no longer on the exchange".into()),
            Ok(Some(receipt))
                if receipt.was_cut_off
                    && stop.is_cancelled()
                    && !self.is_cancelled.load(Ordering::Relaxed) =>
            {
                End::HandedBack(LEAVING)
            }
            Ok(Some(receipt)) => {
                if docket.has_sequel && !receipt.was_cut_off {
                    worker.lanes.keep_for_sequel(docket, lane);
                }
                End::Finished(receipt.lease)
            }
            Err(_) if stop.is_cancelled() => unfinished(LEAVING),
            // It has been paid for, and would be again. The wait lets a heartbeat tell of its spend.
            Err(error) if self.line.pulse().is_some() => {
                sleep(2 * QUIET_BEAT).await;
                End::Void(format!(
                    "the worker {} cannot report on it: {}",
                    worker.server.identity,
                    error.in_full()
                ))
            }
            Err(error) => End::Refused(format!(
                "the worker {} cannot take it: {}",
                worker.server.identity,
                error.in_full()
            )),
        }
    }

    /// Never returns. A server that does not answer is no reason to stop paid work, for a while.
    async fn beat(&self, server: &Server, stop: &CancellationToken) -> End {
        let mut heard = Instant::now();
        loop {
            let _ = timeout(QUIET_BEAT - FASTEST_BEAT, self.line.changed()).await;
            let beat = Beat {
                attempt: self.task.attempt,
                has_lane: self.has_lane.load(Ordering::Relaxed),
                pulse: self.line.pulse(),
            };
            let asked = RecordActivityTaskHeartbeatRequest {
                task_token: self.task.task_token.clone(),
                details: wire::encode(&beat),
                identity: server.identity.clone(),
                namespace: server.namespace.clone(),
                ..Default::default()
            };
            match server.service().record_activity_task_heartbeat(within(QUICK, asked)).await {
                Ok(answer) => {
                    heard = Instant::now();
                    if answer.get_ref().cancel_requested {
                        self.is_cancelled.store(true, Ordering::Relaxed);
                        stop.cancel();
                    }
                }
                Err(status)
                    if is_final(&status) || heard.elapsed() > self.lease() * LEASES_ALONE =>
                {
                    self.is_superseded.store(true, Ordering::Relaxed);
                    stop.cancel();
                    return std::future::pending().await;
                }
                Err(_) => {}
            }
            sleep(FASTEST_BEAT).await;
        }
    }

    fn lease(&self) -> Duration {
        self.task.heartbeat_timeout.and_then(|it| it.try_into().ok()).unwrap_or(QUICK)
    }

    /// Gives whether Temporal took it, which it does only from the attempt that holds the lease.
    async fn respond(&self, server: &Server, end: &End, leave: &CancellationToken) -> bool {
        let began = Instant::now();
        loop {
            let patience = if leave.is_cancelled() { QUICK } else { self.lease() * LEASES_ALONE };
            match self.respond_once(server, end).await {
                Ok(()) => return true,
                Err(status) if is_final(&status) || began.elapsed() > patience => return false,
                Err(_) => sleep(RETRY_WAIT).await,
            }
        }
    }

    async fn respond_once(&self, server: &Server, end: &End) -> Result<(), Status> {
        let (task_token, identity) = (self.task.task_token.clone(), server.identity.clone());
        let (namespace, mut service) = (server.namespace.clone(), server.service());
        let (kind, message) = match end {
            End::Finished(lease) => {
                let result = wire::encode(lease);
                let asked = RespondActivityTaskCompletedRequest {
                    task_token,
                    identity,
                    namespace,
                    result,
                    ..Default::default()
                };
                return service
                    .respond_activity_task_completed(within(QUICK, asked))
                    .await
                    .map(drop);
            }
            End::Cancelled => {
                let asked = RespondActivityTaskCanceledRequest {
                    task_token,
                    identity,
                    namespace,
                    ..Default::default()
                };
                return service
                    .respond_activity_task_canceled(within(QUICK, asked))
                    .await
                    .map(drop);
            }
            End::HandedBack(why) => (HANDED_BACK, (*why).to_owned()),
            End::Refused(why) | End::Void(why) => (REFUSED, why.chars().take(1_000).collect()),
        };
        let details = ApplicationFailureInfo {
            r#type: kind.into(),
            non_retryable: matches!(end, End::Void(_)),
            ..Default::default()
        };
        let failure_info = Some(FailureInfo::ApplicationFailureInfo(details));
        let failure = Some(Failure { message, failure_info, ..Failure::default() });
        let asked = RespondActivityTaskFailedRequest {
            task_token,
            identity,
            namespace,
            failure,
            ..Default::default()
        };
        service.respond_activity_task_failed(within(QUICK, asked)).await.map(drop)
    }
}
