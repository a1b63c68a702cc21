//! Stops and kills: no edit is lost, and no task lands twice.

use lanework_testkit::{KILLED, Running, Signal, World, assert_has, task_file};

use super::{assert_clean, project, project_with, refs};
use crate::kills::{at_every_point, is_killed};
use crate::run_count;

/// A builder hangs with a tracked and an untracked edit. The next one lists what it finds.
fn half_built() -> (World, Running) {
    let w = project(
        1,
        r#"worker() {
            if [ -e "$OUT/lane" ]; then git status --short > "$OUT/found"; build; return; fi
            pwd > "$OUT/lane"; echo more >> data/brief.md; touch loose; hang; }"#,
    );
    let running = w.work("").spawn();
    w.wait_for_hang();
    (w, running)
}

#[track_caller]
fn assert_resumes_with_its_edits(w: &World) {
    w.work("").exits(0);
    assert_has(&w.out.read("found"), &["data/brief.md", "loose"]);
    assert_has(
        w.briefs("worker", "TASK-1").last().unwrap(),
        &["already holds earlier work", "round 1"],
    );
    assert_eq!((w.landed().len(), w.project.has("loose"), run_count(w)), (1, true, 1));
}

#[test]
fn a_stop_leaves_the_work_on_a_ref_from_which_a_deleted_lane_is_made_again() {
    let (w, running) = half_built();
    w.lanework("gc").exits(0).says("is live").says("nothing to remove");
    w.lanework("stop").exits(0);
    running.exits(3);
    w.assert_nothing_survives();
    let kept = w.status().task("TASK-1").reference.clone().unwrap();
    assert_eq!(w.git(&format!("diff --name-only HEAD {kept}")), "data/brief.md\nloose\n");
    assert_has(&w.closeout(), &[&kept, "lanework resume"]);
    std::fs::remove_dir_all(w.out.read("lane").trim()).unwrap();
    assert_resumes_with_its_edits(&w);
}

#[test]
fn an_interrupt_writes_the_closeout_and_gc_leaves_the_run_resumable() {
    let (w, running) = half_built();
    running.signal(Signal::INT);
    running.exits(130);
    assert_has(&w.closeout(), &["TASK-1", "refs/lanework/"]);
    w.lanework("gc").exits(0).says("Removed the lane");
    assert_resumes_with_its_edits(&w);
}

#[test]
fn a_kill_leaves_the_edits_in_the_lane_where_gc_spares_them() {
    let (w, running) = half_built();
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.assert_nothing_survives();
    w.lanework("gc").exits(0).says("it holds edits to TASK-1");
    assert_resumes_with_its_edits(&w);
}

#[test]
fn a_deleted_lane_is_made_again_and_set_up_whether_or_not_its_run_is_live() {
    let roles = r#"worker() {
        test -d deps || touch "$OUT/bare"
        pwd > "$OUT/lane"
        case $try.$n in 1.1) hang ;; 1.2) touch "$OUT/building"; await go ;; esac
        build; }"#;
    let w = project_with(1, roles, |w| {
        w.project.write(".gitignore", "deps/\n");
        w.loop_file("setup: mkdir -p deps");
    });
    let delete_lane = || std::fs::remove_dir_all(w.out.read("lane").trim()).unwrap();
    let running = w.work("").spawn();
    w.wait_for_hang();
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.assert_nothing_survives();
    delete_lane();

    let running = w.lanework("resume").spawn();
    w.wait_for_file("building");
    delete_lane();
    w.out.write("go", "");
    running.exits(0).says("was gone, and is made again");
    assert_eq!((w.landed().len(), w.out.has("bare")), (1, false));
}

#[test]
fn a_repository_that_moved_after_a_kill_is_named_and_a_link_finds_the_lanes_edits() {
    let (w, running) = half_built();
    running.signal(Signal::KILL);
    running.exits(KILLED);
    w.assert_nothing_survives();
    let (resume, moved) = (format!("resume --run {}", w.status().run), w.root.path("moved"));
    std::fs::rename(&w.project.0, &moved).unwrap();
    let refused = w.lanework(&resume).cwd(&moved).exits(1);
    refused.says(&format!("{}, which is gone", w.project)).says("symbolic link");
    std::os::unix::fs::symlink(&moved, &w.project.0).unwrap();
    w.lanework(&resume).exits(0);
    assert_has(&w.out.read("found"), &["data/brief.md", "loose"]);
    assert_eq!((w.landed().len(), w.project.has("loose")), (1, true));
}

#[test]
fn a_repository_that_moves_during_a_run_stops_it_and_can_be_moved_back() {
    let w = project(1, r#"worker() { build; touch "$OUT/built"; await go; }"#);
    let running = w.work("").spawn();
    w.wait_for_file("built");
    std::fs::rename(&w.project.0, w.root.path("moved")).unwrap();
    w.out.write("go", "");
    running.exits(1).says(&format!("{} is gone", w.project)).says("move it back");
    assert!(!w.root.has("project"));
    std::fs::rename(w.root.path("moved"), &w.project.0).unwrap();
    w.lanework("resume").exits(0);
    assert_eq!(w.roles("TASK-1"), ["worker", "reviewer"]);
    assert_eq!(w.landed(), ["TASK-1"]);
}

#[test]
fn a_remade_lane_is_set_up_again_until_that_has_passed() {
    let roles = r#"worker() { pwd > "$OUT/lane"; [ $n != 1 ] || hang; build; }"#;
    let w = project_with(1, roles, |w| {
        w.project.write(".gitignore", "deps/\n");
        w.project.write("gate.sh", "test -d deps");
        w.loop_file(r#"setup: sh "$OUT/setup""#);
    });
    let kill = |running: Running| {
        running.signal(Signal::KILL);
        running.exits(KILLED);
        w.assert_nothing_survives();
    };
    w.out.write("setup", "mkdir -p deps");
    let running = w.work("").spawn();
    w.wait_for_hang();
    kill(running);
    std::fs::remove_dir_all(w.out.read("lane").trim()).unwrap();

    w.out.write("setup", r#"touch "$OUT/setting-up"; sleep 300"#);
    let running = w.lanework("resume").spawn();
    w.wait_for_file("setting-up");
    kill(running);

    w.out.write("setup", r#"mkdir "$OUT/failed" && exit 7; mkdir -p deps"#);
    w.lanework("resume").exits(0).says("the set-up of its lane failed");
    assert_eq!(w.roles("TASK-1"), ["worker", "worker", "reviewer"]);
}

/// Kills a run of one task at each crash point. It must end as a straight run does.
fn lands_once_whenever_killed(set_up: fn(&World), flags: &str, check: fn(&World)) {
    let kills = at_every_point(|w, point| {
        w.crew("");
        set_up(w);
        if !is_killed(w.work(flags), point) {
            return false;
        }
        // The first points come before the run exists, and the last after it is done.
        let resumed = if run_count(w) > 0 { w.lanework("resume") } else { w.work(flags) }.output();
        assert!(resumed.code == 0, "point {point}: {resumed}");
        assert_eq!(w.landed(), ["TASK-1"], "point {point}");
        assert!(w.calls().len() <= 3, "point {point}: {:?}", w.called());
        assert!(w.closeout().contains("proved by"), "point {point}: {}", w.closeout());
        assert_eq!(w.project.sub("codex").names().len(), 1, "point {point}");
        assert_eq!(w.project.read(&task_file(1)).matches("Built TASK-1").count(), 1);
        assert_eq!(refs(w), "", "point {point}");
        check(w);
        true
    });
    assert!(kills >= 20);
}

#[test]
fn a_kill_at_any_journal_write_lands_the_task_once() {
    let set_up = |w: &World| {
        w.board(1);
        w.commit_all();
    };
    lands_once_whenever_killed(set_up, "", assert_clean);
}

#[test]
fn so_it_does_with_a_push_and_a_board_that_is_updated_in_place() {
    let set_up = |w: &World| {
        w.commit_all();
        w.board(1);
        super::remote::add_remote(w);
    };
    lands_once_whenever_killed(set_up, "--push --gate true", |w| {
        assert_eq!(w.git("rev-parse main"), w.git("-C ../remote rev-parse main"));
        assert_eq!(w.git("status --porcelain --untracked-files=no"), "");
    });
}

#[test]
fn a_killed_run_and_a_later_one_each_have_a_closeout() {
    let (w, running) = half_built();
    running.signal(Signal::KILL);
    running.exits(KILLED);
    let first = w.status().run;
    assert_has(&w.closeout(), &["loop1", &first, "was killed"]);
    w.task(2, "");
    w.work("TASK-2").exits(0);
    w.lanework("resume --run").arg(&first).exits(0);
    let closeouts: Vec<String> = w.project.sub("codex").files().into_values().collect();
    assert_has(&closeouts[0], &["loop1", "- TASK-1 (Job 1): "]);
    assert_has(&closeouts[1], &["loop2", "- TASK-2 (Job 2): "]);
}
