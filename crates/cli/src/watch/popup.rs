//! Draws a dialog over the page.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};

use super::dialog::{Dialog, Topic};
use super::sheet::Sheet;
use super::text;
use super::theme::{ACCENT, BAD, FAINT, PLAIN, STRONG, WARN};
use crate::show::sentence;

const WIDEST: u16 = 100;
/// Of choices, of typed text, or of a problem.
const MAX_ROWS: usize = 6;

const HELP: [(&str, &str); 14] = [
    ("1-5  ← →  tab", "Go to a tab, or to a part of a task or a step"),
    ("↑ ↓  j k", "Move, or scroll"),
    ("pgup pgdn  g G", "By the page; to the start; to the end, and follow"),
    ("enter  esc", "Open; go back"),
    ("v", "More or less detail in a log or a transcript"),
    ("", ""),
    ("a", "Answer the oldest open question"),
    ("p", "Pause, once the running steps have finished"),
    ("d", "Drain: pause once the work in hand is finished"),
    ("s", "Stop the agents now"),
    ("r", "Resume in the background, with a new cap if you like"),
    ("f", "Fork a new run from the selected step"),
    ("", ""),
    ("q  ctrl-c", "Leave. The run is not touched"),
];

pub fn draw(frame: &mut Frame, within: Rect, dialog: &mut Dialog) {
    let width = within.width.saturating_sub(4).min(WIDEST);
    let inside = usize::from(width.saturating_sub(6));
    let (title, story) = story(&dialog.topic, inside);
    let (form, cursor) = form(dialog, inside);
    let room = usize::from(within.height).saturating_sub(form.rows.len() + 2);
    dialog.height = story.rows.len().min(room);
    dialog.top = dialog.top.min(story.rows.len() - dialog.height);

    let height = (dialog.height + form.rows.len() + 2) as u16;
    let area = within.centered(Constraint::Length(width), Constraint::Length(height));
    let mut block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(if matches!(dialog.topic, Topic::Help) { ACCENT } else { WARN })
        .padding(Padding::horizontal(2))
        .title(Span::styled(format!(" {} ", text::clipped(&title, inside)), STRONG));
    if dialog.height < story.rows.len() {
        let (first, last) = (dialog.top + 1, dialog.top + dialog.height);
        let place = format!(" {first}-{last} of {} · pgup pgdn ", story.rows.len());
        block = block.title_bottom(Line::from(place).right_aligned());
    }
    if let Some((column, row)) = cursor {
        let inner = block.inner(area);
        frame
            .set_cursor_position((inner.x + column as u16, inner.y + (dialog.height + row) as u16));
    }
    let rows = story.rows.into_iter().skip(dialog.top).take(dialog.height).chain(form.rows);
    frame.buffer_mut().set_style(within, FAINT);
    // Whole rows are cleared, so that no wide character of the page is cut in half.
    frame.render_widget(Clear, Rect { x: within.x, width: within.width, ..area });
    frame.render_widget(Paragraph::new(Vec::from_iter(rows.map(|it| it.line))).block(block), area);
}

pub fn keys(dialog: &Dialog) -> Vec<(&'static str, &'static str)> {
    let cancel = ("esc", "cancel");
    match dialog.topic {
        Topic::Help => vec![("any key", "close")],
        _ if dialog.is_busy => vec![("esc", "do not wait")],
        Topic::Stop => vec![("y", "stop"), ("any other key", "cancel")],
        Topic::Resume { .. } => vec![("enter", "resume"), cancel],
        Topic::Fork { .. } => vec![("↑↓", "choose"), ("enter", "fork"), cancel],
        _ if dialog.has_field() => vec![("enter", "answer"), ("ctrl-j", "new line"), cancel],
        _ => vec![("↑↓", "choose"), ("enter", "answer"), cancel],
    }
}

fn story(topic: &Topic, width: usize) -> (String, Sheet) {
    let mut sheet = Sheet::new(width);
    sheet.push("");
    let mut say = |words: &str| sheet.prose(0, words, PLAIN);
    let title = match topic {
        Topic::Help => {
            for (keys, effect) in HELP {
                sheet.push(vec![Span::styled(format!("{keys:17}"), ACCENT), effect.into()]);
            }
            "Keys".into()
        }
        Topic::Answer(asked) => {
            sheet.markdown(0, &asked.text);
            if let Some(default) = asked.default.as_ref().filter(|_| asked.choices.is_empty()) {
                sheet.prose(0, &format!("An empty answer means: {default}"), FAINT);
            }
            format!("Answer {}", asked.id)
        }
        Topic::Stop => {
            say(
                "Its agents are ended now. It can be resumed, but the steps that they were in the \
                 middle of are then paid for again. Pausing lets those finish.",
            );
            "Stop the run?".into()
        }
        Topic::Resume { spent, cap } => {
            let cap = cap.map_or("no cap".into(), |cap| format!("a cap of {cap}"));
            say(&format!("It has spent {spent}, and has {cap}. It will go on in the background."));
            say("For a new cap on all that it spends, type the dollars.");
            "Resume the run".into()
        }
        Topic::Fork { step } => {
            say("A new run starts in the background, with this one's flags, and spends anew. \
                 This run is left as it is.");
            format!("Fork from {step}")
        }
    };
    (title, sheet)
}

/// The part that is always in sight, and the cursor's column and row in it.
fn form(dialog: &Dialog, width: usize) -> (Sheet, Option<(usize, usize)>) {
    let (mut sheet, mut cursor) = (Sheet::new(width), None);
    let from = |at: usize| (at + 1).saturating_sub(MAX_ROWS);
    sheet.push("");
    let first = from(dialog.chosen.unwrap_or(0));
    for (at, choice) in dialog.choices.iter().enumerate().skip(first).take(MAX_ROWS) {
        let (mark, style) =
            if dialog.chosen == Some(at) { ("●", STRONG) } else { ("○", PLAIN) };
        let lead = [(format!("{:<3}", at + 1), FAINT), (format!("{mark} "), ACCENT)];
        sheet.columns(
            lead.map(|(it, style)| Span::styled(it, style)).into(),
            choice,
            style,
            vec![],
        );
    }
    sheet.left_out(3, dialog.choices.len().saturating_sub(first + MAX_ROWS));
    if dialog.has_field() {
        let (rows, (column, row)) = dialog.field.layout(width.saturating_sub(2));
        cursor = Some((column + 2, 1 + row - from(row)));
        for typed in rows.into_iter().skip(from(row)).take(MAX_ROWS) {
            sheet.push(vec![Span::styled("› ", ACCENT), typed.into()]);
        }
    }
    sheet.gap();
    if dialog.is_busy {
        sheet.prose(0, "Working…", FAINT);
    }
    if let Some(problem) = &dialog.problem {
        let most = sheet.rows.len() + MAX_ROWS;
        sheet.prose(0, &sentence(problem), BAD);
        sheet.rows.truncate(most);
    }
    (sheet, cursor)
}
