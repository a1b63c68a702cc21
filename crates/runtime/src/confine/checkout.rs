//! The user's checkout and its repository. They are found by their files, since a run needs no git.

use std::fs;
use std::path::{Path, PathBuf};

use lanework_process::{Access, Sandbox};

/// What in a git directory makes git run programs, or holds work that has not landed.
const NEVER_AN_AGENTS: [&str; 5] = ["config", "config.worktree", "hooks", "info", "refs/lanework"];

#[derive(Clone)]
pub(super) struct Checkout {
    /// The top of the working tree, or with no repository the folder where the run was started.
    pub(super) top: PathBuf,
    /// Its own git directory, and then the one that it shares with other working trees.
    pub(super) git_dirs: Vec<PathBuf>,
    others: Vec<PathBuf>,
}

impl Checkout {
    pub(super) fn around(cwd: &Path) -> Checkout {
        let found = cwd.ancestors().find_map(|top| Some((top, git_dir(top)?)));
        let Some((top, own)) = found else {
            return Checkout { top: cwd.to_owned(), git_dirs: Vec::new(), others: Vec::new() };
        };
        let common = pointer(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        let linked = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
        let linked = linked.filter_map(|entry| pointer(&entry.path().join("gitdir"), ""));
        let others = linked.chain(common.ends_with(".git").then(|| common.clone()));
        let others = others.filter_map(|dot_git| Some(dot_git.parent()?.to_owned()));
        let others = others.filter(|other| other != top).collect();
        Checkout { top: top.to_owned(), git_dirs: vec![own, common], others }
    }

    pub(super) fn work_trees(&self) -> impl Iterator<Item = &Path> {
        self.others.iter().chain([&self.top]).map(PathBuf::as_path)
    }

    pub(super) fn git_paths(&self) -> impl Iterator<Item = PathBuf> {
        let dot_git = (!self.git_dirs.is_empty()).then(|| self.top.join(".git"));
        self.git_dirs.iter().cloned().chain(dot_git)
    }

    /// The files that say what git runs.
    pub(super) fn controls(&self) -> impl Iterator<Item = PathBuf> {
        self.git_dirs.iter().flat_map(|git_dir| NEVER_AN_AGENTS.map(|name| git_dir.join(name)))
    }

    /// For an agent whose `workspace` is in this checkout.
    pub(super) fn open(&self, sandbox: &mut Sandbox, workspace: &Path, may_commit: bool) {
        sandbox.rule(&self.top, Access::Writable);
        sandbox.rule(workspace, Access::Writable);
        if may_commit {
            self.git_dirs.iter().for_each(|git_dir| sandbox.rule(git_dir, Access::Writable));
            self.controls().for_each(|path| sandbox.rule(path, Access::ReadOnly));
        }
    }
}

fn git_dir(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    if dot_git.join("HEAD").exists() { Some(dot_git) } else { pointer(&dot_git, "gitdir: ") }
}

/// The path that `file` names after `prefix`, which may be relative to its folder.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = file.is_file().then(|| fs::read_to_string(file).ok())??;
    file.parent()?
        .join(text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']))
        .canonicalize()
        .ok()
}
