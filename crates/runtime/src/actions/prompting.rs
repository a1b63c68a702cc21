//! Puts one prompt to an agent, on whichever machine this is.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use lanework_agents::{Call, Continue, Ending, Harness, Redactor, Report};
use lanework_engine::{ActionOutcome, CallEnd, CallEnding, Event};
use lanework_models::Model;
use lanework_types::{McpServer, SentPrompt, Usd, text};
use lanework_workflow::schema::{MAX_DEPTH, Schema, depth};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

use super::watch::Watch;
use super::{Link, Tools};
use crate::confine::Blindness;
use crate::{Error, variables};

/// All of a call that does not depend on the machine. Most fields are those of [`Call`].
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Prompting {
    pub(super) step: String,
    pub(super) role: String,
    pub(super) number: u32,
    pub(super) model: Model,
    pub(super) effort: Option<String>,
    pub(super) prompt: String,
    pub(super) system_prompt: Option<String>,
    pub(super) conversation: Continue,
    pub(super) env: BTreeMap<String, String>,
    /// The variables that they name are not yet filled in.
    pub(super) mcp: BTreeMap<String, McpServer>,
    pub(super) is_native: bool,
    pub(super) idle_timeout_seconds: u32,
    pub(super) auto_compact: bool,
    pub(super) read_only: bool,
    pub(super) result_schema: Option<Value>,
    pub(super) usd_left: Option<Usd>,
    pub(super) blindness: Blindness,
    pub(super) checkpointed: Vec<String>,
    pub(super) opens_attempt: bool,
}

/// Where on this machine a call is made.
pub(super) struct Seat {
    pub(super) work_dir: PathBuf,
    /// The top of its private copy or lane, if it is in one.
    pub(super) apart: Option<PathBuf>,
    /// For the harness's files.
    pub(super) dir: PathBuf,
}

impl Prompting {
    pub(super) async fn put(
        self,
        tools: &Tools,
        harness: &dyn Harness,
        seat: Seat,
        link: &Link,
    ) -> Result<ActionOutcome, Error> {
        let schema = self.result_schema.as_ref().map(Schema::new).transpose().map_err(|why| {
            Error::refused(format!("its `result` is no schema: {why}"), "correct it and resume")
        })?;
        let mut watch = Watch::new(seat.work_dir.clone(), &self.checkpointed)?;
        let mut call = Call {
            mcp: fill_in(self.mcp, &self.env, tools)?,
            linked_data: tools.confinement.linked_data(&seat.work_dir),
            step: self.step,
            role: self.role,
            number: self.number,
            model: self.model,
            effort: self.effort,
            prompt: self.prompt,
            system_prompt: self.system_prompt,
            conversation: self.conversation,
            workspace: seat.work_dir,
            dir: seat.dir,
            env: self.env,
            inherit_env: self.is_native,
            idle_timeout: Duration::from_secs(self.idle_timeout_seconds.into()),
            idle_pauses_in_tools: self.is_native,
            auto_compact: self.auto_compact,
            read_only: self.read_only,
            result_schema: self.result_schema,
            sandbox: None,
            own_sandbox: true,
            usd_left: self.usd_left,
        };
        let apart = seat.apart.as_deref();
        tools.confinement.apply(&mut call, harness.name(), apart, link.node, self.blindness)?;
        if self.opens_attempt {
            watch.show_existing(link).await;
        }
        if link.cancel.is_cancelled() {
            return Ok(ActionOutcome::Cancelled);
        }
        let (sender, reports) = mpsc::channel(16);
        let (reply, ()) = tokio::join!(
            harness.run(call, sender, link.cancel.clone()),
            relay(reports, &mut watch, link)
        );
        Ok(ActionOutcome::Called(Box::new(CallEnd {
            ending: match reply.ending {
                Ending::Success => CallEnding::Success,
                Ending::Failed(failure) => CallEnding::Failed(failure),
                Ending::Cancelled => CallEnding::Cancelled,
            },
            spend: reply.spend,
            conversation: reply.conversation,
            context_exceeded: reply.context_exceeded,
            exit: reply.exit,
            text: if self.is_native { reply.text } else { String::new() },
            result: schema.map(|schema| validated(reply.result, &schema)),
        })))
    }

    /// Of this machine's secrets, and the step's own.
    pub(super) fn redactor(&self, tools: &Tools) -> Redactor {
        let own = self.env.iter().map(|(name, value)| (name.into(), value.into())).collect();
        Redactor::of([&tools.env, &own])
    }

    /// It goes in the journal, since a file of its own would be a good part of a step's time.
    pub(super) fn as_sent(&self, prompt: &str, tools: &Tools) -> SentPrompt {
        let redactor = self.redactor(tools);
        let keep =
            |whole: &str| text::head(&redactor.text(whole), SentPrompt::MAX_CHARS + 1).into();
        SentPrompt { text: keep(prompt), system: self.system_prompt.as_deref().map(keep) }
    }
}

fn fill_in(
    mut servers: BTreeMap<String, McpServer>,
    env: &BTreeMap<String, String>,
    tools: &Tools,
) -> Result<BTreeMap<String, McpServer>, Error> {
    let inherited = |name: &str| Some(tools.env.get(OsStr::new(name))?.to_string_lossy().into());
    for (id, server) in &mut servers {
        for value in server.env.values_mut() {
            let filled =
                variables::fill(value, |name| env.get(name).cloned().or_else(|| inherited(name)));
            *value = filled.map_err(|name| {
                Error::refused(
                    format!("the MCP server `{id}` needs {name}"),
                    "export it and resume",
                )
            })?;
        }
    }
    Ok(servers)
}

fn validated(result: Option<Result<Value, String>>, schema: &Schema) -> Result<Value, String> {
    let result = result.ok_or("No result was given. A reply in words is not one: it must be structured, as the schema says.")??;
    if depth(&result) > MAX_DEPTH {
        return Err(format!("It is nested more than {MAX_DEPTH} levels deep."));
    }
    schema.check(&result).map_err(|faults| format!("It does not meet the schema:\n{faults}"))?;
    Ok(result)
}

async fn relay(mut reports: mpsc::Receiver<Report>, watch: &mut Watch, link: &Link) {
    let node = link.node;
    while let Some(report) = reports.recv().await {
        match report {
            Report::Started { conversation, pid } => {
                link.report(Event::ConversationOpened { node, conversation, pid }).await
            }
            Report::Spent(total) => link.report(Event::Spent { node, total }).await,
            Report::Activity(activity) => {
                let edited = watch.follow(&activity);
                link.show(activity).await;
                if let Some(edited) = edited {
                    link.show(edited).await;
                }
            }
        }
    }
}
