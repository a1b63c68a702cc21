//! Tells build caches from work, among the directories that git ignores.

use std::os::fd::OwnedFd;

use rustix::fs::FileType;

use crate::path;
use crate::rules::{IGNORE_FILE, Rules, Scope};
use crate::work_tree::{lstat, open_directory};

const NAMES: &[&str] = &[
    ".build",
    ".cache",
    ".dart_tool",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".stack-work",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    ".yarn",
    ".zig-cache",
    "__pycache__",
    "dist-newstyle",
    "node_modules",
    "target",
    "venv",
];
/// Files that tools put at the top of a directory that they can make again.
const MARKERS: [&str; 3] = ["CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg"];

/// Judges a directory that has been listed.
pub(crate) fn is_cache<'a>(directory: &[u8], mut entries: impl Iterator<Item = &'a [u8]>) -> bool {
    is_among(NAMES, path::split(directory).1) || entries.any(|name| is_among(&MARKERS, name))
}

/// Whether a listed directory is a cache, and is ignored from above or by its own ignore file.
pub(crate) fn is_ignored_cache(
    directory: &[u8],
    entries: &[(Vec<u8>, FileType)],
    is_ignored: bool,
    rules: &Rules,
    scope: Scope,
) -> bool {
    let names = || entries.iter().map(|(name, _)| &name[..]);
    let has_own_rules = !directory.is_empty() && names().any(|name| name == IGNORE_FILE);
    (is_ignored || has_own_rules && rules.ignore_themselves(scope, directory))
        && is_cache(directory, names())
}

/// Judges the directory `name` without listing it.
pub(crate) fn is_cache_in(parent: &OwnedFd, name: &[u8]) -> bool {
    let is_marked = |directory: OwnedFd| {
        MARKERS.iter().any(|marker| matches!(lstat(&directory, marker.as_bytes()), Ok(Some(_))))
    };
    is_among(NAMES, name) || open_directory(parent, name).ok().flatten().is_some_and(is_marked)
}

fn is_among(names: &[&str], name: &[u8]) -> bool {
    names.iter().any(|known| known.as_bytes() == name)
}
