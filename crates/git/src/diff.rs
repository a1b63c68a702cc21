//! The files that differ between two commits. Equal subtrees are not read.

use std::collections::{BTreeMap, BTreeSet};

use crate::commit::Snapshot;
use crate::error::{Error, Result};
use crate::objects::Objects;
use crate::tree::{Content, Level};
use crate::{CommitId, Store, path};

pub(crate) struct Change {
    pub path: Vec<u8>,
    pub old: Option<Content>,
    pub new: Option<Content>,
}

impl Store {
    /// The files that were added, removed or changed, in content or mode, sorted.
    pub fn changed_paths(&self, from: &CommitId, to: &CommitId) -> Result<Vec<String>, Error> {
        let changes = changes(&self.objects, from, to)?;
        let mut paths: Vec<_> = changes.iter().map(|change| path::to_text(&change.path)).collect();
        paths.sort();
        Ok(paths)
    }
}

/// Removals come first, as they can make way for the rest.
pub(crate) fn changes(objects: &Objects, from: &CommitId, to: &CommitId) -> Result<Vec<Change>> {
    let root = |commit| Snapshot::read(objects, commit).map(|snapshot| Some(snapshot.tree));
    let mut pending = vec![(Vec::new(), root(from)?, root(to)?)];
    let mut changes = Vec::new();
    while let Some((directory, old, new)) = pending.pop() {
        if old == new {
            continue;
        }
        let (old, new) = (Level::read(objects, old)?, Level::read(objects, new)?);
        for (name, old, new) in differences(&old.subtrees, &new.subtrees) {
            pending.push((path::subdirectory(&directory, name), old, new));
        }
        for (name, old, new) in differences(&old.files, &new.files) {
            changes.push(Change { path: [&directory, name].concat(), old, new });
        }
    }
    changes.sort_by(|a, b| (a.new.is_some(), &a.path).cmp(&(b.new.is_some(), &b.path)));
    Ok(changes)
}

fn differences<'a, T: Copy + PartialEq>(
    old: &'a BTreeMap<Vec<u8>, T>,
    new: &'a BTreeMap<Vec<u8>, T>,
) -> impl Iterator<Item = (&'a [u8], Option<T>, Option<T>)> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let sides = |name: &'a Vec<u8>| (&name[..], old.get(name).copied(), new.get(name).copied());
    names.into_iter().map(sides).filter(|(_, old, new)| old != new)
}
