//! Reports the calls that a crash of this worker cut off.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::Workshop;
use super::courier::{Courier, Load};
use crate::actions::Link;
use crate::actions::jobs::parcels;
use crate::{Error, files};

/// It is on disk while a call runs.
#[derive(Serialize, Deserialize)]
struct Note {
    courier: Courier,
    /// No other order has used its lane since.
    has_lane: bool,
}

impl Workshop {
    pub(super) fn note_start(&self, courier: &Courier, has_lane: bool) -> Result<(), Error> {
        if courier.order.call().is_none() {
            return Ok(());
        }
        let note = parcels::encode(&Note { courier: courier.clone(), has_lane })?;
        files::create_dir(&self.unfinished())?;
        files::write_atomically(&self.unfinished().join(&courier.lease), &note)
    }

    /// If its account did not get through, the next start still reports its spend.
    pub(super) fn note_end(&self, courier: &Courier, is_delivered: bool) {
        if is_delivered || self.note_start(courier, false).is_err() {
            let _ = files::remove(&self.unfinished().join(&courier.lease));
        }
    }

    /// Sends their edits and their spend, and says what became of each. Call it before any order.
    pub async fn make_amends(&self) -> Vec<String> {
        let notes = fs::read_dir(self.unfinished()).into_iter().flatten().flatten();
        let notes =
            notes.filter_map(|file| serde_json::from_slice(&fs::read(file.path()).ok()?).ok());
        let mut told = Vec::new();
        for Note { courier, has_lane } in notes.collect::<Vec<_>>() {
            let amended = self.amend(&courier, has_lane).await;
            self.note_end(&courier, amended.is_ok());
            let label = &courier.docket.label;
            told.push(match amended {
                Ok(()) => format!("{label} was cut off by a crash, and is now reported"),
                Err(error) => format!(
                    "{label} was cut off by a crash, and is reported at the next start: {error}"
                ),
            });
        }
        told
    }

    async fn amend(&self, courier: &Courier, has_lane: bool) -> Result<(), Error> {
        let Some(call) = courier.order.call() else { return Ok(()) };
        let (sender, _) = tokio::sync::mpsc::channel(1);
        let link = Link { node: courier.order.node, sender, cancel: CancellationToken::new() };
        let yard =
            self.yard(&*self.mirror(&courier.docket).await?, &courier.order, courier.slot, link)?;
        if !courier.is_awaited(&yard).await? {
            return Ok(());
        }
        let dir = courier.call_dir(&yard.tools.dir);
        let spend =
            self.harness(call)?.recover_spend(&dir, &call.prompting.model).unwrap_or_default();
        if has_lane && courier.send(&yard, spend, None, Load::Work(Vec::new())).await.is_ok() {
            return Ok(());
        }
        courier.send(&yard, spend, None, Load::Nothing).await
    }

    fn unfinished(&self) -> PathBuf {
        self.root.join("unfinished")
    }
}
