//! An agent for Lanework that calls model APIs directly.
//!
//! It needs only a key, or a local server. Keys, addresses and proxies come from the environment
//! that the caller passes in, never from the process's own, and redirects are not followed.

mod ask;
mod client;
mod fault;
mod history;
mod meter;
mod preflight;
mod provider;
mod session;
mod tools;
mod transcript;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use lanework_agents::{Call, Harness, Host, Need, NotReady, Readiness, Reply, Report};
use lanework_models::Model;
use lanework_types::Spend;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub use ask::{Answer, Question, Said, Speaker, ask};
pub use provider::has_key;
use session::Session;

const NAME: &str = "api";

/// The `api` agent.
pub fn harness(host: Host) -> Arc<dyn Harness> {
    Arc::new(Api { host })
}

struct Api {
    host: Host,
}

#[async_trait]
impl Harness for Api {
    fn name(&self) -> &str {
        NAME
    }

    async fn preflight(&self, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
        preflight::check(&self.host, needs)
    }

    async fn run(
        &self,
        call: Call,
        reports: mpsc::Sender<Report>,
        cancel: CancellationToken,
    ) -> Reply {
        match Session::begin(&self.host, &call, &reports, &cancel) {
            Ok(session) => session.run().await,
            Err(failure) => Reply::empty(failure.into()),
        }
    }

    fn recover_spend(&self, dir: &Path, _: &Model) -> Option<Spend> {
        transcript::spend(dir)
    }
}
