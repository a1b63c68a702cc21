//! Three-way merges of snapshots, in memory.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use gix::ObjectId;
use gix::hash::Kind::Sha1;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;
use gix_merge::blob::Resolution;
use gix_merge::blob::builtin_driver::{self, text::Labels};

use crate::commit::Snapshot;
use crate::conflict::{self, Conflict, FIRST_LABEL};
use crate::diff::{self, Change};
use crate::error::{Error, Result};
use crate::objects::Objects;
use crate::tree::{Content, Files, Tree, has_any_under, read_files};
use crate::{CommitId, NewCommit, Store, path};

/// A larger file is treated as binary.
const MAX_TEXT_BYTES: usize = 32 << 20;

/// The change from `base` to `tip`.
#[derive(Clone, Debug)]
pub struct Branch {
    /// Shown in conflict markers, and in the names of files put beside others.
    pub name: String,
    pub base: CommitId,
    pub tip: CommitId,
    /// Files that it set out to append to. What it added goes after whatever they hold by then.
    pub appended: Vec<String>,
}

/// What [`Store::merge`] made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Merged {
    /// It holds both sides of each conflict.
    pub commit: CommitId,
    pub conflicts: Vec<Conflict>,
}

impl Store {
    /// Merges each branch's change, in order, onto `onto`. It touches no files.
    ///
    /// The first text conflict in a file is put between markers. For any other conflict, the
    /// branch's version goes beside the file. A rename is a deletion and an addition.
    /// `commit` is used as by [`Store::snapshot`].
    pub fn merge(
        &mut self,
        onto: &CommitId,
        branches: &[Branch],
        commit: &NewCommit,
    ) -> Result<Merged, Error> {
        self.batch(commit, |store| {
            let objects = &store.objects;
            let mut merger = Merger {
                objects,
                files: read_files(objects, Snapshot::read(objects, onto)?.tree)?,
                made: HashMap::new(),
                marked: HashSet::new(),
                taken: HashSet::new(),
                conflicts: Vec::new(),
            };
            for branch in branches {
                for change in diff::changes(objects, &branch.base, &branch.tip)? {
                    let appends = branch.appended.iter().any(|file| file.as_bytes() == change.path);
                    if !(appends && merger.append(&change)?) {
                        merger.take(&branch.name, change)?;
                    }
                }
            }
            let Merger { files, made, conflicts, .. } = merger;
            for (_, text) in made.values() {
                store.objects.stage(Kind::Blob, text)?;
            }
            let tree = Tree::from_files(&files).stage(&mut store.objects)?;
            Ok(Merged { commit: store.commit_tree(tree, Some(onto), commit)?, conflicts })
        })
    }
}

struct Merger<'a> {
    objects: &'a Objects,
    files: Files,
    /// The latest text made for each path. Earlier ones are never stored.
    made: HashMap<Vec<u8>, (ObjectId, Vec<u8>)>,
    /// The files that have been given markers.
    marked: HashSet<Vec<u8>>,
    /// The changes that are in marked files, so that a branch that repeats one adds nothing.
    taken: HashSet<(Vec<u8>, Option<ObjectId>, ObjectId)>,
    conflicts: Vec<Conflict>,
}

impl Merger<'_> {
    /// Returns false, having done nothing, unless `change` only adds text to the end of a text file.
    fn append(&mut self, Change { path, old, new }: &Change) -> Result<bool> {
        let is_file = |content: &Content| content.kind != EntryKind::Link;
        let current = self.files.get(path).copied().filter(|current| Some(*current) != *old);
        let (Some(current), Some(new)) = (current.filter(is_file), new.filter(is_file)) else {
            return Ok(false);
        };
        let old = old.map_or(Ok(Some(Vec::new())), |old| self.text(path, old.id))?;
        let (Some(old), Some(mut text), Some(new)) =
            (old, self.text(path, current.id)?, self.text(path, new.id)?)
        else {
            return Ok(false);
        };
        let Some(added) = new.strip_prefix(&old[..]) else { return Ok(false) };
        text.extend_from_slice(added);
        let id = self.hash(&text)?;
        self.made.insert(path.clone(), (id, text));
        self.files.insert(path.clone(), Content { id, ..current });
        Ok(true)
    }

    fn take(&mut self, branch: &str, Change { path, old, new }: Change) -> Result<()> {
        let current = self.files.get(&path).copied();
        match (current, new) {
            _ if current == new => {}
            (_, None) if current == old => drop(self.files.remove(&path)),
            (_, Some(new)) if current == old && (old.is_some() || self.is_free(&path)) => {
                self.files.insert(path, new);
            }
            (Some(current), Some(new))
                if current.kind != EntryKind::Link && new.kind != EntryKind::Link =>
            {
                let old = old.filter(|old| old.kind != EntryKind::Link);
                self.combine(branch, path, old, current, new)?;
            }
            (_, Some(new)) => drop(self.put_beside(branch, &path, new)),
            (_, None) => {
                let note = conflict::deletion_note(&path, branch);
                let id = self.hash(&note)?;
                let beside = self.put_beside(branch, &path, Content { kind: EntryKind::Blob, id });
                self.made.insert(beside, (id, note));
            }
        }
        Ok(())
    }

    /// Merges two regular files, mode and content apart.
    fn combine(
        &mut self,
        branch: &str,
        path: Vec<u8>,
        old: Option<Content>,
        current: Content,
        new: Content,
    ) -> Result<()> {
        let old_id = old.map(|old| old.id);
        let old_kind = old.map_or(EntryKind::Blob, |old| old.kind);
        let kind = if current.kind == old_kind { new.kind } else { current.kind };
        let change = (path.clone(), old_id, new.id);
        let id = if old_id == Some(current.id) {
            new.id
        } else if [old_id, Some(current.id)].contains(&Some(new.id)) || self.taken.contains(&change)
        {
            current.id
        } else if let Some((text, is_clean)) = self.merge_texts(branch, &path, old_id, current.id, new.id)?
            // Markers inside markers are more than anyone can untangle.
            && (is_clean || self.marked.insert(path.clone()))
        {
            if !is_clean {
                self.report(branch, &path, None);
                self.taken.insert(change);
            }
            let id = self.hash(&text)?;
            self.made.insert(path.clone(), (id, text));
            id
        } else {
            self.put_beside(branch, &path, new);
            return Ok(());
        };
        self.files.insert(path, Content { kind, id });
        Ok(())
    }

    /// The merged text and whether it is free of conflicts, or `None` if any side is binary.
    fn merge_texts(
        &self,
        branch: &str,
        path: &[u8],
        old: Option<ObjectId>,
        current: ObjectId,
        new: ObjectId,
    ) -> Result<Option<(Vec<u8>, bool)>> {
        let old = old.map_or(Ok(Some(Vec::new())), |old| self.text(path, old))?;
        let (Some(old), Some(current), Some(new)) =
            (old, self.text(path, current)?, self.text(path, new)?)
        else {
            return Ok(None);
        };
        let label = conflict::label(branch);
        let labels = Labels {
            ancestor: None,
            current: Some(FIRST_LABEL.into()),
            other: Some(label.as_str().into()),
        };
        let (mut text, mut lines, options) = (Vec::new(), Default::default(), Default::default());
        let resolution =
            builtin_driver::text(&mut text, &mut lines, labels, &current, &old, &new, options);
        Ok(Some((text, resolution == Resolution::Complete)))
    }

    fn text(&self, path: &[u8], id: ObjectId) -> Result<Option<Vec<u8>>> {
        if let Some((_, text)) = self.made.get(path).filter(|(made, _)| *made == id) {
            return Ok(Some(text.clone()));
        }
        let mut text = Text(Some(Vec::new()));
        self.objects
            .copy(id, Kind::Blob, &mut text, |cause| self.objects.disk.write_failed(cause))?;
        Ok(text.0)
    }

    fn hash(&self, text: &[u8]) -> Result<ObjectId> {
        gix::objs::compute_hash(Sha1, Kind::Blob, text)
            .map_err(|cause| self.objects.disk.write_failed(io::Error::other(cause)))
    }

    /// The file that stands where `path` needs a directory.
    fn blocker<'p>(&self, path: &'p [u8]) -> Option<&'p [u8]> {
        let mut above = path::ancestors(path).filter_map(|directory| directory.strip_suffix(b"/"));
        above.find(|directory| self.files.contains_key(*directory))
    }

    fn is_free(&self, path: &[u8]) -> bool {
        !self.files.contains_key(path)
            && self.blocker(path).is_none()
            && !has_any_under(&self.files, &[path, b"/"].concat())
    }

    fn put_beside(&mut self, branch: &str, path: &[u8], content: Content) -> Vec<u8> {
        let clash = self.blocker(path).unwrap_or(path);
        let mut attempt = 1;
        let beside = loop {
            let beside = conflict::beside(path, clash, branch, attempt);
            if self.is_free(&beside) {
                break beside;
            }
            attempt += 1;
        };
        self.report(branch, path, Some(&beside));
        self.files.insert(beside.clone(), content);
        beside
    }

    fn report(&mut self, branch: &str, path: &[u8], beside: Option<&[u8]>) {
        let (path, beside) = (path::to_text(path), beside.map(path::to_text));
        self.conflicts.push(Conflict { path, branch: Some(branch.to_owned()), beside });
    }
}

/// Collects a blob for as long as it looks like text.
struct Text(Option<Vec<u8>>);

impl Write for Text {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.take_if(|text| text.len() + bytes.len() > MAX_TEXT_BYTES || bytes.contains(&0));
        if let Some(text) = &mut self.0 {
            text.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
