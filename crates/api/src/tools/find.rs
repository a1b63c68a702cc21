//! Listing and searching. Neither follows a link that it meets.

use std::path::{Path, PathBuf};

use ignore::overrides::OverrideBuilder;
use ignore::{DirEntry, WalkBuilder};
use lanework_types::text::excerpt;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::workspace::{Workspace, about, is_git};
use super::{Outcome, page, parse};

const DEPTH: usize = 2;
const MATCH_CHARS: usize = 300;

#[derive(Deserialize)]
struct Scope {
    path: Option<String>,
    glob: Option<String>,
    depth: Option<usize>,
}

pub fn list(workspace: &Workspace, arguments: &Value) -> Outcome {
    let mut scope: Scope = parse(arguments)?;
    scope.depth = scope.depth.or(scope.glob.is_none().then_some(DEPTH));
    let lines = walk(workspace, scope)?.map(|(name, entry)| {
        let mark = match entry.file_type() {
            Some(kind) if kind.is_dir() => "/",
            Some(kind) if kind.is_symlink() => " (link)",
            _ => "",
        };
        format!("{}{mark}", name.display())
    });
    Ok(page(lines, |_| "there is more; narrow the path, the glob or the depth".to_owned()))
}

pub fn search(workspace: &Workspace, arguments: &Value) -> Outcome {
    #[derive(Deserialize)]
    struct Arguments {
        pattern: String,
    }
    let Arguments { pattern } = parse(arguments)?;
    let pattern = Regex::new(&pattern).map_err(|cause| cause.to_string())?;
    let entries = walk(workspace, parse(arguments)?)?;
    let files = entries.filter(|(_, entry)| entry.file_type().is_some_and(|kind| kind.is_file()));
    let lines = files.flat_map(|(name, file)| {
        let (name, text) = (name.display(), workspace.show(file.path()).unwrap_or_default());
        let found = text.lines().zip(1usize..).filter(|(line, _)| pattern.is_match(line));
        let shown = found.map(|(line, at)| format!("{name}:{at}:{}", excerpt(line, MATCH_CHARS)));
        // Every line has a byte at least, so no more than these could be shown.
        shown.take(super::OUTPUT_BYTES).collect::<Vec<_>>()
    });
    Ok(page(lines, |_| "there is more; narrow the pattern, the path or the glob".to_owned()))
}

/// Each entry, after the name by which the model knows it.
fn walk(
    workspace: &Workspace,
    scope: Scope,
) -> Result<impl Iterator<Item = (PathBuf, DirEntry)>, String> {
    let written = scope.path.unwrap_or_default();
    let start = workspace.resolve(&written)?;
    start.metadata().map_err(about(&written))?;
    let mut globs = OverrideBuilder::new(workspace.root());
    if let Some(glob) = scope.glob.filter(|glob| !glob.is_empty()) {
        globs.add(&glob).map_err(|cause| cause.to_string())?;
    }
    let globs = globs.build().map_err(|cause| cause.to_string())?;
    let is_repository = workspace.root().join(".git").exists();
    let guard = workspace.clone();
    let entries = WalkBuilder::new(&start)
        .standard_filters(false)
        .git_ignore(true)
        // In a repository, ignore files count up to its top. Elsewhere, none above `start` does.
        .require_git(is_repository)
        .parents(is_repository)
        .max_depth(scope.depth)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| !is_git(entry.file_name()) && !guard.is_hidden(entry.path()))
        .build();
    // Linked data goes by the name that it was asked for by.
    let top = start.strip_prefix(workspace.root()).unwrap_or(Path::new(&written)).to_owned();
    Ok(entries.flatten().filter_map(move |entry| {
        let name = PathBuf::from_iter(top.iter().chain(entry.path().strip_prefix(&start).ok()?));
        let is_wanted = if entry.file_type().is_some_and(|kind| kind.is_dir()) {
            entry.depth() > 0 && globs.is_empty()
        } else {
            !globs.matched(&name, false).is_ignore()
        };
        is_wanted.then_some((name, entry))
    }))
}
