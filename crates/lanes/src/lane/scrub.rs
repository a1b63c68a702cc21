//! Takes the build caches out of a lane, for when they may be what decides a result.

use std::path::Path;

use super::absolute;
use crate::error::Result;
use crate::oid::Oid;
use crate::programs::Programs;
use crate::repo::Repo;
use crate::{Kit, disk};

impl Repo {
    /// As [`Repo::check_out`], but ignored files go too. Gives whether there were any.
    pub fn scrub(
        &self,
        lane: &Path,
        head: &Oid,
        files: &Oid,
        kit: &Kit,
        programs: &dyn Programs,
    ) -> Result<bool> {
        let lane = &absolute(lane)?;
        // First, so that git does not run on settings that were written in the lane.
        self.check_out(lane, head, files, kit, programs)?;
        let clean =
            self.git.call(&["clean", "-ffdX"]).within(lane).env("GIT_DIR", lane.join(".git"));
        let cleaned = clean.attempt(programs)?;
        if !cleaned.success {
            disk::remove(lane)?;
        }
        self.check_out(lane, head, files, kit, programs)?;
        Ok(!cleaned.success || !cleaned.stdout.is_empty())
    }
}
