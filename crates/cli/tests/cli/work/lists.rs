//! A `tasks` step over a list, and `plan --implement`.

use lanework_testkit::{World, assert_has, json};

use super::{NONE, sorted};
use crate::{run_count, world};

fn listed(from: &str, roles: &str) -> World {
    let w = world();
    w.workflow(&format!(
        "steps:
          - {{ id: work, tasks: {{ gate: 'true', from: {from} }} }}
          - {{ id: note, write: landed, text: \"{{{{ steps.work.landed | map(attribute='id') | join(' ') }}}}\" }}"
    ));
    w.crew(roles);
    w.commit_all();
    w
}

#[test]
fn a_list_is_worked_in_order_and_tickets_that_share_a_file_never_run_together() {
    let w = listed(
        "[{ id: c, title: C, brief: Third, after: [b] }, { id: a, title: A, brief: First, files: [src] },
            { id: b, title: B, brief: Second, files: [src/x] }]",
        r#"worker() { ls > "$OUT/saw-$task"; build; }"#,
    );
    w.start("").exits(0);
    assert_eq!(w.project.read("landed"), w.landed().join(" "));
    assert_eq!(sorted(w.landed()), ["a", "b", "c"]);
    assert_has(&w.out.read("saw-c"), &["b.txt"]);
    assert!(w.out.read("saw-a").contains("b.txt") || w.out.read("saw-b").contains("a.txt"));
}

#[test]
fn a_list_that_cannot_be_worked_is_refused_before_any_spend() {
    let ticket = |id, after| format!("{{ id: '{id}', title: T, brief: B, after: [{after}] }}");
    for (tickets, fault) in [
        ([ticket("a", "b"), ticket("b", "a")], "cycle"),
        ([ticket("a", ""), ticket("b", "ghost")], "ghost"),
        ([ticket("a", ""), ticket("a", "")], "twice"),
        ([ticket("a", ""), ticket("b c", "")], "one word"),
    ] {
        let w = listed(&format!("[{}]", tickets.join(", ")), "");
        w.start("").exits(1).says(fault);
        assert_eq!(w.called(), NONE);
    }
}

#[test]
fn a_prompt_is_given_exactly_the_fields_that_the_loader_allows() {
    let w = world();
    let step = json!({"id": "work", "tasks": {"from": [{"id": "a", "title": "A", "brief": "B"}], "gate": "true",
        "worker": {"agent": "FIELDS {{ task | list | join(' ') }}"}}});
    w.workflow(&json!({ "steps": [step] }).to_string());
    w.crew("");
    w.commit_all();
    w.start("").exits(0);
    let prompt = &w.briefs("worker", "a")[0];
    let given = prompt.lines().find_map(|line| line.strip_prefix("FIELDS ")).unwrap();
    let allowed = lanework_workflow::TASK_FIELDS.map(String::from).to_vec();
    assert_eq!(sorted(given.split(' ').map(String::from).collect()), sorted(allowed));
}

#[test]
fn a_plan_that_does_not_hold_is_revised_and_split_again() {
    let roles = r#"
        ticket() { echo "{\"id\": \"$1\", \"title\": \"$1\", \"brief\": \"Do $1\", \"files\": [], \"after\": [$2]}"; }
        splitter() { case $step in
            *0) result "{\"tasks\": [$(ticket a), $(ticket b '"a"'), $(ticket c '"b"')]}";;
            *) result "{\"tasks\": [$(ticket d '"a"')]}";; esac; }
        worker() { if [ $task = b ]; then report blocked null '' '"replan": "There is no Redis"'; else build; fi; }
        arbiter() { objects; }
        reviser() { case $step in replanner*) applies;; *) rules;; esac; }"#;
    let w = world();
    w.crew(&format!("{}\n{roles}", include_str!("../../plan_crew.sh")));
    w.commit_all();
    let plan = |flags| {
        w.lanework("plan Cache --name cache --rounds 1 --implement --agent exec:stub").words(flags)
    };
    plan("").exits(1).says("there is no gate");
    assert_eq!(run_count(&w), 0);
    plan("--gate true").exits(0).says("2 tickets landed on main").says("Keys collide");
    assert_eq!(w.landed(), ["a", "d"]);
    assert_has(&w.prompts("replanner#1")[0], &["There is no Redis"]);
    assert_has(&w.briefs("worker", "d")[0], &["By replanner#1"]);
    assert_has(&w.closeout(), &["- a (a): ", "- d (d): ", "plan does not hold"]);
}
