//! Works out how the work tree differs from a target, and then removes the differences.
//!
//! A plan depends only on the target and on what is there now, so after a kill the next one carries
//! on from wherever the last one stopped.

use std::fs::File;
use std::io;
use std::ops::Bound;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use gix::objs::Kind;
use gix::objs::tree::EntryKind;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, fchmod, openat, symlinkat, unlinkat};

use crate::capture::Capture;
use crate::error::{Error, Result};
use crate::objects::Objects;
use crate::path;
use crate::tree::{Content, Files};
use crate::walk::Walk;
use crate::work_tree::{Descent, WorkTree, file_type, lstat, unless_changed};

pub(crate) struct Plan<'a> {
    work_tree: &'a WorkTree,
    target: Files,
    /// The files that count, and any others that are in the target's way.
    pub present: Files,
    /// Directories and special files in the target's way, each listed before what it holds.
    clutter: Vec<Vec<u8>>,
}

impl<'a> Plan<'a> {
    /// Looks at each of the target's paths that the walk, which found `present`, did not account for.
    pub(crate) fn new(
        work_tree: &'a WorkTree,
        capture: &mut Capture,
        target: Files,
        present: Files,
    ) -> Result<Plan<'a>> {
        let mut plan = Plan { work_tree, target: Files::new(), present, clutter: Vec::new() };
        for file in target.keys() {
            if !plan.present.contains_key(file) {
                match work_tree.descend(path::split(file).0)? {
                    Descent::Missing => {}
                    Descent::Reached(directory) => plan.add_obstacle(capture, directory, file)?,
                    Descent::Blocked(path, directory) => {
                        plan.add_obstacle(capture, directory, &path)?
                    }
                }
            }
        }
        Ok(Plan { target, ..plan })
    }

    fn add_obstacle(&mut self, capture: &mut Capture, parent: OwnedFd, path: &[u8]) -> Result<()> {
        let (parent_path, name) = path::split(path);
        let stat =
            lstat(&parent, name).map_err(|cause| self.work_tree.error("read", path, cause))?;
        match stat.as_ref().map(file_type) {
            None => {}
            Some(FileType::RegularFile | FileType::Symlink) => {
                self.add_file(capture, &parent, parent_path, name.to_vec())?;
            }
            Some(FileType::Directory) => {
                let directory = path::subdirectory(parent_path, name);
                for listing in Walk::everything_under(self.work_tree, Arc::new(parent), directory) {
                    let listing = listing?;
                    if listing.has_dot_git {
                        return Err(Error::RepositoryInTheWay {
                            path: self.work_tree.native(path),
                        });
                    }
                    self.clutter.push(listing.path.clone());
                    self.clutter.extend(
                        listing.special.iter().map(|name| [&listing.path[..], name].concat()),
                    );
                    for name in listing.files {
                        self.add_file(capture, &listing.directory, &listing.path, name)?;
                    }
                }
            }
            Some(_) => self.clutter.push(path.to_vec()),
        }
        Ok(())
    }

    fn add_file(
        &mut self,
        capture: &mut Capture,
        directory: &OwnedFd,
        directory_path: &[u8],
        name: Vec<u8>,
    ) -> Result<()> {
        let path = [directory_path, &name].concat();
        if !self.present.contains_key(&path)
            && let Some(file) = capture.file(directory, directory_path, name, None)?
        {
            self.present.insert(path, file.content);
        }
        Ok(())
    }

    /// How many files are to be written or removed.
    pub(crate) fn changes(&self) -> usize {
        self.removals().count() + self.writes().count()
    }

    pub(crate) fn verify(&self, objects: &Objects) -> Result<()> {
        self.writes().try_for_each(|(_, content)| objects.verify(content.id, Kind::Blob))
    }

    pub(crate) fn apply(&self, objects: &Objects) -> Result<()> {
        for path in self.removals().chain(self.clutter.iter().rev()) {
            self.remove(path)?;
            self.remove_emptied(path::split(path).0);
        }
        let mut opened: Option<(&[u8], OwnedFd)> = None;
        for (path, &content) in self.writes() {
            let parent = path::split(path).0;
            let directory = match opened.take() {
                Some((last, directory)) if last == parent => directory,
                _ => self.work_tree.make_directory(parent)?,
            };
            self.write(objects, &directory, path, content)?;
            opened = Some((parent, directory));
        }
        Ok(())
    }

    fn removals(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.present.keys().filter(|path| !self.target.contains_key(*path))
    }

    fn writes(&self) -> impl Iterator<Item = (&Vec<u8>, &Content)> {
        self.target.iter().filter(|&(path, content)| self.present.get(path) != Some(content))
    }

    /// Removes a file or an empty directory, if it is still there.
    fn remove(&self, path: &[u8]) -> Result<()> {
        let (parent, name) = path::split(path);
        let flags = if path.ends_with(b"/") { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        if let Descent::Reached(parent) = self.work_tree.descend(parent)? {
            unless_changed(unlinkat(parent, name, flags))
                .map_err(|cause| self.work_tree.error("remove", path, cause))?;
        }
        Ok(())
    }

    /// Removes `directory` and its parents, for as long as they are empty and the target lacks them.
    fn remove_emptied(&self, mut directory: &[u8]) {
        let is_wanted = |directory: &[u8]| {
            let mut after =
                self.target.range::<[u8], _>((Bound::Included(directory), Bound::Unbounded));
            directory.is_empty()
                || after.next().is_some_and(|(path, _)| path.starts_with(directory))
        };
        while !is_wanted(directory) && self.remove(directory).is_ok() {
            directory = path::split(directory).0;
        }
    }

    fn write(
        &self,
        objects: &Objects,
        directory: &OwnedFd,
        path: &[u8],
        content: Content,
    ) -> Result<()> {
        let failed = |cause: io::Error| self.work_tree.error("write", path, cause);
        let name = path::split(path).1;
        let old = lstat(directory, name).map_err(failed)?;
        // Always a new file: writing to the old one would reach its hard links too.
        unless_changed(unlinkat(directory, name, AtFlags::empty())).map_err(failed)?;
        if content.kind == EntryKind::Link {
            let target = objects.read(content.id, Kind::Blob)?;
            return symlinkat(target, directory, name).map_err(|cause| failed(cause.into()));
        }
        // Git knows only the executable bit, so a private file keeps the rest of its permissions.
        let old = old.filter(|stat| file_type(stat) == FileType::RegularFile);
        let access = old.map_or(0o666, |stat| stat.st_mode & 0o666);
        let execute = if content.kind == EntryKind::BlobExecutable {
            0o100 | (access & 0o044) >> 2
        } else {
            0
        };
        let mode = Mode::from_raw_mode(access | execute);
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = openat(directory, name, flags, mode).map_err(|cause| failed(cause.into()))?;
        if old.is_some() {
            fchmod(&file, mode).map_err(|cause| failed(cause.into()))?;
        }
        objects.copy(content.id, Kind::Blob, &mut File::from(file), failed)
    }
}
