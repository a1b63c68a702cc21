//! Stages the work tree's files, reading only those whose status has changed.

use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::{panic, thread};

use gix::ObjectId;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;
use rustix::fs::{FileType, Stat, readlinkat};
use rustix::io::Errno;

use crate::error::Result;
use crate::objects::Objects;
use crate::rules::IGNORE_FILE;
use crate::tree::{Content, Directory, File, Files, Tree};
use crate::walk::{Listing, Listings};
use crate::work_tree::{WorkTree, file_type, lstat, open_file, unless_changed};

/// The longest tick of any file system's clock.
const LONGEST_TICK_NANOS: i64 = 2_000_000_000;
const FILES_WORTH_A_THREAD: usize = 1000;
/// One thread lists the directories, and cannot keep more than these busy.
const MAX_CHECKERS: usize = 4;
/// Each of these is an open file.
const DIRECTORIES_AHEAD: usize = 64;

/// What changes when a file does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    mode: u32,
    modified: i64,
    /// No program can set this time back, as it can the other.
    changed: i64,
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub(crate) fn of(stat: &Stat) -> Stamp {
        let nanos =
            |seconds: i64, nanos: i64| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
        Stamp {
            device: stat.st_dev as u64,
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            mode: stat.st_mode as u32,
            modified: nanos(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: nanos(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }

    /// Whether any write after `now` must give the file another stamp. One that was changed in the
    /// current tick could be rewritten within it and look just the same.
    pub(crate) fn is_settled(&self, now: &Stamp) -> bool {
        let margin = if self.device == now.device { 0 } else { LONGEST_TICK_NANOS };
        self.changed.saturating_add(margin) < now.changed
    }
}

/// The files of a walk, and the ignore files that it obeyed.
type Found = (Tree, Files);

/// A directory as it is listed now, and as it was last captured.
struct Visit {
    listing: Listing,
    before: Directory,
    is_untouched: bool,
}

impl Visit {
    fn check(&mut self) {
        let Listing { directory, files, .. } = &self.listing;
        let is_as_before = |(name, known): (&Vec<u8>, &File)| {
            let stamp = || lstat(directory, name).ok().flatten().as_ref().map(Stamp::of);
            *name == known.name && known.stamp.is_some() && known.stamp == stamp()
        };
        self.is_untouched = files.len() == self.before.files.len()
            && files.iter().zip(&self.before.files).all(is_as_before);
    }
}

/// Nearly all of the time in a large tree goes to the status of files that have not changed.
fn check_in_parallel(
    work_tree: &WorkTree,
    mut visits: impl Iterator<Item = Result<Visit>>,
    take_in: impl FnMut(Visit) -> Result<()> + Send,
) -> Result<()> {
    let count = thread::available_parallelism().map_or(1, usize::from).min(MAX_CHECKERS);
    let (sender, receiver) = mpsc::sync_channel::<Result<Visit>>(DIRECTORIES_AHEAD);
    let take_in = Mutex::new(take_in);
    let check = |receiver: Arc<Mutex<mpsc::Receiver<Result<Visit>>>>| {
        std::iter::from_fn(|| lock(&receiver).recv().ok()).try_for_each(|visit| {
            let mut visit = visit?;
            visit.check();
            lock(&take_in)(visit)
        })
    };
    thread::scope(|scope| {
        let start = |receiver| thread::Builder::new().spawn_scoped(scope, || check(receiver));
        let checkers = std::iter::repeat_n(Arc::new(Mutex::new(receiver)), count).map(start);
        let checkers: std::io::Result<Vec<_>> = checkers.collect();
        // Sending fails when every checker has stopped at an error, which it returns.
        let _ = visits.try_for_each(|visit| sender.send(visit).map_err(drop));
        drop(sender);
        let checkers =
            checkers.map_err(|cause| work_tree.error("start a thread to read", b"", cause))?;
        let join = |checker: thread::ScopedJoinHandle<_>| {
            checker.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
        };
        checkers.into_iter().try_for_each(join)
    })
}

/// A checker's panic is raised again when it is joined.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Capture<'a> {
    work_tree: &'a WorkTree,
    objects: &'a mut Objects,
    /// Taken before any file is read.
    started: Stamp,
}

impl<'a> Capture<'a> {
    pub(crate) fn new(work_tree: &'a WorkTree, objects: &'a mut Objects) -> Result<Capture<'a>> {
        let started = Stamp::of(&objects.disk.touch()?);
        Ok(Capture { work_tree, objects, started })
    }

    pub(crate) fn tree(&mut self, walk: impl Listings, mut before: Tree) -> Result<Found> {
        let known: usize = before.0.values().map(|directory| directory.files.len()).sum();
        let mut visits = walk.map(|listing| {
            listing.map(|listing| {
                let before = before.0.remove(&listing.path).unwrap_or_default();
                Visit { listing, before, is_untouched: false }
            })
        });
        let mut found = Found::default();
        if known < FILES_WORTH_A_THREAD {
            visits.try_for_each(|visit| self.take_in(visit?, &mut found))?;
        } else {
            let work_tree = self.work_tree;
            check_in_parallel(work_tree, visits, |visit| self.take_in(visit, &mut found))?;
        }
        Ok(found)
    }

    fn take_in(&mut self, visit: Visit, (tree, ignore_files): &mut Found) -> Result<()> {
        let Visit { mut listing, before, is_untouched } = visit;
        if let Some(text) = &listing.ignore_text {
            let id = self.objects.stage(Kind::Blob, text)?;
            let path = [&listing.path, IGNORE_FILE].concat();
            ignore_files.insert(path, Content { kind: EntryKind::Blob, id });
        }
        let directory = if is_untouched { before } else { self.directory(&mut listing, before)? };
        tree.0.insert(listing.path, directory);
        Ok(())
    }

    /// Brings `cache` up to date with the walk, and stages it.
    pub(crate) fn update(&mut self, walk: impl Listings, cache: &mut Tree) -> Result<ObjectId> {
        *cache = self.tree(walk, std::mem::take(cache))?.0;
        cache.stage(self.objects)
    }

    fn directory(&mut self, listing: &mut Listing, before: Directory) -> Result<Directory> {
        let mut files = Vec::with_capacity(listing.files.len());
        let mut known = before.files.iter().peekable();
        for name in listing.files.drain(..) {
            while known.next_if(|file| file.name < name).is_some() {}
            let known = known.next_if(|file| file.name == name);
            files.extend(self.file(&listing.directory, &listing.path, name, known)?);
        }
        let is_same =
            |(new, old): (&File, &File)| new.content == old.content && new.name == old.name;
        let is_unchanged =
            files.len() == before.files.len() && files.iter().zip(&before.files).all(is_same);
        Ok(Directory { files, written: before.written.filter(|_| is_unchanged) })
    }

    /// `None` if it is gone, or is neither a file nor a link.
    pub(crate) fn file(
        &mut self,
        directory: &OwnedFd,
        directory_path: &[u8],
        name: Vec<u8>,
        known: Option<&File>,
    ) -> Result<Option<File>> {
        let work_tree = self.work_tree;
        let failed = |cause| work_tree.error("read", &[directory_path, &name].concat(), cause);
        let Some(stat) = lstat(directory, &name).map_err(failed)? else { return Ok(None) };
        if let Some(known) = known.filter(|known| known.stamp == Some(Stamp::of(&stat))) {
            return Ok(Some(File { name, content: known.content, stamp: known.stamp }));
        }
        let (content, stamp) = match file_type(&stat) {
            FileType::RegularFile => {
                let Some((file, stat)) = open_file(directory, &name).map_err(failed)? else {
                    return Ok(None);
                };
                let stamp = Stamp::of(&stat);
                let is_executable = stamp.mode & 0o100 != 0;
                let kind = if is_executable { EntryKind::BlobExecutable } else { EntryKind::Blob };
                (Content { kind, id: self.objects.stage_file(&file, stamp.size, failed)? }, stamp)
            }
            FileType::Symlink => {
                let target = readlinkat(directory, &name[..], Vec::new())
                    .map_err(|cause| if cause == Errno::INVAL { Errno::NOENT } else { cause });
                let Some(target) = unless_changed(target).map_err(failed)? else { return Ok(None) };
                let id = self.objects.stage(Kind::Blob, target.as_bytes())?;
                (Content { kind: EntryKind::Link, id }, Stamp::of(&stat))
            }
            _ => return Ok(None),
        };
        Ok(Some(File { name, content, stamp: stamp.is_settled(&self.started).then_some(stamp) }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Recent kernels stamp files so finely that a real rewrite seldom shares a tick.
    #[test]
    fn a_stamp_from_the_current_tick_is_not_trusted() {
        let at =
            |device, changed| Stamp { device, inode: 1, size: 1, mode: 0, modified: 0, changed };
        let now = at(1, 10 * LONGEST_TICK_NANOS);
        assert!(at(1, now.changed - 1).is_settled(&now));
        assert!(!at(1, now.changed).is_settled(&now));
        assert!(!at(1, i64::MAX).is_settled(&now));
        assert!(!at(2, now.changed - LONGEST_TICK_NANOS).is_settled(&now));
        assert!(at(2, now.changed - LONGEST_TICK_NANOS - 1).is_settled(&now));
    }
}
