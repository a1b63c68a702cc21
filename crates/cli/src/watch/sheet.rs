//! A page as rows of one width, some of which lead somewhere.

use lanework_views::{Excerpt, Markdown};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::place::{Link, Place};
use super::text;
use super::theme::{ACCENT, FAINT, PLAIN, STRONG};

pub struct Row {
    pub line: Line<'static>,
    pub link: Option<Link>,
}

#[derive(Default)]
pub struct Sheet {
    pub width: usize,
    pub rows: Vec<Row>,
}

impl Sheet {
    pub fn new(width: usize) -> Sheet {
        Sheet { width, rows: Vec::new() }
    }

    pub fn push(&mut self, line: impl Into<Line<'static>>) {
        self.rows.push(Row { line: line.into(), link: None });
    }

    /// Makes the last row lead somewhere.
    pub fn link(&mut self, link: impl Into<Option<Link>>) {
        if let Some(row) = self.rows.last_mut() {
            row.link = link.into();
        }
    }

    pub fn gap(&mut self) {
        if self.rows.last().is_some_and(|row| row.line.width() > 0) {
            self.push("");
        }
    }

    pub fn heading(&mut self, title: &str, style: Style, note: &str) {
        self.gap();
        let title = Span::styled(text::clipped(title, self.width), STRONG.patch(style));
        self.columns(vec![title, "  ".into()], note, FAINT, Vec::new());
    }

    /// One row, in which `middle` gets whatever the two sides leave.
    pub fn columns(
        &mut self,
        mut left: Vec<Span<'static>>,
        middle: &str,
        style: Style,
        right: Vec<Span<'static>>,
    ) {
        let taken: usize = left.iter().chain(&right).map(Span::width).sum();
        left.push(Span::styled(text::padded(middle, self.width.saturating_sub(taken)), style));
        left.extend(right);
        self.push(left);
    }

    pub fn prose(&mut self, indent: usize, untrusted: &str, style: Style) {
        self.hanging(vec![" ".repeat(indent).into()], untrusted, style);
    }

    /// Prose after `lead`, with its further rows set in so that none can pass for one of ours.
    pub fn hanging(&mut self, mut lead: Vec<Span<'static>>, untrusted: &str, style: Style) {
        let indent: usize = lead.iter().map(Span::width).sum();
        for row in text::wrapped(untrusted, self.width.saturating_sub(indent)) {
            lead.push(Span::styled(row, style));
            self.push(std::mem::replace(&mut lead, vec![" ".repeat(indent).into()]));
        }
    }

    /// Its source, which is made to be read, with the headings picked out.
    pub fn markdown(&mut self, indent: usize, markdown: &Markdown) {
        for line in markdown.source.trim_end().lines() {
            let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
            self.prose(indent, line, if is_heading { STRONG } else { PLAIN });
        }
        self.cut_short(indent, markdown.cut);
    }

    /// Text whose lines matter, behind a rule. Only its first `most` rows are shown.
    pub fn quote(&mut self, indent: usize, excerpt: &Excerpt, style: Style, most: usize) {
        if excerpt.text.trim().is_empty() {
            return;
        }
        let rows = text::folded(excerpt.text.trim_end(), self.width.saturating_sub(indent + 2));
        let rule = Span::styled(format!("{:indent$}│ ", ""), FAINT);
        let left_out = rows.len().saturating_sub(most);
        for row in rows.into_iter().take(most) {
            self.push(vec![rule.clone(), Span::styled(row, style)]);
        }
        match left_out {
            0 => self.cut_short(indent, excerpt.cut),
            _ => self.push(vec![rule, Span::styled(format!("… {left_out} more"), FAINT)]),
        }
    }

    /// A row that leads to what did not fit.
    pub fn more(&mut self, indent: usize, what: &str, place: Place) {
        self.prose(indent, &format!("… {what}"), ACCENT);
        self.link(Link::Open(place));
    }

    pub fn left_out(&mut self, indent: usize, count: usize) {
        if count > 0 {
            self.prose(indent, &format!("… and {count} more"), FAINT);
        }
    }

    pub fn cut_short(&mut self, indent: usize, is_cut: bool) {
        if is_cut {
            self.prose(indent, "… cut short", FAINT);
        }
    }
}
