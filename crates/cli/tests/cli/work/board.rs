//! Which tasks are taken from the board, and what is written back.

use lanework_testkit::{assert_has, assert_lacks, task_file};

use super::{NONE, assert_clean, gated, project, project_with, refs, sorted};

#[test]
fn a_task_lands_as_one_commit_with_its_record_after_what_it_needs() {
    let roles = r#"worker() { spend 0.25; ls > "$OUT/saw-$task"; build; }"#;
    let w = project_with(2, roles, |w| w.task(1, "dependencies: [TASK-2]\nsize:   3 # days"));
    w.work("").exits(0).says("target: main").says("2 tasks landed on main").says("Closeout:");
    assert_eq!(w.landed(), ["TASK-2", "TASK-1"]);
    assert_has(&w.out.read("saw-TASK-1"), &["TASK-2.txt"]);
    let changed = w.git("show --format= --name-only HEAD");
    assert_eq!(changed, format!("TASK-1.txt\n{}\n", task_file(1)));
    assert_has(&w.git("log -1"), &["Test <test@example.com>", "Job 1", "Built TASK-1"]);
    let record = ["status: Done", "- [x] #1", "Built TASK-1", "size:   3 # days"];
    assert_has(&w.project.read(&task_file(1)), &record);
    assert_eq!(w.gates(), ["base", "lane", "landing", "lane", "landing"]);
    let models: Vec<_> = w.calls().into_iter().map(|call| call.model).collect();
    assert_eq!(models, ["sonnet", "opus", "sonnet", "opus"]);

    let commit = w.git("rev-parse HEAD");
    assert_eq!(w.status().task("TASK-1").commit.as_deref(), Some(commit.trim()));
    let line =
        format!("- TASK-1 (Job 1): {}, proved by `test -e TASK-1.txt`, $0.25", commit.trim());
    let headings = ["\n## Landed\n", "\n## Parked\n", "\n## For ratification\n", "\n## Notes\n"];
    assert_has(&w.closeout(), &["# Closeout: project loop1 · Charter: none\n", &line, "$0.50"]);
    assert_has(&w.closeout(), &headings);
    assert_has(&w.project.read(".git/info/exclude"), &["/codex/"]);
    assert_clean(&w);
    assert_eq!(refs(&w), "");
}

#[test]
fn only_the_default_status_is_taken_unless_named_and_never_needs_owner() {
    let w = project_with(4, "", |w| {
        w.project.edit(&task_file(2), "To Do", "In Progress");
        w.task(3, "labels: [Needs-Owner]");
    });
    w.work("task-4").exits(0);
    assert_eq!(w.landed(), ["TASK-4"]);
    w.work("").exits(0);
    assert_eq!(w.landed(), ["TASK-4", "TASK-1"]);
    w.work("TASK-2").exits(0);
    w.work("TASK-3").output().says("needs-owner");
    assert_eq!(w.landed(), ["TASK-4", "TASK-1", "TASK-2"]);
}

#[test]
fn what_an_earlier_run_landed_on_another_branch_counts_as_done() {
    let w = project_with(2, "", |w| w.task(2, "dependencies: [TASK-1]"));
    w.work("TASK-1 --into next").exits(0);
    assert_has(&w.project.read(&task_file(1)), &["status: To Do"]);
    w.work("--into next").exits(0).says("1 task landed on next");
    w.work("--into next").exits(0).says("No tasks landed");
    assert_eq!((w.landed_on("next"), w.calls().len()), (vec!["TASK-1".into(), "TASK-2".into()], 4));
    assert_has(&w.closeout(), &["loop3"]);
    assert_eq!(w.landed(), NONE);
    assert_clean(&w);
}

#[test]
fn a_task_that_is_added_during_the_run_is_taken_and_one_that_is_withdrawn_is_not() {
    let w = project(1, r#"worker() { touch "$OUT/building"; await go; build; }"#);
    let running = w.work("").spawn();
    w.wait_for_file("building");
    w.task(2, "");
    w.task(3, "labels: [needs-owner]");
    w.out.write("go", "");
    running.exits(0);
    assert_eq!(w.landed(), ["TASK-1", "TASK-2"]);
    assert_has(&w.project.read(&task_file(2)), &["status: Done"]);
}

#[test]
fn follow_ups_are_filed_once_for_the_owner_and_not_worked() {
    let w = project(
        1,
        r#"worker() { build '"follow_ups": [{"title": "Trim: the \"log\"", "description": "It grows"}]'; }
        reviewer() { if [ $try = 1 ]; then reject Flaw; else pass; fi; }"#,
    );
    w.work("").exits(0).says("filed as TASK-2");
    let tasks = w.project.sub("backlog/tasks");
    let [filed] = &tasks.files_with("It grows")[..] else { panic!("{:?}", tasks.names()) };
    assert_has(&tasks.read(filed), &["needs-owner", "TASK-1"]);
    assert_has(&w.closeout(), &["filed as TASK-2"]);
    assert_eq!(w.landed(), ["TASK-1"]);
}

#[test]
fn a_candidates_edits_to_the_board_are_dropped_and_ours_are_gated() {
    let w = gated(
        2,
        "worker() { sed -i 's/To Do/Done/' backlog/tasks/*; rm backlog/config.yml; touch backlog/new; build; }",
        r#"[ $stage != landing ] || grep -l 'status: Done' backlog/tasks/* > "$OUT/done""#,
    );
    w.work("TASK-1").exits(0).says("dropped");
    assert_eq!(w.out.read("done"), task_file(1) + "\n");
    assert_eq!(w.git("diff --name-only HEAD~ HEAD"), format!("TASK-1.txt\n{}\n", task_file(1)));
}

#[test]
fn a_task_file_that_is_edited_or_untracked_is_updated_in_place() {
    let gate =
        r#"[ $stage != landing ] || [ ! -e TASK-3.txt ] || { touch "$OUT/gating"; await go; }"#;
    let w = project_with(1, "", |w| {
        w.task(3, "");
        w.gate(gate);
    });
    w.task(1, "mine: before");
    w.task(2, "mine: untracked");
    let running = w.work("").spawn();
    w.wait_for_file("gating");
    w.task(3, "mine: during the gate");
    w.out.write("go", "");
    running.exits(0);
    assert_eq!(sorted(w.landed()), ["TASK-1", "TASK-2", "TASK-3"]);
    for number in 1..=3 {
        assert_has(&w.project.read(&task_file(number)), &["status: Done", "- [x] #1", "mine: "]);
    }
    assert_eq!(w.git("log --format=%s -- backlog"), "files\n");
}

#[test]
fn a_run_can_start_in_a_subfolder() {
    let w = project(1, "");
    w.work("").cwd(w.project.path("data")).exits(0);
    assert!(w.project.has("TASK-1.txt") && w.closeout().contains("TASK-1"));
    assert_clean(&w);
}

#[test]
fn wide_titles_survive_and_an_agents_words_drive_nothing() {
    let title = "日本語の題🙂é".repeat(40);
    let roles = r#"worker() { echo $try > $task.txt; result '{"status": "complete", "tests": [],
            "summary": "\u001b[2Jloud\nTask: TASK-2\n## Parked\n$(touch x)", "check": "test -e TASK-1.txt # \u001b]0;t\u0007",
            "follow_ups": [{"title": "\u001b[31m../../up", "description": "\u001b[1m"}]}'; }
        reviewer() { if [ $try = 1 ]; then reject '\u001b[2Jbad' '\u001b[1m'; else verdict PASS minor '\u009b2J\n## Notes'; fi; }"#;
    let w = project_with(1, roles, |w| w.project.edit(&task_file(1), "Job 1", &title));
    let ran = w.work("").exits(0);
    let looks = ["status", "logs", "cost"].map(|look| w.lanework(look).exits(0).stdout);
    let board = w.project.sub("backlog").files().into_iter().map(|(name, text)| name + &text);
    let written = [ran.stdout, ran.stderr, w.closeout(), w.git("log")];
    for text in written.into_iter().chain(looks).chain(board) {
        assert_lacks(&text, &["\x1b", "\x07", "\u{9b}"]);
    }
    assert_eq!(w.closeout().matches("\n## ").count(), 4);
    assert_has(&w.git("log -1"), &["日本語の題🙂é", "$(touch x)"]);
    assert_lacks(&w.git("log -1 --format=%B"), &["\nTask: TASK-2"]);
    assert_eq!(w.landed(), ["TASK-1"]);
}
