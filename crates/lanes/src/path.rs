//! Paths as git has them: bytes, relative to the top, with `/` between names.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gix::bstr::ByteSlice;
use gix::validate::path::component;

use crate::error::{Error, Result};

pub(crate) type GitPath = Vec<u8>;

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub(crate) fn native(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}

pub(crate) fn under(root: &Path, path: &[u8]) -> PathBuf {
    root.join(native(path))
}

pub(crate) fn join(folder: &[u8], name: &[u8]) -> GitPath {
    if folder.is_empty() { name.to_vec() } else { [folder, b"/", name].concat() }
}

/// The folders above `path`, outermost first, without the top.
pub(crate) fn parents(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    (0..path.len()).filter(|&end| path[end] == b'/').map(|end| &path[..end])
}

pub(crate) fn is_within(path: &[u8], folder: &[u8]) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
}

/// Whether `git fsck` accepts this name in a tree.
pub(crate) fn is_valid_name(name: &[u8], is_link: bool) -> bool {
    let options =
        component::Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    let mode = is_link.then_some(component::Mode::Symlink);
    !name.contains(&0) && component(name.as_bstr(), mode, options).is_ok()
}

pub(crate) fn validate(path: &[u8]) -> Result<()> {
    let is_valid = path.split_str("/").all(|name| is_valid_name(name, false));
    if is_valid { Ok(()) } else { Err(Error::InvalidPath { path: text(path) }) }
}

/// A path as a person or an agent wrote it, less `.` and spare slashes.
pub(crate) fn tidy(path: &str) -> GitPath {
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    names.join("/").into_bytes()
}

/// Sorted, each once.
pub(crate) fn listed<P: AsRef<[u8]>>(paths: impl IntoIterator<Item = P>) -> Vec<String> {
    let mut paths: Vec<_> = paths.into_iter().map(|path| text(path.as_ref())).collect();
    paths.sort();
    paths.dedup();
    paths
}
