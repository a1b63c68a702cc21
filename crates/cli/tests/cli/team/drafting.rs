//! `--draft`.

use lanework_testkit::{World, assert_has, json};

use super::*;

const SECOND: &str = "plans/feat-csv-2-session-spec.md";

/// Its planner's name for the spec is taken.
fn drafter() -> World {
    let roles = r#"planner() { sed "s/TURN/$(turn)/" "$OUT/draft" > "$LANEWORK_RESULT"; }
        scope() { if [ $(turn) = 1 ]; then result '{"questions": ["Which separator?"]}'; else result '{"questions": []}'; fi; }"#;
    let w = project(&["FEAT-1: Mine"], roles);
    let step = |id, kind, after: &[&str], skills: &[&str]| {
        json!({"id": id, "kind": kind, "title": format!("Do\n{id}"), "criteria": ["It\nworks"], "after": after, "skills": skills,
            "description": "Like so:\n\n```sh\n# a comment\n```\n\n### FEAT-9: No task\n\n```\nnever closed"})
    };
    let steps = [
        step("stubs", "FEAT", &[], &["hyperwork-api-scaffold"]),
        step("docs", "DOC", &["rows"], &[]),
        step("rows", "FEAT", &["stubs"], &[]),
    ];
    let draft = json!({"slug": "csv", "title": "Draft TURN", "goal": "Export", "context": "", "non_goals": [],
        "source_issues": ["acme/app#4"], "steps": steps, "metrics": ["Fast"], "deferred": ["A BOM"]});
    w.out.write("draft", draft.to_string());
    w
}

#[test]
fn an_unattended_draft_overwrites_nothing_and_can_be_built() {
    let w = drafter();
    let mine = w.project.read(SPEC);
    let drafted = w.lanework("team --draft Export --agent exec:stub --unattended").exits(0);
    drafted.says(&format!("lanework team {SECOND}")).says("3 tasks");
    assert_eq!((w.project.read(SPEC), w.calls().len()), (mine, 1));
    assert_has(&w.project.read(SECOND), &["\n# a comment\n", "acme/app#4"]);
    w.lanework("team --agent exec:stub --unattended").arg(SECOND).exits(0);
    assert_eq!(w.landed_on("feat-csv-2"), ["FEAT-csv-2-01", "FEAT-csv-2-02", "DOC-csv-2-01"]);
    assert_eq!(w.roles("FEAT-csv-2-01"), ["senior", "reviewer"]);
}

#[test]
fn an_attended_draft_interviews_and_is_refined_twice_at_most() {
    let w = drafter();
    w.lanework("team --draft Export --agent exec:stub").exits(3).says("Which separator?");
    answer(&w, "Semicolons", 3).says("Keep it, or have it refined?");
    assert_has(&prompts(&w, "planner")[0], &["Which separator?", "Semicolons"]);
    for code in [3, 0] {
        answer(&w, "refine", 3);
        answer(&w, "Shorter", code);
    }
    assert_has(&prompts(&w, "planner")[2], &["Draft 2", "Shorter"]);
    assert!(w.project.read(SECOND).starts_with("# Draft 3\n"));
    assert_eq!(w.project.sub("plans").names().len(), 2);
}
