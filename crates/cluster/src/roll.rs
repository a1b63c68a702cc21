//! Who is there. A full worker stops polling for orders, so each also polls a queue that never has
//! any, and Temporal lists that queue's pollers.

use std::time::{Duration, SystemTime};

use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use tokio::time::{Instant, sleep_until};

use crate::server::{QUICK, Server, task_queue, within};

const CALL: Duration = Duration::from_secs(8);
/// Temporal lists a poller for minutes after its last poll.
const ABSENT_AFTER: Duration = Duration::from_secs(20);

impl Server {
    /// Never returns.
    pub async fn answer_the_roll(&self) {
        loop {
            let next = Instant::now() + CALL / 4;
            let _ = self.poll(&self.roll(), CALL).await;
            sleep_until(next).await;
        }
    }

    /// How many workers are connected. It only chooses words, so our clock may stand for the server's.
    pub async fn call_the_roll(&self) -> Option<usize> {
        let asked = DescribeTaskQueueRequest {
            namespace: self.namespace.clone(),
            task_queue: task_queue(&self.roll()),
            task_queue_type: TaskQueueType::Activity.into(),
            ..Default::default()
        };
        let pollers = self
            .service()
            .describe_task_queue(within(QUICK, asked))
            .await
            .ok()?
            .into_inner()
            .pollers;
        let seen =
            pollers.into_iter().filter_map(|it| SystemTime::try_from(it.last_access_time?).ok());
        Some(seen.filter(|at| at.elapsed().unwrap_or_default() < ABSENT_AFTER).count())
    }

    fn roll(&self) -> String {
        format!("{}/roll", self.queue)
    }
}
