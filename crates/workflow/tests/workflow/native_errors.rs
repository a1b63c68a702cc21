//! What is refused in native workflows, and where the error points.

use lanework_workflow::Workflow;
use lanework_workflow::limits::*;
use lanework_workflow::template::Value;
use serde_json::json;

use crate::project::{Project, assert_problems, problems};

/// A row that starts with `-` is a list of steps, which starts on line 2.
fn check(table: &str) {
    let project = Project::new();
    project.write("lib/check.yaml", crate::native::CHECK);
    project.write("lib/bad.yaml", "steps:\n  - { id: a, agent: { file: bad.md } }");
    project.write("lib/bad.md", "Look at\n  {{ item }}.");
    project.write("lib/back.yaml", "steps: [{ id: b, use: ../flow.yaml }]");
    project.write("lib/work.yaml", "steps: [{ id: w, tasks: { from: board } }]");
    project.write("schema.json", "{\n  \"required\": \"a\" }");
    project.check_rows(table, |row| {
        project.load_yaml(if row.starts_with('-') { format!("steps:\n{row}") } else { row.into() })
    });
}

#[test]
fn steps_and_roots() {
    check(include_str!("tables/native_steps.txt"));
}

#[test]
fn tasks() {
    check(include_str!("tables/native_tasks.txt"));
}

#[test]
fn templates() {
    check(include_str!("tables/native_templates.txt"));
}

#[test]
fn deep_templates_are_refused_and_the_deepest_allowed_run() {
    let shapes: [fn(usize) -> String; 9] = [
        |n| format!("{{{{ {}1{} }}}}", "(".repeat(n), ")".repeat(n)),
        |n| format!("{{{{ {}true }}}}", "not ".repeat(n)),
        |n| format!("{{{{ {}1 }}}}", "-".repeat(n)),
        |n| format!("{{{{ 1{} }}}}", "+1".repeat(n)),
        |n| format!("{{{{ 1{} }}}}", "|abs".repeat(n)),
        |n| format!("{{{{ {}1 }}}}", "1 if false else ".repeat(n)),
        |n| format!("{{% if false %}}{}{{% endif %}}", "{% elif false %}".repeat(n)),
        |n| format!("{}{}", "{% set a %}".repeat(n), "{% endset %}".repeat(n)),
        |n| {
            let (open, close) = ("[".repeat(n / 3), "]".repeat(n / 3));
            let inner = format!("{{{{ {open}{}1{close} }}}}", "not ".repeat(n * 3));
            format!("{}{inner}{}", "{% if true %}".repeat(n), "{% endif %}".repeat(n))
        },
    ];
    let project = Project::new();
    let load =
        |text| project.load(&json!({ "steps": [{ "id": "a", "write": "a", "text": text }] }));
    for shape in shapes {
        assert_problems(load(shape(20_000)), &["error: this is nested or chained too deeply"]);
        let deepest =
            (1..).map(shape).take_while(|text| load(text.clone()).is_ok()).last().unwrap();
        let template = lanework_workflow::template::Template { source: deepest, uses: vec![] };
        template.render(Value::from(())).unwrap();
    }
    let long = "{% set a = 1 %}{% if a %}{{ [a + 1, a] }}{% elif a %}{% endif %}".repeat(1000);
    assert_problems(load(long), &[]);
}

#[test]
fn the_deepest_workflow_allowed_can_be_read_back() {
    let project = Project::new();
    let nested = |depth: usize, data: usize| {
        let schema = (1..data).fold(json!({}), |inner, _| json!({ "not": inner }));
        project.write("s.json", schema.to_string());
        let leaf = json!({ "id": "a", "agent": "Go.", "result": { "file": "s.json" } });
        let wrap = |step, n| json!({ "id": format!("l{n}"), "loop": 1, "steps": [step] });
        project.load(&json!({ "steps": [(1..depth).fold(leaf, wrap)] }))
    };
    let workflow = nested(MAX_STEP_NESTING, MAX_DATA_NESTING).unwrap().workflow;
    let stored = serde_json::to_string(&[[[[&workflow]]]]).unwrap();
    assert_eq!(
        serde_json::from_str::<[[[[Workflow; 1]; 1]; 1]; 1]>(&stored).unwrap(),
        [[[[workflow]]]]
    );
    assert_problems(nested(MAX_STEP_NESTING + 1, 1), &["error: steps are nested more than 16"]);
    assert_problems(nested(1, MAX_DATA_NESTING + 1), &["error: … nested more than 40 deep"]);
}

#[test]
fn files_that_use_each_other_cannot_multiply_without_end() {
    let project = Project::new();
    for level in 0..12 {
        let uses = (0..10).map(|n| format!("{{id: s{n}, use: f{}.yaml}},", level + 1));
        project.write(&format!("f{level}.yaml"), format!("steps: [{}]", uses.collect::<String>()));
    }
    project.write("f12.yaml", "steps: [{id: a, run: x}]");
    let found = problems(project.load_file("f0.yaml"));
    assert!(matches!(&found[..], [only] if only.contains("more than 10000 steps")), "{found:?}");
}
