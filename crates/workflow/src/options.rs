//! What a caller gives the loader, and what it gets back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use lanework_types::Usd;
use serde::{Deserialize, Serialize};

use crate::{Diagnostics, SandboxSettings, Workflow};

/// The loader reads neither of these from its own process.
#[derive(Clone, Debug)]
pub struct Environment {
    /// Absolute.
    pub cwd: PathBuf,
    pub vars: BTreeMap<String, String>,
}

/// The command line's flags, which are the top configuration layer. Stored in journals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overrides {
    pub model: Option<String>,
    pub max_usd: Option<Usd>,
    pub max_time_ms: Option<u64>,
    pub idle_timeout_seconds: Option<u32>,
    pub ignore_rig_failures: bool,
    pub output_dir: Option<PathBuf>,
    /// `--set NAME=VALUE`, as typed.
    pub inputs: BTreeMap<String, String>,
    /// A model for each named role. It wins even over `model`.
    pub role_models: BTreeMap<String, String>,
    pub max_agents: Option<u32>,
    pub tasks: TaskFlags,
}

/// The flags that win over what every `tasks` step says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskFlags {
    pub lanes: Option<u32>,
    pub gate: Option<String>,
    pub into: Option<String>,
    pub push: bool,
    pub pr: bool,
}

/// What becomes of a required environment variable or program that is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requirements {
    Enforce,
    Warn,
}

/// What the configuration layers give beside the workflow. Paths are absolute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub output_dir: Option<PathBuf>,
    pub execution_base_dir: Option<PathBuf>,
    pub anthropic_base_url: Option<String>,
    pub data_hash_time_limit_ms: u64,
    #[serde(default)]
    pub sandbox: SandboxSettings,
    /// Of the socket. Zero means any free one.
    pub port: Option<u16>,
    /// With `false`, a run waits for a command on its socket.
    pub autostart: Option<bool>,
    /// How long a client of the socket may be silent. Zero means for ever.
    pub socket_idle_seconds: Option<u8>,
    /// Progress has a line for each report of spend.
    #[serde(default)]
    pub show_costs: bool,
    /// The event log is compressed when a session ends.
    #[serde(default)]
    pub diet_on_finalize: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            output_dir: None,
            execution_base_dir: None,
            anthropic_base_url: None,
            data_hash_time_limit_ms: 5000,
            sandbox: SandboxSettings::default(),
            port: None,
            autostart: None,
            socket_idle_seconds: None,
            show_costs: false,
            diet_on_finalize: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Loaded {
    pub workflow: Workflow,
    pub settings: Settings,
    /// The names under `requirements.env`.
    pub required_env: Vec<String>,
    /// The files and folders beside the workflow that it names.
    pub files: BTreeSet<PathBuf>,
    pub warnings: Diagnostics,
}

pub(crate) const OVERLAY_PREFIX: &str = "HANKWEAVE_";

/// The changes that `HANKWEAVE_X` variables make to an agent's environment: each sets `X`, or
/// removes it if its value is `unset`.
pub fn overlay(vars: &BTreeMap<String, String>) -> Vec<(String, Option<String>)> {
    const RESERVED: [&str; 4] = ["RUNTIME_", "SENTINEL_", "REPLAY_", "TRACE_"];
    let change = |(name, value): (&String, &String)| {
        let name = name.strip_prefix(OVERLAY_PREFIX)?;
        let reserved = matches!(name, "" | "TELEMETRY")
            || RESERVED.iter().any(|prefix| name.starts_with(prefix));
        (!reserved).then(|| (name.to_owned(), (value != "unset").then(|| value.clone())))
    };
    vars.iter().filter_map(change).collect()
}
