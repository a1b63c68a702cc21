//! Marking a task done, changing no byte that need not change.

use std::path::{Path, PathBuf};

use super::Board;
use super::body::{self, Body, Kind};
use super::fields;
use super::lines::{self, Line, Splice};
use super::task::Document;
use crate::error::{Error, Fault, Result};
use crate::files;

impl Board {
    /// `content` with the terminal status, every acceptance criterion ticked, `summary` added to the
    /// Final Summary and, if any of that is news, `updated_date` set to `now` (UTC, `YYYY-MM-DD HH:MM`).
    /// `path` is only for messages.
    pub fn finished(
        &self,
        path: &Path,
        content: &[u8],
        summary: &str,
        now: &str,
    ) -> Result<Vec<u8>> {
        let edited = files::utf8(content).and_then(|text| self.finished_text(text, summary, now));
        edited.map(String::into_bytes).map_err(|fault| fault.in_file(path))
    }

    /// Applies [`Board::finished`] to the task's file, under its edit lock. `path` is where that file
    /// was last seen.
    pub fn finish(&self, id: &str, path: &Path, summary: &str, now: &str) -> Result<()> {
        let _lock = self.lock(id)?;
        let path = self.locate(id, path)?;
        let content = files::read(&path).map_err(Error::io("read", &path))?;
        let edited = self.finished(&path, &content, summary, now)?;
        if edited == content {
            return Ok(());
        }
        files::replace(&path, &edited).map_err(Error::io("write", &path))
    }

    fn locate(&self, id: &str, last_seen: &Path) -> Result<PathBuf> {
        let key = self.key(id);
        if self.read_task(last_seen).is_ok_and(|(task, _)| self.key(&task.id) == key) {
            return Ok(last_seen.to_owned());
        }
        let listing = self.load()?;
        let mut found = listing.tasks.iter().filter(|task| self.key(&task.id) == key);
        match (found.next(), found.next()) {
            (None, _) => Err(self.unknown_task(id, &listing)),
            (Some(task), None) => Ok(task.path.clone()),
            (Some(task), Some(twin)) => {
                let text =
                    format!("{} also has the id {id}; give each its own", twin.path.display());
                Err(Fault::new(1, text).in_file(&task.path))
            }
        }
    }

    fn finished_text(
        &self,
        text: &str,
        summary: &str,
        now: &str,
    ) -> std::result::Result<String, Fault> {
        let document = Document::new(text)?;
        let mut splices = Vec::new();
        if !self.config.is_terminal(&document.text_of("status")?) {
            splices.extend(set(
                &document,
                "status",
                &self.config.terminal_status,
                &["title", "id"],
            ));
        }
        let body = document.body();
        let boxes = body.criteria().filter_map(|item| item.empty_box);
        splices.extend(boxes.map(|at| Splice { range: at..at + 1, text: "x".into() }));
        splices.extend(add_summary(&document.lines, &body, summary));
        if !splices.is_empty() {
            splices.extend(set(&document, "updated_date", now, &["created_date"]));
        }
        Ok(lines::apply(text, splices))
    }
}

/// A missing key goes below the first of `below` that is there, or else last.
fn set(document: &Document, key: &str, value: &str, below: &[&str]) -> Vec<Splice> {
    let splices: Vec<Splice> = document.fields.named(key).map(|field| field.set(value)).collect();
    if !splices.is_empty() {
        return splices;
    }
    let above = below.iter().find_map(|key| document.fields.named(key).next());
    let at = above.map_or(document.fence, |field| field.last_line) - 1;
    let line = format!("{}{key}: {}", " ".repeat(document.fields.indent()), fields::scalar(value));
    vec![Splice::below(&document.lines, at, &line)]
}

fn add_summary(lines: &[Line], body: &Body, summary: &str) -> Option<Splice> {
    let section = body.of(Kind::Summary).next();
    let summary = body::quoted(summary, section.is_none_or(|section| section.is_marked));
    if summary.is_empty() {
        return None;
    }
    let last_written = |end: usize| lines[..end].iter().rposition(|line| !line.is_blank());
    let Some(section) = section else {
        let text = format!("\n{}", Kind::Summary.section(&summary));
        return Some(Splice::below(lines, last_written(lines.len())?, &text));
    };
    let wanted: Vec<&str> = summary.lines().map(str::trim).collect();
    let says_it =
        |lines: &[Line]| lines.iter().map(|line| line.text.trim()).eq(wanted.iter().copied());
    if lines[section.content.clone()].windows(wanted.len()).any(says_it) {
        return None;
    }
    let at = last_written(section.content.end)?;
    let gap = if section.is_marked && at < section.content.start { "" } else { "\n" };
    Some(Splice::below(lines, at, &format!("{gap}{summary}")))
}
