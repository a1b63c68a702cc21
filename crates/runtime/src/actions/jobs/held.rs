//! The branch that shows gated commits which cannot land yet. The user is pointed at it, and may commit
//! there, so it is moved or removed only while it is where we put it.

use lanework_lanes::{Oid, Repo};

use crate::Error;
use crate::tasks::Refs;

impl Refs {
    /// Gives the name of the ref that holds `commit`.
    pub(super) fn hold(&self, repo: &Repo, commit: &Oid) -> Result<String, Error> {
        // A branch named `lanework` leaves no room for one under it.
        if self.held_was_changed(repo)? || repo.pin(&self.held(), commit).is_err() {
            return Ok(self.batch());
        }
        repo.pin(&self.held_mark(), commit)?;
        Ok(self.held().replacen("refs/heads/", "", 1))
    }

    /// Gives a note if the branch stays.
    pub(super) fn release(&self, repo: &Repo) -> Result<Option<String>, Error> {
        if self.held_was_changed(repo)? {
            let branch = self.held().replacen("refs/heads/", "", 1);
            return Ok(Some(format!(
                "{branch} is kept, since it has commits of yours that did not land"
            )));
        }
        // One that is checked out is left for `gc`.
        if repo.unpin(&self.held()).is_ok() {
            repo.unpin(&self.held_mark())?;
        }
        Ok(None)
    }
}
