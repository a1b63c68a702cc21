//! What a copy was filled with. It is kept in the store, where work in the copy cannot disturb it,
//! and exists only while the copy is whole.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::capture::Stamp;
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::ignoring::Leftovers;
use crate::repository::read_if_there;
use crate::{CommitId, path};

const DIRECTORY: &str = "lanework-copies";
const APPLIED: &str = "applied";
const FORCED: &str = "forced";

pub(crate) struct Receipt {
    /// The files that it was last given, by a fill or by an applied change.
    pub given: CommitId,
    /// The path from the copy down to the folder to work in.
    pub prefix: Vec<u8>,
    /// The rest of the repository, if it was given that.
    pub around: Option<CommitId>,
    pub leftovers: Leftovers,
}

pub(crate) fn read(disk: &Disk, copy: &Path) -> Result<Receipt> {
    let file = locate(disk, copy)?;
    let not_a_copy = || Error::NotACopy { path: copy.to_owned() };
    let bytes = read_if_there(&file)?.ok_or_else(not_a_copy)?;
    let stat = rustix::fs::stat(&file).map_err(|cause| Error::io("read", &file, cause))?;
    let mut fields = bytes.split(|&byte| byte == 0).map(<[u8]>::to_vec);
    let (filled_with, prefix) = fields.next().zip(fields.next()).ok_or_else(not_a_copy)?;
    let given = read_if_there(&file.with_extension(APPLIED))?.unwrap_or(filled_with);
    Ok(Receipt {
        given: path::to_text(&given).parse().map_err(|_| not_a_copy())?,
        prefix,
        around: fields.next().and_then(|id| path::to_text(&id).parse().ok()),
        leftovers: Leftovers { paths: fields.collect(), filled: Stamp::of(&stat) },
    })
}

pub(crate) fn write(
    disk: &mut Disk,
    copy: &Path,
    files: &CommitId,
    prefix: &[u8],
    around: Option<&CommitId>,
    leftovers: &BTreeSet<Vec<u8>>,
) -> Result<()> {
    let (files, around) = (files.to_string(), around.map(CommitId::to_string).unwrap_or_default());
    let fields = [files.as_bytes(), prefix, around.as_bytes()]
        .into_iter()
        .chain(leftovers.iter().map(Vec::as_slice));
    put(disk, &locate(disk, copy)?, &fields.collect::<Vec<_>>().join(&0))
}

/// It has a file of its own, as the receipt's time is the time of the fill.
pub(crate) fn note_applied(disk: &mut Disk, copy: &Path, files: &CommitId) -> Result<()> {
    put(disk, &locate(disk, copy)?.with_extension(APPLIED), files.to_string().as_bytes())
}

/// Notes the files that count though they may be in a cache, for the next fill to remove.
pub(crate) fn note_forced(disk: &mut Disk, copy: &Path, files: &[String]) -> Result<()> {
    put(disk, &locate(disk, copy)?.with_extension(FORCED), files.join("\0").as_bytes())
}

pub(crate) fn forced(disk: &Disk, copy: &Path) -> Result<Vec<Vec<u8>>> {
    let list = read_if_there(&locate(disk, copy)?.with_extension(FORCED))?;
    Ok(list.iter().flat_map(|list| list.split(|&byte| byte == 0)).map(<[u8]>::to_vec).collect())
}

pub(crate) fn remove(disk: &Disk, copy: &Path) -> Result<()> {
    let file = locate(disk, copy)?;
    [&file, &file.with_extension(APPLIED), &file.with_extension(FORCED)].into_iter().try_for_each(
        |file| match fs::remove_file(file) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(disk.write_failed(cause)),
            _ => Ok(()),
        },
    )
}

fn locate(disk: &Disk, copy: &Path) -> Result<PathBuf> {
    let name = gix::objs::compute_hash(
        gix::hash::Kind::Sha1,
        gix::objs::Kind::Blob,
        copy.as_os_str().as_bytes(),
    );
    let name = name.map_err(|cause| disk.write_failed(io::Error::other(cause)))?;
    Ok(disk.root().join(DIRECTORY).join(name.to_string()))
}

/// Atomic, but not synced: neither are the files of a copy.
fn put(disk: &mut Disk, file: &Path, bytes: &[u8]) -> Result<()> {
    let (temporary, mut opened) = disk.create_temporary()?;
    opened
        .write_all(bytes)
        .and_then(|()| fs::create_dir_all(disk.root().join(DIRECTORY)))
        .and_then(|()| fs::rename(temporary, file))
        .map_err(|cause| disk.write_failed(cause))
}
