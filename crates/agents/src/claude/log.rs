//! A stored log of Claude's stream, read as the calls that it tells of.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

use lanework_models::{Catalog, Model};
use lanework_types::{Failure, FailureKind};

use super::parser::{Header, Parser};
use crate::cli::line;
use crate::{Ending, Reply, Report, files};

/// One call as it once went.
#[derive(Clone, Debug)]
pub struct Take {
    /// Each with its time in milliseconds since the Unix epoch, if that is known.
    pub reports: Vec<(Option<i64>, Report)>,
    pub reply: Reply,
}

impl Default for Take {
    fn default() -> Take {
        let failure = Failure::fatal(FailureKind::Agent, "the recording ends before this call did");
        Take { reports: Vec::new(), reply: Reply::empty(failure.into()) }
    }
}

/// Each `result` line ends a call. Lines that are not events are passed over.
pub fn read_claude_log(
    path: &Path,
    catalog: &Arc<Catalog>,
    model: &Model,
) -> io::Result<Vec<Take>> {
    let begin = |is_fresh| {
        Parser::new(Header { is_fresh, opening_tokens: 0 }, catalog.clone(), model.clone())
    };
    let (mut takes, mut take, mut parser) = (Vec::new(), Take::default(), begin(true));
    let mut latest = None;
    for line in BufReader::new(files::open_regular(path)?).split(b'\n') {
        let Some(event) = line::parse(&line?) else { continue };
        let written = event["timestamp"].as_str().and_then(|it| it.parse::<jiff::Timestamp>().ok());
        let at = written.map(|time| time.as_millisecond());
        latest = at.or(latest);
        parser.feed(&event, Duration::from_millis(latest.unwrap_or(0).unsigned_abs()));
        take.reports.extend(parser.reports.drain(..).map(|report| (at, report)));
        take.reply.spend = parser.ledger.reported();
        if let Some(verdict) = parser.verdict.take() {
            take.reply.ending = verdict.outcome.map_or_else(Ending::Failed, |_| Ending::Success);
            take.reply.context_exceeded = parser.context_exceeded;
            takes.push(mem::take(&mut take));
            parser = begin(false);
        }
    }
    takes.extend((!take.reports.is_empty()).then_some(take));
    Ok(takes)
}
