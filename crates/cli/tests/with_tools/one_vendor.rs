//! A board is worked by someone who has only Codex, only Gemini or only a key, and names no agent.

use lanework_testkit::{
    ScriptedModel, Value, World, codex_config, find_program, gemini_settings, in_repository, json,
};

tests! { only_codex, only_gemini, only_an_openai_key }

const PROGRAMS: &str = "target/agents/node_modules/.bin";

pub fn is_available() -> bool {
    let is_fetched = |name: &&str| in_repository(PROGRAMS).join(name).exists();
    // The world's `PATH` has /usr/bin, where one of the machine's own would be chosen.
    let is_installed = |name: &&str| std::path::Path::new("/usr/bin").join(name).exists();
    !["claude", "codex", "gemini"].iter().any(is_installed)
        && ScriptedModel::is_available()
        && find_program("node").is_some()
        && ["codex", "gemini"].iter().all(is_fetched)
}

/// `gives` makes the model's turn that gives a typed result.
fn serve(w: &mut World, gives: fn(Value) -> Value) -> ScriptedModel {
    let built =
        json!({"status": "complete", "summary": "Made", "check": "test -e made", "tests": []});
    let passed = json!({"verdict": "PASS", "summary": "Sound", "findings": []});
    let rules = json!([
        {"match": "Carry out one task", "turns": [{"shell": "touch made"}, gives(built)]},
        {"match": "Review a change", "turns": [gives(passed)]},
    ]);
    w.set("CLAUDE_PATH_TO_CLAUDE_EXECUTABLE", "");
    w.board(1);
    w.commit_all();
    ScriptedModel::start(w, rules)
}

pub fn install(w: &World, name: &str) {
    let programs =
        [(in_repository(PROGRAMS).join(name), name), (find_program("node").unwrap(), "node")];
    for (program, name) in programs {
        std::os::unix::fs::symlink(program, w.root.path(&format!("bin/{name}"))).unwrap();
    }
}

fn lands_on(w: &World, model: &ScriptedModel, agent: &str, families: [&str; 2]) {
    w.lanework("doctor").exits(0).says(&format!("default    {agent}, on"));
    w.lanework("work").exits(0).says("Claude's tiers run on");
    assert_eq!(w.landed(), ["TASK-1"]);
    let mut asked: Vec<String> =
        model.requests().iter().map(|it| it["model"].to_string()).collect();
    asked.dedup();
    assert!(
        asked.len() == 2 && asked.iter().zip(families).all(|(id, it)| id.contains(it)),
        "{asked:?}"
    );
    let status = w.lanework("status --json").exits(0).json();
    assert!(status["cost_usd"].as_f64() > Some(0.0) && status["cost_unknown"] == false, "{status}");
    w.assert_nothing_survives();
}

pub fn install_codex(w: &mut World, model: &ScriptedModel) {
    install(w, "codex");
    w.root.write("home/.codex/config.toml", codex_config(&model.url, "SCRIPTED_KEY"));
    w.set("SCRIPTED_KEY", "dummy");
}

fn only_codex(w: &mut World) {
    let model = serve(w, |result| json!({ "text": result }));
    install_codex(w, &model);
    lands_on(w, &model, "codex", ["sol", "astra"]);
}

fn only_gemini(w: &mut World) {
    let model = serve(w, |result| json!({ "text": result }));
    install(w, "gemini");
    w.root.write("home/.gemini/settings.json", gemini_settings().to_string());
    w.set("GOOGLE_GEMINI_BASE_URL", &model.url);
    w.set("GEMINI_API_KEY", "dummy");
    lands_on(w, &model, "gemini", ["flash", "pro"]);
}

fn only_an_openai_key(w: &mut World) {
    let model = serve(w, |result| json!({"tool": "StructuredOutput", "input": result}));
    w.set("OPENAI_BASE_URL", format!("{}/v1", model.url));
    w.set("OPENAI_API_KEY", "dummy");
    lands_on(w, &model, "api", ["sol", "astra"]);
}
