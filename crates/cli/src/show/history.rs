//! Rollbacks, stale steps, patches and two runs side by side.

use std::collections::HashSet;

use console::style;
use lanework_runtime::{Patch, RolledBack, RunDir, Stale, Status, StepStatus};
use lanework_types::{Usd, text};

use super::summary::run_state;
use super::table::{Align, Table};
use super::{duration, path, plural, safe};

const MAX_ROWS: usize = 40;

pub fn rolled_back(run: &str, dir: &RunDir, outcome: &RolledBack) -> String {
    let RolledBack { point, steps, cost, once, saved, beside } = outcome;
    if steps.is_empty() {
        return format!(
            "Run {run} has done nothing since {}, so nothing was changed.\n",
            safe(point)
        );
    }
    let mut lines = vec![
        format!("{} Run {run} is back to {}.", style("Rolled back.").green().bold(), safe(point)),
        format!("Undone:    {}", text::one_line(&steps.join(", "), 300)),
        format!("Spent:     {cost} on those, which still counts"),
    ];
    lines.extend(saved.iter().map(|name| {
        format!("Saved:     git --git-dir '{}' show {name}:FILE", path(&dir.checkpoints()))
    }));
    lines.extend(
        beside.iter().map(|file| format!("Blocked:   something is in the way of {}", safe(file))),
    );
    if !once.is_empty() {
        let once = text::one_line(&once.join(", "), 300);
        lines.push(format!("Again:     these will run again, despite `once: true`: {once}"));
    }
    lines.push(format!("To go on: lanework resume --run {run}\n"));
    lines.join("\n")
}

pub fn stale(stale: &Stale) -> String {
    if stale.steps.is_empty() {
        return "No finished step is stale.\n".into();
    }
    let mut table =
        Table::new([("Stale step", Align::Left), ("Cost", Align::Right), ("", Align::Left)]);
    for step in stale.steps.iter().take(MAX_ROWS) {
        table.row([text::one_line(&step.id, 60), step.cost.to_string(), step.reason.to_string()]);
    }
    let more = stale.steps.len().saturating_sub(MAX_ROWS);
    let more = if more > 0 { format!("and {more} more\n") } else { String::new() };
    let own = format!("{} cost {}", plural(stale.steps.len(), "stale step"), stale.cost());
    let outlook = match (&stale.obstacle, stale.later.len()) {
        (Some(why), _) => format!("They cannot run again: {}.", safe(why)),
        (None, 0) => format!("The {own}."),
        (None, count) => format!(
            "The {own}. A rerun also repeats {}, which cost {}: {}.",
            plural(count, "later step"),
            stale.later_cost,
            text::one_line(&stale.later.join(", "), 200)
        ),
    };
    format!("{table}{more}\n{outlook}\n")
}

/// Where it is not shown to a person it is exact, so that it can be applied.
pub fn patch(patch: &Patch, names_only: bool) -> String {
    if patch.files.is_empty() {
        super::note("no file differs, of those that the run keeps a history of");
    }
    if names_only {
        return patch.files.iter().map(|file| text::one_line(file, 4096) + "\n").collect();
    }
    if !patch.inexact.is_empty() {
        let files = text::one_line(&patch.inexact.join(", "), 300);
        super::note(&format!("these are not UTF-8 text, so the patch cannot make them: {files}"));
    }
    let is_shown = console::Term::stdout().is_term();
    let line = |line: &str| {
        // A carriage return that ends a line can do a terminal no harm.
        let (body, end) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
        let body = if is_shown { safe(body) } else { body.to_owned() };
        let styled = match body.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] | [b'd', ..] => {
                style(&body).bold()
            }
            [b'+', ..] => style(&body).green(),
            [b'-', ..] => style(&body).red(),
            [b'@', ..] => style(&body).cyan(),
            _ => style(&body),
        };
        format!("{styled}{end}")
    };
    patch.text.split_inclusive('\n').map(line).collect()
}

pub fn comparison(runs: &[Status; 2]) -> String {
    let left = Align::Left;
    let mut table = Table::new([("", left), (&runs[0].run[..], left), (&runs[1].run[..], left)]);
    let mut row = |name: &str, cell: &dyn Fn(&Status) -> String| {
        table.row([text::one_line(name, 60), cell(&runs[0]), cell(&runs[1])]);
    };
    row("Outcome", &|run| run_state(run.state));
    row("Cost", &|run| {
        let inherited = run.steps.iter().filter_map(|step| step.inherited_cost_usd).sum::<Usd>();
        match inherited.is_zero() {
            true => run.cost.0.to_string(),
            false => format!("{}, after {inherited} inherited", run.cost.0),
        }
    });
    row("Time", &|run| duration(run.elapsed_ms));
    let mut seen = HashSet::new();
    let steps = runs.iter().flat_map(|run| &run.steps).filter(|step| step.task.is_none());
    let steps = steps.filter(|step| step.attempts > 0 && seen.insert(&step.id));
    for StepStatus { id, .. } in steps.take(MAX_ROWS) {
        row(id, &|run| run.steps.iter().find(|step| step.id == *id).map_or("-".into(), step));
    }
    let tasks = runs.iter().flat_map(|run| &run.tasks).map(|task| &task.id);
    for id in tasks.filter(|id| seen.insert(id)).take(MAX_ROWS) {
        row(id, &|run| {
            let task = run.tasks.iter().find(|task| task.id == *id);
            task.map_or("-".into(), |task| format!("{}, {}", word(&task.state), task.cost.0))
        });
    }
    format!("{table}\n")
}

fn step(step: &StepStatus) -> String {
    let model = step.model.as_deref().map(|model| format!(" on {}", text::one_line(model, 40)));
    let cost = match step.inherited_cost_usd {
        Some(_) => "inherited".to_owned(),
        None if step.model.is_some() => format!("{} in {}", step.cost.0, duration(step.elapsed_ms)),
        None => duration(step.elapsed_ms),
    };
    format!("{}{}, {cost}", word(&step.state), model.unwrap_or_default())
}

/// A state as `--json` names it.
fn word(state: &impl serde::Serialize) -> String {
    serde_json::json!(state).as_str().unwrap_or_default().to_owned()
}
