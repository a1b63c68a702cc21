//! `tools/scripted-model` on loopback, and the settings that point the pinned agents at it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::{Folder, World, find_program, in_repository, json_lines};

pub const DUMMY_KEY: &str = "dummy-key-0123456789";
const CLAUDE: &str = "target/agents/node_modules/.bin/claude";

/// Stopped when dropped.
pub struct ScriptedModel {
    pub url: String,
    server: Child,
    folder: Folder,
}

impl ScriptedModel {
    pub fn is_available() -> bool {
        in_repository(CLAUDE).exists() && find_program("python3").is_some()
    }

    /// Serves `rules` to the world's Claude Code.
    pub fn serve(world: &mut World, rules: Value) -> ScriptedModel {
        let model = ScriptedModel::start(world, rules);
        world.set("ANTHROPIC_BASE_URL", &model.url);
        world.set("ANTHROPIC_API_KEY", DUMMY_KEY);
        world.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        world.set("CLAUDE_PATH_TO_CLAUDE_EXECUTABLE", in_repository(CLAUDE));
        model
    }

    pub fn start(world: &World, rules: Value) -> ScriptedModel {
        ScriptedModel::start_in(world.root.path("model"), rules)
    }

    /// Serves `rules`, which the top of `tools/scripted-model` describes. Its log is `requests` in
    /// `folder`, and each request's body is in `bodies`.
    pub fn start_in(folder: PathBuf, rules: Value) -> ScriptedModel {
        let folder = Folder(folder);
        folder.write("script.json", json!({ "rules": rules }).to_string());
        folder.write("requests", "");
        // It keeps the test's environment, which a Python version manager may need.
        let server = Command::new("python3")
            .arg(in_repository("tools/scripted-model"))
            .args(["script.json", "--log", "requests", "--dump", "bodies"])
            .current_dir(&folder.0)
            .stdout(Stdio::piped())
            .spawn();
        let mut model = ScriptedModel { url: String::new(), server: server.unwrap(), folder };
        let mut announced = BufReader::new(model.server.stdout.take().unwrap()).lines();
        let port = announced.next().expect("the scripted model did not start").unwrap();
        model.url = format!("http://127.0.0.1:{port}");
        model
    }

    /// The server's log line for each request so far.
    pub fn requests(&self) -> Vec<Value> {
        json_lines(&self.folder.read("requests"))
    }

    /// The whole body of each request so far.
    pub fn bodies(&self) -> Vec<String> {
        self.folder.sub("bodies").files().into_values().collect()
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// A `config.toml` that sends Codex to `url`, with the key that is in `key_variable`.
pub fn codex_config(url: &str, key_variable: &str) -> String {
    format!(
        r#"model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false }}
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "{key_variable}"
wire_api = "responses"
"#
    )
}

/// A `settings.json` with which Gemini takes a key, and calls nothing but its model.
pub fn gemini_settings() -> Value {
    json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
    })
}
