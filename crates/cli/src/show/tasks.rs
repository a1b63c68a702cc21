//! How tasks stand.

use console::style;
use lanework_runtime::{RunState, Status, TaskState, TaskStatus};
use lanework_types::text;

use super::table::{Align, Table};

/// Past this many tasks, those that have landed or not begun are only counted.
const MAX_ROWS: usize = 40;

pub(super) fn table(status: &Status) -> String {
    let columns = [
        ("Task", Align::Left),
        ("State", Align::Left),
        (super::summary::cost_heading(status), Align::Right),
        ("Title", Align::Left),
        ("", Align::Left),
    ];
    let mut table = Table::new(columns);
    let is_notable = |task: &&TaskStatus| {
        status.tasks.len() <= MAX_ROWS
            || !matches!(task.state, TaskState::Landed | TaskState::Pending)
    };
    for task in status.tasks.iter().filter(is_notable).take(4 * MAX_ROWS) {
        let state = style(word(task.state, status));
        let state = match task.state {
            TaskState::Landed => state.green(),
            TaskState::Running | TaskState::Queued => state.cyan(),
            TaskState::Parked => state.red(),
            TaskState::Skipped => state.yellow(),
            TaskState::Pending => state,
        };
        let unproven = if task.proof.is_none() { ", unproven" } else { "" };
        let landed =
            task.commit.as_ref().map(|commit| format!("{}{unproven}", text::head(commit, 10)));
        table.row([
            text::one_line(&task.id, 40),
            state.to_string(),
            if task.state == TaskState::Pending { String::new() } else { task.cost.0.to_string() },
            text::one_line(&task.title, 50),
            text::one_line(&landed.or(task.note.clone()).unwrap_or_default(), 80),
        ]);
    }
    if table.is_empty() { String::new() } else { format!("{table}\n") }
}

/// Such as "Tasks:     3 landed, 1 parked".
pub(super) fn tally(status: &Status) -> String {
    use TaskState::*;
    let counts =
        [Landed, Queued, Running, Parked, Skipped, Pending].into_iter().filter_map(|state| {
            let count = status.tasks.iter().filter(|task| task.state == state).count();
            (count > 0).then(|| format!("{count} {}", word(state, status)))
        });
    let counts: Vec<String> = counts.collect();
    if counts.is_empty() { String::new() } else { format!("Tasks:     {}\n", counts.join(", ")) }
}

fn word(state: TaskState, status: &Status) -> &'static str {
    if status.state == RunState::Running { state.name() } else { state.at_rest() }
}
