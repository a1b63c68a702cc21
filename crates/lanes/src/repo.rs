//! Opening the repository, and plain questions about it.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::SystemTime;

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::Kind;
use tempfile::TempDir;

use crate::commit::Identity;
use crate::config::Config;
use crate::disk::{self, Stamp};
use crate::error::{At, Error, Result};
use crate::history::Ledger;
use crate::index::Index;
use crate::lane::Memory;
use crate::objects::Objects;
use crate::oid::{self, Oid, Tip};
use crate::path;
use crate::programs::{Direct, Git};

/// The folder, in a git directory, for files that a call needs only while it runs.
pub(crate) const SCRATCH: &str = "lanework-scratch";
const SCRATCH_LIFE_SECONDS: i64 = 24 * 60 * 60;

/// The user's repository, seen from one of its checkouts.
pub struct Repo {
    pub(crate) git: Git,
    pub(crate) git_dir: PathBuf,
    pub(crate) common_dir: PathBuf,
    /// Where the files of a [`Kit`](crate::Kit) are.
    pub(crate) kit_source: PathBuf,
    pub(crate) config: Config,
    pub(crate) objects: Objects,
    pub(crate) identity: OnceLock<Identity>,
    pub(crate) ledgers: Mutex<Vec<Arc<Ledger>>>,
    pub(crate) lanes: Mutex<HashMap<PathBuf, Arc<Mutex<Memory>>>>,
    pub(crate) submodules: Mutex<HashMap<PathBuf, Arc<Repo>>>,
    /// The user's index as last read. A landing holds this lock, so nobody sees half of one.
    pub(crate) checkout: Mutex<Option<(Stamp, Index)>>,
    /// Held to write pins and `info/exclude`.
    pub(crate) writing: Mutex<()>,
}

/// What the locks guard is only ever a cache that is checked before use, so poison is harmless.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn seconds_now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64
}

impl Repo {
    /// Opens the repository that `dir` is in. `env` is all the environment that git will get.
    pub fn open(dir: &Path, env: &BTreeMap<OsString, OsString>) -> Result<Repo> {
        let mut git = Git::new(dir, env);
        let questions = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir"];
        let call = questions.iter().fold(git.call(&["rev-parse"]), |call, flag| call.arg(flag));
        let found = call.attempt(&Direct)?;
        let lines: Vec<_> = found.stdout.split_str("\n").collect();
        let (true, &[top, git_dir, common_dir]) = (found.success, &lines[..]) else {
            return Err(Error::NoRepository { path: dir.to_owned(), reason: found.complaint() });
        };
        let real = |path| path::under(dir, path).canonicalize().at("open", path::native(path));
        let (git_dir, common_dir) = (real(git_dir)?, real(common_dir)?);
        git.cwd = real(top)?;
        let config = Config::read(&git)?;
        let hash = match config.get("extensions.objectformat") {
            Some("sha256") => gix::hash::Kind::Sha256,
            _ => gix::hash::Kind::Sha1,
        };
        let promisor = config.promisor().map(|remote| (git.clone(), remote.to_owned()));
        Ok(Repo {
            objects: Objects::new(&common_dir, hash, promisor),
            kit_source: git.cwd.clone(),
            git,
            git_dir,
            common_dir,
            config,
            identity: OnceLock::new(),
            ledgers: Mutex::default(),
            lanes: Mutex::default(),
            submodules: Mutex::default(),
            checkout: Mutex::default(),
            writing: Mutex::default(),
        })
    }

    /// Opens or makes a repository that has no files of its own, and whose lanes get their kit from
    /// `kit_source`. Nothing else may be using it.
    pub fn mirror(
        dir: &Path,
        object_format: &str,
        kit_source: &Path,
        env: &BTreeMap<OsString, OsString>,
    ) -> Result<Repo> {
        let (git, format) = (Git::new(dir, env), format!("--object-format={object_format}"));
        git.call(&["init", "-q", "--template=", &format]).run(&Direct)?;
        git.call(&["gc", "-q", "--auto"]).set("gc.autoDetach", "false").attempt(&Direct)?;
        Ok(Repo { kit_source: kit_source.to_owned(), ..Repo::open(dir, env)? })
    }

    /// The top of the checkout. Paths in this crate are relative to it, with `/` between names.
    pub fn top(&self) -> &Path {
        &self.git.cwd
    }

    /// The git directory that all the repository's checkouts share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// The commit that a revision such as `HEAD~2` names.
    pub fn resolve(&self, revision: &str) -> Result<Tip> {
        let unknown = || Error::UnknownRevision {
            revision: revision.to_owned(),
            path: self.top().to_owned(),
        };
        match self.resolve_plain(revision) {
            Some(tip) => Ok(tip),
            None => self.tip_at(self.find_commit(&self.git_dir, revision)?.ok_or_else(unknown)?),
        }
    }

    /// A commit's whole id, or HEAD on a branch, needs no `git`. Any doubt is left to it.
    fn resolve_plain(&self, revision: &str) -> Option<Tip> {
        let id = match revision {
            "HEAD" => self.read_ref(&self.head_ref(&self.git_dir).ok()??).ok()??,
            _ => oid::parse(revision.as_bytes()).ok()?,
        };
        self.objects.has(id).ok()?.then(|| self.tip_at(id).ok())?
    }

    pub(crate) fn find_commit(&self, git_dir: &Path, revision: &str) -> Result<Option<ObjectId>> {
        let ask = |revision: &str| {
            let call =
                self.git.call(&["rev-parse", "-q", "--verify", "--end-of-options", revision]);
            // A lane's settings could name a remote, and a command to reach it with.
            call.env("GIT_DIR", git_dir).env("GIT_ALLOW_PROTOCOL", "none").ask()
        };
        if revision.contains('\0') {
            return Ok(None);
        }
        // A suffix would become part of a search such as `:/text`, so peeling is a second step.
        let Some(object) = ask(revision)? else { return Ok(None) };
        let commit = ask(&format!("{}^{{commit}}", object.as_bstr()))?;
        Ok(commit.and_then(|hex| oid::parse(&hex).ok()))
    }

    pub(crate) fn tip_at(&self, commit: ObjectId) -> Result<Tip> {
        Ok(Tip { commit: Oid(commit), tree: Oid(self.objects.commit(commit)?.tree) })
    }

    pub(crate) fn tree_of(&self, commit: &Oid) -> Result<ObjectId> {
        Ok(self.objects.commit(commit.0)?.tree)
    }

    /// A file's content as stored, or a link's target. `None` for anything else.
    pub fn read(&self, commit: &Oid, path: &str) -> Result<Option<Vec<u8>>> {
        let item = self.objects.item(self.tree_of(commit)?, &path::tidy(path))?;
        let blob = item.filter(|item| item.as_tree().is_none() && !item.is_submodule());
        blob.map(|blob| self.objects.read(blob.id, Kind::Blob)).transpose()
    }

    /// The mode of what is at `path`, as git writes it, such as `100755`.
    pub fn mode(&self, commit: &Oid, path: &str) -> Result<Option<&'static str>> {
        Ok(self.objects.item(self.tree_of(commit)?, &path::tidy(path))?.map(|item| item.mode()))
    }

    /// Every file, link and submodule, sorted.
    pub fn files(&self, commit: &Oid) -> Result<Vec<String>> {
        Ok(path::listed(self.objects.leaves(self.tree_of(commit)?)?.iter().map(|(path, _)| path)))
    }

    /// The paths that differ, sorted. A renamed file gives both of its names.
    pub fn changed(&self, from: &Oid, to: &Oid) -> Result<Vec<String>> {
        let changes = self.objects.changes(self.tree_of(from)?, self.tree_of(to)?)?;
        Ok(path::listed(changes.iter().map(|change| &change.path)))
    }

    /// Adds a line to `info/exclude`, unless it is there.
    pub fn exclude(&self, pattern: &str) -> Result<()> {
        let (_writing, file) = (lock(&self.writing), self.common_dir.join("info/exclude"));
        let old = disk::read(&file)?.unwrap_or_default();
        if old.lines().any(|line| line == pattern.as_bytes()) {
            return Ok(());
        }
        let gap = if old.is_empty() || old.ends_with(b"\n") { "" } else { "\n" };
        disk::append(&file, format!("{gap}{pattern}\n").as_bytes())
    }

    /// A folder that lasts until it is dropped. Those that a kill left go after a day.
    pub(crate) fn scratch(&self) -> Result<TempDir> {
        let parent = self.common_dir.join(SCRATCH);
        disk::force_folder(&parent)?;
        for (name, stamp) in disk::list(&parent)? {
            if stamp.changed.0 < seconds_now() - SCRATCH_LIFE_SECONDS {
                disk::remove(&path::under(&parent, &name))?;
            }
        }
        tempfile::tempdir_in(&parent).at("write to", &parent)
    }
}
