//! What we need to know of the user's `config.toml`. Codex reads it too, and reports its faults.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::{Host, environment};

pub struct Config {
    pub home: PathBuf,
    values: Value,
}

impl Config {
    pub fn read(host: &Host, step: &BTreeMap<String, String>) -> Config {
        let env = environment::layered(host, step, |name| name.ends_with("HOME"));
        let folder = |name| environment::value(&env, name).map(|path| host.cwd.join(path));
        let home =
            folder("CODEX_HOME").unwrap_or(folder("HOME").unwrap_or_default().join(".codex"));
        let text = fs::read_to_string(home.join("config.toml")).unwrap_or_default();
        Config { home, values: toml::from_str(&text).unwrap_or_default() }
    }

    /// The provider in use, unless it is OpenAI.
    pub fn provider_name(&self) -> Option<&str> {
        self.values["model_provider"].as_str().filter(|name| *name != "openai")
    }

    /// That provider's settings, or null if it is built in.
    pub fn provider(&self) -> &Value {
        self.provider_name().map_or(&Value::Null, |name| &self.values["model_providers"][name])
    }

    /// Whether the provider reads this variable.
    pub fn reads(&self, name: &str) -> bool {
        let headers = self.provider()["env_http_headers"].as_object();
        self.provider()["env_key"] == name
            || headers.is_some_and(|headers| headers.values().any(|variable| variable == name))
            || (self.provider_name() == Some("amazon-bedrock") && name.starts_with("AWS_"))
    }

    /// The user has turned Codex's own sandbox off, as where it cannot work.
    pub fn has_full_access(&self) -> bool {
        self.values["sandbox_mode"] == "danger-full-access"
    }

    pub fn instructions(&self) -> Option<&str> {
        self.values["developer_instructions"].as_str()
    }
}
