//! From a bundle to a folder that holds exactly what its lock says.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::lock::{Files, LOCK_FILE, Lock, Member, default_name};
use crate::staging::{Staging, write_file};
use crate::{Error, archive};

pub struct Extracted {
    /// The workflow's file.
    pub workflow: PathBuf,
    pub bundle_hash: String,
    /// An earlier extraction had been changed, and was replaced.
    pub repaired: bool,
}

/// Goes by the name alone.
pub fn is_bundle(path: &Path) -> bool {
    let name = path.to_string_lossy().to_ascii_lowercase();
    name.ends_with(".hank") || name.ends_with(".tar.zst")
}

/// Verifies `bundle` and sees that its files are in `cache`. Nothing is written for a bad one.
pub fn extract(bundle: &Path, cache: &Path) -> Result<Extracted, Error> {
    let refuse = |why: &str, fix| Error::new(format!("the bundle {} {why}", bundle.display()), fix);
    if !bundle.is_file() {
        let why = if bundle.exists() { "is not a regular file" } else { "does not exist" };
        return Err(refuse(why, "correct the path"));
    }
    let lock = archive::verify(bundle, None)?;
    lock.check_runtime()?;
    let entry = lock.entry().ok_or_else(|| {
        refuse("holds no hank.json or workflow.yaml", "make it again with `lanework pack`")
    })?;
    // A workflow with no name of its own is called after its folder.
    let folder = cache.join(&lock.bundle_hash).join(default_name(&lock.bundle_hash));
    let is_right = |folder: &Path| holds_exactly(folder, &lock.files).unwrap_or(false);
    let mut repaired = false;
    if !is_right(&folder) {
        repaired = folder.symlink_metadata().is_ok();
        let staging = Staging::for_folder(&folder)?;
        if archive::verify(bundle, Some(&staging))? != lock {
            return Err(refuse("changed while it was being read", "try again"));
        }
        staging.finish(is_right)?;
    }
    if stored_lock(&folder).is_none() {
        write_file(&folder.with_file_name(LOCK_FILE), &lock.to_bytes())?;
    }
    Ok(Extracted { workflow: folder.join(entry), bundle_hash: lock.bundle_hash, repaired })
}

/// Whether `workflow` is in an extraction that is no longer what its bundle held.
pub fn is_changed_extraction(workflow: &Path, cache: &Path) -> bool {
    let is_cached = |folder: &&Path| cache.canonicalize().is_ok_and(|it| folder.starts_with(it));
    workflow.parent().filter(is_cached).is_some_and(|folder| {
        stored_lock(folder).is_none_or(|lock| !holds_exactly(folder, &lock.files).unwrap_or(false))
    })
}

/// The lock beside an extraction, if it has the hash that the extraction is filed under.
fn stored_lock(folder: &Path) -> Option<Lock> {
    let lock = Lock::parse(&fs::read(folder.with_file_name(LOCK_FILE)).ok()?).ok()?;
    let is_its_own = folder.parent()?.file_name()? == &*lock.bundle_hash;
    (is_its_own && lock.verify(&lock.files).is_ok()).then_some(lock)
}

pub(crate) fn holds_exactly(folder: &Path, files: &Files) -> io::Result<bool> {
    let (mut pending, mut count) = (vec![folder.to_owned()], 0);
    while let Some(path) = pending.pop() {
        let found = path.symlink_metadata()?;
        if found.is_dir() {
            for entry in fs::read_dir(&path)? {
                pending.push(entry?.path());
            }
            continue;
        }
        let name = path.strip_prefix(folder).ok().and_then(Path::to_str);
        let Some(listed) = name.and_then(|name| files.get(name)) else { return Ok(false) };
        let has_mode = found.permissions().mode() & 0o7777 == listed.mode.bits();
        if !found.is_file() || !has_mode || Member::of_file(&path)? != *listed {
            return Ok(false);
        }
        count += 1;
    }
    Ok(count == files.len())
}
