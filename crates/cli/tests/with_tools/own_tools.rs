//! What the agents' own tools can reach.

use lanework_testkit::{ScriptedModel, World, codon, json};

use crate::one_vendor::{install, install_codex};

tests! {
    the_api_agent_reads_linked_data,
    gemini_reads_linked_data,
    a_server_is_given_a_key_that_is_never_stored,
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

fn install_gemini(w: &mut World, model: &ScriptedModel) {
    install(w, "gemini");
    w.root.write("home/.gemini/settings.json", r#"{"privacy": {"usageStatisticsEnabled": false}}"#);
    w.set("GOOGLE_GEMINI_BASE_URL", &model.url);
    w.set("GEMINI_API_KEY", "dummy");
}

fn a_server_is_given_a_key_that_is_never_stored(w: &mut World) {
    let model = reading(w, "read_file", "data/brief.md");
    install_gemini(w, &model);
    w.workflow(
        r#"
        steps:
          - id: a
            agent: Go.
            model: gemini-2.5-pro
            mcp:
              m: { command: sh, args: [-c, printenv M_KEY > seen], env: { M_KEY: "is ${GH_TOKEN}" } }"#,
    );
    // Snapshots keep the workspace's files as they are, but for those that git ignores.
    w.project.write(".gitignore", "seen\n");
    w.lanework("run .").exits(1).says("the MCP server `m` needs GH_TOKEN; export it and resume");
    w.lanework("resume").env("GH_TOKEN", "dummy-0123456789").exits(0);
    assert_eq!(w.project.read("seen"), "is dummy-0123456789\n");
    assert_eq!(w.state.files_with("dummy-0123456789"), [""; 0]);
}

fn gemini_reads_linked_data(w: &mut World) {
    let model = reading(w, "read_file", BRIEF);
    install_gemini(w, &model);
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
