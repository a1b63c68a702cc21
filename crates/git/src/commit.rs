use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use gix::ObjectId;
use gix::hash::Kind::Sha1;
use gix::objs::{CommitRef, Kind};

use crate::error::{Error, Result};
use crate::objects::Objects;

const IDENTITY: &str = "Lanework <lanework@localhost>";
/// Names the tree of ignore files that the commit obeyed. Git keeps headers that it does not know.
const IGNORE_HEADER: &str = "lanework-ignore";

/// A commit's id. It is shown and parsed as 40 hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CommitId(pub(crate) ObjectId);

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for CommitId {
    type Err = Error;

    fn from_str(text: &str) -> Result<CommitId> {
        let id = ObjectId::from_hex(text.as_bytes()).ok().filter(|id| id.kind() == Sha1);
        id.map(CommitId).ok_or_else(|| Error::InvalidCommitId { text: text.to_owned() })
    }
}

/// A commit to be made.
#[derive(Clone, Debug)]
pub struct NewCommit {
    /// The full name of the ref that will point at it, such as `refs/heads/main`.
    pub reference: String,
    pub parent: Option<CommitId>,
    pub message: String,
}

/// What a commit says about the work tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Snapshot {
    pub tree: ObjectId,
    pub ignore_files: Option<ObjectId>,
}

impl Snapshot {
    pub(crate) fn read(objects: &Objects, commit: &CommitId) -> Result<Snapshot> {
        let malformed = || objects.disk.damaged(format!("commit {commit} is malformed"));
        let data = objects.read(commit.0, Kind::Commit)?;
        let parsed = CommitRef::from_bytes(&data, Sha1).map_err(|_| malformed())?;
        let ignore_files =
            parsed.extra_headers().find(IGNORE_HEADER).map(|hex| ObjectId::from_hex(hex));
        let ignore_files = ignore_files.transpose().map_err(|_| malformed())?;
        Ok(Snapshot { tree: parsed.tree(), ignore_files })
    }

    pub(crate) fn stage_commit(
        self,
        objects: &mut Objects,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let mut lines = vec![format!("tree {}", self.tree)];
        lines.extend(parents.iter().map(|parent| format!("parent {parent}")));
        lines.extend(["author", "committer"].map(|role| format!("{role} {IDENTITY} {now} +0000")));
        lines.extend(self.ignore_files.map(|tree| format!("{IGNORE_HEADER} {tree}")));
        // Git allows no NUL in a commit.
        let message = message.trim_end_matches('\n').replace('\0', "\u{fffd}");
        let text = format!("{}\n\n{message}\n", lines.join("\n"));
        objects.stage(Kind::Commit, text.as_bytes()).map(CommitId)
    }
}
