//! Queues a run's orders, and follows each to its end.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use lanework_runtime::fleet::{Cluster, Connecting, Delay, Docket, Fleet, News};
use lanework_runtime::{Error, Surroundings};
use temporalio_client::tonic::{Code, Status};
use temporalio_common::protos::temporal::api::activity::v1::ActivityExecutionInfo;
use temporalio_common::protos::temporal::api::activity::v1::activity_execution_outcome::Value;
use temporalio_common::protos::temporal::api::common::v1::{ActivityType, RetryPolicy};
use temporalio_common::protos::temporal::api::enums::v1::{
    ActivityExecutionStatus, ActivityIdConflictPolicy, ActivityIdReusePolicy, PendingActivityState,
};
use temporalio_common::protos::temporal::api::failure::v1::failure::FailureInfo;
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    DescribeActivityExecutionRequest, DescribeActivityExecutionResponse,
    RequestCancelActivityExecutionRequest, StartActivityExecutionRequest,
};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::server::{QUICK, RETRY_WAIT, Server, is_final, is_timeout, task_queue, within};
use crate::wire::{self, ACTIVITY_TYPE, Beat, REFUSED, span};

/// The run's own limits end an order long before this.
const LONGEST_ORDER: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const LONG_POLL: Duration = Duration::from_secs(30);
/// A shorter wait needs no explaining.
const EXPLAINED_AFTER: Duration = Duration::from_secs(3);
/// For a cancelled order's worker to answer. What it reports later is still charged.
const CANCEL_PATIENCE: Duration = Duration::from_secs(15);

/// For [`lanework_runtime::fleet::provide`].
pub fn connect(around: Surroundings, cluster: Cluster) -> Connecting {
    Box::pin(async move {
        let identity = format!("lanework coordinator {}", std::process::id());
        let server = Server::connect(&around, &cluster, identity).await?;
        Ok(Arc::new(Coordinator { server, told: Mutex::default() }) as Arc<dyn Fleet>)
    })
}

struct Coordinator {
    server: Server,
    /// Each refusal is told once, however many orders meet it.
    told: Mutex<HashSet<String>>,
}

/// One order on one queue.
struct Offer<'a> {
    coordinator: &'a Coordinator,
    docket: &'a Docket,
    /// `None` for the shared queue.
    worker: Option<&'a str>,
    lease: Duration,
    news: &'a mpsc::Sender<News>,
}

enum Closed {
    Finished(String),
    /// In Temporal's words.
    Unfinished(String),
}

fn activity_id(order: &str, is_shared: bool) -> String {
    format!("lanework/{order}/{}", if is_shared { "any" } else { "own" })
}

#[async_trait]
impl Fleet for Coordinator {
    fn place(&self) -> String {
        let Server { address, namespace, queue, .. } = &self.server;
        format!("{address} {namespace} {queue}")
    }

    async fn see_through(
        &self,
        docket: &Docket,
        lease: Duration,
        news: mpsc::Sender<News>,
        cancel: &CancellationToken,
    ) -> Result<Option<String>, Error> {
        let offer = |worker| Offer { coordinator: self, docket, worker, lease, news: &news };
        let following = async {
            if let Some(worker) =
                docket.prefers.as_deref().filter(|_| !cancel.is_cancelled() || docket.is_rejoined)
                && !(docket.is_rejoined && offer(None).was_made().await)
                && let Closed::Finished(lease) = offer(Some(worker)).follow(cancel).await?
            {
                return Ok(Some(lease));
            }
            match offer(None).follow(cancel).await? {
                Closed::Finished(lease) => Ok(Some(lease)),
                Closed::Unfinished(_) if cancel.is_cancelled() => Ok(None),
                Closed::Unfinished(why) => Err(Error::refused(
                    format!("its activity was ended in Temporal: {why}"),
                    "resume, and it is queued again",
                )),
            }
        };
        tokio::select! {
            closed = following => closed,
            () = async { cancel.cancelled().await; sleep(CANCEL_PATIENCE).await } => {
                let words = "no worker has confirmed the stop. One that has this stops at its next save, and its spend is counted when the run is next live";
                let _ = news.send(News::Notice(words.into())).await;
                Ok(None)
            }
        }
    }

    async fn call_off(&self, id: &str) -> bool {
        self.cancel(activity_id(id, false)).await && self.cancel(activity_id(id, true)).await
    }
}

impl Coordinator {
    /// Gives whether the server has heard.
    async fn cancel(&self, activity_id: String) -> bool {
        let Server { namespace, identity, .. } = self.server.clone();
        // With the same id, a repeat is no error.
        let request_id = "cancel".into();
        let asked = RequestCancelActivityExecutionRequest {
            namespace,
            identity,
            activity_id,
            request_id,
            ..Default::default()
        };
        let answer =
            self.server.service().request_cancel_activity_execution(within(QUICK, asked)).await;
        answer.err().is_none_or(|status| is_final(&status))
    }
}

impl Offer<'_> {
    fn id(&self) -> String {
        activity_id(&self.docket.id, self.worker.is_none())
    }

    async fn was_made(&self) -> bool {
        let mut down_since = None;
        loop {
            match self.describe(None).await {
                Err(status) if status.code() != Code::NotFound => {
                    self.wait_out(&status, &mut down_since, false).await
                }
                found => return found.is_ok(),
            }
        }
    }

    async fn follow(&self, cancel: &CancellationToken) -> Result<Closed, Error> {
        let (mut is_made, mut is_cancelled, mut down_since) = (false, false, None);
        let (mut last, mut waiting_since) =
            (None::<DescribeActivityExecutionResponse>, Some(Instant::now()));
        let mut may_be_taken = self.docket.is_rejoined;
        loop {
            let is_cancelling = cancel.is_cancelled() && !is_cancelled;
            if is_cancelling {
                is_cancelled = self.coordinator.cancel(self.id()).await;
            } else if !is_made && !cancel.is_cancelled() {
                match self.make().await {
                    Err(status) if status.code() == Code::InvalidArgument => {
                        return Err(self.coordinator.server.refusal(&status));
                    }
                    Err(status) if status.code() != Code::AlreadyExists => {
                        self.wait_out(&status, &mut down_since, !may_be_taken).await;
                        continue;
                    }
                    _ => is_made = true,
                }
            }
            // The reason for a wait can change with nothing happening to the activity.
            let look_again = Instant::now()
                + if waiting_since.is_some() { EXPLAINED_AFTER } else { 2 * LONG_POLL };
            let earlier = last.take();
            let described = tokio::select! {
                described = self.describe(earlier.as_ref()) => described,
                () = cancel.cancelled(), if !is_cancelled && !is_cancelling => continue,
                () = sleep_until(look_again), if earlier.is_some() => continue,
            };
            let described = match described {
                Ok(described) => described,
                Err(status) if earlier.is_some() && (is_timeout(&status) || is_final(&status)) => {
                    continue;
                }
                Err(status) if status.code() == Code::NotFound && cancel.is_cancelled() => {
                    return Ok(Closed::Unfinished(status.message().into()));
                }
                Err(status) => {
                    // A server that kept nothing over a restart must be given it again.
                    is_made &= status.code() != Code::NotFound;
                    self.wait_out(&status, &mut down_since, !may_be_taken).await;
                    continue;
                }
            };
            down_since = None;
            // A long poll with no news is empty.
            let Some(info) = &described.info else { continue };
            if info.status() != ActivityExecutionStatus::Running {
                self.tell_of_refusal(info).await;
                return Ok(closed(&described));
            }
            may_be_taken = self.tell(info, &mut waiting_since).await;
            last = Some(described);
        }
    }

    /// Does nothing if it was made before, which is how a restarted coordinator finds its work.
    async fn make(&self) -> Result<(), Status> {
        let server = &self.coordinator.server;
        let retry_policy = RetryPolicy {
            initial_interval: span(Duration::from_millis(100)),
            backoff_coefficient: 1.0,
            maximum_attempts: i32::from(self.worker.is_some()),
            ..RetryPolicy::default()
        };
        let asked = StartActivityExecutionRequest {
            namespace: server.namespace.clone(),
            identity: server.identity.clone(),
            request_id: format!("{:032x}", fastrand::u128(..)),
            activity_id: self.id(),
            activity_type: Some(ActivityType { name: ACTIVITY_TYPE.into() }),
            task_queue: task_queue(
                &self.worker.map_or(server.queue.clone(), |it| server.own_queue(it)),
            ),
            // A live worker always polls its own queue.
            schedule_to_start_timeout: self.worker.and_then(|_| span(self.lease / 2)),
            start_to_close_timeout: span(LONGEST_ORDER),
            heartbeat_timeout: span(self.lease),
            retry_policy: Some(retry_policy),
            input: wire::encode(self.docket),
            id_reuse_policy: ActivityIdReusePolicy::RejectDuplicate.into(),
            id_conflict_policy: ActivityIdConflictPolicy::UseExisting.into(),
            ..Default::default()
        };
        server.service().start_activity_execution(within(QUICK, asked)).await.map(drop)
    }

    /// With an `earlier` answer, waits until there is a different one.
    async fn describe(
        &self,
        earlier: Option<&DescribeActivityExecutionResponse>,
    ) -> Result<DescribeActivityExecutionResponse, Status> {
        let server = &self.coordinator.server;
        let asked = DescribeActivityExecutionRequest {
            namespace: server.namespace.clone(),
            activity_id: self.id(),
            run_id: earlier.map(|it| it.run_id.clone()).unwrap_or_default(),
            long_poll_token: earlier.map(|it| it.long_poll_token.clone()).unwrap_or_default(),
            include_outcome: true,
            include_heartbeat_details: true,
            include_last_failure: true,
            ..Default::default()
        };
        let patience = if earlier.is_some() { LONG_POLL } else { QUICK };
        Ok(server
            .service()
            .describe_activity_execution(within(patience, asked))
            .await?
            .into_inner())
    }

    /// Gives whether a worker is at work on it.
    async fn tell(
        &self,
        info: &ActivityExecutionInfo,
        waiting_since: &mut Option<Instant>,
    ) -> bool {
        let refusal = self.tell_of_refusal(info).await;
        let is_started = info.run_state() != PendingActivityState::Scheduled;
        let beat = wire::decode::<Beat>(info.heartbeat_details.as_ref())
            .filter(|it| is_started && it.attempt == info.attempt);
        let has_lane = beat.as_ref().map(|beat| beat.has_lane);
        if let Some(pulse) = beat.and_then(|beat| beat.pulse) {
            *waiting_since = None;
            let _ = self.news.send(News::Pulse(pulse)).await;
            return true;
        }
        let (worker, server) = (&info.last_worker_identity, &self.coordinator.server);
        let delay = |why, needs_person| Some(Delay { why, needs_person });
        let delay = match (has_lane, self.worker) {
            _ if waiting_since.get_or_insert_with(Instant::now).elapsed() < EXPLAINED_AFTER => None,
            (Some(true), _) => delay(format!("{worker} is fetching the code"), false),
            (Some(false), _) => {
                delay(format!("{worker} holds its conversation, and has no free lane"), false)
            }
            _ if is_started => None,
            (None, Some(own)) => delay(format!("{own} had it last, and does not answer"), false),
            (None, None) => match (server.call_the_roll().await, refusal) {
                (Some(0), _) => {
                    let Server { queue, address, .. } = server;
                    delay(
                        format!(
                            "no worker is connected to the task queue `{queue}`; start one with `lanework worker --temporal {address}`"
                        ),
                        true,
                    )
                }
                (_, Some(refusal)) => delay(refusal, true),
                (count, None) => count.and_then(|_| {
                    delay(
                        "every worker's lanes are in use, or resting after a refusal".into(),
                        false,
                    )
                }),
            },
        };
        let _ = self.news.send(News::Waiting(delay)).await;
        false
    }

    /// Gives why the last worker to be offered it could not take it, if that is what happened.
    async fn tell_of_refusal(&self, info: &ActivityExecutionInfo) -> Option<String> {
        let failure = info.last_failure.as_ref()?;
        let Some(FailureInfo::ApplicationFailureInfo(details)) = &failure.failure_info else {
            return None;
        };
        let why = (details.r#type == REFUSED).then(|| failure.message.clone())?;
        self.tell_once(why.clone()).await;
        Some(why)
    }

    async fn tell_once(&self, words: String) {
        let is_news = self
            .coordinator
            .told
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(words.clone());
        if is_news {
            let _ = self.news.send(News::Notice(words)).await;
        }
    }

    /// An order that a worker may have is not said to wait, since that would write its lease off.
    async fn wait_out(&self, status: &Status, down_since: &mut Option<Instant>, is_waiting: bool) {
        if down_since.get_or_insert_with(Instant::now).elapsed() >= EXPLAINED_AFTER {
            let server = &self.coordinator.server;
            let why = match status.code() {
                Code::Unauthenticated
                | Code::PermissionDenied
                | Code::NotFound
                | Code::Unimplemented => server.refusal(status).in_full(),
                _ => format!("Temporal at {} does not answer", server.address),
            };
            match is_waiting {
                true => {
                    _ = self.news.send(News::Waiting(Some(Delay { why, needs_person: true }))).await
                }
                false => {
                    self.tell_once(format!("{why}; workers go on, and it is tried again")).await
                }
            }
        }
        sleep(RETRY_WAIT).await;
    }
}

fn closed(described: &DescribeActivityExecutionResponse) -> Closed {
    match described.outcome.as_ref().and_then(|it| it.value.as_ref()) {
        Some(Value::Result(result)) if let Some(lease) = wire::decode(Some(result)) => {
            Closed::Finished(lease)
        }
        Some(Value::Failure(failure)) => Closed::Unfinished(failure.message.clone()),
        _ => Closed::Unfinished("it has no result of ours".into()),
    }
}
