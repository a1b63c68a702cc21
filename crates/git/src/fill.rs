//! Makes a folder that is ours, in whatever state, hold a stored tree.
//!
//! It works from what it finds, so a killed fill is mended by the next one.

use std::collections::BTreeSet;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::rc::Rc;
use std::{fs, io};

use gix::ObjectId;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;
use rustix::fs::{AtFlags, FileType, Mode, chmodat, mkdirat, unlinkat};
use rustix::io::Errno;

use crate::capture::Stamp;
use crate::error::{Error, Result};
use crate::ignoring::{Ignoring, Verdict};
use crate::objects::Objects;
use crate::rules::{IGNORE_FILE, Rules, Scope};
use crate::tree::{Content, Directory, File, Level, Tree};
use crate::walk::{read_entries, read_ignore_file};
use crate::work_tree::{Descent, WorkTree, file_type, lstat, open_directory};
use crate::{Selection, caches, path, write};

const OWNER_ALL: u32 = 0o700;

pub(crate) struct Fill<'a> {
    pub objects: &'a Objects,
    pub work_tree: &'a WorkTree,
    pub selection: &'a dyn Selection,
    /// Caches that this ignores are kept. With `None`, nothing is.
    pub ignoring: Option<&'a Ignoring>,
    /// A directory to leave alone, as another fill sees to it.
    pub spared: Option<&'a [u8]>,
}

struct Pending {
    parent: Rc<OwnedFd>,
    path: Vec<u8>,
    tree: Option<ObjectId>,
    scope: Scope,
    is_ignored: bool,
    in_cache: bool,
}

impl Fill<'_> {
    /// Brings the folder and its `cache` into line with `tree`. Returns the ignored paths it kept.
    pub(crate) fn run(
        &self,
        tree: Option<ObjectId>,
        cache: &mut Tree,
    ) -> Result<BTreeSet<Vec<u8>>> {
        let mut before = std::mem::take(cache);
        let (mut after, mut kept) = (Tree::default(), BTreeSet::new());
        let (mut rules, scope) = self.ignoring.map(Ignoring::outer_rules).unwrap_or_default();
        let parent = Rc::new(self.work_tree.open_root()?);
        let mut pending = vec![Pending {
            parent,
            path: Vec::new(),
            tree,
            scope,
            is_ignored: false,
            in_cache: false,
        }];
        while let Some(next) = pending.pop() {
            let known = before.0.remove(&next.path).unwrap_or_default();
            let path = next.path.clone();
            after.0.insert(path, self.directory(next, known, &mut rules, &mut kept, &mut pending)?);
        }
        self.remove_empty(&after)?;
        // Nothing else has been writing here, so the stamps are judged against the end of the fill.
        let now = Stamp::of(&self.objects.disk.touch()?);
        for file in after.0.values_mut().flat_map(|directory| &mut directory.files) {
            file.stamp.take_if(|stamp| !stamp.is_settled(&now));
        }
        *cache = after;
        Ok(kept)
    }

    fn directory(
        &self,
        here: Pending,
        known: Directory,
        rules: &mut Rules,
        kept: &mut BTreeSet<Vec<u8>>,
        pending: &mut Vec<Pending>,
    ) -> Result<Directory> {
        let failed = |cause| self.work_tree.error("write", &here.path, cause);
        let directory = match path::split(&here.path).1 {
            [] => Rc::clone(&here.parent),
            name => Rc::new(enter(&here.parent, name).map_err(failed)?),
        };
        let child = |name: &[u8]| [&here.path, name].concat();
        let known_file = |name: &[u8]| {
            known.files.get(known.files.binary_search_by(|file| file.name[..].cmp(name)).ok()?)
        };
        let mut wanted = Level::read(self.objects, here.tree)?;
        wanted.files.retain(|name, _| self.selection.includes(&path::to_text(&child(name))));
        wanted
            .subtrees
            .retain(|name, _| self.selection.may_include_under(&path::to_text(&child(name))));
        let scope = self.scope_in(&here, &directory, &wanted, rules)?;
        let is_matched = |name: &[u8], is_directory| {
            here.is_ignored || rules.ignores(scope, &child(name), is_directory)
        };
        let entries = read_entries(&directory).map_err(failed)?;
        let in_cache = here.in_cache
            || caches::is_ignored_cache(&here.path, &entries, here.is_ignored, rules, scope);
        let mut visit = |name: &[u8], tree| {
            let (parent, path) = (Rc::clone(&directory), path::subdirectory(&here.path, name));
            let is_ignored = is_matched(name, true);
            pending.push(Pending { parent, path, tree, scope, is_ignored, in_cache });
        };

        for (name, kind) in entries {
            let is_directory = kind == FileType::Directory;
            let is_ignored = |ignoring: &Ignoring| {
                let is_matched = is_matched(&name, is_directory);
                ignoring.verdict(&child(&name), is_directory, is_matched) == Verdict::Ignored
            };
            let inner = || path::subdirectory(&here.path, &name);
            if wanted.files.contains_key(&name)
                || wanted.subtrees.contains_key(&name)
                || is_directory && self.spared.is_some_and(|spared| spared == inner())
            {
                continue;
            } else if path::is_dot_git(&name) || is_directory && self.ignoring.is_none() {
                remove_all(&self.work_tree.native(&child(&name)))?;
            } else if self.ignoring.is_some_and(is_ignored)
                && (in_cache || is_directory && caches::is_cache_in(&directory, &name))
                // What counted in the last use is that use's work, and no cache.
                && known_file(&name).is_none()
                && (name != IGNORE_FILE || here.tree.is_none())
            {
                kept.insert(if is_directory { inner() } else { child(&name) });
            } else if is_directory {
                visit(&name, None);
            } else {
                unlinkat(&directory, &name[..], AtFlags::empty())
                    .map_err(|cause| self.work_tree.error("remove", &child(&name), cause))?;
            }
        }
        wanted.subtrees.iter().for_each(|(name, tree)| visit(name, Some(*tree)));

        let mut files = Vec::with_capacity(wanted.files.len());
        let mut is_unchanged = wanted.files.len() == known.files.len();
        for (name, content) in wanted.files {
            let known = known_file(&name).filter(|known| known.content == content);
            is_unchanged &= known.is_some();
            let stamp =
                self.file(&directory, &child(&name), content, known.and_then(|known| known.stamp))?;
            files.push(File { name, content, stamp });
        }
        Ok(Directory { files, written: known.written.filter(|_| is_unchanged) })
    }

    /// The rules are the tree's, not those that the last use left. But a directory that the tree
    /// lacks may be a cache that ignores itself, as many tools' do.
    fn scope_in(
        &self,
        here: &Pending,
        directory: &OwnedFd,
        wanted: &Level,
        rules: &mut Rules,
    ) -> Result<Scope> {
        if let Some(file) =
            wanted.files.get(IGNORE_FILE).filter(|file| file.kind != EntryKind::Link)
        {
            return Ok(rules.add(here.scope, &here.path, &self.objects.read(file.id, Kind::Blob)?));
        }
        if here.tree.is_none()
            && let Ok(Some(text)) = read_ignore_file(directory)
        {
            let scope = rules.add(here.scope, &here.path, &text);
            if rules.ignore_themselves(scope, &here.path) {
                return Ok(scope);
            }
        }
        Ok(here.scope)
    }

    /// A file that is right already is left alone, so that build tools see no change.
    fn file(
        &self,
        directory: &OwnedFd,
        file: &[u8],
        content: Content,
        known: Option<Stamp>,
    ) -> Result<Option<Stamp>> {
        let name = path::split(file).1;
        let failed = |cause| self.work_tree.error("write", file, cause);
        if let Some(stat) = lstat(directory, name).map_err(failed)? {
            let stamp = Some(Stamp::of(&stat));
            let is_same = || {
                write::identify(directory, name, &stat).is_ok_and(|found| found == Some(content))
            };
            if stat.st_mode & 0o600 == 0o600 && (stamp == known || is_same()) {
                return Ok(stamp);
            }
            remove_all(&self.work_tree.native(file))?;
        }
        write::create(self.objects, directory, name, content, None, failed)?;
        Ok(lstat(directory, name).map_err(failed)?.as_ref().map(Stamp::of))
    }

    /// Tries each directory that has no file under it. Those that hold ignored files stay.
    fn remove_empty(&self, tree: &Tree) -> Result<()> {
        let mut last_with_files: &[u8] = b"";
        for (path, directory) in tree.0.iter().rev() {
            let (parent, name) = path::split(path);
            if !directory.files.is_empty() {
                last_with_files = path;
            } else if !last_with_files.starts_with(path)
                && let Descent::Reached(parent) = self.work_tree.descend(parent)?
            {
                let _ = unlinkat(parent, name, AtFlags::REMOVEDIR);
            }
        }
        Ok(())
    }
}

/// Makes `copy` a directory, and each step down `prefix` from it.
pub(crate) fn make_way(copy: &Path, prefix: &[u8]) -> Result<()> {
    let mut opened = WorkTree::new(copy.parent().unwrap_or(copy)).open_root()?;
    for directory in path::ancestors(prefix) {
        let name = match path::split(directory).1 {
            [] => copy.file_name().unwrap_or_default().as_encoded_bytes(),
            name => name,
        };
        opened = enter(&opened, name)
            .map_err(|cause| WorkTree::new(copy).error("write", directory, cause))?;
    }
    Ok(())
}

/// Opens `name` as a directory that we can write to, whatever is there now.
fn enter(parent: &OwnedFd, name: &[u8]) -> io::Result<OwnedFd> {
    match lstat(parent, name)? {
        Some(stat) if file_type(&stat) == FileType::Directory => {
            let mode = Mode::from_raw_mode(stat.st_mode);
            if !mode.contains(Mode::RWXU) {
                chmodat(parent, name, mode | Mode::RWXU, AtFlags::empty())?;
            }
        }
        other => {
            if other.is_some() {
                unlinkat(parent, name, AtFlags::empty())?;
            }
            mkdirat(parent, name, Mode::from_raw_mode(0o777))?;
        }
    }
    open_directory(parent, name)?.ok_or_else(|| Errno::NOENT.into())
}

/// Removes a file, or a directory and all that it holds, read-only directories included.
fn remove_all(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path)
            .or_else(|_| make_writable(path).and_then(|()| fs::remove_dir_all(path))),
        _ => fs::remove_file(path),
    };
    removed.map_err(|cause| Error::io("remove", path, cause))
}

fn make_writable(top: &Path) -> io::Result<()> {
    let mut pending = vec![top.to_owned()];
    while let Some(directory) = pending.pop() {
        fs::set_permissions(&directory, fs::Permissions::from_mode(OWNER_ALL))?;
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    Ok(())
}
