//! What a run was started with. Stored in journals.

use std::path::{Path, PathBuf};
use std::time::Duration;

use lanework_agents::Choice;
use lanework_workflow::{Loaded, Overrides, TaskFlags};
use serde::{Deserialize, Serialize};

use crate::execution::resolve;
use crate::fleet::Cluster;
use crate::{Error, RunDir, data};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// A fingerprint of the data that no edit to the workflow's own files changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data_mark: Option<String>,
    /// Only a fork has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The run that it was forked from.
    pub run: String,
    /// If that worked `here`, the fork has a copy of its repository, and works in this folder of it.
    pub folder: PathBuf,
}

impl Launch {
    pub fn workspace(&self, dir: &RunDir) -> PathBuf {
        match &self.origin {
            Some(origin) => dir.workspace().join(&origin.folder).components().collect(),
            None if self.here => self.cwd.clone(),
            None => dir.workspace(),
        }
    }

    pub(crate) fn existing_workspace(&self, dir: &RunDir) -> Result<PathBuf, Error> {
        let workspace = self.workspace(dir);
        if !workspace.is_dir() {
            let problem = format!("the workspace {} is gone", workspace.display());
            return Err(Error::refused(problem, "put it back, or begin again with --start-new"));
        }
        Ok(workspace)
    }

    /// The data as steps are told of it. A fork has its own, if that was copied with the user's folder.
    pub(crate) fn data_for_steps(&self, dir: &RunDir) -> PathBuf {
        let inside = self.data.strip_prefix(&self.cwd).ok();
        let inside = inside.filter(|_| self.here && self.origin.is_some());
        let copied = inside.map(|path| self.workspace(dir).join(path).components().collect());
        copied.filter(|path: &PathBuf| path.exists()).unwrap_or_else(|| self.data.clone())
    }

    /// As if it had been started in `folder`, to work there.
    pub(crate) fn working_in(&self, folder: &Path) -> Launch {
        Launch { cwd: folder.to_owned(), here: true, origin: None, ..self.clone() }
    }

    /// Takes the data's fingerprints as it is now.
    pub(crate) fn fingerprint_data(&mut self, dir: &RunDir, loaded: &Loaded) -> Result<(), Error> {
        if self.here {
            return Ok(());
        }
        let settings = &loaded.settings;
        let time_limit = Duration::from_millis(settings.data_hash_time_limit_ms);
        let output_dir = settings.output_dir.as_deref().map(resolve);
        let leave_out: Vec<&Path> =
            [dir.root(), &self.workflow].into_iter().chain(output_dir.as_deref()).collect();
        let unmarked: Vec<&Path> = loaded.files.iter().map(PathBuf::as_path).collect();
        let found = data::fingerprints(&self.data, &leave_out, &unmarked, time_limit)?;
        self.data_hash = found.hash;
        self.data_mark = Some(found.mark);
        Ok(())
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<FromBundle>,
    #[serde(skip_serializing_if = "Cluster::is_off")]
    pub cluster: Cluster,
}

/// The bundle that a workflow was unpacked from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FromBundle {
    pub path: String,
    pub hash: String,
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
        matches!(self.agent, Some(Choice::Rehearse(_) | Choice::Replay(_)))
    }

    pub fn is_replay(&self) -> bool {
        matches!(self.agent, Some(Choice::Replay(_)))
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
            bundle: self.bundle.or(remembered.bundle),
            cluster: self.cluster.over(remembered.cluster),
        }
    }
}
