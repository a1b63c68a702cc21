//! A new run that begins as a copy of another, rolled back.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanework_engine::{Cut, Event, State};
use lanework_git::{NewCommit, Place};
use lanework_process::Supervisor;
use lanework_workflow::Requirements;

use super::put_back::Files;
use super::{Amendment, Point, Rollback, Stale, plan, point};
use crate::actions::open_store;
use crate::execution::resolve;
use crate::journal::Writer;
use crate::launch::Origin;
use crate::opening::{Opening, Owned, own};
use crate::{
    Card, Entry, Error, Flags, Launch, Opened, Ownership, Placement, Reader, RunDir, Surroundings,
    files, home,
};

/// What a fork has checked out in its copy of the user's repository.
const BRANCH: &str = "fork";

/// Opens a new run at one side of a step of the run in `parent`, with `flags` over that run's own.
/// The parent is only read.
pub async fn fork(
    around: &Surroundings,
    parent: &RunDir,
    at: &Point,
    flags: Flags,
) -> Result<Opened, Error> {
    let _at_rest = Ownership::take(parent).await?;
    let reader = Reader::folded(parent)?;
    let (earlier, state) = (reader.launch()?, reader.state());
    if state.unfinished_rewind().is_some() {
        let problem = format!("a rollback of run {} was cut off", earlier.run);
        return Err(Error::refused(problem, "repeat it first"));
    }
    let (step, side) = at.find(state)?;
    allow(state, &point::cut(state, step, side)?)?;

    let mut launch = Launch {
        run: home::new_run_id(),
        flags: flags.clone().over(inheritable(earlier.flags.clone())),
        origin: Some(Origin { run: earlier.run.clone(), folder: PathBuf::new() }),
        ..earlier.clone()
    };
    let shown_as = earlier.workflow.strip_prefix(&earlier.cwd).unwrap_or(&earlier.workflow);
    let opening = Opening { around, placement: &Placement::default(), shown_as, revisits: false };
    let mut loaded = opening.load(&launch, Requirements::Enforce)?;
    Opening::allow_workspace(&loaded.workflow, state.workflow())?;
    let managed = loaded.settings.execution_base_dir.clone();
    let managed = managed.map_or_else(|| around.home().map(|home| home.runs_folder()), Ok)?;
    let dir = RunDir::at(resolve(&managed.join(&launch.run)));
    if flags.overrides.output_dir.is_none() && loaded.settings.output_dir.is_some() {
        launch.flags.overrides.output_dir = Some(dir.root().join("outputs"));
        loaded.settings.output_dir.clone_from(&launch.flags.overrides.output_dir);
    }
    launch.fingerprint_data(&dir, &loaded)?;
    let mut prepared = opening.prepare(&launch, loaded, Supervisor::new(&launch.run)).await?;

    files::create_dir(&dir.own())?;
    let owner = own(&dir).await?;
    let mut branch = || {
        let folder = copy_files(around, parent, earlier, state, &dir)?;
        launch.origin = Some(Origin { run: earlier.run.clone(), folder });
        let (mut state, mut journal) = copy_journal(around, parent, &dir, &launch)?;
        let mut run = Amendment {
            around,
            dir: &dir,
            launch: &launch,
            state: &mut state,
            journal: &mut journal,
        };
        let asked = Rollback::new(at.clone(), false, true);
        let mut files = Files::open(around, &dir, &launch, run.state)?;
        let rewind =
            plan::complete(run.state, point::cut(run.state, step, side)?, &mut files, &asked)?;
        drop(files);
        let point = run.begin(rewind)?.point;
        run.record(Event::Forked { from: earlier.run.clone() })?;
        // Its parent's steps are what it was asked to start from, whatever has been edited since.
        let kept = Stale::find(run.state, &prepared.loaded.workflow, &launch, &launch).kept();
        run.record(Event::WorkflowLoaded(Arc::new(prepared.loaded.workflow.clone())))?;
        kept.into_iter().try_for_each(|event| run.record(event))?;
        run.journal.commit()?;
        run.finish_rollback()?;
        dir.write_card(&Card::of(&launch))?;
        Ok((state, journal, point))
    };
    let (state, journal, point) =
        branch().inspect_err(|_: &Error| drop(files::remove(dir.root())))?;
    prepared.notes.insert(0, format!("this is a fork of run {}, from {point}", earlier.run));
    let mut opened = opening
        .hand_over(Owned { dir, owner, journal, state, launch, changes: Vec::new() }, prepared)?;
    if let Opened::Ready(_, briefing) = &mut opened {
        briefing.resumed = false;
    }
    Ok(opened)
}

/// Refuses a fork that would share something live with its parent.
fn allow(state: &State, cut: &Cut) -> Result<(), Error> {
    let stands =
        |node: &&_| !state.lineage(node).any(|outer| cut.rewind.undone.contains(&outer.id));
    if let Some((node, _)) = state.shifts().find(|(node, _)| stands(node)) {
        return Err(Error::refused(
            format!(
                "the work of {} is in your repository, which a fork cannot have to itself",
                node.label
            ),
            "make a branch with git, and begin a run there",
        ));
    }
    let mut holders = state.subtree(state.root()).filter(|node| node.copy().is_some());
    holders.find(stands).map_or(Ok(()), |node| {
        Err(Error::refused(
            format!("{} was cut off in a private copy", node.label),
            "resume the run until that has finished, or fork from before the step that holds it",
        ))
    })
}

/// What reaches outside the run is not handed down, so that a fork disturbs nothing of its parent's.
fn inheritable(mut flags: Flags) -> Flags {
    let tasks = &mut flags.overrides.tasks;
    (tasks.push, tasks.pr, flags.overwrite_output) = (false, false, false);
    flags
}

/// Returns where the work is done in the new workspace.
fn copy_files(
    around: &Surroundings,
    parent: &RunDir,
    launch: &Launch,
    state: &State,
    dir: &RunDir,
) -> Result<PathBuf, Error> {
    let workspace = launch.existing_workspace(parent)?;
    for part in [RunDir::checkpoints, RunDir::archives, RunDir::calls, RunDir::logs] {
        // Objects never change, so the two runs can share them.
        let objects = parent.checkpoints().join("objects");
        copy_folder(&part(parent), &part(dir), |file| file.starts_with(&objects))?;
    }
    if !launch.here {
        return copy_folder(&workspace, &dir.workspace(), |_| false).map(|()| PathBuf::new());
    }
    let (mut store, not_work) = open_store(around, dir, &launch.working_in(&workspace))?;
    let (reference, message) = ("refs/lanework/forked".into(), "The files at the fork\n".into());
    let written = Vec::from_iter(state.written().iter().cloned());
    let commit = NewCommit { reference, parent: None, message };
    let files = store.snapshot_with(Place::Workspace, &not_work, &written, &commit)?;
    let folder = store.fill_copy(&dir.workspace(), &files, &not_work)?;
    lanework_git::put_on_branch(&dir.workspace(), BRANCH)?;
    Ok(folder.strip_prefix(dir.workspace()).unwrap_or(&folder).to_owned())
}

fn copy_folder(from: &Path, to: &Path, may_share: impl Fn(&Path) -> bool) -> Result<(), Error> {
    if !from.is_dir() {
        return Ok(());
    }
    files::create_dir(to)?;
    for (path, kind) in files::walk(from, |_| true)? {
        let (from, to) = (from.join(&path), to.join(&path));
        if !(kind.is_file() && may_share(&from) && fs::hard_link(&from, &to).is_ok()) {
            files::copy_entry(&from, kind, &to)?;
        }
    }
    Ok(())
}

/// The records are only queued: a journal that is found at all is the whole of a fork's.
fn copy_journal(
    around: &Surroundings,
    parent: &RunDir,
    dir: &RunDir,
    launch: &Launch,
) -> Result<(State, Writer), Error> {
    let (mut reader, mut journal) = (Reader::open(parent)?, Writer::create(dir, around)?);
    reader.catch_up(|record, _| {
        let entry = match &record.entry {
            Entry::Launch(_) => Entry::Launch(Box::new(launch.clone())),
            entry => entry.clone(),
        };
        journal.append(record.at, entry).map(drop)
    })?;
    Ok((reader.into_parts()?.0, journal))
}
