//! Colours and marks. They are the terminal's own sixteen, so they suit a light or a dark one, and
//! no meaning rests on colour alone.

use lanework_runtime::{RunState, TaskState};
use lanework_views::NodeState;
use lanework_views::narration::Weight;
use ratatui::style::Style;
use ratatui::text::Span;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().cyan();
pub const GOOD: Style = Style::new().green();
pub const WARN: Style = Style::new().yellow();
pub const BAD: Style = Style::new().red();

/// How a state is shown.
#[derive(Clone, Copy)]
pub struct Look {
    mark: &'static str,
    pub word: &'static str,
    pub style: Style,
}

impl Look {
    pub fn mark(self) -> Span<'static> {
        Span::styled(format!("{} ", self.mark), self.style)
    }

    pub fn badge(self) -> Span<'static> {
        Span::styled(format!("{} {}", self.mark, self.word), self.style)
    }
}

const fn look(mark: &'static str, word: &'static str, style: Style) -> Look {
    Look { mark, word, style }
}

pub const RUNNING: Look = look("●", "running", ACCENT);
pub const ASKING: Look = look("?", "waiting", WARN);
pub const ALERT: Look = look("!", "damaged", WARN);
pub const DONE: Look = look("✓", "done", GOOD);
pub const FAILED: Look = look("✗", "failed", BAD);
const PENDING: Look = look("○", "pending", FAINT);
const SKIPPED: Look = look("–", "skipped", FAINT);

pub fn run(state: RunState) -> Look {
    match state {
        RunState::Running => RUNNING,
        RunState::Waiting => ASKING,
        RunState::Paused => look("‖", "paused", WARN),
        RunState::Stopped => look("■", "stopped", WARN),
        RunState::Done => DONE,
        RunState::Failed => FAILED,
    }
}

pub fn node(state: NodeState) -> Look {
    match state {
        NodeState::Pending => PENDING,
        NodeState::Running => RUNNING,
        NodeState::Waiting => ASKING,
        NodeState::Unfinished => look("■", "unfinished", WARN),
        NodeState::Done => DONE,
        NodeState::Failed => FAILED,
        NodeState::Skipped => SKIPPED,
    }
}

pub fn task(state: TaskState) -> Look {
    match state {
        TaskState::Pending => PENDING,
        TaskState::Running => RUNNING,
        TaskState::Queued => look("◆", "queued", ACCENT),
        TaskState::Landed => look("✓", "landed", GOOD),
        TaskState::Parked => look("!", "parked", WARN),
        TaskState::Skipped => SKIPPED,
    }
}

pub fn verdict(passed: bool) -> Look {
    if passed { DONE } else { FAILED }
}

pub fn weight(weight: Weight) -> Style {
    match weight {
        Weight::Detail | Weight::Activity => FAINT,
        Weight::Progress => PLAIN,
        Weight::Success => GOOD,
        Weight::Warning => WARN,
        Weight::Failure => BAD,
    }
}

/// A bar of `cells`, shared between counts that add up to `whole` or less.
pub fn bar(parts: &[(f64, Style)], whole: f64, cells: usize) -> Vec<Span<'static>> {
    let (mut spans, mut sum, mut used) = (Vec::new(), 0.0, 0);
    for &(part, style) in parts {
        sum += part;
        let reach = ((sum / whole * cells as f64).ceil() as usize).clamp(used, cells);
        spans.push(Span::styled("━".repeat(reach - used), style));
        used = reach;
    }
    spans.push(Span::styled("─".repeat(cells - used), FAINT));
    spans
}
