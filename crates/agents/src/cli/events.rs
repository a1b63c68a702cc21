//! A CLI's output as events, kept in the transcript, and what the way it ended means.

use std::io::{BufRead, BufReader};
use std::path::Path;

use lanework_process::LineEnd;
use lanework_types::{Exit, Failure, FailureKind, Stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::line::{self, Line};
use crate::bounds::{self, Tail};
use crate::classify::classify;
use crate::drive::{Cut, Outcome};
use crate::files::{self, Transcript};
use crate::{Ending, Report, TRANSCRIPT_FILE};

pub struct Events {
    title: &'static str,
    /// Picks the events that are not worth keeping.
    is_noise: fn(&Value) -> bool,
    transcript: Transcript,
    line: Line,
    stderr: Tail,
    has_events: bool,
    ends_mid_line: bool,
}

impl Events {
    /// `header` holds what the stream will not say about its call. It is the transcript's first line.
    pub fn begin(
        title: &'static str,
        is_noise: fn(&Value) -> bool,
        dir: &Path,
        header: &impl Serialize,
    ) -> Result<Events, Failure> {
        let mut events = Events {
            title,
            is_noise,
            transcript: Transcript::in_dir(dir),
            line: Line::default(),
            stderr: Tail::default(),
            has_events: false,
            ends_mid_line: false,
        };
        events.note(header)?;
        Ok(events)
    }

    /// The header and the events that a call left in `dir`.
    pub fn replay<H: DeserializeOwned>(
        dir: &Path,
    ) -> Option<(H, impl Iterator<Item = Value> + use<H>)> {
        let transcript = files::open_regular(&dir.join(TRANSCRIPT_FILE)).ok()?;
        let mut lines = BufReader::new(transcript).split(b'\n').map_while(Result::ok);
        let header = serde_json::from_slice(&lines.next()?).ok()?;
        Some((header, lines.filter_map(|line| line::parse(&line))))
    }

    /// Adds a line of our own to the transcript.
    pub fn note(&mut self, note: &impl Serialize) -> Result<(), Failure> {
        self.transcript.append(format!("{}\n", json!(note)).as_bytes())
    }

    /// The event that this output completes, and whether it could be kept. On a full disk the call
    /// is stopped, but what it spent must still be counted.
    pub fn take(
        &mut self,
        (stream, bytes, end): (Stream, &[u8], LineEnd),
        reports: &mut Vec<Report>,
    ) -> (Option<Value>, Result<(), Failure>) {
        if stream == Stream::Stderr {
            self.stderr.push(bytes);
            self.stderr.push(if end == LineEnd::Newline { b"\n" } else { b"" });
            return (None, Ok(()));
        }
        self.line.push(bytes);
        if end == LineEnd::More {
            return (None, Ok(()));
        }
        let Some(mut line) = self.line.take() else {
            self.ends_mid_line = end == LineEnd::Eof;
            reports.push(bounds::notice("an event was too large to read"));
            return (None, Ok(()));
        };
        let event = line::parse(&line);
        self.ends_mid_line =
            end == LineEnd::Eof && event.is_none() && !line.trim_ascii().is_empty();
        if event.as_ref().is_some_and(self.is_noise) {
            return (None, Ok(()));
        }
        line.push(b'\n');
        self.has_events |= event.is_some();
        (event, self.transcript.append(&line))
    }

    /// Weighs the CLI's `verdict` against how it ended. An answer that `claims_success` is believed
    /// only if the exit code agrees.
    pub fn judge<A>(
        &self,
        verdict: Option<Result<A, Failure>>,
        claims_success: bool,
        Outcome { cut, exit }: Outcome,
    ) -> Result<A, Ending> {
        let ended = exit.map_or_else(String::new, |exit| format!(" with {exit}"));
        let broken = |problem: &str| {
            let message = self.stderr.after(format!("{} ended{ended} {problem}", self.title));
            Failure::retriable(FailureKind::Protocol, message)
        };
        let failure = match (verdict, cut) {
            (_, Some(Cut::Failed(failure))) if failure.kind == FailureKind::Runtime => failure,
            // The answer is paid for, so it is taken even if we were stopping the agent by then.
            (Some(Ok(answer)), Some(_)) => return Ok(answer),
            (_, Some(Cut::Failed(failure))) => failure,
            (_, Some(Cut::Cancelled)) => return Err(Ending::Cancelled),
            (Some(Err(failure)), _) => failure,
            _ if self.ends_mid_line => broken("in the middle of a line"),
            (Some(Ok(_)), _) if claims_success && exit != Some(Exit::Code(0)) => {
                broken("after it reported success")
            }
            (Some(Ok(answer)), _) => return Ok(answer),
            (None, _) if !self.has_events && matches!(exit, Some(Exit::Code(1..))) => {
                classify(&broken("before it began").message, false)
            }
            (None, _) => broken("without a result"),
        };
        Err(failure.into())
    }
}
