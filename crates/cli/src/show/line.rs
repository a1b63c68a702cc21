//! A line of the journal's narration, as a terminal shows it.

use console::style;
use jiff::Timestamp;
use lanework_engine::State;
use lanework_views::narration::{Line, Weight, name};

use super::{local_time, quoted};

/// Further lines are indented, so that an agent's text cannot pass for one of ours.
pub fn render(line: &Line, state: &State, rehearsed: bool) -> String {
    let time = Timestamp::from_millisecond(line.wall_ms)
        .map(|at| local_time(at, "%H:%M:%S"))
        .unwrap_or_default();
    let width = if state.shifts().next().is_some() { 18 } else { 14 };
    let step = format!("{:<width$}", name(state, state.node(line.node)));
    let said = style(quoted(&line.text, "         "));
    let said = match line.weight {
        Weight::Detail | Weight::Activity => said.dim(),
        Weight::Progress => said,
        Weight::Success => said.green(),
        Weight::Warning => said.yellow(),
        Weight::Failure => said.red(),
    };
    let label = if rehearsed { " [rehearsed]" } else { "" };
    format!("{}{} {} {said}", style(time).dim(), style(label).dim(), style(step).bold())
}
