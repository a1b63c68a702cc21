//! Any program as an agent: the prompt on stdin, the reply on stdout.

pub mod history;
pub mod invocation;
mod output;
mod usage;
mod watch;

use std::io::ErrorKind;
use std::path::Path;

use async_trait::async_trait;
use lanework_models::Model;
use lanework_process::Command;
use lanework_types::text::decode;
use lanework_types::{Activity, Exit, Failure, FailureKind, Spend};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::history::History;
use self::invocation::Invocation;
use self::output::Output;
use self::usage::Usage;
use self::watch::Watcher;
use crate::cli::program::warning;
use crate::drive::{Cut, Driver, send};
use crate::environment::{self, Env};
use crate::redact::Redactor;
use crate::{Call, Ending, Harness, Host, Need, NotReady, Readiness, Reply, Report, bounds, files};

const USAGE_FILE: &str = "usage.jsonl";
const SCHEMA_FILE: &str = "schema.json";
const RESULT_FILE: &str = "result.json";
const RESULT_BYTES: usize = 1 << 20;

const NAME: &str = "exec";
const NO_MCP: &str = "an `exec:` agent is given no MCP servers, so `mcp` has no effect";

pub struct Exec {
    host: Host,
    written: String,
    invocation: Invocation,
    watcher: Watcher,
}

impl Exec {
    pub fn new(command: &str, host: Host) -> Result<Exec, NotReady> {
        let invocation = Invocation::parse(command, &host.cwd)?;
        Ok(Exec { host, written: command.to_owned(), invocation, watcher: Watcher::default() })
    }

    /// Creates the call's files, and the environment that names them.
    fn prepare(&self, call: &Call) -> Result<Env, Failure> {
        let mut env = environment::layered(&self.host, &call.env, |_| true);
        let [usage, schema, result] =
            [USAGE_FILE, SCHEMA_FILE, RESULT_FILE].map(|name| call.dir.join(name));
        files::create_dir(&call.dir)?;
        files::write(&usage, "")?;
        env.extend([
            ("PWD".into(), call.workspace.clone().into()),
            ("LANEWORK_STEP".into(), call.step.clone().into()),
            ("LANEWORK_ROLE".into(), call.role.clone().into()),
            ("LANEWORK_MODEL".into(), call.model.written.clone().into()),
            ("LANEWORK_USAGE".into(), usage.into()),
        ]);
        if let Some(wanted) = &call.result_schema {
            files::write(&schema, wanted.to_string())?;
            env.insert("LANEWORK_SCHEMA".into(), schema.into());
            env.insert("LANEWORK_RESULT".into(), result.into());
        }
        Ok(env)
    }

    async fn try_run(
        &self,
        call: &Call,
        reports: &mpsc::Sender<Report>,
        cancel: &CancellationToken,
    ) -> Result<Reply, Ending> {
        let env = self.prepare(call)?;
        let redactor = Redactor::of([&self.host.env, &env]);
        let history = match History::load(call.conversation.earlier()) {
            Ok(history) => history,
            Err(problem) => {
                send(reports, [bounds::notice(&problem)]).await;
                History::default()
            }
        };
        let command = Command {
            args: self.invocation.args.clone(),
            stdin: history.input(call).into_bytes(),
            ..Command::new(&self.invocation.program, &call.workspace, env)
        };
        let conversation = history::conversation(&call.dir);
        let usage_file = call.dir.join(USAGE_FILE);
        let watch = self.watcher.watch(&usage_file);
        let usage = Usage::new(usage_file, call.model.price.clone());
        let mut output = Output::new(&call.dir, conversation.clone(), usage, watch);
        let supervisor = &self.host.supervisor;
        let driver = Driver { supervisor, call, redactor: &redactor, reports, cancel };
        let outcome = driver.run(command, &mut output).await?;

        let text = output.text();
        // The work is done and paid for, whether or not a later call can be reminded of it.
        if let Err(failure) = history.save(&call.dir, &redactor.text(&call.prompt), &text) {
            let text = format!("a later step cannot continue this conversation: {failure}");
            let _ = reports.send(Report::Activity(Activity::Notice { text })).await;
        }
        let ending = match (outcome.cut, outcome.exit) {
            (Some(Cut::Cancelled), _) => Ending::Cancelled,
            (Some(Cut::Failed(failure)), _) => failure.into(),
            (_, Some(exit)) if exit != Exit::Code(0) => {
                let message = output.stderr.after(format!("the agent ended with {exit}"));
                // Earlier lines may be its tools' output.
                let resets_at_ms = message.lines().last().and_then(crate::limit::resets_at);
                Failure { resets_at_ms, ..Failure::retriable(FailureKind::Agent, message) }.into()
            }
            _ => Ending::Success,
        };
        Ok(Reply {
            text,
            result: call.result_schema.as_ref().and_then(|_| read_result(&call.dir, &redactor)),
            spend: output.usage.spend(),
            conversation: Some(conversation),
            exit: outcome.exit,
            ..Reply::empty(ending)
        })
    }
}

fn read_result(dir: &Path, redactor: &Redactor) -> Option<Result<Value, String>> {
    let file = dir.join(RESULT_FILE);
    let text = match files::read_bounded(&file, RESULT_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => return None,
        Err(error) => Err(error.to_string()),
        Ok(bytes) => decode(&bytes).map_err(|error| error.to_string()),
    };
    let parse = |text: String| {
        let clean = redactor.text(&text);
        if clean != text {
            // The file stays with the run, so it must not keep a key.
            files::write(&file, &clean).map_err(|failure| failure.to_string())?;
        }
        serde_json::from_str(&clean).map_err(|error| format!("not JSON: {error}"))
    };
    Some(text.and_then(parse).map_err(|problem| format!("$LANEWORK_RESULT: {problem}")))
}

#[async_trait]
impl Harness for Exec {
    fn name(&self) -> &str {
        NAME
    }

    async fn preflight(&self, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
        let no_variables = Default::default();
        let steps = needs.iter().map(|need| need.env);
        for step in steps.chain(needs.is_empty().then_some(&no_variables)) {
            self.invocation
                .check(&environment::layered(&self.host, step, |name| name == "PATH"))?;
        }
        let command = Redactor::of([&self.host.env, &Env::new()]).text(&self.written);
        let warnings = Vec::from_iter(warning(needs, |need| need.asks.mcp, NO_MCP));
        Ok(Readiness { summary: format!("exec:{command}"), warnings })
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
        let file = Some(dir.join(USAGE_FILE)).filter(|file| file.exists())?;
        let mut usage = Usage::new(file, model.price.clone());
        usage.finish(&mut Vec::new());
        Some(usage.spend())
    }
}
