//! The `git` program, run in an environment that cannot point it at another repository.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

/// Environment variables that name a repository to git, or change how one is read.
pub const REDIRECTING_VARIABLES: [&str; 15] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

#[derive(Clone, Default)]
pub(crate) struct Program {
    environment: Vec<(OsString, OsString)>,
}

impl Program {
    pub(crate) fn new(environment: impl Iterator<Item = (OsString, OsString)>) -> Program {
        let kept = environment
            .filter(|(name, _)| !REDIRECTING_VARIABLES.iter().any(|other| name == other));
        Program { environment: kept.collect() }
    }

    /// A variable that holds a path, unless it is unset or empty.
    pub(crate) fn path(&self, variable: &str) -> Option<&Path> {
        let (_, value) = self.environment.iter().rfind(|(name, _)| name == variable)?;
        (!value.is_empty()).then(|| Path::new(value))
    }

    pub(crate) fn command(&self, directory: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args(arguments).current_dir(directory).stdin(Stdio::null());
        command.env_clear().envs(self.environment.iter().cloned());
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
        command
    }

    /// What it prints, less the last newline, or else its complaint.
    pub(crate) fn output(&self, directory: &Path, arguments: &[&str]) -> Result<Vec<u8>, String> {
        let output = self.command(directory, arguments).output();
        let mut output = output.map_err(|cause| format!("git cannot be run: {cause}"))?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).trim().to_owned());
        }
        output.stdout.pop_if(|last| *last == b'\n');
        Ok(output.stdout)
    }
}
