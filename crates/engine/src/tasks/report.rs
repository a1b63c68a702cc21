//! The results that a task's agents give, once they have met their schemas.

use serde::{Deserialize, Serialize};

/// A builder's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub status: Progress,
    pub summary: String,
    pub check: Option<String>,
    pub tests: Vec<String>,
    pub red_commit: Option<String>,
    pub subject: Option<String>,
    pub no_check_reason: Option<String>,
    pub question: Option<String>,
    pub replan: Option<String>,
    pub follow_ups: Option<Vec<FollowUp>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    Complete,
    Partial,
    Blocked,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FollowUp {
    pub title: String,
    pub description: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    verdict: String,
    pub summary: String,
    pub findings: Vec<Finding>,
    pub follow_ups: Option<Vec<FollowUp>>,
}

/// Stored in journals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub severity: String,
    pub file: Option<String>,
    pub line: Option<serde_json::Number>,
    pub title: String,
    pub scenario: String,
    pub quote: Option<String>,
    /// The candidate has no such file or line.
    pub missing: bool,
}

/// Agents often write empty text where they mean nothing.
fn said(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

impl Report {
    pub fn check(&self) -> Option<&str> {
        said(&self.check)
    }

    pub fn red_commit(&self) -> Option<&str> {
        said(&self.red_commit)
    }

    pub fn subject(&self) -> Option<&str> {
        said(&self.subject)
    }

    pub fn replan(&self) -> Option<&str> {
        said(&self.replan)
    }

    pub fn question(&self) -> &str {
        said(&self.question).or(self.replan()).unwrap_or(&self.summary)
    }

    /// Why there is no check, if there is none.
    pub fn unproven(&self) -> Option<&str> {
        self.check().is_none().then(|| said(&self.no_check_reason).unwrap_or(&self.summary))
    }
}

impl Review {
    pub fn passes(&self) -> bool {
        self.verdict == "PASS" && self.findings.iter().all(|finding| finding.severity == "minor")
    }
}

impl Finding {
    /// One line for a person.
    pub fn headline(&self) -> String {
        let line = self.line.as_ref().map(|line| format!(":{line}")).unwrap_or_default();
        let absent = if self.missing { ", which does not exist" } else { "" };
        let place = said(&self.file).map(|file| format!(" ({file}{line}{absent})"));
        let text = format!("[{}] {}{}", self.severity, self.title, place.unwrap_or_default());
        lanework_types::text::one_line(&text, 300)
    }
}
