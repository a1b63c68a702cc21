//! Paths inside a work tree are bytes, as git has them. A directory's path ends in a slash, except
//! the root's, which is empty. So a child's path is its directory's path followed by its name, and
//! sorting puts each directory just before everything under it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gix::bstr::ByteSlice;
use gix::validate::path::{component, component::Options};

/// The directory and the name of a file or of a directory.
pub(crate) fn split(path: &[u8]) -> (&[u8], &[u8]) {
    let path = path.strip_suffix(b"/").unwrap_or(path);
    path.split_at(path.rfind_byte(b'/').map_or(0, |slash| slash + 1))
}

pub(crate) fn subdirectory(directory: &[u8], name: &[u8]) -> Vec<u8> {
    [directory, name, b"/"].concat()
}

pub(crate) fn to_native(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path.strip_suffix(b"/").unwrap_or(path)))
}

/// The directories above `path`, outermost first, from the root on. A directory is among its own.
pub(crate) fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = path.find_iter("/").map(|slash| slash + 1);
    std::iter::once(0).chain(ends).map(|end| &path[..end])
}

pub(crate) fn to_text(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}

/// Whether a tree may have an entry with this name.
pub(crate) fn is_storable(name: &[u8]) -> bool {
    !(matches!(name, b"" | b"." | b"..") || name.contains(&b'/') || is_dot_git(name))
}

/// Whether `name` is `.git`, or means it on some file system. Git refuses all of those.
pub(crate) fn is_dot_git(name: &[u8]) -> bool {
    const EVERYWHERE: Options =
        Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    name.split(|&byte| byte == b'\\').any(|part| {
        // Nearly every name is settled by its first byte.
        matches!(part.first(), Some(b'.' | b'g' | b'G' | 0x80..))
            && matches!(component(part.into(), None, EVERYWHERE), Err(component::Error::DotGitDir))
    })
}
