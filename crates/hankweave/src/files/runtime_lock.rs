//! `runtime.lock`, which tells other tools that the run is live. It locks nothing for Lanework.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use lanework_runtime::{Error, RunDir};
use serde_json::json;

use super::{replace, unless};
use crate::shapes::Time;

const HEARTBEAT: Duration = Duration::from_secs(30);

pub(crate) struct RuntimeLock {
    path: PathBuf,
    id: String,
    run_id: Option<String>,
    start_time: Time,
    written: Instant,
}

impl RuntimeLock {
    pub fn take(dir: &RunDir) -> Result<RuntimeLock, Error> {
        let lock = RuntimeLock {
            path: dir.hankweave().join("runtime.lock"),
            id: format!("{}-{}", std::process::id(), jiff::Timestamp::now().as_nanosecond()),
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
            "port": null,
        });
        replace(&self.path, &content)
    }
}
