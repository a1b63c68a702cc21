//! Following one run of the CLI, and judging how it ended.

use std::mem;
use std::path::Path;
use std::time::Instant;

use lanework_process::{LineEnd, Stop};
use lanework_types::{Exit, Failure, FailureKind, Stream};
use serde_json::{Value, json};

use super::line::{self, CUT_MARK, Line};
use super::parser::{Header, Parser};
use super::verdict::Answer;
use crate::bounds::{self, Tail};
use crate::classify::classify;
use crate::drive::{Cut, Outcome, Phase, Protocol};
use crate::files::Transcript;
use crate::{Ending, Reply, Report};

pub struct Session {
    parser: Parser,
    transcript: Transcript,
    line: Line,
    stderr: Tail,
    began: Instant,
    has_events: bool,
    ends_mid_line: bool,
}

impl Session {
    pub fn begin(dir: &Path, header: Header, parser: Parser) -> Result<Session, Failure> {
        let mut transcript = Transcript::in_dir(dir);
        transcript.append(format!("{}\n", json!(header)).as_bytes())?;
        Ok(Session {
            parser,
            transcript,
            line: Line::default(),
            stderr: Tail::default(),
            began: Instant::now(),
            has_events: false,
            ends_mid_line: false,
        })
    }

    pub fn into_reply(mut self, outcome: Outcome) -> Reply {
        let mut reply = Reply {
            text: mem::take(&mut self.parser.last_text),
            spend: self.parser.ledger.total(),
            conversation: self.parser.conversation(),
            context_exceeded: self.parser.context_exceeded,
            exit: outcome.exit,
            ..Reply::empty(Ending::Success)
        };
        match self.judge(outcome) {
            Ok(Answer::Given { text, result }) => {
                reply.text = text;
                reply.result = result.map(whole);
            }
            Ok(Answer::ResultRefused) => reply.result = self.parser.offered_result.map(whole),
            Err(ending) => reply.ending = ending,
        }
        reply
    }

    fn judge(&mut self, Outcome { cut, exit }: Outcome) -> Result<Answer, Ending> {
        let verdict = self.parser.verdict.take().map(|verdict| verdict.outcome);
        let ended = exit.map_or_else(String::new, |exit| format!(" with {exit}"));
        let broken = |problem: &str| {
            let message = self.stderr.after(format!("Claude Code ended{ended} {problem}"));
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
            (Some(Ok(Answer::Given { .. })), _) if exit != Some(Exit::Code(0)) => {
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

fn whole(result: Value) -> Result<Value, String> {
    match result.to_string().contains(CUT_MARK) {
        true => Err("the result is larger than 1 MiB".to_owned()),
        false => Ok(result),
    }
}

impl Protocol for Session {
    const STOP: Stop = Stop::Interrupt;

    fn started(&mut self, pid: u32) {
        self.parser.pid = Some(pid);
    }

    fn output(&mut self, stream: Stream, bytes: &[u8], end: LineEnd) -> Result<(), Failure> {
        if stream == Stream::Stderr {
            self.stderr.push(bytes);
            self.stderr.push(if end == LineEnd::Newline { b"\n" } else { b"" });
            return Ok(());
        }
        self.line.push(bytes);
        if end == LineEnd::More {
            return Ok(());
        }
        let Some(mut line) = self.line.take() else {
            self.ends_mid_line = end == LineEnd::Eof;
            self.parser.reports.push(bounds::notice("an event was too large to read"));
            return Ok(());
        };
        let event = line::parse(&line);
        self.ends_mid_line =
            end == LineEnd::Eof && event.is_none() && !line.trim_ascii().is_empty();
        if event.as_ref().is_some_and(Parser::is_partial) {
            return Ok(());
        }
        line.push(b'\n');
        // On a full disk the call is stopped, but what it spent must still be counted.
        let written = self.transcript.append(&line);
        if let Some(event) = event {
            self.has_events = true;
            self.parser.feed(&event, self.began.elapsed());
        }
        written
    }

    fn take_reports(&mut self) -> Vec<Report> {
        mem::take(&mut self.parser.reports)
    }

    fn phase(&self) -> Phase {
        self.parser.phase()
    }
}
