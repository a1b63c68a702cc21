//! Going back, branching, and looking at what steps changed.

mod amend;
mod changes;
mod fork;
mod plan;
mod point;
mod put_back;
mod stale;

use lanework_engine::{Errand, Node, Rewind, State};
use lanework_process::Supervisor;
use lanework_types::Spend;
use lanework_workflow::StepKind;

pub(crate) use self::amend::Amendment;
pub use self::changes::{Patch, Snapshots, changes_between, changes_by, changes_of};
pub use self::fork::fork;
pub use self::point::Point;
pub(crate) use self::stale::prompt_digest;
pub use self::stale::{OnStale, Reason, Stale, StaleStep};
use crate::journal::Writer;
use crate::opening::own;
use crate::{Error, Ownership, Reader, RunDir, Surroundings};

#[derive(Clone, Debug)]
pub struct Rollback {
    pub to: Point,
    /// Only the run goes back, and the files stay as they are.
    pub keep_files: bool,
    /// Files that somebody has edited since go back too.
    pub force: bool,
    /// From a client, which is told of its rollback even if that undoes nothing.
    pub errand: Option<Errand>,
}

impl Rollback {
    pub fn new(to: Point, keep_files: bool, force: bool) -> Rollback {
        Rollback { to, keep_files, force, errand: None }
    }
}

/// What going back came to.
#[derive(Clone, Debug, Default)]
pub struct RolledBack {
    /// Such as "just after review#2".
    pub point: String,
    /// The runtime ids of the steps that were undone, and what they cost.
    pub steps: Vec<String>,
    pub cost: Spend,
    /// Those of them that are commands with `once: true`, and had begun.
    pub once: Vec<String>,
    /// The ref in the run's checkpoints that holds the files as they were.
    pub saved: Option<String>,
    /// Files that had to go beside something that was in their way.
    pub beside: Vec<String>,
}

impl RolledBack {
    /// `state` is that before `rewind`.
    fn of(state: &State, rewind: &Rewind) -> RolledBack {
        let undone = || rewind.undone.iter().map(|&id| state.node(id));
        let steps = undone().flat_map(|node| state.subtree(node));
        let steps = steps.filter(|node| node.step_id().is_some() && node.children.is_empty());
        let steps = Vec::from_iter(steps).into_iter();
        let is_once = |node: &&Node| {
            let kind = state.step(node).map(|step| &step.kind);
            node.work.attempts > 0 && matches!(kind, Some(StepKind::Run(run)) if run.once)
        };
        RolledBack {
            once: steps.clone().filter(is_once).map(|node| node.label.clone()).collect(),
            point: rewind.point(),
            steps: steps.map(|node| node.label.clone()).collect(),
            cost: undone().map(|node| state.spend(node)).sum(),
            ..RolledBack::default()
        }
    }
}

/// Puts a run that no runtime owns back to one side of a step. `resume` goes on from there.
pub async fn rollback(
    around: &Surroundings,
    dir: &RunDir,
    asked: &Rollback,
) -> Result<RolledBack, Error> {
    Ownership::take(dir).await?.rollback(around, asked).await
}

impl Ownership {
    /// Owns a run in order to look at it or change it at rest.
    pub async fn take(dir: &RunDir) -> Result<Ownership, Error> {
        match own(dir).await {
            Ok(lock) => Ok(Ownership { dir: dir.clone(), _lock: lock }),
            Err(Error::Refused { .. }) => Err(Error::refused(
                "the run is live",
                "`lanework pause` lets its steps finish, and `lanework stop` ends them",
            )),
            Err(error) => Err(error),
        }
    }

    /// As [`rollback`]. If nothing has run since, nothing changes.
    pub async fn rollback(
        &self,
        around: &Surroundings,
        asked: &Rollback,
    ) -> Result<RolledBack, Error> {
        let reader = Reader::folded(&self.dir)?;
        let launch = reader.launch()?.clone();
        let (mut state, tip) = reader.into_parts()?;
        // The processes under a copy's id are its original's.
        if !around.home()?.has_elsewhere(&launch.run, &self.dir) {
            Supervisor::new(&launch.run).sweep().await?;
        }
        let mut journal = Writer::open(&self.dir, tip, around)?;
        let (dir, launch) = (&self.dir, &launch);
        let mut run = Amendment { around, dir, launch, state: &mut state, journal: &mut journal };
        run.finish_rollback()?;
        let (step, side) = asked.to.find(run.state)?;
        run.roll_back(step, side, asked)
    }
}
