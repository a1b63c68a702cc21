//! Workflows in git repositories, each pinned to a commit and kept in a cache:
//!
//! ```text
//! REPOSITORY/PLACE/COMMIT/NAME/   the workflow's folder at that commit
//! REPOSITORY/PLACE/COMMIT.json    the hash of each of its files
//! REPOSITORY/PLACE/latest.json    what the URL last came to
//! REPOSITORY/confirmed/           a file for each workflow that the user has agreed to
//! ```

mod address;
mod git;
mod target;

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::address::Address;
pub use self::git::Git;
use self::git::Visit;
use self::target::Target;
use crate::Error;
use crate::extract::holds_exactly;
use crate::lock::{Files, hash};
use crate::names::quote;
use crate::staging::{Staging, write_file};

/// What a folder's workflow may be called, in the order in which the loader looks.
const WORKFLOW_FILES: [&str; 4] = ["workflow.yaml", "workflow.yml", "workflow.json", "hank.json"];

pub struct Remote {
    pub address: Address,
    repository: PathBuf,
    place: PathBuf,
}

/// A workflow at one commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pinned {
    pub commit: String,
    /// The workflow's file in the repository.
    pub path: String,
    /// The links and submodules in its folder, which are not fetched.
    pub left_out: Vec<String>,
    /// The URL names a commit or a release, so there is no need to look again.
    is_fixed: bool,
    /// Why the repository could not be asked, if this is the last that was seen of it.
    #[serde(skip)]
    pub offline: Option<String>,
}

impl Remote {
    pub fn new(address: Address, cache: &Path) -> Remote {
        let repository = cache.join(key(address.repository.trim_end_matches(".git")));
        Remote { place: repository.join(key(&address.place)), repository, address }
    }

    /// Finds what the URL means now, and sees that its files are in the cache.
    pub fn pin(&self, git: Git) -> Result<Pinned, Error> {
        let pinned = self.look_up(git)?;
        let file = self.file(&pinned);
        // It is not replaced, since the edits may be what an unfinished run goes on with.
        if let Some(folder) = file.parent().filter(|folder| is_edited(folder)) {
            return Err(Error::new(
                format!(
                    "{} is no longer what commit {:.12} holds",
                    folder.display(),
                    pinned.commit
                ),
                "move that folder away or delete it, and the commit is fetched again",
            ));
        }
        Ok(pinned)
    }

    fn look_up(&self, git: Git) -> Result<Pinned, Error> {
        let cached = fs::read(self.latest()).ok();
        let cached = cached.and_then(|bytes| serde_json::from_slice::<Pinned>(&bytes).ok());
        let cached = match cached.filter(|pinned| self.file(pinned).is_file()) {
            Some(pinned) if pinned.is_fixed => return Ok(pinned),
            cached => cached,
        };
        let visit = Visit::new(git, &self.address, &self.repository)?;
        let refs = match (visit.refs(), &cached) {
            (Err(error), Some(last)) => {
                return Ok(Pinned { offline: Some(error.problem), ..last.clone() });
            }
            (refs, _) => refs?,
        };
        let target = Target::among(&refs, &self.address)?;
        if let Some(same) = cached.filter(|last| refs.get(&target.name) == Some(&last.commit)) {
            return Ok(same);
        }
        let commit = visit.fetch(&target.name, &refs)?.ok_or_else(|| {
            let (repository, name) = (&self.address.repository, quote(&target.name));
            Error::new(
                format!("{repository} has no one commit {name}"),
                "check it, or give more of it",
            )
        })?;
        let pinned = self.export(&visit, commit, &target)?;
        write_file(&self.latest(), serde_json::json!(pinned).to_string().as_bytes())?;
        Ok(pinned)
    }

    /// The workflow's file in the cache.
    pub fn file(&self, pinned: &Pinned) -> PathBuf {
        let mut names = pinned.path.rsplit('/');
        let (file, folder) = (names.next().unwrap_or_default(), names.next());
        // A workflow with no name of its own is called after its folder.
        self.place.join(&pinned.commit).join(folder.unwrap_or(self.address.name())).join(file)
    }

    /// The commit of `file`, if that is a workflow which this URL once came to.
    pub fn commit_of<'a>(&self, file: &'a Path) -> Option<&'a str> {
        file.strip_prefix(self.place.canonicalize().ok()?).ok()?.iter().next()?.to_str()
    }

    pub fn is_confirmed(&self, pinned: &Pinned) -> bool {
        self.confirmation(pinned).is_file()
    }

    pub fn confirm(&self, pinned: &Pinned) -> Result<(), Error> {
        let record = format!("{}#{}/{}\n", self.address.repository, pinned.commit, pinned.path);
        write_file(&self.confirmation(pinned), record.as_bytes())
    }

    fn export(&self, visit: &Visit, commit: String, target: &Target) -> Result<Pinned, Error> {
        let (folder, named) = target.folder_and_file();
        let blobs = visit.list(&commit, &folder)?;
        let has = |name: &&str| blobs.iter().any(|blob| blob.path == *name && blob.mode.is_some());
        let file =
            named.map_or_else(|| WORKFLOW_FILES.into_iter().find(has), |it| Some(it).filter(has));
        let file = file.ok_or_else(|| {
            let path = quote(&format!("{folder}{}", named.unwrap_or("hank.json")));
            let or = if named.is_none() { " or workflow.yaml" } else { "" };
            Error::new(
                format!("{} has no file {path}{or} at {commit:.12}", self.address.repository),
                "name the workflow after the ref, as in URL#main/folder/hank.json",
            )
        })?;
        let left_out = blobs.iter().filter(|blob| blob.mode.is_none());
        let pinned = Pinned {
            path: format!("{folder}{file}"),
            left_out: left_out.map(|blob| blob.path.clone()).collect(),
            is_fixed: target.is_fixed,
            offline: None,
            commit,
        };
        let local = self.file(&pinned);
        let copy = local.parent().unwrap_or(&local);
        let staging = Staging::for_folder(copy)?;
        let files = visit.export(&blobs, &staging)?;
        write_file(&hashes_of(copy), serde_json::json!(files).to_string().as_bytes())?;
        staging.finish(|_| local.is_file()).map(|()| pinned)
    }

    fn latest(&self) -> PathBuf {
        self.place.join("latest.json")
    }

    fn confirmation(&self, pinned: &Pinned) -> PathBuf {
        self.repository.join("confirmed").join(hash(&format!("{}:{}", pinned.commit, pinned.path)))
    }
}

/// Whether `workflow` was fetched into `cache`, and its folder has been changed since.
pub fn is_edited_copy(workflow: &Path, cache: &Path) -> bool {
    let is_cached = cache.canonicalize().is_ok_and(|cache| workflow.starts_with(cache));
    is_cached && workflow.parent().is_some_and(is_edited)
}

fn is_edited(copy: &Path) -> bool {
    let hashes = fs::read(hashes_of(copy)).ok();
    let files = hashes.and_then(|bytes| serde_json::from_slice::<Files>(&bytes).ok());
    files.is_some_and(|files| holds_exactly(copy, &files).is_ok_and(|is_whole| !is_whole))
}

fn hashes_of(copy: &Path) -> PathBuf {
    copy.parent().unwrap_or(copy).with_extension("json")
}

fn key(text: &str) -> String {
    format!("{:.16}", hash(text))
}
