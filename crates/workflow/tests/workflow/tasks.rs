//! What a `tasks` step loads as.

use lanework_workflow::template::Expression;
use lanework_workflow::*;
use serde_json::json;

use crate::project::{Project, assert_problems, root};

const FULL: &str = "
inputs: { width: 2 }
roles: { reviewer: haiku }
steps:
  - id: work
    tasks:
      from: board
      only: [T-1, 7]
      charter: codex/goal.md
      into: next
      lanes: '{{ inputs.width }}'
      rounds: 5
      gate: make test
      setup: npm ci
      reviewers: [./lint]
      copy: [.env]
      context: [plan.md]
      replan: true
      commandTimeout: 1.5
      escalateAfter: 60
      worker:
        agent: Do {{ task.id }}.
        model: opus
        timeout: 9
        budget: { maxOutputTokens: 100 }
        retryConfig: { delayMs: 5 }
        env: { A: b }
";

fn only_tasks(workflow: &Workflow) -> &TasksStep {
    workflow.all_steps().find_map(Step::tasks).unwrap()
}

fn literal(value: serde_json::Value) -> Option<Argument> {
    Some(Argument::Literal(value))
}

#[test]
fn every_setting_reaches_the_model_and_its_stored_form() {
    let workflow = Project::new().load_yaml(FULL).unwrap().workflow;
    let tasks = only_tasks(&workflow);
    let width = Expression { source: "inputs.width".into(), uses: Vec::new() };
    let expected = TasksStep {
        final_gate: false,
        gate_base: false,
        skills: Default::default(),
        from: TaskSource::Board { only: literal(json!(["T-1", "7"])) },
        charter: literal(json!("codex/goal.md")),
        into: literal(json!("next")),
        lanes: Some(Argument::Computed(width)),
        rounds: literal(json!(5)),
        gate: Some("make test".into()),
        setup: Some("npm ci".into()),
        reviewers: vec!["./lint".into()],
        copy: vec![".env".into()],
        context: vec![Argument::Literal(json!("plan.md"))],
        push: false,
        replan: true,
        command_timeout_ms: 1500,
        escalate_after_ms: 60_000,
        crew: tasks.crew.clone(),
    };
    assert_eq!(*tasks, expected);

    let worker = tasks.member(Crew::Worker).unwrap();
    let retry = Retry { max_retries: 2, delay_ms: 5, max_delay_ms: 60_000 };
    assert_eq!((worker.timeout_ms, worker.on_failure), (Some(9000), OnFailure::Retry(retry)));
    assert_eq!(worker.budget.max_output_tokens, Some(100));
    let agent = worker.agent().unwrap();
    assert!(matches!(&agent.prompt, Brief::Template(it) if it.source == "Do {{ task.id }}."));
    assert_eq!((&*agent.model.written, &*agent.extras.env["A"].source), ("opus", "b"));
    assert_eq!(tasks.member(Crew::Reviewer).unwrap().agent().unwrap().model.written, "haiku");

    let stored = serde_json::to_string(&workflow).unwrap();
    assert_eq!(serde_json::from_str::<Workflow>(&stored).unwrap(), workflow);
}

#[test]
fn a_bare_step_has_the_whole_crew() {
    let project = Project::new();
    project.write("part.yaml", "steps: [{ id: w, tasks: { from: board } }]");
    let workflow = project.load_yaml("steps: [{ id: u, use: part.yaml }]").unwrap().workflow;
    let tasks = only_tasks(&workflow);
    assert_eq!((tasks.command_timeout_ms, tasks.escalate_after_ms), (3_600_000, 14_400_000));
    let describe = |step: &Step| {
        let AgentStep { model, extras, .. } = step.agent().unwrap();
        let (role, effort) = (workflow.role(step), extras.effort.as_deref().unwrap());
        let first = extras.result.as_ref().map(|schema| schema["required"][0].clone());
        let (id, model, access) = (&step.id, &model.written, extras.access);
        format!("{id} {role} {model} {effort} {access:?} {}", first.unwrap_or_default())
    };
    let expected = [
        r#"u/w/worker worker sonnet high Write "status""#,
        r#"u/w/senior senior opus medium Write "status""#,
        r#"u/w/escalation escalation opus xhigh Write "status""#,
        r#"u/w/reviewer reviewer opus high Read "verdict""#,
        r#"u/w/security security opus high Read "verdict""#,
        "u/w/scout scout sonnet medium Read null",
    ];
    assert_eq!(Vec::from_iter(tasks.crew.iter().map(describe)), expected);
}

#[test]
fn flags_win_are_checked_and_need_a_step() {
    let mut project = Project::new();
    project.flags.model = Some("sonnet".into());
    project.flags.tasks = TaskFlags {
        lanes: Some(9),
        gate: Some("true".into()),
        into: Some("b".into()),
        push: true,
        pr: false,
    };
    let workflow = project.load_yaml(FULL).unwrap().workflow;
    let tasks = only_tasks(&workflow);
    assert_eq!((&tasks.lanes, &tasks.into), (&literal(json!(9)), &literal(json!("b"))));
    assert_eq!((tasks.gate.as_deref(), tasks.push), (Some("true"), true));
    assert!(workflow.agent_steps().all(|(_, agent)| agent.model.written == "sonnet"));

    let unused = ["--lanes", "--gate", "--into", "--push"]
        .map(|flag| format!("warning: `{flag}` has no effect"));
    let unused = unused.each_ref().map(String::as_str);
    assert_problems(project.load_yaml("steps: [{ id: a, run: x }]"), &unused);
    assert_problems(project.load(&root(json!({}))), &unused);
    assert_problems(project.load_yaml("steps: [{ id: a, tasks: {} }]"), &["`from` is missing"]);

    project.flags.tasks = TaskFlags {
        lanes: Some(0),
        gate: Some(" ".into()),
        into: Some("".into()),
        push: false,
        pr: false,
    };
    let wrong =
        ["`--lanes` must be … 1 to 256", "the command is blank … --gate", "`--into` is empty"];
    assert_problems(project.load_yaml(FULL), &wrong);
}
