//! The pool of idle keepers, and the loan of one to a job.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::runtime::Handle;
use tokio::task::JoinSet;

use crate::Error;
use crate::link::Link;
use crate::wire::Request;

/// A burst of jobs leaves no more keepers behind than this.
const MAX_IDLE: usize = 16;

#[derive(Clone, Default)]
pub(crate) struct Pool(Arc<Mutex<Keepers>>);

#[derive(Default)]
struct Keepers {
    idle: Vec<Link>,
    retiring: JoinSet<Result<(), Error>>,
}

impl Pool {
    pub(crate) fn take_idle(&self) -> Option<Link> {
        self.lock().idle.pop()
    }

    pub(crate) fn lend(&self, link: Link) -> Lease {
        Lease { link: Some(link), pool: self.clone() }
    }

    pub(crate) async fn shutdown(&self) {
        let Keepers { idle, mut retiring } = std::mem::take(&mut *self.lock());
        for link in idle {
            retiring.spawn(link.retire());
        }
        while retiring.join_next().await.is_some() {}
    }

    fn lock(&self) -> MutexGuard<'_, Keepers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A keeper on loan. Dropping it kills the tree at once and retires the keeper in the background.
pub(crate) struct Lease {
    link: Option<Link>,
    pool: Pool,
}

impl Lease {
    pub(crate) fn link(&mut self) -> &mut Link {
        self.link.as_mut().expect("only `release` and `drop` take the link")
    }

    /// Kills what is left of the job and waits until it is gone.
    pub(crate) async fn release(mut self) -> Result<(), Error> {
        if !self.link().empty().await {
            return self.link().sweep().await;
        }
        if let Some(confined) = self.link.take_if(|link| link.is_confined()) {
            return confined.retire().await;
        }
        let mut keepers = self.pool.lock();
        if keepers.idle.len() < MAX_IDLE {
            keepers.idle.extend(self.link.take());
        }
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // With no executor left, dropping the link hangs up and the keeper does the rest.
        let (Some(link), Ok(executor)) = (self.link.take(), Handle::try_current()) else { return };
        link.request(Request::Kill);
        let mut keepers = self.pool.lock();
        while keepers.retiring.try_join_next().is_some() {}
        keepers.retiring.spawn_on(link.retire(), &executor);
    }
}
