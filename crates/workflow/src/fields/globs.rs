//! Lists of globs, with warnings for those that can match nothing.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::{Context, Tally};
use crate::DATA_FOLDER;
use crate::document::Field;
use crate::glob::{Globs, is_reserved, split_negation};
use crate::limits::MAX_EXPANDED_GLOB_BYTES;
use crate::report::{Report, Site};
use crate::wording::quote;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Checkpoint,
    Archive,
    /// Directories match too.
    Output,
}

#[derive(Default)]
pub(crate) struct Seen {
    expanded: Tally<MAX_EXPANDED_GLOB_BYTES>,
    /// Workspace paths that the workflow mentions. Whatever comes before a `/` is a directory.
    paths: RefCell<BTreeSet<String>>,
    /// Globs that match only a file of that very name.
    file_names: RefCell<Vec<(String, Site)>>,
}

impl Seen {
    pub(crate) fn note_path(&self, path: &str) {
        self.paths.borrow_mut().insert(path.trim_start_matches("./").to_owned());
    }

    /// Runs once every step has been read, since any of them may show what is a directory.
    pub(crate) fn warn_of_bare_directories(&self, report: &Report) {
        let paths = self.paths.borrow();
        for (name, site) in self.file_names.borrow().iter() {
            let inside = format!("{name}/");
            if paths.range(inside.clone()..).next().is_some_and(|path| path.starts_with(&inside)) {
                warn_of_directory(report, *site, name);
            }
        }
    }
}

fn warn_of_directory(report: &Report, site: Site, glob: &str) {
    let message = format!("{} names a directory, so it matches nothing", quote(glob));
    let contents = quote(&format!("{}/**", glob.trim_end_matches('/')));
    report.warn(site, message, format!("write {contents} for the files in it"));
}

pub(crate) fn list(field: Field, used: Use, context: &Context) -> Vec<String> {
    let items = if used == Use::Output { field.some_items() } else { field.items() };
    let globs: Vec<String> = items.iter().filter_map(|&item| one(item, used, context)).collect();
    let only_subtracts = globs.iter().all(|glob| split_negation(glob).0);
    if only_subtracts && !globs.is_empty() && globs.len() == items.len() {
        let message = format!("{} only subtracts, so it matches nothing", field.subject());
        field.warn(message, "add a glob to subtract from, such as `**`");
    }
    globs
}

fn one(field: Field, used: Use, context: &Context) -> Option<String> {
    let seen = &context.globs;
    let written = if used == Use::Archive { field.non_empty_text()? } else { field.text()? };
    if used == Use::Archive && (written.starts_with('/') || written.contains("..")) {
        let message = format!("the archive glob {} starts with `/` or holds `..`", quote(written));
        return field.reject(message, "write it relative to the workspace");
    }
    let glob = match (used, written) {
        (Use::Output, "." | "./") => "**",
        (Use::Output, _) => written.trim_end_matches('/'),
        _ => written,
    };
    if seen.expanded.is_over() {
        return None;
    }
    match Globs::default().add(glob) {
        Ok(bytes) => seen.expanded.add(bytes, field, "globs"),
        Err(fault) => {
            return field.reject(format!("the glob {} {fault}", quote(glob)), fault.fix());
        }
    }

    let (negated, path) = split_negation(glob);
    let path = path.trim_start_matches("./");
    let unmatchable = |why: &str, fix: &str| {
        field.warn(format!("{} matches nothing: {why}", quote(written)), fix);
    };
    if path.starts_with('/') || path.split('/').any(|name| name == "..") {
        unmatchable("it leaves the workspace", "write it relative to the workspace");
    } else if matches!(path, "" | ".") {
        unmatchable("it names no file", "write `**` for every file, or remove it");
    } else if !negated && is_reserved(path) {
        unmatchable(&format!("`.git` and `{DATA_FOLDER}` are always left out"), "remove it");
    } else if path.ends_with('/') {
        warn_of_directory(field.report, field.site, glob);
    } else if !negated && used != Use::Output && !path.contains(['*', '?', '[', '{', '(']) {
        seen.file_names.borrow_mut().push((path.to_owned(), field.site));
    }
    seen.note_path(split_negation(written).1);
    Some(glob.to_owned())
}
