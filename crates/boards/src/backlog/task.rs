//! One task file, read.

use std::path::{Path, PathBuf};

use super::body::{self, Body, Kind};
use super::config::Config;
use super::fields::{Field, Fields};
use super::id;
use super::lines::{self, Line};
use crate::error::Fault;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    /// In upper case, with the padding that it was written with.
    pub id: String,
    pub title: String,
    pub status: String,
    /// Absolute.
    pub path: PathBuf,
    /// In the board's last status, or in `completed/`.
    pub is_done: bool,
    pub labels: Vec<String>,
    /// As written. Compare them by [`Board::key`](super::Board::key).
    pub dependencies: Vec<String>,
    pub criteria: Vec<String>,
    /// In lower case.
    pub priority: Option<String>,
    /// The `type` field.
    pub kind: Option<String>,
    pub milestone: Option<String>,
    /// From the milestone's own file.
    pub milestone_title: Option<String>,
    pub ordinal: Option<f64>,
    /// The `references`, `documentation` and `modified_files` fields.
    pub references: Vec<String>,
    /// All that is below the front matter, as written.
    pub body: String,
}

impl Task {
    pub fn has_label(&self, label: &str) -> bool {
        self.labels.iter().any(|own| lanework_types::lookalike::same_name(own, label))
    }

    /// Markdown for an agent: all that the task's body says, under any heading, and its references.
    pub fn brief(&self) -> String {
        let lines = lines::split(&self.body);
        let body = Body::new(&lines, 0);
        let comments: Vec<_> = body.of(Kind::Comments).map(|s| s.content.clone()).collect();
        let mut brief = String::new();
        for (at, line) in lines.iter().enumerate().filter(|(_, l)| !body::is_marker(l.text)) {
            // As Markdown, the rule between a comment's author and its text would make a heading.
            let is_rule = line.text.trim_end() == "---" && comments.iter().any(|c| c.contains(&at));
            if !is_rule {
                brief += line.text;
            }
            brief.push('\n');
        }
        brief.truncate(brief.trim_end().len());
        if !self.references.is_empty() {
            brief += "\n\n## References\n";
            brief.extend(self.references.iter().map(|reference| format!("\n- {reference}")));
        }
        brief.trim_start().to_owned()
    }
}

/// A task file's text, divided.
pub struct Document<'a> {
    pub text: &'a str,
    pub lines: Vec<Line<'a>>,
    pub fields: Fields<'a>,
    /// The index of the `---` that ends the front matter.
    pub fence: usize,
}

impl<'a> Document<'a> {
    pub fn new(text: &'a str) -> Result<Document<'a>, Fault> {
        let lines = lines::split(text);
        let opening = lines.iter().position(|line| !line.is_blank());
        let Some(opening) = opening.filter(|&at| lines[at].text.trim() == "---") else {
            if text.trim_start_matches('\u{feff}').starts_with("---\r") {
                return Err(Fault::new(
                    1,
                    "the lines end in a lone CR; save the file with LF or CRLF",
                ));
            }
            let fix = "put `id`, `title` and `status` between two `---` lines at the top";
            return Err(Fault::new(1, format!("there is no front matter; {fix}")));
        };
        let fence = (opening + 1..lines.len()).find(|&at| lines[at].text.trim_end() == "---");
        let fence = fence.ok_or_else(|| {
            Fault::new(opening + 1, "the front matter never ends; close it with a `---` line")
        })?;
        let fields = Fields::new(text, &lines[opening + 1..fence]);
        if let Some(line) = fields.stray {
            let text = match lines[line - 1].text.starts_with("<<<<<<<") {
                true => "the front matter has a merge conflict; resolve it",
                false => "this line of the front matter is not `key: value`; mend or remove it",
            };
            return Err(Fault::new(line, text));
        }
        Ok(Document { text, lines, fields, fence })
    }

    pub fn body(&self) -> Body<'_> {
        Body::new(&self.lines, self.fence + 1)
    }

    pub fn text_of(&self, key: &str) -> Result<String, Fault> {
        self.fields.get(key, Field::text)
    }

    pub fn title(&self) -> Result<String, Fault> {
        self.fields.get("title", |field| Ok(field.title()))
    }

    pub fn task(&self, body: &Body, path: &Path, config: &Config) -> Result<Task, Fault> {
        let optional = |key| {
            let text = self.fields.get(key, |field| Ok(field.loose_text()))?;
            Ok(Some(text).filter(|text| !text.is_empty()))
        };
        let id = self.text_of("id")?;
        if id.is_empty() || id.contains(|c: char| c.is_whitespace() || c.is_control()) {
            let line = self.fields.named("id").next().map_or(1, |field| field.line);
            let example = id::display("1", &config.prefix);
            return Err(Fault::new(
                line,
                format!("there is no valid `id`; give one like {example}"),
            ));
        }
        let status = self.text_of("status")?;
        let references = ["references", "documentation", "modified_files"]
            .into_iter()
            .flat_map(|key| self.fields.named(key))
            .flat_map(|field| field.list().unwrap_or_else(|_| vec![field.loose_text()]));
        Ok(Task {
            id: id::display(&id, &config.prefix),
            title: self.title()?,
            is_done: config.is_terminal(&status),
            status,
            path: path.to_owned(),
            labels: self.fields.get("labels", Field::list)?,
            dependencies: self.fields.get("dependencies", Field::list)?,
            criteria: body.criteria().map(|item| item.text.to_owned()).collect(),
            priority: optional("priority")?.map(|priority| priority.to_lowercase()),
            kind: optional("type")?,
            milestone: optional("milestone")?,
            milestone_title: None,
            ordinal: optional("ordinal")?
                .and_then(|n| n.parse().ok())
                .filter(|n: &f64| n.is_finite()),
            references: references.collect(),
            body: self.text[self.lines[self.fence].end()..].trim_start_matches(['\r', '\n']).into(),
        })
    }
}
