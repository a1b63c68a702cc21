//! The repository's object store.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use gix::ObjectId;
use gix::objs::{CommitRef, Exists, Find, Kind, Write};
use gix::odb::Store;
use gix::odb::store::{Handle, init::Options};

use crate::error::{At, Error, Result};
use crate::programs::{Direct, Git, Programs};
use crate::repo::lock;
use crate::tree::TreeCache;

const MAX_CACHED_COMMITS: usize = 4096;

pub(crate) struct Commit {
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    pub message: Vec<u8>,
}

pub(crate) struct Objects {
    pub hash: gix::hash::Kind,
    pub folder: PathBuf,
    pub trees: Mutex<TreeCache>,
    /// In a partial clone, how to reach the remote that has the rest, and its name.
    promisor: Option<(Git, String)>,
    idle: Mutex<Vec<Handle<Arc<Store>>>>,
    commits: Mutex<HashMap<ObjectId, Arc<Commit>>>,
}

impl Objects {
    pub(crate) fn new(
        git_dir: &Path,
        hash: gix::hash::Kind,
        promisor: Option<(Git, String)>,
    ) -> Objects {
        let (trees, idle, commits) = Default::default();
        Objects { hash, folder: git_dir.join("objects"), trees, promisor, idle, commits }
    }

    pub(crate) fn damaged(&self, problem: impl Display) -> Error {
        Error::Damaged { path: self.folder.clone(), problem: problem.to_string() }
    }

    pub(crate) fn is_partial(&self) -> bool {
        self.promisor.is_some()
    }

    /// A handle has room for only so many new packs, so one that fails is replaced, once.
    fn with_handle<T, E: Display>(
        &self,
        work: impl Fn(&Handle<Arc<Store>>) -> Result<T, E>,
    ) -> Result<T> {
        let idle = lock(&self.idle).pop();
        let (value, handle) = match idle.map(|handle| (work(&handle), handle)) {
            Some((Ok(value), handle)) => (value, handle),
            _ => {
                let options =
                    Options { current_dir: Some(self.folder.clone()), ..Options::default() };
                let store = Store::at_opts(
                    self.folder.clone(),
                    self.hash,
                    &mut std::iter::empty(),
                    options,
                );
                let handle = Arc::new(store.at("open", &self.folder)?).to_handle_arc();
                (work(&handle).map_err(|cause| self.damaged(cause))?, handle)
            }
        };
        lock(&self.idle).push(handle);
        Ok(value)
    }

    pub(crate) fn has(&self, id: ObjectId) -> Result<bool> {
        Ok(id.kind() == self.hash
            && self.with_handle(|handle| Ok::<_, Error>(handle.exists(&id)))?)
    }

    /// Looks only at what is here.
    pub(crate) fn find(&self, id: ObjectId) -> Result<Option<(Kind, Vec<u8>)>> {
        if id.kind() != self.hash {
            return Ok(None);
        }
        self.with_handle(|handle| {
            let mut buffer = Vec::new();
            let found = handle.try_find(&id, &mut buffer);
            found.map(|found| found.map(|object| (object.kind, object.data.to_vec())))
        })
    }

    pub(crate) fn read(&self, id: ObjectId, kind: Kind) -> Result<Vec<u8>> {
        let mut found = self.find(id)?;
        if found.is_none() {
            self.fetch([id], &Direct)?;
            found = self.find(id)?;
        }
        match found {
            Some((found, data)) if found == kind => Ok(data),
            _ => Err(self.damaged(format!("it has no {kind} {id}"))),
        }
    }

    /// In a partial clone, gets those of `ids` that are missing, all at once.
    pub(crate) fn fetch(
        &self,
        ids: impl IntoIterator<Item = ObjectId>,
        programs: &dyn Programs,
    ) -> Result<()> {
        let Some((git, remote)) = &self.promisor else { return Ok(()) };
        let mut wanted = String::new();
        for id in ids {
            if !self.has(id)? {
                wanted += &format!("{id}\n");
            }
        }
        if !wanted.is_empty() {
            let call = git.fetch(&["--filter=blob:none", "--stdin", "--", remote]);
            call.set("fetch.negotiationAlgorithm", "noop").stdin(wanted).run(programs)?;
        }
        Ok(())
    }

    pub(crate) fn id_of(&self, kind: Kind, data: &[u8]) -> Result<ObjectId> {
        gix::objs::compute_hash(self.hash, kind, data).map_err(|cause| self.damaged(cause))
    }

    pub(crate) fn write(&self, kind: Kind, data: &[u8]) -> Result<ObjectId> {
        let id = self.id_of(kind, data)?;
        if !self.has(id)? {
            let written = self.with_handle(|handle| {
                handle.write_buf(kind, data).map_err(|error| root_cause(&error))
            });
            written.map_err(|error| match error {
                Error::Damaged { path, problem } => {
                    Error::Io { action: "write to", path, cause: std::io::Error::other(problem) }
                }
                other => other,
            })?;
        }
        Ok(id)
    }

    pub(crate) fn commit(&self, id: ObjectId) -> Result<Arc<Commit>> {
        if let Some(commit) = lock(&self.commits).get(&id) {
            return Ok(commit.clone());
        }
        let data = self.read(id, Kind::Commit)?;
        let parsed = CommitRef::from_bytes(&data, self.hash)
            .map_err(|_| self.damaged(format!("commit {id} is malformed")))?;
        let (tree, parents) = (parsed.tree(), parsed.parents().collect());
        let commit = Arc::new(Commit { tree, parents, message: parsed.message.to_vec() });
        let mut commits = lock(&self.commits);
        if commits.len() >= MAX_CACHED_COMMITS {
            commits.clear();
        }
        commits.insert(id, commit.clone());
        Ok(commit)
    }
}

/// The outer errors of a failed write say only which part of the object was being written.
fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
