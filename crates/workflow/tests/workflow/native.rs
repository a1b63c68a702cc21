//! What native workflows load as.

use std::path::Path;

use lanework_types::Usd;
use lanework_workflow::template::{Expression, Template, Value};
use lanework_workflow::*;
use serde_json::json;

use crate::project::{Project, assert_problems};

pub const CHECK: &str = "
inputs: { what: { type: string }, depth: 1 }
outputs: { verdict: '{{ steps.again.text }}' }
globalSystemPromptText: Be strict.
budget: { maxDollars: 2, maxTimeSeconds: 9, allocation: proportional, shares: { first: 0.5 } }
steps:
  - { id: first, agent: 'Check {{ inputs.what }}.', appendSystemPromptText: Be brief. }
  - { id: again, agent: '{{ steps.first.text }}', continue: first }
";

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

fn template(source: &str, uses: &[&str]) -> Template {
    Template { source: source.into(), uses: strings(uses) }
}

fn expression(source: &str, uses: &[&str]) -> Expression {
    Expression { source: source.into(), uses: strings(uses) }
}

fn step<'w>(workflow: &'w Workflow, id: &str) -> &'w Step {
    workflow.all_steps().find(|step| step.id == id).unwrap()
}

fn every_kind() -> Workflow {
    let project = Project::new();
    project.write("p.md", "List {{ inputs.focus }}.\n");
    project.write("lib/check.yaml", CHECK);
    project.write("workflow.json", include_str!("every_kind.json"));
    let loaded = project.load_file(".").unwrap();
    assert_eq!(loaded.warnings.to_string(), "");
    loaded.workflow
}

#[test]
fn the_root_and_an_agent_step_reach_the_model() {
    let workflow = every_kind();
    let input = |name: &str, value| Input { name: name.into(), value };
    let count = expression("steps.list.result.items | length", &["list"]);
    let native = Native {
        pull_request: None,
        workspace: Workspace::Fresh,
        inputs: vec![
            input("focus", Argument::Literal(json!("errors"))),
            input("rounds", Argument::Literal(json!(2))),
            input("title", Argument::Text(template("On {{ inputs.focus }}", &[]))),
        ],
        outputs: [("count".into(), Argument::Computed(count))].into(),
        max_agents: 12,
        max_agents_yields: true,
        checkpointed: strings(&["**"]),
    };
    assert_eq!(workflow.native, Some(native));
    assert_eq!(workflow.budget.shares, [("list".into(), 0.5)].into());

    let list = step(&workflow, "list");
    let agent = list.agent().unwrap();
    assert_eq!((list.name.as_str(), list.timeout_ms), ("list", Some(1500)));
    assert_eq!(agent.prompt, Brief::Template(template("List {{ inputs.focus }}.\n", &[])));
    assert_eq!((agent.auto_compact, agent.idle_timeout_seconds), (true, 600));
    let extras = AgentExtras {
        role: Some("lister".into()),
        harness: Some("exec:./agent".into()),
        effort: Some("low".into()),
        access: Access::Read,
        view: View::Only(vec![template("src/**", &[])]),
        result: Some(json!({ "type": "object", "properties": { "items": { "type": "array" } } })),
        expect: vec![Expectation {
            that: expression("result.items", &[]),
            otherwise: template("List some.", &[]),
        }],
        continues: None,
        env: [("N".into(), template("1.10", &[]))].into(),
        ..AgentExtras::default()
    };
    assert_eq!(agent.extras, extras);

    let stored = serde_json::to_string(&workflow).unwrap();
    assert_eq!(serde_json::from_str::<Workflow>(&stored).unwrap(), workflow);
}

#[test]
fn the_other_kinds_reach_the_model() {
    let workflow = every_kind();
    let kind = |id| step(&workflow, id).kind.clone();
    let inside = |id| step(&workflow, id).children().to_vec();
    let items = expression("steps.list.result.items", &["list"]);
    let each = ForEachStep {
        items,
        name: Some("file".into()),
        limit: 12,
        steps: inside("all"),
        shared: true,
    };
    assert_eq!(kind("all"), StepKind::ForEach(each));
    let condition = Some(expression("steps.test.ok", &["test"]));
    let until = Until::Holds { limit: expression("inputs.rounds", &[]), condition };
    assert_eq!(kind("repair"), StepKind::Loop(LoopStep { until, steps: inside("repair") }));
    let fix = template("{% if previous %}{{ previous.test.stdout }}{% endif %}", &["test"]);
    assert_eq!(step(&workflow, "fix").agent().unwrap().prompt, Brief::Template(fix));
    let stdin = Some(template("{{ steps['fix'].text }}", &["fix"]));
    let run = RunStep {
        command: "make".into(),
        env: [].into(),
        stdin,
        access: Access::Write,
        once: true,
    };
    assert_eq!(kind("test"), StepKind::Run(run));
    assert_eq!(
        kind("both"),
        StepKind::Parallel(ParallelStep { steps: inside("both"), shared: false })
    );
    let (choices, default) = (strings(&["yes", "no"]), Some("no".into()));
    assert_eq!(
        kind("ship"),
        StepKind::Ask(AskStep { text: template("Ship?", &[]), choices, default })
    );
    assert_eq!(kind("notes"), StepKind::Group(vec![step(&workflow, "log").clone()]));
    let write = WriteStep { path: template("log.md", &[]), text: template("x", &[]), append: true };
    assert_eq!(kind("log"), StepKind::Write(write));
    let stop = StopStep { stop: StopAs::Person, message: template("Held.", &[]) };
    assert_eq!(kind("end"), StepKind::Stop(stop));
    let held = expression("steps.ship.answer == 'no'", &["ship"]);
    assert_eq!(step(&workflow, "end").condition, Some(held));
}

#[test]
fn a_used_workflow_is_inlined_under_its_step() {
    let workflow = every_kind();
    let sub = step(&workflow, "sub");
    let StepKind::Use(used) = &sub.kind else { panic!("not a use") };
    let title = Argument::Computed(expression("inputs.title", &[]));
    assert_eq!(used.given, [Input { name: "what".into(), value: title }]);
    assert_eq!(used.defaults, [Input { name: "depth".into(), value: Argument::Literal(json!(1)) }]);
    let verdict = Argument::Computed(expression("steps.again.text", &["sub/again"]));
    assert_eq!(used.outputs["verdict"], verdict);
    assert_eq!((sub.budget.max_usd, sub.budget.max_time_ms), (Some(Usd::new(2.0)), Some(9000)));
    assert_eq!(sub.budget.shares, [("sub/first".into(), 0.5)].into());

    let [first, again] = ["sub/first", "sub/again"].map(|id| step(&workflow, id).agent().unwrap());
    assert_eq!(first.system_prompt, Some(Prompt::Text("Be strict.\n\nBe brief.".into())));
    assert_eq!(again.system_prompt, Some(Prompt::Text("Be strict.".into())));
    assert_eq!(again.extras.continues.as_deref(), Some("sub/first"));
    assert_eq!(again.extras.role.as_deref(), Some("again"));
}

#[test]
fn each_layer_of_a_role_overrides_the_one_below() {
    let mut project = Project::new();
    let model = |project: &Project, caller: &str, used: &str, own: &str| {
        project.write(
            "u.yaml",
            format!("roles: {{{used}}}\nsteps: [{{id: worker, agent: Go, {own}}}]"),
        );
        let flow = format!("roles: {{{caller}}}\nsteps: [{{id: u, use: u.yaml}}]");
        let workflow = project.load_yaml(flow).unwrap().workflow;
        let (_, agent) = workflow.agent_steps().next().unwrap();
        format!("{} {}", agent.model.written, agent.extras.effort.as_deref().unwrap())
    };
    assert_eq!(model(&project, "", "", ""), "sonnet high");
    assert_eq!(model(&project, "", "worker: haiku", ""), "haiku high");
    let (caller, used) = ("worker: opus", "worker: {model: haiku, effort: low}");
    assert_eq!(model(&project, caller, used, ""), "opus low");
    project.set("XDG_CONFIG_HOME", project.path("config").to_str().unwrap());
    project.write("config/lanework/config.yaml", "roles: {worker: {model: fable, effort: max}}");
    assert_eq!(model(&project, caller, used, ""), "fable max");
    project.write("lanework.yaml", "roles: {worker: sonnet}");
    assert_eq!(model(&project, caller, used, ""), "sonnet max");
    let own = "model: haiku, effort: medium";
    assert_eq!(model(&project, caller, used, own), "haiku medium");
    project.flags.model = Some("opus".into());
    assert_eq!(model(&project, caller, used, own), "opus medium");
    project.flags.role_models.insert("worker".into(), "fable".into());
    assert_eq!(model(&project, caller, used, own), "fable medium");
}

#[test]
fn the_cap_on_agents_comes_from_the_highest_layer() {
    let mut project = Project::new();
    let cap = |project: &Project, root: &str, width: usize| {
        let branches: String = (0..width).map(|n| format!("{{id: s{n}, run: x}},")).collect();
        let flow = format!("{root}\nsteps: [{{id: p, parallel: [{branches}]}}]");
        project.load_yaml(flow).unwrap().workflow.native.unwrap().max_agents
    };
    assert_eq!([cap(&project, "", 2), cap(&project, "", 9)], [8, 9]);
    assert_eq!(cap(&project, "maxAgents: 3", 9), 3);
    project.write("lanework.yaml", "maxAgents: 5");
    assert_eq!(cap(&project, "maxAgents: 3", 9), 5);
    project.flags.max_agents = Some(1);
    assert_eq!(cap(&project, "maxAgents: 3", 9), 1);
}

#[test]
fn the_layers_of_hanks_do_not_apply() {
    let mut project = Project::new();
    project.write("hankweave.json", r#"{"model": "opus", "budget": {"maxDollars": 1}, "x": 1}"#);
    project.set("HANKWEAVE_RUNTIME_MODEL", "haiku");
    let workflow = project.load_yaml("steps: [{id: a, agent: Go}]").unwrap().workflow;
    assert_eq!(workflow.steps[0].agent().unwrap().model.written, "sonnet");
    assert_eq!(workflow.budget, Budget::default());
    assert_eq!(workflow.native.unwrap().checkpointed, strings(&[]));
}

#[test]
fn flags_set_inputs_by_their_type() {
    const FLOW: &str = "inputs:
  task:
  rounds: { default: 3, max: 5 }
  ratio: 1.0
  deep: false
  files: { type: list, default: [] }
  mode: { choices: [on, off], default: off }
steps: [{ id: a, run: x }]";
    let mut project = Project::new();
    let values = |project: &Project| -> serde_json::Value {
        let inputs = project.load_yaml(FLOW).unwrap().workflow.native.unwrap().inputs;
        let literal = |input: Input| match input.value {
            Argument::Literal(value) => value,
            other => panic!("{other:?}"),
        };
        inputs.into_iter().map(literal).collect()
    };
    let flags = |pairs: &[(&str, &str)]| pairs.iter().map(|&(k, v)| (k.into(), v.into())).collect();
    assert_problems(project.load_yaml(FLOW), &["error: … `task` is required … --set task=… :2:3"]);
    project.requirements = Requirements::Warn;
    assert_eq!(values(&project), json!([null, 3, 1, false, [], "off"]));

    project.flags.inputs = flags(&[
        ("task", "{{ 1 }}"),
        ("rounds", "5"),
        ("ratio", "0.5"),
        ("deep", "true"),
        ("files", "[\"a\"]"),
        ("mode", "on"),
    ]);
    assert_eq!(values(&project), json!(["{{ 1 }}", 5, 0.5, true, ["a"], "on"]));
    project.flags.inputs = flags(&[("tsak", ""), ("rounds", "6"), ("deep", "1"), ("mode", "of")]);
    let expected = [
        "error: unknown input `tsak` (did you mean `task`?) --set",
        "error: the input `rounds` cannot be `6` (use at most 5)",
        "error: the input `deep` must be true or false",
        "error: the input `mode` cannot be `of` (use `on` or `off`)",
    ];
    assert_problems(project.load_yaml(FLOW), &expected);
}

#[test]
fn a_literal_becomes_an_expression_for_the_same_value() {
    let items = json!(["a \"{{ b }}\"\n\\ é\u{1}", -1.5, 1e300, null, true, { "k": { "j": [] } }]);
    let flow =
        json!({ "steps": [{ "id": "e", "forEach": items, "steps": [{ "id": "a", "run": "x" }] }] });
    let workflow = Project::new().load(&flow).unwrap().workflow;
    let StepKind::ForEach(each) = &workflow.steps[0].kind else { panic!("not a forEach") };
    assert_eq!((each.items.evaluate(Value::from(())).unwrap(), each.limit), (items, 4));
}

#[test]
fn a_directory_means_its_workflow_before_its_hank() {
    let project = Project::new();
    let found = || locate(&project.env.cwd, Path::new("flows"));
    assert_eq!(found(), Path::new("flows"));
    for name in ["hank.json", "workflow.json", "workflow.yml", "workflow.yaml"] {
        project.write(&format!("flows/{name}"), "steps: [{id: a, run: x}]");
        assert_eq!(found(), Path::new("flows").join(name));
    }
    assert_eq!(project.load_file("flows").unwrap().workflow.name, "flows");
    let workflow = project.load_yaml("steps: [{id: u, use: flows}]").unwrap().workflow;
    assert_eq!(workflow.steps[0].children()[0].id, "u/a");
}
