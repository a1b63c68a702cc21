//! Following one run of the CLI, and judging how it ended.

use std::mem;
use std::path::Path;
use std::time::Instant;

use lanework_process::{LineEnd, Stop};
use lanework_types::{Failure, Stream};
use serde_json::Value;

use super::PROGRAM;
use super::parser::{Header, Parser};
use super::verdict::Answer;
use crate::cli::events::Events;
use crate::cli::line::CUT_MARK;
use crate::drive::{Outcome, Phase, Protocol};
use crate::{Ending, Reply, Report};

pub struct Session {
    parser: Parser,
    events: Events,
    began: Instant,
}

impl Session {
    pub fn begin(dir: &Path, header: Header, parser: Parser) -> Result<Session, Failure> {
        let events = Events::begin(PROGRAM.title, Parser::is_partial, dir, &header)?;
        Ok(Session { parser, events, began: Instant::now() })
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
        let verdict = self.parser.verdict.take().map(|verdict| verdict.outcome);
        let claims_success = matches!(verdict, Some(Ok(Answer::Given { .. })));
        match self.events.judge(verdict, claims_success, outcome) {
            Ok(Answer::Given { text, result }) => {
                reply.text = text;
                reply.result = result.map(whole);
            }
            Ok(Answer::ResultRefused) => reply.result = self.parser.offered_result.map(whole),
            Err(ending) => reply.ending = ending,
        }
        reply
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
        let (event, kept) = self.events.take((stream, bytes, end), &mut self.parser.reports);
        if let Some(event) = event {
            self.parser.feed(&event, self.began.elapsed());
        }
        kept
    }

    fn take_reports(&mut self) -> Vec<Report> {
        mem::take(&mut self.parser.reports)
    }

    fn phase(&self) -> Phase {
        self.parser.phase()
    }
}
