//! Changes to files.

use lanework_views::{Diff, DiffLineKind, FileChange, FileDiff};
use ratatui::text::Span;

use crate::show::sentence;
use crate::watch::sheet::Sheet;
use crate::watch::text;
use crate::watch::theme::{ACCENT, BAD, FAINT, GOOD, PLAIN, STRONG};

/// A line's number and its sign.
const MARGIN: usize = 7;

pub fn diff(sheet: &mut Sheet, diff: &Diff) {
    if diff.files.items.is_empty() {
        sheet.prose(0, &sentence(diff.note.as_deref().unwrap_or("No file changed.")), FAINT);
    }
    diff.files.items.iter().for_each(|it| file(sheet, it));
    sheet.left_out(0, diff.files.left_out);
}

fn file(sheet: &mut Sheet, file: &FileDiff) {
    let title = match (file.change, &file.old_path) {
        (FileChange::Added, _) => format!("{} (new)", file.path),
        (FileChange::Deleted, _) => format!("{} (deleted)", file.path),
        (_, Some(old)) => format!("{old} → {}", file.path),
        (_, None) => file.path.clone(),
    };
    let size = match file.binary {
        true => vec![Span::styled(" binary", FAINT)],
        false => vec![
            Span::styled(format!(" +{}", file.added), GOOD),
            Span::styled(format!(" -{}", file.removed), BAD),
        ],
    };
    sheet.gap();
    sheet.columns(vec![], &title, STRONG, size);
    for hunk in &file.hunks {
        sheet.prose(MARGIN - 2, &hunk.header, ACCENT.dim());
        for line in &hunk.lines {
            let (sign, style) = match line.kind {
                DiffLineKind::Context => (' ', PLAIN),
                DiffLineKind::Added => ('+', GOOD),
                DiffLineKind::Removed => ('-', BAD),
            };
            let mut number = line.new.or(line.old).map(|it| it.to_string()).unwrap_or_default();
            for row in text::folded(&line.text, sheet.width - MARGIN - 2) {
                let margin = Span::styled(format!("{:>4} ", std::mem::take(&mut number)), FAINT);
                sheet.push(vec![margin, Span::styled(format!("{sign} {row}"), style)]);
            }
        }
    }
    sheet.left_out(MARGIN, file.lines_left_out);
}
