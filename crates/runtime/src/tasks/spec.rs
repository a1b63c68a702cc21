//! A spec, checked against its branch.

use std::path::{Path, PathBuf};

use lanework_boards::team::Spec;
use lanework_engine::{Node, State};
use lanework_workflow::SpecStep;

use super::Project;
use super::terms::evaluate;
use crate::Error;
use crate::execution::resolve;

/// What a `spec` step says, with its template worked out.
pub(crate) struct SpecRequest {
    path: PathBuf,
    into: Option<String>,
}

impl SpecRequest {
    pub(crate) fn of(
        state: &State,
        node: &Node,
        step: &SpecStep,
        cwd: &Path,
    ) -> Result<SpecRequest, Error> {
        let path = evaluate(state, node, "spec", Some(&step.path))?;
        let path =
            path.as_str().ok_or_else(|| Error::refused("no spec is named", "give its path"))?;
        Ok(SpecRequest { path: resolve(&cwd.join(path)), into: step.into.clone() })
    }

    pub(crate) fn read(self, project: &Project) -> Result<Spec, Error> {
        let repo = &project.repo;
        let mut spec = Spec::read(repo.top(), &self.path)?;
        spec.branch = self.into.unwrap_or(spec.branch);
        let Some(tip) = project.known_tip(&spec.branch)? else {
            if !spec.is_complete && spec.tasks.iter().any(|task| task.done || task.unreviewed) {
                return Err(Error::refused(
                    format!(
                        "{} says that work is on the branch {}, but there is no such branch",
                        spec.state_path, spec.branch
                    ),
                    "fetch it, or move that file away to begin again",
                ));
            }
            return Ok(spec);
        };
        let is_here = repo.current_branch()?.as_ref() == Some(&spec.branch);
        if spec.earlier_state.is_some() && is_here {
            // The other tool's workers share the checkout, and leave their unfinished edits in it.
            let mut edited =
                repo.changed(&tip.commit, &repo.commit_checkout(&tip.commit)?.commit)?;
            edited.retain(|path| {
                ![&spec.path, &spec.state_path, &spec.progress_path].contains(&path)
            });
            spec.notes.extend(edited.first().map(|first| {
                format!(
                    "your checkout has uncommitted edits ({} in all, such as {first}); they are left alone and not used, so commit what is worth keeping and discard the rest, or they may hold up a landing",
                    edited.len()
                )
            }));
        }
        if spec.earlier_state.is_none() {
            // What the branch shares with another may be from an earlier spec of the same name.
            let (head, landed) = (repo.resolve("HEAD").ok(), repo.landed(&tip.commit)?);
            for task in &mut spec.tasks {
                let Some(commit) = landed.get(&task.id) else { continue };
                task.done = match &head {
                    Some(head) if !is_here => !repo.contains(&head.commit, commit)?,
                    _ => true,
                };
                let note = format!("{} has already landed, as {commit}", task.id);
                spec.notes.extend(task.done.then_some(note));
            }
        }
        Ok(spec)
    }
}
