//! A set of files as git trees. It is kept flat, so that no depth can exhaust the stack.

use std::collections::BTreeMap;
use std::ops::Bound;

use gix::ObjectId;
use gix::hash::Kind::Sha1;
use gix::objs::tree::{Entry, EntryKind};
use gix::objs::{Kind, TreeRefIter, WriteTo};

use crate::capture::Stamp;
use crate::error::Result;
use crate::objects::Objects;
use crate::path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Content {
    /// A blob, an executable blob or a link.
    pub kind: EntryKind,
    pub id: ObjectId,
}

/// Files by their whole path.
pub(crate) type Files = BTreeMap<Vec<u8>, Content>;

pub(crate) struct File {
    pub name: Vec<u8>,
    pub content: Content,
    /// While the file in the work tree has this stamp, it has this content.
    pub stamp: Option<Stamp>,
}

#[derive(Default)]
pub(crate) struct Directory {
    /// Sorted by name.
    pub files: Vec<File>,
    /// The tree that was last made from these same files, and the subtrees that it had.
    pub written: Option<(ObjectId, Subtrees)>,
}

type Subtrees = Vec<(Vec<u8>, ObjectId)>;

/// Directories by their path. Those with no files of their own may be left out.
#[derive(Default)]
pub(crate) struct Tree(pub BTreeMap<Vec<u8>, Directory>);

impl Tree {
    pub(crate) fn from_files(files: &Files) -> Tree {
        let mut tree = Tree::default();
        for (path, &content) in files {
            let (directory, name) = path::split(path);
            let file = File { name: name.to_vec(), content, stamp: None };
            tree.0.entry(directory.to_vec()).or_default().files.push(file);
        }
        tree
    }

    pub(crate) fn to_files(&self) -> Files {
        let files = self.0.iter().flat_map(|(path, directory)| {
            directory.files.iter().map(move |file| ([&path[..], &file.name].concat(), file.content))
        });
        files.collect()
    }

    /// Stages the trees that have changed, deepest first, and returns the root.
    pub(crate) fn stage(&mut self, objects: &mut Objects) -> Result<ObjectId> {
        let mut waiting: BTreeMap<Vec<u8>, Subtrees> =
            self.0.keys().map(|path| (path.clone(), Vec::new())).collect();
        while let Some((path, subtrees)) = waiting.pop_last() {
            let directory = self.0.entry(path.clone()).or_default();
            if directory.files.is_empty() && subtrees.is_empty() {
                continue;
            }
            let id = directory.stage(subtrees, objects)?;
            if path.is_empty() {
                return Ok(id);
            }
            let (parent, name) = path::split(&path);
            waiting.entry(parent.to_vec()).or_default().push((name.to_vec(), id));
        }
        objects.stage(Kind::Tree, &[])
    }
}

impl Directory {
    fn stage(&mut self, subtrees: Subtrees, objects: &mut Objects) -> Result<ObjectId> {
        if let Some((id, _)) = self.written.as_ref().filter(|(_, before)| *before == subtrees) {
            return Ok(*id);
        }
        let entry = |name: &[u8], kind: EntryKind, oid| Entry {
            mode: kind.into(),
            filename: name.into(),
            oid,
        };
        let files =
            self.files.iter().map(|file| entry(&file.name, file.content.kind, file.content.id));
        let trees = subtrees.iter().map(|(name, id)| entry(name, EntryKind::Tree, *id));
        let mut tree = gix::objs::Tree { entries: files.chain(trees).collect() };
        tree.entries.sort();
        let mut data = Vec::new();
        tree.write_to(&mut data).map_err(|cause| objects.disk.write_failed(cause))?;
        let id = objects.stage(Kind::Tree, &data)?;
        self.written = Some((id, subtrees));
        Ok(id)
    }
}

/// Every file under a stored tree.
pub(crate) fn read_files(objects: &Objects, root: ObjectId) -> Result<Files> {
    let mut files = Files::new();
    let mut pending = vec![(Vec::new(), root)];
    while let Some((directory, id)) = pending.pop() {
        let level = Level::read(objects, Some(id))?;
        let inner = level.subtrees.into_iter();
        pending.extend(inner.map(|(name, id)| (path::subdirectory(&directory, &name), id)));
        for (name, content) in level.files {
            files.insert([&directory[..], &name].concat(), content);
        }
    }
    Ok(files)
}

/// What one stored tree holds directly, by name.
#[derive(Default)]
pub(crate) struct Level {
    pub files: Files,
    pub subtrees: BTreeMap<Vec<u8>, ObjectId>,
}

impl Level {
    /// No tree reads as an empty one.
    pub(crate) fn read(objects: &Objects, tree: Option<ObjectId>) -> Result<Level> {
        let mut level = Level::default();
        let Some(tree) = tree else { return Ok(level) };
        let malformed = || objects.disk.damaged(format!("tree {tree} is malformed"));
        for entry in TreeRefIter::from_bytes(&objects.read(tree, Kind::Tree)?, Sha1) {
            let entry = entry.map_err(|_| malformed())?;
            let (name, id) = (entry.filename.to_vec(), entry.oid.to_owned());
            if !path::is_storable(&name) {
                return Err(malformed());
            }
            match entry.mode.kind() {
                EntryKind::Tree => drop(level.subtrees.insert(name, id)),
                EntryKind::Commit => return Err(malformed()),
                kind => drop(level.files.insert(name, Content { kind, id })),
            }
        }
        Ok(level)
    }
}

/// Whether any of `files` is under `directory`.
pub(crate) fn has_any_under(files: &Files, directory: &[u8]) -> bool {
    let mut after = files.range::<[u8], _>((Bound::Included(directory), Bound::Unbounded));
    after.next().is_some_and(|(path, _)| path.starts_with(directory))
}
