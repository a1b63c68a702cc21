//! Gemini CLI, through its headless mode.

mod chat;
mod home;
mod launch;
mod preflight;
mod settings;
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
    title: "Gemini CLI",
    command: "gemini",
    package: "@google/gemini-cli",
    tested_version: "0.72.0",
};

pub struct Gemini {
    pub host: Host,
}

impl Gemini {
    async fn try_run(
        &self,
        call: &Call,
        reports: &mpsc::Sender<Report>,
        cancel: &CancellationToken,
    ) -> Result<Reply, Ending> {
        let Host { supervisor, env, .. } = &self.host;
        let command = launch::command(&self.host, call)?;
        let redactor = Redactor::of([env, &command.env]);
        let driver = Driver { supervisor, call, redactor: &redactor, reports, cancel };
        let reply = session::run(&self.host, driver, command, Stream::new(&call.dir)).await;
        home::put_away(&call.dir, &redactor);
        reply
    }
}

#[async_trait]
impl Harness for Gemini {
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
        let spend = session::recover_spend::<Stream>(&self.host, dir, model);
        home::put_away(dir, &Redactor::of([&self.host.env, &Default::default()]));
        spend
    }
}
