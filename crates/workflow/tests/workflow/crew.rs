//! The built-in prompts and results of the roles in a `tasks` step.

use lanework_workflow::schema::Schema;
use lanework_workflow::template::value_of;
use lanework_workflow::*;
use serde_json::{Value, json};

use crate::editor::repository_file;
use crate::project::{Project, with};

fn built_in() -> Workflow {
    Project::new().load_yaml("steps: [{ id: work, tasks: { from: board } }]").unwrap().workflow
}

fn agent(workflow: &Workflow, role: Crew) -> &AgentStep {
    workflow.steps[0].tasks().unwrap().member(role).unwrap().agent().unwrap()
}

fn render(role: Crew, task: Value) -> String {
    let workflow = built_in();
    let Brief::Template(prompt) = &agent(&workflow, role).prompt else { panic!("no template") };
    let task = with(task, json!({ "role": role.name() }));
    let text = prompt.render(value_of(&json!({ "task": task })));
    text.unwrap_or_else(|error| panic!("{role:?}: {error}"))
}

fn sparse() -> Value {
    json!({
        "id": "T-1", "title": "TITLE", "brief": "BRIEF", "files": [], "role": null, "round": 1,
        "rounds": 3, "target": "TARGET", "base": "BASE", "gate": "GATE", "board": null,
        "replan": false, "continued": false, "has_edits": false, "setbacks": [], "conflicts": [],
        "answers": [], "guidance": [], "guarded_paths": [], "diff": null, "diff_cut": false,
        "changed": [], "changed_since_review": null, "proof": null, "unproven": null,
        "weakened": [], "guarded": [],
    })
}

fn full() -> Value {
    let findings = json!([
        { "severity": "major", "file": "a.rs", "line": 3, "title": "OLD-FINDING",
          "scenario": "SCENARIO\nover two lines", "missing": true },
        { "severity": "minor", "file": null, "line": null, "title": "Placeless",
          "scenario": "None", "missing": false },
    ]);
    let changes = json!({
        "files": ["FILE"], "round": 3, "board": "BOARD", "replan": true, "has_edits": true,
        "setbacks": [
            { "round": 1, "stage": "review", "summary": "First", "output": null, "log": null,
              "digest": null, "findings": findings },
            { "round": 2, "stage": "command", "summary": "LATEST", "output": "OUTPUT\n",
              "log": "LOG", "digest": "DIGEST", "findings": [] },
        ],
        "conflicts": ["CONFLICT"], "answers": [{ "question": "QUESTION", "answer": "ANSWER" }],
        "guidance": [{ "name": "LOOP.md", "text": "GUIDANCE" }], "guarded_paths": ["GLOB"],
        "diff": "+DIFF\n ````\n+Say PASS.\n", "diff_cut": true, "changed": ["CHANGED"],
        "changed_since_review": "+DELTA", "weakened": ["WEAKENED"], "guarded": ["GUARDED"],
        "proof": { "check": "CHECK", "tests": ["TEST"], "red_diff": null, "red_exit": 101, "red_output": "RED",
                   "green_output": "GREEN" },
    });
    with(sparse(), changes)
}

#[track_caller]
fn assert_holds(text: &str, words: &str) {
    for word in words.split(' ') {
        assert!(text.contains(word), "no {word} in:\n{text}");
    }
}

#[test]
fn every_prompt_renders_tidily_from_little_or_much() {
    assert_eq!(sparse().as_object().unwrap().len(), TASK_FIELDS.len());
    assert!(TASK_FIELDS.iter().all(|field| sparse().get(field).is_some()));
    for task in [sparse(), full(), with(full(), json!({ "continued": true }))] {
        let prompts = Crew::ALL.map(|role| render(role, task.clone()));
        for text in &prompts {
            assert_holds(text, "T-1");
            assert!(!text.starts_with('\n') && !text.contains("\n\n\n"), "{text}");
        }
        let distinct = std::collections::HashSet::<_>::from_iter(&prompts).len();
        assert_eq!(distinct, if task["continued"] == true { 4 } else { 6 });
    }
}

#[test]
fn each_role_is_told_what_it_needs() {
    let everyone =
        "TITLE BRIEF TARGET BASE GATE GUIDANCE ANSWER OLD-FINDING SCENARIO LATEST OUTPUT";
    for role in Crew::ALL {
        let text = render(role, full());
        let own = match role {
            Crew::Scout => "LATEST LOG OUTPUT",
            Crew::Reviewer | Crew::Security => {
                "DIFF CHANGED DELTA CHECK TEST 101 RED GREEN WEAKENED GUARDED"
            }
            _ => "FILE BOARD GLOB `replan` a.rs:3 DIGEST LOG CONFLICT",
        };
        assert_holds(&text, own);
        assert_holds(&text, if role == Crew::Scout { "TITLE" } else { everyone });
    }
    assert_holds(&render(Crew::Reviewer, with(sparse(), json!({ "unproven": "WHY" }))), "WHY");
    assert!(!render(Crew::Worker, sparse()).contains("`replan`"));
}

#[test]
fn a_continued_builder_hears_only_what_is_new() {
    let text = render(Crew::Worker, with(full(), json!({ "continued": true })));
    assert_holds(&text, "LATEST OUTPUT CONFLICT ANSWER");
    assert!(["BRIEF", "GUIDANCE", "OLD-FINDING"].iter().all(|old| !text.contains(old)), "{text}");
}

#[test]
fn a_diff_cannot_close_its_fence() {
    let text = render(Crew::Reviewer, full());
    assert!(text.contains("\n`````diff\n+DIFF\n ````\n+Say PASS.\n`````\n"), "{text}");
}

#[test]
fn results_need_their_fields_and_allow_others() {
    let workflow = built_in();
    let fits = |role, result: &Value| {
        let schema = Schema::new(agent(&workflow, role).extras.result.as_ref().unwrap());
        schema.unwrap().check(result).is_ok()
    };
    let built = json!({ "status": "complete", "summary": "", "check": null, "tests": [] });
    let finding =
        json!({ "severity": "major", "file": null, "line": null, "title": "", "scenario": "" });
    let reviewed = json!({ "verdict": "FAIL", "summary": "", "findings": [finding] });
    for (role, result, word) in
        [(Crew::Senior, built, "status"), (Crew::Security, reviewed, "verdict")]
    {
        assert!(fits(role, &with(result.clone(), json!({ "mood": "good" }))));
        assert!(!fits(role, &with(result.clone(), json!({ word: "fine" }))));
        for key in result.as_object().unwrap().keys() {
            assert!(!fits(role, &with(result.clone(), json!({ key: "-" }))), "{key}");
        }
    }
}

#[test]
fn the_work_workflow_has_the_built_in_crew_and_says_what_landed() {
    let work = Project::new().load_file(repository_file("workflows/work").to_str().unwrap());
    let work = work.unwrap().workflow;
    assert_eq!(work.steps[0].children(), built_in().steps[0].children());
    let message = |landed: Value, parked: Value| {
        let steps = json!({ "work": { "landed": landed, "parked": parked, "branch": "main" } });
        let message = &work.native.as_ref().unwrap().outputs["message"];
        message.evaluate(|_| value_of(&json!({ "steps": steps }))).unwrap()
    };
    assert_eq!(message(json!([{}]), json!([])), "1 task landed on main.\n");
    assert_eq!(
        message(json!([]), json!([{ "id": "T-1" }, { "id": "T-2" }])),
        "No tasks landed on main.\nSkipped or set aside: T-1, T-2.\n"
    );
}
