//! The five checks, and what follows a failure.

use lanework_testkit::{assert_has, json};

use super::*;

const MENDER: &str = "REMEDIATION-csv-1-0";

#[test]
fn a_red_final_stage_is_mended_whatever_the_auditor_says() {
    let w = project(&["FEAT-1: A"], "");
    w.gate(
        "[ $stage != final -o -e REMEDIATION-csv-1-0.txt ] || { echo Slow tests broke; exit 1; }",
    );
    w.commit_all();
    team(&w, "").exits(0);
    assert_eq!(w.landed_on(BRANCH), [ONE, MENDER]);
    assert_has(&w.briefs("worker", MENDER)[0], &["Slow tests broke"]);
    assert_has(&w.project.read(PROGRESS), &["Checks failed: pre-commit", MENDER]);
}

#[test]
fn a_tip_that_turns_red_is_mended_before_other_remediation() {
    let roles = r#"auditor() { if [ $(turn) = 1 ]; then audit adr-sync "$(proposed adr)"; else audit; fi; }"#;
    let w = project(&["FEAT-1: A"], roles);
    w.gate(r#"[ $stage != final ] || touch "$OUT/red"; [ ! -e "$OUT/red" -o -e REMEDIATION-csv-1-0.txt ]"#);
    w.commit_all();
    team(&w, "").exits(0);
    assert_eq!(w.landed_on(BRANCH), [ONE, MENDER, "adr"]);
}

#[test]
fn a_missing_check_is_no_pass_and_a_failed_one_always_gets_a_task() {
    let roles = r#"auditor() { case $(turn) in
        1) audit; sed -i s/adr-sync/adr/ "$LANEWORK_RESULT";; 2) audit success-metrics;; *) audit;; esac; }"#;
    let w = project(&["FEAT-1: A"], roles);
    team(&w, "").exits(0);
    assert_has(&prompts(&w, "auditor")[1], &["adr-sync: The auditor gave no ruling"]);
    assert_eq!(w.landed_on(BRANCH), [ONE, "REMEDIATION-csv-2-1"]);
    assert_has(&w.briefs("worker", "REMEDIATION-csv-2-1")[0], &["Saw success-metrics"]);
    assert_eq!(w.project.json(STATE)["gate_iterations"], 2);
}

#[test]
fn remediation_with_used_ids_is_built_anew_and_keeps_its_order() {
    let roles = r#"auditor() { if [ $(turn) = 3 ]; then audit; else audit adr-sync "$(proposed a), $(proposed b '"a"')"; fi; }"#;
    let w = project(&["DOC-1: A"], roles);
    team(&w, "").exits(0);
    assert_eq!(w.landed_on(BRANCH).len(), 5);
    assert_eq!(entry(&w, "b")["blocked_by"], json!(["a"]));
    assert_eq!(entry(&w, "REMEDIATION-csv-2-2")["blocked_by"], json!(["REMEDIATION-csv-2-1"]));
}

#[test]
fn from_the_fourth_failure_each_further_pass_is_asked_for() {
    let roles = r#"auditor() { if [ $(turn) = 4 ]; then audit; else audit adr-sync; fi; }"#;
    let w = project(&["DOC-1: A"], roles);
    w.project.write(STATE, r#"{"metadata": {}, "tasks": [], "gate_iterations": 2}"#);
    team(&w, "").exits(3);
    assert_has(&question(&w), &["failed 4 times", "adr-sync (again)", "REMEDIATION-csv-4-1"]);
    assert_eq!(w.project.json(STATE)["gate_iterations"], 4);
    answer(&w, "continue", 3);
    assert_has(&question(&w), &["failed 5 times"]);
    answer(&w, "stop", 3).says("still fails adr-sync");
    assert_eq!(prompts(&w, "auditor").len(), 3);
    w.lanework("resume").exits(0);
    assert_eq!(w.landed_on(BRANCH).last().unwrap(), "REMEDIATION-csv-5-1");
    assert_has(&w.project.read(PROGRESS), &["User decisions: continue"]);
}
