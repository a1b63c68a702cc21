//! `gc`, `--detach`, `lint` and `init`.

use lanework_testkit::{assert_has, wait_for};

use super::{assert_clean, project, project_with};

#[test]
fn gc_shows_what_it_would_remove_and_then_removes_it() {
    let w = project(1, r#"worker() { pwd > "$OUT/lane"; build; }"#);
    w.lanework("gc").exits(0).says("nothing to remove");
    w.work("").exits(0);
    let lane = std::path::PathBuf::from(w.out.read("lane").trim());
    w.lanework("gc --dry-run").exits(0).says("Would remove the lane").says("lane-0");
    let listed = w.lanework("gc --dry-run --json").exits(0).json();
    assert_has(&listed["freed"].to_string(), &[lane.to_str().unwrap()]);
    assert!(lane.exists());
    w.lanework("gc").exits(0).says("Removed the lane");
    assert!(!lane.exists());
    w.task(2, "");
    w.work("").exits(0).says("1 task landed");
}

#[test]
fn a_detached_run_outlives_its_command_and_keeps_the_machine_awake() {
    let w = project(1, r#"worker() { touch "$OUT/building"; await go; build; }"#);
    for inhibitor in ["../bin/systemd-inhibit", "../bin/caffeinate"] {
        super::install(&w, inhibitor, r#"touch "$OUT/awake"; exec cat"#);
    }
    let ran = w.work("--detach").exits(0);
    ran.says("TASK-1").says(&format!("lanework stop --run {}", w.status().run));
    w.wait_for_file("building");
    w.wait_for_file("awake");
    w.work("--detach").exits(1).says(&w.status().run);
    w.out.write("go", "");
    wait_for("the run to end", || w.status().state == "done");
    w.assert_nothing_survives();
    assert_eq!(w.landed(), ["TASK-1"]);
    assert_eq!(w.state.sub("detached").files_with("1 task landed").len(), 1);
}

#[test]
fn lint_names_the_rule_and_the_line() {
    let w = project_with(2, "", |w| w.task(2, "labels: [needs-owner]"));
    w.lanework("lint loopmd LOOP.md --offline --repo ..").exits(0).says("--repo has no effect");
    w.loop_file("Since 2031-02-03.");
    w.lanework("lint loopmd").exits(1).says("L3 LOOP.md:6 ");
    w.lanework("lint loopmd absent.md").exits(1).says("IO absent.md");
    w.project.write("charter.md", "# Charter: demo loop1\nexclude: TASK-1\n");
    w.lanework("lint charter charter.md").exits(1).says("C3 charter.md").says("C4 ");
    w.project.write("QUEUE.md", "## Ready\n- TASK-1\n- TASK-2\n- TASK-3\n");
    let queue = w.lanework("lint queue charter.md QUEUE.md").exits(1);
    queue.says("Q1 QUEUE.md:2").says("Q3 QUEUE.md:3").says("Q4 QUEUE.md:4");
    w.lanework("lint charter").exits(2);
}

#[test]
fn the_drafts_of_init_loop_pass_the_lints_and_can_be_worked() {
    let w = project_with(2, "", |w| {
        w.shell("rm LOOP.md").exits(0);
        w.project.write("Makefile", "test:\n\ttrue\n");
    });
    let init = w.lanework("init loop").exits(0);
    assert_has(&w.project.read("LOOP.md"), &["gate: make test"]);
    w.lanework("lint loopmd --offline").exits(0);
    let advised: Vec<_> =
        init.lines().into_iter().filter(|it| it.starts_with("  lanework ")).collect();
    w.shell(&advised.join(" && ")).exits(0).says("TASK-2");
    w.commit_all();
    w.shell(&advised[1].replace("--dry-run", "--agent exec:stub --gate true TASK-1")).exits(0);

    let rules = w.project.read("LOOP.md");
    w.lanework("init loop").exits(0).says("loop2.md").never_says("Wrote LOOP.md");
    w.lanework("init loop").exits(0);
    assert_eq!(w.project.read("LOOP.md"), rules);
    assert_clean(&w);
}

#[test]
fn the_copy_of_work_runs_with_its_edits() {
    let w = project(1, "");
    w.lanework("init work").exits(0).says("lanework run work --dry-run");
    w.project.edit("work/prompts/build.md", "Carry out one task", "Do one task");
    w.lanework("run work --dry-run").exits(0).says("TASK-1");
    w.lanework("run work --agent exec:stub").exits(0).says("1 task landed");
    assert_has(&w.briefs("worker", "TASK-1")[0], &["Do one task"]);
}
