//! A connection to Temporal, by its usual settings.

use std::collections::HashMap;
use std::time::Duration;

use lanework_runtime::fleet::Cluster;
use lanework_runtime::{Error, Surroundings};
use temporalio_client::errors::ClientConnectError;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, Request, Status};
use temporalio_client::{Connection, ConnectionOptions, RetryOptions};
use temporalio_common::envconfig::load_client_config_profile;
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueKind;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    DescribeActivityExecutionRequest, DescribeNamespaceRequest, PollActivityTaskQueueRequest,
    PollActivityTaskQueueResponse,
};

const DEFAULT_ADDRESS: &str = "localhost:7233";
const DEFAULT_QUEUE: &str = "lanework";
/// For a call that is not a long poll.
pub(crate) const QUICK: Duration = Duration::from_secs(5);
/// Between tries at a server that does not answer.
pub(crate) const RETRY_WAIT: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(crate) struct Server {
    connection: Connection,
    pub address: String,
    pub namespace: String,
    pub queue: String,
    pub identity: String,
}

impl Server {
    /// Proves that the server can be used, so that a later failure may be taken for an outage.
    pub async fn connect(
        around: &Surroundings,
        cluster: &Cluster,
        identity: String,
    ) -> Result<Server, Error> {
        let unusable = |cause: &dyn std::error::Error| {
            let fix = "correct the TEMPORAL_ variables, or the profile in temporal.toml";
            Error::refused(
                format!("Temporal's settings cannot be used: {}", root_cause(cause)),
                fix,
            )
        };
        let variables: HashMap<String, String> =
            around.environment(&around.cwd).vars.into_iter().collect();
        let mut profile = load_client_config_profile(Default::default(), Some(&variables))
            .map_err(|it| unusable(&it))?;
        let address =
            cluster.temporal.clone().or(profile.address).unwrap_or(DEFAULT_ADDRESS.into());
        profile.address = Some(address.clone());
        let namespace =
            cluster.namespace.clone().or(profile.namespace.clone()).unwrap_or("default".into());
        let from_variable = variables.get("TEMPORAL_TASK_QUEUE").filter(|it| !it.is_empty());
        let queue = cluster
            .task_queue
            .as_ref()
            .or(from_variable)
            .map_or(DEFAULT_QUEUE, String::as_str)
            .to_owned();

        let mut options = ConnectionOptions::try_from(profile).map_err(|it| unusable(&it))?;
        options.identity.clone_from(&identity);
        // Every caller knows better when to try again, and what to say meanwhile.
        options.retry_options = RetryOptions::no_retries();
        options.connect_timeout = Some(QUICK);
        let unreachable = |why: String| {
            let fix = "start it, or correct --temporal; a server that needs TLS or a key takes them from the TEMPORAL_ variables";
            Error::refused(format!("cannot reach Temporal at {address}: {why}"), fix)
        };
        let connection = tokio::time::timeout(3 * QUICK, Connection::connect(options)).await;
        let connection = connection.map_err(|_| unreachable("it does not answer".into()))?;
        let connection = connection.map_err(|cause| {
            unreachable(match &cause {
                ClientConnectError::SystemInfoCallError(status) => {
                    std::error::Error::source(status).map_or(status.message().into(), root_cause)
                }
                cause => root_cause(cause),
            })
        })?;
        let server = Server { connection, address, namespace, queue, identity };
        server.prove().await.map(|()| server)
    }

    async fn prove(&self) -> Result<(), Error> {
        let namespace = self.namespace.clone();
        let asked = DescribeNamespaceRequest { namespace: namespace.clone(), ..Default::default() };
        self.service()
            .describe_namespace(within(QUICK, asked))
            .await
            .map_err(|it| self.refusal(&it))?;
        let asked = DescribeActivityExecutionRequest {
            namespace,
            activity_id: "lanework".into(),
            ..Default::default()
        };
        match self.service().describe_activity_execution(within(QUICK, asked)).await {
            Err(status) if status.code() != Code::NotFound => Err(self.refusal(&status)),
            _ => Ok(()),
        }
    }

    pub fn service(&self) -> Box<dyn WorkflowService> {
        self.connection.workflow_service()
    }

    pub fn own_queue(&self, worker: &str) -> String {
        format!("{}/worker/{worker}", self.queue)
    }

    /// The next order on `queue`, if one comes within about `patience`.
    pub async fn poll(
        &self,
        queue: &str,
        patience: Duration,
    ) -> Result<Option<PollActivityTaskQueueResponse>, Status> {
        let asked = PollActivityTaskQueueRequest {
            namespace: self.namespace.clone(),
            task_queue: task_queue(queue),
            identity: self.identity.clone(),
            ..Default::default()
        };
        match self.service().poll_activity_task_queue(within(patience, asked)).await {
            Ok(task) => Ok(Some(task.into_inner()).filter(|task| !task.task_token.is_empty())),
            Err(status) if is_timeout(&status) => Ok(None),
            Err(status) => Err(status),
        }
    }

    pub fn refusal(&self, status: &Status) -> Error {
        let fix = match status.code() {
            Code::NotFound => "create that namespace, or name another with --namespace",
            Code::Unimplemented => {
                "use Temporal 1.31 or later, with `activity.enableStandalone` set to true"
            }
            Code::Unauthenticated | Code::PermissionDenied => {
                "set TEMPORAL_API_KEY, or a client certificate, that may use this namespace"
            }
            _ => "see that server's log",
        };
        Error::refused(format!("Temporal at {} refuses: {}", self.address, status.message()), fix)
    }
}

pub(crate) fn within<T>(patience: Duration, message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.set_timeout(patience);
    request
}

pub(crate) fn task_queue(name: &str) -> Option<TaskQueue> {
    Some(TaskQueue {
        name: name.into(),
        kind: TaskQueueKind::Normal.into(),
        ..TaskQueue::default()
    })
}

pub(crate) fn is_timeout(status: &Status) -> bool {
    matches!(status.code(), Code::DeadlineExceeded | Code::Cancelled)
}

/// Whether asking again would get the same answer.
pub(crate) fn is_final(status: &Status) -> bool {
    use Code::{FailedPrecondition, InvalidArgument, NotFound};
    matches!(status.code(), FailedPrecondition | InvalidArgument | NotFound)
}

/// The outer errors say only "transport error", or repeat this one with its types.
fn root_cause(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |it| it.source()).last().unwrap_or(error).to_string()
}
