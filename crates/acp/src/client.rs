//! Our side of the protocol: one request at a time, while serving whatever the agent sends.

use std::mem;
use std::time::Duration;

use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES as AGENT, CLIENT_METHOD_NAMES as CLIENT, CancelNotification, ContentChunk,
    Error, PromptRequest, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SessionId, ToolCallUpdate, UsageUpdate,
};
use lanework_agents::drive::{send, silence};
use lanework_agents::{Call, Ending, Report, bounds};
use lanework_types::{Activity, Failure, FailureKind};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::ledger::Ledger;
use crate::speech::{Speech, Voice};
use crate::tools::Tools;
use crate::verdict;
use crate::wire::{Heard, Wire, broken};

/// How long an agent has to wind up a cancelled prompt and say what it cost.
const CANCEL_PATIENCE: Duration = Duration::from_millis(1500);
/// How long an agent that has answered may take to save its session and exit.
const EXIT_PATIENCE: Duration = Duration::from_secs(3);

/// The result of a request, or the agent's JSON-RPC error.
pub type Answer = Result<Value, Value>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Opening,
    Prompted,
    /// The prompt was cancelled or answered, so no further tool may start.
    Ending,
}

pub struct Client<'a> {
    pub call: &'a Call,
    pub cancel: &'a CancellationToken,
    pub reports: &'a mpsc::Sender<Report>,
    pub wire: Wire<'a>,
    pub speech: Speech<'a>,
    pub tools: Tools,
    pub ledger: Ledger,
    pub stage: Stage,
    pub session: Option<SessionId>,
    /// The agent retold some of an earlier conversation while it opened the session.
    pub has_retold: bool,
    pub last_id: u64,
    pub unreported: Vec<Report>,
}

impl Client<'_> {
    pub async fn ask(&mut self, method: &str, params: impl Serialize) -> Result<Answer, Ending> {
        let params = serde_json::to_value(params).map_err(|cause| {
            Failure::fatal(FailureKind::Runtime, format!("cannot send `{method}`: {cause}"))
        })?;
        self.last_id += 1;
        self.wire.send(json!({ "id": self.last_id, "method": method, "params": params }));
        loop {
            self.report().await?;
            let is_timed = !(self.call.idle_pauses_in_tools && self.tools.any_running());
            // In this order, a flood hides no cancel, and unread output is not taken for silence.
            let heard = tokio::select! {
                biased;
                () = self.cancel.cancelled() => return Err(Ending::Cancelled),
                heard = self.wire.next() => heard?,
                () = sleep(self.call.idle_timeout), if is_timed => {
                    return Err(silence(self.call.idle_timeout).into());
                }
            };
            if let Heard::Exited(exit) = heard {
                let message = format!("the agent ended with {exit} before it answered `{method}`");
                return Err(broken(self.wire.noise.after(message)).into());
            }
            if let Some(answer) = self.take(heard)? {
                return Ok(answer);
            }
        }
    }

    /// A request that the call cannot do without.
    pub async fn require(&mut self, method: &str, params: impl Serialize) -> Result<Value, Ending> {
        self.ask(method, params).await?.map_err(|error| verdict::of_error(&error, false).into())
    }

    /// Sends the prompt, and follows it to its end.
    pub async fn prompt(&mut self, session: SessionId, text: String) -> Ending {
        self.stage = Stage::Prompted;
        self.session = Some(session.clone());
        self.ledger.begin(&text);
        let request = PromptRequest::new(session.clone(), vec![text.into()]);
        let answer = self.ask(AGENT.session_prompt, request).await;
        self.stage = Stage::Ending;
        let ending = match answer {
            Ok(answer) => {
                let ending = self.conclude(answer);
                self.speech.pause(&mut self.unreported);
                self.wire.hang_up();
                self.listen(EXIT_PATIENCE).await;
                ending
            }
            Err(cut) => {
                let params = CancelNotification::new(session);
                self.wire.send(json!({ "method": AGENT.session_cancel, "params": params }));
                let late = self.listen(CANCEL_PATIENCE).await.map(|answer| self.conclude(answer));
                // Work that was finished as the cancel went out has been paid for.
                late.filter(|late| *late == Ending::Success && cut == Ending::Cancelled)
                    .unwrap_or(cut)
            }
        };
        self.speech.pause(&mut self.unreported);
        ending
    }

    fn conclude(&mut self, answer: Answer) -> Ending {
        match answer {
            Ok(result) => {
                self.ledger.answered(&result);
                verdict::of_result(&result)
            }
            Err(error) => {
                let failure = verdict::of_error(&error, true);
                self.ledger.failed(&failure);
                failure.into()
            }
        }
    }

    /// Takes in what comes for a while longer, until an answer or the agent's exit.
    async fn listen(&mut self, patience: Duration) -> Option<Answer> {
        let deadline = Instant::now() + patience;
        while Instant::now() < deadline {
            self.report().await.ok()?;
            let heard = timeout_at(deadline, self.wire.next()).await.ok()?.ok()?;
            if matches!(heard, Heard::Exited(_)) {
                break;
            }
            if let Some(answer) = self.take(heard).ok()? {
                return Some(answer);
            }
        }
        None
    }

    pub fn notice(&mut self, text: &str) {
        self.unreported.push(bounds::notice(text));
    }

    /// Spend is on disk before anyone hears of it.
    pub async fn report(&mut self) -> Result<(), Failure> {
        self.unreported.extend(self.ledger.save()?.map(Report::Spent));
        for report in &self.unreported {
            if let Report::Activity(said @ (Activity::Message { .. } | Activity::Thinking { .. })) =
                report
            {
                self.wire.transcript.append(format!("{}\n", json!(said)).as_bytes())?;
            }
        }
        send(self.reports, mem::take(&mut self.unreported)).await;
        Ok(())
    }

    /// Returns the answer to our latest request, if that is what was heard.
    fn take(&mut self, heard: Heard) -> Result<Option<Answer>, Failure> {
        let mut message = match heard {
            Heard::Message(message) => message,
            Heard::Oversized => {
                self.notice("a line of the agent's output was too large to read");
                return Ok(None);
            }
            Heard::Noise | Heard::Exited(_) => return Ok(None),
        };
        let (id, params) = (message["id"].take(), message["params"].take());
        // The agent numbers its own requests, so only a missing method marks an answer.
        match message["method"].as_str() {
            None if id.is_null() && message["error"].is_object() => {
                return Ok(Some(Err(message["error"].take())));
            }
            None if id != self.last_id => {}
            None if message["error"].is_null() => return Ok(Some(Ok(message["result"].take()))),
            None => return Ok(Some(Err(message["error"].take()))),
            Some(method) if method == CLIENT.session_update => self.update(&params),
            Some(_) if id.is_null() => {}
            Some(method) => {
                let answer = match self.serve(method, params) {
                    Ok(result) => json!({ "id": id, "result": result }),
                    Err(error) => json!({ "id": id, "error": error }),
                };
                self.wire.answer(answer)?;
            }
        }
        // No model call follows a tool that our cancel ended.
        if self.stage == Stage::Prompted {
            self.ledger.set_in_tool(self.tools.any_running());
        }
        Ok(None)
    }

    fn serve(&mut self, method: &str, params: Value) -> Result<RequestPermissionResponse, Error> {
        if method != CLIENT.session_request_permission {
            return Err(Error::method_not_found());
        }
        let request: RequestPermissionRequest =
            serde_json::from_value(params).map_err(|_| Error::invalid_params())?;
        if self.stage != Stage::Prompted {
            return Ok(RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled));
        }
        self.speech.end_message(&mut self.unreported);
        Ok(RequestPermissionResponse::new(self.tools.permit(request, &mut self.unreported)))
    }

    /// An update of an unknown kind or shape is passed over, so that a newer agent still works.
    fn update(&mut self, params: &Value) {
        let update = &params["update"];
        let kind = update["sessionUpdate"].as_str().unwrap_or_default();
        let is_ours = self.session.as_ref().is_none_or(|id| params["sessionId"] == *id.0);
        match kind {
            "usage_update" if is_ours => {
                if let Ok(usage) = UsageUpdate::deserialize(update) {
                    self.ledger.update(&usage);
                }
            }
            _ if self.stage == Stage::Opening => self.has_retold |= kind.ends_with("message_chunk"),
            "agent_message_chunk" | "agent_thought_chunk" if is_ours => {
                let voice =
                    if kind == "agent_message_chunk" { Voice::Message } else { Voice::Thought };
                if let Ok(chunk) = ContentChunk::deserialize(update) {
                    self.speech.hear(voice, chunk, &mut self.unreported);
                }
            }
            "tool_call" | "tool_call_update" => {
                if kind == "tool_call" && is_ours {
                    self.speech.end_message(&mut self.unreported);
                }
                // A new call has the fields of an update, with more of them required.
                if let Ok(call) = ToolCallUpdate::deserialize(update) {
                    self.tools.update(call, kind == "tool_call", &mut self.unreported);
                }
            }
            _ => {}
        }
    }
}
