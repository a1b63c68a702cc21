//! A conversation's messages, kept in a shape that every provider accepts.

use genai::chat::{ChatMessage, ChatRole, ContentPart, MessageContent, ToolResponse};
use lanework_models::Model;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const INTERRUPTED: &str =
    "This call was interrupted. It may not have run, or may have run in part.";
const DROPPED: &str = "[dropped to save room; run the tool again if this is needed]";
/// Shorter text costs too little to be worth dropping.
const WORTH_DROPPING_BYTES: usize = 200;
/// The last three turns and their results.
const RECENT_MESSAGES: usize = 6;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct History {
    /// Who wrote the latest replies.
    model: String,
    pub messages: Vec<ChatMessage>,
}

impl History {
    /// The results of one turn's tools make one message.
    pub fn push(&mut self, message: ChatMessage) {
        match self.messages.last_mut() {
            Some(last) if last.role == ChatRole::Tool && message.role == ChatRole::Tool => {
                last.content.extend(message.content);
            }
            _ => self.messages.push(message),
        }
    }

    /// Readies the conversation for a new prompt to `model`, however it was left.
    pub fn reopen(&mut self, model: &Model) {
        self.answer_open_calls();
        let model = format!("{}/{}", model.provider, model.id);
        if self.model != model {
            self.make_portable();
            self.model = model;
        }
    }

    fn answer_open_calls(&mut self) {
        let (asking, answered) = match self.messages.as_slice() {
            [.., asking, last] if last.role == ChatRole::Tool => (asking, last.content.len()),
            [.., last] => (last, 0),
            [] => return,
        };
        let open = asking.content.tool_calls().into_iter().skip(answered);
        let answers: Vec<_> =
            open.map(|call| ToolResponse::from_tool_call(call, INTERRUPTED)).collect();
        if !answers.is_empty() {
            self.push(answers.into());
        }
    }

    /// One model refuses another's signed reasoning, and may refuse the form of its call ids.
    fn make_portable(&mut self) {
        let (mut calls, mut results) = (0, 0);
        let next_id = |count: &mut u32| {
            *count += 1;
            format!("call_{count}")
        };
        for message in &mut self.messages {
            let parts = std::mem::take(&mut message.content).into_iter().filter_map(|mut part| {
                match &mut part {
                    ContentPart::Text(_) => {}
                    ContentPart::ToolCall(call) => {
                        (call.call_id, call.thought_signatures) = (next_id(&mut calls), None);
                    }
                    ContentPart::ToolResponse(result) => result.call_id = next_id(&mut results),
                    _ => return None,
                }
                Some(part)
            });
            message.content = MessageContent::from_parts(parts.collect::<Vec<_>>());
        }
        self.messages.retain(|message| !message.content.is_empty());
    }

    /// Drops the long inputs and outputs of old tool calls, or failing that of recent ones too.
    /// False if there was nothing left to drop.
    pub fn shrink(&mut self) -> bool {
        let old = self.messages.len().saturating_sub(RECENT_MESSAGES);
        drop_bulk(&mut self.messages[..old]) || drop_bulk(&mut self.messages)
    }
}

fn drop_bulk(messages: &mut [ChatMessage]) -> bool {
    let mut has_dropped = false;
    let mut shorten = |text: &mut String| {
        if text.len() > WORTH_DROPPING_BYTES {
            *text = DROPPED.to_owned();
            has_dropped = true;
        }
    };
    for part in messages.iter_mut().flat_map(|message| message.content.iter_mut()) {
        match part {
            ContentPart::ToolResponse(result) => shorten(&mut result.content),
            ContentPart::ToolCall(call) => {
                for (_, argument) in call.fn_arguments.as_object_mut().into_iter().flatten() {
                    if let Value::String(text) = argument {
                        shorten(text);
                    }
                }
            }
            _ => {}
        }
    }
    has_dropped
}
