//! How a run stands: its steps, what they cost, and where its files are.

use console::style;
use lanework_runtime::{OpenQuestion, RunState, Status, StepState, StepStatus};
use lanework_types::{Spend, text};

use super::table::{Align, Table};
use super::{duration, path, quoted, safe, tasks, wrapped};

/// Past this many steps, those that went well are added up by the id that the workflow gives them.
const MAX_ROWS: usize = 40;

pub fn status(status: &Status) -> String {
    let title = style(safe(&status.name)).bold();
    let reason = status.reason.as_ref().or(status.message.as_ref());
    let reason = reason.map(|reason| format!("{}\n", quoted(reason, ""))).unwrap_or_default();
    let state = format!("{title} (run {}): {}\n{reason}", status.run, run_state(status.state));
    let next = match status.state {
        RunState::Running | RunState::Done => String::new(),
        _ if status.max_cost_usd.is_some_and(|cap| cap <= status.cost.0.usd) => {
            format!("\nTo go on: {} --max-cost USD\n", resume(status))
        }
        _ => format!("\nTo go on: {}\n", resume(status)),
    };
    let undelivered = std::fs::read_to_string(
        lanework_runtime::RunDir::at(status.directory.clone()).undelivered(),
    );
    let undelivered =
        undelivered.map(|why| format!("\n{} {}\n", style("note:").cyan(), safe(&why)));
    format!("{state}\n{}{}{next}", body(status), undelivered.unwrap_or_default())
}

/// A question's text, under its id.
pub fn question(open: &OpenQuestion) -> String {
    format!(
        "{}\n  | {}\n",
        style(format!("Question {}", safe(&open.id))).yellow().bold(),
        quoted(&wrapped(&open.question.text), "  ")
    )
}

pub(super) fn body(status: &Status) -> String {
    let questions = status.questions.iter().map(|open| {
        let choices = &open.question.choices;
        let (listed, word) = match choices.is_empty() {
            true => (String::new(), "TEXT"),
            false => (format!("  Choices: {}\n", safe(&choices.join(", "))), "CHOICE"),
        };
        format!(
            "\n{}{listed}  lanework answer --run {} '{}' {word}\n",
            question(open),
            status.run,
            safe(&open.id)
        )
    });
    let outputs = status
        .outputs
        .iter()
        .filter_map(|outputs| outputs.as_object())
        .flatten()
        .filter(|(_, value)| {
            value.as_str().map(str::trim_end) != status.message.as_deref()
                || status.message.is_none()
        })
        .map(|(name, value)| {
            let value = value.as_str().map_or_else(|| value.to_string(), String::from);
            format!("Output:    {} = {}\n", safe(name), text::one_line(&value, 200))
        });
    [
        steps(status),
        tasks::table(status),
        tasks::tally(status),
        total(status),
        by_model(status),
        places(status),
    ]
    .into_iter()
    .chain(outputs)
    .chain(questions)
    .collect()
}

pub(super) fn resume(status: &Status) -> String {
    format!("lanework resume --run {}", status.run)
}

fn by_model(status: &Status) -> String {
    let costs: Vec<String> = status
        .cost_by_model
        .iter()
        .map(|(model, spend)| format!("{} {spend}", safe(model)))
        .collect();
    if costs.len() > 1 { format!("By model:  {}\n", costs.join(", ")) } else { String::new() }
}

pub fn already_finished(status: &Status) -> String {
    let what = if status.rehearsed { "rehearsal" } else { "run" };
    format!(
        "This {what} ({}) has already finished; its command with --start-new begins another.\n{}{}",
        status.run,
        total(status),
        places(status)
    )
}

pub fn run_state(state: RunState) -> String {
    match state {
        RunState::Running => style("running").cyan(),
        RunState::Waiting => style("waiting").yellow(),
        RunState::Paused => style("paused").yellow(),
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
    let undone = status.undone.iter().map(|step| step.cost.0).sum::<Spend>().usd;
    let cap = status.max_cost_usd.map(|cap| format!(" of {cap}")).unwrap_or_default();
    let remarks = [
        status.rehearsed.then(|| "rehearsed: nothing was spent".to_owned()),
        status
            .max_cost_usd
            .filter(|&cap| spend.usd > cap)
            .map(|_| "agents passed the cap before they could be stopped".to_owned()),
        (!undone.is_zero()).then(|| format!("{undone} of it on steps that were rolled back")),
        status.forked_from.as_ref().map(|parent| format!("since the fork from {parent}")),
        (!spend.estimated.is_zero()).then(|| format!("{} of it is an estimate", spend.estimated)),
        spend.unknown.then(|| "some work has no known price, or reported no usage".to_owned()),
    ];
    let remarks: String =
        remarks.into_iter().flatten().map(|remark| format!(" ({remark})")).collect();
    format!("Total:     {spend}{cap} in {}{remarks}\n", duration(status.elapsed_ms))
}

fn places(status: &Status) -> String {
    let outputs = status
        .output_dir
        .as_ref()
        .filter(|dir| dir.exists())
        .map(|dir| format!("Outputs:   {}\n", path(dir)));
    let closeout = status.closeout.as_ref().filter(|file| file.exists());
    format!(
        "{}Workspace: {}\n{}{}Run files: {}\n",
        status
            .pull_request
            .as_ref()
            .map(|url| format!("Proposed:  {}\n", safe(url)))
            .unwrap_or_default(),
        path(&status.workspace),
        outputs.unwrap_or_default(),
        closeout.map(|file| format!("Closeout:  {}\n", path(file))).unwrap_or_default(),
        path(&status.directory)
    )
}

pub(super) fn steps(status: &Status) -> String {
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
    let is_notable = |step: &&StepStatus| match step.state {
        // Their tasks speak for them.
        _ if step.task.is_some() || step.kind == Some("tasks") => false,
        StepState::Done => matches!(step.kind, Some("agent" | "run")) || step.cut_short,
        StepState::Skipped => step.cut_short || step.attempts > 0,
        StepState::Running | StepState::Failed => true,
    };
    let notable: Vec<&StepStatus> = status.steps.iter().filter(is_notable).collect();
    for &step in &notable {
        let grouped =
            notable.len() > MAX_ROWS && step.state == StepState::Done && step.note.is_none();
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
    groups
        .iter()
        .filter_map(|group| row(group, status.state == RunState::Running))
        .for_each(|cells| table.row(cells));
    if table.is_empty() { String::new() } else { format!("{table}\n") }
}

fn row(group: &[&StepStatus], is_live: bool) -> Option<[String; 6]> {
    let first = group.first()?;
    let name = if group.len() > 1 {
        format!("{} ×{}", first.step, group.len())
    } else {
        first.id.clone()
    };
    let state = match first.state {
        _ if first.interrupted => style("interrupted").yellow(),
        StepState::Running if !is_live || first.kind == Some("ask") => style("waiting").yellow(),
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
        first
            .model
            .as_ref()
            .map(|_| group.iter().map(|step| step.cost.0).sum::<Spend>().to_string())
            .unwrap_or_default(),
        first
            .note
            .as_deref()
            .or(first.inherited_cost_usd.map(|_| "inherited"))
            .map(|note| text::one_line(note, 90))
            .unwrap_or_default(),
    ])
}
