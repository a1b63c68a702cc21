//! Paths that depend on the user's variables.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::Surroundings;
use crate::execution::resolve;

/// Where programs look when the variable is not set.
const DEFAULTS: [(&str, &str); 10] = [
    ("XDG_CONFIG_HOME", "$HOME/.config"),
    ("XDG_DATA_HOME", "$HOME/.local/share"),
    ("XDG_CACHE_HOME", "$HOME/.cache"),
    ("XDG_RUNTIME_DIR", "/run/user/{uid}"),
    ("TMPDIR", "/tmp"),
    ("TMUX_TMPDIR", "/tmp"),
    ("ZDOTDIR", "$HOME"),
    ("CLAUDE_CONFIG_DIR", "$HOME/.claude"),
    ("CODEX_HOME", "$HOME/.codex"),
    ("GEMINI_CLI_HOME", "$HOME"),
];

#[derive(Clone)]
pub(super) struct Places {
    pub(super) env: BTreeMap<OsString, OsString>,
    /// The home and temporary folders, which nearly every program writes to.
    open: Vec<PathBuf>,
}

impl Places {
    pub(super) fn new(around: &Surroundings) -> Places {
        let mut places = Places { env: around.env.clone(), open: Vec::new() };
        let open = ["$HOME", "$TMPDIR", "/tmp"].into_iter().flat_map(|it| places.expand(it));
        places.open = open.map(|folder| resolve(&folder)).collect();
        places
    }

    pub(super) fn with(&self, more: &BTreeMap<String, String>) -> Places {
        let mut places = self.clone();
        places.env.extend(more.iter().map(|(name, value)| (name.into(), value.into())));
        places
    }

    pub(super) fn var(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub(super) fn open_folders(&self) -> impl Iterator<Item = &Path> {
        self.open.iter().map(PathBuf::as_path)
    }

    /// Whether guarding `path` would take the home or the temporary folder away.
    pub(super) fn must_stay_open(&self, path: &Path) -> bool {
        self.open_folders().any(|folder| folder.starts_with(path))
    }

    /// The paths that `patterns` mean, less those that no guard may touch.
    pub(super) fn all(&self, patterns: &[&str]) -> Vec<PathBuf> {
        let paths = patterns.iter().flat_map(|pattern| self.expand(pattern));
        // A setting is often turned off by pointing it, or a link in its place, at /dev/null.
        let is_guardable = |path: &PathBuf| {
            let real = path.canonicalize();
            !real.is_ok_and(|real| real.starts_with("/dev") || self.must_stay_open(&real))
        };
        paths.filter(is_guardable).collect()
    }

    /// A pattern may begin with a variable, which may hold a list. It may have `{uid}` in it.
    pub(super) fn expand(&self, pattern: &str) -> Vec<PathBuf> {
        let pattern = pattern.replace("{uid}", &rustix::process::getuid().as_raw().to_string());
        let Some(variable) = pattern.strip_prefix('$') else { return vec![pattern.into()] };
        let (name, rest) = variable.split_once('/').unwrap_or((variable, ""));
        let starts: Vec<PathBuf> = match (self.var(name), DEFAULTS.iter().find(|it| it.0 == name)) {
            (Some(value), _) => env::split_paths(value).collect(),
            (None, Some((_, default))) => self.expand(default),
            (None, None) => Vec::new(),
        };
        let paths = starts.into_iter().filter(|start| start.is_absolute());
        paths.map(|start| start.join(rest).components().collect()).collect()
    }
}
