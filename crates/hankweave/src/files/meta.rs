//! `execution-meta.json`: what a run was started with.

use std::env::consts::{ARCH, OS};
use std::fs;

use lanework_engine::Event;
use lanework_runtime::{Entry, Error, Launch, Record, RunDir};

use super::replace;
use crate::shapes::{Time, object};

/// The release whose formats these files follow.
pub(crate) const HANKWEAVE_VERSION: &str = "0.10.0";

#[derive(Default)]
pub(crate) struct Meta {
    launch: Option<Launch>,
    hank_hash: String,
    created_at: Option<Time>,
    last_used: Time,
    unsaved: bool,
}

impl Meta {
    pub fn observe(&mut self, record: &Record) {
        match &record.entry {
            Entry::Launch(launch) => self.launch = Some(Launch::clone(launch)),
            Entry::Event(Event::WorkflowLoaded(workflow)) => {
                self.hank_hash.clone_from(&workflow.digest);
            }
            Entry::Event(Event::SessionStarted(_)) => {}
            _ => return,
        }
        self.last_used = Time::of(record.at);
        self.created_at.get_or_insert(self.last_used);
        self.unsaved = true;
    }

    pub fn save(&mut self, dir: &RunDir) -> Result<(), Error> {
        let Some(launch) = self.launch.as_ref().filter(|_| self.unsaved) else { return Ok(()) };
        // Node's names for them.
        let platform = if OS == "macos" { "darwin" } else { OS };
        let arch = match ARCH {
            "x86_64" => "x64",
            "aarch64" => "arm64",
            other => other,
        };
        let release = fs::read_to_string("/proc/sys/kernel/osrelease");
        let bundle = launch.flags.bundle.as_ref();
        let meta = object! {
            "version": if bundle.is_some() { "1.2.0" } else { "1.1.0" },
            "bundleHash": bundle.map(|bundle| &bundle.hash),
            "bundlePath": bundle.map(|bundle| &bundle.path),
            "readOnlySourceDataPath": launch.data.to_string_lossy(),
            "readOnlySourceResolvedDataPath": launch.data.to_string_lossy(),
            "dataHash": launch.data_hash,
            "hankHash": self.hank_hash,
            "hankPath": launch.workflow.to_string_lossy(),
            "linkType": if launch.flags.copy_data { "copy" } else { "symlink" },
            "createdAt": self.created_at,
            "lastUsed": self.last_used,
            "hankweaveVersion": HANKWEAVE_VERSION,
            "environment": {
                "invocationMethod": "binary",
                "platform": platform,
                "arch": arch,
                "osRelease": release.as_deref().map_or("unknown", str::trim),
                "runtime": concat!("lanework ", env!("CARGO_PKG_VERSION")),
            },
        };
        replace(&dir.hankweave().join("execution-meta.json"), &meta)?;
        self.unsaved = false;
        Ok(())
    }
}
