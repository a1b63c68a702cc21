//! `record`, `test` and `check --estimate`.

mod boards;
mod estimates;
mod files;
mod playing;
mod recording;

use lanework_testkit::{World, in_repository};

use crate::world;

/// Records the newest run beside the project, and plays its case with no agent.
#[track_caller]
fn record_and_test(w: &World) -> String {
    let calls = w.calls().len();
    let recorded = w.lanework("record -o ../recording").exits(0);
    w.lanework("test ../recording").exits(0).says("1 passed, 0 failed");
    assert_eq!(w.calls().len(), calls);
    recorded.stdout + &recorded.stderr
}

#[test]
fn the_bundled_workflows_pass_their_cases() {
    let played = world().lanework("test --json").arg(in_repository("workflows")).exits(0).json();
    let cases = played["cases"].as_array().unwrap();
    for workflow in ["plan", "work", "team"] {
        for name in ["main", "rate-limit", "hang", "crash"] {
            let file = format!("{workflow}/tests/{name}.case.yaml");
            assert!(cases.iter().any(|it| it["case"].as_str().unwrap().ends_with(&file)), "{file}");
        }
    }
}

#[test]
fn the_cases_that_come_with_a_copy_test_that_copy() {
    let w = world();
    w.lanework("init plan").exits(0);
    w.project.edit("plan/workflow.yaml", "The plan is clean", "All is well");
    w.lanework("test plan -k main")
        .exits(1)
        .says("expected  The plan is clean")
        .says("All is well");
}
