//! A lane that was deleted after it was prepared, by hand or by `gc`.

use std::path::PathBuf;

use lanework_types::Activity;

use super::{Work, Yard};
use crate::{Error, files};

impl Yard {
    /// For `work` that makes the lane again if it is lost.
    pub(super) fn setting_up_after(self, work: Work) -> Work {
        Box::pin(async move {
            self.note_if_lost().await?;
            let end = work.await?;
            self.set_up_if_remade().await.map(|()| end)
        })
    }

    /// For before a lane is checked out again. The note outlives the runtime, until a set-up passes.
    pub(super) async fn note_if_lost(&self) -> Result<bool, Error> {
        let is_lost = self.tools.outpost.is_none() && !self.lane.exists();
        if is_lost {
            files::create_dir(&self.tools.dir.lost_lanes())?;
            files::write_atomically(&self.note_of_loss(), b"")?;
            let text = format!(
                "its lane {} was gone, and is made again from the work that was last saved",
                self.lane.display()
            );
            self.link.show(Activity::Notice { text }).await;
        }
        Ok(is_lost)
    }

    /// A lost lane that has been checked out again still lacks what the set-up command made.
    pub(super) async fn set_up_if_remade(&self) -> Result<(), Error> {
        if files::exists(&self.note_of_loss()) {
            match self.set_up().await? {
                Some(run) => self.tell_of_failed_set_up(&run).await,
                None => files::remove(&self.note_of_loss())?,
            }
        }
        Ok(())
    }

    fn note_of_loss(&self) -> PathBuf {
        self.tools.dir.lost_lanes().join(self.lane.file_name().unwrap_or_default())
    }
}
