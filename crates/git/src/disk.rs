//! Adds files to the store in batches that survive a kill or a power cut at any instant.
//!
//! A batch is written under temporary names and synced. Only then is each file renamed into place:
//! objects first and, once their directories are synced too, whatever points at them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{Stat, Timespec, Timestamps, UTIME_NOW, fstat, futimens};

use crate::error::{Error, Result};

const STAGING: &str = "lanework-staging";

/// Past this many files it is quicker to sync the whole file system, other writers' data included.
const MAX_SINGLE_SYNCS: usize = 256;

pub(crate) struct Disk {
    root: PathBuf,
    staging: PathBuf,
    staging_handle: File,
    next_name: u64,
    objects: Vec<Staged>,
    pointers: Vec<Staged>,
    overwrites: Vec<(PathBuf, String)>,
    /// Directories with entries that the batch relies on and that may not have been synced.
    directories: BTreeSet<PathBuf>,
}

struct Staged {
    temporary: PathBuf,
    destination: PathBuf,
}

impl Disk {
    /// Drops whatever an earlier owner left half-written.
    pub(crate) fn open(root: &Path) -> Result<Disk> {
        let staging = root.join(STAGING);
        let new_ancestors = root.ancestors().take_while(|directory| !directory.exists());
        let directories = new_ancestors.filter_map(Path::parent).map(Path::to_owned).collect();
        let staging_handle = fs::create_dir_all(&staging)
            .and_then(|()| clear(&staging))
            .and_then(|()| File::open(&staging))
            .map_err(|cause| Error::io("create", &staging, cause))?;
        Ok(Disk::new(root, staging_handle, directories))
    }

    /// One that nothing is ever staged on, and that leaves the owner's work alone.
    pub(crate) fn for_reading(root: &Path) -> Result<Disk> {
        let handle = File::open(root).map_err(|cause| Error::io("read", root, cause))?;
        Ok(Disk::new(root, handle, BTreeSet::new()))
    }

    fn new(root: &Path, staging_handle: File, directories: BTreeSet<PathBuf>) -> Disk {
        Disk {
            root: root.to_owned(),
            staging: root.join(STAGING),
            staging_handle,
            next_name: 0,
            objects: Vec::new(),
            pointers: Vec::new(),
            overwrites: Vec::new(),
            directories,
        }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn damaged(&self, problem: String) -> Error {
        Error::Damaged { store: self.root.clone(), problem }
    }

    pub(crate) fn write_failed(&self, cause: impl Into<io::Error>) -> Error {
        Error::io("write to the checkpoint store", &self.root, cause)
    }

    /// The status of something changed just now: the time, by the clock that stamps files.
    pub(crate) fn touch(&self) -> Result<Stat> {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        futimens(&self.staging_handle, &Timestamps { last_access: now, last_modification: now })
            .and_then(|()| fstat(&self.staging_handle))
            .map_err(|cause| self.write_failed(cause))
    }

    pub(crate) fn create_temporary(&mut self) -> Result<(PathBuf, File)> {
        self.next_name += 1;
        let path = self.staging.join(self.next_name.to_string());
        let file = File::create(&path).map_err(|cause| self.write_failed(cause))?;
        Ok((path, file))
    }

    pub(crate) fn stage_object(&mut self, temporary: PathBuf, file: &File, destination: PathBuf) {
        if self.objects.len() < MAX_SINGLE_SYNCS {
            start_writeback(file);
        }
        self.objects.push(Staged { temporary, destination });
    }

    /// Stages a small file, such as a ref, that may point at this batch's objects.
    pub(crate) fn stage_pointer(&mut self, name: &str, text: &str) -> Result<()> {
        let (temporary, mut file) = self.create_temporary()?;
        file.write_all(text.as_bytes()).map_err(|cause| self.write_failed(cause))?;
        start_writeback(&file);
        self.pointers.push(Staged { temporary, destination: self.root.join(name) });
        Ok(())
    }

    /// Stages new text, of the same length, for a branch. That moves at every step, so it is spared
    /// a new file and two syncs: one small write cannot be torn, and after a power cut the branch
    /// at worst lags behind commits that are all there.
    pub(crate) fn stage_overwrite(&mut self, name: &str, text: String) {
        self.overwrites.push((self.root.join(name), text));
    }

    /// Has the batch sync the name of a file whose writer may have been killed before it could.
    pub(crate) fn rely_on(&mut self, file: &Path) {
        let inside = file.ancestors().skip(1).take_while(|parent| parent.starts_with(&self.root));
        self.directories.extend(inside.map(Path::to_owned));
    }

    /// Makes the batch visible and durable.
    pub(crate) fn publish(&mut self) -> Result<()> {
        let (objects, pointers) =
            (std::mem::take(&mut self.objects), std::mem::take(&mut self.pointers));
        self.sync(objects.iter().chain(&pointers).map(|staged| &staged.temporary).collect())?;
        for batch in [objects, pointers] {
            for Staged { temporary, destination } in batch {
                self.rename(&temporary, &destination)
                    .map_err(|cause| Error::io("write", &destination, cause))?;
            }
            self.sync(self.directories.iter().collect())?;
            self.directories.clear();
        }
        for (path, text) in std::mem::take(&mut self.overwrites) {
            let opened = File::options().write(true).create(true).truncate(false).open(&path);
            opened
                .and_then(|mut file| file.write_all(text.as_bytes()))
                .map_err(|cause| Error::io("write", &path, cause))?;
        }
        Ok(())
    }

    /// Gives up the batch, and the space that it took.
    pub(crate) fn discard(&mut self) {
        self.objects.clear();
        self.pointers.clear();
        self.overwrites.clear();
        // The failure that led here is the one to report, and the next owner clears up again.
        let _ = clear(&self.staging);
    }

    fn rename(&mut self, temporary: &Path, destination: &Path) -> io::Result<()> {
        let parent = destination.parent().unwrap_or(&self.root).to_owned();
        match fs::rename(temporary, destination) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                fs::create_dir_all(&parent)?;
                self.rely_on(&parent);
                fs::rename(temporary, destination)?;
            }
            renamed => renamed?,
        }
        self.directories.insert(parent);
        Ok(())
    }

    fn sync(&self, paths: Vec<&PathBuf>) -> Result<()> {
        #[cfg(target_os = "linux")]
        if paths.len() > MAX_SINGLE_SYNCS {
            return rustix::fs::syncfs(&self.staging_handle)
                .map_err(|cause| self.write_failed(cause));
        }
        let sync = |path| File::open(path)?.sync_all();
        paths.into_iter().try_for_each(sync).map_err(|cause| self.write_failed(cause))
    }
}

fn clear(directory: &Path) -> io::Result<()> {
    fs::read_dir(directory)?.try_for_each(|entry| fs::remove_file(entry?.path()))
}

/// Starts the write now, so that the batch's syncs share one wait and one journal commit.
#[cfg(target_os = "linux")]
fn start_writeback(file: &File) {
    let _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed);
}

#[cfg(not(target_os = "linux"))]
fn start_writeback(_: &File) {}
