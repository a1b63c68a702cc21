//! The pinned `backlog` CLI, which `tools/test` fetches.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub fn program() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/agents/node_modules/.bin/backlog")
}

/// Its output if it succeeds, or else its complaint.
pub fn run(project: &Path, arguments: &[&str]) -> Result<String, String> {
    let home = tempfile::tempdir().unwrap();
    // It can exit before a long listing has gone through a pipe.
    let stdout = home.path().join("stdout");
    let output = Command::new(program())
        .args(arguments)
        .current_dir(project)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap_or_default())
        .env("HOME", home.path())
        .stdin(Stdio::null())
        .stdout(File::create(&stdout).unwrap())
        .output()
        .unwrap();
    match output.status.success() {
        true => Ok(fs::read_to_string(stdout).unwrap()),
        false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}
