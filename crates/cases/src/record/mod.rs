//! Turns a run into a rehearsal script, and a case that expects the same again.

mod case;
mod edits;
mod fixture;
mod folder;
mod log;
mod loose;
mod script;
mod secrets;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use lanework_engine::{NodeId, State};
use lanework_git::{CommitId, FileChange, Viewer};
use lanework_lanes::Repo;
use lanework_runtime::{Cost, Error, Launch, Reader, RunDir, Surroundings};
use lanework_types::Spend;
use serde::Serialize;

use self::edits::Edits;
use self::folder::Folder;
pub(crate) use self::folder::MARK;
use self::log::{Log, Snapshot, Take};
use self::secrets::Secrets;

#[derive(Debug, Serialize)]
pub struct Recorded {
    pub run: String,
    pub folder: PathBuf,
    pub calls: usize,
    /// How many files those calls change.
    pub files: usize,
    #[serde(flatten)]
    pub cost: Cost,
    /// Each kind of secret that was taken out, and the places that it was in.
    pub removed: BTreeMap<String, BTreeSet<String>>,
    /// Where the recording falls short of the run, and what to add.
    pub notes: Vec<String>,
}

/// Records the run in `dir`, which may be live, in the folder `to`.
pub fn record(around: &Surroundings, dir: &RunDir, to: &Path) -> Result<Recorded, Error> {
    let folder = resolved(&around.cwd.join(to));
    folder::replaceable(&folder, to)?;
    let (mut reader, mut log) = (Reader::open(dir)?, Log::default());
    reader.catch_up(|record, state| {
        log.note(record, state);
        Ok(())
    })?;
    let (state, launch) = (reader.state(), reader.launch()?);
    let run =
        Run { around, dir, launch, state, log, viewer: OnceCell::new(), repo: OnceCell::new() };
    let edits = Edits::of(&run)?;
    let mut draft =
        Draft { folder: Folder::default(), secrets: run.secrets(), notes: edits.notes.clone() };
    if state.workflow().agent_steps().any(|(_, agent)| !agent.sentinels.is_empty()) {
        draft.notes.push("sentinels do not run in a replay; their steps bear their cost".into());
    }
    draft.add_script(&run, &edits);
    draft.add_case(&run, &edits, &folder)?;
    draft.folder.write(&folder, to)?;
    Ok(Recorded {
        run: launch.run.clone(),
        folder,
        calls: run.takes().count(),
        files: BTreeSet::from_iter(edits.by_take.values().flatten().map(|it| &it.path)).len(),
        cost: Cost(run.spend()),
        removed: draft.secrets.removed,
        notes: draft.notes,
    })
}

struct Draft {
    folder: Folder,
    secrets: Secrets,
    notes: Vec<String>,
}

/// The run that is being recorded.
struct Run<'a> {
    around: &'a Surroundings,
    dir: &'a RunDir,
    launch: &'a Launch,
    state: &'a State,
    log: Log,
    viewer: OnceCell<Viewer>,
    repo: OnceCell<Repo>,
}

impl Run<'_> {
    /// The calls that no rollback has undone, each with its index in the log.
    fn takes(&self) -> impl Iterator<Item = (usize, &Take)> {
        self.log.takes.iter().enumerate().filter(|(_, take)| !self.state.node(take.node).undone)
    }

    fn spend(&self) -> Spend {
        let nodes = BTreeSet::from_iter(self.takes().map(|(_, take)| take.node));
        nodes.into_iter().map(|id| self.spend_of(id)).sum()
    }

    /// A fork's replay makes its parent's calls too, so what those cost counts.
    fn spend_of(&self, id: NodeId) -> Spend {
        let node = self.state.node(id);
        self.state.spend(node) + node.inherited.unwrap_or_default()
    }

    /// Those of the workspace itself that no rollback has undone.
    fn snapshots(&self) -> impl DoubleEndedIterator<Item = &Snapshot> {
        self.log.snapshots.iter().filter(|it| !self.state.node(it.node).undone)
    }

    fn viewer(&self) -> Result<&Viewer, Error> {
        opened(&self.viewer, || Ok(Viewer::open(&self.dir.checkpoints())?))
    }

    /// All of a run's tasks are in one repository.
    fn repo(&self, top: &Path) -> Result<&Repo, Error> {
        opened(&self.repo, || Ok(Repo::open(top, &self.around.env)?))
    }

    /// From one checkpoint or snapshot to another.
    fn between(&self, from: &str, to: &str) -> Result<Vec<FileChange>, Error> {
        Ok(self.viewer()?.changes(&commit_id(from)?, &commit_id(to)?)?)
    }

    /// Those of this environment, and those that the workflow has ever set.
    fn secrets(&self) -> Secrets {
        let own = self.around.env.iter().map(|(name, value)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        });
        let written = BTreeSet::from_iter(self.state.editions().flat_map(secrets::written_in));
        Secrets::among(own.chain(written).chain(self.launch.flags.overrides.inputs.clone()))
    }
}

fn opened<T>(cell: &OnceCell<T>, open: impl FnOnce() -> Result<T, Error>) -> Result<&T, Error> {
    match cell.get() {
        Some(it) => Ok(it),
        None => open().map(|it| cell.get_or_init(|| it)),
    }
}

fn commit_id(hex: &str) -> Result<CommitId, Error> {
    hex.parse()
        .map_err(|_| Error::refused(format!("`{hex}` is not a commit"), "record another run"))
}

/// `path` with no link or `..` in the part of it that exists.
fn resolved(path: &Path) -> PathBuf {
    let real = |part: &Path| {
        let rest = path.strip_prefix(part).ok()?;
        Some(part.canonicalize().ok()?.components().chain(rest.components()).collect())
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.to_owned())
}

/// A list for a sentence, cut short if it is long.
fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 10;
    let all: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match all.len().saturating_sub(SHOWN) {
        0 => all.join(", "),
        more => format!("{} and {more} more", all[..SHOWN].join(", ")),
    }
}
