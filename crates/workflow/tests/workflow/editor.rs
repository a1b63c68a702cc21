//! The editor's schema and the language reference, against the loader.

use std::path::Path;

use lanework_workflow::schema::Schema;
use lanework_workflow::{Requirements, workflow_schema};
use serde_json::{Value, json};

use crate::project::{Project, assert_problems, problems, with};

pub fn repository_file(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name)
}

#[test]
fn the_schema_file_is_current() {
    let path = repository_file("schemas/workflow.schema.json");
    let generated = format!("{:#}\n", workflow_schema());
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap();
    assert!(stored == generated, "run this test with UPDATE_SCHEMA=1");
}

#[test]
fn the_schema_and_the_loader_know_the_same_keys() {
    let schema = workflow_schema();
    let keys = |name: &str| schema["definitions"][name]["properties"].as_object().unwrap();
    let inner = json!([{ "id": "b", "run": "x" }]);
    let steps = [
        ("agentStep", json!({ "agent": "Go." })),
        ("runStep", json!({ "run": "x" })),
        ("writeStep", json!({ "write": "x", "text": "" })),
        ("askStep", json!({ "ask": "Go?" })),
        ("valueStep", json!({ "value": 1 })),
        ("stopStep", json!({ "stop": "done" })),
        ("loopStep", json!({ "loop": 1, "steps": inner })),
        ("parallelStep", json!({ "parallel": inner })),
        ("forEachStep", json!({ "forEach": [], "steps": inner })),
        ("useStep", json!({ "use": "none.yaml" })),
        ("tasksStep", json!({ "tasks": { "from": "board" } })),
    ];
    let project = Project::new();
    let is_refused = |step: Value| {
        let found = problems(project.load(&json!({ "steps": [with(step, json!({ "id": "a" }))] })));
        let refusals = ["unknown key", "does not go with", "has one kind", "is beside"];
        found.iter().any(|line| refusals.iter().any(|refusal| line.contains(refusal)))
    };
    for (name, step) in &steps {
        for key in steps.iter().flat_map(|(other, _)| keys(other).keys()) {
            let refused = is_refused(with(step.clone(), json!({ key: null })));
            assert_eq!(refused, !keys(name).contains_key(key), "{key} in {name}");
        }
    }
    let budgets = [("agentBudget", 0), ("plainBudget", 1), ("containerBudget", 6)];
    for (name, step) in budgets {
        for key in budgets.iter().flat_map(|(other, _)| keys(other).keys()) {
            let refused = is_refused(with(steps[step].1.clone(), json!({ "budget": { key: 1 } })));
            assert_eq!(refused, !keys(name).contains_key(key), "{key} in {name}");
        }
    }
    for key in keys("retryConfig").keys() {
        assert!(!is_refused(json!({ "run": "x", "retryConfig": { key: 1 } })), "{key}");
    }
}

#[test]
fn the_schema_takes_every_kind_and_refuses_mistakes() {
    let schema = Schema::new(&workflow_schema()).unwrap();
    schema.check(&serde_json::from_str(include_str!("every_kind.json")).unwrap()).unwrap();
    let mistakes = json!([
        { "id": "a" },
        { "run": "x" },
        { "id": "a", "run": "x", "model": "opus" },
        { "id": "a", "loop": 0, "steps": [{ "id": "b", "run": "x" }] },
        { "id": "a", "agent": "Go.", "effort": "huge" },
    ]);
    for step in mistakes.as_array().unwrap() {
        assert!(schema.check(&json!({ "steps": [step] })).is_err(), "{step}");
    }
}

/// An example that starts with a comment is the file which that names.
#[test]
fn every_example_in_the_reference_loads_and_meets_the_schema() {
    let text = std::fs::read_to_string(repository_file("docs/language.md")).unwrap();
    let examples = text.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let schema = Schema::new(&workflow_schema()).unwrap();
    let mut project = Project::new();
    project.requirements = Requirements::Warn;
    let mut workflows = 0;
    for example in examples {
        let name = example.lines().next().unwrap().strip_prefix("# ").unwrap_or("flow.yaml");
        project.write(name, example);
        if name != "lanework.yaml" {
            assert_problems(project.load_file(name), &[]);
            let options = serde_saphyr::options! { strict_booleans: true };
            schema.check(&serde_saphyr::from_str_with_options(example, options).unwrap()).unwrap();
            workflows += 1;
        }
    }
    assert!(workflows >= 5);
}
