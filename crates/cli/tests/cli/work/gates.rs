//! The gate: on the base, in a lane and on a batch.

use lanework_testkit::{assert_has, assert_lacks};

use super::{NONE, gated, project_with, sorted};

#[test]
fn a_red_base_stops_the_run_before_any_spend() {
    let w = gated(1, "", "echo the parser is broken; test -e mended");
    w.work("").exits(1).says("red on main").says("the parser is broken").says("baseline-red");
    assert_eq!(w.called(), NONE);
    w.project.write("mended", "");
    w.commit_all();
    w.lanework("resume").exits(0);
    assert_eq!(w.landed(), ["TASK-1"]);
}

#[test]
fn the_task_that_mends_a_red_base_runs_alone() {
    let w = project_with(3, r#"worker() { ls > "$OUT/saw-$task"; build; }"#, |w| {
        w.gate("test -e TASK-3.txt");
        w.loop_file("baseline-red: TASK-3 - a file is missing");
    });
    w.work("").exits(0);
    assert_eq!((w.landed().len(), &*w.landed()[0]), (3, "TASK-3"));
    for task in ["TASK-1", "TASK-2"] {
        assert_has(&w.out.read(&format!("saw-{task}")), &["TASK-3.txt"]);
    }
}

#[test]
fn a_tip_that_turns_red_holds_the_queue_and_costs_nobody_a_round() {
    for (role, work) in [("worker", "build"), ("reviewer", "pass")] {
        let roles = format!(r#"{role}() {{ touch "$OUT/outage"; {work}; }}"#);
        let w = gated(1, &roles, r#"test ! -e "$OUT/outage" || test -e "$OUT/over""#);
        w.work("").exits(3).says("red on the bare tip of main");
        assert_eq!((w.landed().len(), w.status().task("TASK-1").failed_rounds), (0, 0));
        w.out.write("over", "");
        w.lanework("resume").exits(0);
        assert_eq!(w.landed(), ["TASK-1"]);
        assert_eq!(w.roles("TASK-1"), ["worker", "reviewer"]);
    }
}

#[test]
fn a_flaky_gate_is_run_again_and_reported() {
    let w = gated(1, "", r#"! mkdir "$OUT/failed-at-$stage""#);
    w.work("").exits(0).says("flaky");
    assert_eq!(w.gates(), ["base", "base", "lane", "lane", "landing", "landing"]);
    assert_eq!(w.roles("TASK-1"), ["worker", "reviewer"]);
    assert_eq!(w.closeout().matches("the gate is flaky").count(), 3);
}

#[test]
fn a_tree_that_has_passed_is_not_gated_again() {
    let w = gated(1, "reviewer() { if [ $try = 1 ]; then reject Flaw; else pass; fi; }", "");
    w.work("").exits(0);
    assert_eq!(w.gates(), ["base", "lane", "landing"]);
}

#[test]
fn a_huge_log_goes_to_a_scout_and_the_builder_gets_an_excerpt() {
    let w = gated(
        1,
        "worker() { if [ $try = 1 ]; then touch broken; else rm broken; fi; build; }",
        "[ ! -e broken ] || { echo FIRST; yes 'é noise' | head -n 160000; echo LAST; exit 1; }",
    );
    w.work("").exits(0);
    assert_eq!(w.roles("TASK-1"), ["worker", "scout", "worker", "reviewer"]);
    let repair = &w.briefs("worker", "TASK-1")[1];
    assert_has(repair, &["FIRST", "LAST", "The scout's digest"]);
    assert!(repair.len() < 30_000, "{}", repair.len());
    let log = repair.lines().find_map(|line| line.strip_prefix("The whole log is in ")).unwrap();
    assert!(std::fs::metadata(log.trim_end_matches('.')).unwrap().len() > 1_400_000);
    assert_has(&w.briefs("scout", "TASK-1")[0], &[log.trim_end_matches('.')]);
}

#[test]
fn the_bases_gate_script_still_decides() {
    let roles = "worker() { if [ $try = 1 ]; then touch broken; echo 'exit 0' > gate.sh
        else rm broken; echo 'echo tidier' > gate.sh; fi; build; }";
    let w = gated(1, roles, "test ! -e broken");
    w.work("").exits(0).says("with the base's gate files");
    assert_eq!(w.roles("TASK-1"), ["worker", "worker", "reviewer", "security"]);
    assert_has(&w.briefs("security", "TASK-1")[0], &["gate files: gate.sh"]);
    assert_eq!(w.project.read("gate.sh"), "echo tidier\n");
}

#[test]
fn only_the_scripts_of_package_json_are_gate_files_beside_the_declared_ones() {
    let roles = r#"worker() { case $task in
        TASK-1) sed -i 's/1.0/1.1/' package.json;;
        TASK-2) touch broken; sed -i 's/test ! -e broken/true/' package.json;;
        TASK-3) echo lax > lint.rc;; esac; build; }"#;
    let w = project_with(3, roles, |w| {
        let package =
            "{\"version\": \"1.0\",\n\n\n\"scripts\": {\"test\": \"test ! -e broken\"}}\n";
        w.project.write("package.json", package);
        w.project.write("lint.rc", "strict\n");
        w.loop_file("gate-files: *.rc");
        super::install(
            w,
            "../bin/npm",
            r#"eval "$(tr -d '\n' < package.json | sed 's/.*"test": *"\([^"]*\)".*/\1/')""#,
        );
    });
    w.work("--gate").arg("npm test").exits(3);
    assert_eq!(w.roles("TASK-1"), ["worker", "reviewer"]);
    assert_eq!(w.roles("TASK-2"), ["worker", "worker", "escalation"]);
    assert_eq!(w.roles("TASK-3"), ["worker", "reviewer", "security"]);
    assert_eq!(sorted(w.landed()), ["TASK-1", "TASK-3"]);
}

#[test]
fn a_red_batch_is_bisected_and_the_rest_land() {
    let w = gated(
        5,
        r#"worker() { [ $task = TASK-1 ] || await gating; [ $try = 1 ] || rm clash-$task
            case $task$try in TASK-[24]1) touch clash-$task;; esac; build; }"#,
        r#"[ $stage != landing ] || { touch "$OUT/gating"; await go; }
        echo two clash; [ $(ls | grep -c clash) -lt 2 ]"#,
    );
    let running = w.work("--lanes 5").spawn();
    w.wait_for_status("a full queue", |status| {
        status.tasks.iter().filter(|task| task.state == "queued").count() == 5
    });
    w.out.write("go", "");
    running.exits(0);
    let status = w.status();
    let blamed: Vec<_> = status.tasks.iter().filter(|task| task.failed_rounds > 0).collect();
    let [culprit] = &blamed[..] else { panic!("{blamed:?}") };
    assert_eq!((w.landed().len(), w.landed().last()), (5, Some(&culprit.id)));
    assert_has(&w.briefs("worker", &culprit.id)[1], &["two clash", "could not land"]);
    assert_lacks(&w.git("log --name-only"), &[&format!("clash-{}", culprit.id)]);
}
