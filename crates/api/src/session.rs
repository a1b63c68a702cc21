//! One prompt: model calls and tool calls in turn, until the model has finished.

use std::path::Path;
use std::time::{Duration, Instant};

use genai::chat::{ChatMessage, ChatRequest, ContentPart, StopReason, ToolCall, ToolResponse};
use lanework_agents::bounds::{self, activity_text, label};
use lanework_agents::drive::{Driver, send};
use lanework_agents::environment::{self, Env};
use lanework_agents::{Call, Continue, Ending, Host, NotReady, Redactor, Reply, Report, typed};
use lanework_types::{Activity, Conversation, Failure, FailureKind};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::client::{self, Client, Settings, Turn};
use crate::history::History;
use crate::meter::{Meter, Size};
use crate::preflight::{self, TURNS_VARIABLE};
use crate::provider::Route;
use crate::tools::{self, Toolbox, result};
use crate::transcript::{self, Entry, Transcript};
use crate::{NAME, fault};

/// How long the engine may take to learn that the budget is spent.
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

pub struct Session<'a> {
    host: &'a Host,
    call: &'a Call,
    reports: &'a mpsc::Sender<Report>,
    cancel: &'a CancellationToken,
    redactor: Redactor,
    client: Client,
    settings: Settings,
    toolbox: Toolbox,
    turn_cap: u32,
    conversation: Conversation,
    history: History,
    transcript: Transcript,
    meter: Meter,
    /// As it would be if the call ended now.
    reply: Reply,
}

impl<'a> Session<'a> {
    pub fn begin(
        host: &'a Host,
        call: &'a Call,
        reports: &'a mpsc::Sender<Report>,
        cancel: &'a CancellationToken,
    ) -> Result<Session<'a>, Failure> {
        let unready = |kind| move |problem: NotReady| Failure::fatal(kind, problem.to_string());
        let env = environment::layered(host, &call.env, |_| true);
        let redactor = redactor(host, call, &env);
        let route = Route::of(&call.model, &env).map_err(unready(FailureKind::Auth))?;
        let mut tool_env = env.clone();
        route.withhold_keys(&mut tool_env);
        let id = match &call.conversation {
            Continue::Resume(earlier) => earlier.id.clone(),
            _ => format!("api-{:016x}", fastrand::u64(..)),
        };
        Ok(Session {
            host,
            call,
            reports,
            cancel,
            client: Client::new(route, &env, redactor.clone())?,
            settings: Settings {
                effort: client::effort(call.effort.as_ref().or(call.model.effort.as_ref())),
                cache_key: Some(id.clone()),
                idle_timeout: call.idle_timeout,
                ..Settings::default()
            },
            toolbox: Toolbox::new(call, tool_env, redactor.clone())?,
            turn_cap: preflight::turn_cap(&env).map_err(unready(FailureKind::Runtime))?,
            conversation: Conversation {
                harness: NAME.into(),
                id,
                memo: call.dir.to_string_lossy().into(),
            },
            history: call.conversation.earlier().map(load).transpose()?.unwrap_or_default(),
            transcript: Transcript::create(&call.dir, redactor.clone())?,
            meter: Meter::new(call.model.price.clone()),
            reply: Reply::empty(Ending::Success),
            redactor,
        })
    }

    pub async fn run(mut self) -> Reply {
        let ended = self.converse().await;
        let ending = self.toolbox.close().await.and(ended).err().unwrap_or(Ending::Success);
        Reply { ending, spend: self.meter.total, ..self.reply }
    }

    async fn converse(&mut self) -> Result<(), Ending> {
        self.history.reopen(&self.call.model);
        self.history.push(ChatMessage::user(self.call.prompt.clone()));
        self.transcript.append(&Entry::History(self.history.clone()))?;
        self.reply.conversation = Some(self.conversation.clone());
        self.report(Report::Started { conversation: self.conversation.clone(), pid: None }).await;

        let Session { host, call, reports, cancel, ref redactor, .. } = *self;
        let redactor = &redactor.clone();
        let driver = Driver { supervisor: &host.supervisor, call, redactor, reports, cancel };
        self.toolbox.open(&driver).await?;
        for number in 0..self.turn_cap {
            let turn = self.next_turn(number > 0).await?;
            let ran_out = matches!(turn.stop, Some(StopReason::MaxTokens(_)));
            let calls = self.take(turn).await?;
            if calls.is_empty() {
                return self.conclude(ran_out);
            }
            for call in &calls {
                self.use_tool(call, &driver).await?;
            }
            if self.reply.result.is_some() {
                return Ok(());
            }
        }
        let message = format!(
            "the model had not finished after {} turns; split the step, or raise {TURNS_VARIABLE}",
            self.turn_cap
        );
        Err(Failure::fatal(FailureKind::Agent, message).into())
    }

    /// The model called no tool, so its last message is its answer.
    fn conclude(&mut self, ran_out: bool) -> Result<(), Ending> {
        if ran_out {
            self.reply.context_exceeded = true;
            let message = "the model ran out of tokens in the middle of its reply";
            return Err(Failure::fatal(FailureKind::Context, message).into());
        }
        // A small model may write the value out rather than call the tool.
        let written = self.call.result_schema.as_ref().and_then(|_| typed::parse(&self.reply.text));
        self.reply.result = written.filter(Result::is_ok);
        Ok(())
    }

    /// Asks the model, and mends what can be mended. Until the call `has_work` to lose, retrying is
    /// left to the engine.
    async fn next_turn(&mut self, has_work: bool) -> Result<Turn, Ending> {
        let mut retries = 0;
        loop {
            let failure = match self.request().await {
                Err(Ending::Failed(failure)) => failure,
                other => return other,
            };
            if failure.kind == FailureKind::Context {
                self.reply.context_exceeded = true;
                if !(self.call.auto_compact && self.history.shrink()) {
                    return Err(failure.into());
                }
                self.transcript.append(&Entry::History(self.history.clone()))?;
                self.notice("the context is full, so old tool output was dropped").await;
            } else if fault::is_about_effort(&failure) && self.settings.effort.take().is_some() {
                self.notice(&format!("going on at the model's own effort: {failure}")).await;
            } else {
                let wait = fault::backoff(&failure, retries).filter(|_| has_work);
                let Some(wait) = wait else { return Err(failure.into()) };
                retries += 1;
                let seconds = wait.as_secs_f64();
                self.notice(&format!("trying again in {seconds:.1} s: {failure}")).await;
                let _ = timeout(wait, self.cancel.cancelled()).await;
            }
        }
    }

    /// One model call, if the budget allows it, and its cost.
    async fn request(&mut self) -> Result<Turn, Ending> {
        if self.call.usd_left.is_some_and(|left| self.meter.total.usd >= left) {
            let _ = timeout(CANCEL_PATIENCE, self.cancel.cancelled()).await;
            return Err(Ending::Cancelled);
        }
        if self.cancel.is_cancelled() {
            return Err(Ending::Cancelled);
        }
        let request = ChatRequest::new(vec![ChatMessage::system(tools::briefing(self.call))])
            .append_messages(self.history.messages.clone())
            .with_tools(self.toolbox.offered(self.call));
        let mut size = Size::of(&request);
        self.transcript.append(&Entry::Spend(self.meter.total + self.meter.estimate(size)))?;
        let sending = self.client.send(request, &self.settings, &mut size.heard);
        let outcome = self.cancel.run_until_cancelled(sending).await;
        let before = self.meter.total;
        match &outcome {
            Some(Ok(turn)) => self.meter.charge(size, turn.tokens),
            Some(Err(fault)) if !fault.may_be_billed => {}
            _ => self.meter.charge(size, None),
        }
        self.transcript.append(&Entry::Spend(self.meter.total))?;
        if self.meter.total != before {
            self.report(Report::Spent(self.meter.total)).await;
        }
        let turn = outcome.ok_or(Ending::Cancelled)?.map_err(|fault| fault.failure)?;
        fault::of_stop(turn.stop.as_ref())?;
        Ok(turn)
    }

    /// Shows and stores what the model said, and returns the tools that it called.
    async fn take(&mut self, mut turn: Turn) -> Result<Vec<ToolCall>, Failure> {
        if let Some(thinking) = &turn.thinking {
            let text = activity_text(&self.redactor.text(thinking));
            self.report(Report::Activity(Activity::Thinking { text })).await;
        }
        self.reply.text = bounds::reply_text(&self.redactor.text(&turn.text()));
        if !self.reply.text.is_empty() {
            let text = activity_text(&self.reply.text);
            self.report(Report::Activity(Activity::Message { text })).await;
        }
        let calls: Vec<ToolCall> = turn.content.tool_calls().into_iter().cloned().collect();
        for part in turn.content.iter_mut() {
            // A provider refuses a conversation that holds broken arguments, even its own.
            if let ContentPart::ToolCall(call) = part
                && !call.fn_arguments.is_object()
            {
                call.fn_arguments = json!({});
            }
        }
        if turn.content.contains_text() || !calls.is_empty() {
            self.remember(ChatMessage::assistant(turn.content))?;
        }
        Ok(calls)
    }

    async fn use_tool(&mut self, tool: &ToolCall, driver: &Driver<'_>) -> Result<(), Ending> {
        let schema = self.call.result_schema.as_ref().filter(|_| tool.fn_name == result::NAME);
        // A result is already paid for, so it is taken even after a cancel.
        if schema.is_none() && self.cancel.is_cancelled() {
            return Err(Ending::Cancelled);
        }
        let [id, name] = [&tool.call_id, tools::shown_name(&tool.fn_name)]
            .map(|text| label(&self.redactor.text(text)));
        let input = bounds::tool_input(tools::redact(&tool.fn_arguments, &self.redactor));
        self.report(Report::Activity(Activity::ToolUse {
            id: id.clone(),
            name: name.clone(),
            input,
        }))
        .await;

        let started = Instant::now();
        let outcome = match schema {
            Some(schema) => self.accept(result::read(schema, &tool.fn_arguments, &self.redactor)),
            None => self.toolbox.run(&tool.fn_name, &tool.fn_arguments, driver).await?,
        };
        let is_error = outcome.is_err();
        let output = self.redactor.text(&outcome.unwrap_or_else(|problem| problem));
        let shown = Activity::ToolResult {
            id,
            name,
            output: activity_text(&output),
            length: output.chars().count() as u64,
            is_error,
            duration_ms: started.elapsed().as_millis() as u64,
        };
        let content = if is_error { format!("Error: {output}") } else { output };
        self.remember(ToolResponse::from_tool_call(tool, content).into())?;
        self.report(Report::Activity(shown)).await;
        Ok(())
    }

    fn accept(&mut self, given: Result<Value, String>) -> tools::Outcome {
        let outcome = given.as_ref().map(|_| "Received.".to_owned()).map_err(Clone::clone);
        self.reply.result = Some(given);
        outcome
    }

    fn remember(&mut self, message: ChatMessage) -> Result<(), Failure> {
        self.history.push(message.clone());
        self.transcript.append(&Entry::Message(message))
    }

    async fn notice(&self, text: &str) {
        self.report(bounds::notice(text)).await;
    }

    async fn report(&self, report: Report) {
        send(self.reports, [report]).await;
    }
}

/// For the secrets of the runtime, the step and its MCP servers.
fn redactor(host: &Host, call: &Call, env: &Env) -> Redactor {
    let mut all = env.clone();
    for (index, server) in call.mcp.values().enumerate() {
        // Two servers may each have a secret of the same name.
        let variables = server.env.iter();
        all.extend(variables.map(|(name, value)| (format!("{index}_{name}").into(), value.into())));
    }
    Redactor::of([&host.env, &all])
}

fn load(earlier: &Conversation) -> Result<History, Failure> {
    let dir = earlier.memo.as_str().unwrap_or_default();
    transcript::history(Path::new(dir)).map_err(|cause| {
        let message = format!("cannot continue the conversation stored in {dir}: {cause}");
        Failure::fatal(FailureKind::Runtime, message)
    })
}
