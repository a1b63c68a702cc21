use serde_json::{Value, json};

use crate::project::{Project, one_codon, with};

fn sentinel(changes: Value) -> Value {
    let base = json!({
        "id": "narrator", "name": "Narrator", "model": "anthropic/claude-haiku-4-5",
        "trigger": { "type": "event", "on": ["tool.result"] },
        "execution": { "strategy": "immediate" }, "userPromptText": "Narrate.",
    });
    with(base, changes)
}

#[test]
fn inline_configurations() {
    let project = Project::new();
    project.write("schema.js", "z.object({})");
    project.check_table(include_str!("tables/sentinel.txt"), |changes| {
        one_codon(json!({ "sentinels": [{ "sentinelConfig": sentinel(changes) }] }))
    });
}

#[test]
fn entries_and_files() {
    let project = Project::new();
    let write = |name, changes| project.write(name, format!("{:#}", sentinel(changes)));
    project.write("watch/ask.md", "Narrate.");
    project.write("top.md", "Be brief.");
    project.write("watch/torn.json", "{\n  \"id\": ");
    let good =
        json!({ "$schema": "x", "userPromptFile": "ask.md", "systemPromptFile": "../top.md" });
    let file = write("watch/good.json", good.clone());
    write("watch/escapes.json", json!({ "userPromptFile": "../../x.md" }));
    let structured = json!({ "output": "enum", "enumValues": ["a"] });
    write(
        "watch/typed.json",
        json!({ "structuredOutput": structured, "output": { "file": "a.md" } }),
    );
    let build = |entries| one_codon(json!({ "sentinels": entries }));
    project.check_table(include_str!("tables/sentinel_entries.txt"), build);

    let settings = json!({ "failCodonIfNotLoaded": true });
    let entries = json!([{ "sentinelConfig": "watch/good.json", "settings": settings }]);
    let workflow = project.load(&build(entries)).unwrap().workflow;
    let expected = lanework_workflow::Sentinel {
        id: "narrator".into(),
        folder: file.parent().unwrap().to_owned(),
        file: Some(file),
        config: sentinel(good),
        settings,
    };
    assert_eq!(workflow.steps[0].agent().unwrap().sentinels, [expected]);
}

#[test]
fn only_a_native_sentinel_with_structured_output_acts() {
    let project = Project::new();
    let structured = json!({ "structuredOutput": { "output": "enum", "enumValues": ["bad"] } });
    let entries =
        |act, changes| json!([{ "sentinelConfig": sentinel(changes), "settings": { "act": act } }]);
    project.check_rows(include_str!("tables/sentinel_acts.txt"), |row| {
        let case: Value = serde_json::from_str(row).unwrap();
        let changes = case.get("config").unwrap_or(&structured).clone();
        let entries = entries(case["act"].clone(), changes);
        let step = json!({ "id": "a", "agent": "Go.", "sentinels": entries });
        project.load_yaml(json!({ "steps": [step] }).to_string())
    });

    let entries = entries(json!({ "if": "output", "then": "stop" }), structured);
    let loaded = project.load(&one_codon(json!({ "sentinels": entries }))).unwrap();
    assert!(loaded.warnings.to_string().contains("`act` is ignored in a hank"));
    assert!(!loaded.workflow.steps[0].agent().unwrap().sentinels[0].acts());
}
