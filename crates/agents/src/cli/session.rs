//! Following a CLI whose stream gives usage only at the end: it is read live from the CLI's own
//! conversation file instead.

use std::collections::BTreeMap;
use std::mem;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lanework_models::Model;
use lanework_process::{Command, LineEnd, Stop};
use lanework_types::{Conversation, Exit, Failure, FailureKind, Spend, Stream};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Interval, MissedTickBehavior, interval};

use super::events::Events;
use super::growing::Growing;
use super::meter::Meter;
use super::text;
use super::turn::Turn;
use crate::drive::{Driver, Outcome, Phase, Protocol};
use crate::{Ending, Host, Reply, Report, spend, typed};

const POLL_PERIOD: Duration = Duration::from_millis(50);
/// The type of the transcript's last line, which holds the total of a call that we saw to its end.
const TOTAL: &str = "lanework_spend";

/// What one CLI's events and records mean. It is stored as it is before the first of them.
pub trait Dialect: Serialize + DeserializeOwned + Send {
    const NAME: &'static str;
    const TITLE: &'static str;
    /// About the size of the CLI's own system prompt and tool definitions.
    const BASE_PROMPT_TOKENS: u64;

    /// Takes an event from the CLI's output.
    fn event(&mut self, event: &Value, turn: &mut Turn);

    /// The files that hold the conversation `id`, each with the offset where this call's part starts.
    fn files(&mut self, id: &str) -> Vec<(PathBuf, u64)>;

    /// Takes a record from one of those. Secrets have not been removed from it.
    fn record(&mut self, record: &Value, turn: &mut Turn);

    /// What the error that a turn ended with amounts to.
    fn failure(error: &str, exit: Option<Exit>) -> Failure;

    /// Whether a model call that ended with this error had reached the model.
    fn was_cut(error: &str) -> bool;

    /// What a later call needs in order to continue, as an object.
    fn memo(&self, turn: &Turn) -> Value;
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename = "lanework_call")]
struct Header<D> {
    opening_tokens: u64,
    cli: D,
}

/// Runs `command`, which has been given [`typed::prompt`], to its end.
pub async fn run<D: Dialect>(
    host: &Host,
    driver: Driver<'_>,
    command: Command,
    cli: D,
) -> Result<Reply, Ending> {
    let call = driver.call;
    let header = Header { opening_tokens: spend::opening_tokens(call, D::BASE_PROMPT_TOKENS), cli };
    let events = Events::begin(D::TITLE, |_| false, &call.dir, &header)?;
    let mut poll = interval(POLL_PERIOD);
    poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let reader = Reader::new(header, host, &call.model);
    let mut session =
        Session { reader, events, poll, pid: None, is_announced: false, spent: Spend::default() };
    let outcome = driver.run(command, &mut session).await?;
    let mut reply = session.into_reply(outcome);
    if reply.ending == Ending::Success && call.result_schema.is_some() {
        reply.result = typed::parse(&reply.text);
    }
    Ok(reply)
}

pub fn recover_spend<D: Dialect>(host: &Host, dir: &Path, model: &Model) -> Option<Spend> {
    let (header, events) = Events::replay::<Header<D>>(dir)?;
    let mut reader = Reader::new(header, host, model);
    for mut event in events {
        if text(&event["type"]) == TOTAL {
            return serde_json::from_value(event["spend"].take()).ok();
        }
        reader.event(&event);
        reader.turn.reports.clear();
    }
    reader.read_files();
    Some(reader.total())
}

/// Folds both sources into a turn: the same live and after a crash.
struct Reader<D> {
    cli: D,
    turn: Turn,
    files: BTreeMap<PathBuf, Growing>,
}

impl<D: Dialect> Reader<D> {
    fn new(Header { opening_tokens, cli }: Header<D>, host: &Host, model: &Model) -> Reader<D> {
        let meter = Meter::new(host.catalog.clone(), model.clone(), opening_tokens);
        Reader { cli, turn: Turn::new(meter), files: BTreeMap::new() }
    }

    fn event(&mut self, event: &Value) {
        // Closing totals are compared with the model calls that came before them.
        self.read_files();
        self.cli.event(event, &mut self.turn);
    }

    /// True if any has grown.
    fn read_files(&mut self) -> bool {
        let Some(id) = &self.turn.id else { return false };
        let mut has_grown = false;
        for (path, offset) in self.cli.files(id) {
            let file = self.files.entry(path.clone()).or_insert(Growing::starting_at(offset));
            has_grown |= file.read(&path, |record| self.cli.record(record, &mut self.turn));
        }
        has_grown
    }

    fn total(&mut self) -> Spend {
        if let Some(verdict) = &self.turn.verdict {
            self.turn.meter.is_waiting = verdict.as_ref().is_err_and(|error| D::was_cut(error));
        }
        self.turn.meter.total()
    }

    fn conversation(&self) -> Option<Conversation> {
        let mut memo = self.cli.memo(&self.turn);
        memo[spend::CONTEXT_TOKENS] = self.turn.meter.context_tokens().into();
        Some(Conversation { harness: D::NAME.into(), id: self.turn.id.clone()?, memo })
    }
}

struct Session<D> {
    reader: Reader<D>,
    events: Events,
    poll: Interval,
    pid: Option<u32>,
    is_announced: bool,
    spent: Spend,
}

impl<D: Dialect> Session<D> {
    fn into_reply(mut self, outcome: Outcome) -> Reply {
        let (spend, conversation) = (self.reader.total(), self.reader.conversation());
        // Without this line, recovery works the total out again.
        let _ = self.events.note(&json!({ "type": TOTAL, "spend": spend }));
        let Turn { verdict, text, context_exceeded, .. } = self.reader.turn;
        let exit = outcome.exit;
        let verdict = verdict.map(|verdict| verdict.map_err(|error| D::failure(&error, exit)));
        let ending = self.events.judge(verdict, true, outcome).err().unwrap_or(Ending::Success);
        let context_exceeded = context_exceeded
            || matches!(&ending, Ending::Failed(failure) if failure.kind == FailureKind::Context);
        Reply { ending, text, result: None, spend, conversation, context_exceeded, exit }
    }
}

impl<D: Dialect> Protocol for Session<D> {
    const STOP: Stop = Stop::Interrupt;

    fn started(&mut self, pid: u32) {
        self.pid = Some(pid);
    }

    fn output(&mut self, stream: Stream, bytes: &[u8], end: LineEnd) -> Result<(), Failure> {
        let (event, kept) = self.events.take((stream, bytes, end), &mut self.reader.turn.reports);
        if let Some(event) = event {
            self.reader.event(&event);
        }
        kept
    }

    async fn other_sign(&mut self) {
        loop {
            self.poll.tick().await;
            if self.reader.read_files() {
                return;
            }
        }
    }

    fn ended(&mut self) {
        self.reader.read_files();
    }

    fn take_reports(&mut self) -> Vec<Report> {
        let mut reports = Vec::new();
        if !self.is_announced
            && let Some(conversation) = self.reader.conversation()
        {
            self.is_announced = true;
            reports.push(Report::Started { conversation, pid: self.pid });
        }
        reports.append(&mut self.reader.turn.reports);
        let spend = self.reader.turn.meter.reported();
        if mem::replace(&mut self.spent, spend) != spend {
            reports.push(Report::Spent(spend));
        }
        reports
    }

    fn phase(&self) -> Phase {
        match &self.reader.turn {
            turn if turn.verdict.is_some() => Phase::Answered,
            turn if turn.is_in_tool() => Phase::InTool,
            _ => Phase::Working,
        }
    }
}
