//! What a step changed, and how the files of two runs differ. All of it is safe on a live run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use lanework_engine::{Change, Deed, Node, State, Trace};
use lanework_git::{File, FileChange, FileKind, Stored, Viewer};
use lanework_lanes::Repo;

use super::point;
use crate::actions::commit_id;
use crate::actions::selection::Outside;
use crate::{Error, Reader, RunDir, Surroundings};

/// A task's diff is cut here.
const MAX_PATCH_BYTES: usize = 64 << 20;

/// The checkpoints and snapshots of one run.
pub struct Snapshots(Viewer);

impl Snapshots {
    pub fn open(dir: &RunDir) -> Result<Snapshots, Error> {
        Ok(Snapshots(Viewer::open(&dir.checkpoints())?))
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<FileChange>, Error> {
        Ok(self.0.changes(&commit_id(from)?, &commit_id(to)?)?)
    }

    /// Only those to files called `name`, in any folder and any case.
    pub fn changes_to(&self, name: &str, from: &str, to: &str) -> Result<Vec<FileChange>, Error> {
        let is_named = |path: &[u8]| {
            let last = path.rsplit(|byte| *byte == b'/').next();
            last.is_some_and(|last| last.eq_ignore_ascii_case(name.as_bytes()))
        };
        Ok(self.0.changes_where(&commit_id(from)?, &commit_id(to)?, is_named)?)
    }
}

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Patch {
    /// The runtime id of the step or task that it is of.
    pub step: Option<String>,
    pub files: Vec<String>,
    /// As `git diff` shows it.
    #[serde(rename = "patch")]
    pub text: String,
    /// Those of the files that `text` has no exact account of, since they are not UTF-8 text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inexact: Vec<String>,
}

impl Patch {
    pub fn of(change: FileChange) -> Patch {
        let mut patch = Patch::default();
        patch.add(change);
        patch
    }

    /// Between two revisions of the user's repository.
    pub fn in_repository(
        around: &Surroundings,
        repository: &Path,
        from: &str,
        to: &str,
    ) -> Result<Patch, Error> {
        let repo = Repo::open(repository, &around.env)?;
        let (from, to) = (repo.resolve(from)?.commit, repo.resolve(to)?.commit);
        let text = repo.diff(&from, &to, MAX_PATCH_BYTES)?.text;
        Ok(Patch { text, files: repo.changed(&from, &to)?, ..Patch::default() })
    }

    fn add(&mut self, FileChange { path, before, after }: FileChange) {
        fn side(file: &Option<File>) -> Option<(&'static str, &[u8])> {
            let mode = |kind| match kind {
                FileKind::Plain => "100644",
                FileKind::Executable => "100755",
                FileKind::Link => "120000",
            };
            file.as_ref().map(|file| (mode(file.kind), &file.bytes[..]))
        }
        let diff = |old, new| lanework_lanes::file_diff(path.as_bytes(), side(old), side(new));
        let is_link = |file: &File| file.kind == FileKind::Link;
        let text = match (&before, &after) {
            // To git, a file that becomes a link is removed and then made.
            (Some(old), Some(new)) if is_link(old) != is_link(new) => {
                diff(&before, &None) + &diff(&None, &after)
            }
            _ => diff(&before, &after),
        };
        let is_text = before.iter().chain(&after).all(|file| str::from_utf8(&file.bytes).is_ok());
        if !is_text || text.contains("\nBinary files ") {
            self.inexact.push(path.clone());
        }
        self.text += &text;
        self.files.push(path);
    }
}

/// What the step or task called `name` changed, or with no name the whole run.
pub fn changes_of(around: &Surroundings, dir: &RunDir, name: Option<&str>) -> Result<Patch, Error> {
    let reader = Reader::folded(dir)?;
    let state = reader.state();
    let node = name.map_or(Ok(state.root()), |name| point::find(state, name, true))?;
    let patch = changes_by(around, dir, state, node)?;
    Ok(Patch { step: name.map(|_| node.label.clone()), ..patch })
}

/// The same for a node of a run that is already folded.
pub fn changes_by(
    around: &Surroundings,
    dir: &RunDir,
    state: &State,
    node: &Node,
) -> Result<Patch, Error> {
    let mut patch = Patch::default();
    let (snapshots, mut net) = (Snapshots::open(dir)?, BTreeMap::new());
    // Only its own edits are added up, so a person's between two of them do not show as the step's.
    for Change { from, to } in edits_of(state, node)? {
        for change in snapshots.changes(&from, &to)? {
            net.entry(change.path.clone()).or_insert_with(|| change.clone()).after =
                change.after.clone();
        }
    }
    net.into_values().filter(|change| change.before != change.after).for_each(|it| patch.add(it));

    let own = state.task(node).map(|(task, _)| task);
    for task in own.map_or_else(|| Vec::from_iter(state.subtree(node)), |task| vec![task]) {
        add_task(around, state, task, own.is_some(), &mut patch)?;
    }
    Ok(patch)
}

fn edits_of(state: &State, node: &Node) -> Result<Vec<Change>, Error> {
    // A copy's own edits count for the steps in it. Outside, it is their merge that does.
    let counts = |trace: &&Trace| {
        state.lineage(state.node(trace.node)).any(|outer| outer.id == node.id)
            && trace
                .copy
                .as_ref()
                .is_none_or(|(holder, _)| state.lineage(node).any(|it| it.id == *holder))
    };
    let whole = state.smallest_redo(node);
    if whole.id != node.id {
        let problem = format!("the branches of {} edit the same files at once", whole.label);
        return Err(Error::refused(problem, "name that step instead"));
    }
    let mut edits = Vec::new();
    for trace in state.traces().iter().filter(counts) {
        match &trace.deed {
            Deed::Attempt { from, to: Some(to) } => {
                edits.push(Change { from: from.commit.clone(), to: to.commit.clone() })
            }
            Deed::Edit { before: Some(from), after: Some(to), .. } => {
                edits.push(Change { from: from.clone(), to: to.clone() })
            }
            Deed::Edit { before: None, lost: false, .. }
                if state.node(trace.node).outcome.is_some() =>
            {
                let problem = format!(
                    "no history of the files was kept when {} ran",
                    state.node(trace.node).label
                );
                return Err(Error::refused(problem, "`lanework logs` shows what it did"));
            }
            _ => {}
        }
    }
    Ok(edits)
}

/// Adds what `node` landed, if it is a task, or with `even_unlanded` its latest candidate.
fn add_task(
    around: &Surroundings,
    state: &State,
    node: &Node,
    even_unlanded: bool,
    patch: &mut Patch,
) -> Result<(), Error> {
    let task = state.task(node).filter(|(own, _)| own.id == node.id);
    let Some(((_, task), (_, shift))) = task.zip(state.shift(node)) else { return Ok(()) };
    let (from, to) = match (&task.commit, &task.base, &task.files) {
        (Some(commit), ..) => (format!("{commit}^"), commit),
        (None, Some(base), Some(files)) if even_unlanded => (base.commit.clone(), &files.commit),
        _ => return Ok(()),
    };
    let own = Patch::in_repository(around, &shift.terms.repository, &from, to)?;
    patch.text += &own.text;
    let fresh = own.files.into_iter().filter(|path| !patch.files.contains(path));
    patch.files.extend(fresh.collect::<Vec<_>>());
    Ok(())
}

/// From the files that the first run has come to, to those of the second.
pub fn changes_between(first: &RunDir, second: &RunDir) -> Result<Patch, Error> {
    let (first, second) = (Outcome::of(first)?, Outcome::of(second)?);
    let mut patch = Patch::default();
    for path in first.paths().union(&second.paths()) {
        let (before, after) = (first.read(path)?, second.read(path)?);
        if before != after {
            patch.add(FileChange { path: path.clone(), before, after });
        }
    }
    Ok(patch)
}

/// The files that a run has come to.
enum Outcome {
    /// In a workspace of its own.
    Folder(PathBuf, BTreeSet<String>),
    /// As it last left the user's folder.
    Snapshot(Box<Viewer>, BTreeMap<String, Stored>),
}

impl Outcome {
    fn of(dir: &RunDir) -> Result<Outcome, Error> {
        let reader = Reader::folded(dir)?;
        let (state, launch) = (reader.state(), reader.launch()?);
        if !state.works_in_users_folder() {
            let workspace = launch.existing_workspace(dir)?;
            let listed =
                lanework_git::list_files(&workspace, &Outside::new(&workspace, launch, &[]))?;
            let written =
                state.written().iter().filter(|path| workspace.join(path).is_file()).cloned();
            let paths =
                listed.iter().map(|path| path.to_string_lossy().into_owned()).chain(written);
            let paths = paths.collect();
            return Ok(Outcome::Folder(workspace, paths));
        }
        let in_workspace = state.traces().iter().rev().filter(|trace| trace.copy.is_none());
        let latest = in_workspace.into_iter().find_map(|trace| match &trace.deed {
            Deed::Edit { after, .. } => after.as_ref(),
            _ => None,
        });
        let latest = latest.ok_or_else(|| {
            let problem = format!("run {} has no history of its files", launch.run);
            Error::refused(problem, "compare the commits that it landed, if any, with git")
        })?;
        let viewer = Viewer::open(&dir.checkpoints())?;
        let files = viewer.files(&commit_id(latest)?)?;
        Ok(Outcome::Snapshot(Box::new(viewer), files))
    }

    fn paths(&self) -> BTreeSet<String> {
        match self {
            Outcome::Folder(_, paths) => paths.clone(),
            Outcome::Snapshot(_, files) => files.keys().cloned().collect(),
        }
    }

    fn read(&self, path: &str) -> Result<Option<File>, Error> {
        match self {
            Outcome::Folder(root, paths) if paths.contains(path) => {
                let file = root.join(path);
                match read_file(&file) {
                    Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
                    read => read.map(Some).map_err(Error::io("read", &file)),
                }
            }
            Outcome::Folder(..) => Ok(None),
            Outcome::Snapshot(viewer, files) => {
                Ok(files.get(path).map(|it| viewer.read(*it)).transpose()?)
            }
        }
    }
}

fn read_file(path: &Path) -> std::io::Result<File> {
    let found = path.symlink_metadata()?;
    if found.is_symlink() {
        return Ok(File {
            bytes: fs::read_link(path)?.into_os_string().into_vec(),
            kind: FileKind::Link,
        });
    }
    let is_executable = found.permissions().mode() & 0o100 != 0;
    let kind = if is_executable { FileKind::Executable } else { FileKind::Plain };
    Ok(File { bytes: fs::read(path)?, kind })
}
