//! The user's notify command.

use std::path::PathBuf;
use std::time::Duration;

use lanework_process::{Command, Error, Event, Supervisor};
use lanework_runtime::{Launch, Surroundings};
use lanework_types::{Exit, Stream};
use serde_json::Value;

use super::{Recipient, Refusal};

/// Each follows `LANEWORK_NOTICE_`, and is empty where the notice has no such field.
const VARIABLES: [(&str, &str); 8] = [
    ("ID", "/id"),
    ("KIND", "/kind"),
    ("TEXT", "/text"),
    ("RUN", "/run"),
    ("NAME", "/name"),
    ("COST_USD", "/cost_usd"),
    ("QUESTION", "/question/id"),
    ("TASK", "/task/id"),
];

pub(super) struct NotifyCommand {
    command: Command,
    supervisor: Supervisor,
}

impl NotifyCommand {
    pub(super) fn new(script: &str, around: &Surroundings, launch: &Launch) -> NotifyCommand {
        let mut env = around.env_for_programs();
        // It may have been named from another directory.
        let home = around.var("LANEWORK_HOME").and(around.home().ok());
        env.extend(home.map(|home| ("LANEWORK_HOME".into(), home.root().into())));
        let cwd = [&launch.cwd, &around.cwd].into_iter().find(|it| it.is_dir());
        let command = Command::shell(script, cwd.map_or(PathBuf::from("/"), Clone::clone), env);
        // Not the run's own mark, which a session that begins meanwhile would sweep.
        NotifyCommand { command, supervisor: Supervisor::new(&format!("{}-notices", launch.run)) }
    }

    /// Gives the last line of its stderr too.
    async fn run(&self, notice: &Value) -> Result<(Exit, String), Error> {
        let mut command = Command { stdin: format!("{notice}\n").into(), ..self.command.clone() };
        for (name, field) in VARIABLES {
            let value = match notice.pointer(field) {
                Some(Value::String(text)) => text.clone(),
                Some(Value::Number(number)) => number.to_string(),
                _ => String::new(),
            };
            command.env.insert(format!("LANEWORK_NOTICE_{name}").into(), value.into());
        }
        let (mut child, mut complaint) = (self.supervisor.spawn(command).await?, Vec::new());
        loop {
            match child.next().await? {
                Event::Output { stream: Stream::Stderr, bytes, .. } if !bytes.is_empty() => {
                    complaint = bytes
                }
                Event::Output { .. } => {}
                Event::Exited(exit) => {
                    child.finish().await?;
                    return Ok((exit, String::from_utf8_lossy(&complaint).into_owned()));
                }
            }
        }
    }
}

impl Recipient for NotifyCommand {
    fn name(&self) -> String {
        "the notify command".into()
    }

    async fn send(&mut self, notice: &Value, timeout: Duration) -> Result<(), Refusal> {
        let ran = tokio::time::timeout(timeout, self.run(notice)).await;
        let ran = ran.map_err(|_| Refusal::timeout(timeout))?;
        let (exit, complaint) = ran.map_err(|error| Refusal::for_now(error.to_string()))?;
        let colon = if complaint.is_empty() { "" } else { ": " };
        let why = format!("it ended with {exit}{colon}{complaint}");
        match exit {
            Exit::Code(0) => Ok(()),
            // The shell cannot find or run it.
            Exit::Code(126 | 127) => Err(Refusal::for_good(why)),
            _ => Err(Refusal::for_now(why)),
        }
    }

    async fn close(&self) {
        self.supervisor.shutdown().await;
    }
}
