//! The repository's settings, as the `git` program reads them.

use std::path::PathBuf;

use gix::bstr::ByteSlice;

use crate::error::Result;
use crate::path::text;
use crate::programs::{Direct, Git};

pub(crate) struct Setting {
    /// Whether it is the repository's own, and so unseen from a lane.
    pub is_local: bool,
    pub key: String,
    pub value: String,
}

pub(crate) struct Config(pub Vec<Setting>);

impl Config {
    pub(crate) fn read(git: &Git) -> Result<Config> {
        let listing = git.call(&["config", "--list", "--show-scope", "-z"]).run(&Direct)?;
        let fields: Vec<_> = listing.split_str("\0").collect();
        let settings = fields.chunks_exact(2).map(|pair| {
            let (key, value) = pair[1].split_once_str("\n").unwrap_or((pair[1], b"true"));
            let is_local = matches!(pair[0], b"local" | b"worktree");
            Setting { is_local, key: text(key), value: text(value) }
        });
        Ok(Config(settings.collect()))
    }

    /// The section and name in `key` must be in lower case.
    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|setting| setting.key == key).map(|setting| &*setting.value)
    }

    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        let value = self.get(key)?.to_ascii_lowercase();
        Some(matches!(&*value, "true" | "yes" | "on") || value.parse().is_ok_and(|n: i64| n != 0))
    }

    pub(crate) fn is_on(&self, key: &str) -> bool {
        self.flag(key) == Some(true)
    }

    /// A path, with `~` expanded. A relative one starts where `git` runs.
    pub(crate) fn path(&self, key: &str, git: &Git) -> Option<PathBuf> {
        let value = self.get(key)?;
        Some(match (value.strip_prefix("~/"), git.path("HOME")) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => git.cwd.join(value),
        })
    }

    /// The file that `key` names, or else `name` among the user's own git files.
    pub(crate) fn user_file(&self, key: &str, name: &str, git: &Git) -> Option<PathBuf> {
        self.path(key, git).or_else(|| {
            let folder = git.path("XDG_CONFIG_HOME").map(PathBuf::from);
            Some(
                folder
                    .or(git.path("HOME").map(|home| home.join(".config")))?
                    .join("git")
                    .join(name),
            )
        })
    }

    /// The remote that a partial clone gets its missing objects from.
    pub(crate) fn promisor(&self) -> Option<&str> {
        self.get("extensions.partialclone").or_else(|| {
            let mut keys = self.0.iter().map(|setting| &setting.key).filter(|key| self.is_on(key));
            keys.find_map(|key| key.strip_prefix("remote.")?.strip_suffix(".promisor"))
        })
    }
}
