//! Codex, through `codex exec`.

mod config;
mod launch;
mod preflight;
mod stream;

use std::path::Path;

use async_trait::async_trait;
use lanework_models::Model;
use lanework_types::Spend;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::stream::Stream;
use crate::cli::program::Program;
use crate::cli::session::{self, Dialect};
use crate::drive::Driver;
use crate::{Call, Ending, Harness, Host, Need, NotReady, Readiness, Redactor, Reply, Report};

const PROGRAM: Program = Program {
    title: "Codex",
    command: "codex",
    package: "@openai/codex",
    tested_version: "0.177.3",
};

pub struct Codex {
    pub host: Host,
}

impl Codex {
    async fn try_run(
        &self,
        call: &Call,
        reports: &mpsc::Sender<Report>,
        cancel: &CancellationToken,
    ) -> Result<Reply, Ending> {
        let Host { supervisor, env, .. } = &self.host;
        let config = config::Config::read(&self.host, &call.env);
        let command = launch::command(&self.host, call, &config)?;
        let redactor = Redactor::of([env, &command.env]);
        let driver = Driver { supervisor, call, redactor: &redactor, reports, cancel };
        let sessions = config.home.join("sessions");
        let sessions = call.sandbox.as_ref().map_or(sessions.clone(), |it| it.outside(&sessions));
        let stream = Stream::new(sessions, &call.conversation);
        session::run(&self.host, driver, command, stream).await
    }
}

#[async_trait]
impl Harness for Codex {
    fn name(&self) -> &str {
        Stream::NAME
    }

    async fn preflight(&self, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
        preflight::check(&self.host, needs).await
    }

    async fn run(
        &self,
        call: Call,
        reports: mpsc::Sender<Report>,
        cancel: CancellationToken,
    ) -> Reply {
        self.try_run(&call, &reports, &cancel).await.unwrap_or_else(Reply::empty)
    }

    fn recover_spend(&self, dir: &Path, model: &Model) -> Option<Spend> {
        session::recover_spend::<Stream>(&self.host, dir, model)
    }
}
