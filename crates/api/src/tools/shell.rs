//! The `bash` tool.

use std::collections::VecDeque;
use std::future::pending;
use std::time::Duration;

use lanework_agents::drive::{Cut, Driver, Phase, Protocol};
use lanework_agents::environment::{Env, value};
use lanework_agents::{Ending, Report};
use lanework_process::{Command, LineEnd, Stop, find_program};
use lanework_types::{Failure, FailureKind, Stream};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::{OUTPUT_BYTES, Outcome, parse};

const DEFAULT_SECONDS: u64 = 600;
const MOST_SECONDS: u64 = 3600;
/// Linux takes no argument above 128 KiB.
const COMMAND_BYTES: usize = 120_000;
/// The rest is the end of the output, where a build says what went wrong.
const HEAD_BYTES: usize = OUTPUT_BYTES / 3;

#[derive(Deserialize)]
struct Arguments {
    command: String,
    timeout_seconds: Option<u64>,
}

pub async fn run(arguments: &Value, env: &Env, driver: &Driver<'_>) -> Result<Outcome, Ending> {
    let Arguments { command: script, timeout_seconds } = match parse(arguments) {
        Ok(arguments) => arguments,
        Err(problem) => return Ok(Err(problem)),
    };
    if script.len() > COMMAND_BYTES || script.contains('\0') {
        return Ok(Err("the command is too long or holds a NUL; write it to a file".to_owned()));
    }
    let workspace = &driver.call.workspace;
    // One pipe keeps the two streams in order.
    let mut command = Command::shell(&format!("exec 2>&1; {script}"), workspace, env.clone());
    command.env.insert("PWD".into(), workspace.into());
    if let Some(bash) = find_program("bash".as_ref(), value(env, "PATH")) {
        command.program = bash.into();
    }

    let seconds = timeout_seconds.unwrap_or(DEFAULT_SECONDS).clamp(1, MOST_SECONDS);
    let mut shell = Shell {
        deadline: Instant::now() + Duration::from_secs(seconds),
        is_late: false,
        head: Vec::new(),
        tail: VecDeque::new(),
        left_out: 0,
    };
    let outcome = driver.run(command, &mut shell).await?;
    let output = shell.text();
    Ok(match (outcome.cut, outcome.exit) {
        (Some(Cut::Cancelled), _) => return Err(Ending::Cancelled),
        (Some(Cut::Failed(failure)), _) if failure.kind != FailureKind::Command => {
            return Err(failure.into());
        }
        (Some(_), _) => Err(format!("stopped after {seconds} s\n{output}")),
        (None, Some(exit)) if !exit.is_success() => Err(format!("{exit}\n{output}")),
        (None, _) if output.is_empty() => Ok("[no output]".to_owned()),
        (None, _) => Ok(output),
    })
}

struct Shell {
    deadline: Instant,
    is_late: bool,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: usize,
}

impl Shell {
    fn keep(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(OUTPUT_BYTES - HEAD_BYTES);
        self.tail.drain(..excess);
        self.left_out += excess;
    }

    fn text(mut self) -> String {
        if self.left_out > 0 {
            self.head.extend(format!("\n[{} bytes left out]\n", self.left_out).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

impl Protocol for Shell {
    const STOP: Stop = Stop::Terminate;

    fn output(&mut self, _: Stream, bytes: &[u8], end: LineEnd) -> Result<(), Failure> {
        self.keep(bytes);
        if end == LineEnd::Newline {
            self.keep(b"\n");
        }
        Ok(())
    }

    async fn other_sign(&mut self) {
        if self.is_late {
            return pending().await;
        }
        sleep_until(self.deadline).await;
        self.is_late = true;
    }

    fn take_reports(&mut self) -> Vec<Report> {
        Vec::new()
    }

    fn phase(&self) -> Phase {
        if self.is_late {
            return Phase::Hopeless(Failure::fatal(FailureKind::Command, "out of time"));
        }
        Phase::InTool
    }
}
