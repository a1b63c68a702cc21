//! Landing in the user's repository: their edits, their commits, their hooks.

use lanework_testkit::{World, assert_has};

use super::{NONE, assert_clean, gated, install, project, refs};

#[test]
fn edits_that_are_not_in_the_way_stay_as_they_are() {
    let w = project(1, "");
    w.shell("echo staged > new; git add new; echo mine >> data/brief.md; touch loose").exits(0);
    let before = w.git("status --porcelain");
    w.work("").exits(0);
    assert_eq!((w.landed().len(), w.git("status --porcelain")), (1, before));
}

/// The landing waits on a branch while `obstruct` holds, and is made after `clear`.
#[track_caller]
fn waits(obstruct: &str, named: &str, clear: &str) {
    let w = project(1, "worker() { echo theirs >> data/brief.md; build; git add -f $task.txt; }");
    w.shell(obstruct).exits(0);
    let mine = |w: &World| {
        (w.project.sub("data").files(), w.git("status --porcelain --ignored -- . :!codex"))
    };
    let before = mine(&w);
    let ran = w.work("").exits(3);
    let held = format!("lanework/{}", w.status().run);
    ran.says(named).says(&held);
    assert_eq!((mine(&w), w.landed().len(), w.landed_on(&held).len()), (before, 0, 1));
    w.lanework("gc").exits(0).says("is not done");
    w.git("gc -q --prune=now");
    w.lanework("resume").exits(3);
    w.shell(clear).exits(0);
    w.lanework("resume").exits(0);
    assert_eq!((w.landed().len(), w.calls().len(), refs(&w)), (1, 2, String::new()));
    assert_clean(&w);
}

#[test]
fn an_edit_in_the_way_holds_the_landing() {
    waits("echo mine > data/brief.md", "data/brief.md", "git checkout data");
}

#[test]
fn an_untracked_file_in_the_way_holds_the_landing() {
    waits("echo mine > TASK-1.txt", "TASK-1.txt", "grep mine TASK-1.txt && rm TASK-1.txt");
}

#[test]
fn an_ignored_file_in_the_way_holds_the_landing() {
    waits(
        "echo mine > TASK-1.txt; echo TASK-1.txt > .git/info/exclude",
        "TASK-1.txt",
        "grep mine TASK-1.txt && rm TASK-1.txt",
    );
}

#[test]
fn a_merge_in_progress_holds_the_landing() {
    waits(
        "git switch -qc side && touch side && git add . && git commit -qm side &&
         git switch -q main && git merge -q --no-ff --no-commit side",
        "merge",
        "git commit -qm merged",
    );
}

#[test]
fn a_commit_made_during_the_gate_stays_and_is_gated_with_the_task() {
    let gate = r#"[ $stage != landing ] || { touch "$OUT/gating"; await go; ls > "$OUT/gated"; }"#;
    let w = gated(1, "", gate);
    let running = w.work("").spawn();
    w.wait_for_file("gating");
    w.project.write("foreign", "");
    w.commit_all();
    w.out.write("go", "");
    running.exits(0).says("the target has moved");
    assert_eq!(w.git("log --format=%s"), "Job 1\nfiles\nfiles\n");
    assert_has(&w.out.read("gated"), &["foreign", "TASK-1.txt"]);
    assert_eq!(w.calls().len(), 2);
}

#[test]
fn commit_hooks_run_and_a_refusal_goes_back_to_the_builder() {
    let w = project(1, "worker() { if [ $try = 1 ]; then touch debug; else rm debug; fi; build; }");
    let refuses =
        "! git diff --cached --name-only | grep -q debug || { echo No debug files; exit 1; }";
    install(&w, ".git/hooks/pre-commit", refuses);
    install(&w, ".git/hooks/commit-msg", r#"echo 'Change-Id: I1' >> "$1""#);
    w.work("").exits(0);
    assert_has(&w.briefs("worker", "TASK-1")[1], &["commit hook refused", "No debug files"]);
    assert_has(&w.git("log -1"), &["Change-Id: I1"]);
    assert_eq!(w.landed(), ["TASK-1"]);
}

#[test]
fn signing_that_would_fail_is_found_before_any_spend() {
    let w = project(1, "");
    w.shell("git config commit.gpgSign true; git config gpg.program false").exits(0);
    w.work("").exits(1).says("sign");
    assert_eq!(w.called(), NONE);
}

#[test]
fn a_held_landing_that_the_user_merges_counts_as_landed() {
    for how in ["--ff-only", "--no-ff"] {
        let w = project(1, "");
        w.project.write("TASK-1.txt", "mine");
        w.work("").exits(3);
        w.shell(&format!("rm TASK-1.txt; git merge -q {how} lanework/{}", w.status().run)).exits(0);
        w.lanework("resume").exits(0).says("1 task landed");
        assert_eq!((w.landed().len(), w.calls().len(), refs(&w)), (1, 2, String::new()));
    }
}

#[test]
fn a_run_keeps_its_target_when_the_user_moves_on() {
    let w = project(1, "worker() { [ $n != 1 ] || hang; build; }");
    let running = w.work("").spawn();
    w.wait_for_hang();
    w.lanework("stop").exits(0);
    running.exits(3).says("1 unfinished");
    w.git("switch -qc other");
    w.lanework("resume --into other").exits(1).says("land on main");
    w.work("").exits(0).says("target: main");
    assert_eq!((w.landed_on("main").len(), w.landed().len()), (1, 0));
    assert_clean(&w);
}

#[test]
fn a_project_with_a_codex_folder_of_its_own_can_add_to_it() {
    let w = project(1, "worker() { touch codex/new.rs; build; }");
    w.project.write("codex/old.rs", "");
    w.commit_all();
    w.work("").exits(0);
    assert_eq!(w.git("ls-files codex"), "codex/new.rs\ncodex/old.rs\n");
    assert_clean(&w);
}
