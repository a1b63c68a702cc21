//! The rest of the repository, around a workspace that is a subfolder. Copies hold it for reading.
//!
//! Only its tracked files are taken: the repository may be at the top of someone's home folder.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gix::ObjectId;

use crate::capture::Capture;
use crate::error::Result;
use crate::ignoring::Ignoring;
use crate::repository::Repository;
use crate::rules::IGNORE_FILE;
use crate::walk::{Ignore, Walk};
use crate::work_tree::WorkTree;
use crate::{CommitId, NewCommit, Selection, Store, path};

const REFERENCE: &str = "refs/lanework/around";

/// Selects it, by paths from the top of the repository. Both fields are directories' paths.
pub(crate) struct Around {
    workspace: String,
    withheld: Option<String>,
}

impl Around {
    /// Whether it is a directory on the way down to the workspace.
    fn leads_in(&self, directory: &str) -> bool {
        self.workspace.starts_with(directory) && self.workspace != directory
    }

    fn holds(&self, path: &str) -> bool {
        let is_withheld =
            |folder: &String| path.starts_with(folder) || self.workspace.starts_with(folder);
        !path.starts_with(&self.workspace) && !self.withheld.as_ref().is_some_and(is_withheld)
    }
}

impl Selection for Around {
    /// The ignore files above the workspace are always in, so that git in a copy obeys them.
    fn includes(&self, file: &str) -> bool {
        let (directory, name) = path::split(file.as_bytes());
        self.holds(file) || name == IGNORE_FILE && self.leads_in(&path::to_text(directory))
    }

    fn may_include_under(&self, dir: &str) -> bool {
        let directory = format!("{dir}/");
        self.holds(&directory) || self.leads_in(&directory)
    }
}

impl Store {
    /// Keeps `folder` out of what copies hold of the rest of the repository, even if it is tracked.
    /// If the workspace is in `folder`, they hold none of the rest.
    pub fn withhold(&mut self, folder: &Path) {
        self.withheld = folder.canonicalize().ok();
    }

    pub(crate) fn around(&mut self, prefix: &[u8]) -> Around {
        let top = self.repository().ok().map(|repository| repository.top.clone());
        let withheld = (self.withheld.as_ref().zip(top))
            .and_then(|(folder, top)| folder.strip_prefix(top).ok())
            .map(|folder| path::to_text(&path::subdirectory(b"", folder.as_os_str().as_bytes())));
        Around { workspace: path::to_text(prefix), withheld }
    }

    /// As it is in the user's checkout.
    pub(crate) fn snapshot_around(
        &mut self,
        repository: &Repository,
        around: &Around,
        ignoring: &Ignoring,
    ) -> Result<CommitId> {
        let top = WorkTree { root: repository.top.clone(), store: self.work_tree.store };
        self.commit_around(|store| {
            let walk = Walk::new(&top, around, Ignore::Untracked(ignoring))?;
            let cache = store.places.caches.entry(top.root.clone()).or_default();
            Capture::new(&top, &mut store.objects)?.update(walk, cache)
        })
    }

    pub(crate) fn commit_around(
        &mut self,
        stage: impl FnOnce(&mut Store) -> Result<ObjectId>,
    ) -> Result<CommitId> {
        let message = "The rest of the repository".to_owned();
        let commit = NewCommit { reference: REFERENCE.to_owned(), parent: None, message };
        self.batch(&commit, |store| {
            let tree = stage(store)?;
            store.commit_tree(tree, None, &commit)
        })
    }
}
