//! A plan, round by round.

use lanework_testkit::{World, json};
use lanework_views::Plan;

use super::{each, flow, view};

fn planned(prepare: impl FnOnce(&World)) -> Plan {
    let w = crate::world();
    let arbiter = "arbiter() { case $step in *0) objects;; *) clean;; esac; }";
    w.stub(&format!("{}\n{arbiter}\n$role", include_str!("../../plan_crew.sh")));
    prepare(&w);
    w.lanework("plan Cache --name cache --agent exec:stub --unattended").exits(0);
    let mut plans = view(&w).plans().unwrap().plans.items;
    assert_eq!(each(&plans, "path"), json!(["tasks/cache/plan.md"]));
    assert_eq!(plans[0].text.source, "By planner#0\nBy reviser#0\n");
    plans.remove(0)
}

#[test]
fn each_round_has_its_verdict_its_rulings_and_the_change_that_it_made() {
    let rounds = planned(|_| {}).rounds.items;
    assert_eq!(each(&rounds, "label"), json!(["Draft", "Round 1", "Round 2"]));
    assert_eq!(each(&rounds, "clean"), json!([false, false, true]));
    assert_eq!(each(each(&rounds, "diff"), "added"), json!([1, 1, 0]));
    assert_eq!(rounds[0].text.as_ref().unwrap().source, "By planner#0\n");
    let rulings = each(&rounds[1].issues.items, "disposition");
    assert_eq!(each(&rulings, "accepted"), json!([true, true, false]));
    assert_eq!(rulings[2]["reason"]["source"], "They are hashed");
}

#[test]
fn a_plan_that_git_ignores_is_shown_as_it_is_now_with_its_reviews() {
    let plan = planned(|w| {
        w.project.write(".gitignore", "tasks/\n");
        w.commit_all();
    });
    assert!(plan.note.unwrap().contains("no history"));
    assert_eq!(each(plan.rounds.items, "label"), json!(["Round 1", "Round 2"]));
}

#[test]
fn any_step_that_edits_a_plan_makes_a_round() {
    let w = flow(
        "steps: [{ id: a, run: echo 1 > plan.md }, { id: b, run: echo 2 > other.md }, { id: c, run: echo 3 >> plan.md }]",
        "",
    );
    w.start("").exits(0);
    let plan = view(&w).plans().unwrap().plans.items.remove(0);
    assert_eq!(
        (&*plan.text.source, each(plan.rounds.items, "label")),
        ("1\n3\n", json!(["Draft", "Revision"]))
    );
}
