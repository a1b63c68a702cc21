//! Ignored files that were made in a copy. A fill leaves only caches, so all others are new.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use crate::capture::Capture;
use crate::error::Result;
use crate::tree::{Files, Tree};
use crate::walk::Walk;
use crate::work_tree::{Descent, WorkTree, lstat};
use crate::{Edits, NewCommit, Store, caches, path};

/// How much is saved from one use of a copy.
const ALLOWANCE: Room = Room { files: 1000, bytes: 32 << 20 };

/// The topmost ignored paths that hold files, caches apart. A directory's ends in a slash.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Strays {
    pub saved: Option<Edits>,
    /// Those that were unreadable, or did not fit in 1,000 files and 32 MiB.
    pub left_behind: Vec<String>,
}

#[derive(Clone, Copy)]
struct Room {
    files: u64,
    bytes: u64,
}

impl Room {
    /// What is left after the file `name`, if it fits.
    fn after(self, directory: &OwnedFd, name: &[u8]) -> Option<Room> {
        let size = lstat(directory, name).ok()?.map_or(0, |stat| stat.st_size.unsigned_abs());
        Some(Room { files: self.files.checked_sub(1)?, bytes: self.bytes.checked_sub(size)? })
    }
}

impl Store {
    pub(crate) fn save_strays(
        &mut self,
        top: &WorkTree,
        mut ignored: Vec<Vec<u8>>,
        commit: &NewCommit,
    ) -> Result<Strays> {
        // Loose files first, so that no directory crowds them out.
        ignored.sort_by(|a, b| (a.ends_with(b"/"), a).cmp(&(b.ends_with(b"/"), b)));
        let (mut room, mut chosen, mut left_behind) = (ALLOWANCE, Vec::new(), Vec::new());
        for stray in ignored {
            match list(top, &stray, room) {
                Some((files, _)) if files.is_empty() => {}
                Some((files, left)) => {
                    room = left;
                    chosen.push((path::to_text(&stray), files));
                }
                None => left_behind.push(path::to_text(&stray)),
            }
        }
        if chosen.is_empty() {
            return Ok(Strays { saved: None, left_behind });
        }
        self.batch(commit, |store| {
            let mut capture = Capture::new(top, &mut store.objects)?;
            let (mut files, mut paths) = (Files::new(), Vec::new());
            for (stray, listed) in chosen {
                match stage(&mut capture, top, listed) {
                    Ok(staged) => {
                        files.extend(staged);
                        paths.push(stray);
                    }
                    Err(_) => left_behind.push(stray),
                }
            }
            let tree = Tree::from_files(&files).stage(&mut store.objects)?;
            let commit = store.commit_tree(tree, None, commit)?;
            Ok(Strays {
                saved: (!paths.is_empty()).then_some(Edits { paths, commit }),
                left_behind,
            })
        })
    }
}

/// The files at or under `stray`, and the room left. `None` if they do not fit or cannot be listed.
fn list(top: &WorkTree, stray: &[u8], mut room: Room) -> Option<(Vec<Vec<u8>>, Room)> {
    let (parent, name) = path::split(stray);
    let Descent::Reached(parent) = top.descend(parent).ok()? else { return None };
    if !stray.ends_with(b"/") {
        return Some((vec![stray.to_vec()], room.after(&parent, name)?));
    }
    let mut files = Vec::new();
    if caches::is_cache_in(&parent, name) {
        return Some((files, room));
    }
    let mut walk = Walk::everything_under(top, Arc::new(parent), stray.to_vec());
    while let Some(listing) = walk.next().transpose().ok()? {
        if caches::is_cache(&listing.path, listing.files.iter().map(Vec::as_slice)) {
            walk.skip_under(&listing.path);
            continue;
        }
        for name in &listing.files {
            room = room.after(&listing.directory, name)?;
            files.push([&listing.path[..], name].concat());
        }
    }
    Some((files, room))
}

fn stage(capture: &mut Capture, top: &WorkTree, listed: Vec<Vec<u8>>) -> Result<Files> {
    let mut files = Files::new();
    for file in listed {
        let (parent, name) = path::split(&file);
        if let Descent::Reached(directory) = top.descend(parent)?
            && let Some(staged) = capture.file(&directory, parent, name.to_vec(), None)?
        {
            files.insert(file, staged.content);
        }
    }
    Ok(files)
}
