use std::io;
use std::path::{Path, PathBuf};

use lanework_agents::NotReady;
use lanework_workflow::Diagnostics;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{0}")]
    Invalid(Diagnostics),
    /// What was asked for cannot be done as things stand.
    #[error("{problem}")]
    Refused { problem: String, fix: String },
    /// Asking again with [`Placement::confirmed`](crate::Placement::confirmed) set goes ahead.
    #[error("{concern}")]
    NeedsConsent { concern: String },
    /// A new run with tasks was asked for with [`Placement::previews`](crate::Placement::previews).
    #[error("the run waits for a go-ahead")]
    NeedsGoAhead(Box<crate::Preview>),
    /// Asked for with [`OnStale::Ask`](crate::OnStale::Ask) or a preview.
    #[error("some finished steps are stale")]
    NeedsChoice(Box<crate::Stale>),
    #[error("cannot {doing} {}: {cause}", path.display())]
    Io { doing: &'static str, path: PathBuf, cause: io::Error },
    #[error("cannot {doing} the journal {}: {cause}", path.display())]
    Journal { doing: &'static str, path: PathBuf, cause: rusqlite::Error },
    #[error("the journal {} is damaged: {detail}", path.display())]
    Damaged { path: PathBuf, detail: String },
    #[error(transparent)]
    Git(#[from] lanework_git::Error),
    #[error(transparent)]
    Lanes(#[from] lanework_lanes::Error),
    #[error(transparent)]
    Board(#[from] lanework_boards::Error),
    #[error(transparent)]
    GitHub(#[from] lanework_github::Error),
    #[error(transparent)]
    Process(#[from] lanework_process::Error),
    #[error("the engine made a move that it cannot follow: {0}")]
    Engine(#[from] lanework_engine::Inconsistent),
}

impl Error {
    pub fn refused(problem: impl Into<String>, fix: impl Into<String>) -> Error {
        Error::Refused { problem: problem.into(), fix: fix.into() }
    }

    /// For `map_err`: names what was being done, and to which file.
    pub fn io(doing: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::Io { doing, path: path.to_owned(), cause }
    }

    /// The message and the fix, in one sentence.
    pub fn in_full(&self) -> String {
        self.fix().map_or_else(|| self.to_string(), |fix| format!("{self}; {fix}"))
    }

    /// What the user can do about it, where the message does not say.
    pub fn fix(&self) -> Option<&str> {
        const MAKE_ROOM: &str = "free some disk space, then resume; all finished work is kept";
        const MAKE_WRITABLE: &str = "make its folder writable and try again; if that is the state folder, \
                                     LANEWORK_HOME can name another for new runs";
        match self {
            Error::Refused { fix, .. } => Some(fix),
            Error::NeedsConsent { .. } => Some("pass --yes to go ahead"),
            Error::Io { doing: "create" | "write" | "open" | "lock", cause, .. }
                if cause.kind() == io::ErrorKind::PermissionDenied =>
            {
                Some(MAKE_WRITABLE)
            }
            Error::Io { cause, .. }
            | Error::Git(lanework_git::Error::Io { cause, .. })
            | Error::Lanes(lanework_lanes::Error::Io { cause, .. }) => match cause.kind() {
                io::ErrorKind::StorageFull => Some(MAKE_ROOM),
                io::ErrorKind::ReadOnlyFilesystem => Some(MAKE_WRITABLE),
                _ => None,
            },
            Error::Journal { doing: "write", .. } => Some(MAKE_ROOM),
            Error::Damaged { .. } => Some(
                "nothing was changed: the workspace and checkpoints are intact, and `lanework logs` shows the run up \
                 to the damage. Put back a copy of the journal, or begin again with --start-new",
            ),
            _ => None,
        }
    }
}

impl From<NotReady> for Error {
    fn from(NotReady { problem, fix }: NotReady) -> Error {
        Error::Refused { problem, fix }
    }
}
