//! Notices the writes that no sandbox stopped: every one where there is none, and otherwise those to
//! start-up files that were absent or are links, which a mount cannot guard.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanework_engine::tasks::Job;
use lanework_engine::{Action, State};
use lanework_workflow::Guard;
use tokio::task::spawn_blocking;

use super::checkout::Checkout;
use super::guards::{self, Needs};
use super::places::Places;
use super::survey::{self, Survey};
use super::{Confinement, Means};

const MAX_NAMED: usize = 8;

pub(super) struct Watches {
    home: Option<Watch>,
    checkout: Option<Watch>,
    top: PathBuf,
    /// The folders where Lanework keeps its runs, which may be inside the checkout.
    ours: Vec<PathBuf>,
}

/// What an action is to a watched place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// It runs programs that have no business there.
    Suspect,
    /// Changing it is its job.
    Owner,
}

/// One action's part in the watches, from before it starts until it has ended.
pub(crate) struct Vigil {
    watches: Arc<Watches>,
    at_home: Option<Part>,
    in_checkout: Option<Part>,
    /// What the run itself keeps up to date in the checkout, at any moment.
    expected: Vec<PathBuf>,
}

impl Watches {
    pub(super) fn new(
        means: &Means,
        places: &Places,
        lifted: &[Guard],
        checkout: &Checkout,
        data: &Path,
        ours: [&Path; 2],
    ) -> Watches {
        let (is_off, is_missing) =
            (matches!(means, Means::Off), matches!(means, Means::Missing(_)));
        let home = (!is_off).then(|| {
            let mut files = guards::in_force(places, lifted, &Needs::default()).read_only;
            files.retain(|file| is_missing || !file.exists() || file.is_symlink());
            Watch::new(move || survey::of_files(&files))
        });
        let (places, work, data) = (places.clone(), checkout.clone(), data.to_owned());
        let ours = ours.map(Path::to_owned).to_vec();
        let skipped = ours.clone();
        Watches {
            home,
            checkout: is_missing
                .then(|| Watch::new(move || survey::of_work(&work, &data, &skipped, &places))),
            top: checkout.top.clone(),
            ours,
        }
    }
}

impl Confinement {
    pub(crate) fn vigil(&self, state: &State, action: &Action, apart: Option<&Path>) -> Vigil {
        let in_users_own = self.is_users_own(apart);
        let is_suspect = match action {
            Action::Call(_) => true,
            Action::Rig | Action::Command | Action::Deliver { .. } => !in_users_own,
            Action::Job(job) => {
                matches!(
                    job,
                    Job::Prepare { .. } | Job::Prove | Job::Consult { .. } | Job::Gate { .. }
                )
            }
            _ => false,
        };
        let is_owner = match action {
            Action::Job(job) => matches!(job, Job::Convene | Job::Land { .. }),
            Action::Deliver { .. } | Action::Restore(_) | Action::Apply(_) => true,
            Action::Checkpoint(_) | Action::Fork { .. } | Action::Seal => false,
            _ => in_users_own,
        };
        let watches = self.watches.clone();
        let suspect = is_suspect.then_some(Part::Suspect);
        let at_home = suspect.filter(|_| watches.home.is_some());
        let in_checkout =
            is_owner.then_some(Part::Owner).or(suspect).filter(|_| watches.checkout.is_some());
        let boards = state
            .shifts()
            .flat_map(|(_, shift)| shift.terms.board_paths.iter().map(String::as_str));
        let views =
            state.specs().flat_map(|(_, spec)| [&spec["state_path"], &spec["progress_path"]]);
        let expected = boards.chain(views.filter_map(|path| path.as_str()));
        let expected =
            expected.map(|path| watches.top.join(path)).chain(watches.ours.clone()).collect();
        Vigil { watches, at_home, in_checkout, expected }
    }
}

impl Vigil {
    /// Carries out `work`, and gives a notice of what has changed that should not have.
    pub(crate) async fn over<T>(self, work: impl Future<Output = T>) -> (T, Option<String>) {
        if self.parts().next().is_none() {
            return (work.await, None);
        }
        let vigil = Arc::new(self);
        let entering = vigil.clone();
        let _ = spawn_blocking(move || {
            entering.parts().for_each(|(watch, part)| watch.enter(part));
        })
        .await;
        let outcome = work.await;
        (outcome, spawn_blocking(move || vigil.leave()).await.ok().flatten())
    }

    fn parts(&self) -> impl Iterator<Item = (&Watch, Part)> {
        let Watches { home, checkout, .. } = &*self.watches;
        [home.as_ref().zip(self.at_home), checkout.as_ref().zip(self.in_checkout)]
            .into_iter()
            .flatten()
    }

    fn leave(&self) -> Option<String> {
        let changed = self.parts().flat_map(|(watch, part)| watch.leave(part));
        let names: Vec<String> = changed
            .filter(|path| !self.expected.iter().any(|expected| path.starts_with(expected)))
            .map(|path| path.strip_prefix(&self.watches.top).unwrap_or(&path).display().to_string())
            .collect();
        let more = names.len().checked_sub(MAX_NAMED).filter(|&more| more > 0);
        let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
        (!names.is_empty()).then(|| {
            let names = names[..names.len().min(MAX_NAMED)].join(", ");
            format!("{names}{more} changed while this ran. Unless that was you, an agent or a command may have written outside its workspace")
        })
    }
}

/// Compares a place with how it was, over the times when it has suspects and no owner.
struct Watch {
    look: Box<dyn Fn() -> Survey + Send + Sync>,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    suspects: usize,
    owners: usize,
    last: Survey,
    untold: Vec<PathBuf>,
    /// Each is told once, since the user may be editing it all day.
    known: BTreeSet<PathBuf>,
}

impl Watch {
    fn new(look: impl Fn() -> Survey + Send + Sync + 'static) -> Watch {
        Watch { look: Box::new(look), tally: Mutex::default() }
    }

    fn enter(&self, part: Part) {
        drop(self.shift(part, |count| count + 1));
    }

    /// What a suspect is to tell of.
    fn leave(&self, part: Part) -> Vec<PathBuf> {
        let mut tally = self.shift(part, |count| count - 1);
        if part == Part::Suspect { std::mem::take(&mut tally.untold) } else { Vec::new() }
    }

    fn shift(&self, part: Part, step: fn(usize) -> usize) -> MutexGuard<'_, Tally> {
        let mut guard = self.tally.lock().unwrap_or_else(PoisonError::into_inner);
        let tally = &mut *guard;
        let is_watching = |tally: &Tally| tally.suspects > 0 && tally.owners == 0;
        let was_watching = is_watching(tally);
        let count = if part == Part::Suspect { &mut tally.suspects } else { &mut tally.owners };
        *count = step(*count);
        if was_watching || is_watching(tally) {
            let now = (self.look)();
            if was_watching {
                let changed = survey::differences(&tally.last, &now);
                tally
                    .untold
                    .extend(changed.filter(|path| tally.known.insert((*path).clone())).cloned());
            }
            tally.last = now;
        }
        guard
    }
}
