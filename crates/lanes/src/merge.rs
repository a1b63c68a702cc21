//! Putting one commit's changes on another.

use std::collections::HashSet;

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use crate::error::{Error, Result};
use crate::oid::{self, Oid, Tip};
use crate::path::{self, GitPath};
use crate::programs::{Direct, Programs};
use crate::repo::Repo;
use crate::tree::{Change, Item};

/// Ends the name of the candidate's side of a conflict that markers cannot show.
pub(crate) const CANDIDATE_SUFFIX: &[u8] = b"~candidate";

#[derive(Clone, Debug)]
pub struct Transplanted {
    pub tip: Tip,
    pub conflicts: Vec<String>,
}

pub(crate) struct Merged {
    pub tree: ObjectId,
    pub conflicts: Vec<GitPath>,
}

impl Repo {
    /// A commit on `onto` with `paths`, files or folders, as `from` has them, and then `blobs` written.
    pub fn overlay(
        &self,
        onto: &Oid,
        from: &Oid,
        paths: &[String],
        blobs: &[(String, Vec<u8>)],
    ) -> Result<Tip> {
        let (mut tree, source) = (self.tree_of(onto)?, self.tree_of(from)?);
        let mut edits = Vec::new();
        for path in paths.iter().map(|path| path::tidy(path)) {
            if path.is_empty() {
                tree = source;
            } else {
                let item = self.objects.item(source, &path)?;
                edits.push((path, item));
            }
        }
        for (path, content) in blobs {
            let path = path::tidy(path);
            path::validate(&path)?;
            let old = match edits.iter().any(|(taken, _)| path::is_within(&path, taken)) {
                true => self.objects.item(source, &path)?,
                false => self.objects.item(tree, &path)?,
            };
            let kind = old.filter(|old| old.is_file()).map_or(EntryKind::Blob, |old| old.kind);
            edits.push((path, Some(Item { kind, id: self.objects.write(Kind::Blob, content)? })));
        }
        self.draft(self.objects.edit(tree, &edits)?, &[onto.0], "Overlay")
    }

    /// The change from `base` to `candidate`, as one commit on `onto`. Conflicts are left marked in
    /// their files. Where they cannot be, the candidate's side is kept beside as `NAME~candidate`,
    /// and a file that one side deleted stays as the other has it.
    pub fn transplant(&self, base: &Oid, candidate: &Oid, onto: &Oid) -> Result<Transplanted> {
        let (old, theirs, ours) =
            (self.tree_of(base)?, self.tree_of(candidate)?, self.tree_of(onto)?);
        let (incoming, here) =
            (self.objects.changes(old, theirs)?, self.objects.changes(old, ours)?);
        let merged = if self.avoids(&incoming, &here, ours, old)?
            && self.avoids(&here, &incoming, theirs, old)?
        {
            let edits: Vec<_> =
                incoming.into_iter().map(|change| (change.path, change.new)).collect();
            Merged { tree: self.objects.edit(ours, &edits)?, conflicts: Vec::new() }
        } else {
            // Stand-ins make `base` the merge base, whatever the real history is.
            let root = self.draft(old, &[], "Base")?.commit.0;
            let side = |tree, message| self.draft(tree, &[root], message).map(|tip| tip.commit);
            self.merge(&side(ours, "Target")?, &side(theirs, "Candidate")?, &Direct)?
        };
        let message = path::text(&self.objects.commit(candidate.0)?.message);
        let tip = self.draft(merged.tree, &[onto.0], &message)?;
        Ok(Transplanted { tip, conflicts: path::listed(merged.conflicts) })
    }

    /// Whether `changes` keep clear of the files that `others` touch, and of folders that they remove,
    /// which git may take for renamed.
    fn avoids(
        &self,
        changes: &[Change],
        others: &[Change],
        other_tree: ObjectId,
        base: ObjectId,
    ) -> Result<bool> {
        let touched: HashSet<_> = others.iter().map(|change| &change.path[..]).collect();
        let mut checked = HashSet::new();
        for Change { path, .. } in changes {
            if touched.contains(&path[..]) {
                return Ok(false);
            }
            for folder in path::parents(path).filter(|folder| checked.insert(*folder)) {
                let has = |tree| self.objects.item(tree, folder).map(|item| item.is_some());
                if touched.contains(folder) || !has(other_tree)? && has(base)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    pub(crate) fn merge(
        &self,
        ours: &Oid,
        theirs: &Oid,
        programs: &dyn Programs,
    ) -> Result<Merged> {
        let call = self.git.call(&["merge-tree", "--write-tree", "-z", "--no-messages"]);
        let output = call.arg(ours.to_string()).arg(theirs.to_string()).attempt(programs)?;
        let mut fields = output.stdout.split_str("\0");
        let Some(Ok(tree)) = fields.next().map(oid::parse) else {
            let (command, path) = ("merge-tree".to_owned(), self.top().to_owned());
            return Err(Error::Git { command, path, output: output.complaint() });
        };
        let mut conflicts: Vec<_> =
            fields.filter_map(|field| Some(field.split_once_str("\t")?.1.to_vec())).collect();
        conflicts.dedup();
        let (ours, theirs) = (self.tree_of(ours)?, self.tree_of(theirs)?);
        if !output.success && conflicts.is_empty() {
            // Git names no file when it cannot tell where a folder went.
            conflicts
                .extend(self.objects.changes(ours, tree)?.into_iter().map(|change| change.path));
        }
        let mut beside = Vec::new();
        for path in &conflicts {
            let kept = self.objects.item(tree, path)?;
            if let Some(lost) = self.objects.item(theirs, path)?
                && lost.as_tree().is_none()
                && !lost.is_submodule()
                && kept.is_some_and(|kept| kept.id != lost.id)
                && kept == self.objects.item(ours, path)?
            {
                beside.push(([path, CANDIDATE_SUFFIX].concat(), Some(lost)));
            }
        }
        conflicts.extend(beside.iter().map(|(path, _)| path.clone()));
        Ok(Merged { tree: self.objects.edit(tree, &beside)?, conflicts })
    }
}
