//! Moving a branch together with the checkouts that are on it.
//!
//! The intent is written first. Then, under git's own locks, each file is renamed into place, then the
//! index, and last the ref. Only this process changes any of those: a `git` child writes into a scratch
//! folder at most, so one that outlives a kill does no harm.

mod checkout;
mod intent;
mod obstacle;
mod shift;

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use gix::bstr::ByteSlice;
use gix::objs::tree::EntryKind;

pub use obstacle::Obstacle;

use self::checkout::Checkout;
use self::intent::Intent;
use self::shift::Shift;
use crate::disk;
use crate::error::{At, Error, Result};
use crate::oid::Oid;
use crate::programs::{Direct, Programs};
use crate::refs::branch_ref;
use crate::repo::{Repo, lock};
use crate::tree::Change;

const REFLOG_MESSAGE: &str = "lanework: land";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Landing {
    /// The branch contains the commit, since now or since earlier.
    Landed,
    /// The branch is not where it was expected.
    Moved,
    Blocked(Obstacle),
}

impl Repo {
    /// Moves `branch` from `from` to its descendant `to`, and fast-forwards wherever it is checked out.
    /// The file `intent` exists meanwhile, for [`Repo::recover`].
    pub fn land(
        &self,
        branch: &str,
        from: &Oid,
        to: &Oid,
        intent: &Path,
        programs: &dyn Programs,
    ) -> Result<Landing> {
        let plan = Intent::new(branch_ref(branch)?, from, to);
        let _alone = lock(&self.checkout);
        match self.settle(intent, programs).and_then(|()| self.attempt(&plan, intent, programs)) {
            Err(Error::Locked { path }) => Ok(Landing::Blocked(Obstacle::lock(&path))),
            other => other,
        }
    }

    /// Finishes a landing that was cut short. It is undone instead if the branch has moved elsewhere,
    /// or if the user has since edited a file that it had yet to deal with. No edit is overwritten.
    pub fn recover(&self, intent: &Path, programs: &dyn Programs) -> Result<()> {
        let _alone = lock(&self.checkout);
        self.settle(intent, programs)
    }

    fn attempt(&self, plan: &Intent, file: &Path, programs: &dyn Programs) -> Result<Landing> {
        let Intent { name, from, to, .. } = plan;
        if let Some(outcome) = self.outcome_elsewhere(plan)? {
            return Ok(outcome);
        }
        if !self.contains(to, from)? {
            let (branch, from, to) = (name.clone(), from.to_string(), to.to_string());
            return Err(Error::NotADescendant { branch, from, to });
        }
        self.identity()?;
        let changes = self.objects.changes(self.tree_of(from)?, self.tree_of(to)?)?;
        plan.write(file)?;
        let outcome = self.advance(plan, &changes, programs);
        self.release(plan)?;
        if outcome.is_ok() || plan.begun_in(self.checkouts()?).is_empty() {
            self.forget(plan, file)?;
        }
        outcome
    }

    /// The outcome, if the branch is not at the start of the landing.
    fn outcome_elsewhere(&self, Intent { name, from, to, .. }: &Intent) -> Result<Option<Landing>> {
        Ok(match self.read_ref(name)?.map(Oid) {
            Some(tip) if tip == *from && from != to => None,
            Some(tip) if self.contains(&tip, to)? => Some(Landing::Landed),
            _ => Some(Landing::Moved),
        })
    }

    fn advance(
        &self,
        plan: &Intent,
        changes: &[Change],
        programs: &dyn Programs,
    ) -> Result<Landing> {
        let checkouts = self.checkouts_of(&plan.name)?;
        self.acquire(plan, &checkouts)?;
        if let Some(outcome) = self.outcome_elsewhere(plan)? {
            return Ok(outcome);
        }
        let shifts = match self.clear_way(&plan.name, changes, programs)? {
            Ok(shifts) if shifts.iter().map(|shift| &shift.checkout).eq(&checkouts) => shifts,
            Ok(_) => return Ok(Landing::Moved),
            Err(obstacle) => return Ok(Landing::Blocked(obstacle)),
        };
        let tree = self.tree_of(&plan.to)?;
        shifts.iter().try_for_each(|shift| shift.prepare(plan, tree))?;
        shifts.into_iter().try_for_each(|shift| shift.apply(plan))?;
        self.move_ref(plan, &checkouts)?;
        Ok(Landing::Landed)
    }

    fn settle(&self, file: &Path, programs: &dyn Programs) -> Result<()> {
        let Some(text) = disk::read(file)? else { return Ok(()) };
        // Nothing is done before the intent is whole.
        let Some(plan) = Intent::parse(&text) else { return disk::remove(file) };
        self.release(&plan)?;
        let outcome = self.finish_or_undo(&plan, programs);
        self.release(&plan)?;
        outcome.and_then(|()| self.forget(&plan, file))
    }

    fn finish_or_undo(&self, plan: &Intent, programs: &dyn Programs) -> Result<()> {
        if self.outcome_elsewhere(plan)? == Some(Landing::Landed) {
            return Ok(());
        }
        let (old, new) = (self.tree_of(&plan.from)?, self.tree_of(&plan.to)?);
        let checkouts = self.checkouts_of(&plan.name)?;
        let begun = plan.begun_in(self.checkouts()?);
        let mut locked = checkouts.clone();
        locked.extend(begun.iter().filter(|it| !checkouts.contains(it)).cloned());
        self.acquire(plan, &locked)?;

        let forward = self.objects.changes(old, new)?;
        let mut shifts = Vec::new();
        let mut can_finish = self.outcome_elsewhere(plan)?.is_none()
            && locked == checkouts
            && self.operation_on(&plan.name)?.is_none();
        for checkout in &checkouts {
            let mut shift = Shift::survey(self, checkout.clone(), &forward, programs)?;
            if begun.contains(checkout) {
                shift.drop_finished();
            }
            can_finish &= shift.obstacle(begun.contains(checkout))?.is_none();
            shifts.push(shift);
        }
        if can_finish {
            shifts.iter().try_for_each(|shift| shift.prepare(plan, new))?;
            shifts.into_iter().try_for_each(|shift| shift.apply(plan))?;
            return self.move_ref(plan, &checkouts);
        }
        for checkout in begun {
            // What the user has committed since is theirs.
            let (head, mut back) = (self.head_tree(&checkout.git_dir)?, Vec::new());
            for change in self.objects.changes(new, old)? {
                if self.objects.item(head, &change.path)?.filter(|it| it.as_tree().is_none())
                    == change.new
                {
                    back.push(change);
                }
            }
            let shift = Shift::survey(self, checkout, &back, programs)?;
            shift.prepare(plan, old)?;
            shift.apply(plan)?;
        }
        Ok(())
    }

    fn move_ref(&self, plan: &Intent, checkouts: &[Checkout]) -> Result<()> {
        let Intent { name, from, to, .. } = plan;
        if self.has_reftable() {
            let call =
                self.update_ref(&["-m", REFLOG_MESSAGE, name, &to.to_string(), &from.to_string()]);
            return call.run(&Direct).map(drop);
        }
        let (step, who) = (format!("{from} {to} "), self.identity()?.committer_now());
        let heads = checkouts.iter().map(|checkout| checkout.git_dir.join("logs/HEAD"));
        for log in heads.chain([self.common_dir.join("logs").join(name)]) {
            if !last_line(&log)?.starts_with(step.as_bytes()) {
                disk::append(&log, format!("{step}{who}\t{REFLOG_MESSAGE}\n").as_bytes())?;
            }
        }
        let (new, file) = (plan.scratch(&self.common_dir, "ref"), self.common_dir.join(name));
        disk::create(&new, EntryKind::Blob, format!("{to}\n").as_bytes())?;
        fs::rename(&new, &file).at("write", &file)
    }
}

fn last_line(log: &Path) -> Result<Vec<u8>> {
    const ENOUGH_BYTES: u64 = 1024;
    let mut tail = Vec::new();
    if let Some(mut file) = disk::optional(File::open(log)).at("read", log)? {
        let start = file.metadata().at("read", log)?.len().saturating_sub(ENOUGH_BYTES);
        file.seek(SeekFrom::Start(start))
            .and_then(|_| file.read_to_end(&mut tail))
            .at("read", log)?;
    }
    Ok(tail.lines().next_back().unwrap_or_default().to_vec())
}
