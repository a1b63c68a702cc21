//! The only places that the file tools may touch: the workspace, and the data that it links to.
//!
//! They run in Lanework's own process, so they keep the sandbox's rules by themselves. Nothing that
//! `bash` started is alive while they run, so it cannot swap a link between a path's check and its use.

use std::ffi::OsStr;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use lanework_agents::{Redactor, files};
use lanework_process::Reach;

const FILE_BYTES: usize = 32 << 20;

#[derive(Clone)]
pub struct Workspace {
    /// With no links in it.
    root: PathBuf,
    data: Option<PathBuf>,
    reach: Arc<Reach>,
    redactor: Redactor,
}

impl Workspace {
    pub fn new(root: &Path, redactor: Redactor) -> io::Result<Workspace> {
        Ok(Workspace { root: root.canonicalize()?, data: None, reach: Arc::default(), redactor })
    }

    /// Adds `data` to what may be read, and takes away all that is beyond `reach`.
    pub fn bounded(self, data: Option<PathBuf>, reach: Reach) -> Workspace {
        Workspace { data, reach: Arc::new(reach), ..self }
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
        let mut tops = std::iter::once(&self.root).chain(&self.data);
        match tops.find_map(|top| real.strip_prefix(top).ok()) {
            None => {
                Err(format!("{written} leads outside the workspace, where this tool cannot go"))
            }
            Some(inside) if inside.iter().any(is_git) => {
                Err(format!("{written} is git's own, and closed to this tool"))
            }
            Some(_) if self.is_hidden(&real) => Err(format!("{written} is hidden by the sandbox")),
            Some(_) => Ok(real),
        }
    }

    pub fn resolve_to_write(&self, written: &str) -> Result<PathBuf, String> {
        let real = self.resolve(written)?;
        let is_writable = real.starts_with(&self.root) && self.reach.may_write(&real);
        is_writable.then_some(real).ok_or_else(|| format!("{written} is read-only"))
    }

    pub fn is_hidden(&self, real: &Path) -> bool {
        !self.reach.may_read(real)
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
