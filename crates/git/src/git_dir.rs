//! A copy's own `.git`, which is made afresh for each use.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use gix::bstr::ByteSlice;
use gix::index::State;
use gix::index::entry::Flags;
use gix::refs::Target;

use crate::Selection;
use crate::error::{Error, Result};
use crate::ignoring::Ignoring;
use crate::repository::{Repository, read_if_there};

/// An empty repository, so that git looks no further up.
pub(crate) fn write_empty(copy: &Path) -> Result<()> {
    write_skeleton(copy)?;
    write(&copy.join(".git/HEAD"), b"ref: refs/heads/main\n")
}

fn write_skeleton(copy: &Path) -> Result<()> {
    let git_dir = copy.join(".git");
    for directory in ["", "info", "objects", "objects/info", "refs"].map(|name| git_dir.join(name))
    {
        fs::create_dir(&directory).map_err(|cause| Error::io("create", &directory, cause))?;
    }
    Ok(())
}

/// One that borrows the user's objects and shows what theirs shows, unless `head` says otherwise.
pub(crate) fn write_borrowing(
    copy: &Path,
    repository: &Repository,
    head: Option<gix::ObjectId>,
    ignoring: Ignoring,
    inside: &dyn Selection,
    around: &dyn Selection,
) -> Result<()> {
    write_skeleton(copy)?;
    let put = |name: &str, bytes: &[u8]| write(&copy.join(".git").join(name), bytes);
    let refs = repository.refs()?;
    match head.map_or(refs.head, Target::Object) {
        Target::Object(id) => put("HEAD", format!("{id}\n").as_bytes())?,
        Target::Symbolic(name) => {
            put("HEAD", &[b"ref: ", name.as_bstr().as_bytes(), b"\n"].concat())?
        }
    }
    let lines =
        refs.names.iter().map(|(name, id)| [format!("{id} ").as_bytes(), name, b"\n"].concat());
    put("packed-refs", &lines.flatten().collect::<Vec<u8>>())?;
    if repository.hash != gix::hash::Kind::Sha1 {
        let format = repository.hash;
        let config = format!(
            "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = {format}\n"
        );
        put("config", config.as_bytes())?;
    }
    put("objects/info/alternates", &quoted_line(&repository.common_dir.join("objects")))?;
    if let Some(shallow) = read_if_there(&repository.common_dir.join("shallow"))? {
        put("shallow", &shallow)?;
    }
    put("info/exclude", &ignoring.excludes)?;
    let Some(mut index) = ignoring.index.map(Arc::unwrap_or_clone) else { return Ok(()) };
    mark_absent(&mut index, &repository.prefix, inside, around);
    let mut bytes = Vec::new();
    let options = gix::index::write::Options {
        extensions: gix::index::write::Extensions::None,
        skip_hash: false,
    };
    gix::index::File::from_state(index, "")
        .write_to(&mut bytes, options)
        .map_err(|cause| repository.error(cause))?;
    put("index", &bytes)
}

/// Tells git not to miss what a copy never has: submodules, and files outside the selections.
fn mark_absent(index: &mut State, prefix: &[u8], inside: &dyn Selection, around: &dyn Selection) {
    for (entry, file) in index.entries_mut_with_paths() {
        let (selection, file) =
            file.strip_prefix(prefix).map_or((around, file.as_bytes()), |file| (inside, file));
        if entry.mode.is_submodule() || !selection.includes(&String::from_utf8_lossy(file)) {
            entry.flags |= Flags::SKIP_WORKTREE | Flags::EXTENDED;
        }
    }
}

/// Quoted as git reads it, since a path may hold a newline.
fn quoted_line(path: &Path) -> Vec<u8> {
    let escaped = path.as_os_str().as_bytes().iter().flat_map(|&byte| match byte {
        b'"' | b'\\' => vec![b'\\', byte],
        b'\n' => b"\\n".to_vec(),
        _ => vec![byte],
    });
    [b'"'].into_iter().chain(escaped).chain(*b"\"\n").collect()
}

fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(file, bytes).map_err(|cause| Error::io("write", file, cause))
}

/// Has a copy that was just filled be on a branch of its own, rather than at a bare commit.
pub fn put_on_branch(copy: &Path, name: &str) -> Result<(), Error> {
    let (head, branch) = (copy.join(".git/HEAD"), copy.join(".git/refs/heads").join(name));
    let attach = || {
        let commit = fs::read_to_string(&head)?;
        if commit.starts_with("ref:") {
            return Ok(());
        }
        fs::create_dir_all(branch.with_file_name(""))?;
        fs::write(&branch, commit)?;
        fs::write(&head, format!("ref: refs/heads/{name}\n"))
    };
    attach().map_err(|cause| Error::io("write", &head, cause))
}
