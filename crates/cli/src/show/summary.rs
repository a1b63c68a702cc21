//! How a run stands: its steps, what they cost, and where its files are.

use console::style;
use lanework_engine::{Ending, Overrun};
use lanework_runtime::{RunState, Status, StepState, StepStatus};
use lanework_types::{Spend, text};

use super::table::{Align, Table};
use super::{duration, path, plural, safe, sentence};

/// Past this many steps, those that went well are added up by the id that the workflow gives them.
const MAX_ROWS: usize = 40;

pub fn status(status: &Status) -> String {
    let title = style(safe(&status.name)).bold();
    let reason =
        status.reason.as_ref().map(|reason| format!("{}\n", safe(reason))).unwrap_or_default();
    let state = format!("{title} (run {}): {}\n{reason}", status.run, run_state(status.state));
    let resumable = matches!(status.state, RunState::Stopped | RunState::Failed);
    let next = if resumable {
        format!("\nTo go on: lanework resume --run {}\n", status.run)
    } else {
        String::new()
    };
    format!("{state}\n{}{}{}{next}", steps(status), total(status), places(status))
}

/// What is printed as a session ends.
pub fn ending(status: &Status, ending: Option<&Ending>) -> String {
    let reason = status
        .reason
        .as_deref()
        .and_then(|reason| reason.lines().next())
        .map(safe)
        .unwrap_or_default();
    let resume = format!("lanework resume --run {}", status.run);
    let verdict = match ending {
        Some(Ending::Done) => done(status),
        Some(Ending::Failed { .. }) => {
            format!("{} {reason}\nOnce that is mended: {resume}", style("Failed.").red().bold())
        }
        Some(Ending::OutOfBudget(exceeded)) => {
            let flag = if let Overrun::Time { .. } = exceeded.overrun {
                "--max-time SECONDS"
            } else {
                "--max-cost USD"
            };
            let stopped = style("Stopped with work left.").yellow().bold();
            format!(
                "{stopped} {}.\nTo go on with a higher total: {resume} {flag}",
                sentence(&reason)
            )
        }
        Some(Ending::Halted(_)) | None => {
            format!("{} To go on: {resume}", style("Interrupted.").yellow().bold())
        }
    };
    format!("\n{}{}{}\n{verdict}\n", steps(status), total(status), places(status))
}

pub fn already_finished(status: &Status) -> String {
    let what = if status.rehearsed { "rehearsal" } else { "run" };
    format!(
        "This {what} ({}) has already finished; --start-new begins another.\n{}{}",
        status.run,
        total(status),
        places(status)
    )
}

pub fn run_state(state: RunState) -> String {
    match state {
        RunState::Running => style("running").cyan(),
        RunState::Stopped => style("stopped").yellow(),
        RunState::Done => style("done").green(),
        RunState::Failed => style("failed").red(),
    }
    .to_string()
}

pub fn cost_heading(status: &Status) -> &'static str {
    if status.rehearsed { "Cost (rehearsed)" } else { "Cost" }
}

pub fn total(status: &Status) -> String {
    let spend = status.cost.0;
    let cap = status.max_cost_usd.map(|cap| format!(" of {cap}")).unwrap_or_default();
    let remarks = [
        status.rehearsed.then(|| "rehearsed: nothing was spent".to_owned()),
        (!spend.estimated.is_zero()).then(|| format!("{} of it is an estimate", spend.estimated)),
        spend.unknown.then(|| "some work has no known price, or reported no usage".to_owned()),
    ];
    let remarks: String =
        remarks.into_iter().flatten().map(|remark| format!(" ({remark})")).collect();
    format!("Total:     {spend}{cap} in {}{remarks}\n", duration(status.elapsed_ms))
}

fn done(status: &Status) -> String {
    let word = style(if status.rehearsed { "Rehearsal done." } else { "Done." }).green().bold();
    match status.steps.iter().filter(|step| step.note.is_some()).count() {
        0 => word.to_string(),
        troubled => format!(
            "{word} But {} failed, was skipped or was cut short: see above.",
            plural(troubled, "step")
        ),
    }
}

fn places(status: &Status) -> String {
    let outputs = status
        .output_dir
        .as_ref()
        .filter(|dir| dir.exists())
        .map(|dir| format!("Outputs:   {}\n", path(dir)));
    format!(
        "Workspace: {}\n{}Run files: {}\n",
        path(&status.workspace),
        outputs.unwrap_or_default(),
        path(&status.directory)
    )
}

fn steps(status: &Status) -> String {
    let (left, right) = (Align::Left, Align::Right);
    let mut table = Table::new([
        ("Step", left),
        ("State", left),
        ("Tries", right),
        ("Time", right),
        (cost_heading(status), right),
        ("", left),
    ]);
    let mut groups: Vec<Vec<&StepStatus>> = Vec::new();
    let mut group_of = std::collections::HashMap::new();
    for step in &status.steps {
        let grouped =
            status.steps.len() > MAX_ROWS && step.state == StepState::Done && step.note.is_none();
        let index = if grouped {
            *group_of.entry(&step.step).or_insert(groups.len())
        } else {
            groups.len()
        };
        match groups.get_mut(index) {
            Some(group) => group.push(step),
            None => groups.push(vec![step]),
        }
    }
    groups.iter().filter_map(|group| row(group)).for_each(|cells| table.row(cells));
    if table.is_empty() { String::new() } else { format!("{table}\n") }
}

fn row(group: &[&StepStatus]) -> Option<[String; 6]> {
    let first = group.first()?;
    let name = if group.len() > 1 {
        format!("{} ×{}", first.step, group.len())
    } else {
        first.id.clone()
    };
    let state = match first.state {
        _ if first.interrupted => style("interrupted").yellow(),
        StepState::Running => style("running").cyan(),
        StepState::Done => style("done").green(),
        StepState::Failed => style("failed").red(),
        StepState::Skipped => style("skipped").yellow(),
    };
    Some([
        text::one_line(&name, 60),
        state.to_string(),
        group.iter().map(|step| u64::from(step.attempts)).sum::<u64>().to_string(),
        duration(group.iter().map(|step| step.elapsed_ms).sum()),
        group.iter().map(|step| step.cost.0).sum::<Spend>().to_string(),
        first.note.as_deref().map(|note| text::one_line(note, 90)).unwrap_or_default(),
    ])
}
