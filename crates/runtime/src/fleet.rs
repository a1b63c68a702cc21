//! The seam between a run and whatever hands its lanes' work to other machines.
//!
//! A [`Fleet`] knows queues and leases, and nothing of tasks or git. It carries a small [`Docket`] to
//! a [`Workshop`](crate::Workshop), and [`Pulse`]s back. All that is large goes through the exchange.

use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
pub use lanework_engine::Delay;
use lanework_lanes::{Direct, Repo};
use lanework_types::{Activity, Conversation, Spend};
use lanework_workflow::Workflow;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::preflight::{foreseen, unstarted};
use crate::{Error, Flags, Surroundings};

const LEASE_VARIABLE: &str = "LANEWORK_LEASE_SECONDS";
/// Two can lapse, one after the other, within a minute. A server can restart within one.
const DEFAULT_LEASE_SECONDS: u64 = 25;

/// Where a run's lanes go. Stored in journals, so it holds no key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cluster {
    pub temporal: Option<String>,
    pub namespace: Option<String>,
    pub task_queue: Option<String>,
    /// As the user wrote it.
    pub exchange: Option<String>,
}

/// Names one order, which is on the exchange.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Docket {
    /// A worker of any release reads this field first, and goes no further unless it is its own.
    pub release: String,
    pub id: String,
    /// For people.
    pub label: String,
    pub exchange: String,
    pub object_format: String,
    /// The same for all the orders of one task.
    pub task: String,
    /// The worker that is offered it first.
    pub prefers: Option<String>,
    /// That worker holds its conversation, so it is worth waiting for one of its lanes.
    pub is_bound: bool,
    /// Its task's next order is likely to follow at once.
    pub has_sequel: bool,
    /// An earlier runtime may have queued it, and a worker may have it now.
    #[serde(skip)]
    pub is_rejoined: bool,
}

/// How an order that a worker has begun stands. Any may be missed, so each repeats the latest words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pulse {
    pub(crate) worker: String,
    pub(crate) lease: String,
    /// The worker lacks the conversation that was to go on.
    pub(crate) afresh: bool,
    pub(crate) spend: Spend,
    /// How many words came before these.
    pub(crate) earlier: u64,
    pub(crate) words: Vec<Word>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Word {
    Did(Activity),
    Opened(Conversation),
}

pub enum News {
    /// No worker is at work on it.
    Waiting(Option<Delay>),
    Pulse(Pulse),
    Notice(String),
}

#[async_trait]
pub trait Fleet: Send + Sync {
    /// Where its orders are. Those of a session in another place cannot be followed.
    fn place(&self) -> String;

    /// Queues an order unless that was done before, and follows it. Gives the lease that finished it,
    /// or after `cancel` perhaps none. An outage is waited out.
    async fn see_through(
        &self,
        docket: &Docket,
        lease: Duration,
        news: mpsc::Sender<News>,
        cancel: &CancellationToken,
    ) -> Result<Option<String>, Error>;

    /// Cancels an order that nobody follows any more, if it is still open. Gives whether that is now sure.
    async fn call_off(&self, id: &str) -> bool;
}

pub type Connecting = Pin<Box<dyn Future<Output = Result<Arc<dyn Fleet>, Error>> + Send>>;

static CONNECT: OnceLock<fn(Surroundings, Cluster) -> Connecting> = OnceLock::new();

/// Lets this program's runs have a cluster. Call it before any is opened.
pub fn provide(connect: fn(Surroundings, Cluster) -> Connecting) {
    CONNECT.get_or_init(|| connect);
}

/// What a program that has provided no fleet says.
pub fn not_built() -> Error {
    Error::refused(
        "this build of lanework cannot use a cluster",
        "build one that can, with `cargo install --locked --path crates/cli --features cluster`",
    )
}

/// What a coordinator and its workers must agree on, since an order is made of this release's own types.
pub fn release(around: &Surroundings) -> String {
    let pretended = around.var("LANEWORK_PRETEND_RELEASE").filter(|_| cfg!(debug_assertions));
    pretended.map_or(env!("CARGO_PKG_VERSION").into(), |it| it.to_string_lossy().into())
}

/// Whoever has Temporal's keys can run commands on every worker, so no agent or gate gets them.
pub(crate) fn without_its_keys(around: &Surroundings) -> Surroundings {
    const KEYS: [&str; 4] = [
        "TEMPORAL_API_KEY",
        "TEMPORAL_CODEC_AUTH",
        "TEMPORAL_GRPC_META_*",
        "TEMPORAL_TLS_CLIENT_*",
    ];
    let mut around = around.clone();
    around
        .env
        .retain(|name, _| !lanework_agents::environment::matches(&name.to_string_lossy(), &KEYS));
    around
}

/// A session's line to its fleet.
pub(crate) struct Contact {
    pub(crate) fleet: Arc<dyn Fleet>,
    /// As every machine can reach it.
    pub(crate) exchange: String,
    pub(crate) object_format: String,
    pub(crate) release: String,
    pub(crate) lease: Duration,
}

impl Cluster {
    pub fn is_off(&self) -> bool {
        *self == Cluster::default() || self.temporal.as_deref() == Some("off")
    }

    pub(crate) fn over(self, remembered: Cluster) -> Cluster {
        Cluster {
            temporal: self.temporal.or(remembered.temporal),
            namespace: self.namespace.or(remembered.namespace),
            task_queue: self.task_queue.or(remembered.task_queue),
            exchange: self.exchange.or(remembered.exchange),
        }
    }
}

impl Contact {
    /// `None` for a run that stays on this machine.
    pub(crate) async fn make(
        around: &Surroundings,
        cwd: &Path,
        flags: &Flags,
        workflow: &Workflow,
    ) -> Result<Option<Contact>, Error> {
        if flags.cluster.is_off() {
            return Ok(None);
        }
        let connect = CONNECT.get().ok_or_else(not_built)?;
        let written = flags.cluster.exchange.as_ref().ok_or_else(|| {
            let fix =
                "add --exchange with a git URL that this machine and every worker can push to";
            Error::refused("a cluster needs a git remote to move code through", fix)
        })?;
        if flags.is_rehearsal() {
            let problem = "a rehearsal's script is played on this machine, and never by workers";
            return Err(Error::refused(problem, "give --temporal off"));
        }
        if !foreseen(&unstarted(workflow, flags)).any(|step| step.tasks().is_some()) {
            let fix = "give --temporal off, or add --implement to a plan";
            return Err(Error::refused("only tasks go to workers, and this run has none", fix));
        }
        if flags.anthropic_base_url.is_some() {
            let problem = "--anthropic-base-url does not reach workers, which send their own keys";
            return Err(Error::refused(problem, "set ANTHROPIC_BASE_URL on each machine instead"));
        }
        let lease = lease(around)?;
        let repo = Repo::open(cwd, &around.env_for_programs())?;
        let exchange = locate(written, cwd, &repo)?;
        if let Ok(head) = repo.resolve("HEAD")
            && let Some(why) = repo.untransferable(&head.commit)?
        {
            let problem = format!("this repository cannot be sent to workers, because {why}");
            let fix = "use a full clone with no submodules or LFS files, or give --temporal off";
            return Err(Error::refused(problem, fix));
        }
        repo.exchange(&exchange, &Direct)?.list("HEAD")?;
        let fleet = connect(around.clone(), flags.cluster.clone()).await?;
        let (object_format, release) = (repo.object_format().to_owned(), release(around));
        Ok(Some(Contact { fleet, exchange, object_format, release, lease }))
    }
}

fn lease(around: &Surroundings) -> Result<Duration, Error> {
    let written = around.var(LEASE_VARIABLE);
    let seconds =
        written.map_or(Some(DEFAULT_LEASE_SECONDS), |it| it.to_str()?.trim().parse().ok());
    seconds.filter(|it| (3..=3600).contains(it)).map(Duration::from_secs).ok_or_else(|| {
        Error::refused(
            format!("{LEASE_VARIABLE} is not a number from 3 to 3600"),
            "give it whole seconds",
        )
    })
}

/// The URL of a remote's name, or the whole of a path.
fn locate(written: &str, cwd: &Path, repo: &Repo) -> Result<String, Error> {
    let url = repo.url_of_remote(written).unwrap_or(written);
    if has_credentials(url) {
        return Err(Error::refused(
            "the exchange's URL holds a credential, which would be stored and sent through Temporal",
            "leave it out, and give each machine its own SSH key or credential helper",
        ));
    }
    let is_path = !url.split('/').next().is_some_and(|start| start.contains(':'));
    Ok(if is_path {
        crate::execution::resolve(&cwd.join(url)).to_string_lossy().into()
    } else {
        url.into()
    })
}

/// Over HTTP, a token often stands in the place of the user's name.
fn has_credentials(url: &str) -> bool {
    let Some((scheme, rest)) = url.split_once("://") else { return false };
    let user = rest.split('/').next().and_then(|host| host.rsplit_once('@')).map(|(user, _)| user);
    user.is_some_and(|user| user.contains(':') || scheme.to_lowercase().starts_with("http"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_name_is_no_credential_but_a_token_is() {
        for url in ["git@host:a.git", "ssh://git@host:22/a.git", "https://host/a@b.git", "/a@b:c"] {
            assert!(!has_credentials(url), "{url}");
        }
        for url in ["https://token@host/a.git", "HTTP://me:pw@host/a", "ssh://me:pw@host/a"] {
            assert!(has_credentials(url), "{url}");
        }
    }

    #[tokio::test]
    async fn a_plain_build_says_how_to_get_a_cluster() {
        let around = Surroundings { cwd: "/".into(), env: Default::default() };
        let cluster = Cluster { temporal: Some("127.0.0.1:1".into()), ..Cluster::default() };
        let flags = Flags { cluster, ..Flags::default() };
        let made = Contact::make(&around, &around.cwd, &flags, &Workflow::default()).await;
        assert!(made.is_err_and(|error| error.in_full().contains("--features cluster")));
    }
}
