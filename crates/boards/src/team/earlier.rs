//! A state file that an earlier run left. A model may have written it, so it is read leniently.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::{Kind, document, key, one_line, pattern};
use crate::error::Fault;

pub type Fields = Map<String, Value>;

/// Refuses only what could not be written back without loss.
pub fn parse(text: &str) -> Result<Value, Fault> {
    let fault = |line, what: &str| {
        Fault::new(line, format!("{what}; mend the file, or move it away to start afresh"))
    };
    let state: Value = serde_json::from_str(text)
        .map_err(|error| fault(error.line().max(1), &format!("this is not JSON ({error})")))?;
    let (Value::Array(tasks), Value::Object(_) | Value::Null) =
        (&state["tasks"], &state["metadata"])
    else {
        return Err(fault(1, "a team state file has a `metadata` object and a `tasks` list"));
    };
    let mut seen = HashSet::new();
    for (task, number) in tasks.iter().zip(1..) {
        let Some(id) = task["id"].as_str().filter(|id| !id.trim().is_empty()) else {
            let line = last_line(text, |line| line.contains("\"tasks\""));
            return Err(fault(line, &format!("task {number} of `tasks` has no `id`")));
        };
        if !seen.insert(key(id)) {
            return Err(fault(line_of(text, id), &format!("two tasks have the id {id}")));
        }
    }
    Ok(state)
}

/// The line that gives a task this id.
pub fn line_of(text: &str, id: &str) -> usize {
    let quoted = Value::from(id).to_string();
    last_line(text, |line| line.contains("\"id\"") && line.contains(&quoted))
}

fn last_line(text: &str, is_it: impl Fn(&str) -> bool) -> usize {
    text.lines().zip(1..).filter(|(line, _)| is_it(line)).last().map_or(1, |(_, number)| number)
}

pub fn count(value: &Value) -> Option<u32> {
    let count = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    Some(count as u32)
}

pub fn says_complete(state: &Value) -> bool {
    state["metadata"]["status"].as_str().is_some_and(|status| key(status) == "complete")
}

pub fn source_issues(state: &Value) -> Vec<String> {
    let given = ["source_issues", "source_issue"].map(|name| texts(&state["metadata"][name]));
    document::issues_in(&given.concat().join(" "))
}

/// The items of a list, or a lone value as a list of one.
fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        Value::String(text) => vec![text.clone()],
        other => vec![other.to_string()],
    }
}

/// One of a state file's `tasks`.
#[derive(Clone, Default)]
pub struct Entry(pub Fields);

impl Entry {
    /// The state's tasks with none left stuck, and a note of each repair.
    pub fn repaired(state: &Value) -> (Vec<Entry>, Vec<String>) {
        let tasks = state["tasks"].as_array().into_iter().flatten();
        let mut entries: Vec<_> = tasks.filter_map(Value::as_object).cloned().map(Entry).collect();
        let notes = entries.iter_mut().filter_map(Entry::repair).collect();
        (entries, notes)
    }

    pub fn get(&self, field: &str) -> &Value {
        self.0.get(field).unwrap_or(&Value::Null)
    }

    pub fn text(&self, field: &str) -> &str {
        self.get(field).as_str().unwrap_or_default().trim()
    }

    pub fn list(&self, field: &str) -> Vec<String> {
        texts(self.get(field))
    }

    pub fn set(&mut self, field: &str, value: impl Into<Value>) {
        self.0.insert(field.to_owned(), value.into());
    }

    pub fn id(&self) -> &str {
        self.text("id")
    }

    pub fn kind(&self) -> Kind {
        match (Kind::of(self.id()), key(self.text("type")).as_str()) {
            (Kind::Feat | Kind::Doc, stated @ ("feat" | "doc" | "gate")) => Kind::of(stated),
            (by_id, _) => by_id,
        }
    }

    /// The description, without the copy of the review notes that a lead appends to it.
    pub fn brief(&self) -> &str {
        let description = self.text("description");
        let copy = pattern!(r"(?m)^## Prior Review Failures").find(description);
        let copy = copy.filter(|_| !self.list("review_notes").is_empty());
        description[..copy.map_or(description.len(), |copy| copy.start())].trim_end()
    }

    pub fn blocked_by(&self) -> Option<Vec<String>> {
        (!self.get("blocked_by").is_null()).then(|| self.list("blocked_by"))
    }

    pub fn is_done(&self) -> bool {
        matches!((self.text("status"), self.kind()), ("validated", _) | ("completed", Kind::Doc))
    }

    /// A rejected commit stays on the branch, and its `completed_at` stays in the file.
    pub fn is_unreviewed(&self) -> bool {
        let is_committed =
            self.text("status") == "completed" || !self.text("completed_at").is_empty();
        is_committed && self.kind() == Kind::Feat && !self.is_done()
    }

    /// Notes count findings, not rounds, so without a stored count they show only one failure.
    pub fn fail_count(&self) -> u32 {
        let has_failed = !self.is_done() && !self.list("review_notes").is_empty();
        count(self.get("review_fail_count")).unwrap_or(has_failed.into())
    }

    pub fn clear_review(&mut self) {
        self.set("reviewed", false);
        self.set("review_result", Value::Null);
        self.set("reviewed_at", Value::Null);
    }

    fn repair(&mut self) -> Option<String> {
        let word = |field| key(self.text(field)).replace([' ', '-'], "_");
        let (status, result) = (word("status"), word("review_result"));
        let is_claimed = result == "in_progress" || self.get("reviewed") == &json!(true);
        let (repaired, found) = match (status.as_str(), result.as_str(), self.kind()) {
            ("validated", ..) => ("validated", None),
            ("pending" | "", ..) => ("pending", None),
            ("completed", "pass", Kind::Feat | Kind::Gate) => {
                ("validated", Some("passed its review but was never marked so".to_owned()))
            }
            ("completed", "fail", _) => ("pending", Some("failed its review".to_owned())),
            ("completed", _, Kind::Doc) => ("completed", None),
            ("completed", ..) if is_claimed => {
                ("completed", Some("was built, but its review was interrupted".to_owned()))
            }
            ("completed", ..) => ("completed", Some("was built but never reviewed".to_owned())),
            ("in_progress", ..) => ("pending", Some("was left in progress".to_owned())),
            ("failed", ..) => ("pending", Some("had failed".to_owned())),
            ("blocked", ..) => ("pending", Some("was blocked".to_owned())),
            (other, ..) => ("pending", Some(format!("has the unknown status `{other}`"))),
        };
        self.set("status", repaired);
        self.set("native_task_id", Value::Null);
        if !self.is_done() {
            self.clear_review();
        }
        let reason = match one_line(self.text("reason")) {
            reason if reason.is_empty() => reason,
            reason => format!(" ({reason})"),
        };
        let outcome = if self.is_done() { "it counts as done" } else { "it is open again" };
        Some(format!("{} {}{reason}; {outcome}", self.id(), found?))
    }
}
