//! What can go wrong, said with the cause and the fix.

use std::io;

use jiff::Timestamp;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("`gh` is not on the PATH; install GitHub's CLI from https://cli.github.com")]
    Missing,
    #[error("cannot run `gh`: {0}")]
    Run(io::Error),
    #[error(
        "`gh` is not logged in, or its token has expired; run `gh auth login`, or set GH_TOKEN"
    )]
    NotLoggedIn,
    #[error(
        "`gh` finds no GitHub remote here; add one with `git remote add`, log in to its host with `gh auth login`, or set GH_REPO"
    )]
    NoRemote,
    #[error(
        "{name} is not on {host}, or this account cannot see it; check the remote and `gh auth status`"
    )]
    NoRepository { host: String, name: String },
    #[error("GitHub's rate limit is used up; try again {}", when(*.until))]
    RateLimited { until: Option<Timestamp> },
    #[error("GitHub is out of reach ({0}); check the connection and try again")]
    Unreachable(String),
    #[error("GitHub refused to {action} (HTTP {status}: {message}); {}", remedy(*.status))]
    Refused { action: &'static str, status: u16, message: String },
    #[error("`gh` failed: {0}")]
    Failed(String),
    #[error("cannot {action}, since GitHub's answer has an unknown form: {cause}")]
    Unreadable { action: &'static str, cause: String },
    #[error("`{0}` does not name an issue; write its number, as in 12, #12 or GH-12")]
    NotAnIssue(String),
    #[error("{id} is not an issue in {repository}; {hint}")]
    UnknownIssue { id: String, repository: String, hint: &'static str },
    #[error("GitHub has no branch {head} to merge into {repository}; push it, then try again")]
    NoBranch { head: String, repository: String },
    #[error("one pull request has no room to close {0} issues; divide the work")]
    TooManyIssues(usize),
}

impl Error {
    /// Whether the same call may succeed later with nothing mended.
    pub fn is_transient(&self) -> bool {
        matches!(self, Error::RateLimited { .. } | Error::Unreachable(_))
    }
}

fn when(until: Option<Timestamp>) -> String {
    until.map_or("in a few minutes".to_owned(), |time| format!("after {time}"))
}

fn remedy(status: u16) -> &'static str {
    match status {
        422 => "mend that and try again",
        _ => "check this account's access with `gh auth status`",
    }
}
