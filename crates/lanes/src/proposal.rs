//! A change that was made outside any lane, as a commit that no ref names.

use std::fs;

use crate::error::{Error, Result};
use crate::oid::{self, Oid, Tip};
use crate::programs::{Call, Direct};
use crate::repo::Repo;

impl Repo {
    /// The user's files as they are, untracked ones too. Their index is not touched.
    pub fn commit_checkout(&self, base: &Oid) -> Result<Tip> {
        self.commit_staged(base, |index, git| {
            // With a copy of their index, only the files that changed are read.
            let own = self.git_dir.join("index");
            let copied = fs::copy(&own, index).and_then(|_| {
                let modified = fs::metadata(&own)?.modified()?;
                fs::File::options().write(true).open(index)?.set_modified(modified)
            });
            if copied.is_err() {
                git(&["read-tree", &base.to_string()]).run(&Direct)?;
            }
            git(&["add", "--all"]).run(&Direct)
        })
    }

    /// `base` with a patch applied.
    pub fn commit_patch(&self, base: &Oid, patch: &[u8]) -> Result<Tip> {
        self.commit_staged(base, |_, git| {
            git(&["read-tree", &base.to_string()]).run(&Direct)?;
            // `--allow-empty` would also take text that is no patch at all.
            if patch.trim_ascii().is_empty() {
                return Ok(Vec::new());
            }
            git(&["apply", "--cached", "--whitespace=nowarn"]).stdin(patch).run(&Direct)
        })
    }

    /// A commit with no files and no parent, to measure a first change from.
    pub fn commit_nothing(&self) -> Result<Tip> {
        let tree = oid::parse(&self.git.call(&["mktree"]).run(&Direct)?)?.to_string();
        let commit =
            self.git.call(&["commit-tree", "--no-gpg-sign", "-m", "Nothing yet"]).arg(tree);
        let commit = commit.set("user.name", "Lanework").set("user.email", "lanework@localhost");
        self.tip_at(oid::parse(&commit.run(&Direct)?)?)
    }

    /// Whether some of the history was never fetched.
    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// Where the histories of two commits part, if they share any.
    pub fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        let found = self.git.call(&["merge-base", &one.to_string(), &other.to_string()]).ask()?;
        found.map(|hex| oid::parse(&hex).map(Oid)).transpose()
    }

    /// The address of the remote `origin`.
    pub fn origin(&self) -> Option<&str> {
        self.config.get("remote.origin.url")
    }

    fn commit_staged(
        &self,
        base: &Oid,
        stage: impl FnOnce(&std::path::Path, &dyn Fn(&[&str]) -> Call) -> Result<Vec<u8>>,
    ) -> Result<Tip> {
        let folder = tempfile::tempdir().map_err(|cause| Error::Io {
            action: "make a folder in",
            path: std::env::temp_dir(),
            cause,
        })?;
        let index = folder.path().join("index");
        let git = |args: &[&str]| {
            self.git.call(args).env("GIT_INDEX_FILE", &index).set("core.splitIndex", "false")
        };
        stage(&index, &git)?;
        let tree = oid::parse(&git(&["write-tree"]).run(&Direct)?)?.to_string();
        let commit = ["commit-tree", "--no-gpg-sign", "-m", "A change to review", "-p"];
        let commit = git(&commit).arg(base.to_string()).arg(tree);
        let commit = commit.set("user.name", "Lanework").set("user.email", "lanework@localhost");
        self.tip_at(oid::parse(&commit.run(&Direct)?)?)
    }
}
