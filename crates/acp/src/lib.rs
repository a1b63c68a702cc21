//! Drives any Agent Client Protocol agent for Lanework.
//!
//! Each call starts the agent, opens a session, sends one prompt and ends the agent's whole tree.
//! The messages are the protocol's official types. The transport is our own, since the agent runs
//! under a keeper and a line of any length must fit in bounded memory.

mod client;
mod ledger;
mod preflight;
mod run;
mod session;
mod settings;
mod speech;
mod tools;
mod verdict;
mod wire;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use lanework_agents::{Call, Harness, Host, Invocation, Need, NotReady, Readiness, Reply, Report};
use lanework_models::Model;
use lanework_types::Spend;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

const NAME: &str = "acp";

/// The harness for the agent that `command`, the text after `acp:`, starts.
pub fn harness(command: &str, host: Host) -> Result<Arc<dyn Harness>, NotReady> {
    let invocation = Invocation::parse(command, &host.cwd).map_err(respelled)?;
    Ok(Arc::new(Acp { host, written: command.trim().to_owned(), invocation }))
}

/// Complaints about a command are worded for `exec:`.
fn respelled(NotReady { problem, fix }: NotReady) -> NotReady {
    let respell = |text: String| text.replacen("`exec:", "`acp:", 1);
    NotReady::new(respell(problem), respell(fix))
}

struct Acp {
    host: Host,
    written: String,
    invocation: Invocation,
}

#[async_trait]
impl Harness for Acp {
    fn name(&self) -> &str {
        NAME
    }

    async fn preflight(&self, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
        preflight::check(self, needs)
    }

    async fn run(
        &self,
        call: Call,
        reports: mpsc::Sender<Report>,
        cancel: CancellationToken,
    ) -> Reply {
        run::run(self, &call, &reports, &cancel).await.unwrap_or_else(Reply::empty)
    }

    fn recover_spend(&self, dir: &Path, _model: &Model) -> Option<Spend> {
        ledger::Record::read(dir).map(|record| record.spend)
    }
}
