//! What the runtime asks of an agent, and what it gets back.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use lanework_models::{Catalog, Model};
use lanework_process::{Sandbox, Supervisor};
use lanework_types::{Activity, Conversation, Exit, Failure, McpServer, Spend, Usd};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// The name, in [`Call::dir`], of the agent's raw output. A call that printed nothing may have none.
pub const TRANSCRIPT_FILE: &str = "transcript.log";

/// Runs one kind of agent.
#[async_trait]
pub trait Harness: Send + Sync {
    /// Such as `claude` or `exec`.
    fn name(&self) -> &str;

    /// Finds what would stop these steps from running, without a model call or the network.
    async fn preflight(&self, needs: &[Need<'_>]) -> Result<Readiness, NotReady>;

    /// Gives the agent one prompt. When this returns, its whole process tree is gone.
    ///
    /// The call waits while `reports` is full, so keep receiving until it returns.
    async fn run(
        &self,
        call: Call,
        reports: mpsc::Sender<Report>,
        cancel: CancellationToken,
    ) -> Reply;

    /// After a crash, the total spend of the call that used `dir`, if it left any trace of one.
    fn recover_spend(&self, dir: &Path, model: &Model) -> Option<Spend>;

    /// In a rehearsal, hears how the run stands each time that it is about to act.
    fn follow(&self, _progress: &Progress) {}
}

/// What a script can wait for, or a fault be timed by.
#[derive(Debug, Default)]
pub struct Progress {
    /// The tasks that have not landed, and that need no person in order to.
    pub tasks_to_land: BTreeSet<String>,
    /// The runtime ids of the `run` and `write` steps in flight.
    pub commands: Vec<String>,
}

/// A step that is going to call the harness.
#[derive(Clone, Copy)]
pub struct Need<'a> {
    /// Empty if the question is about the machine, and no workflow.
    pub step: &'a str,
    pub role: &'a str,
    pub model: &'a Model,
    /// The step's own variables, which may hold its key.
    pub env: &'a BTreeMap<String, String>,
    pub asks: Asks,
}

/// What a step asks of its agent that not every agent can do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Asks {
    pub effort: bool,
    pub system_prompt: bool,
    /// It goes on with another step's conversation.
    pub continues: bool,
    pub read_only: bool,
    pub result: bool,
    pub mcp: bool,
    /// Its context is to fill up rather than be compacted.
    pub no_compaction: bool,
    /// A dollar limit holds it, so its spend should be known while it runs.
    pub live_cost: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Readiness {
    /// What will run, and who pays.
    pub summary: String,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}; {fix}")]
pub struct NotReady {
    pub problem: String,
    pub fix: String,
}

impl NotReady {
    pub fn new(problem: impl Into<String>, fix: impl Into<String>) -> NotReady {
        NotReady { problem: problem.into(), fix: fix.into() }
    }
}

/// The run's surroundings. A harness never reads the process's own environment.
#[derive(Clone)]
pub struct Host {
    pub supervisor: Supervisor,
    pub catalog: Arc<Catalog>,
    pub env: BTreeMap<OsString, OsString>,
    /// Variables to set for agents, or with `None` to remove.
    pub overlay: Vec<(String, Option<String>)>,
    /// Where the user started the run.
    pub cwd: PathBuf,
}

/// One prompt, and everything that decides how it is run.
#[derive(Clone)]
pub struct Call {
    /// The step's runtime id, such as `review#2`.
    pub step: String,
    pub role: String,
    /// This step's calls so far, from 1. Retries, extensions and repairs count; a call lost to a
    /// crash does not.
    pub number: u32,
    pub model: Model,
    /// Overrides the effort in the model's name.
    pub effort: Option<String>,
    pub prompt: String,
    pub system_prompt: Option<String>,
    pub conversation: Continue,
    pub workspace: PathBuf,
    /// The real path of the data that the workspace links to, which the agent must be able to read.
    pub linked_data: Option<PathBuf>,
    /// Private to this call, absolute, and not yet created.
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
    /// If false, a CLI sees only the variables that it needs, and Claude Code only user settings.
    /// An `exec:` agent always sees every variable.
    pub inherit_env: bool,
    pub idle_timeout: Duration,
    pub idle_pauses_in_tools: bool,
    pub auto_compact: bool,
    /// Takes away the agent's edit tools. Its shell can still write.
    pub read_only: bool,
    pub result_schema: Option<serde_json::Value>,
    /// By name.
    pub mcp: BTreeMap<String, McpServer>,
    /// What every program of this call runs in. `dir` is writable there.
    pub sandbox: Option<Arc<Sandbox>>,
    /// Without a sandbox of ours, whether the agent's own is to be used, if it has one.
    pub own_sandbox: bool,
    /// What the tightest budget around it has left as it starts.
    pub usd_left: Option<Usd>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Continue {
    Fresh,
    /// A later step goes on from this conversation. The original stays as it was, so a repeated
    /// attempt starts from the same history.
    Fork(Conversation),
    /// The same step's next prompt.
    Resume(Conversation),
}

impl Continue {
    pub fn earlier(&self) -> Option<&Conversation> {
        match self {
            Continue::Fresh => None,
            Continue::Fork(earlier) | Continue::Resume(earlier) => Some(earlier),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    Started {
        conversation: Conversation,
        pid: Option<u32>,
    },
    /// This call's running total, which replaces the last one.
    Spent(Spend),
    /// At most about 64 KB.
    Activity(Activity),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub ending: Ending,
    /// The final answer, at most 1 MiB.
    pub text: String,
    /// For a call with a schema: `None` if missing, `Err` if not JSON. It has not been validated.
    pub result: Option<Result<serde_json::Value, String>>,
    /// This call's final total.
    pub spend: Spend,
    /// What to continue from, if a conversation began. It supersedes the one in [`Report::Started`].
    pub conversation: Option<Conversation>,
    /// The context overflowed or was compacted.
    pub context_exceeded: bool,
    pub exit: Option<Exit>,
}

impl Reply {
    /// A reply with nothing in it but how it ended.
    pub fn empty(ending: Ending) -> Reply {
        Reply {
            ending,
            text: String::new(),
            result: None,
            spend: Spend::default(),
            conversation: None,
            context_exceeded: false,
            exit: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Success,
    Failed(Failure),
    Cancelled,
}
