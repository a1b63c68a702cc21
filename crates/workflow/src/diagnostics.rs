//! The problems found in a workflow, as its author sees them.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use serde::Serialize;

use crate::limits::MAX_DIAGNOSTICS_SHOWN;
use crate::wording::counted;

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
            blocks.push(format!("… and {}", counted(hidden, "more problem")));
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
        // The snippet's own header would count columns from the start of the excerpt.
        let mut origin = Origin::path(&self.file);
        if let Some((line, column)) = self.line.zip(self.column) {
            origin = origin.line(line).char_column(column);
        }
        let mut group = level.primary_title(&self.message).element(origin);
        if let Some((excerpt, line)) = self.excerpt.as_ref().zip(self.line) {
            let mark = AnnotationKind::Primary.span(excerpt.marked.clone());
            group = group.element(Snippet::source(&excerpt.text).line_start(line).annotation(mark));
        }
        if let Some(place) = &self.place {
            group = group.element(Level::NOTE.with_name("in").message(place));
        }
        renderer.render(&[group.element(Level::HELP.with_name("fix").message(&self.fix))])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Diagnostics {}
