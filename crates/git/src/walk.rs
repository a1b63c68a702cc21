//! Lists the files that count, a directory at a time, with a stack of its own rather than recursion.

use std::collections::HashMap;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Dir, FileType};

use crate::caches;
use crate::error::{Error, Result};
use crate::ignoring::{Ignoring, Verdict};
use crate::path;
use crate::rules::{IGNORE_FILE, Rules, Scope};
use crate::work_tree::{WorkTree, file_type, lstat, open_directory, open_file, unless_changed};

/// Git itself refuses trees that are a little deeper.
const MAX_DEPTH: usize = 2000;
const MAX_IGNORE_FILE_BYTES: u64 = 8 << 20;

/// Which files an operation covers.
///
/// Paths are relative to the work tree and `/`-separated, with no slash at either end. A name that
/// is not UTF-8 is given lossily here, and stored exactly.
pub trait Selection {
    fn includes(&self, file: &str) -> bool;

    /// `false` promises that nothing under `dir` is included. It is not asked of the root.
    fn may_include_under(&self, dir: &str) -> bool;
}

pub(crate) struct Everything;

impl Selection for Everything {
    fn includes(&self, _: &str) -> bool {
        true
    }

    fn may_include_under(&self, _: &str) -> bool {
        true
    }
}

/// The files that a checkpoint would hold, relative to `work_tree` and sorted.
pub fn list_files(work_tree: &Path, selection: &dyn Selection) -> Result<Vec<PathBuf>, Error> {
    let work_tree = WorkTree::new(work_tree);
    let mut files = Vec::new();
    for listing in Walk::new(&work_tree, selection, Ignore::Live)? {
        let listing = listing?;
        let directory = path::to_native(&listing.path);
        files.extend(listing.files.iter().map(|name| directory.join(path::to_native(name))));
    }
    files.sort();
    Ok(files)
}

/// Where a walk gets its ignore rules.
#[derive(Clone, Copy)]
pub(crate) enum Ignore<'a> {
    Nothing,
    Live,
    /// The live rules, with what a repository adds to them and takes away.
    AsGit(&'a Ignoring),
    /// All but what is tracked or given is ignored.
    Untracked(&'a Ignoring),
    /// The text of each directory's ignore file.
    Recorded(&'a HashMap<Vec<u8>, Vec<u8>>),
}

/// One directory. It comes before those under it.
pub(crate) struct Listing {
    pub path: Vec<u8>,
    pub directory: Arc<OwnedFd>,
    /// The names of the files and links that count, sorted.
    pub files: Vec<Vec<u8>>,
    /// FIFOs, sockets and devices.
    pub special: Vec<Vec<u8>>,
    pub has_dot_git: bool,
    /// The paths of the selected files and directories that git ignores, unless this is in a cache.
    pub ignored: Vec<Vec<u8>>,
    /// The ignore file that was obeyed here.
    pub ignore_text: Option<Vec<u8>>,
}

pub(crate) trait Listings: Iterator<Item = Result<Listing>> {}

impl<T: Iterator<Item = Result<Listing>>> Listings for T {}

pub(crate) struct Walk<'a> {
    work_tree: &'a WorkTree,
    selection: &'a dyn Selection,
    ignore: Ignore<'a>,
    rules: Rules,
    pending: Vec<Pending>,
}

struct Pending {
    /// Shared, so a directory stays open only while it has subdirectories left to visit.
    parent: Arc<OwnedFd>,
    path: Vec<u8>,
    depth: usize,
    scope: Scope,
    /// It is entered only for the tracked files under it.
    is_ignored: bool,
    in_cache: bool,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(
        work_tree: &'a WorkTree,
        selection: &'a dyn Selection,
        ignore: Ignore<'a>,
    ) -> Result<Walk<'a>> {
        let mut start =
            Walk::everything_under(work_tree, Arc::new(work_tree.open_root()?), Vec::new());
        if let (Ignore::AsGit(ignoring), Some(root)) = (ignore, start.pending.first_mut()) {
            (start.rules, root.scope) = ignoring.outer_rules();
        }
        Ok(Walk { selection, ignore, ..start })
    }

    /// Walks the directory `path`, which is in `parent`, with no selection and no ignore rules.
    pub(crate) fn everything_under(
        work_tree: &'a WorkTree,
        parent: Arc<OwnedFd>,
        path: Vec<u8>,
    ) -> Walk<'a> {
        let depth = path.iter().filter(|&&byte| byte == b'/').count();
        Walk {
            work_tree,
            selection: &Everything,
            ignore: Ignore::Nothing,
            rules: Rules::default(),
            pending: vec![Pending {
                parent,
                path,
                depth,
                scope: Scope::default(),
                is_ignored: false,
                in_cache: false,
            }],
        }
    }

    /// Goes no deeper into `directory`, which was the last to be listed.
    pub(crate) fn skip_under(&mut self, directory: &[u8]) {
        while self.pending.pop_if(|next| next.path.starts_with(directory)).is_some() {}
    }

    fn advance(&mut self) -> Result<Option<Listing>> {
        while let Some(pending) = self.pending.pop() {
            if pending.depth > MAX_DEPTH {
                let top = pending.path.split(|&byte| byte == b'/').next().unwrap_or_default();
                return Err(Error::TooDeep { path: self.work_tree.native(top), limit: MAX_DEPTH });
            }
            let failed = |cause| self.work_tree.error("read", &pending.path, cause);
            if let Some(directory) = self.open(&pending).map_err(failed)? {
                let entries = read_entries(&directory).map_err(failed)?;
                return self.sort_out(pending, directory, entries).map(Some);
            }
        }
        Ok(None)
    }

    fn open(&self, pending: &Pending) -> io::Result<Option<Arc<OwnedFd>>> {
        if pending.path.is_empty() {
            return Ok(Some(Arc::clone(&pending.parent)));
        }
        match open_directory(&pending.parent, path::split(&pending.path).1)? {
            Some(directory) if !self.work_tree.is_store(&directory)? => {
                Ok(Some(Arc::new(directory)))
            }
            _ => Ok(None),
        }
    }

    fn sort_out(
        &mut self,
        Pending { path, depth, mut scope, is_ignored, in_cache, .. }: Pending,
        directory: Arc<OwnedFd>,
        entries: Vec<(Vec<u8>, FileType)>,
    ) -> Result<Listing> {
        let is_ignore_file =
            |(name, kind): &(Vec<u8>, _)| name == IGNORE_FILE && *kind == FileType::RegularFile;
        let ignore_text = match self.ignore {
            Ignore::Recorded(texts) => texts.get(&path).cloned(),
            Ignore::Live | Ignore::AsGit(_) if entries.iter().any(is_ignore_file) => {
                read_ignore_file(&directory).map_err(|cause| {
                    self.work_tree.error("read", &[&path, IGNORE_FILE].concat(), cause)
                })?
            }
            Ignore::Live | Ignore::AsGit(_) | Ignore::Untracked(_) | Ignore::Nothing => None,
        };
        if let Some(text) = &ignore_text {
            scope = self.rules.add(scope, &path, text);
        }
        let (mut files, mut special, mut has_dot_git) = (Vec::new(), Vec::new(), false);
        let in_cache =
            in_cache || caches::is_ignored_cache(&path, &entries, is_ignored, &self.rules, scope);
        let lists_ignored = matches!(self.ignore, Ignore::AsGit(_)) && !in_cache;
        let (mut child, mut ignored) = (path.clone(), Vec::new());
        for (name, kind) in entries {
            child.truncate(path.len());
            child.extend_from_slice(&name);
            let verdict = |is_directory| {
                let is_matched = is_ignored || self.rules.ignores(scope, &child, is_directory);
                match self.ignore {
                    Ignore::AsGit(ignoring) => ignoring.verdict(&child, is_directory, is_matched),
                    Ignore::Untracked(ignoring) => ignoring.verdict(&child, is_directory, true),
                    _ if is_matched => Verdict::Ignored,
                    _ => Verdict::Counts,
                }
            };
            match kind {
                _ if path::is_dot_git(&name) => has_dot_git = true,
                FileType::Directory => {
                    if !self.selection.may_include_under(&String::from_utf8_lossy(&child)) {
                        continue;
                    }
                    let (verdict, path) = (verdict(true), path::subdirectory(&path, &name));
                    if verdict != Verdict::Ignored {
                        self.pending.push(Pending {
                            parent: Arc::clone(&directory),
                            path,
                            depth: depth + 1,
                            scope,
                            is_ignored: verdict == Verdict::HoldsTracked,
                            in_cache,
                        });
                    } else if lists_ignored {
                        ignored.push(path);
                    }
                }
                FileType::RegularFile | FileType::Symlink => {
                    if !self.selection.includes(&String::from_utf8_lossy(&child)) {
                        continue;
                    }
                    if verdict(false) != Verdict::Counts {
                        ignored.extend(lists_ignored.then(|| child.clone()));
                    } else if !matches!(self.ignore, Ignore::AsGit(git) if git.is_debris(&directory, &child))
                    {
                        files.push(name);
                    }
                }
                _ => special.push(name),
            }
        }
        Ok(Listing { path, directory, files, special, has_dot_git, ignored, ignore_text })
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<Listing>;

    fn next(&mut self) -> Option<Result<Listing>> {
        self.advance().transpose()
    }
}

pub(crate) fn read_entries(directory: &OwnedFd) -> io::Result<Vec<(Vec<u8>, FileType)>> {
    let mut entries = Vec::new();
    for entry in unless_changed(Dir::read_from(directory))?.into_iter().flatten() {
        let Some(entry) = unless_changed(entry)? else { break };
        let name = entry.file_name().to_bytes();
        let kind = match entry.file_type() {
            _ if name == b"." || name == b".." => None,
            FileType::Unknown => lstat(directory, name)?.as_ref().map(file_type),
            kind => Some(kind),
        };
        entries.extend(kind.map(|kind| (name.to_vec(), kind)));
    }
    entries.sort_unstable_by(|left, right| left.0.cmp(&right.0));
    // A name that is replaced during the listing can be seen twice.
    entries.dedup_by(|left, right| left.0 == right.0);
    Ok(entries)
}

pub(crate) fn read_ignore_file(directory: &OwnedFd) -> io::Result<Option<Vec<u8>>> {
    let Some((file, _)) = open_file(directory, IGNORE_FILE)? else { return Ok(None) };
    let mut text = Vec::new();
    if file.take(MAX_IGNORE_FILE_BYTES + 1).read_to_end(&mut text)? as u64 > MAX_IGNORE_FILE_BYTES {
        let limit = format!("an ignore file may hold {} MiB at most", MAX_IGNORE_FILE_BYTES >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, limit));
    }
    Ok(Some(text))
}
