//! Moves the target to a gated commit. With a push, the remote moves first, so that a remote which has
//! moved on never leaves commits on the target that must be composed again.

use lanework_engine::tasks::JobEnd;
use lanework_lanes::{Direct, Landing, Obstacle, Oid, Pushed};

use super::compose::Entry;
use super::{Bench, Work, Yard, some_of};
use crate::Error;
use crate::actions::{Subject, misfit};

/// A task, and whether its commit marks it done on the board.
type Lander = (Entry, bool);

pub(super) fn prefix(yard: Yard, subject: Subject, count: usize) -> Result<Work, Error> {
    let shift = subject.shift()?;
    let batch = shift.batch.as_ref().ok_or_else(|| misfit(subject.node))?;
    let pieces = batch.pieces.get(..count).unwrap_or_default();
    let last = pieces.last().ok_or_else(|| misfit(subject.node))?;
    let (from, to): (Oid, Oid) = (batch.from.parse()?, last.tip.commit.parse()?);
    let landers =
        pieces.iter().map(|it| Ok((Entry::of(subject.state, shift, it.task)?, it.with_board)));
    let landers = landers.collect::<Result<Vec<Lander>, Error>>()?;
    let is_whole = count == batch.pieces.len();
    Ok(yard.only_git(move |bench| match bench.land(&from, &to, &landers)? {
        Landing::Moved => Ok(JobEnd::Moved),
        Landing::Blocked(obstacle) => bench.hold(obstacle, &from, &to, &landers),
        Landing::Landed => {
            let (repo, refs) = (bench.repo(), &bench.yard.refs);
            let notes = landers.iter().filter(|(_, with_board)| !with_board);
            let notes = notes.filter_map(|(entry, _)| bench.finish_in_place(entry));
            let notes = notes.chain(refs.release(repo)?).collect();
            let pins =
                landers.iter().flat_map(|(it, _)| [refs.task(&it.id), refs.red_commit(&it.id)]);
            for name in pins.chain(is_whole.then(|| refs.batch())) {
                // One that will not go is left for `gc`.
                let _ = repo.unpin(&name);
            }
            Ok(JobEnd::Landed { notes })
        }
    }))
}

impl Bench<'_> {
    fn land(&self, from: &Oid, to: &Oid, landers: &[Lander]) -> Result<Landing, Error> {
        let (repo, terms) = (self.repo(), &self.yard.terms);
        if terms.push {
            let tip = self.target_tip()?.commit;
            if tip != *from && !repo.contains(&tip, to)? {
                return Ok(Landing::Moved);
            }
            if tip == *from
                && let Some(obstacle) = repo.obstacle(&terms.target, from, to)?
            {
                return Ok(Landing::Blocked(obstacle));
            }
            if let Pushed::RemoteMoved = repo.push(&terms.target, to, self.programs)? {
                return Ok(Landing::Moved);
            }
        }
        let in_commit = landers.iter().filter(|(_, with_board)| *with_board);
        let locks = self
            .project
            .board
            .iter()
            .flat_map(|board| in_commit.clone().map(|(it, _)| board.lock(&it.id)));
        let _locks = locks.collect::<Result<Vec<_>, _>>()?;
        // No stop may cut the user's checkout off half way.
        Ok(repo.land(&terms.target, from, to, &self.yard.tools.dir.landing_intent(), &Direct)?)
    }

    fn hold(
        &self,
        obstacle: Obstacle,
        from: &Oid,
        to: &Oid,
        landers: &[Lander],
    ) -> Result<JobEnd, Error> {
        let (repo, refs) = (self.repo(), &self.yard.refs);
        for (entry, _) in landers.iter().filter(|(_, with_board)| *with_board) {
            let path = entry.board_file.as_ref().and_then(|file| self.project.inside(file));
            // It has been edited since the batch was composed, so it is now one to update in place.
            if let Some(path) = path.filter(|path| obstacle.paths.contains(path))
                && !repo.is_pristine(from, &path)?
            {
                return Ok(JobEnd::Moved);
            }
        }
        let branch = refs.hold(repo, to)?;
        let Obstacle { reason, paths } = obstacle;
        let is_named = paths.iter().all(|path| reason.contains(path));
        let reason = if is_named { reason } else { format!("{reason} ({})", some_of(&paths)) };
        Ok(JobEnd::Blocked { reason, branch })
    }

    /// Gives a note if it could not. The trailer still keeps the task from being worked twice.
    fn finish_in_place(&self, entry: &Entry) -> Option<String> {
        let (board, file) = self.project.board.as_ref().zip(entry.board_file.as_ref())?;
        let error = board.finish(&entry.id, file, &entry.summary, &entry.time).err()?;
        Some(format!("{} has landed, but could not be marked done on the board: {error}", entry.id))
    }
}
