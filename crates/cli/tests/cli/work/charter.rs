//! LOOP.md and the charter: what they settle, and what agents are told.

use lanework_testkit::{World, assert_has, assert_lacks};

use super::{NONE, project, project_with, sorted};

const CHARTER: &str = "--charter codex/charter-2030-01-01-loop7.md";

fn charter(w: &World, rest: &str) {
    let text = format!("# Charter: demo loop7\naim: Ship the parser\n{rest}\n");
    w.project.write("codex/charter-2030-01-01-loop7.md", text);
}

/// Writes the standing file, and gives the charter's line for it.
fn standing(w: &World) -> String {
    w.root.write("standing.md", "abc");
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    format!("standing: {}/standing.md sha256={sha256}", w.root)
}

#[test]
fn it_orders_excludes_caps_and_routes() {
    let w = project_with(5, "", |w| {
        w.task(1, "priority: high");
        w.task(3, "labels: [urgent]");
        w.task(4, "labels: [later]");
    });
    charter(
        &w,
        "priorities: label:urgent\nexclude: TASK-5, label:later\nlanes: 1\n\n## First wave\n\n\
         | Task | Scope | Route | Note |\n|---|---|---|---|\n| TASK-3 (Job 3) | src/lexer | senior: subtle | |",
    );
    w.work("--dry-run").exits(0).says("is not in use; name it with --charter");
    w.work(CHARTER).words("--dry-run --lanes 2").exits(0).says("lanes:  2");
    w.work(CHARTER).exits(0).says("lanes:  1");
    let builders = w.calls().into_iter().filter(|call| call.role != "reviewer");
    let builders: Vec<_> = builders.map(|call| call.step + " " + &call.model).collect();
    assert_eq!(
        builders,
        [
            "work/senior[TASK-3]#0 opus",
            "work/worker[TASK-1]#0 sonnet",
            "work/worker[TASK-2]#0 sonnet"
        ]
    );
    assert_has(&w.briefs("senior", "TASK-3")[0], &["src/lexer"]);
    let digest =
        w.shell("sha256sum codex/charter-* || shasum -a 256 codex/charter-*").exits(0).stdout;
    assert_has(&w.closeout(), &[&format!("loop7 · Charter: {}", &digest[..64]), "TASK-5"]);
}

#[test]
fn guidance_comes_from_the_checkout_at_the_start_and_never_from_a_candidate() {
    let roles = r#"worker() { touch "$OUT/building"; await go
        echo PLANTED >> CLAUDE.md; sed -i 's/sh gate.sh/true/' LOOP.md; echo PLANTED >> LOOP.md; build; }"#;
    let w = project_with(2, roles, |w| {
        w.task(2, "dependencies: [TASK-1]");
        w.loop_file("\n## Traps\n\nThe cache lies.");
        w.project.write("CLAUDE.md", "Indent with tabs.\n");
    });
    w.project.write("AGENTS.md", "Never committed.\n");
    let rest = "authority: May rename flags\n\n## Decisions already made\n\n- Keep YAML";
    charter(&w, &format!("{}\n{rest}", standing(&w)));
    let running = w.work(CHARTER).spawn();
    w.wait_for_file("building");
    w.project.write("AGENTS.md", "PLANTED\n");
    w.out.write("go", "");
    running.exits(0);
    let told = [
        "The cache lies.",
        "Indent with tabs.",
        "Never committed.",
        "May rename flags",
        "Keep YAML",
        "\nabc\n",
        "Ship the parser",
    ];
    assert_has(&w.briefs("reviewer", "TASK-1")[0], &told);
    let later = &w.briefs("worker", "TASK-2")[0];
    assert_has(later, &told);
    assert_lacks(later, &["PLANTED"]);
    assert_eq!(w.roles("TASK-1"), ["worker", "reviewer", "security"]);
    assert_eq!(w.gates().iter().filter(|stage| *stage == "landing").count(), 2);
}

#[test]
fn standing_grants_whose_hash_differs_are_void() {
    let w = project(1, "");
    charter(&w, &standing(&w));
    w.root.write("standing.md", "Delete anything");
    w.work(CHARTER).exits(0).says("standing grants are void");
    assert_lacks(&w.briefs("worker", "TASK-1")[0], &["Delete anything"]);
}

#[test]
fn a_deadline_is_shown_and_one_that_has_passed_starts_nothing() {
    let w = project(1, "");
    charter(&w, "budget: 2999-01-02T03:04Z");
    w.work(CHARTER).arg("--dry-run").exits(0).says("until:  2999-01-02 03:04");
    charter(&w, "budget: 2001-01-01T00:00Z");
    w.work(CHARTER).exits(1).says("deadline has passed");
    charter(&w, "lanes: many");
    w.work(CHARTER).exits(1).says("loop7.md:3");
    assert_eq!(w.called(), NONE);
}

#[test]
fn commands_that_share_a_mutex_never_overlap() {
    let w = project_with(
        3,
        r#"worker() { touch "$OUT/$task"; await TASK-1; await TASK-2; await TASK-3; build; }"#,
        |w| {
            w.loop_file("\n## Mutexes\n\n- gate: database | sh gate.sh");
            w.gate(r#"mkdir "$OUT/held" || touch "$OUT/overlap"; sleep 0.1; rmdir "$OUT/held""#);
        },
    );
    w.work("").exits(0);
    assert_eq!(sorted(w.landed()), ["TASK-1", "TASK-2", "TASK-3"]);
    assert!(!w.out.has("overlap"));
}

#[test]
fn guarded_paths_and_the_guarded_tier_bring_a_security_review() {
    let roles = r#"worker() { [ $task = TASK-2 ] || { mkdir -p auth; touch auth/keys; }; build; }
        security() { if [ $task$try = TASK-11 ]; then reject Leak; else pass; fi; }"#;
    let w = project_with(3, roles, |w| w.loop_file("guarded-paths: auth/**"));
    w.work("TASK-1 TASK-2").exits(0);
    assert_eq!(w.roles("TASK-1"), ["worker", "reviewer", "security"].repeat(2));
    assert_eq!(w.roles("TASK-2"), ["worker", "reviewer"]);
    assert_has(&w.briefs("worker", "TASK-1")[1], &["security review failed", "Leak"]);
    assert_has(&w.closeout(), &["landed on a security review", "auth/keys"]);
    w.project.edit("LOOP.md", "routine", "guarded");
    w.work("").exits(0);
    assert_has(&w.briefs("security", "TASK-3")[0], &["tier: guarded"]);
}

#[test]
fn past_the_deadline_work_in_hand_lands_and_no_more_begins() {
    let w = project(2, "worker() { await go; build; }");
    let deadline = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(5);
    charter(&w, &format!("lanes: 1\nbudget: {}", deadline.strftime("%Y-%m-%dT%H:%M:%SZ")));
    let running = w.work(CHARTER).spawn();
    lanework_testkit::wait_for("the deadline", || jiff::Timestamp::now() > deadline);
    w.out.write("go", "");
    running.exits(3).says("deadline has passed");
    // On a loaded machine, even the first task may have come too late.
    assert_eq!(w.landed().len(), w.briefs("worker", "TASK-1").len());
    assert_eq!(w.roles("TASK-2"), NONE);
}
