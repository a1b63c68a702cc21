//! From a spec to commits on its branch.

use lanework_testkit::{World, assert_has, assert_lacks};

use super::*;

#[test]
fn a_spec_is_built_in_order_on_its_branch_with_its_skills() {
    let tasks = [
        "STEP-x-07: Stub it\n\n> skills: hyperwork-api-scaffold",
        "FEAT-x-09: Fill it\n\n> skills: hyperwork-tdd, house-style",
        "DOC-x-01: Describe it",
    ];
    let w = project(
        &tasks,
        "worker() { ls > \"$OUT/$task\"; build; case $task in DOC*) report complete '\"true\"';; esac; }",
    );
    w.project.write("data/brief.md", "My own edit\n");
    team(&w, "").exits(0).says("passed all five checks, with 3 tasks");
    assert_eq!(w.landed_on(BRANCH), [ONE, TWO, DOC]);
    assert_eq!(w.git("status -sb"), "## main\n M data/brief.md\n");
    assert_eq!(w.landed(), NONE);
    assert_has(&w.out.read(DOC), &[ONE, TWO]);
    assert_eq!(w.roles(ONE), ["senior", "reviewer"]);
    assert_eq!(w.roles(DOC), ["worker"]);
    assert_has(&w.briefs("senior", ONE)[0], &["This task is a scaffold", "Reports can be saved"]);
    let brief = &w.briefs("worker", TWO)[0];
    assert_has(brief, &["Take the criteria one at a time", "house-style", "It works"]);
    assert_lacks(brief, &["This task is a scaffold", "Prior Review Failures"]);
    assert_eq!(w.gates().last().unwrap(), "final");
}

#[test]
fn an_old_prd_is_routed_by_role_hints_and_built_on_the_current_branch() {
    let w = project(&[], "");
    w.spec("plans/feat-csv-prd.md", &["FEAT-csv-01: Scaffold the API", "DOC-csv-01: Describe it"]);
    w.shell("rm plans/*session-spec.md; git switch -qc feat-csv").exits(0);
    let from_below = w.lanework("team ../plans/feat-csv-prd.md --agent exec:stub --unattended");
    from_below.cwd(w.project.path("data")).exits(0);
    assert_eq!(w.landed(), [ONE, DOC]);
    assert_eq!(w.git("status -sb"), "## feat-csv\n");
    assert_has(&w.briefs("senior", ONE)[0], &["This task is a scaffold"]);
    assert_has(&w.briefs("worker", DOC)[0], &["Describe what the code does now"]);
    assert_eq!(w.project.json(STATE)["metadata"]["prd_path"], "plans/feat-csv-prd.md");
    assert_eq!(entry(&w, DOC)["role_hint"], "hyperteam-techwriter");
}

#[test]
fn the_branch_is_made_from_origins_and_a_guarded_doc_gets_a_security_review() {
    let w = project(&["DOC-1: Set rules"], "worker() { echo Rules > CLAUDE.md; build; }");
    commit_on_branch(&w, "theirs");
    w.shell("git clone -q --bare . ../remote && git remote add origin ../remote && git fetch -q && git branch -qD feat-csv").exits(0);
    team(&w, "").exits(0);
    assert_eq!(w.git("log --format=%s feat-csv"), "Set rules\ntheirs\nfiles\n");
    assert_eq!(w.roles(DOC), ["worker", "security"]);
}

#[test]
fn the_gate_is_the_flags_then_loop_mds_then_claude_mds() {
    let w = project(&["FEAT-1: Write"], "");
    w.project.write("CLAUDE.md", "# Rules\n\nVerification command: `make verify`\n");
    team(&w, "--dry-run --gate mine").exits(0).says("mine").never_says("gate.sh");
    team(&w, "--dry-run").exits(0).says("sh gate.sh");
    w.git("rm -q LOOP.md");
    team(&w, "--dry-run").exits(0).says("make verify");
    w.project.write("CLAUDE.md", "# Rules\n");
    team(&w, "").exits(1).says("there is no gate").says("--gate");
    assert_eq!(w.called(), NONE);
}

/// The first task fails review until the branch has the file `mended`.
fn parked() -> World {
    let roles = "reviewer() { if [ $task = FEAT-csv-01 -a ! -e mended ]; then reject Flaw$try; else pass; fi; }";
    let w = project(&["FEAT-1: Write", "FEAT-2: Flag"], roles);
    team(&w, "").exits(3).says("retry, skip, abort");
    w
}

#[test]
fn a_third_failure_can_be_retried_on_the_users_own_fix() {
    let w = parked();
    assert_has(&w.briefs("escalation", ONE)[0], &["## Prior Review Failures", "Flaw1", "Flaw2"]);
    let task = entry(&w, ONE);
    assert!(task["status"] == "blocked" && task["review_fail_count"] == 3, "{task:#}");
    assert_has(&w.project.read(PROGRESS), &["Reviewer: FEAT-csv-01 FAIL", "Flaw3"]);
    commit_on_branch(&w, "mended");
    answer(&w, "retry", 0);
    assert_eq!(w.landed_on(BRANCH), [ONE, TWO]);
    assert_eq!(entry(&w, ONE)["status"], "validated");
}

#[test]
fn a_third_failure_can_abort_the_run_or_be_skipped() {
    let w = parked();
    answer(&w, "abort", 1);
    assert_eq!(prompts(&w, "auditor"), NONE);
    w.lanework("resume").exits(3);
    answer(&w, "skip", 0).says("Skipped: FEAT-csv-01");
    assert_eq!(w.landed_on(BRANCH), [TWO]);
    assert_has(&prompts(&w, "auditor")[0], &["skip these tasks", "absence: FEAT-csv-01"]);
    assert_eq!(entry(&w, TWO)["blocked_by"], lanework_testkit::json!([]));
}

#[test]
fn a_builder_without_its_scaffold_asks() {
    let roles = r#"worker() { if [ $try = 1 ]; then report blocked null '' '"question": "Where is the scaffold?"'; else build; fi; }"#;
    let w = project(&["FEAT-1: Write"], roles);
    team(&w, "").exits(3).says("Where is the scaffold?");
    answer(&w, "Write it yourself", 0);
    assert_has(&w.briefs("worker", ONE)[1], &["Write it yourself"]);
}

#[test]
fn init_gives_a_workflow_that_runs_as_edited() {
    let w = project(&["FEAT-1: Write"], "");
    w.lanework("init team mine").exits(0);
    w.project.edit("mine/prompts/audit.md", "Audit a branch", "Inspect a branch");
    w.lanework("run mine/workflow.yaml --agent exec:stub --unattended --set")
        .arg(format!("spec={SPEC}"))
        .exits(0);
    assert_has(&prompts(&w, "auditor")[0], &["Inspect a branch"]);
    assert!(w.project.has("mine/draft.yaml"));
}
