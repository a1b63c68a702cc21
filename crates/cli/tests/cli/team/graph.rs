//! What waits for what, and the user's say in it.

use lanework_testkit::{assert_has, json};

use super::*;

const SPLITTER: &str = r#"graph() { result "{\"tasks\": [$(proposed FEAT-csv-01 "$1"), $(proposed FEAT-csv-02 "$2")]}"; }"#;

#[test]
fn a_dry_run_shows_the_graph_and_changes_nothing() {
    let tasks = [
        "STEP-a: A",
        "STEP-b: B",
        "STEP-c: C\n\n> after: none",
        "DOC-d: D\n\n> after: STEP-a, STEP-c",
    ];
    let w = project(&tasks, "");
    let shown = attended(&w, "--dry-run --json").exits(0).json();
    let edges = shown["tasks"].as_array().unwrap().iter();
    let edges: Value = edges.map(|it| (it["id"].as_str().unwrap(), it["after"].clone())).collect();
    assert_eq!(edges, json!({ONE: [], TWO: [ONE], "FEAT-csv-03": [], DOC: [ONE, "FEAT-csv-03"]}));
    assert_eq!(w.git("branch"), "* main\n");
    assert_eq!((w.project.sub("plans").names().len(), crate::run_count(&w)), (1, 0));
}

#[test]
fn a_faulty_spec_is_refused_with_the_fix() {
    let w = project(&[], "");
    team(&w, "").exits(1).says(SPEC).says("### FEAT-");
    w.spec(SPEC, &["FEAT-1: A\n\n> after: FEAT-9"]);
    team(&w, "").exits(1).says("FEAT-9");
    w.lanework("team plans/absent.md").exits(1).says("plans/absent.md");
    assert_eq!(crate::run_count(&w), 0);
}

#[test]
fn alone_it_lists_the_unfinished_specs() {
    let w = project(&["FEAT-1: A"], "");
    w.lanework("team").exits(2).says(&format!("lanework team {SPEC}"));
    w.shell("rm -r plans; lanework team").exits(2).says("--draft");
}

#[test]
fn the_graph_is_revised_until_it_is_approved() {
    let w = project(
        &["FEAT-1: A", "FEAT-2: B"],
        &format!("{SPLITTER}\nsplitter() {{ graph '\"FEAT-csv-02\"'; }}"),
    );
    attended(&w, "").exits(3);
    assert_has(&question(&w), &["FEAT-csv-01: A (at once)", "FEAT-csv-02: B (after FEAT-csv-01)"]);
    assert_eq!(w.called(), NONE);
    answer(&w, "revise", 3);
    answer(&w, "The other way round", 3);
    assert_has(&prompts(&w, "splitter")[0], &["The other way round"]);
    assert_has(&question(&w), &["FEAT-csv-01: A (after FEAT-csv-02)"]);
    answer(&w, "approve", 0);
    assert_eq!(w.landed_on(BRANCH), [TWO, ONE]);
    assert_eq!(entry(&w, ONE)["blocked_by"], json!([TWO]));
    assert_eq!(entry(&w, TWO)["blocked_by"], json!([]));
}

#[test]
fn an_aborted_graph_builds_nothing_and_can_be_put_again() {
    let w = project(&["FEAT-1: A"], "");
    attended(&w, "").exits(3);
    answer(&w, "abort", 1).says("nothing was built");
    assert_eq!((w.git("branch"), w.project.has(STATE)), ("* main\n".into(), false));
    attended(&w, "").exits(1).says("--start-new");
    attended(&w, "--start-new").exits(3);
    assert_has(&question(&w), &["in this order?"]);
    assert_eq!(w.called(), NONE);
}

#[test]
fn an_inferred_cycle_goes_back_and_only_edges_are_taken() {
    let splitter = r#"splitter() { if [ $(turn) = 1 ]; then graph '"FEAT-csv-02"' '"FEAT-csv-01"'; else graph; fi; }
        worker() { touch "$OUT/$task"; await FEAT-csv-01; await FEAT-csv-02; build; }"#;
    let w = project(&["FEAT-1: A", "FEAT-2: B"], &format!("{SPLITTER}\n{splitter}"));
    team(&w, "--infer").exits(0);
    assert_has(&prompts(&w, "splitter")[1], &["cycle", "FEAT-csv-01, FEAT-csv-02"]);
    assert_eq!(entry(&w, TWO)["title"], "B");
    assert_eq!(w.landed_on(BRANCH).len(), 2);
}
