//! What a `tasks` step needs from the user's files, and what it leaves for them.

mod closeout;
mod gc;
mod pool;
mod preview;
mod refs;
mod source;
mod status;
mod terms;

pub use closeout::exclude_codex;
pub(crate) use closeout::{release_closeout, reserve_closeout, write_closeout};
pub use gc::{Garbage, Kept, Sweep, collect_garbage};
pub(crate) use pool::Pool;
pub(crate) use preview::look_ahead;
pub use preview::{Preview, PreviewedShift, PreviewedTask, preview};
pub(crate) use refs::Refs;
pub(crate) use source::{Known, Source};
pub use status::{TaskState, TaskStatus};
pub(crate) use terms::{Asked, keep_target};

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use lanework_boards::Board;
use lanework_lanes::Repo;

use crate::Error;

/// The user's repository, and its board if it has one.
pub(crate) struct Project {
    pub(crate) repo: Repo,
    pub(crate) board: Option<Board>,
}

impl Project {
    pub(crate) fn open(cwd: &Path, env: &BTreeMap<OsString, OsString>) -> Result<Project, Error> {
        let repo = Repo::open(cwd, env)?;
        let board = Board::find(cwd, Some(repo.common_dir()))?;
        Ok(Project { repo, board })
    }

    pub(crate) fn board(&self) -> Result<&Board, Error> {
        self.board.as_ref().ok_or_else(|| {
            Error::refused(
                format!("{} has no Backlog.md board", self.repo.top().display()),
                "make one with `backlog init`, or see one in `lanework init board`",
            )
        })
    }

    /// `path` as git names it, if it is in the repository.
    pub(crate) fn inside(&self, path: &Path) -> Option<String> {
        Some(path.strip_prefix(self.repo.top()).ok()?.to_str()?.to_owned())
    }
}
