//! The data that a hank is given: finding it, recognising it and putting it in the workspace.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use lanework_workflow::DATA_FOLDER;
use sha2::{Digest, Sha256};

use crate::{Error, Home, Launch, RunDir, files};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    /// A file or a folder, relative to the current directory.
    Path(PathBuf),
    Input(String),
    Stdin(Vec<u8>),
}

impl Data {
    /// Text is stored under its hash, so giving the same text again finds the same run.
    pub(crate) fn locate(&self, cwd: &Path, home: &Home) -> Result<PathBuf, Error> {
        let (origin, bytes) = match self {
            Data::Path(path) => return existing(cwd, path),
            Data::Input(text) => ("input", text.as_bytes()),
            Data::Stdin(bytes) => ("stdin", &bytes[..]),
        };
        let file =
            home.inputs_folder().join(format!("{origin}-{:.16x}.txt", Sha256::digest(bytes)));
        if !files::exists(&file) {
            home.create()?;
            files::create_dir(&home.inputs_folder())?;
            files::write_atomically(&file, bytes)?;
        }
        Ok(file)
    }
}

pub(crate) fn existing(cwd: &Path, path: &Path) -> Result<PathBuf, Error> {
    let refuse = |why: String| {
        Error::refused(format!("the data {} {why}", path.display()), "name a file or a folder")
    };
    let found = cwd
        .join(path)
        .canonicalize()
        .map_err(|error| refuse(format!("cannot be found: {error}")))?;
    if !found.is_dir() && !found.is_file() {
        return Err(refuse("is a pipe or a device; `-` reads standard input".into()));
    }
    Ok(found)
}

/// Links or copies the data into the workspace, unless it is there already and not to be `replaced`.
/// Returns where it moved a real folder that was in the way, which may hold the only copy of something.
pub(crate) fn provide(
    dir: &RunDir,
    launch: &Launch,
    replaced: bool,
) -> Result<Option<PathBuf>, Error> {
    if launch.here {
        return Ok(None);
    }
    let (source, folder) = (&launch.data, dir.workspace().join(DATA_FOLDER));
    files::create_dir(&dir.workspace())?;
    if files::exists(&folder) && !replaced {
        return Ok(None);
    }
    let provide_as = |to: &Path| match launch.flags.copy_data {
        true => files::copy_tree(source, to, dir.root()),
        false => std::os::unix::fs::symlink(source, to).map_err(Error::io("link", source)),
    };
    // Built outside the workspace, where no checkpoint can see half of it.
    let staged = dir.own().join(DATA_FOLDER);
    files::remove(&staged)?;
    match source.file_name().filter(|_| !source.is_dir()) {
        Some(name) => files::create_dir(&staged).and_then(|()| provide_as(&staged.join(name)))?,
        None => provide_as(&staged)?,
    }
    let is_real = folder.symlink_metadata().is_ok_and(|found| !found.is_symlink());
    let backup =
        is_real.then(|| dir.root().join(format!("{DATA_FOLDER}.backup-{}", files::timestamp())));
    match &backup {
        Some(backup) => fs::rename(&folder, backup).map_err(Error::io("move", &folder))?,
        None => files::remove(&folder)?,
    }
    fs::rename(&staged, &folder).map_err(Error::io("write", &folder))?;
    Ok(backup)
}

pub(crate) struct Fingerprints {
    /// Hankweave's `dataHash`: a file's bytes, or the names, sizes and times near the top of a folder.
    pub hash: String,
    /// As `hash`, without the times of folders, which saving any file in them changes, or of a lone file.
    pub mark: String,
}

/// What the run itself writes, or was told to reread, is in `leave_out`. The mark also leaves out
/// what is `unmarked`.
pub(crate) fn fingerprints(
    data: &Path,
    leave_out: &[&Path],
    unmarked: &[&Path],
    time_limit: Duration,
) -> Result<Fingerprints, Error> {
    let mut hashers = Hashers::default();
    if data.is_dir() {
        // Each scan has the whole time limit, so the mark can be complete when the hash is cut short.
        let (mut lines, is_whole) = scan(data, leave_out, time_limit);
        if !is_whole {
            lines.push("TIMEOUT:scan_truncated".into());
        }
        if lines.len() < 5 {
            lines.push(format!("path:{}", data.display()));
        }
        hashers.hash.update(lines.join("\n"));
        let (mut lines, _) = scan(data, &[leave_out, unmarked].concat(), time_limit);
        lines.retain(|line| !line.starts_with("d:"));
        hashers.mark.update(lines.join("\n"));
    } else {
        hashers.read_file(data).map_err(Error::io("read", data))?;
    }
    let short = |hasher: Sha256| format!("{:.12x}", hasher.finalize());
    Ok(Fingerprints { hash: short(hashers.hash), mark: short(hashers.mark) })
}

#[derive(Default)]
struct Hashers {
    hash: Sha256,
    mark: Sha256,
}

impl Hashers {
    fn read_file(&mut self, path: &Path) -> io::Result<u64> {
        let mut file = File::open(path)?;
        let found = file.metadata()?;
        let modified_ms = found.mtime() as f64 * 1e3 + found.mtime_nsec() as f64 / 1e6;
        let name = path.file_name().unwrap_or_default().display();
        self.hash.update(format!("file:{name}:{}:{modified_ms}", found.len()));
        io::copy(&mut file, self)
    }
}

impl io::Write for Hashers {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hash.update(bytes);
        self.mark.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The lines that describe a folder, and whether there was time for all of them.
fn scan(root: &Path, leave_out: &[&Path], time_limit: Duration) -> (Vec<String>, bool) {
    let deadline = Instant::now().checked_add(time_limit);
    let mut scan = Scan { root, leave_out, deadline, lines: Vec::new() };
    let is_whole = scan.folder(root, 1).is_some();
    (scan.lines, is_whole)
}

struct Scan<'a> {
    root: &'a Path,
    leave_out: &'a [&'a Path],
    deadline: Option<Instant>,
    lines: Vec<String>,
}

impl Scan<'_> {
    const LEVELS: usize = 4;
    const NAMES_PER_FOLDER: usize = 100;
    const SKIPPED: [&'static str; 4] = ["node_modules", "__pycache__", "dist", "build"];

    /// `None` when time ran out.
    fn folder(&mut self, folder: &Path, level: usize) -> Option<()> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut names: Vec<String> =
            entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort_by_cached_key(|name| (name.to_lowercase(), std::cmp::Reverse(name.clone())));
        if let Some(extra @ 1..) = names.len().checked_sub(Self::NAMES_PER_FOLDER) {
            self.lines.push(format!("TRUNCATED:{}:{extra}_more_items", folder.display()));
        }
        names.truncate(Self::NAMES_PER_FOLDER);
        for name in names
            .iter()
            .filter(|name| !name.starts_with('.') && !Self::SKIPPED.contains(&name.as_str()))
        {
            if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return None;
            }
            let path = folder.join(name);
            if !self.leave_out.contains(&path.as_path()) {
                self.entry(&path, fs::metadata(&path).ok(), level)?;
            }
        }
        Some(())
    }

    fn entry(&mut self, path: &Path, found: Option<Metadata>, level: usize) -> Option<()> {
        let name = path.strip_prefix(self.root).unwrap_or(path).display();
        let Some(found) = found else {
            self.lines.push(format!("e:{name}"));
            return Some(());
        };
        if !found.is_dir() {
            self.lines.push(format!("f:{name}:{}:{}", found.len(), found.mtime()));
            return Some(());
        }
        if !self.leave_out.iter().any(|own| own.starts_with(path)) {
            self.lines.push(format!("d:{name}:{}", found.mtime()));
        }
        if level < Self::LEVELS { self.folder(path, level + 1) } else { Some(()) }
    }
}
