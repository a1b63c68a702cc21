//! The state file and the progress log, as a run goes on.

use lanework_boards::team::{GateRecord, Record, ReviewRecord, Spec, Standing, TaskRecord};
use serde_json::{Value, json};

use crate::project::{Project, strings};
use crate::team_specs::{PATH, SPEC, graph, read};
use crate::team_takeover::{STATE, rendered};

trials! {
    a_new_state_file_has_the_documented_form,
    only_landed_work_reads_as_finished,
    a_skipped_task_blocks_nothing,
    a_takeover_adds_to_the_earlier_counts,
    every_moment_of_a_run_reads_back,
    the_log_has_the_documented_forms,
    the_log_only_grows,
}

/// So many minutes after 2026-03-14 10:00 UTC.
fn at(minute: i64) -> i64 {
    1_773_482_400_000 + minute * 60_000
}

fn begun(spec: &Spec) -> Record {
    let tasks = spec.tasks.iter().filter(|task| !task.done).map(|task| TaskRecord {
        id: task.id.clone(),
        title: task.title.clone(),
        brief: task.brief.clone(),
        is_doc: task.kind == "DOC",
        after: task.after.clone(),
        ..TaskRecord::default()
    });
    Record { started_ms: at(0), tasks: tasks.collect(), ..Record::default() }
}

fn review(task: &mut TaskRecord, minute: i64, findings: &[&str]) {
    let (passed, findings) = (findings.is_empty(), strings(findings));
    task.reviews.push(ReviewRecord { at_ms: at(minute), passed, findings });
}

fn land(task: &mut TaskRecord, minute: i64) {
    task.built_ms.push(at(minute));
    if !task.is_doc {
        review(task, minute, &[]);
    }
    (task.standing, task.landed_ms) = (Standing::Landed, Some(at(minute)));
}

fn gate(record: &mut Record, minute: i64, failed: &[&str], remediation: &[&str]) {
    let (passed, failed) = (strings(&["adr-sync", "pre-commit"]), strings(failed));
    let remediation = strings(remediation);
    record.gates.push(GateRecord {
        at_ms: at(minute),
        passed,
        failed,
        remediation,
        decision: None,
    });
}

/// The record after each event of a run with one failed review and one failed gate.
fn moments(spec: &Spec) -> Vec<Record> {
    let events: [fn(&mut Record); 11] = [
        |r| (r.tasks[0].standing, r.tasks[0].started_ms) = (Standing::Working, Some(at(1))),
        |r| r.tasks[0].built_ms.push(at(2)),
        |r| review(&mut r.tasks[0], 3, &["Commas\n---\n## are\u{1b} bare", "No test"]),
        |r| land(&mut r.tasks[1], 4),
        |r| land(&mut r.tasks[0], 5),
        |r| land(&mut r.tasks[2], 6),
        |r| {
            gate(r, 7, &["success-metrics"], &["fix-1"]);
            r.tasks.push(TaskRecord {
                id: "fix-1".into(),
                title: "Mend".into(),
                ..Default::default()
            });
        },
        |r| r.gates[0].decision = Some("go on".into()),
        |r| land(&mut r.tasks[3], 8),
        |r| gate(r, 9, &[], &[]),
        |r| r.completed_ms = Some(at(70)),
    ];
    let mut record = begun(spec);
    let moments = events.map(|event| {
        event(&mut record);
        record.clone()
    });
    moments.into()
}

fn column(state: &Value, field: &str) -> Value {
    state["tasks"].as_array().unwrap().iter().map(|task| task[field].clone()).collect()
}

fn a_new_state_file_has_the_documented_form(project: &Project) {
    let spec = read(project, PATH, SPEC);
    let state = rendered(&spec, &begun(&spec));
    let metadata = json!({
        "branch": "feat-csv", "slug": "csv", "spec_path": PATH, "status": "running",
        "source_issues": ["acme/report#12", "acme/core#7"], "created_at": "2026-03-14T10:00:00Z",
    });
    let task = json!({
        "id": "FEAT-csv-02", "title": "Add the flag", "description": spec.tasks[2].brief,
        "type": "FEAT", "skills": [], "status": "pending", "blocked_by": ["DOC-csv-01"],
        "native_task_id": null, "started_at": null, "completed_at": null, "reviewed": false,
        "review_result": null, "reviewed_at": null, "review_notes": null, "review_fail_count": 0,
    });
    assert_eq!([&state["metadata"], &state["tasks"][1]], [&metadata, &task]);
    assert_eq!(column(&state, "type"), json!(["FEAT", "FEAT", "DOC", "GATE"]));
    assert_eq!(state["tasks"][3]["id"], "GATE-csv-01");
    assert_eq!(
        state["tasks"][3]["blocked_by"],
        json!(["FEAT-csv-01", "FEAT-csv-02", "DOC-csv-01"])
    );
    assert_eq!(state["gate_iterations"], 0);
}

fn only_landed_work_reads_as_finished(project: &Project) {
    let spec = read(project, PATH, SPEC);
    let mut moments = moments(&spec);
    review(&mut moments[2].tasks[0], 4, &[]);
    let passed = &rendered(&spec, &moments[2])["tasks"][0];
    assert!(passed["status"] == "in_progress" && passed["started_at"] == "2026-03-14T10:01:00Z");
    assert!(passed["review_result"].is_null() && passed["completed_at"].is_null());

    let gated = rendered(&spec, &moments[6]);
    let statuses = json!(["validated", "validated", "pending", "completed", "pending"]);
    assert_eq!(column(&gated, "status"), statuses);
    assert_eq!(rendered(&spec, &moments[9])["metadata"]["status"], "running");

    let end = rendered(&spec, &moments[10]);
    assert!(end["metadata"]["status"] == "complete" && end["gate_iterations"] == 1);
    assert_eq!(column(&end, "review_result"), json!(["PASS", "PASS", "PASS", null, "PASS"]));
    assert_eq!(column(&end, "review_fail_count"), json!([1, 0, 0, 0, 0]));
    assert!(
        end["tasks"][0]["review_notes"] == json!([]) && end["tasks"][4]["status"] == "validated"
    );
}

fn a_skipped_task_blocks_nothing(project: &Project) {
    let spec = read(project, PATH, SPEC);
    let mut record = begun(&spec);
    review(&mut record.tasks[0], 1, &["Wrong"]);
    (record.tasks[0].standing, record.tasks[0].reason) = (Standing::Parked, Some("Stuck".into()));
    record.tasks[1].standing = Standing::Skipped;
    let state = rendered(&spec, &record);
    assert_eq!(column(&state, "status"), json!(["blocked", "pending", "blocked", "pending"]));
    assert_eq!(column(&state, "reason"), json!(["Stuck", null, "skipped", null]));
    assert_eq!(state["tasks"][0]["review_result"], "FAIL");
    let blockers = json!([[], [], ["FEAT-csv-01"], ["FEAT-csv-01", "FEAT-csv-02"]]);
    assert_eq!(column(&state, "blocked_by"), blockers);
}

fn a_takeover_adds_to_the_earlier_counts(project: &Project) {
    let spec = read(project, PATH, SPEC);
    let mut first = moments(&spec).swap_remove(6);
    review(&mut first.tasks[3], 8, &["One", "Two"]);
    project.write(STATE, spec.state_file(&first));
    let log = spec.progress_file(&first);
    project.write(&spec.progress_path, log.trim_end());

    let spec = read(project, PATH, SPEC);
    let mut record = Record { started_ms: at(20), ..begun(&spec) };
    review(&mut record.tasks[0], 21, &["Three"]);
    gate(&mut record, 22, &["pre-commit"], &[]);
    record.completed_ms = Some(at(23));
    let state = rendered(&spec, &record);
    assert_eq!(state["tasks"][2]["review_notes"], json!(["One", "Two", "Three"]));
    assert_eq!(column(&state, "review_fail_count"), json!([1, 0, 2, 0, 0]));
    assert_eq!(state["tasks"][0], spec.earlier_state.as_ref().unwrap()["tasks"][0]);
    assert!(
        state["gate_iterations"] == 2 && state["metadata"]["created_at"] == "2026-03-14T10:00:00Z"
    );
    let added = spec.progress_file(&record).strip_prefix(&log).unwrap().to_owned();
    for part in ["] - GATE-csv-02\n", "Finished without fix-1, GATE-csv-01.", "elapsed: 0h 21m"] {
        assert!(added.contains(part) && !added.contains("GATE passed"), "{added}");
    }
}

fn every_moment_of_a_run_reads_back(project: &Project) {
    let spec = read(project, PATH, SPEC);
    for record in moments(&spec) {
        let written = spec.state_file(&record);
        project.write(STATE, &written);
        let again = read(project, PATH, SPEC);
        assert!(graph(&again).starts_with(&graph(&spec)));
        assert_eq!(again.tasks.len(), record.tasks.len());
        for (task, own) in again.tasks.iter().zip(&record.tasks) {
            assert_eq!([&task.id, &task.title, &task.brief], [&own.id, &own.title, &own.brief]);
            assert_eq!((task.done, task.unreviewed), (own.standing == Standing::Landed, false));
        }
        assert_eq!(again.is_complete, record.completed_ms.is_some());
        if !written.contains("in_progress") {
            let idle = Record { completed_ms: record.completed_ms, ..Record::default() };
            assert_eq!(again.state_file(&idle), written);
            assert!(again.notes.iter().all(|note| note.starts_with("fix-1 (Mend) is only in")));
        }
    }
}

fn the_log_has_the_documented_forms(project: &Project) {
    let spec = read(project, PATH, SPEC);
    let expected = "\
[2026-03-14 10:02 UTC] FEAT-csv-01 - Write rows: completed
[2026-03-14 10:03 UTC] Reviewer: FEAT-csv-01 FAIL
  - Commas --- ## are bare
  - No test
[2026-03-14 10:04 UTC] DOC-csv-01 - Describe it: completed
[2026-03-14 10:05 UTC] FEAT-csv-01 - Write rows: completed
[2026-03-14 10:05 UTC] Reviewer: FEAT-csv-01 PASS
[2026-03-14 10:06 UTC] FEAT-csv-02 - Add the flag: completed
[2026-03-14 10:06 UTC] Reviewer: FEAT-csv-02 PASS

## [2026-03-14 10:07 UTC] - GATE-csv-01
- Checks passed: adr-sync, pre-commit
- Checks failed: success-metrics
- User decisions: none so far
- Remediation tasks written: fix-1
- Next gate: after remediation
---

## [2026-03-14 10:07 UTC] - GATE-csv-01
- User decisions: go on
---
[2026-03-14 10:08 UTC] fix-1 - Mend: completed
[2026-03-14 10:08 UTC] Reviewer: fix-1 PASS

## [2026-03-14 10:09 UTC] - GATE-csv-02
- Checks passed: adr-sync, pre-commit
- Checks failed: none
- User decisions: none so far
- Remediation tasks written: none
- Next gate: none
---
[2026-03-14 10:09 UTC] GATE PASS — all checks passed
[2026-03-14 11:10 UTC] GATE passed — run complete

## [2026-03-14T11:10:00Z] - COMPLETE
- Every task is done and the gate has passed.
- Total tasks: 5 (FEAT: 3, DOC: 1, GATE: 1)
- Gate iterations: 1
- Time elapsed: 1h 10m
---
";
    assert_eq!(spec.progress_file(&moments(&spec)[10]), expected);
}

fn the_log_only_grows(project: &Project) {
    let spec = read(project, PATH, SPEC);
    let logs: Vec<_> = moments(&spec).iter().map(|record| spec.progress_file(record)).collect();
    for pair in logs.windows(2) {
        assert!(pair[1].starts_with(&pair[0]) && pair[1] != pair[0], "{pair:#?}");
    }
}
