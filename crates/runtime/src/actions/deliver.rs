//! Copies a completed step's outputs to the user's output folder.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanework_engine::ActionOutcome;
use lanework_git::Selection;
use lanework_types::{Failure, FailureKind};

use super::command::{self, Script, Shown};
use super::selection::Matching;
use super::{Link, Subject, Task, Tools, blocking};
use crate::confine::Duty;
use crate::{Error, files};

pub(super) fn hand_over(
    tools: Arc<Tools>,
    subject: Subject,
    again: bool,
    link: Link,
) -> Result<Task, Error> {
    let agent = subject.agent()?;
    let (outputs, env) = (agent.outputs.clone(), subject.agent_env()?);
    let log = tools.dir.command_log(subject.node, "outputs");
    let copier = Arc::new(Copier {
        workspace: subject.work_dir.to_owned(),
        folder: subject.state.session().output_dir.clone().unwrap_or_default(),
        overwrite: tools.overwrite_output,
        again,
    });
    let apart = subject.apart.map(Path::to_owned);
    Ok(Box::pin(async move {
        let mut copied = 0;
        for output in outputs {
            for text in &output.before {
                let script = Script {
                    text,
                    cwd: &copier.workspace,
                    apart: apart.as_deref(),
                    duty: Duty::Workflow,
                    env: &env,
                    stdin: String::new(),
                    log: &log,
                    shown: Shown::Not,
                };
                let ran = command::run(&tools, script, &link).await?;
                let complaint = (!ran.exit.is_success()).then(|| ran.complaint());
                ran.child.finish().await?;
                if link.cancel.is_cancelled() {
                    return Ok(ActionOutcome::Cancelled);
                }
                if let Some(complaint) = complaint {
                    let message = format!("a beforeCopy command failed: {complaint}");
                    return Ok(ActionOutcome::Failed(Failure::fatal(
                        FailureKind::Runtime,
                        message,
                    )));
                }
            }
            let copier = copier.clone();
            copied += blocking(move || copier.copy(&output.copy)).await?;
        }
        Ok(ActionOutcome::Delivered { files: copied })
    }))
}

struct Copier {
    workspace: PathBuf,
    folder: PathBuf,
    overwrite: bool,
    /// An earlier try may have copied some of the files, and they must not appear twice.
    again: bool,
}

impl Copier {
    fn copy(&self, patterns: &[String]) -> Result<usize, Error> {
        // A pattern that names a folder takes, or leaves out, all that is in it.
        let with_contents: Vec<String> =
            patterns.iter().flat_map(|glob| [glob.clone(), format!("{glob}/**")]).collect();
        let selection = Matching::one(&with_contents)?;
        let mut copied = 0;
        for (path, kind) in
            files::walk(&self.workspace, |dir| selection.may_include_under(&dir.to_string_lossy()))?
        {
            if !selection.includes(&path.to_string_lossy()) {
                continue;
            }
            let (from, to) = (self.workspace.join(&path), self.folder.join(&path));
            if kind.is_dir() {
                files::create_dir(&to)?;
            } else if kind.is_file() || kind.is_symlink() {
                to.parent().map_or(Ok(()), files::create_dir)?;
                if let Some(to) = self.target(&from, to) {
                    files::place(&to, |partial| files::copy_entry(&from, kind, partial))?;
                }
                copied += 1;
            }
        }
        Ok(copied)
    }

    /// Where `from` goes, given what is at `wanted`. `None` if it is there already.
    fn target(&self, from: &Path, wanted: PathBuf) -> Option<PathBuf> {
        if self.overwrite || !files::exists(&wanted) {
            return Some(wanted);
        }
        let mut prefix = wanted.file_stem().unwrap_or_default().to_owned();
        prefix.push("_");
        let beside = fs::read_dir(wanted.parent()?).into_iter().flatten().flatten();
        let renamed: Vec<PathBuf> = beside
            .filter(|entry| {
                entry.file_name().as_encoded_bytes().starts_with(prefix.as_encoded_bytes())
            })
            .map(|entry| entry.path())
            .filter(|path| path.extension() == wanted.extension())
            .collect();
        if self.again && renamed.iter().chain([&wanted]).any(|earlier| is_same(from, earlier)) {
            return None;
        }
        let stamp = jiff::Timestamp::now().as_millisecond();
        let numbered = |number: usize| {
            let mut name = OsString::from(&prefix);
            name.push(format!("{number}_{stamp}"));
            name.extend(
                wanted.extension().into_iter().flat_map(|extension| [".".as_ref(), extension]),
            );
            wanted.with_file_name(name)
        };
        (renamed.len() + 1..).map(numbered).find(|path| !files::exists(path))
    }
}

fn is_same(a: &Path, b: &Path) -> bool {
    let identity = |path: &Path| match fs::read_link(path) {
        Ok(target) => Some(blake3::hash(target.as_os_str().as_encoded_bytes())),
        Err(_) if path.is_file() => {
            Some(blake3::Hasher::new().update_reader(File::open(path).ok()?).ok()?.finalize())
        }
        Err(_) => None,
    };
    identity(a).is_some_and(|a| Some(a) == identity(b))
}
