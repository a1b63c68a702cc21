use std::collections::BTreeMap;

use lanework_types::Usd;
use lanework_workflow::*;
use serde_json::json;

use crate::project::{Project, assert_problems, one_codon, root};

#[test]
fn every_field_reaches_the_model() {
    let project = Project::new();
    let prompt = project.write("flows/p.md", "Plan.");
    let system = project.write("flows/s.md", "Be brief.");
    project.write("flows/g.md", "In <%AGENT_ROOT%>.");
    project.write("flows/seed/x.txt", "x");
    project.write("flows/hank.json", include_str!("every_field.json"));
    let loaded = project.load_file("flows").unwrap();
    assert_eq!(loaded.warnings.to_string(), "");
    let workflow = loaded.workflow;
    assert_eq!(
        (workflow.name.as_str(), workflow.description.as_deref()),
        ("All", Some("Each field"))
    );
    assert_eq!(workflow.file, project.path("flows/hank.json"));
    assert_eq!(workflow.system_prompt.as_deref(), Some("In <%AGENT_ROOT%>.\n\nBe brief."));
    let whole = Budget {
        max_usd: Some(Usd::new(10.0)),
        allocation: Allocation::ProportionalStrict,
        shares: BTreeMap::from([("plan".into(), 0.25)]),
        ..Budget::default()
    };
    assert_eq!(workflow.budget, whole);

    let agent = AgentStep {
        model: lanework_models::Catalog::default().resolve("haiku").unwrap(),
        prompt: Brief::Prompt(Prompt::Files(vec![prompt])),
        system_prompt: Some(Prompt::Files(vec![system])),
        continues: false,
        rig: Some(vec![
            RigItem {
                task: RigTask::Copy { from: project.path("flows/seed"), to: "app".into() },
                allow_failure: false,
            },
            RigItem {
                task: RigTask::Command { run: "make".into(), in_last_copied: true },
                allow_failure: true,
            },
        ]),
        checkpointed: vec!["app/**".into()],
        env: BTreeMap::from([("MODE".into(), "ci".into())]),
        outputs: vec![Output { copy: vec!["app/dist".into()], before: vec!["make dist".into()] }],
        sentinels: vec![],
        exhaust: None,
        auto_compact: true,
        idle_timeout_seconds: 30,
        extras: AgentExtras::default(),
    };
    let plan = Step {
        id: "plan".into(),
        name: "Plan".into(),
        description: Some("First".into()),
        budget: Budget {
            max_usd: Some(Usd::new(1.5)),
            max_time_ms: Some(2500),
            max_output_tokens: Some(100),
            max_context_tokens: Some(200),
            on_exceeded: Some(OnExceeded::Complete),
            ..Budget::default()
        },
        on_failure: OnFailure::Retry(Retry { max_retries: 5, delay_ms: 0, max_delay_ms: 60_000 }),
        archive: vec!["tmp/**".into()],
        kind: StepKind::Agent(Box::new(agent)),
        condition: None,
        timeout_ms: None,
    };
    assert_eq!(workflow.steps[0], plan);

    let StepKind::Loop(rounds) = &workflow.steps[1].kind else { panic!("not a loop") };
    assert_eq!(rounds.until, Until::Iterations(3));
    assert_eq!(workflow.steps[1].archive, ["notes/**"]);
    let dig = rounds.steps[0].agent().unwrap();
    assert_eq!(dig.exhaust, Some(Exhaust { prompt: "More.".into(), max_extensions: 7 }));
    assert_eq!((dig.continues, dig.idle_timeout_seconds, &dig.rig), (true, 180, &Some(vec![])));
    assert_eq!(
        dig.sentinels[0].config["execution"],
        json!({ "strategy": "count", "threshold": 5 })
    );

    let stored = serde_json::to_string(&workflow).unwrap();
    assert_eq!(serde_json::from_str::<Workflow>(&stored).unwrap(), workflow);
}

#[test]
fn a_workflow_is_named_after_its_folder_or_file_and_never_rewritten() {
    let project = Project::new();
    let text = root(json!({})).to_string();
    let path = project.write("nightly.json", &text);
    let by_file = project.load_file("nightly.json").unwrap().workflow;
    assert_eq!(by_file.name, "nightly");
    assert_eq!(std::fs::read_to_string(path).unwrap(), text);
    let by_folder = project.load_text(text + " ").unwrap().workflow;
    assert_eq!(by_folder.name, "project");
    assert_eq!(by_folder.digest.len(), 64);
    assert_ne!(by_folder.digest, by_file.digest);
}

#[test]
fn root_fields() {
    let project = Project::new();
    project.write("s.md", "Be brief.");
    project.check_table(include_str!("tables/root.txt"), root);
}

#[test]
fn codon_fields() {
    Project::new().check_table(include_str!("tables/codon.txt"), one_codon);
}

#[test]
fn files_and_rigs() {
    let project = Project::new();
    project.write("p.md", "Plan.");
    project.write("empty.md", "---\nname: x\n---\n");
    project.write("big.md", "x".repeat((1 << 20) + 1));
    project.write("latin.md", b"ok\ncaf\xe9");
    project.write("front.md", "---\nname: x\n  autor: me\ntags: a\nversion: [1]\n---\nPlan.");
    project.write("seed/x.txt", "x");
    project.write("linked/x.txt", "x");
    project.write("piped/x.txt", "x");
    project.write("../outside.md", "Plan.");
    project.link("link.md", "p.md");
    project.link("dangling", "nowhere");
    project.link("alias", "seed");
    project.link("linked/y.txt", "x.txt");
    project.fifo("piped/pipe");
    project.check_table(include_str!("tables/files.txt"), one_codon);
}

#[test]
fn requirements_fail_a_run_and_only_warn_a_check() {
    let mut project = Project::new();
    let needs = root(json!({
        "requirements": { "env": [" A ", "B", "C", "D"], "tools": ["sh", "no-such-tool"] },
    }));
    let vars = [("A", "1"), ("HANKWEAVE_B", "1"), ("C", ""), ("D", "1"), ("HANKWEAVE_D", "unset")];
    for (name, value) in vars.into_iter().chain([("PATH", "/bin")]) {
        project.set(name, value);
    }
    let missing =
        ["error: … `C` is not set", "error: … `D`", "error: … `no-such-tool` is not on PATH"];
    assert_problems(project.load(&needs), &missing);
    project.requirements = Requirements::Warn;
    let loaded = project.load(&needs).unwrap();
    assert_eq!(loaded.warnings.warning_count(), 3);
    assert_eq!(loaded.required_env, ["A", "B", "C", "D"]);
}
