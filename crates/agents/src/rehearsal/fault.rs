//! Faults that a test puts in front of a script's replies. Each happens once, however often the run
//! is resumed, so what has happened is kept in files.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lanework_types::{Failure, FailureKind};
use rustix::process::{Signal, getpid, kill_process};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{fit, wait};
use crate::drive::silence;
use crate::{Call, Ending, files};

/// Names the folder of the [`Faults`] that a rehearsal is to meet.
pub const FAULTS_VARIABLE: &str = "LANEWORK_FAULTS";
const LIST: &str = "faults.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    RateLimit,
    Hang,
    Crash,
}

/// `step`, `task` and `call` fit as an entry's do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub step: String,
    pub task: Option<String>,
    pub call: Option<u32>,
    pub lasts: Duration,
}

#[derive(Default)]
pub struct Faults {
    folder: PathBuf,
    all: Vec<Fault>,
}

impl Faults {
    pub fn create(folder: PathBuf, all: Vec<Fault>) -> io::Result<Faults> {
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(LIST), serde_json::to_vec(&all)?)?;
        Ok(Faults { folder, all })
    }

    pub(super) fn open(folder: &Path) -> io::Result<Faults> {
        let all = serde_json::from_slice(&fs::read(folder.join(LIST))?)?;
        Ok(Faults { folder: folder.to_owned(), all })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Those that have not happened yet.
    pub fn due(&self) -> impl Iterator<Item = &Fault> {
        self.marked().filter(|(mark, _)| !mark.exists()).map(|(_, fault)| fault)
    }

    /// A fault's mark exists once it has begun, and names the step if it took one of its calls.
    fn marked(&self) -> impl Iterator<Item = (PathBuf, &Fault)> {
        let mark = |index| self.folder.join(format!("{index}.happened"));
        self.all.iter().enumerate().map(move |(index, fault)| (mark(index), fault))
    }

    /// The number that `call` would have had without faults.
    pub(super) fn scripted_number(&self, call: &Call) -> u32 {
        let took_one = |mark: &Path| fs::read(mark).is_ok_and(|step| step == call.step.as_bytes());
        call.number.saturating_sub(self.marked().filter(|(mark, _)| took_one(mark)).count() as u32)
    }

    /// Ends `call` with the first fault that is due for it, if any.
    pub(super) async fn meet(&self, call: &Call, cancel: &CancellationToken) -> Result<(), Ending> {
        let (step, task) = (fit::names(call), fit::task(call));
        let due = self.marked().find(|(mark, fault)| {
            step.contains(&fault.step)
                && fault.call.is_none_or(|number| number == call.number)
                && fault.task.as_deref().is_none_or(|id| task.is_some_and(|it| fit::same(id, it)))
                && !mark.exists()
        });
        let Some((mark, fault)) = due else { return Ok(()) };
        files::write(&mark, "")?;
        let (failure, retry_after) = match fault.kind {
            FaultKind::Crash => return Err(crash()),
            FaultKind::RateLimit => {
                let failure =
                    Failure::retriable(FailureKind::RateLimit, "429 rate limit, injected");
                let lifts = super::in_epoch_ms(fault.lasts);
                (Failure { resets_at_ms: Some(lifts), ..failure }, fault.lasts)
            }
            FaultKind::Hang => {
                wait(fault.lasts.min(call.idle_timeout), cancel).await?;
                (silence(call.idle_timeout), Duration::ZERO)
            }
        };
        files::write(&mark, &call.step)?;
        Err(Failure { retry_after_ms: Some(retry_after.as_millis() as u64), ..failure }.into())
    }

    /// Crashes if that is due at this step, which has no agent.
    pub(super) fn meet_command(&self, id: &str) {
        let is_due = |(mark, fault): &(PathBuf, &Fault)| {
            fault.kind == FaultKind::Crash
                && [id, fit::bare(id)].contains(&fault.step.as_str())
                && !mark.exists()
        };
        if self.marked().find(is_due).is_some_and(|(mark, _)| files::write(&mark, "").is_ok()) {
            crash();
        }
    }
}

/// Returns only if the signal could not be sent.
fn crash() -> Ending {
    let _ = kill_process(getpid(), Signal::KILL);
    Failure::fatal(FailureKind::Runtime, "the injected crash did not happen").into()
}
