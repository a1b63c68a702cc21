//! A remote through which machines hand each other commits and files.
//!
//! A *parcel* is a commit whose tree holds the files, and whose parents are the commits that it
//! carries. Parcels are packed and opened in a scratch repository that borrows our objects, so logs
//! and transcripts never reach the user's store, and another machine's commit does only when admitted.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;
use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::lane::setting;
use crate::objects::Objects;
use crate::oid::{self, Oid};
use crate::programs::{Call, Programs};
use crate::repo::{Repo, seconds_now};
use crate::tree::Item;
use crate::{disk, path};

/// The user's settings say how to reach a remote, but these would send or run more than was asked.
const FIXED: &str = "\
[core]
	bare = true
	hooksPath = /dev/null
[push]
	gpgSign = false
	recurseSubmodules = no
[gc]
	auto = 0
";

/// The files of a parcel, by path.
pub type Contents = BTreeMap<String, Vec<u8>>;

pub struct Exchange<'a> {
    repo: &'a Repo,
    url: &'a str,
    programs: &'a dyn Programs,
    scratch: TempDir,
    objects: Objects,
}

impl Repo {
    pub fn exchange<'a>(
        &'a self,
        url: &'a str,
        programs: &'a dyn Programs,
    ) -> Result<Exchange<'a>> {
        let scratch = self.scratch()?;
        let config = [
            setting("include.path", &self.common_dir.join("config").to_string_lossy()),
            setting("core.repositoryformatversion", "1"),
            setting("extensions.objectformat", self.object_format()),
            FIXED.into(),
        ];
        let files = [
            ("HEAD", b"ref: refs/heads/none\n".to_vec()),
            ("config", config.concat().into_bytes()),
            (
                "objects/info/alternates",
                [self.objects.folder.as_os_str().as_bytes(), b"\n"].concat(),
            ),
        ];
        disk::force_folder(&scratch.path().join("refs"))?;
        for (name, content) in files {
            disk::make_parent(&scratch.path().join(name))?;
            disk::create(&scratch.path().join(name), EntryKind::Blob, &content)?;
        }
        let objects = Objects::new(scratch.path(), self.objects.hash, None);
        Ok(Exchange { repo: self, url, programs, scratch, objects })
    }

    /// `sha1` or `sha256`.
    pub fn object_format(&self) -> &str {
        self.config.get("extensions.objectformat").unwrap_or("sha1")
    }

    pub fn url_of_remote(&self, name: &str) -> Option<&str> {
        self.config.get(&format!("remote.{name}.url"))
    }

    /// What would keep a copy that is made through an exchange from checking `commit` out whole.
    pub fn untransferable(&self, commit: &Oid) -> Result<Option<&'static str>> {
        if disk::stamp(&self.common_dir.join("shallow"))?.is_some() {
            return Ok(Some("it is a shallow clone"));
        }
        if self.objects.is_partial() {
            return Ok(Some("it is a partial clone"));
        }
        for (path, item) in self.objects.leaves(self.tree_of(commit)?)? {
            if item.is_submodule() {
                return Ok(Some("it has submodules"));
            }
            if item.is_file() && path.rsplit_str("/").next() == Some(b".gitattributes") {
                let rules = self.objects.read(item.id, Kind::Blob)?;
                if rules.lines().any(|it| !it.starts_with(b"#") && it.contains_str("filter=lfs")) {
                    return Ok(Some("it keeps files in Git LFS"));
                }
            }
        }
        Ok(None)
    }

    /// Fetches the parcel `name` into this repository, with all the history that it carries.
    pub fn take_parcel(&self, url: &str, name: &str, programs: &dyn Programs) -> Result<Contents> {
        // Keeping the last one is what tells the next fetch how much is here already.
        const LAST: &str = "refs/lanework/last-parcel";
        disk::remove(&self.common_dir.join(format!("{LAST}.lock")))?;
        reach(
            self.git.fetch(&["--", url, &format!("+{name}:{LAST}")]),
            "fetch from",
            url,
            programs,
        )?;
        let parcel =
            self.read_ref(LAST)?.ok_or_else(|| self.objects.damaged("a parcel is gone"))?;
        contents(&self.objects, parcel)
    }
}

impl Exchange<'_> {
    pub fn pack(&self, files: &Contents, carries: &[Oid]) -> Result<Oid> {
        let mut edits = Vec::new();
        for (name, content) in files {
            let id = self.objects.write(Kind::Blob, content)?;
            edits.push((name.clone().into_bytes(), Some(Item { kind: EntryKind::Blob, id })));
        }
        let tree = self.objects.edit(ObjectId::empty_tree(self.objects.hash), &edits)?;
        let parents = std::collections::BTreeSet::from_iter(carries);
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let who = format!("Lanework <lanework@localhost> {} +0000", seconds_now());
        let text = format!("tree {tree}\n{parents}author {who}\ncommitter {who}\n\nParcel\n");
        self.objects.write(Kind::Commit, text.as_bytes()).map(Oid)
    }

    /// Points each ref at its commit, or with `None` removes it.
    pub fn send(&self, refs: &[(String, Option<Oid>)]) -> Result<()> {
        // A command line has room for only so many.
        for refs in refs.chunks(200) {
            let push =
                self.repo.git.call(&["push", "-q", "--force", "--no-follow-tags", "--", self.url]);
            let push = refs.iter().fold(push, |push, (name, commit)| {
                push.arg(format!(
                    "{}:{name}",
                    commit.as_ref().map(Oid::to_string).unwrap_or_default()
                ))
            });
            self.reach(push, "push to")?;
        }
        Ok(())
    }

    /// The refs whose names start with `prefix`.
    pub fn list(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let call = self.repo.git.call(&["ls-remote", "--", self.url, &format!("{prefix}*")]);
        let listing = self.reach(call, "read")?;
        let refs = listing.lines().filter_map(|line| line.split_once_str("\t"));
        let refs = refs.filter(|(_, name)| name.starts_with(prefix.as_bytes()));
        refs.map(|(hex, name)| Ok((path::text(name), Oid(oid::parse(hex)?)))).collect()
    }

    /// The parcels that these refs name now. Their commits can then be admitted.
    pub fn receive(&self, names: &[String]) -> Result<Vec<Contents>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let own = |index| format!("refs/parcels/{index}");
        let fetch = self.repo.git.fetch(&["--", self.url]);
        let wanted =
            names.iter().enumerate().map(|(index, name)| format!("+{name}:{}", own(index)));
        self.reach(wanted.fold(fetch, Call::arg), "fetch from")?;
        let open = |index| {
            let hex = disk::read(&self.scratch.path().join(own(index)))?.unwrap_or_default();
            contents(&self.objects, oid::parse(hex.trim_ascii())?)
        };
        (0..names.len()).map(open).collect()
    }

    /// Copies a commit that a received parcel carries into the repository, after checking its paths.
    pub fn admit(&self, commit: &Oid) -> Result<()> {
        self.repo.import_objects(&self.objects, commit.0)
    }

    fn reach(&self, call: Call, action: &'static str) -> Result<Vec<u8>> {
        reach(call.env("GIT_DIR", self.scratch.path()), action, self.url, self.programs)
    }
}

fn reach(call: Call, action: &'static str, url: &str, programs: &dyn Programs) -> Result<Vec<u8>> {
    match call.attempt(programs)? {
        output if output.success => Ok(output.stdout),
        output => Err(Error::Remote { action, remote: url.to_owned(), output: output.complaint() }),
    }
}

fn contents(objects: &Objects, parcel: ObjectId) -> Result<Contents> {
    let files = objects.leaves(objects.commit(parcel)?.tree)?.into_iter();
    files.map(|(name, item)| Ok((path::text(&name), objects.read(item.id, Kind::Blob)?))).collect()
}
