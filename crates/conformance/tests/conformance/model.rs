//! `tools/scripted-model`, and the settings of a user whose every agent points at it.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use lanework_agents::Choice;
use lanework_conformance::{DUMMY_KEY, World};
use lanework_process::find_program;
use serde_json::{Value, json};

pub const CODEX_CONFIG: &str = "home/.codex/config.toml";
pub const GEMINI_SETTINGS: &str = "home/.gemini/settings.json";

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn pinned(program: &str) -> PathBuf {
    in_repository("target/agents/node_modules/.bin").join(program)
}

/// Looks on the test's own `PATH`, which a world does not inherit.
fn on_path(program: &str) -> Option<PathBuf> {
    find_program(program.as_ref(), std::env::var_os("PATH").as_deref())
}

pub fn can_serve(program: Option<&str>) -> bool {
    on_path("python3").is_some()
        && program.is_none_or(|program| pinned(program).exists() && on_path("node").is_some())
}

pub struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn serve(w: &mut World, rules: Value) -> Server {
    w.write("script.json", json!({ "rules": rules }).to_string());
    w.write("requests", "");
    let mut command = Command::new("python3");
    command
        .arg(in_repository("tools/scripted-model"))
        .current_dir(w.path(""))
        .stdout(Stdio::piped());
    let arguments = ["script.json", "--log", "requests", "--dump", "dump"];
    let mut server = Server(command.args(arguments).spawn().unwrap());
    let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    point_at(w, &format!("http://127.0.0.1:{port}"));
    server
}

pub fn turns(w: &mut World, turns: Value) -> Server {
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
        on_path("node").inspect(|node| symlink(node, w.path("bin/node")).unwrap());
    }
    w.set("PATH", format!("{}:{}:/usr/bin:/bin", pinned("").display(), w.path("bin").display()));
    w.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    w.set("ANTHROPIC_BASE_URL", url);
    w.set("OPENAI_BASE_URL", format!("{url}/v1"));
    w.set("GOOGLE_GEMINI_BASE_URL", url);
    for key in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"] {
        w.set(key, DUMMY_KEY);
    }
    let codex = format!(
        r#"model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false }}
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
"#
    );
    w.write(CODEX_CONFIG, codex);
    let mut gemini = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
    });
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
    let bodies = std::fs::read_dir(w.path("dump")).unwrap().map(|entry| entry.unwrap().path());
    let number = |path: &PathBuf| path.file_stem()?.to_str()?.parse::<u64>().ok();
    std::fs::read_to_string(bodies.max_by_key(number).unwrap()).unwrap()
}
