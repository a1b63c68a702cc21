//! The agent of a replay.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use lanework_agents::drive::send;
use lanework_agents::{
    Call, Continue, Ending, Harness, Host, Need, NotReady, Readiness, Reply, Report, Take,
};
use lanework_models::Model;
use lanework_types::{Conversation, Spend};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::recording::Recording;
use crate::RunDir;

pub(crate) struct Replay {
    recording: Recording,
    host: Host,
    /// The longest wait between two reports.
    max_delay_ms: u64,
    /// The wait between two whose times are not known.
    untimed_delay_ms: u64,
}

impl Replay {
    pub(crate) fn new(execution: &Path, host: Host) -> Result<Replay, NotReady> {
        let milliseconds = |name: &str, default| {
            let Some(text) = host.env.get(OsStr::new(name)).filter(|text| !text.is_empty()) else {
                return Ok(default);
            };
            text.to_string_lossy().trim().parse().map_err(|_| {
                let problem = format!("`{name}` must be a whole number of milliseconds");
                NotReady::new(problem, format!("correct it, or unset it for {default}"))
            })
        };
        Ok(Replay {
            max_delay_ms: milliseconds("HANKWEAVE_REPLAY_MAX_DELAY_MS", 5000)?,
            untimed_delay_ms: milliseconds("HANKWEAVE_REPLAY_SPEED_MS", 5)?,
            recording: Recording::of(&RunDir::at(execution.to_owned())).map_err(|error| {
                NotReady::new(error.to_string(), error.fix().unwrap_or("name another execution"))
            })?,
            host,
        })
    }

    fn delay(&self, last: Option<i64>, next: Option<i64>) -> Duration {
        let gap = last.zip(next).map(|(last, next)| u64::try_from(next - last).unwrap_or(0));
        Duration::from_millis(gap.unwrap_or(self.untimed_delay_ms).min(self.max_delay_ms))
    }
}

#[async_trait]
impl Harness for Replay {
    fn name(&self) -> &str {
        "replay"
    }

    async fn preflight(&self, _: &[Need<'_>]) -> Result<Readiness, NotReady> {
        let summary =
            "a recording; no model is called, no rig or sentinel runs, and nothing is paid";
        Ok(Readiness { summary: summary.into(), warnings: Vec::new() })
    }

    async fn run(
        &self,
        call: Call,
        sender: mpsc::Sender<Report>,
        cancel: CancellationToken,
    ) -> Reply {
        // A conversation's memo is the index of the take that it has reached.
        let (mut id, index) = match &call.conversation {
            Continue::Resume(own) => (own.id.clone(), own.memo.as_u64().unwrap_or(0) as usize + 1),
            _ => (format!("replay-{}", call.step), 0),
        };
        let Take { reports, mut reply } = match self.recording.take(&call, index, &self.host) {
            Ok(take) => take,
            Err(failure) => return Reply::empty(failure.into()),
        };
        let ours = |id: &str| Conversation {
            harness: self.name().into(),
            id: id.into(),
            memo: index.into(),
        };
        let (mut last, mut spent) = (None, Spend::default());
        for (at, mut report) in reports {
            let delay = self.delay(last, at);
            if !delay.is_zero() {
                cancel.run_until_cancelled(tokio::time::sleep(delay)).await;
            }
            if cancel.is_cancelled() {
                reply = Reply { spend: spent, ..Reply::empty(Ending::Cancelled) };
                break;
            }
            match &mut report {
                Report::Started { conversation, .. } => {
                    id.clone_from(&conversation.id);
                    *conversation = ours(&id);
                }
                Report::Spent(total) => spent = *total,
                Report::Activity(_) => {}
            }
            last = at.or(last);
            send(&sender, [report]).await;
        }
        if let Ending::Failed(failure) = &mut reply.ending {
            // There is no limit to wait out.
            failure.resets_at_ms = None;
        }
        Reply { conversation: Some(ours(&id)), ..reply }
    }

    /// A replay is never resumed.
    fn recover_spend(&self, _: &Path, _: &Model) -> Option<Spend> {
        None
    }
}
