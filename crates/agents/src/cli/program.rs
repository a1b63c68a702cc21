//! Finding a CLI, and asking it questions that need no network.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use lanework_process::{Command, Event, find_program};
use lanework_types::text::one_line;
use lanework_types::{Failure, FailureKind, Stream};

use crate::bounds::Tail;
use crate::environment::{self, Env};
use crate::{Host, Need, NotReady, Readiness, Redactor};

const PATIENCE: Duration = Duration::from_secs(60);
const ANSWER_BYTES: usize = 64 * 1024;

pub struct Program {
    pub title: &'static str,
    pub command: &'static str,
    /// Its name on npm.
    pub package: &'static str,
    pub tested_version: &'static str,
}

impl Program {
    pub fn install(&self) -> String {
        format!("npm install -g {}", self.package)
    }

    pub fn find(&self, host: &Host) -> Result<PathBuf, NotReady> {
        let env = environment::layered(host, &BTreeMap::new(), |name| name == "PATH");
        let found = find_program(self.command.as_ref(), environment::value(&env, "PATH"));
        found.map(|file| host.cwd.join(file)).ok_or_else(|| {
            NotReady::new(
                format!("{} is not installed: there is no `{}` on PATH", self.title, self.command),
                format!("run `{}`, or choose another agent with `--agent`", self.install()),
            )
        })
    }

    pub async fn version(&self, host: &Host, file: &Path, env: &Env) -> Result<String, NotReady> {
        let version = ask(host, file, &["--version"], env).await.and_then(|(stdout, stderr)| {
            let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
            let version = stdout.split_whitespace().take(2).find(is_version);
            version.map(|version| one_line(version, 40)).ok_or(stderr.after("no version".into()))
        });
        version.map_err(|cause| {
            let cause = one_line(&Redactor::of([&host.env, env]).text(&cause), 500);
            NotReady::new(
                format!("`{} --version` failed: {cause}", file.display()),
                format!("reinstall {} with `{}`", self.title, self.install()),
            )
        })
    }

    pub fn ready(&self, version: &str, payers: BTreeSet<impl AsRef<str>>) -> Readiness {
        let Program { title, tested_version, .. } = self;
        let payers: Vec<_> = payers.iter().map(AsRef::as_ref).collect();
        let untested = (version != *tested_version).then(|| {
            format!("{title} {version} is untested; Lanework was tested with {tested_version}")
        });
        Readiness {
            summary: format!("{title} {version}, paid by {}", payers.join(" and ")),
            warnings: Vec::from_iter(untested),
        }
    }

    pub fn cannot_run(&self, Need { step, model, .. }: &Need, vendor: &str) -> NotReady {
        NotReady::new(
            format!("step `{step}` uses `{}`, which {} cannot run", model.written, self.title),
            format!("run it with `--agent api`, or choose {vendor} model with `--model`"),
        )
    }
}

/// A warning about the steps that `asks` picks, if there are any.
pub fn warning(needs: &[Need], asks: impl Fn(&Need) -> bool, what: &str) -> Option<String> {
    let mut steps = needs.iter().filter(|need| asks(need));
    let first = steps.next()?.step;
    Some(match steps.count() {
        0 => format!("step `{first}`: {what}"),
        others => format!("step `{first}` and {others} more: {what}"),
    })
}

/// The CLI's stdout, and the end of its stderr.
pub async fn ask(
    host: &Host,
    file: &Path,
    args: &[&str],
    env: &Env,
) -> Result<(String, Tail), String> {
    let args = args.iter().map(Into::into).collect();
    let command = Command { args, ..Command::new(file, &host.cwd, env.clone()) };
    let answer = async {
        let mut child = host.supervisor.spawn(command).await?;
        let (mut stdout, mut stderr) = (Vec::new(), Tail::default());
        while let Event::Output { stream, bytes, .. } = child.next().await? {
            match stream {
                Stream::Stdout if stdout.len() < ANSWER_BYTES => stdout.extend(bytes),
                Stream::Stdout => {}
                Stream::Stderr => stderr.push(&[&bytes, &b" "[..]].concat()),
            }
        }
        child.finish().await?;
        Ok((String::from_utf8_lossy(&stdout).into_owned(), stderr))
    };
    match tokio::time::timeout(PATIENCE, answer).await {
        Ok(answer) => answer.map_err(|error: lanework_process::Error| error.to_string()),
        Err(_) => Err(format!("no answer in {} s", PATIENCE.as_secs())),
    }
}

/// What preflight would have refused, met in the middle of a run.
pub fn not_ready(error: NotReady) -> Failure {
    Failure::fatal(FailureKind::Runtime, error.to_string())
}
