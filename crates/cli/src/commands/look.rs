//! `status`, `cost` and `runs`.

use lanework_runtime::{Cost, Error, Status, Surroundings};
use serde::Serialize;
use serde_json::json;

use crate::Exit;
use crate::args::{LookArgs, RunsArgs};
use crate::show::table::{Align, Table};
use crate::show::{self, summary};

pub fn status(around: &Surroundings, args: &LookArgs) -> Result<Exit, Error> {
    let status = read(around, args)?;
    if args.output.json {
        show::json(&status)
    } else {
        show::out(&summary::status(&status))
    }
    Ok(Exit::Done)
}

pub fn cost(around: &Surroundings, args: &LookArgs) -> Result<Exit, Error> {
    #[derive(Serialize)]
    struct Line<'a> {
        id: &'a str,
        #[serde(flatten)]
        cost: Cost,
    }
    #[derive(Serialize)]
    struct Report<'a> {
        run: &'a str,
        rehearsed: bool,
        #[serde(flatten)]
        cost: Cost,
        max_cost_usd: Option<lanework_types::Usd>,
        steps: Vec<Line<'a>>,
        models: Vec<Line<'a>>,
    }

    let status = read(around, args)?;

    let report = Report {
        run: &status.run,
        rehearsed: status.rehearsed,
        cost: status.cost,
        max_cost_usd: status.max_cost_usd,
        steps: status
            .steps
            .iter()
            .filter(|step| step.model.is_some())
            .map(|step| Line { id: &step.id, cost: step.cost })
            .collect(),
        models: status
            .cost_by_model
            .iter()
            .map(|(id, &spend)| Line { id, cost: Cost(spend) })
            .collect(),
    };
    if args.output.json {
        show::json(&report);
        return Ok(Exit::Done);
    }
    for (title, lines) in [("Step", &report.steps), ("Model", &report.models)] {
        let numbers =
            ["Input", "Output", "Cache read", "Cache write", summary::cost_heading(&status)];
        let mut table = Table::new(
            [(title, Align::Left)].into_iter().chain(numbers.map(|title| (title, Align::Right))),
        );
        for Line { id, cost: Cost(spend) } in lines {
            let tokens = [
                spend.tokens.input,
                spend.tokens.output,
                spend.tokens.cache_read,
                spend.tokens.cache_write,
            ];
            table.row(
                [show::safe(id)]
                    .into_iter()
                    .chain(tokens.map(show::count))
                    .chain([spend.to_string()]),
            );
        }
        show::out(&format!("{table}\n"));
    }
    show::out(&summary::total(&status));
    Ok(Exit::Done)
}

pub fn runs(around: &Surroundings, args: &RunsArgs) -> Result<Exit, Error> {
    let runs = around.home()?.runs()?.filter(|(card, _)| args.all || card.cwd == around.cwd);
    let runs = runs.map(|(card, dir)| (Status::read(&dir), card));
    if args.output.json {
        let listed = runs.map(|(status, card)| match status {
            Ok(status) => {
                let mut fields = json!(status);
                fields.as_object_mut().map(|fields| fields.shift_remove("steps"));
                fields
            }
            Err(error) => json!({ "run": card.id, "state": null, "reason": error.to_string(), "cwd": card.cwd }),
        });
        show::json(&listed.collect::<Vec<_>>());
        return Ok(Exit::Done);
    }
    let columns = ["Run", "State", "Started", "Time", "Cost", "Workflow"];
    let mut table = Table::new(
        columns.map(|title| (title, if title == "Time" { Align::Right } else { Align::Left })),
    );
    let bundled = around.home()?.root().join("workflows");
    // A run's card has its workflow's real path.
    let bundled = bundled.canonicalize().unwrap_or(bundled);
    for (status, card) in runs {
        let workflow = match &status {
            Ok(status) if card.workflow.starts_with(&bundled) => show::safe(&status.name),
            _ => show::path(card.workflow.strip_prefix(&around.cwd).unwrap_or(&card.workflow)),
        };
        let [state, started, time, cost] = status.map_or_else(
            |_| ["unreadable", "", "", ""].map(String::from),
            |status| {
                let started = status
                    .started_at
                    .map(|at| show::local_time(at, "%Y-%m-%d %H:%M"))
                    .unwrap_or_default();
                let cost = format!(
                    "{}{}",
                    status.cost.0,
                    if status.rehearsed { " rehearsed" } else { "" }
                );
                [summary::run_state(status.state), started, show::duration(status.elapsed_ms), cost]
            },
        );
        table.row([card.id, state, started, time, cost, workflow]);
    }
    show::out(&match (table.is_empty(), args.all) {
        (true, true) => "There are no runs yet.\n".to_owned(),
        (true, false) => {
            "No run was started from this directory; --all lists the others.\n".to_owned()
        }
        (false, _) => table.to_string(),
    });
    Ok(Exit::Done)
}

fn read(around: &Surroundings, args: &LookArgs) -> Result<Status, Error> {
    let (_, dir) = around.home()?.find(args.which.run.as_deref(), &around.cwd)?;
    Status::read(&dir)
}
