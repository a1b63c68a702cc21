use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use lanework_workflow::Environment;

use crate::{Error, Home};

pub const NOTIFY_VARIABLE: &str = "LANEWORK_NOTIFY";
pub const WEBHOOK_VARIABLE: &str = "LANEWORK_WEBHOOK";

/// Where a command was given and with what environment. Nothing else reads the process's own.
#[derive(Clone, Debug)]
pub struct Surroundings {
    /// Absolute, with no symlinks.
    pub cwd: PathBuf,
    pub env: BTreeMap<OsString, OsString>,
}

impl Surroundings {
    pub fn of_this_process() -> Result<Surroundings, Error> {
        let cwd = std::env::current_dir()
            .map_err(Error::io("find the current directory", Path::new(".")))?;
        Ok(Surroundings { cwd, env: std::env::vars_os().collect() })
    }

    /// `$LANEWORK_HOME`, or else the platform's state directory.
    pub fn home(&self) -> Result<Home, Error> {
        let under_home =
            if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
        let state =
            || self.path("XDG_STATE_HOME").or_else(|| Some(self.path("HOME")?.join(under_home)));
        let root = self.path("LANEWORK_HOME").or_else(|| Some(state()?.join("lanework")));
        root.map(Home::at).ok_or_else(|| {
            Error::refused("there is nowhere to keep runs", "set LANEWORK_HOME or HOME")
        })
    }

    pub fn var(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// What agents and commands start from. Who is told of a run is often a secret, and a run that
    /// one of them starts is not the user's to hear of.
    pub fn env_for_programs(&self) -> BTreeMap<OsString, OsString> {
        let mut env = self.env.clone();
        env.retain(|name, _| name != NOTIFY_VARIABLE && name != WEBHOOK_VARIABLE);
        env
    }

    /// What the loader may see, for a run that began in `cwd`.
    pub fn environment(&self, cwd: &Path) -> Environment {
        let text = |(name, value): (&OsString, &OsString)| {
            Some((name.to_str()?.into(), value.to_str()?.into()))
        };
        Environment { cwd: cwd.to_owned(), vars: self.env.iter().filter_map(text).collect() }
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.var(name).map(|value| self.cwd.join(value))
    }
}
