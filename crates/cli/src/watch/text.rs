//! Untrusted text as rows of terminal cells. All of it passes through here, and is made inert.

use lanework_types::text;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

const TAB: &str = "    ";

pub fn width(text: &str) -> usize {
    Span::raw(text).width()
}

/// On one line of at most `cells`, with an ellipsis if it is cut.
pub fn clipped(untrusted: &str, cells: usize) -> String {
    // Room for characters that take no cell of their own.
    let line = text::one_line(untrusted, cells * 4 + 1);
    if width(&line) <= cells {
        return line;
    }
    let start = folded(&line, cells.saturating_sub(1)).swap_remove(0);
    if width(&start) < cells { start + "…" } else { "…".repeat(cells.min(1)) }
}

/// On one line of exactly `cells`.
pub fn padded(untrusted: &str, cells: usize) -> String {
    let line = clipped(untrusted, cells);
    let gap = cells.saturating_sub(width(&line));
    line + &" ".repeat(gap)
}

/// Broken wherever a row is full, as code and typing should be. There is always a row.
pub fn folded(untrusted: &str, cells: usize) -> Vec<String> {
    let mut rows = Vec::new();
    for line in text::inert(untrusted).replace('\t', TAB).split('\n') {
        let (mut row, mut used) = (String::new(), 0);
        for grapheme in Span::raw(line).styled_graphemes(Style::new()) {
            let needs = width(grapheme.symbol);
            if used + needs > cells && used > 0 {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
            row += grapheme.symbol;
            used += needs;
        }
        rows.push(row);
    }
    rows
}

/// Broken between words, as prose should be, with each line's indent kept.
pub fn wrapped(untrusted: &str, cells: usize) -> Vec<String> {
    let safe = text::inert(untrusted.trim_end()).replace('\t', TAB);
    let wrap = |line: &str| {
        let indent =
            " ".repeat(line.chars().take_while(|c| " -*".contains(*c)).count().min(cells / 4));
        let options = textwrap::Options::new(cells.max(1))
            .subsequent_indent(&indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        Vec::from_iter(textwrap::wrap(line, options).into_iter().map(String::from))
    };
    safe.split('\n').flat_map(wrap).collect()
}

/// `left`, and `right` against the far edge.
pub fn spread(mut left: Line<'static>, right: Line<'static>, cells: usize) -> Line<'static> {
    left.push_span(" ".repeat(cells.saturating_sub(left.width() + right.width())));
    left.spans.extend(right.spans);
    left
}
