//! Reading files and folders, and writing a file so that no reader sees half of it.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use lanework_types::text;
use tempfile::NamedTempFile;

use crate::error::{Error, Fault, Result};

/// Refuses anything but a regular file, since reading a pipe could wait for ever.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    fs::read(path)
}

/// A text that a person saved, with LF line endings.
pub fn read_text(path: &Path) -> Result<String> {
    decode(path, &read(path).map_err(Error::io("read", path))?)
}

pub fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    let text = text::decode(bytes).map_err(|error| {
        let line = error.readable.matches('\n').count() + 1;
        Fault::new(line, "this is neither UTF-8 nor UTF-16; save the file as UTF-8").in_file(path)
    })?;
    Ok(text.replace('\r', "\n"))
}

/// `bytes` exactly as they are, if they are UTF-8.
pub fn utf8(bytes: &[u8]) -> std::result::Result<&str, Fault> {
    // UTF-16 without a byte order mark is often valid UTF-8, but for the NUL in its first unit.
    let end = match str::from_utf8(bytes) {
        Ok(_) if bytes.iter().take(2).any(|&byte| byte == 0) => 0,
        Ok(text) => return Ok(text),
        Err(error) => error.valid_up_to(),
    };
    let line = bytes[..end].iter().filter(|&&byte| byte == b'\n').count() + 1;
    Err(Fault::new(line, "this is not UTF-8; save the file as UTF-8"))
}

/// What is in `folder`, sorted. A missing folder is empty, since git drops empty ones.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(Error::io("list", folder))?,
    };
    let paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>();
    let mut paths = paths.map_err(Error::io("list", folder))?;
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

/// What is below `root` under `relative` in another letter case, if nothing has that very name.
pub fn in_other_case(root: &Path, relative: &str) -> Option<PathBuf> {
    if root.join(relative).exists() {
        return None;
    }
    relative.split('/').try_fold(root.to_owned(), |folder, part| {
        list(&folder).ok()?.into_iter().find(|path| name(path).eq_ignore_ascii_case(part))
    })
}

pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// An absolute path whose ancestors are its real ones. Links stay as the caller wrote them, unless a
/// `..` makes them matter.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    let climbs = path.components().any(|part| part == std::path::Component::ParentDir);
    if climbs { path.canonicalize() } else { std::path::absolute(path) }
        .map_err(Error::io("find", path))
}

/// Replaces the file at `path`, or the one that it links to, keeping its mode.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = path.canonicalize()?;
    let file = beside(&path, content)?;
    file.as_file().set_permissions(fs::metadata(&path)?.permissions())?;
    file.persist(&path)?;
    Ok(())
}

pub fn create(path: &Path, content: &[u8]) -> io::Result<()> {
    beside(path, content)?.persist_noclobber(path)?;
    Ok(())
}

fn beside(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // `create_new` gives the mode of any new file, where a temporary one would be private.
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}
