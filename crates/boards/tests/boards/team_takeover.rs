//! Specs that have a state file beside them.

use lanework_boards::team::{Record, Spec};
use serde_json::{Value, json};

use crate::project::{Project, assert_say};
use crate::team_specs::{PATH, PRD, SPEC, graph, read, refusal};

trials! {
    stuck_states_are_repaired,
    a_new_step_never_looks_done,
    a_reworded_step_keeps_its_standing,
    stored_edges_yield_only_to_after_lines,
    remediation_tasks_and_later_gates_are_kept,
    source_issues_are_read_in_each_form,
    an_old_state_keeps_its_form,
    a_faulty_state_file_is_refused_with_its_line,
    odd_values_in_any_field_are_read_or_refused,
}

pub const STATE: &str = "plans/feat-csv-team-state.json";

fn with_state(project: &Project, text: &str, state: Value) -> Spec {
    project.write(STATE, format!("{state:#}"));
    read(project, PATH, text)
}

pub fn rendered(spec: &Spec, record: &Record) -> Value {
    serde_json::from_str(&spec.state_file(record)).unwrap()
}

fn done(number: u32, title: &str) -> Value {
    let (id, description) = (format!("FEAT-csv-0{number}"), format!("All of {title}."));
    json!({"id": id, "title": title, "description": description, "status": "validated"})
}

fn stuck_states_are_repaired(project: &Project) {
    let built = |result: &str| json!({"status": "completed", "reviewed": true, "review_result": result, "completed_at": "2026-03-14T10:45:00Z"});
    let status = |status: &str| json!({"status": status, "reason": "No\ndisk"});
    // The stored fields, the note, then whether it is done and whether it awaits a review.
    let cases = [
        (status("pending"), None, "pending", false, false),
        (status("validated"), None, "validated", true, false),
        (status("In Progress"), Some("was left in progress"), "pending", false, false),
        (status("failed"), Some("had failed (No disk)"), "pending", false, false),
        (status("blocked"), Some("was blocked"), "pending", false, false),
        (status("paused"), Some("unknown status `paused`"), "pending", false, false),
        (status("completed"), Some("never reviewed"), "completed", false, true),
        (built("in_progress"), Some("review was interrupted"), "completed", false, true),
        (built("FAIL"), Some("failed its review"), "pending", false, true),
        (built("PASS"), Some("counts as done"), "validated", true, false),
    ];
    for (mut stored, note, status, is_done, unreviewed) in cases {
        stored["id"] = json!("FEAT-csv-01");
        stored["title"] = json!("A");
        stored["native_task_id"] = json!("7");
        stored["review_notes"] = json!(["Wrong"]);
        let text = "### FEAT-1: A\nAcceptance Criteria:\n- [ ] It works";
        let spec = with_state(project, text, json!({"tasks": [stored]}));
        assert_say(&spec.notes, note.as_slice());
        let task = &spec.tasks[0];
        assert_eq!((task.done, task.unreviewed), (is_done, unreviewed), "{stored}");
        assert_eq!(task.findings, ["Wrong"]);

        let state = rendered(&spec, &Record::default());
        let written = &state["tasks"][0];
        assert!(written["status"] == status && written["native_task_id"].is_null(), "{written}");
        assert!(is_done || written["reviewed"] == false && written["review_result"].is_null());
        assert_eq!(with_state(project, text, state).tasks, spec.tasks);
    }
    let doc = json!({"id": "DOC-csv-01", "title": "A", "type": "DOC", "status": "completed"});
    assert!(with_state(project, "### DOC-1: A", json!({"tasks": [doc]})).tasks[0].done);
}

fn a_new_step_never_looks_done(project: &Project) {
    let tasks = [done(1, "Write rows"), done(2, "Add the flag")];
    let state = json!({"metadata": {"status": "complete"}, "tasks": tasks});
    let left = |titles: &[&str]| {
        let steps =
            titles.iter().zip(1..).map(|(title, n)| format!("### FEAT-csv-0{n}: {title}\n"));
        let spec = with_state(project, &steps.collect::<String>(), state.clone());
        let left = spec.tasks.iter().filter(|task| !task.done);
        let left: Vec<_> = left.map(|task| format!("{} {}", task.id, task.title)).collect();
        assert_eq!(spec.is_complete, left.is_empty());
        left
    };
    assert!(left(&["add  the `FLAG`", "Write rows"]).is_empty());
    assert_eq!(left(&["Stream", "Write rows", "Add the flag"]), ["FEAT-csv-03 Stream"]);
    assert_eq!(left(&["Write rows", "Stream"]), ["FEAT-csv-03 Stream"]);
    assert_eq!(left(&["Write rows", "Stream", "Add the flag"]), ["FEAT-csv-03 Stream"]);
    assert_eq!(left(&["Write rows", "Add the flag", "Write rows"]), ["FEAT-csv-03 Write rows"]);
    assert_eq!(left(&["Write rows", "Add the flag help", "Add the flag"]).len(), 1);
    let renamed_too = left(&["Write rows", "Add the flag help", "Offer an option"]);
    assert_eq!(renamed_too, ["FEAT-csv-03 Add the flag help", "FEAT-csv-04 Offer an option"]);
    assert_eq!(left(&["Write rows 2"]), ["FEAT-csv-03 Write rows 2"]);
}

fn a_reworded_step_keeps_its_standing(project: &Project) {
    let open = json!({"id": "FEAT-csv-03", "title": "Stream", "review_notes": "Slow"});
    let state = json!({"tasks": [done(1, "Write rows"), done(2, "Add the flag"), open]});
    let text = "### STEP-1: Emit\nAll of Write rows.\n### STEP-2: Add the flags\n### STEP-3: Pipe";
    let spec = with_state(project, text, state);
    assert_eq!(spec.tasks.iter().map(|task| task.done).collect::<Vec<_>>(), [true, true, false]);
    assert_eq!(spec.tasks[2].findings, ["Slow"]);
    assert_say(&spec.notes[3..], &["\"Write rows\"", "\"Add the flag\"", "\"Stream\""]);
}

fn stored_edges_yield_only_to_after_lines(project: &Project) {
    let task = |n: u32, title: &str, after: &[&str]| json!({"id": format!("FEAT-csv-0{n}"), "title": title, "blocked_by": after});
    let tasks = [task(1, "A", &[]), task(2, "B", &["FEAT-gone"]), task(3, "C", &["feat-csv-01"])];
    let text = "### FEAT-1: A\n### FEAT-2: B\n### FEAT-3: C\n";
    let spec = with_state(project, text, json!({"tasks": tasks}));
    assert_eq!(graph(&spec), "FEAT1< FEAT2< FEAT3<FEAT1");
    assert!(spec.has_graph);
    assert_say(&spec.notes[3..], &["FEAT-csv-02 no longer waits for FEAT-gone"]);
    let spec = read(project, PATH, format!("{text}> after: FEAT-2\n### FEAT-4: D"));
    assert_eq!(graph(&spec), "FEAT1< FEAT2< FEAT3<FEAT2 FEAT4<FEAT3");
}

fn remediation_tasks_and_later_gates_are_kept(project: &Project) {
    let tasks = json!([
        done(1, "A"),
        {"id": "GATE-csv-01", "type": "GATE", "status": "failed", "note": "mine"},
        {"id": "REMEDIATION-csv-01", "title": "Quote", "blocked_by": ["FEAT-csv-01", "GATE-csv-01"],
         "description": "Do.\n\n## Prior Review Failures\n- No", "review_notes": ["No"], "skills": ["a"]},
        {"id": "FEAT-csv-02", "title": "Escape"},
        {"id": "GATE-csv-02", "type": "GATE", "status": "pending"},
    ]);
    let state = json!({"tasks": tasks, "gate_iterations": 1.0});
    let spec = with_state(project, "### FEAT-1: A\n### FEAT-2: New", state);
    assert_eq!(graph(&spec), "FEAT1< FEAT3<FEAT1 REMEDIATION1<FEAT1 FEAT2<");
    let fix = &spec.tasks[2];
    assert_eq!([&fix.kind, &fix.brief, &fix.skills[0]], ["FEAT", "Do.", "a"]);
    let state = rendered(&spec, &Record::default());
    let [.., fix, _, first, second] = &state["tasks"].as_array().unwrap()[..] else { panic!() };
    assert!(fix["review_fail_count"] == 1 && state["gate_iterations"] == 1);
    assert!(first["note"] == "mine" && first["status"] == "pending");
    assert_eq!(second["id"], "GATE-csv-02");
}

fn source_issues_are_read_in_each_form(project: &Project) {
    let forms = [
        (json!({"source_issues": ["a/b#1"]}), "a/b#1", json!(["a/b#1"])),
        (json!({"source_issue": "a/b#1"}), "a/b#1", json!(["a/b#1"])),
        (json!({"source_issues": []}), "acme/report#12", json!([])),
        (json!({"source_issues": null}), "acme/report#12", json!(null)),
        (json!({}), "acme/report#12", json!(["acme/report#12", "acme/core#7"])),
    ];
    for (metadata, first, written) in forms {
        let spec = with_state(project, SPEC, json!({"metadata": metadata, "tasks": []}));
        assert_eq!(spec.issues[0], first);
        assert_eq!(rendered(&spec, &Record::default())["metadata"]["source_issues"], written);
    }
}

fn an_old_state_keeps_its_form(project: &Project) {
    let task = json!({"id": "FEAT-csv-02", "title": "Write rapidly", "role_hint": "hyperteam-py-builder", "cost": 2});
    let metadata = json!({"created_at": "2026-03-14T10:00:00Z", "owner": "ci"});
    project.write(STATE, json!({"extra": [1], "metadata": metadata, "tasks": [task]}).to_string());
    let spec = read(project, "plans/feat-csv-prd.md", PRD);
    assert_eq!(spec.tasks[1].role_hint.as_deref(), Some("hyperteam-py-builder"));
    let state = rendered(&spec, &Record::default());
    let expected = json!({
        "created_at": "2026-03-14T10:00:00Z", "owner": "ci", "branch": "feat-csv", "slug": "csv",
        "prd_path": "plans/feat-csv-prd.md", "status": "running", "source_issues": null,
    });
    assert_eq!(state["metadata"], expected);
    assert!(state["extra"] == json!([1]) && state["tasks"][1]["cost"] == 2);
    let tasks = state["tasks"].as_array().unwrap();
    let hints: Vec<_> = tasks.iter().map(|task| &task["role_hint"]).collect();
    assert_say(&hints, &["scaffolder", "py-builder", "techwriter", "hyperteam-reviewer"]);
    assert!(tasks.iter().all(|task| task.get("skills").is_none()));
}

fn a_faulty_state_file_is_refused_with_its_line(project: &Project) {
    let faults = [
        ("", "state.json:1: this is not JSON"),
        ("{\n\"tasks\": [\n}", "state.json:3: this is not JSON"),
        ("[]", "state.json:1: a team state file has"),
        ("{\n\"tasks\": [7]}", "state.json:2: task 1 of `tasks` has no `id`"),
        (
            "{\"tasks\": [{\"id\": \"A\"},\n{\"id\": \"A\"}]}",
            "state.json:2: two tasks have the id A",
        ),
        (
            "{\"tasks\": [\n{\"id\": \"A\", \"blocked_by\": \"A\"}]}",
            "state.json:2: A waits for itself",
        ),
    ];
    for (text, part) in faults {
        project.write(STATE, text);
        assert_say(&[refusal(project, PATH, SPEC)], &[part]);
    }
}

fn odd_values_in_any_field_are_read_or_refused(project: &Project) {
    project.write(PATH, SPEC);
    let state = rendered(&read(project, PATH, SPEC), &Record::default());
    let mut pointers = vec!["/gate_iterations".to_owned()];
    for parent in ["/metadata", "/tasks/0", "/tasks/3"] {
        let fields = state.pointer(parent).unwrap().as_object().unwrap().keys();
        pointers.extend(fields.map(|field| format!("{parent}/{field}")));
    }
    for pointer in pointers {
        for odd in [json!(null), json!(u64::MAX), json!(" é "), json!([[], {}]), json!({"a": 1})] {
            let mut state = state.clone();
            *state.pointer_mut(&pointer).unwrap() = odd;
            project.write(STATE, state.to_string());
            match Spec::read(project.top(), &project.path(PATH)) {
                Ok(spec) => {
                    let again = with_state(project, SPEC, rendered(&spec, &Record::default()));
                    assert_eq!(again.tasks, spec.tasks, "{state}");
                }
                Err(error) => assert_say(&[error], &["has no `id`"]),
            }
        }
    }
}
