//! Issues, pull requests and required checks through the user's `gh`, for Lanework.
//!
//! The caller supplies a [`Gh`] that runs the program, so no token ever passes through here. Text
//! is distrusted both ways: an issue is taken only on the word of someone with write access, and
//! what agents wrote can do nothing in a pull request but be read. Every call blocks.

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod api;
mod error;
mod gh;
mod issues;
mod lint;
mod pull_request;
mod reference;
mod remote;
mod repository;

pub use error::{Error, Result};
pub use gh::{Gh, Output};
pub use issues::{Issue, Selection, Wanted};
pub use lint::lint_loopmd;
pub use pull_request::{Proposal, Proposed};
pub use reference::issue_id;
pub use repository::Repository;
