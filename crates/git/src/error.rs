use std::io;
use std::path::{Path, PathBuf};

/// Why a call failed. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("the checkpoint store {} is damaged: {problem}", store.display())]
    Damaged { store: PathBuf, problem: String },
    #[error("{name:?} is not a valid reference; it needs a full name such as refs/heads/main")]
    InvalidReference { name: String },
    #[error("{text:?} is not a commit id of 40 hexadecimal digits")]
    InvalidCommitId { text: String },
    #[error("{} has directories more than {limit} deep; remove or ignore them", path.display())]
    TooDeep { path: PathBuf, limit: usize },
    #[error(
        "{} is in the way of a file to restore and holds a git repository, which a checkpoint \
         cannot save; move it away and try again",
        path.display()
    )]
    RepositoryInTheWay { path: PathBuf },
    #[error("{} is not a finished private copy; fill it again", path.display())]
    NotACopy { path: PathBuf },
    #[error(
        "{} cannot be a private copy, as it holds {}; choose another folder",
        path.display(),
        holds.display()
    )]
    CopyWouldErase { path: PathBuf, holds: PathBuf },
    #[error("revision {revision:?} needs a git repository at {}: {reason}", path.display())]
    NoRepository { revision: String, path: PathBuf, reason: String },
    #[error("the repository at {} has no commit {revision:?}; see `git log --all`", path.display())]
    UnknownRevision { revision: String, path: PathBuf },
    #[error("cannot read the repository at {}: {problem}", path.display())]
    Repository { path: PathBuf, problem: String },
    #[error("the files are more than a snapshot may store")]
    TooMuch,
}

impl Error {
    pub(crate) fn io(
        action: &'static str,
        path: impl AsRef<Path>,
        cause: impl Into<io::Error>,
    ) -> Error {
        Error::Io { action, path: path.as_ref().to_owned(), cause: cause.into() }
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
