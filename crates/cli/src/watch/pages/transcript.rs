//! What an agent or a command said and did.

use lanework_views::{EntryKind, Transcript, TranscriptEntry};
use ratatui::text::Span;

use super::clock;
use crate::watch::place::Place;
use crate::watch::sheet::Sheet;
use crate::watch::theme::{ACCENT, BAD, FAINT, PLAIN, WARN};

/// The time, and a gap.
const INDENT: usize = 10;
/// Of a tool's result or a thought, unless the detail is asked for.
const BRIEF_ROWS: usize = 3;

pub fn entries(sheet: &mut Sheet, page: &Transcript, place: &Place, in_detail: bool) {
    if let &Place::Step { node, .. } = place
        && page.total > page.entries.len()
    {
        sheet.more(0, "read it from the start", Place::Transcript { node, after: 0 });
    }
    page.entries.iter().for_each(|it| entry(sheet, it, in_detail));
    if let &Place::Transcript { node, .. } = place
        && page.more
    {
        sheet.more(0, "later", Place::Transcript { node, after: page.cursor });
    }
}

fn entry(sheet: &mut Sheet, entry: &TranscriptEntry, in_detail: bool) {
    let time = vec![Span::styled(format!("{:INDENT$}", clock(entry.time, "%H:%M:%S")), FAINT)];
    let (name, body) = (entry.name.as_deref().unwrap_or(""), &entry.body);
    let most = if in_detail { usize::MAX } else { BRIEF_ROWS };
    match entry.kind {
        EntryKind::Message | EntryKind::Output => {
            sheet.hanging(time, &body.text, PLAIN);
            sheet.cut_short(INDENT, body.cut);
        }
        EntryKind::Notice => sheet.hanging(time, &body.text, WARN),
        EntryKind::Thinking => {
            sheet.columns(time, "thinks", FAINT, vec![]);
            sheet.quote(INDENT, body, FAINT.italic(), most);
        }
        EntryKind::ToolResult => {
            sheet.quote(INDENT, body, if entry.is_error { BAD } else { FAINT }, most)
        }
        EntryKind::ToolUse | EntryKind::File => {
            sheet.columns(time, entry.summary.as_deref().unwrap_or(name), ACCENT, vec![]);
            if in_detail {
                sheet.quote(INDENT, body, PLAIN, most);
            }
        }
    }
}
