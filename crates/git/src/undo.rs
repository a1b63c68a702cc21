//! Takes back a series of edits to files that someone else may have edited too.

use std::collections::BTreeMap;

use crate::commit::Snapshot;
use crate::error::{Error, Result};
use crate::rules::IGNORE_FILE;
use crate::tree::{Content, Files, Tree, read_files};
use crate::{CommitId, Conflict, NewCommit, Place, Selection, Store, diff, path};

/// The snapshots on either side of one edit.
#[derive(Clone, Debug)]
pub struct Edit {
    pub before: CommitId,
    pub after: CommitId,
}

/// Edits to one place, oldest first.
pub struct Undo<'a> {
    pub place: Place<'a>,
    pub selection: &'a dyn Selection,
    pub edits: &'a [Edit],
    /// The ignored files that their snapshots were made to hold.
    pub forced: &'a [String],
    /// Saves the files as they are.
    pub rescue: &'a NewCommit,
}

/// What a series of edits did to one file.
struct Touch {
    first: Option<Content>,
    last: Option<Content>,
    /// Something else changed it between two of them.
    is_shared: bool,
}

impl Store {
    /// The files whose undoing would also undo something that none of the edits did.
    pub fn edited_since(&mut self, undo: &Undo) -> Result<Vec<String>, Error> {
        let touched = self.touched(undo.edits)?;
        let (_, files) = self.present(undo, &touched)?;
        let was_edited = |(path, touch): &(&Vec<u8>, &Touch)| {
            let now = files.get(*path).copied();
            now != touch.first && (touch.is_shared || now != touch.last)
        };
        Ok(touched.iter().filter(was_edited).map(|(path, _)| path::to_text(path)).collect())
    }

    /// Makes each file that the edits changed what it was before the first of them, whatever it is
    /// now, and touches no other. A killed call can be repeated.
    pub fn undo(&mut self, undo: &Undo) -> Result<Vec<Conflict>, Error> {
        let touched = self.touched(undo.edits)?;
        let mut conflicts = Vec::new();
        // Ignore rules go back first. A file that an edit only exposed looks like one that it made,
        // until it is hidden again.
        for wants_rules in [true, false] {
            let due: Vec<_> = (touched.iter())
                .filter(|(file, _)| (path::split(file).1 == IGNORE_FILE) == wants_rules)
                .collect();
            if due.is_empty() {
                continue;
            }
            let (now, mut files) = self.present(undo, &touched)?;
            for (file, touch) in due {
                match touch.first {
                    Some(content) => put(&mut files, file, content),
                    None => drop(files.remove(file)),
                }
            }
            let then = self.batch(undo.rescue, |store| {
                let tree = Tree::from_files(&files).stage(&mut store.objects)?;
                store.commit_tree(tree, None, undo.rescue)
            })?;
            conflicts.extend(self.apply(undo.place, &now, &then)?);
        }
        Ok(conflicts)
    }

    fn touched(&self, edits: &[Edit]) -> Result<BTreeMap<Vec<u8>, Touch>> {
        let mut touched = BTreeMap::new();
        for Edit { before, after } in edits {
            for diff::Change { path, old, new } in diff::changes(&self.objects, before, after)? {
                let touch = touched.entry(path).or_insert(Touch {
                    first: old,
                    last: old,
                    is_shared: false,
                });
                touch.is_shared |= touch.last != old;
                touch.last = new;
            }
        }
        Ok(touched)
    }

    /// A snapshot that holds every file which is to be written, ignored by now or not.
    fn present(
        &mut self,
        undo: &Undo,
        touched: &BTreeMap<Vec<u8>, Touch>,
    ) -> Result<(CommitId, Files)> {
        let written = touched.iter().filter(|(_, touch)| touch.first.is_some());
        let forced: Vec<String> =
            written.map(|(file, _)| path::to_text(file)).chain(undo.forced.to_vec()).collect();
        let now = self.snapshot_with(undo.place, undo.selection, &forced, undo.rescue)?;
        let files = read_files(&self.objects, Snapshot::read(&self.objects, &now)?.tree)?;
        Ok((now, files))
    }
}

/// Adds a file, in place of any that leaves no room for it.
fn put(files: &mut Files, file: &[u8], content: Content) {
    for above in path::ancestors(file).filter_map(|folder| folder.strip_suffix(b"/")) {
        files.remove(above);
    }
    let folder = [file, b"/"].concat();
    let under = files.range(folder.clone()..).map(|(inner, _)| inner.clone());
    for inner in under.take_while(|inner| inner.starts_with(&folder)).collect::<Vec<_>>() {
        files.remove(&inner);
    }
    files.insert(file.to_vec(), content);
}
