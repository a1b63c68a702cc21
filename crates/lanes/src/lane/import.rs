//! Bringing a commit from a lane into the user's store.

use std::fs;
use std::path::Path;

use gix::ObjectId;
use gix::objs::Kind;

use super::absolute;
use crate::error::{At, Result};
use crate::objects::Objects;
use crate::oid::Oid;
use crate::repo::Repo;
use crate::{disk, path};

impl Repo {
    /// Copies the commit that `revision` names in the lane, if it names one, with all that it needs.
    /// The lane's next check-out discards what was not copied.
    pub fn import(&self, lane: &Path, revision: &str) -> Result<Option<Oid>> {
        let git_dir = absolute(lane)?.join(".git");
        if !disk::is_folder(&git_dir)? {
            return Ok(None);
        }
        let Some(commit) = self.find_commit(&git_dir, revision)? else { return Ok(None) };
        self.import_large_files(&git_dir.join("lfs/objects"))?;
        self.import_objects(&Objects::new(&git_dir, self.objects.hash, None), commit)?;
        Ok(Some(Oid(commit)))
    }

    /// An object is written after all that it names, so one that is here needs no second look.
    pub(crate) fn import_objects(&self, lane: &Objects, commit: ObjectId) -> Result<()> {
        let mut open = vec![(commit, None::<(Kind, Vec<u8>)>)];
        while let Some((id, read)) = open.pop() {
            if let Some((kind, data)) = read {
                if self.objects.write(kind, &data)? != id {
                    return Err(lane.damaged(format!("object {id} was altered")));
                }
            } else if !self.objects.has(id)? {
                let Some((kind, data)) = lane.find(id)? else {
                    if self.objects.is_partial() {
                        continue;
                    }
                    return Err(lane.damaged(format!("object {id} is missing")));
                };
                open.push((id, Some((kind, data))));
                open.extend(named_by(lane, id, kind)?.into_iter().map(|id| (id, None)));
            }
        }
        Ok(())
    }

    fn import_large_files(&self, from: &Path) -> Result<()> {
        let storage = self.common_dir.join(self.config.get("lfs.storage").unwrap_or("lfs"));
        for file in disk::leaves(from, b"")? {
            let (from, to) =
                (path::under(from, &file), path::under(&storage.join("objects"), &file));
            if from.is_file() && !to.exists() {
                let scratch = self.scratch()?;
                let whole = scratch.path().join("object");
                disk::make_parent(&to)?;
                fs::copy(&from, &whole).and_then(|_| fs::rename(&whole, &to)).at("write", &to)?;
            }
        }
        Ok(())
    }
}

fn named_by(objects: &Objects, id: ObjectId, kind: Kind) -> Result<Vec<ObjectId>> {
    match kind {
        Kind::Commit => {
            let commit = objects.commit(id)?;
            Ok([&[commit.tree], &commit.parents[..]].concat())
        }
        Kind::Tree => {
            let tree = objects.tree(Some(id))?;
            tree.keys().try_for_each(|name| path::validate(name))?;
            Ok(tree.values().filter(|item| !item.is_submodule()).map(|item| item.id).collect())
        }
        Kind::Blob | Kind::Tag => Ok(Vec::new()),
    }
}
