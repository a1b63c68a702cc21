//! What is known of one prompt's progress, whichever CLI told it.

use std::collections::BTreeMap;
use std::time::Instant;

use lanework_types::Activity;
use serde_json::Value;

use super::meter::Meter;
use crate::Report;
use crate::bounds::{self, activity_text, label};

pub struct Turn {
    pub meter: Meter,
    pub reports: Vec<Report>,
    /// The CLI's id for the conversation.
    pub id: Option<String>,
    /// The CLI's last word, with its error if it failed.
    pub verdict: Option<Result<(), String>>,
    pub context_exceeded: bool,
    /// The latest message, unless a tool was used after it.
    pub text: String,
    /// Running tools by id, with their names and when they started.
    tools: BTreeMap<String, (String, Instant)>,
}

impl Turn {
    pub fn new(meter: Meter) -> Turn {
        Turn {
            meter,
            reports: Vec::new(),
            id: None,
            verdict: None,
            context_exceeded: false,
            text: String::new(),
            tools: BTreeMap::new(),
        }
    }

    pub fn began(&mut self, id: &str) {
        self.id.get_or_insert_with(|| label(id));
        self.meter.is_waiting = !self.meter.has_seen_calls();
    }

    pub fn concluded(&mut self, verdict: Result<(), String>) {
        self.verdict.get_or_insert(verdict);
    }

    pub fn said(&mut self, text: &str) {
        self.text = bounds::reply_text(text);
        self.show(Activity::Message { text: activity_text(text) });
    }

    pub fn notice(&mut self, text: &str) {
        self.reports.push(bounds::notice(text));
    }

    pub fn show(&mut self, activity: Activity) {
        self.reports.push(Report::Activity(activity));
    }

    /// Does nothing if the tool is known to be running.
    pub fn tool_began(&mut self, id: &str, name: &str, input: Value) {
        let (id, name) = (label(id), label(name));
        if !self.tools.contains_key(&id) {
            self.text.clear();
            self.tools.insert(id.clone(), (name.clone(), Instant::now()));
            self.show(Activity::ToolUse { id, name, input: bounds::tool_input(input) });
        }
    }

    pub fn tool_ended(&mut self, id: &str, output: &str, is_error: bool) {
        let id = label(id);
        let (name, began) = self.tools.remove(&id).unwrap_or((String::new(), Instant::now()));
        self.show(Activity::ToolResult {
            id,
            name,
            output: activity_text(output),
            length: output.chars().count() as u64,
            is_error,
            duration_ms: began.elapsed().as_millis() as u64,
        });
    }

    /// A command that was left running does not count once the model has been asked again.
    pub fn is_in_tool(&self) -> bool {
        let is_asking = self.meter.is_waiting && self.meter.has_seen_calls();
        !self.tools.is_empty() && !is_asking
    }
}
