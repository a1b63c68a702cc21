//! `runtime.lock`, which tells other tools that the run is live. It locks nothing for Lanework.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use lanework_runtime::{Error, RunDir};
use serde_json::{Value, json};

use super::{replace, unless};
use crate::shapes::Time;

const HEARTBEAT: Duration = Duration::from_secs(30);

pub(crate) struct RuntimeLock {
    path: PathBuf,
    id: String,
    port: Option<u16>,
    run_id: Option<String>,
    start_time: Time,
    written: Instant,
}

/// The port of the socket that the run's last runtime had, if it had one.
pub fn port_of(dir: &RunDir) -> Option<u16> {
    let lock: Value = serde_json::from_slice(&fs::read(path(dir)).ok()?).ok()?;
    lock["port"].as_u64()?.try_into().ok()
}

fn path(dir: &RunDir) -> PathBuf {
    dir.hankweave().join("runtime.lock")
}

impl RuntimeLock {
    pub fn take(dir: &RunDir, port: Option<u16>) -> Result<RuntimeLock, Error> {
        let lock = RuntimeLock {
            path: path(dir),
            id: format!("{}-{}", std::process::id(), jiff::Timestamp::now().as_nanosecond()),
            port,
            run_id: None,
            start_time: Time::now(),
            written: Instant::now(),
        };
        lock.write().map(|()| lock)
    }

    /// Writes the file again if a heartbeat is due or another session has begun.
    pub fn refresh(&mut self, run_id: Option<&str>, now: Instant) -> Result<(), Error> {
        if let Some(begun) = run_id.filter(|_| run_id != self.run_id.as_deref()) {
            self.run_id = Some(begun.to_owned());
        } else if now.duration_since(self.written) < HEARTBEAT {
            return Ok(());
        }
        self.written = now;
        self.write()
    }

    pub fn release(self) -> Result<(), Error> {
        unless(ErrorKind::NotFound, fs::remove_file(&self.path))
            .map_err(Error::io("remove", &self.path))
    }

    fn write(&self) -> Result<(), Error> {
        let content = json!({
            "pid": std::process::id(),
            "lockId": self.id,
            "runId": self.run_id,
            "startTime": self.start_time,
            "lastHeartbeat": Time::now(),
            "port": self.port,
        });
        replace(&self.path, &content)
    }
}
