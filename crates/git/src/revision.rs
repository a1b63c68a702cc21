//! Brings the files of one of the user's commits into the store.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::hash::Kind::Sha1;
use gix::index::State;
use gix::index::entry::{Flags, Mode};
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use crate::error::{Error, Result};
use crate::objects::Objects;
use crate::path;
use crate::repository::Repository;
use crate::tree::{Content, Files, Tree};

/// A larger blob goes by way of a file.
const MAX_BYTES_IN_MEMORY: u64 = 1 << 20;

pub(crate) struct Revision {
    /// In the user's repository.
    pub commit: ObjectId,
    /// The whole of that commit.
    pub index: State,
    /// The workspace's part of it, in the store.
    pub tree: ObjectId,
    /// The rest of it, in the store.
    pub around: ObjectId,
}

pub(crate) fn resolve(repository: &Repository, revision: &str) -> Result<ObjectId> {
    let parse = |spelling: &str| {
        let arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", spelling];
        ObjectId::from_hex(&repository.git.output(&repository.top, &arguments).ok()?).ok()
    };
    // In two steps, because a spelling such as `:/text` would swallow the suffix.
    parse(revision).and_then(|id| parse(&format!("{id}^{{commit}}"))).ok_or_else(|| {
        Error::UnknownRevision { revision: revision.to_owned(), path: repository.top.clone() }
    })
}

pub(crate) fn import(
    objects: &mut Objects,
    repository: &Repository,
    commit: ObjectId,
) -> Result<Revision> {
    let listing = repository.git.output(&repository.top, &["ls-tree", "-rz", &commit.to_string()]);
    let listing = listing.map_err(|problem| repository.error(problem))?;
    let (mut index, mut files, mut around) =
        (State::new(repository.hash), Files::new(), Files::new());
    let mut blobs = Blobs::start(repository).map_err(|cause| repository.error(cause))?;
    for line in listing.split_str("\0").filter(|line| !line.is_empty()) {
        let (kind, id, file) = parse_entry(line).ok_or_else(|| {
            repository.error(format!(
                "{commit} has an entry that git would not check out: {}",
                line.as_bstr()
            ))
        })?;
        let mode = Mode::from(gix::objs::tree::EntryMode::from(kind));
        index.dangerously_push_entry(Default::default(), id, Flags::empty(), mode, file.into());
        if kind != EntryKind::Commit {
            let failed =
                |cause| repository.error(format!("{} at {commit}: {cause}", file.as_bstr()));
            let is_held = id.kind() == Sha1 && objects.holds(id, Kind::Blob);
            let id = if is_held { id } else { blobs.stage(objects, id, failed)? };
            match file.strip_prefix(&repository.prefix[..]) {
                Some(inside) => files.insert(inside.to_vec(), Content { kind, id }),
                None => around.insert(file.to_vec(), Content { kind, id }),
            };
        }
    }
    index.sort_entries();
    let mut stage = |files| Tree::from_files(files).stage(objects);
    Ok(Revision { commit, index, tree: stage(&files)?, around: stage(&around)? })
}

fn parse_entry(line: &[u8]) -> Option<(EntryKind, ObjectId, &[u8])> {
    let (fields, file) = line.split_once_str("\t")?;
    let kind = match fields.split_once_str(" ")?.0 {
        b"100644" => EntryKind::Blob,
        b"100755" => EntryKind::BlobExecutable,
        b"120000" => EntryKind::Link,
        b"160000" => EntryKind::Commit,
        _ => return None,
    };
    let id = ObjectId::from_hex(fields.rsplit_once_str(" ")?.1).ok()?;
    file.split_str("/").all(path::is_storable).then_some((kind, id, file))
}

/// Git itself reads the blobs, so that a partial clone can fetch those it lacks.
struct Blobs {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Blobs {
    fn start(repository: &Repository) -> io::Result<Blobs> {
        let mut command = repository.git.command(&repository.top, &["cat-file", "--batch"]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, replies) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Blobs { child, requests, replies: BufReader::new(replies) })
    }

    fn stage(
        &mut self,
        objects: &mut Objects,
        id: ObjectId,
        failed: impl Fn(io::Error) -> Error,
    ) -> Result<ObjectId> {
        let size = self.request(id).map_err(&failed)?;
        if size <= MAX_BYTES_IN_MEMORY {
            let mut data = Vec::new();
            self.receive(size, &mut data).map_err(&failed)?;
            return objects.stage(Kind::Blob, &data);
        }
        let (temporary, mut file) = objects.disk.create_temporary()?;
        let file =
            self.receive(size, &mut file).and_then(|()| File::open(&temporary)).map_err(&failed)?;
        fs::remove_file(&temporary).map_err(&failed)?;
        objects.stage_file(&file, size, failed)
    }

    /// Returns the blob's size.
    fn request(&mut self, id: ObjectId) -> io::Result<u64> {
        self.requests.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        let size = header.trim_end().split_once(" blob ").and_then(|(_, size)| size.parse().ok());
        size.ok_or_else(|| io::Error::other("its content is missing; fetch it and try again"))
    }

    fn receive(&mut self, size: u64, sink: &mut impl Write) -> io::Result<()> {
        io::copy(&mut self.replies.by_ref().take(size), sink)?;
        // A newline follows, so this also fails if the content was cut short.
        self.replies.read_exact(&mut [0])
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
