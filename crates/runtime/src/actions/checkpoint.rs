//! Commits of the workspace, and going back to them.

use std::collections::BTreeSet;
use std::sync::Arc;

use lanework_engine::{ActionOutcome, Checkpoint, CheckpointKind, Node, Verdict};
use lanework_git::{CommitId, NewCommit, Place, Selection};
use lanework_types::Activity;

use super::copies::Site;
use super::selection::{AllBut, Both, Matching, Subtree};
use super::{Link, Subject, Task, Tools, blocking, lock};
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
        CheckpointKind::Skipped => "skipped",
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
    let mut commit =
        NewCommit { reference, parent: state.head().map(commit_id).transpose()?, message };
    Ok(Box::pin(blocking(move || {
        let mut store = lock(&tools.store);
        // History that has been lost is no reason to save nothing from here on.
        commit.parent = commit.parent.filter(|parent| store.holds(parent));
        let commit = store.checkpoint(&files, &commit)?.to_string();
        Ok(ActionOutcome::Checkpointed(Checkpoint { commit, watched: files.len() }))
    })))
}

pub(super) fn restore(
    tools: Arc<Tools>,
    subject: Subject,
    to: &Checkpoint,
    files: Matching,
    link: Link,
) -> Result<Task, Error> {
    let target = commit_id(&to.commit)?;
    let rescue =
        rescue_commit(subject.node, Some(target.clone()), "before going back to a checkpoint");
    let unfinished = subject
        .node
        .work
        .attempt
        .as_ref()
        .filter(|attempt| !matches!(attempt.verdict, Some(Verdict::Completed { .. })));
    let left_as = unfinished
        .and_then(|attempt| attempt.checkpoint.as_ref())
        .map(|left| commit_id(&left.commit))
        .transpose()?;
    Ok(Box::pin(async move {
        // A rig that runs again must not find its own servers; one that stands has none by now.
        tools.end_background(Some(link.node)).await;
        let (rescued, notice) = blocking(move || {
            let mut store = lock(&tools.store);
            if !store.holds(&target) {
                return Ok((
                    None,
                    Some(
                        "its checkpoint is lost, so it goes on over its unfinished edits"
                            .to_owned(),
                    ),
                ));
            }
            // What has changed since the attempt ended is a person's doing, and may be the fix.
            let mended = match left_as.filter(|left_as| store.holds(left_as)) {
                Some(left_as) => {
                    let reference = format!("{}-found", rescue.reference);
                    let found = store.checkpoint(
                        &files,
                        &NewCommit {
                            reference,
                            parent: Some(left_as.clone()),
                            message: rescue.message.clone(),
                        },
                    )?;
                    store.changed_paths(&left_as, &found)?
                }
                None => Vec::new(),
            };
            let mended: BTreeSet<String> =
                mended.into_iter().filter(|path| files.includes(path)).collect();
            let restored = store.restore(&target, &Both(&files, &AllBut(&mended)), &rescue)?;
            let notice = mended.first().map(|path| {
                format!("files changed since it stopped are kept: {path} ({} in all)", mended.len())
            });
            Ok((restored.rescued.map(|_| rescue.reference), notice))
        })
        .await?;
        if let Some(text) = notice {
            link.show(Activity::Notice { text }).await;
        }
        Ok(ActionOutcome::Restored { rescued })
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

pub(crate) fn commit_id(hex: &str) -> Result<CommitId, Error> {
    hex.parse().map_err(|_| {
        Error::refused(format!("`{hex}` is not a commit"), "begin again with --start-new")
    })
}
