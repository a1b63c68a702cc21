//! Takes back a series of edits to files that someone else may have edited too.

use std::collections::{BTreeMap, BTreeSet};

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
        let edited = touched.iter().filter(was_edited).map(|(path, _)| path.clone());
        let returning = touched.iter().filter(|(_, touch)| touch.first.is_some());
        let displaced = returning.flat_map(|(file, _)| in_the_way(&files, file));
        let displaced = displaced.filter(|other| !touched.contains_key(other));
        Ok(BTreeSet::from_iter(edited.chain(displaced))
            .iter()
            .map(|it| path::to_text(it))
            .collect())
    }

    /// Makes each file that the edits changed what it was before the first of them, whatever it is
    /// now, and touches no other but those in its way. A killed call can be repeated.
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

    /// A snapshot that holds every file which is to be written, ignored by now or not. It lacks
    /// those that count only for being tracked: one that `git add -f` exposed looks like a new one.
    fn present(
        &mut self,
        undo: &Undo,
        touched: &BTreeMap<Vec<u8>, Touch>,
    ) -> Result<(CommitId, Files)> {
        let written = touched.iter().filter(|(_, touch)| touch.first.is_some());
        let forced: Vec<String> =
            written.map(|(file, _)| path::to_text(file)).chain(undo.forced.to_vec()).collect();
        let now = self.batch(undo.rescue, |store| {
            let site = store.site(undo.place)?;
            let mut ignoring = store.ignoring(&site, &forced)?;
            // A copy holds no ignored file but those that were made in it.
            ignoring.index = ignoring.index.filter(|_| site.copy.is_some());
            let (tree, _) = store.stage_place(&site.work_tree, undo.selection, &ignoring)?;
            store.commit_tree(tree, site.copy.as_ref().map(|(_, it)| &it.given), undo.rescue)
        })?;
        let files = read_files(&self.objects, Snapshot::read(&self.objects, &now)?.tree)?;
        Ok((now, files))
    }
}

/// Adds a file, in place of any that leaves no room for it.
fn put(files: &mut Files, file: &[u8], content: Content) {
    for other in in_the_way(files, file) {
        files.remove(&other);
    }
    files.insert(file.to_vec(), content);
}

/// The files that stand where `file` needs a folder, or are in a folder of its name.
fn in_the_way(files: &Files, file: &[u8]) -> Vec<Vec<u8>> {
    let above = path::ancestors(file).filter_map(|folder| folder.strip_suffix(b"/"));
    let above = above.filter(|above| files.contains_key(*above)).map(<[u8]>::to_vec);
    let folder = [file, b"/"].concat();
    let under = files.range(folder.clone()..).map(|(inner, _)| inner.clone());
    above.chain(under.take_while(|inner| inner.starts_with(&folder))).collect()
}
