//! `--attach`: the events of a live hank, through its socket.

use std::io::Write;
use std::path::Path;

use console::style;
use lanework_runtime::{Error, RunDir, Surroundings};
use lanework_types::text;
use lanework_views::narration::tool_call;
use serde_json::Value;

use crate::Exit;
use crate::show::{self, local_time};

const LINE_CHARS: usize = 200;

/// With no `port` or `execution`, it watches the latest live run of the current directory.
pub async fn attach(
    around: &Surroundings,
    port: Option<u16>,
    execution: Option<&Path>,
) -> Result<Exit, Error> {
    let port = match (port, execution) {
        (Some(port @ 1..), _) => port,
        (_, Some(path)) => port_of(&RunDir::at(around.cwd.join(path)))?,
        (_, None) => port_of(&latest_run(around)?)?,
    };
    let print = |line: String| writeln!(std::io::stdout(), "{line}").is_ok();
    lanework_hankweave::watch_events(port, |event| render(event).is_none_or(print)).await?;
    Ok(Exit::Done)
}

/// A run that was resumed may be older than one that has ended.
fn latest_run(around: &Surroundings) -> Result<RunDir, Error> {
    let home = around.home()?;
    let live = home.runs()?.find(|(card, dir)| card.cwd == around.cwd && dir.is_live());
    live.map_or_else(|| home.find(None, &around.cwd), Ok).map(|(_, dir)| dir)
}

fn port_of(dir: &RunDir) -> Result<u16, Error> {
    let place = dir.root().display();
    let problem = match lanework_hankweave::port_of(dir) {
        _ if !dir.is_live() => format!("no run is live in {place}"),
        Some(port) => return Ok(port),
        None => format!("the run in {place} has no socket"),
    };
    Err(Error::refused(problem, "`lanework logs --follow` shows any run"))
}

/// `None` for bookkeeping.
fn render(event: &Value) -> Option<String> {
    let (kind, data) = (event["type"].as_str()?, &event["data"]);
    let field = |name: &str| data[name].as_str().filter(|text| !text.is_empty());
    let detail = match kind {
        "handshake.response" | "state.transition" | "state.snapshot" | "token.usage"
        | "filetree.updated" | "budget.summary" => return None,
        "assistant.action" if let Some(tool) = field("toolName") => {
            tool_call(tool, &data["toolInput"])
        }
        "codon.completed" => {
            let how = if data["success"] == true { "succeeded" } else { "did not succeed" };
            format!("{how}, ${:.2}", data["cost"].as_f64().unwrap_or_default())
        }
        _ => {
            let telling =
                ["message", "path", "line", "result", "content", "executionPath", "codonName"];
            telling.into_iter().find_map(field).unwrap_or_default().to_owned()
        }
    };
    let at = event["timestamp"].as_str().and_then(|time| time.parse().ok());
    let time = at.map(|at| local_time(at, "%H:%M:%S")).unwrap_or_default();
    let codon = field("codonId").or(field("codon")).unwrap_or("run");
    let [codon, kind, detail] =
        [codon, kind, &detail].map(|part| show::safe(&text::one_line(part, LINE_CHARS)));
    let line = format!("{} {:<14} {kind} {detail}", style(time).dim(), style(codon).bold());
    Some(line.trim_end().to_owned())
}
