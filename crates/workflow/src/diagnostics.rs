//! The problems found in a workflow, as its author sees them.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use lanework_types::text::plural;
use serde::Serialize;

use crate::limits::MAX_DIAGNOSTICS_SHOWN;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

/// One problem. Every string in it is a single line that is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    /// The path as the user gave it, or the name of a flag or an environment variable.
    pub file: String,
    /// From 1. `None` when there is no text to point into.
    pub line: Option<usize>,
    /// From 1, in characters.
    pub column: Option<usize>,
    /// The step that it concerns, such as `Loop 2 (blind-reviews) > Codon 2 (update)`.
    pub place: Option<String>,
    pub message: String,
    pub fix: String,
    #[serde(skip)]
    pub(crate) excerpt: Option<Excerpt>,
}

/// A short stretch of the offending line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Excerpt {
    pub(crate) text: String,
    pub(crate) marked: Range<usize>,
}

/// Problems in file order. Serializes as an array.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Diagnostics {
    pub(crate) kept: Vec<Diagnostic>,
    #[serde(skip)]
    pub(crate) errors: usize,
    #[serde(skip)]
    pub(crate) warnings: usize,
}

impl Diagnostics {
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.kept.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    pub fn warning_count(&self) -> usize {
        self.warnings
    }

    /// Each problem under its line of source, with blank lines between and no final newline.
    pub fn render(&self, color: bool) -> String {
        let renderer = if color { Renderer::styled() } else { Renderer::plain() };
        let mut room_for_warnings = MAX_DIAGNOSTICS_SHOWN.saturating_sub(self.errors);
        let has_room = |diagnostic: &&Diagnostic| {
            diagnostic.severity == Severity::Error
                || room_for_warnings.checked_sub(1).map(|left| room_for_warnings = left).is_some()
        };
        let shown = self.iter().filter(has_room).take(MAX_DIAGNOSTICS_SHOWN);
        let mut blocks: Vec<String> = shown.map(|each| each.render(&renderer)).collect();
        let hidden = (self.errors + self.warnings).saturating_sub(blocks.len());
        if hidden > 0 {
            blocks.push(format!("… and {}", plural(hidden, "more problem")));
        }
        blocks.join("\n\n")
    }
}

impl Diagnostic {
    fn render(&self, renderer: &Renderer) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let title = level.primary_title(&self.message);
        let place = self.place.as_ref().map(|place| Level::NOTE.with_name("in").message(place));
        let notes = place.into_iter().chain([Level::HELP.with_name("fix").message(&self.fix)]);
        let (Some(excerpt), Some(line), Some(column)) = (&self.excerpt, self.line, self.column)
        else {
            return renderer.render(&[title.element(Origin::path(&self.file)).elements(notes)]);
        };
        let mark = AnnotationKind::Primary.span(excerpt.marked.clone());
        let snippet = Snippet::source(&excerpt.text).path(&self.file).line_start(line);
        let text = renderer.render(&[title.element(snippet.annotation(mark)).elements(notes)]);

        // The renderer counts the column from the start of the excerpt, not of the line.
        let position = |column| format!("{}:{line}:{column}", self.file);
        let counted = excerpt.text[..excerpt.marked.start].chars().count() + 1;
        let (title, rest) = text.split_once('\n').unwrap_or((&text, ""));
        format!("{title}\n{}", rest.replacen(&position(counted), &position(column), 1))
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostics {}
