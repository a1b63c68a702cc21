//! Specs, team state files and progress logs, in the formats of hyperloop 1.x and 3.x.
//!
//! [`Spec::read`] joins a spec with what an earlier run left beside it. Given a [`Record`] of the
//! present run, the spec renders both files again. Nothing here writes.

mod document;
mod earlier;
mod edges;
mod identity;
mod name;
mod progress;
mod record;
mod spec;
mod state_file;
mod verification;

use crate::loops::markdown;
use crate::loops::pattern;

pub use record::{GateRecord, Record, ReviewRecord, Standing, TaskRecord};
pub use spec::{Spec, SpecTask, unfinished_specs};
pub use verification::verification_command;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Feat,
    Doc,
    Gate,
}

impl Kind {
    /// Of a task's type or id. Steps and remediation tasks are FEATs.
    fn of(name: &str) -> Kind {
        match name.trim().split('-').next().unwrap_or_default().to_uppercase().as_str() {
            "DOC" => Kind::Doc,
            "GATE" => Kind::Gate,
            _ => Kind::Feat,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Kind::Feat => "FEAT",
            Kind::Doc => "DOC",
            Kind::Gate => "GATE",
        }
    }

    /// The agent to which the old generation gives such a task.
    fn role_hint(self, title: &str) -> &'static str {
        let scaffolds =
            pattern!(r"(?i)\b(scaffold\w*|(stub|api|interface|abc)s?|dataclass(es)?)\b");
        match self {
            Kind::Feat if scaffolds.is_match(title) => "hyperteam-py-api-scaffolder",
            Kind::Feat => "hyperteam-worker",
            Kind::Doc => "hyperteam-techwriter",
            Kind::Gate => "hyperteam-reviewer",
        }
    }
}

/// `text` with one space for each run of spaces, line breaks and control characters.
fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// What is left of `text` when spacing and letter case do not count.
fn key(text: &str) -> String {
    one_line(text).to_lowercase()
}
