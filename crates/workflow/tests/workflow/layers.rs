use std::collections::BTreeMap;

use lanework_types::Usd;
use lanework_workflow::{AgentStep, Allocation, Loaded, Settings, overlay};
use serde_json::{Value, json};

use crate::project::{Project, assert_problems, one_codon, root, with};

fn agent(loaded: &Loaded) -> &AgentStep {
    loaded.workflow.steps[0].agent().unwrap()
}

#[test]
fn each_layer_beats_the_one_below() {
    let mut project = Project::new();
    let seen = |project: &Project, hank: &Value| {
        let loaded = project.load(hank).unwrap();
        (agent(&loaded).model.written.clone(), agent(&loaded).idle_timeout_seconds)
    };
    let plain = root(json!({}));
    assert_eq!(seen(&project, &plain), ("haiku".into(), 180));
    project.write("hankweave.json", r#"{"model": "sonnet", "shimIdleTimeout": 1}"#);
    assert_eq!(seen(&project, &plain), ("sonnet".into(), 1));
    let own = root(json!({ "overrides": { "model": "opus", "shimIdleTimeout": 2 } }));
    assert_eq!(seen(&project, &own), ("opus".into(), 2));
    project.set("HANKWEAVE_RUNTIME_MODEL", "pi/acme/a");
    project.set("HANKWEAVE_RUNTIME_SHIM_IDLE_TIMEOUT", "3");
    assert_eq!(seen(&project, &own), ("pi/acme/a".into(), 3));
    project.flags.model = Some("pi/acme/b".into());
    project.flags.idle_timeout_seconds = Some(4);
    assert_eq!(seen(&project, &own), ("pi/acme/b".into(), 4));
    assert_eq!(seen(&project, &one_codon(json!({ "shimIdleTimeout": 5 }))).1, 5);
}

#[test]
fn limits_combine_by_minimum_and_flags_replace_them() {
    let mut project = Project::new();
    project.write("hankweave.json", r#"{"budget": {"maxDollars": 2, "maxTimeSeconds": 90}}"#);
    let budget = json!({
        "maxDollars": 5, "maxTimeSeconds": 60, "allocation": "proportional", "shares": { "a": 1 },
    });
    let hank = root(json!({ "overrides": { "budget": budget } }));
    let lowest = project.load(&hank).unwrap().workflow.budget;
    assert_eq!((lowest.max_usd, lowest.max_time_ms), (Some(Usd::new(2.0)), Some(60_000)));

    project.flags.max_usd = Some(Usd::new(50.0));
    project.flags.max_time_ms = Some(100_000);
    let raised = project.load(&hank).unwrap().workflow.budget;
    assert_eq!((raised.max_usd, raised.max_time_ms), (Some(Usd::new(50.0)), Some(100_000)));
    assert_eq!((raised.allocation, raised.shares["a"]), (Allocation::Proportional, 1.0));
}

#[test]
fn an_override_rescues_a_bad_model_and_keeps_the_budget() {
    let project = Project::new();
    let overrides = json!({ "overrides": { "model": "haiku", "budget": { "maxDollars": 1 } } });
    for model in ["nonesuch", "-"] {
        let hank = with(one_codon(json!({ "model": model })), overrides.clone());
        let loaded = project.load(&hank).unwrap();
        assert_eq!(agent(&loaded).model.written, "haiku");
        assert_eq!(loaded.workflow.budget.max_usd, Some(Usd::new(1.0)));
    }
}

#[test]
fn prices_come_from_every_file_and_the_nearest_wins() {
    let mut project = Project::new();
    let price = |project: &Project, changes| {
        agent(&project.load(&root(changes)).unwrap()).model.price.as_ref().unwrap().input
    };
    let yaml =
        |rate: u32| format!("models:\n- id: haiku\n  cost: {{ input: &r {rate}, output: *r }}");
    let json = |rate: u32| json!({ "models": [{ "id": "haiku", "cost": { "input": rate } }] });
    project.write("home/.config/lanework/config.yaml", yaml(11));
    project.write("xdg/lanework/config.yaml", yaml(12));
    project.write("lanework.yaml", "# Nothing yet\n");
    project.set("HOME", &project.path("home").to_string_lossy());
    assert_eq!(price(&project, json!({})), 11.0);
    project.set("XDG_CONFIG_HOME", &project.path("xdg").to_string_lossy());
    assert_eq!(price(&project, json!({})), 12.0);
    project.write("lanework.yaml", yaml(13));
    assert_eq!(price(&project, json!({})), 13.0);
    project.write("hankweave.json", json(14).to_string());
    assert_eq!(price(&project, json!({})), 14.0);
    assert_eq!(price(&project, json(15)), 15.0);
}

#[test]
fn settings_have_absolute_paths() {
    let mut project = Project::new();
    let file = json!({
        "outputDirectory": "./out", "anthropicBaseUrl": "http://127.0.0.1:9", "dataHashTimeLimit": 7,
    });
    project.write("hankweave.json", file.to_string());
    project.set("HANKWEAVE_RUNTIME_EXECUTION_BASE_DIR", "runs");
    project.set("HANKWEAVE_RUNTIME_IGNORE_RIG_FAILURES", "1");
    project.set("HANKWEAVE_RUNTIME_MODEL", "");
    let hank =
        one_codon(json!({ "rigSetup": [{ "type": "command", "command": { "run": "make" } }] }));
    let loaded = project.load(&hank).unwrap();
    let expected = Settings {
        output_dir: Some(project.path("out")),
        execution_base_dir: Some(project.path("runs")),
        anthropic_base_url: Some("http://127.0.0.1:9".into()),
        data_hash_time_limit_ms: 7,
        ..Settings::default()
    };
    assert_eq!(loaded.settings, expected);
    assert!(agent(&loaded).rig.as_ref().unwrap()[0].allow_failure);
    project.flags.output_dir = Some("elsewhere".into());
    assert_eq!(project.load(&hank).unwrap().settings.output_dir, Some(project.path("elsewhere")));
}

#[test]
fn hankweave_json_is_checked() {
    let project = Project::new();
    project.check_table(include_str!("tables/hankweave.txt"), |file| {
        project.write("hankweave.json", file.to_string());
        one_codon(json!({ "model": "pi/acme/small" }))
    });
}

#[test]
fn bad_variables_and_flags_are_named() {
    let mut project = Project::new();
    project.set("HANKWEAVE_RUNTIME_AUTOSTART", "yes");
    project.set("HANKWEAVE_RUNTIME_MODLE", "haiku");
    project.set("HANKWEAVE_RUNTIME_PORT", "80");
    project.set("HANKWEAVE_RUNTIME_SENTINEL_ENABLE_PERSISTENCE", "false");
    project.set("HANKWEAVE_RUNTIME_SHIM_IDLE_TIMEOUT", "NaN");
    project.flags.model = Some("sonet".into());
    project.flags.idle_timeout_seconds = Some(0);
    project.flags.max_usd = Some(Usd::new(1e-12));
    project.flags.max_time_ms = Some(0);
    let expected = [
        "error: `HANKWEAVE_RUNTIME_AUTOSTART` must be true or false",
        "error: … (did you mean `HANKWEAVE_RUNTIME_MODEL`?) HANKWEAVE_RUNTIME_MODLE",
        "warning: Lanework ignores `HANKWEAVE_RUNTIME_SENTINEL_ENABLE_PERSISTENCE`: a sentinel",
        "error: … must be a whole number from 1 to 1800",
        "error: unknown model `sonet` (did you mean `sonnet`?) --model",
        "error: `--shim-idle-timeout` must be",
        "error: the limit is zero … --max-cost",
        "error: the limit is zero … --max-time",
    ];
    assert_problems(project.load(&root(json!({}))), &expected);
}

#[test]
fn the_overlay_renames_and_removes() {
    let names = ["A", "B", "", "RUNTIME_PORT", "SENTINEL_KEY", "REPLAY_SPEED_MS", "TRACE_BINARY"];
    let mut vars = BTreeMap::from(names.map(|name| (format!("HANKWEAVE_{name}"), "1".to_owned())));
    vars.extend([("HANKWEAVE_B".into(), "unset".into()), ("C".into(), "1".into())]);
    assert_eq!(overlay(&vars), [("A".into(), Some("1".into())), ("B".into(), None)]);
}
