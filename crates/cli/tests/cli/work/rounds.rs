//! The ladder, and the questions at the top of it.

use lanework_testkit::{World, assert_has};

use super::{NONE, project, project_with};

/// TASK-1 fails every review until `$OUT/mended` exists, and TASK-2 waits for it.
fn parked() -> World {
    let roles = r#"worker() { echo $role >> attempts-$task; build; }
        found() { echo "{\"severity\": \"major\", \"title\": \"$1$try\", \"file\": \"$task.txt\", \"line\": 1, \"scenario\": \"It breaks\"}"; }
        refuse() { result "{\"verdict\": \"FAIL\", \"summary\": \"Judged\", \"findings\": [$(found Flaw), $(found Gap), $(found Leak)]}"; }
        reviewer() { if [ $task = TASK-1 -a ! -e "$OUT/mended" ]; then refuse; else pass; fi; }"#;
    let w = project_with(2, roles, |w| w.task(2, "dependencies: [TASK-1]"));
    w.work("").exits(3).says("TASK-1 (Job 1) is parked").says("retry, skip, abort");
    w
}

#[test]
fn three_failed_rounds_park_a_task_and_retry_starts_the_ladder_again() {
    let w = parked();
    assert_eq!(
        w.roles("TASK-1"),
        ["worker", "reviewer", "worker", "reviewer", "escalation", "reviewer"]
    );
    assert_has(&w.briefs("escalation", "TASK-1")[0], &["Flaw1", "Flaw2", "round 3 of 3"]);
    let status = w.status();
    assert_eq!((&*status.state, status.asking()), ("waiting", vec!["TASK-1"]));
    assert_eq!(status.board(), ["TASK-1 parked", "TASK-2 pending"]);
    let findings = ["Flaw1", "Gap1", "Leak1", "Flaw2", "Gap2", "Leak2", "Flaw3", "Gap3", "Leak3"];
    assert_has(&status.questions[0].text, &findings);
    let last_review = &w.briefs("reviewer", "TASK-1")[2];
    assert_has(last_review, &findings[..6]);
    assert_has(last_review, &["since the version that was last reviewed", " worker\n+escalation"]);
    let kept = status.task("TASK-1").reference.clone().unwrap();
    assert_eq!(w.git(&format!("show {kept}:attempts-TASK-1")), "worker\nworker\nescalation\n");
    let closeout = w.closeout();
    assert_has(&closeout, &["Flaw3", &kept, "Not begun: TASK-2 (Job 2): it waits for TASK-1"]);

    w.out.write("mended", "");
    let (_, advice) = closeout.split_once("To go on: ").unwrap();
    let commands: Vec<&str> = advice.split('`').skip(1).step_by(2).take(2).collect();
    w.shell(&commands.join(" && ")).exits(0);
    assert_eq!(w.landed(), ["TASK-1", "TASK-2"]);
    assert_eq!(w.project.read("attempts-TASK-1"), "worker\nworker\nescalation\nworker\n");
    assert_eq!(w.project.sub("codex").names().len(), 1);
}

#[test]
fn skip_frees_its_dependents_and_keeps_its_work() {
    let w = parked();
    w.lanework("answer TASK-1 maybe").exits(1).says("retry");
    w.lanework("answer TASK-1 skip").exits(0);
    w.lanework("resume").exits(0).says("Skipped or set aside: TASK-1");
    assert_eq!(w.landed(), ["TASK-2"]);
    let kept = w.status().task("TASK-1").reference.clone().unwrap();
    w.lanework("gc").exits(0).says(&format!("Kept {kept}: its work never landed"));
    assert_eq!(w.git(&format!("show {kept}:TASK-1.txt")), "TASK-1\n");
}

#[test]
fn abort_fails_the_run_and_resuming_asks_again() {
    let w = parked();
    w.lanework("answer TASK-1 abort").exits(0);
    w.lanework("resume").exits(1).says("abort");
    assert_has(&w.closeout(), &["abort"]);
    w.lanework("resume").exits(3);
    assert_eq!((w.status().asking(), w.calls().len()), (vec!["TASK-1"], 6));
    assert_eq!(w.landed(), NONE);
}

#[test]
fn a_blocked_builder_asks_the_owner_and_loses_nothing() {
    let w = project(
        2,
        r#"worker() { if [ $task/$try = TASK-1/1 ]; then touch half; report blocked null '' '"question": "Which port?"'; else build; fi; }"#,
    );
    w.work("").exits(3).says("Which port?");
    assert_eq!(w.landed(), ["TASK-2"]);
    w.lanework("answer TASK-1").arg("Use 8080").exits(0);
    w.lanework("resume").exits(0);
    assert_has(&w.briefs("worker", "TASK-1")[1], &["round 1 of 3", "Which port?", "Use 8080"]);
    assert_has(&w.briefs("reviewer", "TASK-1")[0], &["Use 8080"]);
    assert_has(&w.closeout(), &["asked: Which port?", "Answer: Use 8080"]);
    assert!(w.project.has("half"));
}

#[test]
fn a_task_that_takes_too_long_escalates_with_its_edits() {
    let w = project_with(1, "worker() { touch half; hang; }; escalation() { build; }", |w| {
        w.workflow("steps: [{ id: work, tasks: { from: board, escalateAfter: 1 } }]")
    });
    w.start("").exits(0);
    assert_eq!(w.roles("TASK-1"), ["worker", "escalation", "reviewer"]);
    assert!(w.project.has("half"));
    w.assert_nothing_survives();
}

#[test]
fn three_tasks_parked_in_a_row_pause_the_run() {
    let roles = "worker() { if [ $task = TASK-4 ]; then build; else report failed null; fi; }";
    let w = project(4, roles);
    w.work("--lanes 1").exits(3).says("3 tasks in a row were parked");
    assert_eq!((&*w.status().state, w.roles("TASK-4").len()), ("paused", 0));
    w.lanework("resume").exits(3);
    assert_eq!(w.landed(), ["TASK-4"]);
}

#[test]
fn trouble_with_the_account_costs_no_round() {
    let w = project(1, "");
    let script = |second: &str| {
        let replies = r#"replies:
          - { step: worker, call: 1, fail: "429 rate limit, retry-after: 0" }
          - step: worker
            write: { made: "" }
            result: { status: complete, summary: Made it, check: test -e made, tests: [] }"#;
        w.root.write(
            "script.yaml",
            format!("{replies}\n          - {{ step: reviewer, {second} }}\n"),
        );
    };
    script(r#"fail: "401 invalid x-api-key""#);
    w.lanework("work --rehearse ../script.yaml").exits(1).says("invalid x-api-key");
    assert_eq!(w.status().asking(), NONE);
    script("result: { verdict: PASS, summary: Sound, findings: [] }");
    w.lanework("resume").exits(0);
    assert_eq!((w.landed().len(), w.status().task("TASK-1").failed_rounds), (1, 0));
}
