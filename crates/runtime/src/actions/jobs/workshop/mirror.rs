//! A worker's copy of what one exchange has sent it, and the folders that its lanes are in.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use lanework_lanes::{Contents, Repo};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use super::Workshop;
use crate::actions::blocking;
use crate::actions::jobs::parcels;
use crate::actions::jobs::programs::Supervised;
use crate::fleet::Docket;
use crate::tasks::{Pool, Project};
use crate::{Error, files};

pub(super) struct Mirror {
    pub(super) project: Arc<Project>,
    pub(super) pool: Pool,
    /// Two for each lane, so that a task under review usually finds its folder as it left it.
    folders: Vec<Arc<Mutex<Folder>>>,
    /// Or each of the first orders would fetch the whole history.
    fetching: Mutex<()>,
}

#[derive(Default)]
pub(super) struct Folder {
    pub(super) slot: u32,
    /// The task and the base that it was last set up for.
    pub(super) set_up_for: Option<(String, String)>,
    pub(super) used: Option<Instant>,
}

impl Mirror {
    pub(super) async fn open(
        workshop: &Workshop,
        root: PathBuf,
        docket: &Docket,
    ) -> Result<Mirror, Error> {
        let (top, pool) = (root.join("repository"), Pool(root.join("lanes")));
        files::create_dir(&top)?;
        files::create_dir(&pool.0)?;
        let (env, cwd) = (workshop.around.env_for_programs(), workshop.around.cwd.clone());
        let format = docket.object_format.clone();
        let project = blocking(move || {
            let repo = Repo::mirror(&top, &format, &cwd, &env)?;
            crate::tasks::exclude_codex(&repo)?;
            Ok(Project::without_board(repo, &env))
        });
        let folder = |slot| Arc::new(Mutex::new(Folder { slot, ..Folder::default() }));
        let folders = (0..2 * workshop.lanes).map(folder).collect();
        Ok(Mirror { project: Arc::new(project.await?), pool, folders, fetching: Mutex::default() })
    }

    /// `None` if it is no longer on the exchange.
    pub(super) async fn take_order(
        &self,
        workshop: &Workshop,
        docket: &Docket,
        stop: &CancellationToken,
    ) -> Result<Option<Contents>, Error> {
        let _one_at_a_time = self.fetching.lock().await;
        let (project, url, name) =
            (self.project.clone(), docket.exchange.clone(), parcels::order_ref(&docket.id));
        let programs = Supervised::by(workshop.supervisor.clone(), stop.clone());
        blocking(move || match project.repo.take_parcel(&url, &name, &programs) {
            Err(_) if project.repo.exchange(&url, &programs)?.list(&name)?.is_empty() => Ok(None),
            taken => Ok(Some(taken?)),
        })
        .await
    }

    /// The folder `bound`, once it is free. Otherwise the task's own, or the one that was used longest ago.
    pub(super) async fn folder(&self, task: &str, bound: Option<u32>) -> OwnedMutexGuard<Folder> {
        if let Some(folder) = bound.and_then(|slot| self.folders.get(slot as usize)) {
            return folder.clone().lock_owned().await;
        }
        let free = self.folders.iter().filter_map(|folder| folder.clone().try_lock_owned().ok());
        let is_anothers =
            |folder: &Folder| folder.set_up_for.as_ref().is_none_or(|(own, _)| own != task);
        match free.min_by_key(|folder| (is_anothers(folder), folder.used)) {
            Some(folder) => folder,
            None => self.folders[0].clone().lock_owned().await,
        }
    }
}
