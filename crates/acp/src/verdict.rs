//! What the answer to a prompt says about its call. A reply's prose never decides.

use agent_client_protocol_schema::v1::{ErrorCode, StopReason};
use lanework_agents::classify::{classify, is_context_overflow};
use lanework_agents::{Ending, bounds};
use lanework_types::{Failure, FailureKind};
use serde::Deserialize;
use serde_json::Value;

use crate::wire::broken;

pub fn of_result(result: &Value) -> Ending {
    use FailureKind::{Agent, Context};
    let reason = &result["stopReason"];
    Ending::Failed(match StopReason::deserialize(reason) {
        Ok(StopReason::EndTurn) => return Ending::Success,
        Ok(StopReason::MaxTokens) => {
            Failure::fatal(Context, "the conversation, or one reply, outgrew the model")
        }
        Ok(StopReason::Refusal) => Failure::fatal(Agent, "the model refused to go on"),
        Ok(StopReason::MaxTurnRequests) => {
            Failure::retriable(Agent, "the agent reached its own limit on model calls")
        }
        Ok(StopReason::Cancelled) => Failure::retriable(Agent, "the agent cancelled its own turn"),
        _ => broken(format!(
            "the agent's answer has no known stop reason: {}",
            bounds::label(&reason.to_string())
        )),
    })
}

/// A JSON-RPC error. One of no known class is worth retrying only if the prompt had `started`.
pub fn of_error(error: &Value, started: bool) -> Failure {
    let parts = [&error["message"], &error["data"]].into_iter().filter(|part| !part.is_null());
    let parts: Vec<_> =
        parts.map(|part| part.as_str().map_or_else(|| part.to_string(), Into::into)).collect();
    let mut text = if parts.is_empty() { error.to_string() } else { parts.join(": ") };
    // Node's whole account of a reply that broke off. Gemini gives it the code 500.
    if text == "terminated" {
        return Failure::retriable(FailureKind::Network, "the model's stream was terminated");
    }
    // Gemini passes on the HTTP status as the code.
    if let Some(status @ 400..600) = error["code"].as_i64()
        && !text.contains(&status.to_string())
    {
        text = format!("{text} (HTTP {status})");
    }
    let failure = classify(&text, started);
    let wants_login = ErrorCode::deserialize(&error["code"]).ok() == Some(ErrorCode::AuthRequired);
    match failure.kind {
        _ if is_context_overflow(&text) => Failure::fatal(FailureKind::Context, failure.message),
        FailureKind::Agent | FailureKind::Auth if wants_login => Failure::fatal(
            FailureKind::Auth,
            format!("{}: log in with the agent itself, or set its key", failure.message),
        ),
        _ => failure,
    }
}
