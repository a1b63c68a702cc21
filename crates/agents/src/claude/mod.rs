//! Claude Code, through its headless mode.

mod launch;
mod ledger;
mod log;
mod parser;
mod preflight;
mod session;
#[cfg(test)]
mod tests;
mod verdict;

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use lanework_models::Model;
use lanework_types::Spend;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub use self::launch::{tool_schema, unwrap_result};
pub use self::log::{Take, read_claude_log};
use self::parser::{Header, Parser};
use self::session::Session;
use crate::cli::events::Events;
use crate::cli::program::Program;
use crate::drive::Driver;
use crate::redact::Redactor;
use crate::{Call, Ending, Harness, Host, Need, NotReady, Readiness, Reply, Report};

const NAME: &str = "claude";
const PROGRAM: Program = Program {
    title: "Claude Code",
    command: "claude",
    package: "@anthropic-ai/claude-code",
    tested_version: "2.1.358",
};

pub struct Claude {
    pub host: Host,
}

impl Claude {
    async fn try_run(
        &self,
        call: &Call,
        reports: &mpsc::Sender<Report>,
        cancel: &CancellationToken,
    ) -> Result<Reply, Ending> {
        let Host { supervisor, catalog, env, .. } = &self.host;
        let command = launch::command(&self.host, call)?;
        let redactor = Redactor::of([env, &command.env]);
        let header = Header::of(call);
        let parser = Parser::new(header, catalog.clone(), call.model.clone());
        let mut session = Session::begin(&call.dir, header, parser)?;
        let driver = Driver { supervisor, call, redactor: &redactor, reports, cancel };
        let outcome = driver.run(command, &mut session).await?;
        let mut reply = session.into_reply(outcome);
        let typed = call.result_schema.as_ref().zip(reply.result);
        reply.result =
            typed.map(|(schema, result)| result.map(|value| launch::unwrap_result(schema, value)));
        Ok(reply)
    }
}

#[async_trait]
impl Harness for Claude {
    fn name(&self) -> &str {
        NAME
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
        let (header, events) = Events::replay(dir)?;
        let mut parser = Parser::new(header, self.host.catalog.clone(), model.clone());
        for event in events {
            parser.feed(&event, Duration::ZERO);
            parser.reports.clear();
        }
        Some(parser.ledger.total())
    }
}
