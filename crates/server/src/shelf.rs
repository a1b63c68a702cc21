//! The runs that are being looked at, each folded once and then kept up to date.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use lanework_runtime::{Card, Error, Home, RunDir, Surroundings};
use lanework_views::{Overview, RunView};

use crate::problem::Problem;

/// A fold takes memory in step with its run, so only the most recently used are kept.
const MOST_KEPT: usize = 8;

pub(crate) struct Shelf {
    pub around: Surroundings,
    pub home: Home,
    kept: Mutex<VecDeque<Arc<Run>>>,
}

pub(crate) struct Run {
    pub card: Card,
    pub dir: RunDir,
    fold: Mutex<Fold>,
    /// Can be read while the first fold, which may be long, holds the lock.
    is_folded: AtomicBool,
}

#[derive(Default)]
struct Fold {
    view: Option<RunView>,
    /// Goes up with each change, since the client that sees one first is not the only client.
    revision: u64,
}

impl Shelf {
    pub fn new(around: &Surroundings) -> Result<Shelf, Error> {
        Ok(Shelf { around: around.clone(), home: around.home()?, kept: Mutex::default() })
    }

    /// The run whose id is or starts with `id`.
    pub fn run(&self, id: &str) -> Result<Arc<Run>, Problem> {
        let (card, dir) = self.home.find(Some(id), &self.around.cwd).map_err(Problem::missing)?;
        let mut kept = self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let place = kept.iter().position(|run| run.card.id == card.id && run.dir == dir);
        let run = place.and_then(|place| kept.remove(place)).unwrap_or_else(|| {
            Arc::new(Run { card, dir, fold: Mutex::default(), is_folded: AtomicBool::new(false) })
        });
        kept.push_front(run.clone());
        kept.truncate(MOST_KEPT);
        Ok(run)
    }
}

impl Run {
    /// Never waits for the whole journal to be folded, unless no overview is stored.
    pub fn overview(&self) -> Result<Overview, Problem> {
        match self.is_folded.load(Ordering::Relaxed) {
            true => self.look(|view| Ok(view.overview())),
            false => Overview::read(&self.dir).map_err(Problem::unreadable),
        }
    }

    /// Shows `look` the run as it is now.
    pub fn look<T>(&self, look: impl FnOnce(&RunView) -> Result<T, Error>) -> Result<T, Problem> {
        self.look_with_revision(look).map(|(seen, _)| seen)
    }

    pub fn look_with_revision<T>(
        &self,
        look: impl FnOnce(&RunView) -> Result<T, Error>,
    ) -> Result<(T, u64), Problem> {
        let mut fold = self.fold.lock().unwrap_or_else(PoisonError::into_inner);
        // Taken out, so that a view that fails halfway through a record is not used again.
        let current = match fold.view.take() {
            Some(mut view) => view.refresh().map(|changed| (view, changed)),
            None => RunView::open(&self.dir).map(|view| (view, true)),
        };
        self.is_folded.store(current.is_ok(), Ordering::Relaxed);
        let (view, changed) = current.map_err(Problem::unreadable)?;
        fold.revision += u64::from(changed);
        let seen = look(fold.view.insert(view)).map_err(Problem::missing)?;
        Ok((seen, fold.revision))
    }
}

/// Runs `work`, which reads files, off the thread that answers.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.map_err(Problem::fault)?
}
