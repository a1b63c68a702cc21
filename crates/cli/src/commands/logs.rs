//! `logs`.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use lanework_engine::State;
use lanework_runtime::{Entry, Error, Reader, Record, Surroundings};
use lanework_types::text;
use lanework_views::narration::{Line, is_within, narrate};
use serde_json::json;

use crate::Exit;
use crate::args::LogsArgs;
use crate::show;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

pub async fn logs(around: &Surroundings, args: &LogsArgs) -> Result<Exit, Error> {
    let (card, dir) = around.home()?.find(args.look.which.run.as_deref(), &around.cwd)?;
    let mut reader = Reader::open(&dir)?;
    let mut out = io::BufWriter::new(io::stdout());
    let unwritable = || Error::io("write", Path::new("standard output"));
    let mut shown = false;
    loop {
        // Asked first, so that the records of a run that has just ended are still read.
        let more_may_come = args.follow && dir.is_live();
        let read = reader.catch_up(|record, state| {
            let Some(line) = narrate(record, state).filter(|line| is_wanted(args, line, state))
            else {
                return Ok(());
            };
            shown = true;
            let text = if args.look.output.json {
                as_json(record, &line, state, card.rehearsed)
            } else {
                show::line::render(&line, state, card.rehearsed)
            };
            writeln!(out, "{text}").map_err(unwritable())
        });
        match read.and(out.flush().map_err(unwritable())) {
            Err(Error::Io { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe => {
                return Ok(Exit::Done);
            }
            result => result?,
        }
        if !more_may_come {
            break;
        }
        tokio::time::sleep(FOLLOW_INTERVAL).await;
    }
    match args.step.as_ref().filter(|_| !shown) {
        Some(step) => Err(Error::refused(
            format!("no step `{step}` has run"),
            "`lanework status` lists the steps and the tasks",
        )),
        None => Ok(Exit::Done),
    }
}

fn is_wanted(args: &LogsArgs, line: &Line, state: &State) -> bool {
    args.step.as_deref().is_none_or(|wanted| is_within(state, line.node, wanted))
}

fn as_json(record: &Record, line: &Line, state: &State, rehearsed: bool) -> String {
    let mut fields = json!({
        "seq": record.seq,
        "time": Timestamp::from_millisecond(record.at.wall_ms).ok(),
        "step": line.step(state),
        "type": line.topic,
        "text": line.text,
        "rehearsed": rehearsed,
    });
    if let Entry::Activity { activity, .. } = &record.entry {
        fields["activity"] = json!(activity);
    }
    text::inert_json(&fields.to_string())
}
