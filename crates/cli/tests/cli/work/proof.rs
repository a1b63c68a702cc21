//! Red without the change, and green with it.

use lanework_testkit::assert_has;

use super::{project, project_with};

#[test]
fn the_test_alone_is_red_and_the_reviewer_sees_both_runs() {
    let w = project(
        1,
        r#"worker() { echo 'cat answer || { echo no answer; exit 3; }' > check.sh; echo forty-two > answer
            report complete '"sh check.sh"' '"./check.sh", "../outside", "absent"'; }"#,
    );
    w.work("").exits(0).says("proved");
    let review = &w.briefs("reviewer", "TASK-1")[0];
    let (_, evidence) = review.split_once("## The evidence").unwrap();
    assert_has(evidence, &["sh check.sh", "exited 3", "no answer", "forty-two"]);
}

#[test]
fn what_is_not_red_then_green_costs_a_round_and_says_why() {
    let cases = [
        (r#"report complete '"true"'"#, "passes without the change"),
        (r#"report complete '"false"'"#, "fails with the change"),
        (r#"echo true > new.sh; chmod +x new.sh; report complete '"./new.sh"'"#, "127"),
        (r#"chmod +x gate.sh; report complete '"./gate.sh"'"#, "126"),
        (r#"build '"red_commit": "feedface"'"#, "is no commit"),
        (r#"rm made; report complete '"false"'"#, "changes no file"),
        ("report failed null", "gave up"),
    ];
    let arms =
        cases.iter().zip(1..).map(|((first, _), number)| format!("TASK-{number}/1) {first};;"));
    let roles = format!(
        "worker() {{ touch made; case $task/$try in {} *) rm -f made; chmod -x gate.sh; build;; esac; }}",
        arms.collect::<String>()
    );
    let w = project(7, &roles);
    w.work("").exits(0);
    for ((_, why), number) in cases.into_iter().zip(1..) {
        let task = format!("TASK-{number}");
        assert_eq!(w.roles(&task), ["worker", "worker", "reviewer"], "{task}");
        assert_has(w.briefs("worker", &task)[1].split_once("### Round 1").unwrap().1, &[why]);
    }
}

#[test]
fn a_check_that_runs_out_of_time_is_not_red() {
    let roles = r#"worker() { touch made; report complete '"test -e made || sleep 300"'; }"#;
    let w = project_with(1, roles, |w| {
        w.workflow("steps: [{ id: work, tasks: { from: board, rounds: 1, commandTimeout: 1 } }]")
    });
    w.start("").exits(3).says("ran out of time");
    assert_eq!(w.roles("TASK-1"), ["worker"]);
    w.assert_nothing_survives();
}

#[test]
fn a_test_that_shares_its_file_is_red_at_its_own_commit() {
    let roles = r#"worker() { echo 'echo "got $value"; [ "$value" = 2 ]' >> lib.sh; git commit -qam Test
        red=$(git rev-parse --short HEAD); sed -i s/value=1/value=2/ lib.sh
        report complete '"sh lib.sh"' '"lib.sh"' "\"red_commit\": \"$red\""; }"#;
    let w = project_with(1, roles, |w| w.project.write("lib.sh", "value=1\n"));
    w.work("").exits(0);
    assert_has(&w.briefs("reviewer", "TASK-1")[0], &["got 1", "got 2"]);
    assert_eq!(w.git("log --all --format=%s"), "Job 1\nfiles\n");
}

#[test]
fn no_check_needs_a_reason_that_the_reviewer_accepts_and_is_marked() {
    let w = project(
        1,
        r#"worker() { touch $task.txt; report complete null '' "\"no_check_reason\": \"Reason $try\""; }
        reviewer() { if [ $try = 1 ]; then reject Testable; else pass; fi; }"#,
    );
    w.work("").exits(0).says("unproven");
    assert_has(&w.briefs("reviewer", "TASK-1")[0], &["Reason 1"]);
    assert_has(&w.closeout(), &["UNPROVEN", "Reason 2"]);
}
