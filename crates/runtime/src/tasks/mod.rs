//! What a `tasks` step needs from the user's files, and what it leaves for them.

mod citation;
mod closeout;
mod gc;
mod github;
mod list;
mod pool;
mod preview;
mod refs;
mod source;
mod spec;
mod status;
mod team_files;
mod terms;

pub(crate) use citation::Cited;
pub use closeout::exclude_codex;
pub(crate) use closeout::{release_closeout, reserve_closeout, write_closeout};
pub use gc::{Garbage, Kept, Sweep, collect_garbage};
pub use github::lint_online;
pub(crate) use pool::Pool;
pub(crate) use preview::look_ahead;
pub use preview::{Preview, PreviewedShift, PreviewedTask, preview};
pub(crate) use refs::Refs;
pub(crate) use source::{Known, Source};
pub(crate) use spec::SpecRequest;
pub use status::{TaskState, TaskStatus};
pub(crate) use team_files::{changes_team_files, write_team_files};
pub(crate) use terms::{AIM, Asked, evaluate, keep_target, loop_file_has_changed};

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::OnceLock;

use lanework_boards::Board;
use lanework_github::Repository;
use lanework_lanes::{Repo, Tip};

use crate::{Error, files};

/// Never makes `repository` itself: a folder in its place would keep it from being moved back.
fn write_in(repository: &Path, file: impl AsRef<Path>, text: &str) -> Result<(), Error> {
    if !repository.is_dir() {
        let problem = format!("the repository {} is gone", repository.display());
        return Err(Error::refused(
            problem,
            "move it back, then resume; all finished work is kept",
        ));
    }
    let path = repository.join(file);
    path.parent().map_or(Ok(()), files::create_dir)?;
    files::write_atomically(&path, text.as_bytes())
}

/// The user's repository, and its board if it has one.
pub(crate) struct Project {
    pub(crate) repo: Repo,
    pub(crate) board: Option<Board>,
    env: BTreeMap<OsString, OsString>,
    github: OnceLock<Repository>,
}

impl Project {
    pub(crate) fn open(cwd: &Path, env: &BTreeMap<OsString, OsString>) -> Result<Project, Error> {
        let repo = Repo::open(cwd, env)?;
        let board = Board::find(cwd, Some(repo.common_dir()))?;
        Ok(Project { board, ..Project::without_board(repo, env) })
    }

    pub(crate) fn without_board(repo: Repo, env: &BTreeMap<OsString, OsString>) -> Project {
        Project { repo, board: None, env: env.clone(), github: OnceLock::new() }
    }

    pub(crate) fn board(&self) -> Result<&Board, Error> {
        self.board.as_ref().ok_or_else(|| {
            let fix = match Board::misnamed_in(self.repo.top()) {
                Some(problem) => problem.to_string(),
                None => "make one with `backlog init`, or see one in `lanework init board`".into(),
            };
            Error::refused(format!("{} has no Backlog.md board", self.repo.top().display()), fix)
        })
    }

    /// The tip of `target`, or else of what it would be made from, and whether it is the latter.
    pub(crate) fn starting_point(&self, target: &str) -> Result<(Tip, bool), Error> {
        let is_new = self.repo.tip(target)?.is_none();
        let tip = self.known_tip(target)?.or_else(|| self.repo.resolve("HEAD").ok());
        let tip = tip.ok_or_else(|| {
            Error::refused(
                "the repository has no commit for lanes to start from",
                "make a first one",
            )
        })?;
        Ok((tip, is_new))
    }

    /// The tip of a branch that is here, or that has been fetched from `origin`.
    pub(crate) fn known_tip(&self, branch: &str) -> Result<Option<Tip>, Error> {
        let fetched = || self.repo.resolve(&format!("refs/remotes/origin/{branch}")).ok();
        Ok(self.repo.tip(branch)?.or_else(fetched))
    }

    /// `path` as git names it, if it is in the repository.
    pub(crate) fn inside(&self, path: &Path) -> Option<String> {
        Some(path.strip_prefix(self.repo.top()).ok()?.to_str()?.to_owned())
    }
}
