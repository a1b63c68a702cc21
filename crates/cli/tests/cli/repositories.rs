//! Repositories that are not an ordinary checkout of a branch.

use lanework_testkit::{Invocation, World, assert_has, assert_lacks};

/// A board of one task, a spec, and a workflow whose two branches work in private copies.
fn project() -> World {
    let w = crate::world();
    w.board(1);
    w.spec("plans/feat-csv-session-spec.md", &["FEAT-csv-01: Export"]);
    w.workflow(
        "steps: [{ id: both, parallel: [{ id: a, run: touch a }, { id: b, run: touch b }] }]",
    );
    w.crew("");
    w
}

fn review(w: &World, flags: &str) -> Invocation {
    w.lanework("review --agent exec:stub").words(flags)
}

fn last_prompt(w: &World) -> String {
    w.calls().pop().unwrap().prompt
}

#[track_caller]
fn assert_copies_are_merged(w: &World) {
    w.start("").exits(0);
    assert!(w.project.has("a") && w.project.has("b"));
}

#[test]
fn an_unborn_branch_can_be_worked_in_and_reviewed_and_tasks_land_beside_it() {
    let w = project();
    w.git("init -qb main");
    assert_copies_are_merged(&w);
    review(&w, "").exits(0);
    assert_has(&last_prompt(&w), &["+Plan a small library."]);
    assert_eq!(w.git("for-each-ref"), "");

    w.commit_all();
    w.git("checkout -q --orphan new");
    w.work("--into main").exits(0);
    assert_eq!(w.landed_on("main"), ["TASK-1"]);
}

#[test]
fn a_detached_head_is_left_where_it_is() {
    let w = project();
    w.commit_all();
    w.git("checkout -q --detach");
    assert_copies_are_merged(&w);
    review(&w, "").exits(0);
    w.lanework("team plans/feat-csv-session-spec.md --agent exec:stub --unattended").exits(0);
    assert_eq!(w.landed_on("feat-csv"), ["FEAT-csv-01"]);
    assert_eq!(w.git("branch --show-current"), "");
    assert_eq!(w.git("rev-parse HEAD"), w.git("rev-parse main"));
}

#[test]
fn a_shallow_clone_is_worked_and_a_review_asks_for_the_history_that_it_needs() {
    let w = project();
    w.commit_all();
    w.shell(
        r#"add() { echo "$1" > "$1" && git add . && git commit -qm "$1"; }
        git switch -qc side && add ours && git switch -q main && add theirs && cd .. &&
        mv project origin && git clone -q --depth 1 --no-single-branch -b side "file://$PWD/origin" project"#,
    )
    .exits(0);
    review(&w, "--base origin/main").exits(0).says("too shallow").says("--unshallow");
    review(&w, "--base HEAD~1").exits(2).says("shallow clone").says("--unshallow");
    assert_copies_are_merged(&w);
    w.work("").exits(0);
    assert_eq!(w.landed(), ["TASK-1"]);

    w.git("fetch -q --unshallow");
    review(&w, "--base origin/main").exits(0).never_says("shallow");
    assert_has(&last_prompt(&w), &["+ours"]);
    assert_lacks(&last_prompt(&w), &["-theirs"]);
}
