//! Files that no checkpoint or snapshot holds, which are known only as they are now.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use lanework_git::{File, FileChange};
use lanework_runtime::Error;
use lanework_workflow::DATA_FOLDER;

use super::edits::Edits;
use super::{Run, commit_id, some_of};
use crate::files;

/// A file's times come from a coarser clock than the journal's, and may be this much earlier.
const CLOCK_SLACK_MS: i64 = 20;

/// The takes whose edit tools named a file, each with the text that it left, if that is known.
type Namers<'a> = BTreeMap<usize, Option<&'a str>>;

/// What was running when a file last changed.
#[derive(Clone, Copy)]
enum Author {
    Call(usize),
    /// Such as a rig, which a replay runs again.
    Command,
    Unknown,
}

impl Edits {
    /// Gives each file to the calls whose tools named it, and to its author. History has the
    /// `unexplained` ones, but not from their start.
    pub(super) fn add_loose(&mut self, run: &Run, unexplained: &[String]) -> Result<(), Error> {
        let workspace = run.launch.workspace(run.dir);
        let mut named = named(run, &workspace);
        named.retain(|path, _| !self.in_history.contains(path) || unexplained.contains(path));
        let checkpointed = match &run.log.last_checkpoint {
            Some(commit) => run.viewer()?.files(&commit_id(commit)?)?,
            None => BTreeMap::new(),
        };
        let [mut guessed, mut commands, mut strays] = [const { BTreeSet::new() }; 3];
        for (place, path) in candidates(run, &workspace, named.keys())? {
            let is_current = place.starts_with(&workspace);
            let mut takes = named.get(&path).filter(|_| is_current).cloned().unwrap_or_default();
            let author = author(run, &place);
            if matches!(author, Author::Command) && takes.is_empty() {
                commands.extend((!checkpointed.contains_key(&path)).then_some(path));
                continue;
            }
            let Some(file) = files::read(&place)? else { continue };
            let is_known = |it: &FileChange| it.path == path && it.after.as_ref() == Some(&file);
            if !is_current && self.by_take.values().flatten().any(is_known) {
                continue;
            }
            let saved = checkpointed.get(&path).filter(|_| !unexplained.contains(&path));
            if saved.map(|&it| Ok::<_, Error>(run.viewer()?.read(it)?)).transpose()?.as_ref()
                == Some(&file)
            {
                continue;
            }
            match author {
                Author::Call(take) if is_current => {
                    takes.insert(take, None);
                    self.loose.insert(path.clone());
                }
                Author::Call(take) => takes = Namers::from([(take, None)]),
                Author::Unknown if takes.is_empty() => {
                    self.in_history.remove(&path);
                    strays.insert(path.clone());
                }
                _ => {}
            }
            for (take, text) in takes {
                let changes = self.by_take.entry(take).or_default();
                if changes.iter().all(|change| change.path != path) {
                    let bytes = text.map_or_else(|| file.bytes.clone(), Vec::from);
                    let after = Some(File { bytes, kind: file.kind });
                    changes.push(FileChange { path: path.clone(), before: None, after });
                    guessed.insert(path.clone());
                }
            }
        }
        let notes = [
            ("have no history, so each is written whole by the calls that touched it", guessed),
            (
                "have no history and were last changed by a command, so no agent's edit to them is kept",
                commands,
            ),
            ("could not be attributed to any call, and are left out", strays),
        ];
        let notes = notes.into_iter().filter(|(_, paths)| !paths.is_empty());
        self.notes.extend(notes.map(|(what, paths)| format!("these {what}: {}", some_of(paths))));
        Ok(())
    }
}

fn named<'a>(run: &'a Run, workspace: &Path) -> BTreeMap<String, Namers<'a>> {
    let mut named = BTreeMap::<String, Namers>::new();
    let outside_lanes =
        run.takes().filter(|(_, it)| run.state.crew(run.state.node(it.node)).is_none());
    for (index, take) in outside_lanes {
        for (written, text) in &take.touched {
            if let Some(path) = inside(workspace, written) {
                named.entry(path).or_default().insert(index, text.as_deref());
            }
        }
    }
    named
}

/// Where each file is, and its path in the workspace. In the user's own folder, only `named` ones count.
fn candidates<'a>(
    run: &Run,
    workspace: &Path,
    named: impl Iterator<Item = &'a String>,
) -> Result<BTreeMap<PathBuf, String>, Error> {
    let mut found: BTreeMap<_, _> = named.map(|it| (workspace.join(it), it.clone())).collect();
    let archived = run.log.archived.iter().map(|&id| run.state.node(id)).filter(|it| !it.undone);
    let folders =
        archived.map(|node| run.dir.archive(run.state, node)).chain([workspace.to_owned()]);
    for folder in folders.filter(|folder| !run.launch.here && folder.is_dir()) {
        for path in files::listed(&folder, &[folder.join(DATA_FOLDER)])? {
            // A loop's archive may hold those of its steps, which come first.
            found.entry(folder.join(&path)).or_insert(path);
        }
    }
    Ok(found)
}

fn author(run: &Run, file: &Path) -> Author {
    let Ok(found) = file.symlink_metadata() else { return Author::Unknown };
    let running_at = |(seconds, nanoseconds): (i64, i64)| {
        let at = seconds.saturating_mul(1000).saturating_add(nanoseconds / 1_000_000);
        let open = run.log.windows.iter().filter(|window| at <= window.to_ms);
        let near = open.filter(|window| window.from_ms <= at.saturating_add(CLOCK_SLACK_MS));
        near.min_by_key(|window| (window.from_ms - at).max(0))
    };
    // A copy may keep its original's time of modification, but not its time of change.
    let times = [(found.mtime(), found.mtime_nsec()), (found.ctime(), found.ctime_nsec())];
    match times.into_iter().find_map(running_at).map(|window| window.take) {
        Some(Some(take)) if !run.state.node(run.log.takes[take].node).undone => Author::Call(take),
        Some(None) => Author::Command,
        _ => Author::Unknown,
    }
}

/// A path that an agent wrote, if it is one in the workspace that passes through no link.
fn inside(workspace: &Path, written: &Path) -> Option<String> {
    let whole = workspace.join(written);
    let relative: PathBuf = whole.strip_prefix(workspace).ok()?.components().collect();
    let is_plain = relative.components().all(|part| matches!(part, Component::Normal(_)))
        && relative.ancestors().skip(1).all(|folder| !workspace.join(folder).is_symlink());
    relative.to_str().filter(|_| is_plain).map(String::from)
}
