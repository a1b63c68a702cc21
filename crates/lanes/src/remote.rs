//! The branch's copy on a remote, and the checks that come before a run.

use gix::ObjectId;
use gix::bstr::ByteSlice;

use crate::error::{Error, Result};
use crate::oid::{self, Oid, Tip};
use crate::path;
use crate::programs::{Call, Direct, Git, Output, Programs};
use crate::refs::branch_ref;
use crate::repo::Repo;

/// The first with `merge-tree --write-tree`.
const OLDEST_GIT: [u32; 2] = [2, 38];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pushed {
    Done,
    RemoteMoved,
}

struct Upstream {
    remote: String,
    /// The full name of the branch there.
    name: String,
}

impl Upstream {
    fn failed(&self, action: &'static str, output: &Output) -> Error {
        Error::Remote { action, remote: self.remote.clone(), output: output.complaint() }
    }
}

impl Git {
    /// A fetch that does nothing else.
    pub(crate) fn fetch(&self, args: &[&str]) -> Call {
        let only = [
            "fetch",
            "-q",
            "--no-tags",
            "--no-prune",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
        ];
        self.call(&[&only, args].concat()).set("maintenance.auto", "false")
    }
}

impl Repo {
    /// What to compose on so that a push can succeed: `local`, the remote's tip, or a merge of the two.
    pub fn catch_up(&self, branch: &str, local: &Oid, programs: &dyn Programs) -> Result<Tip> {
        let upstream = self.upstream(branch)?;
        let theirs = match self.fetch_tip(&upstream, programs)? {
            Some(theirs) if !self.contains(local, &theirs)? => theirs,
            _ => return self.tip_at(local.0),
        };
        if self.contains(&theirs, local)? {
            return self.tip_at(theirs.0);
        }
        let (merged, remote) = (self.merge(local, &theirs, programs)?, upstream.remote);
        if !merged.conflicts.is_empty() {
            let mut paths = merged.conflicts;
            paths.retain(|path| !path.ends_with(crate::merge::CANDIDATE_SUFFIX));
            return Err(Error::Diverged {
                branch: branch.to_owned(),
                remote,
                paths: path::listed(paths),
            });
        }
        let message = format!("Merge {branch} from {remote}\n");
        self.commit_as_user(merged.tree, &[local.0, theirs.0], &message, programs)
    }

    /// Never by force.
    pub fn push(&self, branch: &str, commit: &Oid, programs: &dyn Programs) -> Result<Pushed> {
        let upstream = self.push_target(branch)?;
        let output = self.push_call(&upstream, commit, &[]).attempt(programs)?;
        if output.success {
            return Ok(Pushed::Done);
        }
        match self.fetch_tip(&upstream, programs) {
            Ok(Some(theirs)) if self.contains(&theirs, commit)? => Ok(Pushed::Done),
            Ok(Some(theirs)) if !self.contains(commit, &theirs)? => Ok(Pushed::RemoteMoved),
            _ => Err(upstream.failed("push to", &output)),
        }
    }

    /// Proves that commits can be made, signed and, if `push`, pushed, with no prompt. Changes nothing.
    pub fn preflight(&self, branch: &str, push: bool, programs: &dyn Programs) -> Result<()> {
        let tip = self.tip(branch)?;
        let found = path::text(&self.git.call(&["version"]).run(&Direct)?);
        let version: Vec<u32> =
            found.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
        if version[..] < OLDEST_GIT[..] {
            return Err(Error::OldGit { found });
        }
        self.identity()?;
        if self.signs() {
            let (scratch, empty) = (self.scratch()?, ObjectId::empty_tree(self.objects.hash));
            let call = self.git.call(&["commit-tree", "-S", "-m", "Preflight", &empty.to_string()]);
            self.sign(call.env("GIT_OBJECT_DIRECTORY", scratch.path()), programs)?;
        }
        if push {
            let upstream = self.push_target(branch)?;
            let commit = tip.map_or_else(|| self.resolve("HEAD"), Ok)?.commit;
            let output = self
                .push_call(&upstream, &commit, &["--dry-run", "--no-verify"])
                .attempt(programs)?;
            // A remote that is ahead was reached all the same.
            if !output.success && !output.stdout.contains_str("\t[rejected]") {
                return Err(upstream.failed("push to", &output));
            }
        }
        Ok(())
    }

    fn upstream(&self, branch: &str) -> Result<Upstream> {
        let own = branch_ref(branch)?;
        let setting = |name| self.config.get(&format!("branch.{branch}.{name}"));
        Ok(match (setting("remote"), setting("merge")) {
            (Some(remote), Some(name)) if remote != "." => {
                Upstream { remote: remote.to_owned(), name: name.to_owned() }
            }
            _ => Upstream { remote: "origin".to_owned(), name: own },
        })
    }

    /// A branch started from `origin/main` tracks it. Like git, this will not push there unless told to.
    fn push_target(&self, branch: &str) -> Result<Upstream> {
        let upstream = self.upstream(branch)?;
        if upstream.name == branch_ref(branch)?
            || matches!(self.config.get("push.default"), Some("upstream" | "tracking"))
        {
            return Ok(upstream);
        }
        let upstream = format!("{} on {}", upstream.name, upstream.remote);
        Err(Error::UpstreamDiffers { branch: branch.to_owned(), upstream })
    }

    fn push_call(
        &self,
        Upstream { remote, name }: &Upstream,
        commit: &Oid,
        flags: &[&str],
    ) -> Call {
        let refspec = format!("{commit}:{name}");
        self.git.call(
            &[&["push", "--porcelain", "--no-follow-tags"], flags, &["--", remote, &refspec]]
                .concat(),
        )
    }

    /// `None` if the remote lacks the branch.
    fn fetch_tip(&self, upstream: &Upstream, programs: &dyn Programs) -> Result<Option<Oid>> {
        let Upstream { remote, name } = upstream;
        let listing = self.git.call(&["ls-remote", "--", remote, name]).attempt(programs)?;
        if !listing.success {
            return Err(upstream.failed("read", &listing));
        }
        let mut refs = listing.stdout.lines().filter_map(|line| line.split_once_str("\t"));
        let Some((hex, _)) = refs.find(|(_, found)| *found == name.as_bytes()) else {
            return Ok(None);
        };
        let id = oid::parse(hex)?;
        // An interrupted fetch can leave a commit without its history, so git decides what is needed.
        let output = self.git.fetch(&["--", remote, name]).attempt(programs)?;
        if output.success { Ok(Some(Oid(id))) } else { Err(upstream.failed("fetch from", &output)) }
    }
}
