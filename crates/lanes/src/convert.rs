//! From files to blobs and back.
//!
//! What needs converting goes to the `git` program. It is given the user's git directory and a
//! throwaway index, even for a lane's files. So only the user's filters run, and LFS fetches through,
//! and stores in, the user's repository.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use gix::ObjectId;
use gix::glob::pattern::Case;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use crate::attributes::{ATTRIBUTES_FILE, Attributes, Conversion, Source};
use crate::disk::{self, Stamp};
use crate::error::{At, Result};
use crate::index::{Entry, Index};
use crate::path::{self, GitPath};
use crate::programs::{Call, Programs};
use crate::repo::Repo;
use crate::tree::Item;

/// Git streams a larger file, which would be held in memory here.
const MAX_READ_BYTES: u64 = 32 << 20;

/// A file or link on disk.
pub(crate) struct Found {
    pub path: GitPath,
    pub stamp: Stamp,
    /// What is expected there.
    pub tracked: Option<Item>,
}

#[derive(Clone, Copy)]
pub(crate) struct Identified {
    pub item: Item,
    /// False if checking the item out would give other line ends than the file has.
    pub is_faithful: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Blobs {
    Store,
    OnlyName,
}

/// The files under `root`, which is a lane or one of the user's checkouts.
#[derive(Clone, Copy)]
pub(crate) struct Files<'a> {
    pub repo: &'a Repo,
    pub root: &'a Path,
    pub programs: &'a dyn Programs,
}

impl Repo {
    pub(crate) fn case(&self) -> Case {
        if self.config.is_on("core.ignorecase") { Case::Fold } else { Case::Sensitive }
    }
}

impl Files<'_> {
    /// What `git add` would make of each file, in order.
    pub(crate) fn identify(
        &self,
        files: &[Found],
        source: Source,
        blobs: Blobs,
    ) -> Result<Vec<Identified>> {
        let objects = &self.repo.objects;
        let mut attributes = Attributes::new(self.repo, self.root, source);
        let (mut identified, mut converted) = (Vec::new(), Vec::new());
        for file in files {
            let (kind, place) = (self.kind_of(file), path::under(self.root, &file.path));
            let (conversion, content) = if kind == EntryKind::Link {
                let target = fs::read_link(&place).at("read", &place)?;
                (Conversion::None, Some(target.into_os_string().into_encoded_bytes()))
            } else {
                let conversion = attributes.conversion(&file.path)?;
                let is_read = file.stamp.size <= MAX_READ_BYTES;
                (conversion, is_read.then(|| fs::read(&place).at("read", &place)).transpose()?)
            };
            let mut id = objects.hash.null();
            let is_plain = match &content {
                None => false,
                Some(content) => {
                    id = objects.id_of(Kind::Blob, content)?;
                    let is_known = file.tracked.is_some_and(|tracked| tracked.id == id);
                    let is_plain = conversion == Conversion::None
                        || conversion == Conversion::LineEndsIn && !content.contains(&b'\r');
                    if is_plain && !is_known && blobs == Blobs::Store {
                        objects.write(Kind::Blob, content)?;
                    }
                    is_plain || is_known
                }
            };
            if !is_plain {
                converted.push(identified.len());
            }
            let is_faithful = is_plain || conversion != Conversion::LineEndsIn;
            identified.push(Identified { item: Item { kind, id }, is_faithful });
        }
        if !converted.is_empty() {
            let index =
                self.clean(converted.iter().map(|&at| &files[at]).collect(), source, blobs)?;
            for at in converted {
                let vanished =
                    || objects.damaged(format!("{} vanished", path::text(&files[at].path)));
                let (id, raw) =
                    (index.item(&files[at].path).ok_or_else(vanished)?.id, identified[at].item.id);
                identified[at].item.id = id;
                identified[at].is_faithful |= raw.is_null() || raw == id;
            }
        }
        Ok(identified)
    }

    fn kind_of(&self, file: &Found) -> EntryKind {
        let trusts_mode = self.repo.config.flag("core.filemode") != Some(false);
        match (file.stamp.kind(), file.tracked) {
            (Some(EntryKind::Link), _) => EntryKind::Link,
            (Some(kind), _) if trusts_mode => kind,
            (_, Some(tracked)) if tracked.is_file() => tracked.kind,
            _ => EntryKind::Blob,
        }
    }

    fn clean(&self, files: Vec<&Found>, source: Source, blobs: Blobs) -> Result<Index> {
        let scratch = self.repo.scratch()?;
        let index = scratch.path().join("index");
        // Git leaves the line ends alone in a file whose old blob has carriage returns.
        let old = files.iter().filter_map(|file| {
            Some((file.path.clone(), Entry::new(file.tracked.filter(|it| it.is_file())?, None)))
        });
        Index::of(old).write(&index, &self.repo.objects)?;
        let mut call = self.git(&["update-index", "--add", "--replace", "-z"], &index, source);
        if blobs == Blobs::OnlyName {
            call = call.arg("--info-only");
        }
        call.arg("--stdin")
            .stdin(terminated(files.iter().map(|file| &file.path)))
            .run(self.programs)?;
        Index::read(&index, &self.repo.objects)
    }

    /// Writes files of `tree` under `into`, where their folders must exist and they must not.
    pub(crate) fn write(
        &self,
        files: &[(GitPath, Item)],
        tree: ObjectId,
        into: &Path,
    ) -> Result<()> {
        let objects = &self.repo.objects;
        objects.fetch(files.iter().map(|(_, item)| item.id), self.programs)?;
        let mut attributes = Attributes::new(self.repo, self.root, Source::Tree(tree));
        let mut converted = Index::default();
        for (path, item) in files {
            if item.is_file() && attributes.conversion(path)? == Conversion::Any {
                converted.entries.insert(path.clone(), Entry::new(*item, None));
            } else {
                disk::create(
                    &path::under(into, path),
                    item.kind,
                    &objects.read(item.id, Kind::Blob)?,
                )?;
            }
        }
        if converted.entries.is_empty() {
            return Ok(());
        }
        self.smudge(converted, tree, into)
    }

    fn smudge(&self, mut files: Index, tree: ObjectId, into: &Path) -> Result<()> {
        let (objects, paths) = (&self.repo.objects, terminated(files.entries.keys()));
        // Before 2.41, git reads attributes from the work tree, and from the index only where that
        // has none. So if they are changing, it must not see the old ones.
        let folders = files.entries.keys().flat_map(|path| path::parents(path)).chain([&b""[..]]);
        let sources: BTreeSet<_> = folders.map(|it| path::join(it, ATTRIBUTES_FILE)).collect();
        let mut root = self.root;
        for source in sources {
            let item = objects.item(tree, &source)?.filter(|item| item.is_file());
            let stored = item.map(|item| objects.read(item.id, Kind::Blob)).transpose()?;
            if stored != disk::read_regular(&path::under(self.root, &source))? {
                root = into;
            }
            files.entries.extend(item.map(|item| (source, Entry::new(item, None))));
        }
        let scratch = self.repo.scratch()?;
        let index = scratch.path().join("index");
        files.write(&index, objects)?;
        let args = ["checkout-index", "--force", "-z", "--stdin"];
        let mut call = Files { root, ..*self }.git(&args, &index, Source::Tree(tree));
        if into != root {
            call = call.arg("--prefix").arg(into.join(""));
        }
        call.stdin(paths).run(self.programs).map(drop)
    }

    fn git(&self, args: &[&str], index: &Path, source: Source) -> Call {
        const OFF: [&str; 7] = [
            "core.fsmonitor",
            "core.ignoreStat",
            "core.safecrlf",
            "core.sparseCheckout",
            "core.splitIndex",
            "core.untrackedCache",
            "index.sparse",
        ];
        let call = OFF.iter().fold(self.repo.git.call(args), |call, key| call.set(key, "false"));
        let call = call.set("core.hooksPath", "/dev/null").within(self.root);
        let call = call.env("GIT_DIR", &self.repo.git_dir).env("GIT_WORK_TREE", self.root);
        match source {
            Source::Disk => call,
            Source::Tree(tree) => call.env("GIT_ATTR_SOURCE", tree.to_string()),
        }
        .env("GIT_INDEX_FILE", index)
    }
}

fn terminated<'a>(paths: impl Iterator<Item = &'a GitPath>) -> Vec<u8> {
    paths.flat_map(|path| path.iter().copied().chain([0])).collect()
}
