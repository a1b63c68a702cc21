//! Runs one of the commands that a task is judged by, and keeps the evidence.

use std::time::Duration;

use lanework_engine::tasks::Evidence;
use lanework_types::{Exit, text};

use super::Yard;
use crate::Error;
use crate::actions::Link;
use crate::actions::command::{self, Script, Shown};
use crate::actions::copies::Site;
use crate::confine::Duty;
use crate::lock::Lock;
use crate::tasks::Pool;

/// How much of the start and of the end of each stream an agent is given.
const HEAD_CHARS: usize = 1_500;
const TAIL_CHARS: usize = 6_000;

#[derive(Default)]
pub(super) struct Trial<'a> {
    pub(super) command: &'a str,
    /// Ends the name of its log.
    pub(super) purpose: &'a str,
    pub(super) env: &'a [(&'a str, &'a str)],
    pub(super) stdin: String,
    pub(super) duty: Duty,
}

impl Yard {
    /// Waits for every mutex whose command is part of this one. An error if the job is cancelled.
    pub(super) async fn try_out(&self, trial: Trial<'_>) -> Result<Evidence, Error> {
        let _mutexes = self.take_mutexes(trial.command).await?;
        let site = Site((trial.duty != Duty::Errand).then(|| self.lane.clone()));
        let (apart, duty) = (site.0.as_deref(), trial.duty);
        let cwd = apart.unwrap_or(&self.terms.repository);
        let mut env = site.env(cwd, &self.tools.env);
        env.extend(trial.env.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
        // Empty rather than inherited, in case this run is itself in a lane.
        env.insert("LANEWORK_TASK".into(), self.task.clone().unwrap_or_default());
        let log = self.log_stem.with_extension(format!("{}.log", trial.purpose));
        let link = Link { cancel: self.link.cancel.child_token(), ..self.link.clone() };
        let (text, stdin) = (trial.command, trial.stdin);
        let script =
            Script { text, cwd, apart, duty, env: &env, stdin, log: &log, shown: Shown::Not };
        let mut running = std::pin::pin!(command::run(&self.tools, script, &link));
        let ran = match tokio::time::timeout(self.timeout, &mut running).await {
            Ok(ran) => ran?,
            Err(_) => {
                link.cancel.cancel();
                running.await?
            }
        };
        ran.child.finish().await?;
        if ran.stopped && self.link.cancel.is_cancelled() {
            return Err(stopped());
        }
        let exit = match ran.exit {
            Exit::Code(code) => code,
            Exit::Signal(signal) => signal.saturating_add(128),
        };
        let exit = (!ran.stopped).then_some(exit);
        if exit != Some(0) {
            // People and agents are given its path, so it exists even if nothing was printed.
            command::open_log(&log)?;
        }
        let streams = [&ran.stdout, &ran.stderr].map(|stream| excerpt(stream.trim()));
        let parts: Vec<&str> = streams.iter().map(|(part, _)| part.as_str()).collect();
        Ok(Evidence {
            command: trial.command.to_owned(),
            exit,
            output: parts.join("\n").trim().to_owned(),
            cut: streams.iter().any(|(_, cut)| *cut),
            log: log.clone(),
            with_base_gate: false,
        })
    }

    /// `None` unless there is a set-up command and it fails.
    pub(super) async fn set_up(&self) -> Result<Option<Evidence>, Error> {
        let Some(command) = &self.terms.setup else { return Ok(None) };
        let run = self.try_out(Trial { command, purpose: "setup", ..Trial::default() }).await?;
        Ok(Some(run).filter(|run| !run.passed()))
    }

    /// If it fails, so does whatever needed it.
    pub(super) async fn set_up_if_bare(&self) -> Result<(), Error> {
        if self.is_bare { self.set_up().await.map(drop) } else { Ok(()) }
    }

    /// In LOOP.md's order, so that no two holders wait for each other.
    async fn take_mutexes(&self, command: &str) -> Result<Vec<Lock>, Error> {
        let (pool, mut held) = (Pool(self.terms.pool.clone()), Vec::new());
        for (name, _) in self.terms.mutexes.iter().filter(|(_, own)| command.contains(own.trim())) {
            let path = pool.mutex(name);
            let taken =
                self.link.cancel.run_until_cancelled(Lock::take(&path, Duration::MAX)).await;
            held.extend(taken.ok_or_else(stopped)??);
        }
        Ok(held)
    }
}

pub(super) fn stopped() -> Error {
    Error::refused("the run was stopped", "resume it")
}

/// The start and the end of `output`, and whether that leaves anything out.
pub(super) fn excerpt(output: &str) -> (String, bool) {
    let (head, tail) = (text::head(output, HEAD_CHARS), text::tail(output, TAIL_CHARS));
    match output.len().checked_sub(head.len() + tail.len()).filter(|&left_out| left_out > 0) {
        Some(_) => (format!("{head}\n[…]\n{tail}"), true),
        None => (output.to_owned(), false),
    }
}
