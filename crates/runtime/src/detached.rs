//! Starting a run in a process of its own, which outlives whoever asked for it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use crate::{Error, Surroundings, files};

const DETACH: &str = "--detach";

pub enum Detached {
    /// `log` is where it prints.
    Running { run: String, log: PathBuf },
    /// It ended without beginning a session: it was refused, or there was nothing to do.
    Ended { succeeded: bool, output: String },
}

/// Where this program is installed. Linux adds a word to the name of one that an upgrade has replaced.
pub fn this_program() -> std::io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    let installed =
        path.to_str().and_then(|it| it.strip_suffix(" (deleted)")).filter(|_| !path.exists());
    Ok(installed.map_or(path.clone(), PathBuf::from))
}

/// Gives this executable the command `args` in `cwd`, and waits until that has a run or has ended.
/// One of `args` must be `--detach`.
pub async fn detach(
    around: &Surroundings,
    cwd: &Path,
    args: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<Detached, Error> {
    let home = around.home()?;
    home.create()?;
    let folder = home.root().join("detached");
    files::create_dir(&folder)?;
    let log = folder.join(format!("{}.log", crate::home::new_run_id()));
    let receipt = log.with_extension("run");
    let mut marker = OsString::from("--detached=");
    marker.push(&receipt);
    let mut args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    // A later one follows `--`, and is a value.
    if let Some(flag) = args.iter_mut().find(|arg| *arg == DETACH) {
        *flag = marker;
    }
    let start = || {
        let output = File::create(&log)?;
        let mut command = Command::new(this_program()?);
        command.args(args).current_dir(cwd).env_clear().envs(&around.env);
        // It may have been named from another directory.
        command.envs(around.var("LANEWORK_HOME").map(|_| ("LANEWORK_HOME", home.root())));
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).spawn()
    };
    let mut child = start().map_err(Error::io("start a run in", cwd))?;
    loop {
        let exit = child.try_wait().map_err(Error::io("wait for the run that writes to", &log))?;
        if let Ok(run) = fs::read_to_string(&receipt) {
            let _ = fs::remove_file(&receipt);
            return Ok(Detached::Running { run, log });
        }
        if let Some(exit) = exit {
            let output = fs::read_to_string(&log).unwrap_or_default();
            let _ = fs::remove_file(&log);
            return Ok(Detached::Ended { succeeded: exit.success(), output });
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
