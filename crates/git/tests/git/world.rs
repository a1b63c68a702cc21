//! A scratch work tree and its store.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use lanework_git::{CommitId, Error, NewCommit, Restored, Selection, Store};
use tempfile::TempDir;

pub const BRANCH: &str = "refs/heads/run";
pub const RESCUE: &str = "refs/lanework/rescue/step";

/// The files whose path ends in this.
pub struct Ending(pub &'static str);
pub const ALL: Ending = Ending("");

impl Selection for Ending {
    fn includes(&self, file: &str) -> bool {
        file.ends_with(self.0)
    }

    fn may_include_under(&self, _: &str) -> bool {
        true
    }
}

pub struct World {
    pub root: TempDir,
    pub store: Store,
    pub tip: Option<CommitId>,
}

pub fn open(root: &Path) -> Store {
    Store::open(&root.join("store"), &root.join("work")).unwrap()
}

pub fn commit(reference: &str, parent: Option<&CommitId>) -> NewCommit {
    NewCommit { reference: reference.into(), parent: parent.cloned(), message: "step".into() }
}

impl World {
    /// Starts with what `script` makes.
    pub fn new(script: &str) -> World {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join("work")).unwrap();
        let world = World { store: open(root.path()), root, tip: None };
        world.sh(script);
        world
    }

    pub fn reopen(&mut self) {
        self.store = open(self.root.path());
    }

    pub fn work(&self) -> PathBuf {
        self.root.path().join("work")
    }

    /// Runs in the work tree, where `git` means the store and none of the user's settings.
    pub fn sh(&self, script: &str) -> String {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(self.work())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", self.root.path().join("store"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    pub fn try_checkpoint(&mut self, selection: &dyn Selection) -> Result<CommitId, Error> {
        let id = self.store.checkpoint(selection, &commit(BRANCH, self.tip.as_ref()))?;
        Ok(self.tip.insert(id).clone())
    }

    pub fn checkpoint(&mut self, selection: &dyn Selection) -> CommitId {
        self.try_checkpoint(selection).unwrap()
    }

    pub fn try_restore(
        &mut self,
        target: &CommitId,
        selection: &dyn Selection,
    ) -> Result<Restored, Error> {
        self.store.restore(target, selection, &commit(RESCUE, Some(target)))
    }

    pub fn restore(&mut self, target: &CommitId, selection: &dyn Selection) -> Restored {
        self.try_restore(target, selection).unwrap()
    }

    /// A revision's paths, separated by spaces.
    pub fn names(&self, revision: &str) -> String {
        self.sh(&format!("git ls-tree -rz --name-only {revision}")).replace('\0', " ").trim().into()
    }

    pub fn object_file(&self, revision: &str) -> PathBuf {
        let id = self.sh(&format!("git rev-parse {revision}"));
        self.root.path().join("store/objects").join(&id[..2]).join(&id[2..])
    }

    pub fn fsck(&self) {
        assert_eq!(self.sh("git fsck --strict --no-dangling 2>&1"), "");
    }

    /// Every file and link in the work tree, with its kind and bytes.
    pub fn contents(&self) -> BTreeMap<PathBuf, (char, Vec<u8>)> {
        let (mut contents, mut pending) = (BTreeMap::new(), vec![self.work()]);
        while let Some(path) = pending.pop() {
            let metadata = path.symlink_metadata().unwrap();
            let content = if metadata.is_dir() {
                pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
                continue;
            } else if metadata.is_symlink() {
                ('l', fs::read_link(&path).unwrap().into_os_string().into_vec())
            } else {
                let is_executable = metadata.permissions().mode() & 0o100 != 0;
                (if is_executable { 'x' } else { '-' }, fs::read(&path).unwrap())
            };
            contents.insert(path.strip_prefix(self.work()).unwrap().to_owned(), content);
        }
        contents
    }
}
