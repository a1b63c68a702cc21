//! What an agent or a rig is seen doing.

use lanework_engine::Node;
use lanework_types::{Activity, FileChange, text};
use serde_json::json;

use super::Pass;
use super::codon::Codon;
use crate::history::Status;
use crate::shapes::{self, Object, object};

const RESULT_CHARS: usize = 2500;

impl Pass<'_> {
    pub(super) fn activity(&mut self, node: &Node, activity: &Activity) {
        match activity {
            Activity::Notice { text } => self.info(text),
            Activity::Sentinel { id, news } => self.sentinel_news(node, id, news),
            _ => self.with_codon(node.id, |pass, codon| pass.show(codon, activity)),
        }
    }

    fn show(&mut self, codon: &mut Codon, activity: &Activity) {
        match activity {
            Activity::Prompted { metadata, .. } if metadata.is_empty() => {}
            Activity::Prompted { metadata, .. } => codon.prompt_metadata = Some(json!(metadata)),
            Activity::Thinking { text } => {
                self.act(codon, object! { "action": "thinking", "content": text });
            }
            Activity::Message { text } => {
                self.act(codon, object! { "action": "message", "content": text });
            }
            Activity::ToolUse { name, input, .. } => self.act(
                codon,
                object! { "action": "tool_use", "content": "", "toolName": name, "toolInput": input },
            ),
            Activity::ToolResult { id, name, output, length, is_error, duration_ms } => {
                let shown = text::head(output, RESULT_CHARS);
                let truncated = (shown.chars().count() as u64) < *length;
                let data = object! {
                    "codonId": codon.id,
                    "toolUseId": id,
                    "toolName": name,
                    "result": format!("{shown}{}", if truncated { "..." } else { "" }),
                    "truncated": truncated,
                    "originalLength": length,
                    "executionTimeMs": duration_ms,
                    "isError": is_error,
                };
                self.emit("tool.result", data);
            }
            Activity::File { path, change, content } => {
                self.show_file(codon, path, *change, content.as_deref());
            }
            Activity::RigOutput { index, stream, line } => self.emit(
                "rig.output",
                object! { "codonId": codon.id, "stream": stream, "line": line, "commandIndex": index },
            ),
            Activity::RigFailed { index, exit, allowed, message } => {
                let data = object! {
                    "codonId": codon.id,
                    "failureType": if exit.is_some() { "command_failed" } else { "other" },
                    "exitCode": exit.map(shapes::exit_code),
                    "commandIndex": index,
                    "ignored": allowed,
                };
                self.emit("rig.setup.failed", data);
                codon.rig_failed = !allowed;
                if *allowed {
                    self.error("warning", Some(&codon.id), message, None);
                }
            }
            _ => {}
        }
    }

    fn act(&mut self, codon: &mut Codon, action: Object) {
        self.announce(codon, None);
        codon.record.messages += 1;
        let count = object! { "newCount": codon.record.messages };
        self.codon_transition(codon, "AssistantMessageCountUpdated", count);
        let mut data = object! { "codonId": codon.id };
        data.extend(action);
        self.emit("assistant.action", data);
    }

    fn show_file(&mut self, codon: &mut Codon, path: &str, change: FileChange, text: Option<&str>) {
        let exists = change != FileChange::Deleted;
        let content = text.unwrap_or_default();
        let data = object! {
            "path": path,
            "filename": shapes::file_name(path),
            "action": change,
            "content": content,
            "contentOmitted": (exists && text.is_none()).then_some(true),
        };
        self.emit("file.updated", data);
        if exists {
            codon.files.insert(path.to_owned(), self.now);
            codon.recent_file =
                Some(object! { "path": path, "content": content, "timestamp": self.now });
        } else {
            codon.files.remove(path);
        }
        // The files that the agent starts with get one tree, when it does start.
        if codon.record.status == Status::Running {
            self.show_tree(codon);
        }
    }

    pub(super) fn show_tree(&mut self, codon: &Codon) {
        self.emit("filetree.updated", json!({ "tree": shapes::file_tree(&codon.files) }));
    }
}
