//! Joins streamed fragments of text into messages and thoughts.

use std::mem;

use agent_client_protocol_schema::v1::{ContentBlock, ContentChunk, MessageId};
use lanework_agents::bounds::{self, TEXT_BYTES};
use lanework_agents::{Redactor, Report};
use lanework_types::Activity;

/// Kept beyond a reply's size, so that a key at the cut is still whole when it is redacted.
const MARGIN_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    Message,
    Thought,
}

pub struct Speech<'a> {
    redactor: &'a Redactor,
    voice: Voice,
    unreported: String,
    /// The latest message, which thoughts may interrupt.
    message: String,
    message_id: Option<MessageId>,
    is_message_over: bool,
}

impl<'a> Speech<'a> {
    pub fn new(redactor: &'a Redactor) -> Speech<'a> {
        Speech {
            redactor,
            voice: Voice::Message,
            unreported: String::new(),
            message: String::new(),
            message_id: None,
            is_message_over: false,
        }
    }

    pub fn hear(&mut self, voice: Voice, chunk: ContentChunk, reports: &mut Vec<Report>) {
        let ContentBlock::Text(content) = chunk.content else { return };
        if voice != self.voice {
            self.pause(reports);
            self.voice = voice;
        }
        if voice == Voice::Message && !content.text.is_empty() {
            // Gemini marks the place where it starts a broken reply again.
            let is_reset = chunk.meta.is_some_and(|meta| meta.get("reset") == Some(&true.into()));
            let id = chunk.message_id.or_else(|| self.message_id.clone());
            if mem::replace(&mut self.message_id, id) != self.message_id || is_reset {
                self.end_message(reports);
            }
            if mem::take(&mut self.is_message_over) {
                self.message.clear();
            }
            append(&mut self.message, &content.text);
        }
        append(&mut self.unreported, &content.text);
    }

    /// Reports what has been said since the last report.
    pub fn pause(&mut self, reports: &mut Vec<Report>) {
        let text = bounds::activity_text(&self.redactor.text(&mem::take(&mut self.unreported)));
        if !text.trim().is_empty() {
            reports.push(Report::Activity(match self.voice {
                Voice::Message => Activity::Message { text },
                Voice::Thought => Activity::Thinking { text },
            }));
        }
    }

    pub fn end_message(&mut self, reports: &mut Vec<Report>) {
        self.pause(reports);
        self.is_message_over = true;
    }

    pub fn last_message(&self) -> String {
        bounds::reply_text(&self.redactor.text(&self.message))
    }
}

fn append(text: &mut String, more: &str) {
    let room = (TEXT_BYTES + MARGIN_BYTES).saturating_sub(text.len());
    text.push_str(&more[..more.ceil_char_boundary(room)]);
}
