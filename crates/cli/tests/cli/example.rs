//! The shipped example, rehearsed as its README says.

use crate::{EXAMPLE, EXAMPLE_STEPS, run_count, world};

#[test]
fn it_rehearses_with_no_agent_and_says_so() {
    let w = world();
    w.example(EXAMPLE);
    let shipped = w.project.files();
    let ran = w.lanework("hank.json data --rehearse rehearsal.yaml").exits(0);
    let status = w.status();
    ran.says("[rehearsed]").says("Cost (rehearsed)").says("$0.43 of $10.00");
    ran.says(&format!("Workspace: {}", status.workspace)).says("Rehearsal done.");
    assert_eq!((status.rehearsed, status.cost_usd), (true, 0.43));
    assert_eq!(status.events().completed(), EXAMPLE_STEPS);
    for (round, finding) in ["## critical", "## major", "No findings"].into_iter().enumerate() {
        let kept = status.workspace.read(&format!("notes/review-notes-{round}.md"));
        let archived = format!("rigArchive/blind-reviews-{round}/update-{round}/review-notes.md");
        assert!(kept.starts_with(finding), "{kept}");
        assert_eq!(status.directory.read(&archived), kept);
    }
    assert!(status.workspace.read("plan.md").contains("5. Save through"));
    assert!(!status.workspace.has("review-notes.md"));
    assert_eq!(w.checkpoints("show HEAD:plan.md").stdout, status.workspace.read("plan.md"));
    for look in ["status", "cost", "logs", "runs"] {
        w.lanework(look).exits(0).says("rehearsed");
    }
    assert_eq!(w.project.files(), shipped);
}

#[test]
fn continuing_across_models_is_refused_before_any_run() {
    let w = world();
    w.example(EXAMPLE);
    w.lanework("check hank.json").exits(0).says("GOOD TO RUN!");
    for line in [
        "check broken-mixed-models.json",
        "broken-mixed-models.json data --rehearse rehearsal.yaml",
    ] {
        let refused = w.lanework(line).exits(1);
        refused.says("broken-mixed-models.json:3").says("fix: ");
        refused.says("Loop 2 (blind-reviews) > Codon 2 (update)");
    }
    assert_eq!(run_count(&w), 0);
}

#[test]
fn a_failing_rig_is_mended_and_nothing_finished_runs_again() {
    let w = world();
    w.example(EXAMPLE);
    let line = "broken-failing-rig.json data --rehearse rehearsal.yaml";
    w.lanework(line).exits(1).says("update#0 failed").says("notes/latest.md");
    let failed = w.status();
    assert_eq!((&*failed.state, failed.cost_usd), ("failed", 0.18));
    assert_eq!(failed.outline(), ["plan done", "review#0 done", "update#0 failed"]);

    w.project.edit("broken-failing-rig.json", "\"cp review", "\"mkdir -p notes && cp review");
    w.lanework(line).exits(0).says("the workflow has changed");
    let mended = w.status();
    assert_eq!((&mended.run, mended.cost_usd), (&failed.run, 0.43));
    assert_eq!(mended.events().field("codon.started", "codonId"), EXAMPLE_STEPS);
}
