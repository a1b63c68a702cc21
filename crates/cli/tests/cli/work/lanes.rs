//! What a lane has in it, and what it cannot disturb.

use lanework_testkit::{Folder, KILLED, Signal, assert_has, assert_lacks};

use super::{NONE, assert_clean, gated, project, project_with, refs, sorted};

#[test]
fn lanes_are_set_up_and_given_ignored_files_that_never_land() {
    let roles =
        "worker() { test -e .env -a -e deps/ready -a ! -e other.key && git add -f .env && build; }";
    let w = project_with(1, roles, |w| {
        w.project.write(".gitignore", ".env\ndeps/\n*.key\n");
        w.project.write(".env", "TOKEN=1\n");
        w.project.write("other.key", "");
        w.loop_file("setup: mkdir -p deps && touch deps/ready\ncopy-files: .env");
        w.gate("grep -q TOKEN .env && test -e deps/ready");
    });
    w.work("").exits(0);
    assert_eq!(w.roles("TASK-1"), ["worker", "reviewer"]);
    assert_lacks(&w.git("ls-tree -r --name-only HEAD"), &[".env", "deps"]);
    assert!(!w.project.has("deps"));
}

#[test]
fn a_set_up_that_fails_stops_the_run_before_any_spend() {
    let w = project_with(1, "", |w| w.loop_file("setup: echo no registry; exit 4"));
    w.work("").exits(1).says("no registry").says("exited with 4");
    assert_eq!(w.called(), NONE);
    w.loop_file("setup: true");
    w.lanework("resume").exits(0);
}

#[test]
fn a_lane_has_the_submodules() {
    let w = project(1, "worker() { test -e vendor/lib.txt && build; }");
    w.gate("test -e vendor/lib.txt");
    w.shell(
        "git init -q ../lib && (cd ../lib && touch lib.txt && git add . && git commit -qm lib) &&
         git -c protocol.file.allow=always submodule add -q ../lib vendor && git commit -qam vendor",
    )
    .exits(0);
    w.work("").exits(0);
    assert_eq!(w.roles("TASK-1"), ["worker", "reviewer"]);
    assert_clean(&w);
}

#[test]
fn sixteen_lanes_start_at_once_while_the_config_is_locked() {
    let w = project(16, r#"worker() { touch "$OUT/$task"; await go; build; }"#);
    w.project.write(".git/config.lock", "");
    let running = w.work("--lanes 16").spawn();
    (1..=16).for_each(|number| w.wait_for_file(&format!("TASK-{number}")));
    w.out.write("go", "");
    running.exits(0);
    assert_eq!(w.landed().len(), 16);
    assert_eq!(w.git("for-each-ref --format=%(refname)"), "refs/heads/main\n");
}

#[test]
fn a_builders_commits_branches_and_dead_lock_stay_in_its_lane() {
    let w = project(
        1,
        r#"worker() {
            if [ $try = 1 ]; then
                git checkout -qb mine; touch committed; git add .; git commit -qm Mine
                git push origin HEAD:main; touch loose "$(git rev-parse --git-dir)/index.lock"
                report partial null
            else
                git add loose && build
            fi; }"#,
    );
    w.work("").exits(0);
    assert_eq!(w.roles("TASK-1"), ["worker", "worker", "reviewer"]);
    assert_has(&w.git("ls-files"), &["committed", "loose"]);
    assert_eq!(w.git("log --all --format=%s"), "Job 1\nfiles\n");
    assert_eq!(refs(&w), "");
}

#[test]
fn looking_takes_no_lock_and_a_killed_builders_lock_is_cleared() {
    let w = project(
        1,
        r#"worker() {
            if [ $n = 1 ]; then pwd > "$OUT/lane"; touch .git/index.lock; hang; fi
            touch added; git add added && build; }"#,
    );
    // Given the chance, git would now lock the index to refresh it.
    w.shell("touch -t 200101010000 data/brief.md").exits(0);
    let running = w.work("").spawn();
    w.wait_for_hang();
    let lane = Folder(w.out.read("lane").trim().into());
    // A lock that came and went would show in its folder's time.
    let changed_at = |top: &Folder| top.path(".git").metadata().unwrap().modified().unwrap();
    let before = [&w.project, &lane].map(changed_at);
    for look in ["status", "logs", "diff", "report"] {
        w.lanework(look).exits(0);
    }
    assert_eq!([&w.project, &lane].map(changed_at), before);
    assert!(lane.has(".git/index.lock"));

    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.lanework("resume").exits(0);
    assert_eq!(w.roles("TASK-1"), ["worker", "worker", "reviewer"]);
}

#[test]
fn the_next_run_finds_its_build_cache_warm() {
    let roles =
        r#"worker() { mkdir -p cache; echo $task >> cache/seen; cp cache/seen "$OUT"; build; }"#;
    let w = project_with(2, roles, |w| w.project.write(".gitignore", "cache/\n"));
    w.work("TASK-1").exits(0);
    w.work("TASK-2").exits(0);
    assert_eq!(w.out.read("seen"), "TASK-1\nTASK-2\n");
}

#[test]
fn lanes_cap_the_builders_and_a_review_holds_none() {
    let w = project(
        3,
        r#"worker() { mkdir "$OUT/lane" || touch "$OUT/overlap"; touch "$OUT/$task"; build; rmdir "$OUT/lane"; }
        reviewer() { await TASK-2; pass; }"#,
    );
    w.work("--lanes 1").exits(0);
    assert_eq!((w.landed().len(), w.out.has("overlap")), (3, false));
}

#[test]
fn a_builder_that_removes_its_repository_keeps_its_edits() {
    let w = project(1, "worker() { build; rm -rf .git; }");
    w.work("").exits(0);
    assert_eq!((w.landed().len(), w.roles("TASK-1").len()), (1, 2));
}

#[test]
fn a_second_run_is_told_of_a_live_one_and_a_task_that_both_take_lands_once() {
    let w = project(1, r#"worker() { touch "$OUT/building$n"; await go$n; build; }"#);
    let first = w.work("").spawn();
    w.wait_for_file("building1");
    w.work("").exits(1).says("already running").says("--start-new");
    w.work("--dry-run").exits(0).says("is at work here too");
    let second = w.work("").cwd(w.project.path("data")).spawn();
    w.wait_for_file("building2");
    w.out.write("go1", "");
    first.exits(0);
    w.out.write("go2", "");
    second.exits(0).says("is at work here too");
    assert_eq!(w.git("log --format=%s"), "Job 1\nfiles\n");
    assert_eq!(w.project.sub("codex").names().len(), 2);
    assert_clean(&w);
    w.work("--dry-run").exits(0).never_says("is at work here too");
}

#[test]
fn two_runs_that_race_for_one_target_both_land() {
    let gate = r#"[ $stage != landing ] || { touch "$OUT/$(ls TASK-* | head -n 1)"; await go; }"#;
    let w = gated(2, "", gate);
    let first = w.work("TASK-1").spawn();
    w.wait_for_file("TASK-1.txt");
    let second = w.work("TASK-2").spawn();
    w.wait_for_file("TASK-2.txt");
    w.out.write("go", "");
    let said = first.exits(0).stdout + &second.exits(0).stdout;
    assert_has(&said, &["the target has moved"]);
    assert_eq!(sorted(w.landed()), ["TASK-1", "TASK-2"]);
    assert_eq!(w.calls().len(), 4);
    assert_clean(&w);
}
