//! The `codex/` folder, where each loop's charter and closeout are kept under its number.

use std::path::{Path, PathBuf};

use super::pattern;
use crate::files;

pub(super) const FOLDER: &str = "codex";

/// One above the highest loop number in any name in the folder.
pub fn next_number(top: &Path) -> u32 {
    numbered(top).map(|(number, _)| number).max().unwrap_or(0).saturating_add(1)
}

pub fn has_closeout(top: &Path, number: u32) -> bool {
    documents(top, "closeout").any(|(own, _)| own == number)
}

/// The newest charter that has no closeout of its number.
pub fn unused_charter(top: &Path) -> Option<PathBuf> {
    let unused = documents(top, "charter").filter(|&(number, _)| !has_closeout(top, number));
    unused.max().map(|(_, path)| path)
}

pub(super) fn last_closeout(top: &Path) -> Option<PathBuf> {
    documents(top, "closeout").max().map(|(_, path)| path)
}

/// The number of the last `loop<N>` in `name`.
pub(super) fn number_in(name: &str) -> Option<u32> {
    pattern!(r"loop([0-9]+)").captures_iter(name).last()?[1].parse().ok()
}

fn documents(top: &Path, kind: &str) -> impl Iterator<Item = (u32, PathBuf)> {
    numbered(top).filter(move |(_, path)| {
        let name = files::name(path);
        name.starts_with(kind) && name.ends_with(".md") && path.is_file()
    })
}

fn numbered(top: &Path) -> impl Iterator<Item = (u32, PathBuf)> {
    let paths = files::list(&top.join(FOLDER)).unwrap_or_default();
    paths.into_iter().filter_map(|path| Some((number_in(&files::name(&path))?, path)))
}
