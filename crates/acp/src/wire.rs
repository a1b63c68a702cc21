//! The agent's process, as a stream of JSON-RPC messages each way.

use std::collections::VecDeque;
use std::future::pending;
use std::io;
use std::time::Duration;

use lanework_agents::bounds::Tail;
use lanework_agents::drive::process_failure;
use lanework_agents::files::Transcript;
use lanework_agents::line::{self, Line};
use lanework_agents::{Call, Redactor};
use lanework_process::{Child, Command, Event, LineEnd, Stop, Supervisor};
use lanework_types::text::excerpt;
use lanework_types::{Exit, Failure, FailureKind, Stream};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;

/// How long a signalled agent has before its tree is killed.
const GRACE: Duration = Duration::from_secs(2);
/// How much of our answers an agent may leave unread.
const BACKLOG_BYTES: usize = 1 << 20;

pub enum Heard {
    Message(Value),
    /// A line with too much structure to keep.
    Oversized,
    /// A sign of life, and no more.
    Noise,
    Exited(Exit),
}

pub struct Wire<'a> {
    pub transcript: Transcript,
    /// The last of what was not a message.
    pub noise: Tail,
    child: Child,
    stdin: Option<pipe::Sender>,
    unsent: VecDeque<u8>,
    unsent_limit: usize,
    redactor: &'a Redactor,
    line: Line,
    held_stdout: Vec<u8>,
    held_stderr: Vec<u8>,
}

impl<'a> Wire<'a> {
    pub async fn open(
        supervisor: &Supervisor,
        command: Command,
        call: &Call,
        redactor: &'a Redactor,
    ) -> Result<Wire<'a>, Failure> {
        let command = Command { sandbox: call.sandbox.clone(), ..command };
        let (child, stdin) = supervisor.converse(command).await.map_err(process_failure)?;
        Ok(Wire {
            transcript: Transcript::in_dir(&call.dir),
            noise: Tail::default(),
            child,
            stdin: Some(stdin),
            unsent: VecDeque::new(),
            unsent_limit: 0,
            redactor,
            line: Line::default(),
            held_stdout: Vec::new(),
            held_stderr: Vec::new(),
        })
    }

    pub fn pid(&self) -> u32 {
        self.child.pid()
    }

    /// Queues a message of our own. It is written during [`next`](Wire::next).
    pub fn send(&mut self, message: Value) {
        self.queue(message);
        self.unsent_limit = self.unsent.len() + BACKLOG_BYTES;
    }

    /// Queues an answer to one of the agent's requests.
    pub fn answer(&mut self, message: Value) -> Result<(), Failure> {
        self.queue(message);
        if self.unsent.len() > self.unsent_limit {
            return Err(broken("the agent keeps asking without reading the answers".into()));
        }
        Ok(())
    }

    fn queue(&mut self, mut message: Value) {
        if self.stdin.is_some() {
            message["jsonrpc"] = "2.0".into();
            self.unsent.extend(format!("{message}\n").as_bytes());
        }
    }

    /// Closes the agent's stdin, which asks it to exit.
    pub fn hang_up(&mut self) {
        self.stdin = None;
        self.unsent.clear();
    }

    /// The agent's next output. Cancel-safe.
    pub async fn next(&mut self) -> Result<Heard, Failure> {
        loop {
            tokio::select! {
                biased;
                written = write(self.stdin.as_mut(), self.unsent.as_slices().0) => match written {
                    Ok(count) => _ = self.unsent.drain(..count),
                    // Its exit, or its silence, will say more than the broken pipe.
                    Err(_) => self.hang_up(),
                },
                event = self.child.next() => return match event.map_err(process_failure)? {
                    Event::Exited(exit) => Ok(Heard::Exited(exit)),
                    Event::Output { stream: Stream::Stdout, bytes, end } => self.stdout(&bytes, end),
                    Event::Output { stream: Stream::Stderr, bytes, end } => {
                        let more = end == LineEnd::More;
                        let bytes = self.redactor.piece(&mut self.held_stderr, &bytes, more);
                        self.aside(&bytes)
                    }
                },
            }
        }
    }

    fn stdout(&mut self, bytes: &[u8], end: LineEnd) -> Result<Heard, Failure> {
        let more = end == LineEnd::More;
        self.line.push(&self.redactor.piece(&mut self.held_stdout, bytes, more));
        if more {
            return Ok(Heard::Noise);
        }
        let Some(line) = self.line.take() else { return Ok(Heard::Oversized) };
        // Launchers print banners. Only what sets out to be a message can be a garbled one.
        if !line.trim_ascii_start().starts_with(b"{") {
            return self.aside(&line);
        }
        let message = line::parse(&line);
        if !message.as_ref().is_some_and(is_fragment) {
            self.transcript.append(&[&line[..], b"\n"].concat())?;
        }
        message.map(Heard::Message).ok_or_else(|| {
            let fault = if end == LineEnd::Eof { "ended in half a" } else { "has a garbled" };
            let line = String::from_utf8_lossy(&line);
            broken(format!("the agent's output {fault} message: {}", excerpt(&line, 200)))
        })
    }

    fn aside(&mut self, bytes: &[u8]) -> Result<Heard, Failure> {
        let line = [bytes, b"\n"].concat();
        self.noise.push(&line);
        self.transcript.append(&line).map(|()| Heard::Noise)
    }

    /// Ends the agent, and returns once its whole tree is gone.
    pub async fn close(mut self) -> Result<Option<Exit>, Failure> {
        self.hang_up();
        self.child.stop(Stop::Terminate, GRACE);
        let exit = loop {
            match self.child.next().await {
                Ok(Event::Output { .. }) => {}
                Ok(Event::Exited(exit)) => break Some(exit),
                Err(_) => break None,
            }
        };
        self.child.finish().await.map_err(process_failure)?;
        Ok(exit)
    }
}

async fn write(stdin: Option<&mut pipe::Sender>, bytes: &[u8]) -> io::Result<usize> {
    match stdin {
        Some(stdin) if !bytes.is_empty() => stdin.write(bytes).await,
        _ => pending().await,
    }
}

/// A key can be split between fragments of text, so they reach the transcript only once joined.
fn is_fragment(message: &Value) -> bool {
    message["params"]["update"]["sessionUpdate"].as_str().is_some_and(|k| k.ends_with("_chunk"))
}

pub fn broken(message: String) -> Failure {
    Failure::retriable(FailureKind::Protocol, message)
}
