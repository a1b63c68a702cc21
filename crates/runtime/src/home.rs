//! The state directory: every run, by id.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::lock::Lock;
use crate::{Card, Error, RunDir, files};

/// Longer than any preflight, which is what the holder may be waiting for.
const LAUNCH_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    pub fn at(root: PathBuf) -> Home {
        Home { root }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder that says who each run tells of itself. A sandbox hides it.
    pub fn recipients(&self) -> PathBuf {
        self.root.join("recipients")
    }

    /// Whether there is a run with this id, or a link to where one was kept.
    pub fn lists(&self, id: &str) -> bool {
        files::exists(&self.runs_folder().join(id))
    }

    /// Every whole run, newest first.
    pub fn runs(&self) -> Result<impl Iterator<Item = (Card, RunDir)> + use<>, Error> {
        self.runs_from("")
    }

    /// Only the runs whose ids start with `start` have their cards read.
    fn runs_from(
        &self,
        start: &str,
    ) -> Result<impl Iterator<Item = (Card, RunDir)> + use<>, Error> {
        let folder = self.runs_folder();
        let mut ids: Vec<String> = match fs::read_dir(&folder) {
            Ok(entries) => {
                entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect()
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            Err(error) => return Err(Error::io("list", &folder)(error)),
        };
        ids.retain(|id| id.starts_with(start));
        ids.sort_unstable();
        Ok(ids.into_iter().rev().filter_map(move |id| {
            let dir = RunDir::at(folder.join(&id).canonicalize().ok()?);
            let card = dir.card()?;
            (card.id == id).then_some((card, dir))
        }))
    }

    /// The run whose id is or starts with `id`, or else the newest one started from `cwd`.
    pub fn find(&self, id: Option<&str>, cwd: &Path) -> Result<(Card, RunDir), Error> {
        const LIST_THEM: &str = "`lanework runs --all` lists every run; name one with --run ID";
        let mut fitting = self
            .runs_from(id.unwrap_or_default())?
            .filter(|(card, _)| id.is_some() || card.cwd == cwd);
        match (fitting.next(), id) {
            (None, None) => {
                Err(Error::refused(format!("no run was started from {}", cwd.display()), LIST_THEM))
            }
            (None, Some(id)) => Err(Error::refused(format!("there is no run `{id}`"), LIST_THEM)),
            (Some(_), Some(id)) if fitting.next().is_some() => {
                Err(Error::refused(format!("several runs start with `{id}`"), LIST_THEM))
            }
            (Some(run), _) => Ok(run),
        }
    }

    pub fn check_writable(&self) -> Result<(), Error> {
        let probe = self.root.join(format!("probe-{}", std::process::id()));
        self.create()
            .and_then(|()| files::write_atomically(&probe, b"\n"))
            .and_then(|()| files::remove(&probe))
    }

    /// Transcripts and checkpoints hold the user's code, so a new state folder is theirs alone.
    pub fn create(&self) -> Result<(), Error> {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.root)
            .map_err(Error::io("create", &self.root))
    }

    pub(crate) fn runs_folder(&self) -> PathBuf {
        self.root.join("runs")
    }

    pub(crate) fn lanes_folder(&self) -> PathBuf {
        self.root.join("lanes")
    }

    pub(crate) fn inputs_folder(&self) -> PathBuf {
        self.root.join("inputs")
    }

    /// Whether the run `id` is known to be somewhere other than `dir`, which is then a copy of it.
    pub(crate) fn has_elsewhere(&self, id: &str, dir: &RunDir) -> bool {
        let listed = self.runs_folder().join(id).canonicalize().map(RunDir::at);
        listed.is_ok_and(|listed| listed != *dir && listed.card().is_some_and(|card| card.id == id))
    }

    /// Makes a run that is kept elsewhere findable by its id.
    pub(crate) fn enlist(&self, id: &str, dir: &RunDir) -> Result<(), Error> {
        let entry = self.runs_folder().join(id);
        if entry.canonicalize().is_ok_and(|found| found == dir.root()) {
            return Ok(());
        }
        files::create_dir(&self.runs_folder())?;
        files::link(dir.root(), &entry)
    }

    /// Held from looking for a run to owning one, so that a command given twice at once starts one run.
    pub(crate) async fn lock_launches(&self) -> Result<Lock, Error> {
        self.create()?;
        let path = self.root.join("launch.lock");
        Lock::take(&path, LAUNCH_PATIENCE).await?.ok_or_else(|| {
            Error::refused(
                format!("another lanework is stuck holding {}", path.display()),
                "end it and try again",
            )
        })
    }
}

/// An id that sorts by the time of its making: `20260301-093000-k3f9`, in UTC.
pub(crate) fn new_run_id() -> String {
    let now = jiff::Timestamp::now();
    let millis = now.subsec_millisecond().unsigned_abs();
    let digits = [millis / 36, millis % 36, fastrand::u32(..36), fastrand::u32(..36)];
    let tail: String = digits.into_iter().filter_map(|digit| char::from_digit(digit, 36)).collect();
    format!("{}-{tail}", now.strftime("%Y%m%d-%H%M%S"))
}
