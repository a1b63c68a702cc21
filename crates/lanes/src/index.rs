//! Index files, as a plain map.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use gix::bstr::ByteSlice;
use gix::index::entry::{Flags, Mode, Stat, stat};
use gix::index::{State, decode, write};
use gix::objs::tree::EntryKind;

use crate::disk::{self, Stamp};
use crate::error::{At, Error, Result};
use crate::objects::Objects;
use crate::path::{self, GitPath};
use crate::tree::Item;

const HEADER_BYTES: usize = 12;

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub item: Item,
    stat: Stat,
    flags: Flags,
}

impl Entry {
    /// Without a stamp, git will compare the file's content.
    pub(crate) fn new(item: Item, stamp: Option<Stamp>) -> Entry {
        let time =
            |(secs, nsecs): disk::Time| stat::Time { secs: secs as u32, nsecs: nsecs as u32 };
        let stat = stamp.map(|stamp| Stat {
            mtime: time(stamp.modified),
            ctime: time(stamp.changed),
            dev: stamp.device as u32,
            ino: stamp.inode as u32,
            uid: stamp.owner.0,
            gid: stamp.owner.1,
            size: stamp.size as u32,
        });
        Entry { item, stat: stat.unwrap_or_default(), flags: Flags::empty() }
    }

    /// One that a sparse checkout leaves out.
    pub(crate) fn skipped(item: Item) -> Entry {
        Entry { item, stat: Stat::default(), flags: Flags::SKIP_WORKTREE | Flags::EXTENDED }
    }

    pub(crate) fn is_skipped(&self) -> bool {
        self.flags.contains(Flags::SKIP_WORKTREE)
    }
}

#[derive(Default)]
pub(crate) struct Index {
    pub entries: BTreeMap<GitPath, Entry>,
    /// Paths in conflict. They are not among the entries.
    pub unmerged: Vec<GitPath>,
}

impl Index {
    /// An absent file is an empty index. A split or sparse one is made whole.
    pub(crate) fn read(file: &Path, objects: &Objects) -> Result<Index> {
        let damaged = |problem: String| Error::Damaged { path: file.to_owned(), problem };
        let state = decoded(file, objects, Checksum::Verify)?;
        let (mut entries, mut unmerged) = (Vec::new(), Vec::new());
        for entry in state.entries() {
            let (path, mode) = (entry.path(&state), entry.mode.to_tree_entry_mode());
            let kind = mode.ok_or_else(|| damaged(format!("{path} has no valid mode")))?.kind();
            let item = Item { kind, id: entry.id };
            if entry.stage_raw() != 0 {
                unmerged.push(path.to_vec());
            } else if kind == EntryKind::Tree {
                let folder = path.strip_suffix(b"/").unwrap_or(path).to_vec();
                objects.each_leaf(folder, item, &mut |path, item| {
                    entries.push((path, Entry::skipped(item)))
                })?;
            } else {
                entries.push((path.to_vec(), Entry { item, stat: entry.stat, flags: entry.flags }));
            }
        }
        Ok(Index { entries: entries.into_iter().collect(), unmerged })
    }

    /// Only their paths, which are taken on trust.
    pub(crate) fn submodules(file: &Path, objects: &Objects) -> Result<Vec<GitPath>> {
        let state = decoded(file, objects, Checksum::Skip)?;
        let found = state.entries().iter().filter(|entry| entry.mode.is_submodule());
        Ok(found.map(|entry| entry.path(&state).to_vec()).collect())
    }

    pub(crate) fn of(entries: impl IntoIterator<Item = (GitPath, Entry)>) -> Index {
        Index { entries: entries.into_iter().collect(), unmerged: Vec::new() }
    }

    pub(crate) fn item(&self, path: &[u8]) -> Option<Item> {
        self.entries.get(path).map(|entry| entry.item)
    }

    pub(crate) fn paths_under<'a>(&'a self, folder: &'a [u8]) -> impl Iterator<Item = &'a GitPath> {
        let after = self.entries.range([folder, b"/"].concat()..).map(|(path, _)| path);
        after.take_while(move |path| path::is_within(path, folder))
    }

    /// Makes `file`, which must not exist.
    pub(crate) fn write(&self, file: &Path, objects: &Objects) -> Result<File> {
        let mut state = State::new(objects.hash);
        for (path, Entry { item, stat, flags }) in &self.entries {
            let mode = match item.kind {
                EntryKind::BlobExecutable => Mode::FILE_EXECUTABLE,
                EntryKind::Link => Mode::SYMLINK,
                EntryKind::Commit => Mode::COMMIT,
                EntryKind::Blob | EntryKind::Tree => Mode::FILE,
            };
            state.dangerously_push_entry(*stat, item.id, *flags, mode, path.as_bstr());
        }
        let options = write::Options { extensions: write::Extensions::None, skip_hash: false };
        let write = || {
            let mut out = BufWriter::with_capacity(1 << 16, File::create_new(file)?);
            let index = gix::index::File::from_state(state, file);
            index
                .write_to(&mut out, options)
                .map_err(|cause| io::Error::other(cause.to_string()))?;
            out.flush()?;
            Ok(out.into_parts().0)
        };
        write().at("write", file)
    }
}

#[derive(PartialEq)]
enum Checksum {
    Verify,
    Skip,
}

fn decoded(file: &Path, objects: &Objects, checksum: Checksum) -> Result<State> {
    let damaged = |problem: String| Error::Damaged { path: file.to_owned(), problem };
    let Some(stamp) = disk::stamp(file)? else { return Ok(State::new(objects.hash)) };
    if stamp.kind().is_none() || stamp.size < (HEADER_BYTES + objects.hash.len_in_bytes()) as u64 {
        return Err(damaged("it is cut short".into()));
    }
    let is_skipped = checksum == Checksum::Skip;
    let index = gix::index::File::at(file, objects.hash, is_skipped, decode::Options::default());
    Ok(index.map_err(|cause| damaged(cause.to_string()))?.into_parts().0)
}
