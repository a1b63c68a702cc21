//! `spec`, `skills`, `final`, `pullRequest` and the `stuck` filter.

use lanework_workflow::*;
use serde_json::json;

use crate::project::Project;

const FULL: &str = "
pullRequest: { title: Rows, closes: '{{ steps.spec.issues }}' }
steps:
  - { id: spec, spec: plans/a.md, checks: verdict }
  - id: work
    tasks:
      from: steps.spec.tasks
      final: true
      skills: { tdd: { prompt: Test first. }, api: { senior: true } }
  - { id: verdict, value: steps.work.final.ok }
";

#[test]
fn every_setting_reaches_the_model_and_its_stored_form() {
    let mut project = Project::new();
    let unasked = project.load_yaml(FULL).unwrap().workflow;
    assert_eq!(unasked.native.unwrap().pull_request, None);

    (project.flags.tasks.pr, project.flags.tasks.into) = (true, Some("next".into()));
    let workflow = project.load_yaml(FULL).unwrap().workflow;
    let path = Argument::Literal(json!("plans/a.md"));
    let spec = SpecStep { path, checks: Some("verdict".into()), into: Some("next".into()) };
    assert_eq!(workflow.steps[0].kind, StepKind::Spec(spec));
    let tasks = workflow.steps[1].tasks().unwrap();
    let (tdd, api) = (&tasks.skills["tdd"], &tasks.skills["api"]);
    assert!(tasks.final_gate && api.senior && api.prompt.is_none() && !tdd.senior);
    assert_eq!(tdd.prompt.as_ref().unwrap().source, "Test first.");
    let said = workflow.native.as_ref().unwrap().pull_request.as_ref().unwrap();
    assert_eq!((&said.title, &said.goal), (&Some(Argument::Literal(json!("Rows"))), &None));
    assert!(matches!(said.closes, Some(Argument::Computed(_))));

    let stored = serde_json::to_string(&workflow).unwrap();
    assert_eq!(serde_json::from_str::<Workflow>(&stored).unwrap(), workflow);
}

#[test]
fn mistakes_are_named() {
    let table = "
        steps: [{ id: s, spec: a.md, checks: verdic }, { id: verdict, value: 1 }]
        => error: `checks` names no `value` step … verdict

        steps: [{ id: s, spec: [a.md] }]
        => error: … spec

        steps: [{ id: w, tasks: { from: board, final: maybe } }]
        => error: … final

        steps: [{ id: w, tasks: { from: board, skills: { a: { senoir: true } } } }]
        => error: … senoir … senior

        steps: [{ id: w, tasks: { from: board, skills: { a: { prompt: { file: absent.md } } } } }]
        => error: … absent.md

        { pullRequest: { titel: A }, steps: [{ id: w, tasks: { from: board } }] }
        => error: … titel … title

        { pullRequest: { goal: '{{ steps.x.goal }}' }, steps: [{ id: w, tasks: { from: board } }] }
        => error: … x
    ";
    let project = Project::new();
    project.check_rows(table, |text| project.load_yaml(text.trim()));
}

#[test]
fn stuck_gives_what_could_never_start() {
    let tasks = "[{'id': 'a', 'after': ['b']}, {'id': 'b'}, {'id': 'c', 'after': ['c']},
        {'id': 'd', 'after': ['a', 'c']}, {'id': 'e', 'after': ['old']}]";
    for (filter, ids) in
        [("stuck", json!(["c", "d", "e"])), ("stuck([{'id': 'old'}])", json!(["c", "d"]))]
    {
        let source = format!("{tasks} | {filter}");
        let argument = Argument::Computed(template::Expression { source, uses: Vec::new() });
        assert_eq!(argument.evaluate(|_| Default::default()).unwrap(), ids);
    }
}
