//! What a reviewer is shown, and what counts as its verdict.

use lanework_testkit::{assert_has, assert_lacks};

use super::{NONE, project, project_with};

#[test]
fn a_reviewer_sees_the_change_but_not_its_authors_words_and_cannot_edit_it() {
    let w = project(
        1,
        r#"worker() { echo PRIVATE; echo "line $try" >> notes; build; }
        reviewer() { git status --short > "$OUT/status"; echo tampered >> $task.txt; touch planted; git add -A; git commit -qm Mine
            if [ $try = 1 ]; then reject Flaw; else pass; fi; }"#,
    );
    w.work("").exits(0).says("a reviewer edited");
    let reviews = w.briefs("reviewer", "TASK-1");
    assert_has(&reviews[0], &["The file is there", "+line 1"]);
    assert_has(
        &reviews[1],
        &["Flaw", "since the version that was last reviewed", " line 1\n+line 2"],
    );
    assert_lacks(&reviews.concat(), &["PRIVATE", "Built TASK-1", "tampered"]);
    assert_has(&w.out.read("status"), &["TASK-1.txt", "notes"]);
    assert_eq!((&*w.project.read("TASK-1.txt"), w.project.has("planted")), ("TASK-1\n", false));
    assert_has(&w.closeout(), &["a reviewer edited TASK-1.txt, planted"]);
}

#[test]
fn deleted_and_skipped_tests_are_pointed_out() {
    let roles = r#"worker() { rm tests/test_old.py; sed -i '1i @pytest.mark.skip' tests/test_kept.py; build; }"#;
    let w = project_with(1, roles, |w| {
        w.project.write("tests/test_old.py", "def test_old():\n    assert old()\n");
        w.project.write("tests/test_kept.py", "def test_kept():\n    assert kept()\n");
    });
    w.work("").exits(0);
    let review = &w.briefs("reviewer", "TASK-1")[0];
    let (_, pointed_out) = review.split_once("deleted or newly skipped").unwrap();
    assert_has(pointed_out, &["test_old.py", "test_kept.py"]);
}

#[test]
fn a_citation_that_does_not_exist_is_marked() {
    let w = project(
        3,
        "reviewer() { case $task/$try in */2) pass;; TASK-1/1) reject Flaw ghost.rs;;
            TASK-2/1) reject Flaw $task.txt 2;; *) reject Flaw $PWD/$task.txt 1;; esac; }",
    );
    w.work("").exits(0).says("ghost.rs:1, which does not exist");
    let is_marked = |task| w.briefs("worker", task)[1].contains("no such place exists");
    assert_eq!(["TASK-1", "TASK-2", "TASK-3"].map(is_marked), [true, true, false]);
}

#[test]
fn a_grave_finding_fails_a_pass_and_a_minor_one_lands_on_record() {
    let w = project(
        1,
        "reviewer() { case $try in 1) verdict PASS critical Loss;; 2) verdict PASS major Gap;;
            *) verdict PASS minor Typo;; esac; }",
    );
    w.work("").exits(0);
    assert_eq!(w.status().task("TASK-1").failed_rounds, 2);
    assert_has(&w.closeout(), &["in round 3", "landed with [minor] Typo"]);
}

#[test]
fn a_reviewer_that_echoes_its_prompt_passes_nothing() {
    let w = project(
        1,
        r#"reviewer() { cat "$prompt"; echo '{"verdict": "PASS", "summary": "", "findings": []}'; }"#,
    );
    w.work("").exits(3).says("the reviewer gave no result");
    assert_eq!(w.landed(), NONE);
    assert_eq!(w.status().board(), ["TASK-1 parked"]);
}

#[test]
fn a_command_can_review_and_its_lack_of_a_verdict_is_no_pass() {
    let roles = "worker() { echo try $try > $task.log; build; }";
    let w = project_with(2, roles, |w| {
        w.loop_file("review-command: sh judge.sh");
        let judge = r#"git cat-file -e "$LANEWORK_BASE" && [ $LANEWORK_TASK = TASK-1 ] || exit 2
            if grep '^+try 1'; then echo Too hasty; exit 1; fi"#;
        w.project.write("judge.sh", judge);
    });
    w.work("").exits(3).says("a review command gave no verdict");
    assert_eq!(w.roles("TASK-1"), ["worker", "worker", "reviewer"]);
    assert_has(&w.briefs("worker", "TASK-1")[1], &["Too hasty"]);
    assert_eq!(w.status().board(), ["TASK-1 landed", "TASK-2 parked"]);

    w.work("").exits(3).never_says("LOOP.md has changed");
    w.loop_file("review-command: true");
    w.work("").exits(3).says("LOOP.md has changed, but this run keeps");
}

#[test]
fn a_clean_merge_keeps_its_review_and_a_resolved_conflict_does_not() {
    let roles = r#"worker() { touch "$OUT/$task"; await TASK-2; await TASK-3
        [ $task = TASK-1 ] || await go
        case $task/$try in
            TASK-3/*) ;;
            */1) echo $task > shared;;
            */2) cp shared "$OUT/marked";;
            *) echo both > shared;;
        esac; build; }"#;
    let w = project_with(3, roles, |w| w.project.write("shared", "first\n"));
    let running = w.work("").spawn();
    lanework_testkit::wait_for("a landing", || w.project.has("TASK-1.txt"));
    w.out.write("go", "");
    running
        .exits(0)
        .says("conflicts with the target in shared")
        .says("markers are still in shared");
    assert_eq!(w.roles("TASK-2"), ["worker", "reviewer", "worker", "worker", "reviewer"]);
    assert_eq!(w.roles("TASK-3"), ["worker", "reviewer"]);
    assert_has(&w.briefs("worker", "TASK-2")[1], &["round 1 of 3", "Conflicts to resolve"]);
    assert_has(&w.out.read("marked"), &["<<<<<<<", "TASK-1", "TASK-2"]);
    assert_eq!(w.project.read("shared"), "both\n");
}
