//! What can go wrong, said with the place and the fix.

use std::path::{Path, PathBuf};
use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{}:{line}: {text}", path.display())]
    Invalid { path: PathBuf, line: usize, text: String },
    #[error("`{glob}` is not a valid glob: {reason}")]
    Glob { glob: String, reason: String },
    #[error(
        "{} is still locked; let the `backlog` command that holds it finish, or remove that folder",
        path.display()
    )]
    Locked { path: PathBuf },
    #[error("{id} is not on the board in {}; {hint}", board.display())]
    UnknownTask { id: String, board: PathBuf, hint: String },
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::Io { action, path: path.to_owned(), cause }
    }
}

/// Something wrong with a board that leaves the rest of it usable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub path: PathBuf,
    pub task: Option<String>,
    /// What is wrong, and the fix.
    pub text: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.text)
    }
}

/// A fault on a line of a text whose path the finder does not know.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub line: usize,
    pub text: String,
}

impl Fault {
    pub fn new(line: usize, text: impl Into<String>) -> Fault {
        Fault { line, text: text.into() }
    }

    pub fn in_file(self, path: &Path) -> Error {
        Error::Invalid { path: path.to_owned(), line: self.line, text: self.text }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.text)
    }
}
