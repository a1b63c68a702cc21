//! `--push`, and hosted CI's word on what was pushed.

use lanework_testkit::{World, assert_has};

use super::{NONE, assert_clean, gated, project_with};

pub fn add_remote(w: &World) {
    w.shell("git clone -q --bare . ../remote && git remote add origin ../remote").exits(0);
}

fn remote_log(w: &World) -> String {
    w.git("-C ../remote log --format=%s main")
}

/// TASK-2 waits for TASK-1, and CI's answer is the script `ci`.
fn watched(ci: &str) -> World {
    let w = project_with(2, "", |w| {
        w.task(2, "dependencies: [TASK-1]");
        w.loop_file("ci-status: sh ci.sh {sha}");
        w.project.write("ci.sh", format!("echo $1 >> \"$OUT/asked\"\n{ci}\n"));
    });
    add_remote(&w);
    w
}

#[test]
fn nothing_is_pushed_unless_asked() {
    let w = watched("");
    w.work("").exits(0);
    assert_eq!((&*remote_log(&w), w.out.has("asked")), ("files\n", false));
}

#[test]
fn a_remote_that_moves_is_composed_onto_and_never_forced() {
    let gate = r#"[ $stage != landing ] || { touch "$OUT/gating"; await go; ls > "$OUT/gated"; }"#;
    let w = gated(1, "", gate);
    add_remote(&w);
    let running = w.work("--push").spawn();
    w.wait_for_file("gating");
    w.shell("git clone -q ../remote ../other && cd ../other && touch theirs && git add . && git commit -qm Theirs && git push -q").exits(0);
    w.out.write("go", "");
    running.exits(0).says("pushed after each landing");
    assert_eq!(remote_log(&w), "Job 1\nTheirs\nfiles\n");
    assert_eq!(w.git("rev-parse main"), w.git("-C ../remote rev-parse main"));
    assert_has(&w.out.read("gated"), &["theirs"]);
    assert_clean(&w);
}

#[test]
fn a_remote_that_cannot_be_reached_is_found_before_any_spend() {
    let w = gated(1, "", "");
    w.git("remote add origin ../absent");
    w.work("--push").exits(1).says("push");
    assert_eq!(w.called(), NONE);
}

#[test]
fn a_refused_push_stops_the_run_and_resuming_lands_it() {
    let w = gated(1, "", "");
    add_remote(&w);
    super::install(&w, "../remote/hooks/pre-receive", "echo Branch is protected; exit 1");
    w.work("--push").exits(1).says("Branch is protected");
    assert_eq!(w.landed(), NONE);
    w.shell("rm ../remote/hooks/pre-receive; lanework resume").exits(0);
    assert_eq!((&*remote_log(&w), w.calls().len()), ("Job 1\nfiles\n", 2));
}

#[test]
fn pending_ci_holds_no_landing_and_is_watched_to_its_end() {
    let w = watched("if [ -e TASK-2.txt ]; then echo success; else echo pending; fi");
    w.work("--push").exits(0).says("hosted CI is green");
    let commits = w.git("rev-list -2 HEAD");
    assert_has(&w.out.read("asked"), &commits.lines().collect::<Vec<_>>());
}

#[test]
fn red_ci_stops_further_landings() {
    let w = watched(r#"test -e "$OUT/rerun""#);
    w.work("--push").exits(3).says("hosted CI is red");
    assert_eq!(remote_log(&w), "Job 1\nfiles\n");
    assert_has(&w.closeout(), &["Hosted CI is red"]);
    w.out.write("rerun", "");
    w.lanework("resume").exits(0);
    assert_eq!(remote_log(&w), "Job 2\nJob 1\nfiles\n");
}
