//! Commits of the workspace, and going back to them.

use std::sync::Arc;

use lanework_engine::{ActionOutcome, Checkpoint, CheckpointKind, Node};
use lanework_git::{CommitId, NewCommit, Place};

use super::copies::Site;
use super::selection::{Matching, Subtree};
use super::{Subject, Task, Tools, blocking, lock};
use crate::Error;

pub(super) fn take(
    tools: Arc<Tools>,
    subject: Subject,
    kind: CheckpointKind,
    files: Matching,
) -> Result<Task, Error> {
    let (Subject { state, node, .. }, step) = (subject, subject.step()?);
    let session = &state.session().id;
    let status = match kind {
        CheckpointKind::Start => "start",
        CheckpointKind::RigSetup => "rig-setup",
        CheckpointKind::Completed => "completed",
        CheckpointKind::Error => "error",
        CheckpointKind::Exit => "exit",
    };
    let reference = match kind {
        // Kept off the branch, whose history reads as Hankweave's does.
        CheckpointKind::Start if state.head().is_some() => {
            format!("refs/lanework/start/{}-{}", node.id, node.work.attempts)
        }
        _ => format!("refs/heads/run-{session}"),
    };
    let message = format!(
        "{status}:{} [run:{session}] {name}\n\nCodon: {name}\nStatus: {status}\nTimestamp: {:.3}\nDuration: {}ms\n",
        node.label,
        jiff::Timestamp::now(),
        state.elapsed_ms(node),
        name = lanework_types::text::one_line(&step.name, 200),
    );
    let commit = NewCommit { reference, parent: state.head().map(commit_id).transpose()?, message };
    Ok(Box::pin(blocking(move || {
        let commit = lock(&tools.store).checkpoint(&files, &commit)?.to_string();
        Ok(ActionOutcome::Checkpointed(Checkpoint { commit, watched: files.len() }))
    })))
}

pub(super) fn restore(
    tools: Arc<Tools>,
    subject: Subject,
    to: &Checkpoint,
    files: Matching,
) -> Result<Task, Error> {
    let (node, target) = (subject.node.id, commit_id(&to.commit)?);
    let rescue =
        rescue_commit(subject.node, Some(target.clone()), "before going back to a checkpoint");
    Ok(Box::pin(async move {
        // A rig that runs again must not find its own servers; one that stands has none by now.
        tools.end_background(Some(node)).await;
        blocking(move || {
            let restored = lock(&tools.store).restore(&target, &files, &rescue)?;
            Ok(ActionOutcome::Restored { rescued: restored.rescued.map(|_| rescue.reference) })
        })
        .await
    }))
}

/// Saves files that a step is about to replace.
pub(super) struct Rescuer {
    tools: Arc<Tools>,
    site: Site,
    commit: NewCommit,
}

impl Rescuer {
    pub(super) fn new(tools: &Arc<Tools>, subject: Subject, when: &str) -> Rescuer {
        let site = Site::of(tools, subject.state, subject.node);
        Rescuer { tools: tools.clone(), site, commit: rescue_commit(subject.node, None, when) }
    }

    /// `path` is a file or a folder, from where the step works.
    pub(super) fn save(&self, path: &str) -> Result<(), Error> {
        let mut store = lock(&self.tools.store);
        match self.site.place() {
            Place::Workspace => store.rescue(&Subtree(path), &self.commit)?,
            copy => Some(store.snapshot(copy, &self.tools.not_work, &self.commit)?),
        };
        Ok(())
    }
}

/// A commit of files that `node` is about to undo or remove.
fn rescue_commit(node: &Node, parent: Option<CommitId>, when: &str) -> NewCommit {
    let reference = format!("refs/lanework/rescued/{}", node.id);
    NewCommit { reference, parent, message: format!("The files of {} {when}\n", node.label) }
}

pub(super) fn commit_id(hex: &str) -> Result<CommitId, Error> {
    hex.parse().map_err(|_| {
        Error::refused(format!("`{hex}` is not a commit"), "begin again with --start-new")
    })
}
