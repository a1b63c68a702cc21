//! A board's configuration file, which is only ever read.

use std::path::Path;

use lanework_types::lookalike::{are_alike, letters};

use super::fields::{Field, Fields};
use super::lines;
use crate::error::{Fault, Result};
use crate::files;

const TO_DO: &str = "To Do";

#[derive(Clone, Debug)]
pub struct Config {
    pub project_name: String,
    pub directory: String,
    /// In lower case.
    pub prefix: String,
    pub padding: usize,
    pub default_status: String,
    /// The first status, on a board that names no default and has no "To Do".
    implied_default: Option<String>,
    pub terminal_status: String,
    /// Highest first, in lower case.
    pub priorities: Vec<String>,
    pub definition_of_done: Vec<String>,
}

impl Config {
    pub fn read(path: &Path) -> Result<Config> {
        Config::parse(&files::read_text(path)?).map_err(|fault| fault.in_file(path))
    }

    fn parse(text: &str) -> std::result::Result<Config, Fault> {
        let fields = Fields::new(text, &lines::split(text));
        // The CLI reads line by line, so the last of a repeated key wins and broken quoting is no fault.
        let scalar =
            |key| fields.named(key).last().map(Field::loose_text).filter(|v| !v.is_empty());
        let list = |key| fields.named(key).last().map_or(Ok(Vec::new()), Field::list);

        let statuses = list("statuses")?;
        let default_status = scalar("default_status");
        let has_default =
            default_status.is_some() || statuses.iter().any(|status| same_status(status, TO_DO));
        let mut priorities = list("priorities")?;
        if priorities.is_empty() {
            priorities = ["high", "medium", "low"].map(String::from).into();
        }
        Ok(Config {
            project_name: scalar("project_name").unwrap_or_default(),
            directory: scalar("backlog_directory").unwrap_or_default(),
            prefix: scalar("task_prefix").map_or("task".into(), |prefix| prefix.to_lowercase()),
            padding: scalar("zero_padded_ids")
                .and_then(|n| n.parse::<u8>().ok())
                .map_or(0, usize::from),
            default_status: default_status.unwrap_or(TO_DO.into()),
            implied_default: statuses.first().filter(|_| !has_default).cloned(),
            terminal_status: statuses.last().cloned().unwrap_or("Done".into()),
            priorities: priorities.iter().map(|priority| priority.to_lowercase()).collect(),
            definition_of_done: list("definition_of_done")?,
        })
    }

    pub fn is_default(&self, status: &str) -> bool {
        same_status(status, &self.default_status)
            || self.implied_default.as_ref().is_some_and(|first| same_status(status, first))
    }

    pub fn is_terminal(&self, status: &str) -> bool {
        same_status(status, &self.terminal_status)
    }

    /// The default or the terminal status, if `status` looks like it but is neither.
    pub fn mistaken_for(&self, status: &str) -> Option<&String> {
        if self.is_default(status) || self.is_terminal(status) {
            return None;
        }
        let named = [&self.default_status, &self.terminal_status];
        named.into_iter().chain(&self.implied_default).find(|known| are_alike(status, known))
    }
}

/// Case, spaces and the form of an accent do not count.
pub fn same_status(a: &str, b: &str) -> bool {
    let counts = |c: &char| !c.is_whitespace();
    letters(a).filter(counts).eq(letters(b).filter(counts))
}
