//! Saves what was done in a copy, before it is filled again.

use std::path::Path;

use crate::error::{Error, Result};
use crate::ignoring::Ignoring;
use crate::strays::Strays;
use crate::work_tree::WorkTree;
use crate::{CommitId, NewCommit, Place, Selection, Store, receipt};

/// What [`Store::seal`] saved. Only `tip` is for merging, and the other paths that it names start
/// at the top of the copy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sealed {
    /// The workspace's part of the copy.
    pub tip: CommitId,
    /// The edits to the rest of the repository, if there were any.
    pub outside: Option<Edits>,
    pub ignored: Strays,
}

/// Some paths, and a commit that has them as they were left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edits {
    pub paths: Vec<String>,
    pub commit: CommitId,
}

impl Store {
    /// Takes a snapshot of `copy`, and saves what that leaves out under `commit.reference` with
    /// `-outside` or `-ignored` added.
    ///
    /// `written` is as `forced` in [`Store::snapshot_with`]. With `None`, the copy was only for
    /// reading, and its ignored files are not looked at.
    pub fn seal(
        &mut self,
        copy: &Path,
        selection: &dyn Selection,
        written: Option<&[String]>,
        commit: &NewCommit,
    ) -> Result<Sealed, Error> {
        let aside = |suffix, parent| NewCommit {
            reference: format!("{}-{suffix}", commit.reference),
            parent,
            message: commit.message.clone(),
        };
        let (site, forced) = (self.site(Place::Copy(copy))?, written.unwrap_or_default());
        let (top, receipt) =
            site.copy.as_ref().ok_or_else(|| Error::NotACopy { path: copy.to_owned() })?;
        if !forced.is_empty() {
            receipt::note_forced(&mut self.objects.disk, top, forced)?;
        }
        let (top, ignoring) = (WorkTree::new(top), self.ignoring(&site, forced)?);
        let (tip, mut ignored) = self.batch(commit, |store| {
            let (tree, ignored) = store.stage_place(&site.work_tree, selection, &ignoring)?;
            let ignored = ignored.iter().map(|path| [&receipt.prefix[..], path].concat());
            Ok((store.commit_tree(tree, Some(&receipt.given), commit)?, ignored.collect()))
        })?;
        let outside = match &receipt.around {
            Some(given) => {
                let commit = aside("outside", Some(given.clone()));
                self.edits_around(&top, ignoring, given, &commit, &mut ignored)?
            }
            None => None,
        };
        let ignored = match written {
            Some(_) if !ignored.is_empty() => {
                self.save_strays(&top, ignored, &aside("ignored", None))?
            }
            _ => Strays::default(),
        };
        Ok(Sealed { tip, outside, ignored })
    }

    /// Also adds the ignored paths there to `ignored`.
    fn edits_around(
        &mut self,
        top: &WorkTree,
        ignoring: Ignoring,
        given: &CommitId,
        commit: &NewCommit,
        ignored: &mut Vec<Vec<u8>>,
    ) -> Result<Option<Edits>> {
        let around = self.around(&ignoring.prefix);
        let commit = self.batch(commit, |store| {
            let (tree, more) = store.stage_place(top, &around, &ignoring.at_top())?;
            ignored.extend(more);
            store.commit_tree(tree, None, commit)
        })?;
        let mut paths = self.changed_paths(given, &commit)?;
        paths.retain(|path| around.includes(path));
        Ok((!paths.is_empty()).then_some(Edits { paths, commit }))
    }
}
