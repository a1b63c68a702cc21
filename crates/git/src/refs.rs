//! Refs and the rest of a repository's skeleton. The store has one owner, so nothing takes locks.

use std::{fs, io};

use gix::ObjectId;

use crate::CommitId;
use crate::disk::Disk;
use crate::error::{Error, Result};

/// The store saves whatever is in the work tree, so what those files say is no fault of the store's.
const CONFIG: &str = "\
[core]
	repositoryformatversion = 0
	bare = true
[gc]
	auto = 0
[fsck]
	gitattributesBlob = ignore
	gitattributesLarge = ignore
	gitattributesLineLength = ignore
	gitmodulesBlob = ignore
	gitmodulesLarge = ignore
	gitmodulesName = ignore
	gitmodulesPath = ignore
	gitmodulesSymlink = ignore
	gitmodulesUpdate = ignore
	gitmodulesUrl = ignore
";

/// Adds whatever the repository lacks, however far an earlier attempt got.
pub(crate) fn initialise(disk: &mut Disk) -> Result<()> {
    for name in ["objects", "refs/heads"] {
        let directory = disk.root().join(name);
        fs::create_dir_all(&directory).map_err(|cause| Error::io("create", &directory, cause))?;
        disk.rely_on(&directory);
    }
    for (name, text) in [("config", CONFIG), ("HEAD", "ref: refs/heads/main\n")] {
        if read_text(disk, name)?.is_none_or(|text| text.is_empty()) {
            disk.stage_pointer(name, text)?;
        }
    }
    disk.publish()
}

pub(crate) fn validate(name: &str) -> Result<()> {
    if name.starts_with("refs/") && gix::validate::reference::name(name.into()).is_ok() {
        Ok(())
    } else {
        Err(Error::InvalidReference { name: name.to_owned() })
    }
}

pub(crate) fn read(disk: &Disk, name: &str) -> Result<Option<CommitId>> {
    let packed = |text: String| {
        let mut lines = text.lines().filter_map(|line| line.split_once(' '));
        lines.find(|(_, packed)| *packed == name).map(|(id, _)| id.to_owned())
    };
    let text = match read_text(disk, name)? {
        Some(text) => Some(text),
        None => read_text(disk, "packed-refs")?.and_then(packed),
    };
    let id = text.map(|text| text.trim().parse()).transpose();
    id.map_err(|_| disk.damaged(format!("{name} does not hold a commit id")))
}

/// Points `name` at `id` when the batch is published. If it is a branch, HEAD follows.
pub(crate) fn stage(disk: &mut Disk, name: &str, id: ObjectId) -> Result<()> {
    let text = format!("{id}\n");
    if !name.starts_with("refs/heads/") {
        return stage_if_different(disk, name, &text);
    }
    if read_text(disk, name)?.is_some_and(|old| old.len() == text.len()) {
        disk.stage_overwrite(name, text);
    } else {
        disk.stage_pointer(name, &text)?;
    }
    stage_if_different(disk, "HEAD", &format!("ref: {name}\n"))
}

fn stage_if_different(disk: &mut Disk, name: &str, text: &str) -> Result<()> {
    if read_text(disk, name)?.as_deref() == Some(text) {
        Ok(())
    } else {
        disk.stage_pointer(name, text)
    }
}

fn read_text(disk: &Disk, name: &str) -> Result<Option<String>> {
    let path = disk.root().join(name);
    match fs::read(&path) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::io("read", path, cause)),
    }
}
