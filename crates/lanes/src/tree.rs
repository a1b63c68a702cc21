//! Reading, comparing and editing trees.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::tree::EntryKind;
use gix::objs::{Kind, TreeRefIter};

use crate::error::Result;
use crate::objects::Objects;
use crate::path::{self, GitPath};
use crate::repo::lock;

/// Beyond room for two of the largest tree that has been checked out.
const SPARE_CACHED_ENTRIES: usize = 30_000;

/// What a tree holds under one name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Item {
    pub kind: EntryKind,
    pub id: ObjectId,
}

impl Item {
    pub(crate) fn as_tree(self) -> Option<ObjectId> {
        (self.kind == EntryKind::Tree).then_some(self.id)
    }

    pub(crate) fn is_submodule(self) -> bool {
        self.kind == EntryKind::Commit
    }

    pub(crate) fn is_file(self) -> bool {
        matches!(self.kind, EntryKind::Blob | EntryKind::BlobExecutable)
    }

    pub(crate) fn mode(self) -> &'static str {
        match self.kind {
            EntryKind::Tree => "40000",
            EntryKind::Blob => "100644",
            EntryKind::BlobExecutable => "100755",
            EntryKind::Link => "120000",
            EntryKind::Commit => "160000",
        }
    }
}

pub(crate) type Tree = BTreeMap<Vec<u8>, Item>;

/// One path that differs between two trees. Neither side is a tree.
#[derive(Clone)]
pub(crate) struct Change {
    pub path: GitPath,
    pub old: Option<Item>,
    pub new: Option<Item>,
}

#[derive(Default)]
pub(crate) struct TreeCache {
    trees: HashMap<ObjectId, Arc<Tree>>,
    entries: usize,
    largest: usize,
}

impl Objects {
    /// No id gives an empty tree.
    pub(crate) fn tree(&self, id: Option<ObjectId>) -> Result<Arc<Tree>> {
        let Some(id) = id.filter(|id| !id.is_empty_tree()) else { return Ok(Arc::default()) };
        if let Some(tree) = lock(&self.trees).trees.get(&id) {
            return Ok(tree.clone());
        }
        let data = self.read(id, Kind::Tree)?;
        let entries = TreeRefIter::from_bytes(&data, self.hash).map(|entry| {
            let entry = entry.map_err(|_| self.damaged(format!("tree {id} is malformed")))?;
            Ok((
                entry.filename.to_vec(),
                Item { kind: entry.mode.kind(), id: entry.oid.to_owned() },
            ))
        });
        Ok(self.remember(id, entries.collect::<Result<_>>()?))
    }

    pub(crate) fn expect_trees_of(&self, files: usize) {
        let mut cache = lock(&self.trees);
        cache.largest = cache.largest.max(files);
    }

    fn remember(&self, id: ObjectId, tree: Tree) -> Arc<Tree> {
        let (tree, mut cache) = (Arc::new(tree), lock(&self.trees));
        if cache.entries > 2 * cache.largest + SPARE_CACHED_ENTRIES {
            *cache = TreeCache { largest: cache.largest, ..TreeCache::default() };
        }
        cache.entries += tree.len();
        cache.trees.insert(id, tree.clone());
        tree
    }

    pub(crate) fn item(&self, tree: ObjectId, path: &[u8]) -> Result<Option<Item>> {
        let top = Some(Item { kind: EntryKind::Tree, id: tree });
        path.split_str("/").try_fold(top, |item, name| {
            Ok(self.tree(item.and_then(Item::as_tree))?.get(name).copied())
        })
    }

    /// Calls `visit` for all but trees at or under `item`, which is at `path`.
    pub(crate) fn each_leaf(
        &self,
        path: GitPath,
        item: Item,
        visit: &mut dyn FnMut(GitPath, Item),
    ) -> Result<()> {
        if item.kind != EntryKind::Tree {
            visit(path, item);
            return Ok(());
        }
        let tree = self.tree(Some(item.id))?;
        tree.iter()
            .try_for_each(|(name, item)| self.each_leaf(path::join(&path, name), *item, visit))
    }

    pub(crate) fn leaves(&self, tree: ObjectId) -> Result<Vec<(GitPath, Item)>> {
        let (mut leaves, top) = (Vec::new(), Item { kind: EntryKind::Tree, id: tree });
        self.each_leaf(Vec::new(), top, &mut |path, item| leaves.push((path, item)))?;
        Ok(leaves)
    }

    /// In the order of their paths.
    pub(crate) fn changes(&self, old: ObjectId, new: ObjectId) -> Result<Vec<Change>> {
        let (mut changes, mut open) = (Vec::new(), vec![(Vec::new(), Some(old), Some(new))]);
        while let Some((folder, old, new)) = open.pop() {
            if old == new {
                continue;
            }
            let (old, new) = (self.tree(old)?, self.tree(new)?);
            for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
                let sides = [old.get(name).copied(), new.get(name).copied()];
                if sides[0] == sides[1] {
                    continue;
                }
                let path = path::join(&folder, name);
                let [old, new] = sides.map(|side| side.and_then(Item::as_tree));
                open.push((path.clone(), old, new));
                let [old, new] = sides.map(|side| side.filter(|item| item.as_tree().is_none()));
                if old != new {
                    changes.push(Change { path, old, new });
                }
            }
        }
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(changes)
    }

    /// `tree` with each path set or removed. An edit inside a folder applies after one to the folder.
    pub(crate) fn edit(
        &self,
        tree: ObjectId,
        edits: &[(GitPath, Option<Item>)],
    ) -> Result<ObjectId> {
        let edits = edits.iter().map(|(path, item)| (&path[..], *item)).collect();
        match self.edit_folder(Some(tree), edits)? {
            Some(id) => Ok(id),
            None => self.write(Kind::Tree, &[]),
        }
    }

    fn edit_folder(
        &self,
        id: Option<ObjectId>,
        edits: Vec<(&[u8], Option<Item>)>,
    ) -> Result<Option<ObjectId>> {
        let mut tree = Tree::clone(&*self.tree(id)?);
        let mut deeper = BTreeMap::<_, Vec<_>>::new();
        for (path, item) in edits {
            match (path.split_once_str("/"), item) {
                (Some((name, rest)), _) => deeper.entry(name).or_default().push((rest, item)),
                (None, Some(item)) => drop(tree.insert(path.to_vec(), item)),
                (None, None) => drop(tree.remove(path)),
            }
        }
        for (name, edits) in deeper {
            let old = tree.get(name).and_then(|item| item.as_tree());
            if let Some(id) = self.edit_folder(old, edits)? {
                tree.insert(name.to_vec(), Item { kind: EntryKind::Tree, id });
            } else if old.is_some() {
                tree.remove(name);
            }
        }
        if tree.is_empty() { Ok(None) } else { self.write_tree(tree).map(Some) }
    }

    fn write_tree(&self, tree: Tree) -> Result<ObjectId> {
        let mut entries: Vec<_> = tree.iter().collect();
        // Git sorts a folder as if its name ended in a slash.
        let slash = |item: &Item| item.as_tree().map(|_| &b'/');
        entries.sort_by(|(a, x), (b, y)| a.iter().chain(slash(x)).cmp(b.iter().chain(slash(y))));
        let mut data = Vec::new();
        for (name, item) in entries {
            for part in [item.mode().as_bytes(), b" ", name, b"\0", item.id.as_bytes()] {
                data.extend_from_slice(part);
            }
        }
        let id = self.write(Kind::Tree, &data)?;
        self.remember(id, tree);
        Ok(id)
    }
}
