//! Workflows from git URLs and from packed bundles, for Lanework.
//!
//! Both come from strangers, so both become plain files in a folder by the same narrow way
//! (`staging`): no link is made, no name leaves the folder, sizes are bounded, and the folder
//! appears whole or not at all. Nothing that they hold is run here, and nothing here prints.

mod archive;
mod extract;
mod lock;
mod names;
mod pack;
mod remote;
mod staging;

use std::io;
use std::path::Path;

pub use extract::{Extracted, extract, is_bundle, is_changed_extraction};
pub use lock::{FORMAT_RELEASE, LOCK_FILE, Lock};
pub use pack::Contents;
pub use remote::{Address, Git, Pinned, Remote, is_edited_copy};
pub use semver::Version;

#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct Error {
    pub problem: String,
    pub fix: String,
}

impl Error {
    fn new(problem: impl Into<String>, fix: impl Into<String>) -> Error {
        Error { problem: problem.into(), fix: fix.into() }
    }

    /// For `map_err`: names what was being done, and to which file.
    fn io(doing: &'static str, path: &Path) -> impl Fn(io::Error) -> Error {
        move |cause| {
            let fix = match cause.kind() {
                io::ErrorKind::StorageFull => "free some disk space",
                _ => "check the path and its permissions",
            };
            Error::new(format!("cannot {doing} {}: {cause}", path.display()), fix)
        }
    }
}
