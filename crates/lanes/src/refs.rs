//! Branches and pins. Refs in files are handled here, and those in a reftable by the `git` program.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::tree::EntryKind;

use crate::error::{At, Error, Result};
use crate::oid::{self, Oid, Tip};
use crate::programs::{Call, Direct};
use crate::repo::{Repo, lock};
use crate::{disk, path};

const BRANCHES: &str = "refs/heads/";
const PINS: [&str; 2] = ["refs/lanework/", "refs/heads/lanework/"];
/// Far longer than a live `git pack-refs` holds the lock of one ref.
const PIN_LOCK_PATIENCE: Duration = Duration::from_millis(200);

pub(crate) fn branch_ref(branch: &str) -> Result<String> {
    let name = format!("{BRANCHES}{branch}");
    let is_valid = gix::validate::reference::branch_name(name.as_str().into()).is_ok();
    if is_valid && !branch.starts_with('-') {
        Ok(name)
    } else {
        Err(Error::InvalidBranch { name: branch.to_owned() })
    }
}

impl Repo {
    /// `None` if HEAD is detached.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let name = self.head_ref(&self.git_dir)?;
        Ok(name.and_then(|name| name.strip_prefix(BRANCHES).map(str::to_owned)))
    }

    /// `None` if there is no such branch, or it has no commit yet.
    pub fn tip(&self, branch: &str) -> Result<Option<Tip>> {
        self.read_ref(&branch_ref(branch)?)?.map(|commit| self.tip_at(commit)).transpose()
    }

    /// Does nothing if the branch exists.
    pub fn create_branch(&self, branch: &str, at: &Oid) -> Result<()> {
        let name = branch_ref(branch)?;
        if self.read_ref(&name)?.is_some() {
            return Ok(());
        }
        let made =
            self.update_ref(&["-m", "lanework: create", &name, &at.to_string(), ""]).run(&Direct);
        if self.read_ref(&name)?.is_some() { Ok(()) } else { made.map(drop) }
    }

    /// Points `name`, a full ref under `refs/lanework/` or `refs/heads/lanework/`, at `commit`.
    pub fn pin(&self, name: &str, commit: &Oid) -> Result<()> {
        self.objects.commit(commit.0)?;
        self.set_pin(name, Some(commit.0))
    }

    pub fn unpin(&self, name: &str) -> Result<()> {
        self.set_pin(name, None)
    }

    /// The refs whose full names start with `prefix`, sorted.
    pub fn pins(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let folder = prefix.rsplit_once('/').map_or("refs", |(folder, _)| folder);
        let call =
            self.git.call(&["for-each-ref", "--format=%(refname) %(objectname)", "--", folder]);
        let listing = path::text(&call.run(&Direct)?);
        let lines = listing.lines().filter(|line| line.starts_with(prefix));
        let pairs = lines.filter_map(|line| line.split_once(' '));
        pairs.map(|(name, id)| Ok((name.to_owned(), id.parse()?))).collect()
    }

    fn set_pin(&self, name: &str, commit: Option<ObjectId>) -> Result<()> {
        let is_ours = PINS.iter().any(|prefix| name.starts_with(prefix));
        if !is_ours || gix::validate::reference::name(name.into()).is_err() {
            return Err(Error::InvalidPin { name: name.to_owned() });
        }
        if name.starts_with(BRANCHES)
            && self.read_ref(name)? != commit
            && let Some(checkout) = self.checkouts_of(name)?.pop()
        {
            return Err(Error::CheckedOut { name: name.to_owned(), path: checkout.top });
        }
        let _writing = lock(&self.writing);
        let (file, held) =
            (self.common_dir.join(name), self.common_dir.join(format!("{name}.lock")));
        let deadline = Instant::now() + PIN_LOCK_PATIENCE;
        while disk::stamp(&held)?.is_some() {
            if Instant::now() < deadline {
                sleep(PIN_LOCK_PATIENCE / 20)
            } else {
                disk::remove(&held)?
            }
        }
        // Git sorts out the rarer cases, such as a name that was a folder of refs.
        let is_plain = !self.has_reftable() && !disk::is_folder(&file)?;
        match commit {
            Some(id) if is_plain => {
                disk::make_parent(&file)?;
                disk::create(&held, EntryKind::Blob, format!("{id}\n").as_bytes())?;
                fs::rename(&held, &file).at("write", &file)
            }
            Some(id) => self.update_ref(&[name, &id.to_string()]).run(&Direct).map(drop),
            None => {
                if is_plain && self.packed_ref(name)?.is_none() {
                    disk::remove(&file)?;
                }
                if self.read_ref(name)?.is_some() {
                    self.update_ref(&["-d", name]).run(&Direct)?;
                }
                Ok(())
            }
        }
    }

    pub(crate) fn update_ref(&self, args: &[&str]) -> Call {
        self.git.call(&[&["update-ref"], args].concat()).set("core.hooksPath", "/dev/null")
    }

    pub(crate) fn has_reftable(&self) -> bool {
        self.config.get("extensions.refstorage") == Some("reftable")
    }

    /// `name` is a full name under `refs/`.
    pub(crate) fn read_ref(&self, name: &str) -> Result<Option<ObjectId>> {
        if !self.has_reftable() {
            let Some(text) = disk::read(&self.common_dir.join(name))? else {
                return self.packed_ref(name);
            };
            if let Ok(id) = oid::parse(text.trim_ascii()) {
                return Ok(Some(id));
            }
        }
        let found = self.git.call(&["show-ref", "--verify", "--hash", name]).ask()?;
        found.map(|hex| oid::parse(&hex)).transpose()
    }

    fn packed_ref(&self, name: &str) -> Result<Option<ObjectId>> {
        let packed = disk::read(&self.common_dir.join("packed-refs"))?.unwrap_or_default();
        let Some(end) = packed.find(format!(" {name}\n")) else { return Ok(None) };
        packed[..end].lines().next_back().map(oid::parse).transpose()
    }

    /// The full name of the branch that the checkout with this git directory is on.
    pub(crate) fn head_ref(&self, git_dir: &Path) -> Result<Option<String>> {
        if self.has_reftable() {
            let call = self.git.call(&["symbolic-ref", "-q", "HEAD"]).env("GIT_DIR", git_dir);
            return Ok(call.ask()?.map(|name| path::text(&name)));
        }
        let head = disk::read(&git_dir.join("HEAD"))?.unwrap_or_default();
        Ok(head.strip_prefix(b"ref:").map(|name| path::text(name.trim_ascii())))
    }

    /// The tree of the commit that the checkout with this git directory is on.
    pub(crate) fn head_tree(&self, git_dir: &Path) -> Result<ObjectId> {
        let commit = match self.head_ref(git_dir)? {
            Some(name) => self.read_ref(&name)?,
            None => self.find_commit(git_dir, "HEAD")?,
        };
        commit.map_or(Ok(ObjectId::empty_tree(self.objects.hash)), |id| self.tree_of(&Oid(id)))
    }
}
