//! What the agents' own tools can reach.

use lanework_testkit::{ScriptedModel, World, codon, json};

use crate::one_vendor::{install, install_codex};

tests! {
    the_api_agent_reads_linked_data,
    gemini_reads_linked_data,
    the_api_agent_cannot_read_what_is_hidden,
    codex_keeps_its_own_sandbox_unless_its_settings_say_not,
}

const BRIEF: &str = "read_only_data_source/brief.md";

fn reading(w: &mut World, tool: &str, file: &str) -> ScriptedModel {
    let turns = json!([{"tool": tool, "input": {"file_path": file}}, {"text": "Read."}]);
    let model = ScriptedModel::start(w, json!([{ "turns": turns }]));
    w.set("OPENAI_BASE_URL", format!("{}/v1", model.url));
    model
}

fn has_read(model: &ScriptedModel) -> bool {
    model.bodies().iter().any(|body| body.contains("Plan a small library."))
}

fn the_api_agent_reads_linked_data(w: &mut World) {
    w.workflow(
        "{ workspace: fresh, steps: [{ id: a, agent: Go., model: gpt-5.5, access: read }] }",
    );
    for data in ["data", "data/brief.md"] {
        let model = reading(w, "read", BRIEF);
        w.lanework("run .").arg(data).exits(0);
        assert!(has_read(&model), "{data}");
        std::fs::remove_dir_all(w.root.path("model")).unwrap();
    }
}

fn gemini_reads_linked_data(w: &mut World) {
    let model = reading(w, "read_file", BRIEF);
    install(w, "gemini");
    w.root.write("home/.gemini/settings.json", r#"{"privacy": {"usageStatisticsEnabled": false}}"#);
    w.set("GOOGLE_GEMINI_BASE_URL", &model.url);
    w.set("GEMINI_API_KEY", "dummy");
    w.hank([codon("a", json!({ "model": "gemini-2.5-pro" }))]);
    w.lanework("run hank.json data").exits(0).says("Gemini CLI");
    assert!(has_read(&model));
}

fn the_api_agent_cannot_read_what_is_hidden(w: &mut World) {
    let model = reading(w, "read", "data/brief.md");
    w.workflow("steps: [{ id: a, agent: Go., model: gpt-5.5 }]");
    w.project.write("lanework.yaml", format!("sandbox: {{ hide: [{}/data] }}", w.project));
    for (sandbox, is_read) in [("require", false), ("off", true)] {
        w.lanework("run . --sandbox").arg(sandbox).exits(0);
        assert_eq!(has_read(&model), is_read, "{sandbox}");
    }
}

fn codex_keeps_its_own_sandbox_unless_its_settings_say_not(w: &mut World) {
    let turns = json!([{"shell": "touch $HOME/stray"}, {"text": "Tried."}]);
    let model = ScriptedModel::start(w, json!([{ "turns": turns }]));
    install_codex(w, &model);
    w.workflow("steps: [{ id: a, agent: Go., model: gpt-5.5, access: read }]");
    w.lanework("run . --sandbox off").exits(0);
    assert!(!w.root.has("home/stray"));
    let config = w.root.read("home/.codex/config.toml");
    w.root
        .write("home/.codex/config.toml", format!("sandbox_mode = 'danger-full-access'\n{config}"));
    w.lanework("run . --sandbox off").exits(0);
    assert!(w.root.has("home/stray"));
}
