//! The agent's tool calls: what they did, and whether they may.

use std::collections::BTreeMap;

use agent_client_protocol_schema::v1::{
    ContentBlock, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    SelectedPermissionOutcome, ToolCallContent, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use lanework_agents::Report;
use lanework_agents::bounds::{self, activity_text, label};
use lanework_types::Activity;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

/// An agent that never ends its calls must not fill our memory with them.
const MOST_RUNNING: usize = 256;

pub struct Tools {
    read_only: bool,
    running: BTreeMap<String, Tool>,
}

struct Tool {
    name: String,
    kind: ToolKind,
    started: Instant,
    is_announced: bool,
    output: String,
    length: u64,
}

impl Tools {
    pub fn new(read_only: bool) -> Tools {
        Tools { read_only, running: BTreeMap::new() }
    }

    pub fn any_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// Unless it `may_begin` a call, an update of one that is not running is passed over.
    pub fn update(&mut self, call: ToolCallUpdate, may_begin: bool, reports: &mut Vec<Report>) {
        let (id, fields) = (label(&call.tool_call_id.0), call.fields);
        let begun = || may_begin.then(|| Tool::new(&fields));
        let Some(mut tool) = self.running.remove(&id).or_else(begun) else { return };
        tool.kind = fields.kind.unwrap_or(tool.kind);
        if let Some(output) = output(&fields) {
            (tool.output, tool.length) = (activity_text(&output), output.chars().count() as u64);
        }
        let status = fields.status.unwrap_or(ToolCallStatus::Pending);
        // Some agents name a call while the model is still writing its input.
        let is_early = status == ToolCallStatus::Pending && fields.raw_input == Some(json!({}));
        if !tool.is_announced && !is_early {
            tool.is_announced = true;
            let (id, name) = (id.clone(), tool.name.clone());
            reports.push(Report::Activity(Activity::ToolUse { id, name, input: input(fields) }));
        }
        if !matches!(status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            if self.running.len() < MOST_RUNNING {
                self.running.insert(id, tool);
            }
            return;
        }
        let is_error = status == ToolCallStatus::Failed;
        if self.read_only && edits(tool.kind) && !is_error {
            reports.push(bounds::notice("the agent edited without asking, in a read-only step"));
        }
        let Tool { name, output, length, started, .. } = tool;
        let duration_ms = started.elapsed().as_millis() as u64;
        let result = Activity::ToolResult { id, name, output, length, is_error, duration_ms };
        reports.push(Report::Activity(result));
    }

    /// Prefers the options that hold once, since a lasting one may be saved in the user's settings.
    pub fn permit(
        &mut self,
        request: RequestPermissionRequest,
        reports: &mut Vec<Report>,
    ) -> RequestPermissionOutcome {
        use PermissionOptionKind::*;
        let id = label(&request.tool_call.tool_call_id.0);
        let known = self.running.get(&id).map(|tool| tool.kind);
        let mut kinds = [request.tool_call.fields.kind, known].into_iter().flatten();
        // Another mode may be one in which the agent no longer asks.
        let is_refused =
            self.read_only && kinds.any(|kind| edits(kind) || kind == ToolKind::SwitchMode);
        self.update(request.tool_call, true, reports);
        let wanted = if is_refused { [RejectOnce, RejectAlways] } else { [AllowOnce, AllowAlways] };
        let offered = |kind| request.options.iter().find(|option| option.kind == kind);
        let chosen = wanted.into_iter().find_map(offered);
        if is_refused || chosen.is_none() {
            // Not every agent goes on to say that the call has ended.
            let why = if is_refused { "this step is read-only" } else { "no option allows it" };
            let refusal = ToolCallUpdateFields::new()
                .status(ToolCallStatus::Failed)
                .raw_output(json!(format!("refused: {why}")));
            self.update(ToolCallUpdate::new(id, refusal), false, reports);
        }
        chosen.map_or(RequestPermissionOutcome::Cancelled, |option| {
            let id = option.option_id.clone();
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(id))
        })
    }
}

impl Tool {
    fn new(fields: &ToolCallUpdateFields) -> Tool {
        let kind = fields.kind.unwrap_or(ToolKind::Other);
        let name = label(fields.name.as_deref().or(json!(kind).as_str()).unwrap_or_default());
        let started = Instant::now();
        Tool { name, kind, started, is_announced: false, output: String::new(), length: 0 }
    }
}

fn edits(kind: ToolKind) -> bool {
    matches!(kind, ToolKind::Edit | ToolKind::Delete | ToolKind::Move)
}

/// The call's own input where the agent shows it, and else its title; with the file that it touches.
fn input(fields: ToolCallUpdateFields) -> Value {
    let mut input = match fields.raw_input {
        Some(Value::Object(input)) if !input.is_empty() => input,
        _ => Map::from_iter(fields.title.map(|title| ("description".into(), title.into()))),
    };
    if let Some(location) = fields.locations.iter().flatten().next() {
        input.entry("file_path").or_insert(location.path.to_string_lossy().into());
    }
    bounds::tool_input(input.into())
}

fn output(fields: &ToolCallUpdateFields) -> Option<String> {
    let part = |content: &ToolCallContent| match content {
        ToolCallContent::Content(content) => match &content.content {
            ContentBlock::Text(content) => Some(content.text.clone()),
            _ => None,
        },
        ToolCallContent::Diff(diff) => Some(format!("changed {}", diff.path.display())),
        _ => None,
    };
    let parts: Vec<_> = fields.content.iter().flatten().filter_map(part).collect();
    match &fields.raw_output {
        _ if !parts.is_empty() => Some(parts.join("\n")),
        Some(Value::String(text)) => Some(text.clone()),
        Some(other) => Some(other.to_string()),
        None => fields.content.as_ref().map(|_| String::new()),
    }
}
