//! Private copies: filling them, saving them, and merging writers' edits back.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanework_engine::{ActionOutcome, Change, Conflict, Node, NodeId, State};
use lanework_git::{Branch, CommitId, Edits, NewCommit, Place, Sealed};
use lanework_types::{Activity, Failure, FailureKind};
use lanework_workflow::{DATA_FOLDER, StepKind, View};

use super::checkpoint::commit_id;
use super::selection::{Both, Matching};
use super::{Link, Subject, Task, Tools, blocking, lane_of, lock, misfit};
use crate::{Error, RunDir, files};

/// How many files a message names.
const MAX_NAMED: usize = 20;

/// The workspace, or the private copy or lane with this top folder.
pub(super) struct Site(pub(super) Option<PathBuf>);

impl Site {
    /// Where `node` works.
    pub(super) fn of(tools: &Tools, state: &State, node: &Node) -> Site {
        let copy = || Some(tools.dir.private_copy(state.lineage(node).find_map(Node::copy)?.slot));
        Site(lane_of(state, node).or_else(copy))
    }

    /// Keeps programs in a copy from being led back to the user's checkout by what they inherit,
    /// as they would be in a run that a git hook started.
    pub(super) fn env(
        &self,
        work_dir: &Path,
        inherited: &BTreeMap<OsString, OsString>,
    ) -> BTreeMap<String, String> {
        let Some(top) = &self.0 else { return BTreeMap::new() };
        let own = [
            ("GIT_DIR", ".git"),
            ("GIT_COMMON_DIR", ".git"),
            ("GIT_INDEX_FILE", ".git/index"),
            ("GIT_WORK_TREE", "."),
        ];
        let redirected =
            own.into_iter().filter(|(name, _)| inherited.contains_key(OsStr::new(name)));
        let always =
            [("PWD", work_dir.to_owned()), ("GIT_CEILING_DIRECTORIES", top.with_file_name(""))];
        let paths = redirected.map(|(name, path)| (name, top.join(path))).chain(always);
        paths.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned())).collect()
    }

    pub(super) fn place(&self) -> Place<'_> {
        self.0.as_deref().map_or(Place::Workspace, Place::Copy)
    }
}

/// The files that `write` steps at or under `node` wrote, and whether each was only appended to.
fn written_under(state: &State, node: &Node) -> BTreeMap<String, bool> {
    let (mut written, mut pending) = (BTreeMap::new(), vec![node]);
    while let Some(node) = pending.pop() {
        pending.extend(node.children.iter().map(|&id| state.node(id)));
        if let Some(StepKind::Write(write)) = state.step(node).map(|step| &step.kind)
            && let Some(path) = node.wrote()
        {
            *written.entry(path).or_insert(true) &= write.append;
        }
    }
    written
}

/// What a new copy is to hold.
enum Filling {
    /// The files around it, with the edits that it made before it failed.
    Current(Option<Branch>),
    At(String),
    Only(Matching),
}

pub(super) fn fork(
    tools: Arc<Tools>,
    subject: Subject,
    slot: u32,
    merges: bool,
) -> Result<Task, Error> {
    let Subject { state, node, .. } = subject;
    let (source, top) = (Site::of(&tools, state, node), tools.dir.private_copy(slot));
    let filling = match subject.agent().ok().filter(|_| !merges).map(|agent| &agent.extras.view) {
        Some(View::At(revision)) => {
            Filling::At(subject.render("`at`", revision)?.trim().to_owned())
        }
        Some(View::Only(globs)) => Filling::Only(Matching::one(
            &globs
                .iter()
                .map(|glob| subject.render("`sees`", glob))
                .collect::<Result<Vec<_>, _>>()?,
        )?),
        Some(View::Workspace) | None => {
            Filling::Current(node.sealed().map(|change| branch(state, node, change)).transpose()?)
        }
    };
    let data = (!state.workflow().works_here() && !matches!(filling, Filling::Only(_)))
        .then(|| tools.workspace.join(DATA_FOLDER));
    let commit = commit_for(node, "before");
    Ok(Box::pin(blocking(move || {
        top.parent().map_or(Ok(()), files::create_dir)?;
        let mut store = lock(&tools.store);
        let (folder, base) = match filling {
            Filling::At(revision) => store.fill_copy_at(&top, &revision, &commit)?,
            Filling::Only(globs) => {
                let (folder, base) = store.fill_copy_with(
                    &top,
                    source.place(),
                    &Both(&globs, &tools.not_work),
                    &commit,
                )?;
                if files::walk(&folder, |_| false)?
                    .iter()
                    .all(|(name, _)| name == Path::new(".git"))
                {
                    return Err(Error::refused(
                        "its `sees` matches no file",
                        "correct the globs and resume",
                    ));
                }
                (folder, base)
            }
            Filling::Current(earlier) => {
                let now = store.snapshot(source.place(), &tools.not_work, &commit)?;
                let bare_folders = store.bare_folders();
                let (base, files) = match earlier {
                    None => (now.clone(), now),
                    Some(earlier) => {
                        match store.merge(&now, std::slice::from_ref(&earlier), &commit)? {
                            merged if merged.conflicts.is_empty() => (now, merged.commit),
                            // It stays on its old base, so that the join is where the conflict shows.
                            _ => (earlier.base, earlier.tip),
                        }
                    }
                };
                let folder = store.fill_copy(&top, &files, &tools.not_work)?;
                // An earlier step may have made one for this step to fill. Its own edits may be in the way.
                bare_folders.iter().for_each(|bare| drop(std::fs::create_dir(folder.join(bare))));
                (folder, base)
            }
        };
        if let Some(data) = data {
            files::link(&data, &folder.join(DATA_FOLDER))?;
        }
        let top = top.canonicalize().map_err(Error::io("find", &top))?;
        let folder = folder.strip_prefix(&top).map_or_else(|_| folder.clone(), Path::to_owned);
        Ok(ActionOutcome::Forked { folder, base: base.to_string() })
    })))
}

pub(super) fn seal(tools: Arc<Tools>, subject: Subject, link: Link) -> Result<Task, Error> {
    let node = subject.node;
    let copy = node.copy().ok_or_else(|| misfit(node))?;
    let (id, top, merges, base) =
        (node.id, tools.dir.private_copy(copy.slot), copy.merges, commit_id(&copy.base)?);
    let written: Vec<String> = written_under(subject.state, node).into_keys().collect();
    let (folder, kept) = (copy.folder.clone(), tools.dir.kept_repository(node));
    let commit = NewCommit { parent: Some(base.clone()), ..commit_for(node, "after") };
    // An item of a `forEach` is no step, and so no place to go back to.
    let step = subject.state.lineage(node).find(|outer| outer.step_id().is_some());
    let step = step.unwrap_or(node).label.clone();
    Ok(Box::pin(async move {
        // The copy goes to another step next, so nothing of this one may still be writing there.
        tools.end_background(Some(id)).await;
        let (outcome, notices) = blocking(move || {
            let mut store = lock(&tools.store);
            let (tip, mut notices) =
                match store.seal(&top, &tools.not_work, merges.then_some(&written), &commit) {
                    Ok(sealed) => (sealed.tip.clone(), unmerged(&sealed, &folder, &tools.dir)),
                    // Whatever a reader did to its copy, its answer stands.
                    Err(_) if !merges => (base.clone(), Vec::new()),
                    Err(lanework_git::Error::NotACopy { .. }) => return Err(lost(&top, &step)),
                    Err(error) => return Err(error.into()),
                };
            if merges {
                notices.extend(keep_commits(&top.join(".git"), &kept)?);
            }
            let mut edited = if merges { Vec::new() } else { store.changed_paths(&base, &tip)? };
            edited.truncate(MAX_NAMED);
            Ok((ActionOutcome::Sealed { tip: tip.to_string(), discarded: edited }, notices))
        })
        .await?;
        for text in notices {
            link.show(Activity::Notice { text }).await;
        }
        Ok(outcome)
    }))
}

fn lost(copy: &Path, step: &str) -> Error {
    Error::refused(
        format!("its private copy {} is gone, with the edits in it", copy.display()),
        format!(
            "put it back, or have {step} run again: `lanework rollback --before '{step}' --keep-files`"
        ),
    )
}

/// A copy's repository only borrows objects and has no reflog, until something is committed or
/// stashed there. Then it is kept, since only files come back at a join.
fn keep_commits(git_dir: &Path, kept: &Path) -> Result<Option<String>, Error> {
    let stores_objects =
        |(path, kind): &(PathBuf, FileType)| kind.is_file() && !path.starts_with("info");
    if !git_dir.join("logs").is_dir()
        || !files::walk(&git_dir.join("objects"), |_| true)
            .is_ok_and(|all| all.iter().any(stores_objects))
    {
        return Ok(None);
    }
    kept.parent().map_or(Ok(()), files::create_dir)?;
    files::copy_tree(git_dir, kept, kept)?;
    Ok(Some(format!(
        "its files are merged, but not its commits, branches or stashes: `git fetch` those from {}",
        kept.display()
    )))
}

/// Warnings of what a copy held that no join brings back. The workspace is at `folder` in it.
fn unmerged(sealed: &Sealed, folder: &Path, dir: &RunDir) -> Vec<String> {
    let named = |paths: &[String]| {
        let names = paths.iter().take(MAX_NAMED).map(|path| {
            let (up, above) = (folder.ancestors().enumerate())
                .find(|(_, above)| Path::new(path).starts_with(above))
                .unwrap_or((0, Path::new("")));
            let rest = path.strip_prefix(&format!("{}/", above.display())).unwrap_or(path);
            format!("{}{rest}", "../".repeat(up))
        });
        names.chain(and_more(paths.len())).collect::<Vec<_>>().join(", ")
    };
    let saved = |Edits { paths, commit }: &Edits| {
        format!("{} (saved as commit {commit} in {})", named(paths), dir.checkpoints().display())
    };
    let left = Some(&sealed.ignored.left_behind[..]).filter(|paths| !paths.is_empty());
    let left =
        left.map(|paths| format!("{} (too big or unreadable, so left behind)", named(paths)));
    let ignored: Vec<String> = sealed.ignored.saved.iter().map(saved).chain(left).collect();
    let ignored = (!ignored.is_empty()).then(|| {
        format!(
            "files that git ignores are not merged: {}. To keep such files, un-ignore them or set `isolate: false`",
            ignored.join("; ")
        )
    });
    let outside = (sealed.outside.as_ref())
        .map(|edits| format!("edits outside the workspace are not merged: {}", saved(edits)));
    ignored.into_iter().chain(outside).collect()
}

/// Ends a list that names only the first of `count` files.
fn and_more(count: usize) -> Option<String> {
    (count > MAX_NAMED).then(|| format!("and {} more", count - MAX_NAMED))
}

pub(super) fn merge(
    tools: Arc<Tools>,
    subject: Subject,
    branches: &[NodeId],
) -> Result<Task, Error> {
    let Subject { state, node, .. } = subject;
    let sealed = branches
        .iter()
        .map(|&id| state.node(id))
        .filter_map(|inner| Some((inner, inner.sealed()?)));
    // An ignored file that is there already is one side of the merge.
    let written: Vec<String> =
        sealed.clone().flat_map(|(inner, _)| written_under(state, inner).into_keys()).collect();
    let branches: Vec<Branch> =
        sealed.map(|(inner, change)| branch(state, inner, change)).collect::<Result<_, _>>()?;
    let (site, before, after) =
        (Site::of(&tools, state, node), commit_for(node, "before"), commit_for(node, "merged"));
    Ok(Box::pin(blocking(move || {
        let mut store = lock(&tools.store);
        let onto = store.snapshot_with(site.place(), &tools.not_work, &written, &before)?;
        let merged = store.merge(&onto, &branches, &after)?;
        let change = Change { from: onto.to_string(), to: merged.commit.to_string() };
        Ok(ActionOutcome::Merged { change, conflicts: journaled(merged.conflicts) })
    })))
}

pub(super) fn apply(tools: Arc<Tools>, subject: Subject, change: &Change) -> Result<Task, Error> {
    let (site, (from, to)) = (Site::of(&tools, subject.state, subject.node), commits(change)?);
    Ok(Box::pin(blocking(move || {
        Ok(ActionOutcome::Applied {
            conflicts: journaled(lock(&tools.store).apply(site.place(), &from, &to)?),
        })
    })))
}

pub(super) fn resolve(subject: Subject, conflicts: &[Conflict]) -> Task {
    let (work_dir, conflicts) = (subject.work_dir.to_owned(), conflicts.to_vec());
    Box::pin(blocking(move || {
        let unresolved = conflicts.into_iter().map(|Conflict { path, branch, beside }| {
            lanework_git::Conflict { path, branch, beside }
        });
        let lines: Vec<String> = (unresolved
            .filter(|conflict| !lanework_git::is_resolved(&work_dir, conflict)))
        .map(|conflict| {
            let whose = conflict.branch.as_deref().unwrap_or("the run");
            match &conflict.beside {
                Some(beside) => format!(
                    "{}: the version of {whose} is in {beside}; delete that when you have chosen",
                    conflict.path
                ),
                None => {
                    format!("{}: the version of {whose} is between conflict markers", conflict.path)
                }
            }
        })
        .collect();
        if lines.is_empty() {
            return Ok(ActionOutcome::Resolved);
        }
        let more = and_more(lines.len());
        let named: Vec<String> = lines.into_iter().take(MAX_NAMED).chain(more).collect();
        let message = format!(
            "its branches' edits conflict, and both sides are kept in {}\n{}\nResolve them and resume: no branch runs again.",
            work_dir.display(),
            named.join("\n")
        );
        Ok(ActionOutcome::Failed(Failure::fatal(FailureKind::Conflict, message)))
    }))
}

fn commit_for(node: &Node, when: &str) -> NewCommit {
    let reference = format!("refs/lanework/copies/{}-{when}", node.id);
    NewCommit { reference, parent: None, message: format!("{}: {when}\n", node.label) }
}

fn commits(change: &Change) -> Result<(CommitId, CommitId), Error> {
    Ok((commit_id(&change.from)?, commit_id(&change.to)?))
}

fn branch(state: &State, node: &Node, change: &Change) -> Result<Branch, Error> {
    let owner =
        state.parent(node).filter(|_| node.step_id().is_none()).map_or("", |owner| &owner.label);
    let appended = written_under(state, node)
        .into_iter()
        .filter_map(|(path, appended)| appended.then_some(path))
        .collect();
    commits(change).map(|(base, tip)| Branch {
        name: format!("{owner}{}", node.label),
        base,
        tip,
        appended,
    })
}

fn journaled(conflicts: Vec<lanework_git::Conflict>) -> Vec<Conflict> {
    conflicts
        .into_iter()
        .map(|lanework_git::Conflict { path, branch, beside }| Conflict { path, branch, beside })
        .collect()
}
