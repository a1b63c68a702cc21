//! The copies and commands that get a workspace ready for an agent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanework_engine::ActionOutcome;
use lanework_types::{Activity, Exit, Failure, FailureKind};
use lanework_workflow::{RigItem, RigTask};

use super::checkpoint::Rescuer;
use super::command::{self, Script, Shown};
use super::{Link, Subject, Task, Tools, blocking, lock};
use crate::confine::Duty;
use crate::{Error, files};

pub(super) fn set_up(tools: Arc<Tools>, subject: Subject, link: Link) -> Result<Task, Error> {
    let agent = subject.agent()?;
    let items = agent.rig.clone().unwrap_or_default();
    let rig = Rig {
        env: subject.agent_env()?,
        work_dir: subject.work_dir.to_owned(),
        apart: subject.apart.map(Path::to_owned),
        log: tools.dir.command_log(subject.node, "rig"),
        rescue: Arc::new(Rescuer::new(&tools, subject, "before its rig copied over them")),
        last_copied: None,
        tools,
        link,
    };
    Ok(Box::pin(async move { Ok(rig.run(&items).await) }))
}

struct Rig {
    tools: Arc<Tools>,
    link: Link,
    env: BTreeMap<String, String>,
    work_dir: PathBuf,
    apart: Option<PathBuf>,
    log: PathBuf,
    rescue: Arc<Rescuer>,
    last_copied: Option<PathBuf>,
}

/// Why one item failed.
struct Setback {
    message: String,
    exit: Option<Exit>,
}

impl From<Error> for Setback {
    fn from(error: Error) -> Setback {
        Setback { message: error.in_full(), exit: None }
    }
}

impl Rig {
    async fn run(mut self, items: &[RigItem]) -> ActionOutcome {
        self.tools.end_background(Some(self.link.node)).await;
        for (index, item) in items.iter().enumerate() {
            let result = match &item.task {
                RigTask::Copy { from, to } => self.copy(from, to).await,
                RigTask::Command { run, in_last_copied } => {
                    self.command(index, run, *in_last_copied).await
                }
            };
            if self.link.cancel.is_cancelled() {
                self.tools.end_background(Some(self.link.node)).await;
                return ActionOutcome::Cancelled;
            }
            let Err(Setback { message, exit }) = result else { continue };
            let failure = Failure::retriable(
                FailureKind::Rig,
                format!("rig item {} failed: {message}", index + 1),
            );
            self.link
                .show(Activity::RigFailed { index, exit, allowed: item.allow_failure, message })
                .await;
            if !item.allow_failure {
                self.tools.end_background(Some(self.link.node)).await;
                return ActionOutcome::Failed(failure);
            }
        }
        ActionOutcome::Rigged {
            background: lock(&self.tools.background).contains_key(&self.link.node),
        }
    }

    async fn copy(&mut self, from: &Path, to: &str) -> Result<(), Setback> {
        let (tools, rescue, from, to) =
            (self.tools.clone(), self.rescue.clone(), from.to_owned(), to.to_owned());
        let work_dir = self.work_dir.clone();
        let copied = blocking(move || {
            let destination = destination(&work_dir, &to)?;
            std::fs::metadata(&from).map_err(Error::io("read", &from))?;
            if files::exists(&destination) {
                rescue.save(&to)?;
                files::remove(&destination)?;
            }
            files::copy_tree(&from, &destination, tools.dir.root())?;
            Ok(destination)
        });
        self.last_copied = Some(copied.await?);
        Ok(())
    }

    async fn command(&self, index: usize, text: &str, in_last_copied: bool) -> Result<(), Setback> {
        let cwd = self.last_copied.as_deref().filter(|_| in_last_copied).unwrap_or(&self.work_dir);
        let script = Script {
            text,
            cwd,
            apart: self.apart.as_deref(),
            duty: Duty::Workflow,
            env: &self.env,
            stdin: String::new(),
            log: &self.log,
            shown: Shown::AsRig(index),
        };
        let ran = command::run(&self.tools, script, &self.link).await?;
        let setback = (!ran.exit.is_success())
            .then(|| Setback { message: ran.complaint(), exit: Some(ran.exit) });
        // A server that the rig starts is there for the agent, so it lives until the step ends.
        if let Some(lingering) = ran.child.linger().await.map_err(Error::from)? {
            lock(&self.tools.background).entry(self.link.node).or_default().push(lingering);
        }
        setback.map_or(Ok(()), Err)
    }
}

/// Where `to` is. What is there gets deleted, so the way to it must not pass through a link, such
/// as the one to the user's data.
fn destination(workspace: &Path, to: &str) -> Result<PathBuf, Error> {
    let destination = workspace.join(to);
    for folder in Path::new(to).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty())
    {
        let (problem, fix) = match workspace.join(folder).symlink_metadata() {
            Ok(found) if found.is_dir() => continue,
            Ok(found) if found.is_symlink() => {
                ("is a link", "copy to a real folder of the workspace")
            }
            _ => ("is not a folder", "create it with an earlier rig command"),
        };
        return Err(Error::refused(
            format!("cannot copy to {to}: {} {problem}", folder.display()),
            fix,
        ));
    }
    Ok(destination)
}
