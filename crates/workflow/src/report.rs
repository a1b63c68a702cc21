//! Collects problems from every file of one load and puts them in order.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::Range;

use lanework_types::text::{head, tail};

use crate::diagnostics::{Diagnostic, Diagnostics, Excerpt, Severity};
use crate::document::strings;
use crate::limits::MAX_DIAGNOSTICS_KEPT;
use crate::wording::flat;

const CHARS_BEFORE_MARK: usize = 40;
const CHARS_FROM_MARK: usize = 70;
/// Finding a place in a string takes time in proportion to how far in it is.
const MAX_BYTES_INTO_STRING: usize = 128 << 10;

/// Where something was written: a span of a file, or a flag or variable, and the step around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    source: usize,
    start: usize,
    end: usize,
    place: Option<usize>,
}

impl Site {
    pub(crate) fn at(self, span: &Range<usize>) -> Site {
        Site { start: span.start, end: span.end, ..self }
    }

    /// The same span, as a part of the step that `other` is in.
    pub(crate) fn for_step_of(self, other: Site) -> Site {
        Site { place: other.place, ..self }
    }
}

#[derive(Default)]
pub(crate) struct Report(RefCell<Collected>);

#[derive(Default)]
struct Collected {
    sources: Vec<Source>,
    places: Vec<String>,
    problems: Vec<Problem>,
    seen: HashSet<(Site, String)>,
    errors: usize,
    warnings: usize,
}

struct Source {
    name: String,
    text: Option<String>,
}

struct Problem {
    severity: Severity,
    site: Site,
    message: String,
    fix: String,
}

impl Report {
    /// The start of a file. Problems are listed by file in the order of these calls.
    pub(crate) fn file(&self, name: &str, text: &str) -> Site {
        self.source(name, Some(text.to_owned()))
    }

    /// A flag, a variable, or a file that has no text to show.
    pub(crate) fn named(&self, name: &str) -> Site {
        self.source(name, None)
    }

    fn source(&self, name: &str, text: Option<String>) -> Site {
        let sources = &mut self.0.borrow_mut().sources;
        sources.push(Source { name: flat(name), text });
        Site { source: sources.len() - 1, start: 0, end: 0, place: None }
    }

    /// `site`, as a part of the step called `label` inside the step that it was in.
    pub(crate) fn enter(&self, site: Site, label: &str) -> Site {
        let places = &mut self.0.borrow_mut().places;
        let outer = site.place.map(|outer| format!("{} > ", places[outer])).unwrap_or_default();
        places.push(outer + &flat(label));
        Site { place: Some(places.len() - 1), ..site }
    }

    /// Gives `read` the text at `site`.
    pub(crate) fn written<T>(&self, site: Site, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        read(self.0.borrow().sources.get(site.source)?.text.as_ref()?.get(site.start..site.end)?)
    }

    /// The place of `part` of the string `value` that is at `site`, or failing that, `site`.
    pub(crate) fn within(&self, site: Site, value: &str, part: &Range<usize>) -> Site {
        if part.end > MAX_BYTES_INTO_STRING
            || self.0.borrow().problems.len() >= MAX_DIAGNOSTICS_KEPT
        {
            return site;
        }
        let found = self.written(site, |written| strings::find(written, value, part));
        found.map_or(site, |span| site.at(&(site.start + span.start..site.start + span.end)))
    }

    pub(crate) fn error(&self, site: Site, message: impl AsRef<str>, fix: impl AsRef<str>) {
        self.add(Severity::Error, site, message.as_ref(), fix.as_ref());
    }

    pub(crate) fn warn(&self, site: Site, message: impl AsRef<str>, fix: impl AsRef<str>) {
        self.add(Severity::Warning, site, message.as_ref(), fix.as_ref());
    }

    pub(crate) fn add(&self, severity: Severity, site: Site, message: &str, fix: &str) {
        let all = &mut *self.0.borrow_mut();
        let count = match severity {
            Severity::Error => &mut all.errors,
            Severity::Warning => &mut all.warnings,
        };
        if *count < MAX_DIAGNOSTICS_KEPT {
            // A file that several steps share is checked for each, and reported for the first.
            if !all.seen.insert((Site { place: None, ..site }, message.to_owned())) {
                return;
            }
            all.problems.push(Problem { severity, site, message: flat(message), fix: flat(fix) });
        }
        *count += 1;
    }

    pub(crate) fn error_count(&self) -> usize {
        self.0.borrow().errors
    }

    /// Whether further errors would only be counted, so that costly checks can stop.
    pub(crate) fn is_full(&self) -> bool {
        self.error_count() >= MAX_DIAGNOSTICS_KEPT
    }

    /// Whether further problems of this `severity` would be kept.
    pub(crate) fn keeps(&self, severity: Severity) -> bool {
        match severity {
            Severity::Error => !self.is_full(),
            Severity::Warning => self.0.borrow().warnings < MAX_DIAGNOSTICS_KEPT,
        }
    }

    pub(crate) fn finish(self) -> Diagnostics {
        let Collected { sources, places, mut problems, errors, warnings, .. } = self.0.into_inner();
        problems.sort_by_key(|problem| (problem.site.source, problem.site.start));
        let mut kept = Vec::with_capacity(problems.len());
        for of_source in problems.chunk_by(|a, b| a.site.source == b.site.source) {
            let source = &sources[of_source[0].site.source];
            let mut cursor = source.text.as_deref().map(Cursor::new);
            kept.extend(of_source.iter().map(|Problem { severity, site, message, fix }| {
                let excerpt = cursor.as_mut().map(|cursor| cursor.excerpt(*site));
                Diagnostic {
                    severity: *severity,
                    file: source.name.clone(),
                    line: cursor.as_ref().map(|cursor| cursor.line),
                    column: cursor.as_ref().map(|cursor| cursor.column),
                    place: site.place.map(|place| places[place].clone()),
                    message: message.clone(),
                    fix: fix.clone(),
                    excerpt,
                }
            }));
        }
        Diagnostics { kept, errors, warnings }
    }
}

/// Only moves forward, so that locating every problem reads the text once.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
    column: usize,
}

impl Cursor<'_> {
    fn new(text: &str) -> Cursor<'_> {
        Cursor { text, offset: 0, line: 1, column: 1 }
    }

    fn excerpt(&mut self, site: Site) -> Excerpt {
        let start = self.text.floor_char_boundary(site.start);
        let passed = &self.text[self.offset..start];
        self.line += passed.matches('\n').count();
        self.column = match passed.rsplit_once('\n') {
            Some((_, last)) => last.chars().count() + 1,
            None => self.column + passed.chars().count(),
        };
        self.offset = start;

        let (before, after) = self.text.split_at(start);
        let shown_before = tail(before, CHARS_BEFORE_MARK.min(self.column - 1));
        let cut_before = if self.column - 1 > CHARS_BEFORE_MARK { "…" } else { "" };
        let shown = head(after, CHARS_FROM_MARK).split('\n').next().unwrap_or_default();
        let ends_line = after[shown.len()..].chars().next().is_none_or(|next| next == '\n');
        let (marked, rest) =
            shown.split_at(shown.floor_char_boundary(site.end.saturating_sub(start)));
        let (before, marked) = (cut_before.to_owned() + &flat(shown_before), flat(marked));
        let end = match (ends_line, shown.is_empty()) {
            (false, _) => "…",
            // Something to point at past the end of the line.
            (true, true) => " ",
            (true, false) => "",
        };
        Excerpt {
            text: format!("{before}{marked}{}{end}", flat(rest)),
            marked: before.len()..before.len() + marked.len(),
        }
    }
}
