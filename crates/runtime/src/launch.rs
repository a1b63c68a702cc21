//! What a run was started with. Stored in journals.

use std::path::PathBuf;

use lanework_agents::Choice;
use lanework_workflow::{Overrides, TaskFlags};
use serde::{Deserialize, Serialize};

use crate::RunDir;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub run: String,
    /// Where the run was started, which is where its configuration files are looked for.
    pub cwd: PathBuf,
    pub workflow: PathBuf,
    pub data: PathBuf,
    /// Hankweave's fingerprint of the data.
    pub data_hash: String,
    pub flags: Flags,
    /// The workspace is `cwd`, rather than a folder of the run's own.
    #[serde(default)]
    pub here: bool,
}

impl Launch {
    pub fn workspace(&self, dir: &RunDir) -> PathBuf {
        if self.here { self.cwd.clone() } else { dir.workspace() }
    }

    pub fn is_rehearsal(&self) -> bool {
        self.flags.is_rehearsal()
    }
}

/// The flags that a run remembers. Paths in them are absolute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Flags {
    /// `None` lets each step's model choose.
    pub agent: Option<Choice>,
    pub overrides: Overrides,
    pub sandbox: Option<Sandbox>,
    pub unattended: bool,
    pub copy_data: bool,
    pub overwrite_output: bool,
    pub anthropic_base_url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sandbox {
    Auto,
    Off,
    Require,
}

impl Flags {
    pub fn is_rehearsal(&self) -> bool {
        matches!(self.agent, Some(Choice::Rehearse(_)))
    }

    /// These flags, with the remembered ones wherever these say nothing.
    #[must_use]
    pub fn over(self, remembered: Flags) -> Flags {
        let (new, old) = (self.overrides, remembered.overrides);
        Flags {
            agent: self.agent.or(remembered.agent),
            overrides: Overrides {
                model: new.model.or(old.model),
                max_usd: new.max_usd.or(old.max_usd),
                max_time_ms: new.max_time_ms.or(old.max_time_ms),
                idle_timeout_seconds: new.idle_timeout_seconds.or(old.idle_timeout_seconds),
                ignore_rig_failures: new.ignore_rig_failures || old.ignore_rig_failures,
                output_dir: new.output_dir.or(old.output_dir),
                inputs: old.inputs.into_iter().chain(new.inputs).collect(),
                role_models: old.role_models.into_iter().chain(new.role_models).collect(),
                max_agents: new.max_agents.or(old.max_agents),
                tasks: TaskFlags {
                    lanes: new.tasks.lanes.or(old.tasks.lanes),
                    gate: new.tasks.gate.or(old.tasks.gate),
                    into: new.tasks.into.or(old.tasks.into),
                    push: new.tasks.push || old.tasks.push,
                    pr: new.tasks.pr || old.tasks.pr,
                },
            },
            sandbox: self.sandbox.or(remembered.sandbox),
            unattended: self.unattended || remembered.unattended,
            copy_data: self.copy_data || remembered.copy_data,
            overwrite_output: self.overwrite_output || remembered.overwrite_output,
            anthropic_base_url: self.anthropic_base_url.or(remembered.anthropic_base_url),
        }
    }
}
