//! A user's scratch folder `top`, with a store and one private copy next to it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use lanework_git::{Branch, CommitId, Merged, NewCommit, Place, Store};
use tempfile::TempDir;

use crate::world::{ALL, commit};

pub struct Project {
    pub root: TempDir,
    pub workspace: PathBuf,
    pub copy: PathBuf,
    pub store: Store,
}

pub fn request() -> NewCommit {
    commit("refs/lanework/snapshots", None)
}

fn environment(root: &Path) -> [(&'static str, OsString); 3] {
    let path = std::env::var_os("PATH").unwrap();
    [("PATH", path), ("HOME", root.into()), ("GIT_CONFIG_NOSYSTEM", "1".into())]
}

/// The variables that would misdirect git are set too, as they are in a hook.
pub fn open(root: &Path, workspace: &Path) -> Store {
    let misleading = ["GIT_DIR", "GIT_INDEX_FILE"].map(|name| (name, "/nowhere".into()));
    let store = Store::open(&root.join("store"), workspace).unwrap();
    store.with_environment(environment(root).into_iter().chain(misleading))
}

impl Project {
    pub fn new(script: &str) -> Project {
        Project::at("top", script)
    }

    /// `script` runs in `top`, and `workspace` is relative to the folder above.
    pub fn at(workspace: &str, script: &str) -> Project {
        let root = TempDir::new().unwrap();
        let real = root.path().canonicalize().unwrap();
        fs::create_dir(real.join("top")).unwrap();
        let config = "[user]\nname = u\nemail = u@u\n[init]\ndefaultBranch = main\n\
                      [protocol \"file\"]\nallow = always\n[maintenance]\nauto = false\n";
        fs::write(real.join(".gitconfig"), config).unwrap();
        let (workspace, copy) = (real.join(workspace), real.join("copies/0"));
        let project = Project { store: open(&real, &workspace), root, workspace, copy };
        project.sh_in(&real.join("top"), script);
        project
    }

    pub fn reopen(&mut self) {
        self.store = open(self.root.path(), &self.workspace);
    }

    pub fn sh_in(&self, directory: &Path, script: &str) -> String {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(directory);
        let output = command.env_clear().envs(environment(self.root.path())).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub fn sh(&self, script: &str) -> String {
        self.sh_in(&self.workspace, script)
    }

    pub fn in_store(&self, script: &str) -> String {
        self.sh_in(&self.root.path().join("store"), script)
    }

    pub fn names(&self, commit: &CommitId) -> String {
        self.in_store(&format!("git ls-tree -r --name-only {commit}")).replace('\n', " ")
    }

    /// Everything under `directory` but its `.git`, folders included.
    pub fn listing(&self, directory: &Path) -> String {
        let find = "find . -mindepth 1 -path ./.git -prune -o -print | cut -c3- | LC_ALL=C sort";
        self.sh_in(directory, find).replace('\n', " ")
    }

    pub fn snapshot(&mut self) -> CommitId {
        self.store.snapshot(Place::Workspace, &ALL, &request()).unwrap()
    }

    pub fn snapshot_copy(&mut self) -> CommitId {
        self.store.snapshot(Place::Copy(&self.copy), &ALL, &request()).unwrap()
    }

    pub fn fill(&mut self, files: &CommitId) -> PathBuf {
        self.store.fill_copy(&self.copy, files, &ALL).unwrap()
    }

    /// What `script` does in a copy of `base`.
    pub fn branch(&mut self, name: &str, base: &CommitId, script: &str) -> Branch {
        let work = self.fill(base);
        self.sh_in(&work, script);
        Branch {
            name: name.into(),
            base: base.clone(),
            tip: self.snapshot_copy(),
            appended: Vec::new(),
        }
    }

    pub fn changed_by(&mut self, base: &CommitId, script: &str) -> String {
        let tip = self.branch("", base, script).tip;
        self.store.changed_paths(base, &tip).unwrap().join(" ")
    }

    /// Runs each script as a branch, named b0, b1 and so on, and brings the result to the workspace.
    pub fn join(&mut self, scripts: &[&str]) -> Merged {
        let base = self.snapshot();
        let branch = |(number, script)| self.branch(&format!("b{number}"), &base, script);
        let branches: Vec<_> = scripts.iter().copied().enumerate().map(branch).collect();
        let merged = self.store.merge(&base, &branches, &request()).unwrap();
        assert_eq!(self.store.apply(Place::Workspace, &base, &merged.commit).unwrap(), []);
        assert_eq!(self.in_store("git fsck --strict --no-dangling 2>/dev/null"), "");
        merged
    }
}
