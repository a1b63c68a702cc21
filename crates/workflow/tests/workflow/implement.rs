//! The templates and conditions with which the `plan` workflow implements its plan.

use lanework_workflow::schema::Schema;
use lanework_workflow::template::value_of;
use lanework_workflow::*;
use serde_json::{Value, json};

use crate::editor::repository_file;
use crate::project::{Project, with};

fn plan() -> Workflow {
    let mut project = Project::new();
    project.requirements = Requirements::Warn;
    project.load_file(repository_file("workflows/plan").to_str().unwrap()).unwrap().workflow
}

fn step<'w>(workflow: &'w Workflow, id: &str) -> &'w Step {
    workflow.all_steps().find(|step| step.id == id).unwrap()
}

fn ticket(id: &str, after: &[&str]) -> Value {
    json!({ "id": id, "title": format!("Add {id}"), "brief": "Do.", "files": [], "after": after })
}

fn landed(id: &str) -> Value {
    json!({ "id": id, "title": format!("Add {id}"), "commit": "0123456789", "summary": "Done.",
            "proven": id == "a", "cost_usd": 0 })
}

/// A pass after one in which `a` landed. This one lands `b`, and its plan does not hold either.
fn later_pass() -> Value {
    let steps = json!({
        "paths": { "value": { "plan": "p.md", "review": "r.md", "tickets": "t/tickets" } },
        "outcome": { "value": "clean" }, "round": { "value": 1 }, "still_open": { "value": [] },
        "replanner": { "result": { "dispositions": [{ "issue": 0, "accepted": true, "reason": "So." }] } },
        "read_plan": { "stdout": "PLAN" },
        "done_before": { "value": [landed("a")] },
        "splitter": { "result": { "tasks": [ticket("b", &["a"])] } },
        "save_tickets": { "path": "t/tickets.md" },
        "implementation": {
            "landed": [landed("a"), landed("b")], "branch": "main",
            "parked": [{ "id": "c", "title": "Add c", "reason": "Skipped." }],
            "replan": [{ "id": "d", "reason": "REPORT" }],
        },
        "landed": { "value": [landed("a"), landed("b")] },
    });
    json!({ "inputs": { "task": "TASK", "implement": true }, "iteration": 1, "previous": steps, "steps": steps })
}

#[test]
fn unsound_tickets_go_back_to_the_splitter() {
    let plan = plan();
    let extras = &step(&plan, "splitter").agent().unwrap().extras;
    let schema = Schema::new(extras.result.as_ref().unwrap()).unwrap();
    let complaint = |iteration: u32, tasks: Value| {
        let result = json!({ "tasks": tasks });
        if schema.check(&result).is_err() {
            return "schema".to_owned();
        }
        let context = with(later_pass(), json!({ "iteration": iteration, "result": result }));
        let failed = extras.expect.iter().find(|it| !it.that.holds(value_of(&context)).unwrap());
        failed.map_or("none".to_owned(), |it| it.otherwise.render(value_of(&context)).unwrap())
    };
    let other_work = with(ticket("A", &[]), json!({ "title": "Something new" }));
    for (iteration, tasks, expected) in [
        (1, json!([ticket("b", &["a"]), ticket("c-2", &["a", "b"])]), "none"),
        (1, json!([ticket("a", &[])]), "none"),
        (1, json!([]), "none"),
        (0, json!([]), "at least one"),
        (1, json!([ticket("b..c", &[])]), "schema"),
        (1, json!([ticket("b", &["a b"])]), "schema"),
        (1, json!([ticket("b", &[]), ticket("B", &[])]), "an id of its own"),
        (1, json!([ticket("b", &["a", "z"])]), "only these tickets: b, a."),
        (1, json!([other_work]), "new work needs others: a."),
    ] {
        let found = complaint(iteration, tasks.clone());
        assert!(found.contains(expected), "{tasks}: {found}");
    }
}

#[test]
fn a_later_pass_carries_the_earlier_ones_forward() {
    let (plan, context) = (plan(), value_of(&later_pass()));
    let text = |id: &str, context: &template::Value| match &step(&plan, id).kind {
        StepKind::Write(WriteStep { path, text, .. }) => {
            path.render(context.clone()).unwrap() + &text.render(context.clone()).unwrap()
        }
        StepKind::Stop(stop) => stop.message.render(context.clone()).unwrap(),
        StepKind::Value(value) => value.evaluate(context.clone()).unwrap().to_string(),
        _ => match &step(&plan, id).agent().unwrap().prompt {
            Brief::Template(prompt) => prompt.render(context.clone()).unwrap(),
            Brief::Prompt(_) => panic!("{id} has no template"),
        },
    };
    for (id, expected) in [
        ("replanner", "REPORT"),
        ("save_revision", "1. **Accepted.** So."),
        ("splitter", "- a: Add a. Done."),
        ("save_tickets", "t/tickets-2.md# Tickets, after revision 1\n\n## b: Add b"),
        ("save_reports", "1. **d.** REPORT"),
        ("plan_does_not_hold", "- d: REPORT\nLanded so far: a, b."),
    ] {
        assert!(text(id, &context).contains(expected), "{}", text(id, &context));
    }
    assert_eq!(text("landed", &context), json!([landed("a"), landed("b")]).to_string());

    let first = value_of(&with(later_pass(), json!({ "iteration": 0, "previous": null })));
    assert!(text("splitter", &first).contains("PLAN\n</plan>\n\nEach ticket"));
    assert!(text("save_tickets", &first).starts_with("t/tickets.md# Tickets\n"));
    assert_eq!(text("done_before", &first), "[]");
}

#[test]
fn the_last_message_lists_what_landed_only_when_implementing() {
    let plan = plan();
    assert_eq!(step(&plan, "building").condition.as_ref().unwrap().source, "inputs.implement");
    let message = |implement: bool| {
        let context = with(later_pass(), json!({ "inputs": { "implement": implement } }));
        plan.native.as_ref().unwrap().outputs["message"].evaluate(|_| value_of(&context)).unwrap()
    };
    let planned = "The plan is clean: round 1 found no substantive issue.\nThe plan is in p.md.\n";
    assert_eq!(message(false), planned);
    let built = "2 tickets landed on main:\n- a (0123456): Add a\n- b (0123456, unproven): Add b\n\
                 Not landed: c. Skipped.\n\
                 The rest was not built, because the plan did not hold: see r.md.\n";
    assert_eq!(message(true), format!("{planned}{built}"));
}
