//! Works out how the files get back to a cut, and refuses if they cannot.

use std::path::PathBuf;

use lanework_engine::{Change, Cut, Deed, PutBack, Rewind, State, Trace};
use lanework_workflow::RigTask;

use super::Rollback;
use super::point::some_of;
use super::put_back::Files;
use crate::Error;

/// The rewind that `cut` makes, with its files seen to and the present saved.
pub(super) fn complete(
    state: &State,
    Cut { mut rewind, traces }: Cut,
    files: &mut Files,
    asked: &Rollback,
) -> Result<Rewind, Error> {
    let archives = traces.iter().filter(|trace| matches!(trace.deed, Deed::Archive { .. }));
    rewind.archives = archives.map(|trace| archive_of(state, files, trace)).collect();
    // Other branches will be given the folders of those that are undone.
    let undone = rewind.undone.iter().flat_map(|&id| state.subtree(state.node(id)));
    for copy in undone.filter_map(|node| node.copy()).filter(|copy| copy.merges) {
        files.save_copy(copy.slot)?;
    }
    rewind.errand = asked.errand.clone().unwrap_or_default();
    if asked.keep_files {
        return Ok(rewind);
    }
    let lasts = |trace: &&Trace| {
        trace.copy.as_ref().is_none_or(|(holder, _)| rewind.reopened.contains(holder))
    };
    let traces: Vec<&Trace> = traces.into_iter().filter(lasts).collect();
    if let Some(blind) =
        traces.iter().find(|trace| matches!(trace.deed, Deed::Edit { before: None, .. }))
    {
        return Err(Error::refused(
            format!("no history of the files was kept when {} ran", state.node(blind.node).label),
            "put them back yourself, and have only the run go back with --keep-files",
        ));
    }

    let within = rewind.errand.within.clone().map(|(_, checkpoint)| checkpoint);
    rewind.files.extend(within.clone().map(PutBack::Checkpoint));
    rewind.checkpoint = within.clone().or(rewind.checkpoint.take());
    let mut doubtful = Vec::new();
    for (index, trace) in traces.iter().enumerate() {
        let slot = match &trace.copy {
            None => None,
            Some((holder, _)) => match state.node(*holder).copy() {
                Some(copy) => Some(copy.slot),
                None => continue,
            },
        };
        match &trace.deed {
            Deed::Attempt { from, .. } => {
                // Going back to the earlier of two like checkpoints is all it takes.
                let is_covered = matches!(rewind.files.last(), Some(PutBack::Checkpoint(earlier)) if earlier.watched == from.watched);
                rewind.files.extend((!is_covered).then(|| PutBack::Checkpoint(from.clone())));
            }
            // A checkpoint within a step comes after its rig.
            Deed::Rig if within.is_some() && state.node(trace.node).label == rewind.label => {}
            Deed::Rig => rewind.files.extend(rig_copies(state, trace).map(PutBack::Copied)),
            Deed::Archive { checkpointed: true } => {
                rewind.files.push(PutBack::Archive(archive_of(state, files, trace)))
            }
            Deed::Edit { before: Some(before), after, .. } => {
                let to = match after.as_ref().or_else(|| next_snapshot(trace, &traces[index + 1..]))
                {
                    Some(commit) => commit.clone(),
                    None => files.snapshot(slot)?,
                };
                let edit = Change { from: before.clone(), to };
                if after.is_none() && slot.is_none() {
                    doubtful.extend(files.changed(&edit)?);
                }
                match rewind.files.last_mut() {
                    Some(PutBack::Edits { slot: place, edits }) if *place == slot => {
                        edits.push(edit)
                    }
                    _ => rewind.files.push(PutBack::Edits { slot, edits: vec![edit] }),
                }
            }
            Deed::Archive { .. } | Deed::Edit { .. } => {}
        }
    }
    rewind.files.reverse();
    if state.works_in_users_folder() && !asked.force {
        spare_the_users_edits(&rewind, files, &doubtful)?;
    }
    rewind.files.iter().try_for_each(|step| files.check(step))?;
    rewind.saved = (!rewind.files.is_empty()).then(|| files.save_present()).transpose()?;
    Ok(rewind)
}

fn spare_the_users_edits(
    rewind: &Rewind,
    files: &mut Files,
    doubtful: &[String],
) -> Result<(), Error> {
    const FORCE: &str = "nothing was changed. With --force, `lanework rollback` puts them back too, after saving them, and --keep-files touches no file";
    let in_workspace = rewind.files.iter().rev().filter_map(|step| match step {
        PutBack::Edits { slot: None, edits } => Some(edits),
        _ => None,
    });
    let edited = files.edited_since(&in_workspace.flatten().cloned().collect::<Vec<_>>())?;
    let (named, why) = match edited.is_empty() {
        false => (&edited[..], "were edited after the run changed them"),
        true => (doubtful, "changed while a step was cut off, so the edits may be yours"),
    };
    match named.is_empty() {
        true => Ok(()),
        false => Err(Error::refused(format!("these files {why}: {}", some_of(named)), FORCE)),
    }
}

/// The next that is known of the place where `trace` was cut off.
fn next_snapshot<'a>(trace: &Trace, later: &[&'a Trace]) -> Option<&'a String> {
    later.iter().filter(|next| next.copy == trace.copy).find_map(|next| match &next.deed {
        Deed::Edit { before, .. } => before.as_ref(),
        _ => None,
    })
}

fn rig_copies(state: &State, trace: &Trace) -> impl Iterator<Item = String> {
    let agent = state.step_as_run(state.node(trace.node)).and_then(|step| step.agent());
    agent.into_iter().flat_map(|agent| agent.rig.iter().flatten()).filter_map(|item| {
        match &item.task {
            RigTask::Copy { to, .. } => Some(to.clone()),
            RigTask::Command { .. } => None,
        }
    })
}

fn archive_of(state: &State, files: &Files, trace: &Trace) -> PathBuf {
    let folder = files.dir.archive(state, state.node(trace.node));
    folder.strip_prefix(files.dir.archives()).unwrap_or(&folder).to_owned()
}
