//! The progress log. An entry depends on nothing that happens later, so the log only grows.

use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::record::{iso, timestamp};
use super::{GateRecord, Kind, Record, Spec, one_line, pattern};

impl Spec {
    /// The content of `progress_path`: the earlier log, then `record` in time order.
    pub fn progress_file(&self, record: &Record) -> String {
        // The sort is stable, so what happened in one millisecond stays in this order.
        let mut entries: Vec<(i64, String)> = Vec::new();
        for task in &record.tasks {
            let (id, title) = (one_line(&task.id), one_line(&task.title));
            for &ms in &task.built_ms {
                entries.push((ms, format!("{} {id} - {title}: completed\n", stamp(ms))));
            }
            for review in &task.reviews {
                let verdict = if review.passed { "PASS" } else { "FAIL" };
                let mut entry = format!("{} Reviewer: {id} {verdict}\n", stamp(review.at_ms));
                let findings = review.findings.iter().filter(|_| !review.passed);
                entry.extend(findings.map(|finding| format!("  - {}\n", one_line(finding))));
                entries.push((review.at_ms, entry));
            }
        }
        let gates = record.gates.iter().zip(u64::from(self.gate_iterations) + 1..);
        entries.extend(gates.map(|(gate, number)| (gate.at_ms, self.gate_entry(gate, number))));
        entries.sort_by_key(|&(ms, _)| ms);

        let mut log = self.earlier_progress.clone();
        if !log.is_empty() && !log.ends_with('\n') {
            log.push('\n');
        }
        log.extend(entries.into_iter().map(|(_, entry)| entry));
        log.extend(record.completed_ms.map(|ms| self.completion(record, ms)));
        log
    }

    fn gate_entry(&self, gate: &GateRecord, number: u64) -> String {
        let at = stamp(gate.at_ms);
        let heading = format!("{at} - GATE-{}-{number:02}", self.slug);
        let list = |items: &[String]| match items {
            [] => "none".to_owned(),
            items => one_line(&items.join(", ")),
        };
        let next = if gate.has_passed() { "none" } else { "after remediation" };
        let bullets = [
            format!("Checks passed: {}", list(&gate.passed)),
            format!("Checks failed: {}", list(&gate.failed)),
            "User decisions: none so far".to_owned(),
            format!("Remediation tasks written: {}", list(&gate.remediation)),
            format!("Next gate: {next}"),
        ];
        let mut entry = block(&heading, &bullets);
        if gate.has_passed() {
            entry += &format!("{at} GATE PASS — all checks passed\n");
        }
        // The user answers after the block above is written.
        if let Some(decision) = &gate.decision {
            entry += &block(&heading, &[format!("User decisions: {}", one_line(decision))]);
        }
        entry
    }

    fn completion(&self, record: &Record, ms: i64) -> String {
        let tasks = self.entries(record);
        let [feats, docs, gates] = [Kind::Feat, Kind::Doc, Kind::Gate]
            .map(|kind| tasks.iter().filter(|task| task.kind() == kind).count());
        let left = tasks.iter().filter(|task| !task.is_done()).map(|task| task.id());
        let outcome = match &left.collect::<Vec<_>>()[..] {
            [] => "Every task is done and the gate has passed.".to_owned(),
            left => format!("Finished without {}.", one_line(&left.join(", "))),
        };
        let began_ms = first_time(&self.earlier_progress).unwrap_or(record.started_ms);
        let minutes = ms.saturating_sub(began_ms).max(0) / 60_000;
        let bullets = [
            outcome,
            format!("Total tasks: {} (FEAT: {feats}, DOC: {docs}, GATE: {gates})", tasks.len()),
            format!("Gate iterations: {}", self.failed_gates(record)),
            format!("Time elapsed: {}h {:02}m", minutes / 60, minutes % 60),
        ];
        let mut entry = String::new();
        if record.gates.last().is_some_and(GateRecord::has_passed) {
            entry = format!("{} GATE passed — run complete\n", stamp(ms));
        }
        entry + &block(&format!("[{}] - COMPLETE", iso(ms)), &bullets)
    }
}

fn stamp(ms: i64) -> String {
    timestamp(ms).strftime("[%Y-%m-%d %H:%M UTC]").to_string()
}

fn block(heading: &str, bullets: &[String]) -> String {
    format!("\n## {heading}\n- {}\n---\n", bullets.join("\n- "))
}

fn first_time(log: &str) -> Option<i64> {
    let found = pattern!(r"(?m)^(?:## )?\[([0-9-]{10}[ T][0-9:]{5})").captures(log)?;
    let time: DateTime = found[1].parse().ok()?;
    Some(Offset::UTC.to_timestamp(time).ok()?.as_millisecond())
}
