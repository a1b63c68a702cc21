use std::io;
use std::path::{Path, PathBuf};

/// Why a call failed. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("`git {command}` failed in {}: {output}", path.display())]
    Git { command: String, path: PathBuf, output: String },
    #[error(
        "{} is not in a git checkout; go to one, or run `git init` and commit ({reason})",
        path.display()
    )]
    NoRepository { path: PathBuf, reason: String },
    #[error("{found} is too old; install git 2.38 or later")]
    OldGit { found: String },
    #[error("cannot use the repository at {}: {problem}; check it with `git fsck`", path.display())]
    Damaged { path: PathBuf, problem: String },
    #[error("{text:?} is not an object id; it needs 40 or 64 hexadecimal digits")]
    InvalidId { text: String },
    #[error("{name:?} is not a valid branch name; see `git help check-ref-format`")]
    InvalidBranch { name: String },
    #[error("{name:?} is not a valid ref under refs/lanework/ or refs/heads/lanework/")]
    InvalidPin { name: String },
    #[error("git cannot hold the path {path:?}; use one inside the repository and outside .git")]
    InvalidPath { path: String },
    #[error("the repository at {} has no commit {revision:?}; see `git log --all`", path.display())]
    UnknownRevision { revision: String, path: PathBuf },
    #[error("{name} is checked out in {}; switch to another branch there", path.display())]
    CheckedOut { name: String, path: PathBuf },
    #[error("{} is held; wait for the git command that holds it, or remove it if none does", path.display())]
    Locked { path: PathBuf },
    #[error("{} cannot be a lane, as it holds the repository; choose another folder", path.display())]
    LaneHoldsRepository { path: PathBuf },
    #[error("{} is not a finished lane; check it out again", path.display())]
    NotALane { path: PathBuf },
    #[error(
        "the new lane {} is not clean: {}; check the repository's filters, and look for names \
         that differ only in case",
        path.display(),
        paths.join(", ")
    )]
    UncleanLane { path: PathBuf, paths: Vec<String> },
    #[error("the submodule {} lacks commit {commit}; run `git fetch` in it", path.display())]
    SubmoduleBehind { path: PathBuf, commit: String },
    #[error(
        "git has no identity for {}; set one with `git config user.name` and `git config user.email`",
        path.display()
    )]
    NoIdentity { path: PathBuf },
    #[error(
        "cannot sign a commit in {} without a prompt; unlock the key in your agent, or set \
         commit.gpgsign to false: {output}",
        path.display()
    )]
    Signing { path: PathBuf, output: String },
    #[error("{to} does not descend from {from}, so {branch} cannot move there; compose it again")]
    NotADescendant { branch: String, from: String, to: String },
    #[error(
        "{branch} conflicts with its copy on {remote} in {}; run `git pull` and resolve that",
        paths.join(", ")
    )]
    Diverged { branch: String, remote: String, paths: Vec<String> },
    #[error(
        "{branch} tracks {upstream}, which has another name; run `git branch --unset-upstream \
         {branch}`, or set push.default to upstream if it should be pushed there"
    )]
    UpstreamDiffers { branch: String, upstream: String },
    #[error(
        "cannot {action} {remote}; make sure that `git push {remote}` works without a prompt: {output}"
    )]
    Remote { action: &'static str, remote: String, output: String },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Says where an I/O error happened.
pub(crate) trait At<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause })
    }
}
