//! `tools/scripted-model`, and the settings of a user whose every agent points at it.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use lanework_agents::Choice;
use lanework_conformance::{DUMMY_KEY, World};
use lanework_testkit::{ScriptedModel, codex_config, find_program, gemini_settings, in_repository};
use serde_json::{Value, json};

pub const CODEX_CONFIG: &str = "home/.codex/config.toml";
pub const GEMINI_SETTINGS: &str = "home/.gemini/settings.json";

fn pinned(program: &str) -> PathBuf {
    in_repository("target/agents/node_modules/.bin").join(program)
}

pub fn can_serve(program: Option<&str>) -> bool {
    find_program("python3").is_some()
        && program.is_none_or(|program| pinned(program).exists() && find_program("node").is_some())
}

pub fn serve(w: &mut World, rules: Value) -> ScriptedModel {
    let model = ScriptedModel::start_in(w.path(""), rules);
    point_at(w, &model.url);
    model
}

pub fn turns(w: &mut World, turns: Value) -> ScriptedModel {
    serve(w, json!([{ "turns": turns }]))
}

/// Bound but not listening: it refuses connections, and nobody else can take its port.
pub fn closed_port(w: &mut World) -> tokio::net::TcpSocket {
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    point_at(w, &format!("http://{}", closed.local_addr().unwrap()));
    closed
}

fn point_at(w: &mut World, url: &str) {
    if std::fs::create_dir(w.path("bin")).is_ok() {
        find_program("node").inspect(|node| symlink(node, w.path("bin/node")).unwrap());
    }
    w.set("PATH", format!("{}:{}:/usr/bin:/bin", pinned("").display(), w.path("bin").display()));
    w.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    w.set("ANTHROPIC_BASE_URL", url);
    w.set("OPENAI_BASE_URL", format!("{url}/v1"));
    w.set("GOOGLE_GEMINI_BASE_URL", url);
    for key in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"] {
        w.set(key, DUMMY_KEY);
    }
    w.write(CODEX_CONFIG, codex_config(url, "OPENAI_API_KEY"));
    let mut gemini = gemini_settings();
    if matches!(w.choice, Choice::Acp(_)) {
        // The protocol has no say in these, so they are left to the agent's user.
        gemini["general"]["maxAttempts"] = 1.into();
        w.set("GEMINI_CLI_NO_RELAUNCH", "true");
    }
    w.write(GEMINI_SETTINGS, format!("// With a comment.\n{gemini}"));
}

/// One field of each request that the server has had.
pub fn logged(w: &World, field: &str) -> Vec<Value> {
    let log = w.read("requests");
    log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[field].take()).collect()
}

pub fn last_request(w: &World) -> String {
    let bodies = std::fs::read_dir(w.path("bodies")).unwrap().map(|entry| entry.unwrap().path());
    let number = |path: &PathBuf| path.file_stem()?.to_str()?.parse::<u64>().ok();
    std::fs::read_to_string(bodies.max_by_key(number).unwrap()).unwrap()
}
