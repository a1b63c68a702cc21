//! What is shown, and what is refused, before anything is spent.

use lanework_testkit::{assert_has, json, task_file};

use super::{NONE, assert_clean, project, project_with};
use crate::{run_count, world};

#[test]
fn a_dry_run_shows_the_terms_and_the_order_and_changes_nothing() {
    let w = project_with(5, "", |w| {
        w.task(2, "priority: high");
        w.task(4, "dependencies: [TASK-3]");
        w.task(5, "labels: [needs-owner]");
    });
    let before = w.project.files();
    let shown = w.work("--dry-run").exits(0);
    shown.says("target: main").says("lanes:  3").says("gate:   sh gate.sh").says("no cap");
    shown.says("exec:stub").says("after TASK-3").says("TASK-5: ").says("needs-owner");
    w.work("--dry-run --max-cost 4 --lanes 7 --into next")
        .exits(0)
        .says("$4.00")
        .says("lanes:  7")
        .says("next, a new branch");

    let listed = w.work("--dry-run --json").exits(0).json();
    let row = |task: &serde_json::Value| json!([task["id"], task["title"], task["ready"]]);
    let rows: Vec<_> = listed["tasks"].as_array().unwrap().iter().map(row).collect();
    let expected = json!([
        ["TASK-2", "Job 2", true],
        ["TASK-3", "Job 3", true],
        ["TASK-1", "Job 1", true],
        ["TASK-4", "Job 4", false]
    ]);
    assert_eq!((json!(rows), &listed["problems"]), (expected, &json!([])));
    assert_eq!((run_count(&w), w.calls().len(), w.gates().len()), (0, 0, 0));
    assert_eq!(w.project.files(), before);
}

#[test]
fn a_dry_run_needs_no_agent_and_says_that_there_is_none() {
    let w = project(1, "");
    w.lanework("work --dry-run").exits(0).says("not ready").says("TASK-1");
    w.lanework("plan Task --dry-run").exits(0).says("not ready").says("has no tasks");
}

#[test]
fn without_a_gate_the_likely_one_is_proposed_and_the_flag_is_enough() {
    let w = project_with(1, "", |w| {
        w.shell("rm LOOP.md gate.sh").exits(0);
        w.project.write("Makefile", "test:\n\ttrue\n");
    });
    w.work("").exits(1).says("there is no gate").says("--gate 'make test'");
    assert_eq!(run_count(&w), 0);
    w.work("--gate true").exits(0).says("1 task landed on main");
    assert_clean(&w);
}

#[test]
fn every_fault_of_a_board_is_named_and_the_sound_tasks_land() {
    let w = project_with(6, "", |w| {
        w.task(2, "dependencies: [TASK-99]");
        w.task(3, "dependencies: [TASK-4]");
        w.task(4, "dependencies: [TASK-3]");
        w.project.write("backlog/tasks/task-5 - Twin.md", w.project.read(&task_file(5)));
        w.project.write(&task_file(6), "---\nid: [TASK-6\n---\n");
    });
    let faults = ["TASK-99", "cycle", "task-5 - Twin.md", "task-6 - Job-6.md"];
    assert_has(&w.work("--dry-run --json").exits(0).json()["problems"].to_string(), &faults);
    assert_has(&w.work("").exits(3).stdout, &faults);
    assert_has(&w.closeout(), &faults);
    assert_eq!(w.landed(), ["TASK-1"]);

    w.shell("rm backlog/tasks/*Twin.md").exits(0);
    (2..=6).for_each(|number| w.task(number, ""));
    w.lanework("resume").exits(0);
    assert_eq!(w.landed().len(), 6);
}

#[test]
fn a_place_that_cannot_be_worked_is_refused_with_the_fix() {
    let w = world();
    w.crew("");
    w.work("--gate true").exits(1).says("git");
    w.git("init -qb main");
    w.board(1);
    w.work("").exits(1).says("no commit").says("make a first one");
    w.commit_all();
    w.work("--into no..name").exits(1).says("no..name");
    w.work("--charter absent.md").exits(1).says("absent.md");
    w.work("TASK-9").exits(1).says("TASK-9");
    w.work("--push").exits(1).says("remote");
    w.git("checkout -q --detach");
    w.work("").exits(1).says("HEAD is not on a branch").says("--into");
    w.shell("mv backlog ../aside; lanework work --agent exec:stub --into main")
        .exits(1)
        .says("no Backlog.md board");
    assert_eq!((run_count(&w), w.called()), (0, Vec::new()));

    w.shell("mv ../aside backlog").exits(0);
    w.work("--into main").exits(0);
    assert_eq!(w.landed_on("main"), ["TASK-1"]);
    assert_eq!(w.landed(), NONE);
}

#[test]
fn a_missing_identity_is_found_before_any_spend() {
    let w = project(1, "");
    w.root.write("home/.gitconfig", "[user]\nuseConfigOnly = true\n");
    w.work("").exits(1).says("user.");
    assert_eq!(w.called(), NONE);
}

#[test]
fn an_empty_board_is_done_without_a_gate_run() {
    let w = project(0, "");
    w.work("").exits(0).says("There is no task to work on");
    assert_eq!(w.gates(), NONE);
}

#[test]
fn a_closeout_that_cannot_be_written_is_found_before_any_spend() {
    let w = project_with(1, "", |w| w.project.write("codex", "A file of the project's"));
    w.work("").exits(1).says("codex");
    assert_eq!(w.called(), NONE);
}

#[test]
fn a_mender_that_is_not_on_the_board_is_named() {
    let w = project_with(1, "", |w| w.loop_file("baseline-red: TASK-9 - a typo"));
    w.work("--dry-run").exits(0).says("`baseline-red` names TASK-9, which is not on the board");
}
