//! Runs that nobody is watching: outliving the terminal, and keeping the machine awake.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use lanework_runtime::{Error, Surroundings};

use crate::{Exit, show};

/// Gives this command again in a session of its own, and waits until that has a run or has failed.
pub async fn detach(around: &Surroundings) -> Result<Exit, Error> {
    let home = around.home()?;
    home.create()?;
    let folder = home.root().join("detached");
    fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    let log = folder.join(format!("{time}-{}.log", std::process::id()));
    let receipt = log.with_extension("run");
    let mut marker = OsString::from("--detached=");
    marker.push(&receipt);
    let args = std::env::args_os().skip(1);
    let args = args.map(|arg| if arg == "--detach" { marker.clone() } else { arg });
    let start = || {
        let output = File::create(&log)?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(args).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).spawn()
    };
    let mut child = start().map_err(Error::io("start a run that writes to", &log))?;
    loop {
        let exit = child.try_wait().map_err(Error::io("wait for the run that writes to", &log))?;
        if let Ok(run) = fs::read_to_string(&receipt) {
            let _ = fs::remove_file(&receipt);
            show::out(&format!(
                "Run {run} goes on without this terminal, and prints to {}\n  lanework logs --follow --run {run}\n  lanework status --run {run}\n  lanework stop --run {run}\n",
                show::path(&log)
            ));
            return Ok(Exit::Done);
        }
        if let Some(exit) = exit {
            show::err(&fs::read_to_string(&log).unwrap_or_default());
            let _ = fs::remove_file(&log);
            return Ok(if exit.success() { Exit::Done } else { Exit::Failed });
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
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
