//! The only place that the file tools may touch.
//!
//! They run in Lanework's own process, where no sandbox holds them. Nothing that `bash` started is
//! alive while they run, so it cannot swap a link between a path's check and its use.

use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};

use lanework_agents::{Redactor, files};

const FILE_BYTES: usize = 32 << 20;

#[derive(Clone)]
pub struct Workspace {
    /// With no links in it.
    root: PathBuf,
    redactor: Redactor,
}

impl Workspace {
    pub fn new(root: &Path, redactor: Redactor) -> io::Result<Workspace> {
        Ok(Workspace { root: root.canonicalize()?, redactor })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The place that `written` really means, which need not exist yet.
    pub fn resolve(&self, written: &str) -> Result<PathBuf, String> {
        let whole = self.root.join(written);
        let existing = whole.ancestors().find(|path| path.symlink_metadata().is_ok());
        let existing = existing.unwrap_or(&self.root);
        let mut real = existing.canonicalize().map_err(about(written))?;
        for part in whole.components().skip(existing.components().count()) {
            let Component::Normal(name) = part else {
                return Err(format!("{written}: no such folder"));
            };
            real.push(name);
        }
        match real.strip_prefix(&self.root) {
            Err(_) => {
                Err(format!("{written} leads outside the workspace, where this tool cannot go"))
            }
            Ok(inside) if inside.iter().any(is_git) => {
                Err(format!("{written} is git's own, and closed to this tool"))
            }
            Ok(_) => Ok(real),
        }
    }

    /// A text file as the model may see it. Secrets go first, so that no cut can leave half of one.
    pub fn show(&self, file: &Path) -> io::Result<String> {
        let mut bytes = contents(file)?;
        if bytes.contains(&0) {
            return Err(io::Error::other("not a text file"));
        }
        self.redactor.apply(&mut bytes);
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

pub fn contents(file: &Path) -> io::Result<Vec<u8>> {
    files::read_bounded(file, FILE_BYTES)
}

/// Some file systems ignore case.
pub fn is_git(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(".git")
}

pub fn about(written: &str) -> impl FnOnce(io::Error) -> String {
    move |cause| format!("{written}: {cause}")
}
