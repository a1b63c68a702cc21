//! Reads a store that another process may be writing.

use std::collections::BTreeMap;
use std::path::Path;

use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use crate::commit::Snapshot;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::objects::Objects;
use crate::tree::{Content, read_files};
use crate::{CommitId, diff, path};

pub struct Viewer(Objects);

/// A file in a commit. Two are equal if their content and kind are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stored(Content);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// For a link, its target.
    pub bytes: Vec<u8>,
    pub kind: FileKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Plain,
    Executable,
    Link,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    pub before: Option<File>,
    pub after: Option<File>,
}

impl Viewer {
    pub fn open(git_dir: &Path) -> Result<Viewer, Error> {
        Ok(Viewer(Objects::new(Disk::for_reading(git_dir)?)))
    }

    /// Sorted by path.
    pub fn changes(&self, from: &CommitId, to: &CommitId) -> Result<Vec<FileChange>, Error> {
        self.changes_where(from, to, |_| true)
    }

    /// The same for the paths that `wanted` accepts. No other file is read.
    pub fn changes_where(
        &self,
        from: &CommitId,
        to: &CommitId,
        wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<Vec<FileChange>, Error> {
        let mut changes = diff::changes(&self.0, from, to)?;
        changes.retain(|change| wanted(&change.path));
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        let read = |side: Option<Content>| side.map(|it| self.read(Stored(it))).transpose();
        let whole = |diff::Change { path, old, new }| {
            Ok(FileChange { path: path::to_text(&path), before: read(old)?, after: read(new)? })
        };
        changes.into_iter().map(whole).collect()
    }

    pub fn files(&self, commit: &CommitId) -> Result<BTreeMap<String, Stored>, Error> {
        let files = read_files(&self.0, Snapshot::read(&self.0, commit)?.tree)?;
        Ok(files.into_iter().map(|(file, it)| (path::to_text(&file), Stored(it))).collect())
    }

    pub fn read(&self, Stored(Content { kind, id }): Stored) -> Result<File, Error> {
        let kind = match kind {
            EntryKind::Link => FileKind::Link,
            EntryKind::BlobExecutable => FileKind::Executable,
            _ => FileKind::Plain,
        };
        Ok(File { bytes: self.0.read(id, Kind::Blob)?, kind })
    }
}
