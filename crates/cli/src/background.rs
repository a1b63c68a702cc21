//! Runs that nobody is watching: outliving the terminal, and keeping the machine awake.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use lanework_runtime::{Detached, Error, Surroundings};

use crate::{Exit, show};

/// Gives this command again in a session of its own, and waits until that has a run or has failed.
pub async fn detach(around: &Surroundings) -> Result<Exit, Error> {
    match lanework_runtime::detach(around, &around.cwd, std::env::args_os().skip(1)).await? {
        Detached::Running { run, log } => {
            show::out(&format!(
                "Run {run} goes on without this terminal, and prints to {}\n  lanework logs --follow --run {run}\n  lanework status --run {run}\n  lanework stop --run {run}\n",
                show::path(&log)
            ));
            Ok(Exit::Done)
        }
        Detached::Ended { succeeded, output } => {
            show::err(&output);
            Ok(if succeeded { Exit::Done } else { Exit::Failed })
        }
    }
}

/// The other half of [`detach`], once there is a run.
pub fn report_detached(receipt: &Path, run: &str) -> Result<(), Error> {
    rustix::process::setsid().map_err(|cause| {
        Error::refused(format!("cannot leave the terminal: {cause}"), "use nohup or tmux")
    })?;
    lanework_runtime::write_atomically(receipt, run.as_bytes())
}

/// Holds off sleep until it is dropped or this process dies, which closes the pipe that `cat` reads.
pub struct Awake(Child);

impl Awake {
    /// `None` where the system offers no way.
    pub fn keep() -> Option<Awake> {
        let (program, args): (_, &[&str]) = if cfg!(target_os = "macos") {
            ("caffeinate", &["-i", "cat"])
        } else {
            (
                "systemd-inhibit",
                &["--what=idle:sleep", "--who=lanework", "--why=A run is live", "cat"],
            )
        };
        let mut command = Command::new(program);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.process_group(0).spawn().ok().map(Awake)
    }
}

impl Drop for Awake {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
