//! One walk over a lane beside a tree, which finds all that may differ. It reads no file but `.gitignore`.

use std::path::Path;

use gix::ObjectId;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use super::Memory;
use crate::convert::Found;
use crate::disk::{self, Stamp};
use crate::error::Result;
use crate::index::{Entry, Index};
use crate::objects::Objects;
use crate::path::{self, GitPath};
use crate::patterns::Patterns;
use crate::repo::Repo;
use crate::tree::{Item, Tree};

const IGNORE_FILE: &[u8] = b".gitignore";
/// Keeps a new folder's path, and the walk's stack, within bounds.
const MAX_DEPTH: usize = 128;

/// Whose `.gitignore` files hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rules {
    OnDisk,
    InTree,
}

/// What the lane's index lists. Those paths count even if they are ignored.
#[derive(Default)]
pub(super) enum Staged {
    /// No more and no less than the surveyed tree.
    #[default]
    Same,
    Tree(ObjectId),
    Index(Index),
}

impl Staged {
    /// Whether `path` is staged, as a folder or else as a leaf. `None` if the surveyed tree decides.
    pub(super) fn has(
        &self,
        path: &[u8],
        is_folder: bool,
        objects: &Objects,
    ) -> Result<Option<bool>> {
        Ok(match self {
            Staged::Same => None,
            Staged::Tree(tree) => Some(
                objects.item(*tree, path)?.is_some_and(|it| it.as_tree().is_some() == is_folder),
            ),
            Staged::Index(index) if is_folder => Some(index.paths_under(path).next().is_some()),
            Staged::Index(index) => Some(index.item(path).is_some()),
        })
    }
}

#[derive(Default)]
pub(super) struct Survey {
    /// Files and links that are new, or not known to be as the tree has them.
    pub found: Vec<Found>,
    pub missing: Vec<(GitPath, Item)>,
    /// The rest of the tree's files, listed only for a check-out.
    pub unchanged: Vec<(GitPath, Entry)>,
    /// The tree's submodules that have a folder.
    pub submodules: Vec<(GitPath, ObjectId)>,
    /// Work that no commit can hold: nested repositories, and names that git refuses.
    pub foreign: Vec<GitPath>,
    /// What is nobody's work, such as sockets.
    pub litter: Vec<GitPath>,
    /// Folders that the tree lacks, innermost first.
    pub new_folders: Vec<GitPath>,
    pub staged: Staged,
}

struct Walk<'a> {
    repo: &'a Repo,
    lane: &'a Path,
    memory: &'a Memory,
    rules: Rules,
    /// Outermost first.
    ignore_files: Vec<Patterns>,
    survey: Survey,
}

impl Repo {
    pub(super) fn survey(
        &self,
        lane: &Path,
        memory: &Memory,
        tree: ObjectId,
        rules: Rules,
    ) -> Result<Survey> {
        let index = lane.join(".git/index");
        let staged = match (disk::stamp(&index)?, memory.index) {
            (Some(now), Some((then, listed))) if now == then && listed == tree => Staged::Same,
            (Some(now), Some((then, listed))) if now == then => Staged::Tree(listed),
            (Some(now), _) if now.is_file() => {
                Index::read(&index, &self.objects).map_or(Staged::Same, Staged::Index)
            }
            _ => Staged::Same,
        };
        let mut ignore_files = Vec::new();
        let global = self.config.user_file("core.excludesfile", "ignore", &self.git);
        for file in global.into_iter().chain([self.common_dir.join("info/exclude")]) {
            ignore_files
                .extend(disk::read(&file)?.map(|text| Patterns::new(b"", &text, self.case())));
        }
        let survey = Survey { staged, ..Survey::default() };
        let mut walk = Walk { repo: self, lane, memory, rules, ignore_files, survey };
        walk.folder(b"", Some(tree), false)?;
        Ok(walk.survey)
    }
}

impl Walk<'_> {
    fn folder(&mut self, folder: &[u8], id: Option<ObjectId>, is_ignored: bool) -> Result<()> {
        let tree = self.repo.objects.tree(id)?;
        let mut entries = disk::list(&path::under(self.lane, folder))?;
        entries.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        let has = |name: &[u8]| entries.binary_search_by(|entry| entry.0[..].cmp(name)).is_ok();
        if id.is_none() && (has(b".git") || path::parents(folder).count() >= MAX_DEPTH) {
            self.survey.foreign.push(folder.to_vec());
            return Ok(());
        }
        let outer = self.ignore_files.len();
        self.add_rules(folder, &tree, id.is_some(), has(IGNORE_FILE))?;
        let mut tracked = tree.iter().peekable();
        for (name, stamp) in &entries {
            while let Some((name, item)) = tracked.next_if(|(other, _)| *other < name) {
                self.miss(path::join(folder, name), *item)?;
            }
            let item = tracked.next_if(|(other, _)| *other == name).map(|(_, item)| *item);
            if name != b".git" {
                self.entry(path::join(folder, name), name, *stamp, item, is_ignored)?;
            } else if !folder.is_empty() {
                self.survey.litter.push(path::join(folder, name));
            }
        }
        tracked.try_for_each(|(name, item)| self.miss(path::join(folder, name), *item))?;
        self.ignore_files.truncate(outer);
        if id.is_none() {
            self.survey.new_folders.push(folder.to_vec());
        }
        Ok(())
    }

    fn entry(
        &mut self,
        path: GitPath,
        name: &[u8],
        stamp: Stamp,
        item: Option<Item>,
        in_ignored: bool,
    ) -> Result<()> {
        let (kind, is_folder) = (stamp.kind(), stamp.is_folder());
        if is_folder && stamp.mode & 0o700 != 0o700 {
            disk::open_up(&path::under(self.lane, &path), &stamp)?;
        }
        let is_valid = || path::is_valid_name(name, kind == Some(EntryKind::Link));
        match item {
            Some(item) if is_folder && item.is_submodule() => {
                self.survey.submodules.push((path, item.id));
                return Ok(());
            }
            Some(item) if is_folder && item.kind == EntryKind::Tree => {
                return self.folder(&path, Some(item.id), in_ignored || self.ignores(&path, true));
            }
            Some(item) if self.memory.known(&path, &stamp) == Some(item) => {
                if self.rules == Rules::InTree {
                    self.survey.unchanged.push((path, Entry::new(item, Some(stamp))));
                }
                return Ok(());
            }
            Some(item)
                if (item.is_file() || item.kind == EntryKind::Link)
                    && !is_folder
                    && kind.is_some()
                    && is_valid() =>
            {
                self.survey.found.push(Found { path, stamp, tracked: Some(item) });
                return Ok(());
            }
            Some(item) => self.miss(path.clone(), item)?,
            None => {}
        }
        let is_ignored = in_ignored || self.ignores(&path, is_folder);
        if is_ignored && self.survey.staged.has(&path, is_folder, &self.repo.objects)? != Some(true)
        {
            return Ok(());
        }
        match kind {
            None => self.survey.litter.push(path),
            Some(_) if !is_valid() => self.survey.foreign.push(path),
            Some(EntryKind::Tree) => self.folder(&path, None, is_ignored)?,
            Some(_) => self.survey.found.push(Found { path, stamp, tracked: None }),
        }
        Ok(())
    }

    fn miss(&mut self, path: GitPath, item: Item) -> Result<()> {
        self.repo
            .objects
            .each_leaf(path, item, &mut |path, item| self.survey.missing.push((path, item)))
    }

    fn ignores(&self, path: &[u8], is_folder: bool) -> bool {
        self.ignore_files.iter().rev().find_map(|file| file.verdict(path, is_folder)) == Some(true)
    }

    fn add_rules(
        &mut self,
        folder: &[u8],
        tree: &Tree,
        is_tracked: bool,
        is_on_disk: bool,
    ) -> Result<()> {
        let (file, case) = (path::join(folder, IGNORE_FILE), self.repo.case());
        let in_tree = tree.get(IGNORE_FILE).filter(|item| item.is_file());
        if let (Rules::InTree, Some(item)) = (self.rules, in_tree) {
            let text = self.repo.objects.read(item.id, Kind::Blob)?;
            self.ignore_files.push(Patterns::new(folder, &text, case));
        } else if is_on_disk && let Some(text) = disk::read_regular(&path::under(self.lane, &file))?
        {
            let patterns = Patterns::new(folder, &text, case);
            // A cache such as `.venv` ignores itself. In a tracked folder, that would hide later work.
            let is_cache = !is_tracked && patterns.verdict(&file, false) == Some(true);
            if self.rules == Rules::OnDisk || is_cache || self.ignores(&file, false) {
                self.ignore_files.push(patterns);
            }
        }
        Ok(())
    }
}
