//! The state file, as a view of a run that is true for any tool that takes over from it.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use super::earlier::{Entry, Fields};
use super::name::Name;
use super::record::iso;
use super::{Kind, Record, Spec, Standing, TaskRecord, key};

impl Spec {
    /// The content of `state_path`: the earlier state, repaired, with `record` laid over it.
    pub fn state_file(&self, record: &Record) -> String {
        let earlier = self.earlier_state.as_ref().and_then(Value::as_object);
        let mut state = earlier.cloned().unwrap_or_default();
        state.insert("metadata".into(), self.metadata(record).into());
        state.insert("tasks".into(), self.entries(record).into_iter().map(|e| e.0).collect());
        state.insert("gate_iterations".into(), self.failed_gates(record).into());
        format!("{:#}\n", Value::Object(state))
    }

    pub(super) fn failed_gates(&self, record: &Record) -> u64 {
        let failed = record.gates.iter().filter(|gate| !gate.has_passed()).count();
        u64::from(self.gate_iterations) + failed as u64
    }

    fn is_old(&self) -> bool {
        Name::of(Path::new(&self.path)).is_old
    }

    fn metadata(&self, record: &Record) -> Fields {
        let earlier = self.earlier_state.as_ref().and_then(|state| state["metadata"].as_object());
        let mut metadata = earlier.cloned().unwrap_or_default();
        let (own, other) =
            if self.is_old() { ("prd_path", "spec_path") } else { ("spec_path", "prd_path") };
        let status = if record.completed_ms.is_some() { "complete" } else { "running" };
        metadata.shift_remove(other);
        let current = [
            ("branch", &*self.branch),
            ("slug", &self.slug),
            (own, &self.path),
            ("status", status),
        ];
        metadata.extend(current.map(|(field, value)| (field.to_owned(), value.into())));
        let issues = Some(&self.issues).filter(|issues| !issues.is_empty());
        metadata.entry("source_issues").or_insert(json!(issues));
        metadata.entry("created_at").or_insert(iso(record.started_ms).into());
        metadata
    }

    /// FEATs, then DOCs, then the gate.
    pub(super) fn entries(&self, record: &Record) -> Vec<Entry> {
        let (mut earlier, _) = Entry::repaired(self.earlier_state.as_ref().unwrap_or(&Value::Null));
        let mut entries = Vec::new();
        for task in &self.tasks {
            let kind = Kind::of(&task.kind);
            let mut entry = match earlier.iter().position(|entry| entry.id() == task.id) {
                Some(at) => earlier.remove(at),
                None => self.new_entry(&task.id, kind, &task.title),
            };
            describe(&mut entry, &task.title, &task.brief, kind, &task.after);
            if !self.is_old() {
                entry.set("skills", task.skills.clone());
            } else if let Some(hint) = &task.role_hint {
                entry.set("role_hint", hint.clone());
            }
            entries.push(entry);
        }
        for task in &record.tasks {
            let kind = if task.is_doc { Kind::Doc } else { Kind::Feat };
            let at =
                entries.iter().position(|e| key(e.id()) == key(&task.id)).unwrap_or_else(|| {
                    entries.push(self.new_entry(&task.id, kind, &task.title));
                    entries.len() - 1
                });
            describe(&mut entries[at], &task.title, &task.brief, kind, &self.blockers(task));
            advance(&mut entries[at], task);
        }
        entries.sort_by_key(Entry::kind);

        let mut gates = earlier;
        if gates.is_empty() {
            let title = "Check the branch against the spec";
            let mut gate = self.new_entry(&format!("GATE-{}-01", self.slug), Kind::Gate, title);
            gate.set("description", format!("Run the five checks against {}.", self.path));
            gates.push(gate);
        }
        for gate in &mut gates {
            judge(gate, &entries, record);
        }
        entries.extend(gates);

        let skipped = record.tasks.iter().filter(|task| task.standing == Standing::Skipped);
        let skipped: HashSet<_> = skipped.map(|task| key(&task.id)).collect();
        for entry in &mut entries {
            let mut blockers = entry.list("blocked_by");
            blockers.retain(|id| !skipped.contains(&key(id)));
            entry.set("blocked_by", blockers);
        }
        entries
    }

    /// A run need not know of tasks that were done before it, but the edges to them stay.
    fn blockers(&self, task: &TaskRecord) -> Vec<String> {
        let find = |id: &str| self.tasks.iter().find(|own| own.id == id);
        let planned = find(&task.id).into_iter().flat_map(|own| &own.after);
        let met = planned.filter(|id| !task.after.contains(id) && find(id).is_some_and(|t| t.done));
        met.chain(&task.after).cloned().collect()
    }

    fn new_entry(&self, id: &str, kind: Kind, title: &str) -> Entry {
        let mut entry = Entry::default();
        entry.set("id", id);
        entry.set("title", title);
        entry.set("description", "");
        entry.set("type", kind.name());
        if self.is_old() {
            entry.set("role_hint", kind.role_hint(title));
        } else {
            entry.set("skills", json!([]));
        }
        entry.set("status", "pending");
        entry.set("blocked_by", json!([]));
        for field in ["native_task_id", "started_at", "completed_at"] {
            entry.set(field, Value::Null);
        }
        entry.clear_review();
        entry.set("review_notes", Value::Null);
        entry.set("review_fail_count", 0);
        entry
    }
}

fn describe(entry: &mut Entry, title: &str, brief: &str, kind: Kind, after: &[String]) {
    entry.set("title", title);
    entry.set("description", brief);
    entry.set("type", kind.name());
    entry.set("blocked_by", after);
    entry.set("review_fail_count", entry.fail_count());
}

/// Work is on the branch only once it has landed, so nothing before that may read as finished.
fn advance(entry: &mut Entry, task: &TaskRecord) {
    let failures: Vec<_> = task.reviews.iter().filter(|review| !review.passed).collect();
    entry.set("review_fail_count", u64::from(entry.fail_count()) + failures.len() as u64);
    if !failures.is_empty() {
        let mut notes = entry.list("review_notes");
        notes.extend(failures.iter().flat_map(|review| review.findings.clone()));
        entry.set("review_notes", notes);
    }
    if let Some(ms) = task.started_ms {
        entry.set("started_at", iso(ms));
    }
    let (status, reason) = match task.standing {
        Standing::Pending => ("pending", None),
        Standing::Working => ("in_progress", None),
        Standing::Landed if task.is_doc => ("completed", None),
        Standing::Landed => ("validated", None),
        Standing::Parked => ("blocked", Some("parked")),
        Standing::Skipped => ("blocked", Some("skipped")),
    };
    entry.set("status", status);
    match reason {
        Some(standing) => entry.set("reason", task.reason.as_deref().unwrap_or(standing)),
        None => drop(entry.0.shift_remove("reason")),
    }
    let has_landed = task.standing == Standing::Landed;
    if let Some(ms) = task.landed_ms.filter(|_| has_landed) {
        entry.set("completed_at", iso(ms));
    }
    match task.reviews.last() {
        Some(last) if last.passed && has_landed => set_verdict(entry, true, last.at_ms),
        Some(last) if !last.passed && reason.is_some() => set_verdict(entry, false, last.at_ms),
        _ if has_landed => {}
        _ => entry.clear_review(),
    }
}

fn judge(gate: &mut Entry, tasks: &[Entry], record: &Record) {
    gate.set("blocked_by", tasks.iter().map(Entry::id).collect::<Vec<_>>());
    match record.gates.last() {
        Some(last) if last.has_passed() => {
            gate.set("status", "validated");
            gate.set("completed_at", iso(last.at_ms));
            set_verdict(gate, true, last.at_ms);
        }
        // An earlier pass stands until there is new work.
        None if gate.is_done() && tasks.iter().all(Entry::is_done) && is_idle(record) => {}
        last => {
            gate.set("status", "pending");
            gate.set("completed_at", Value::Null);
            gate.clear_review();
            if let Some(last) = last {
                gate.set("review_notes", last.failed.clone());
            }
        }
    }
}

fn is_idle(record: &Record) -> bool {
    record.tasks.iter().all(|task| task.landed_ms.is_none())
}

fn set_verdict(entry: &mut Entry, passed: bool, at_ms: i64) {
    entry.set("reviewed", true);
    entry.set("review_result", if passed { "PASS" } else { "FAIL" });
    entry.set("reviewed_at", iso(at_ms));
    if passed {
        entry.set("review_notes", json!([]));
    }
}
