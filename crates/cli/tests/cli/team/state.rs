//! The state file and the progress log, written and taken over.

use lanework_testkit::{KILLED, Signal, assert_has, json, wait_for};

use super::*;

#[test]
fn the_files_are_true_during_a_run_and_after_a_kill() {
    let roles = "reviewer() { [ $task = FEAT-csv-01 -o -e \"$OUT/go\" ] || hang; pass; }";
    let w = project(&["FEAT-1: A", "FEAT-2: B", "DOC-1: C"], roles);
    let statuses = || {
        Value::from_iter([ONE, TWO, DOC, "GATE-csv-01"].map(|id| entry(&w, id)["status"].clone()))
    };
    let running = team(&w, "").spawn();
    w.wait_for_hang();
    wait_for("the state file", || {
        statuses() == json!(["validated", "in_progress", "pending", "pending"])
    });
    running.signal(Signal::KILL);
    running.exits(KILLED);
    assert_eq!(w.project.json(STATE)["metadata"]["status"], "running");
    w.project.write(STATE, "An edit");
    w.out.write("go", "");
    team(&w, "").exits(0);
    assert_eq!(statuses(), json!(["validated", "validated", "completed", "validated"]));
    assert_eq!(w.roles(TWO), ["worker", "reviewer", "reviewer"]);
    let (state, progress) = (w.project.json(STATE), w.project.read(PROGRESS));
    assert_eq!(state["metadata"]["status"], "complete");
    assert_eq!(state["metadata"]["source_issues"], json!(["acme/app#12", "acme/other#3"]));
    assert_eq!(progress.matches("Reviewer: FEAT-csv-01 PASS").count(), 1, "{progress}");
    assert_has(&progress, &["GATE passed", "Total tasks: 4 (FEAT: 2, DOC: 1, GATE: 1)"]);

    let calls = w.calls().len();
    team(&w, "--start-new").exits(0).says("is complete");
    w.lanework("team").exits(2).never_says(SPEC);
    assert_eq!((w.calls().len(), w.project.json(STATE)), (calls, state));

    w.spec(SPEC, &["FEAT-1: A", "FEAT-2: B", "DOC-1: C", "DOC-2: D"]);
    team(&w, "").exits(0);
    assert_eq!(w.landed_on(BRANCH), [ONE, TWO, DOC, "DOC-csv-02"]);
}

#[test]
fn a_takeover_repairs_each_stuck_state() {
    let stuck = [
        json!({"status": "validated"}),
        json!({"status": "in_progress", "native_task_id": "7"}),
        json!({"status": "completed", "reviewed": true, "review_result": "in_progress"}),
        json!({"status": "completed", "review_result": "FAIL", "review_notes": ["Commas leak"]}),
        json!({"status": "failed", "reason": "Red"}),
        json!({"status": "blocked", "own_field": 1}),
    ];
    let id = |number: usize| format!("FEAT-csv-0{number}");
    let headings: Vec<String> = (1..=6).map(|it| format!("{}: Job {it}", id(it))).collect();
    let sound = r#"worker() { if [ $task = FEAT-csv-03 ]; then report complete null '' '"unproven_reason": "Sound"'; else build; fi; }"#;
    let w = project(&Vec::from_iter(headings.iter().map(String::as_str)), sound);
    let tasks = stuck.into_iter().zip(1..).map(|(mut task, number)| {
        (task["id"], task["title"]) = (json!(id(number)), json!(format!("Job {number}")));
        task["blocked_by"] = json!([]);
        task
    });
    let state = json!({"metadata": {"status": "running"}, "tasks": Value::from_iter(tasks), "gate_iterations": 1});
    w.project.write(STATE, state.to_string());
    w.project.write(PROGRESS, "An earlier line\n");
    attended(&w, "").exits(1).says("no such branch");

    w.git("switch -qc feat-csv");
    w.project.write("half-done", "");
    attended(&w, "").exits(3);
    let asked = question(&w);
    assert_has(&asked, &["Job 1 (done)", "uncommitted edits", "half-done"]);
    (2..=6).for_each(|number| assert_has(&asked, &[&format!("Note: {}", id(number))]));
    answer(&w, "approve", 0);
    assert_eq!(w.roles(ONE), NONE);
    for number in 2..=6 {
        assert_eq!(w.roles(&id(number)), ["worker", "reviewer"], "{number}");
        assert_eq!(entry(&w, &id(number))["status"], "validated");
    }
    assert_has(&w.briefs("worker", &id(3))[0], &["no review has passed it"]);
    assert_has(&w.briefs("worker", &id(4))[0], &["## Prior Review Failures", "Commas leak"]);
    assert_eq!(
        (&entry(&w, TWO)["native_task_id"], &entry(&w, &id(6))["own_field"]),
        (&Value::Null, &json!(1))
    );
    assert_eq!(w.project.json(STATE)["gate_iterations"], 1);
    assert!(w.project.read(PROGRESS).starts_with("An earlier line\n"));
    assert_eq!(w.git("status --porcelain"), "?? half-done\n");
}

#[test]
fn a_takeover_with_only_the_gate_left_runs_it() {
    let w = project(&["FEAT-1: A"], "");
    commit_on_branch(&w, "built");
    w.project.write(STATE, "{\"tasks\": [");
    team(&w, "").exits(1).says(STATE);
    w.project.write(
        STATE,
        json!({"tasks": [{"id": ONE, "title": "A", "status": "validated"}]}).to_string(),
    );
    team(&w, "").exits(0);
    assert_eq!((w.calls().len(), w.gates().last().unwrap().as_str()), (1, "final"));
    assert_eq!(w.project.json(STATE)["metadata"]["status"], "complete");
}
