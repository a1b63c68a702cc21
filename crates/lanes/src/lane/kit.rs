//! Files that a lane needs and git does not have.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use gix::bstr::ByteSlice;
use gix::glob::wildmatch;

use crate::disk;
use crate::error::{At, Result};
use crate::path::{self, GitPath};

/// What a lane is given beside the tracked files.
#[derive(Clone, Debug, Default)]
pub struct Kit {
    /// Globs, from the top, of untracked or ignored files and folders in the user's checkout, such
    /// as `.env`. They are copied on each check-out, and never committed.
    pub copy: Vec<String>,
}

fn is_match(glob: &[u8], path: &[u8]) -> bool {
    wildmatch(glob.as_bstr(), path.as_bstr(), wildmatch::Mode::NO_MATCH_SLASH_LITERAL)
}

impl Kit {
    fn globs(&self) -> impl Iterator<Item = GitPath> {
        self.copy.iter().map(|glob| path::tidy(glob))
    }

    pub(crate) fn covers(&self, file: &[u8]) -> bool {
        self.globs().any(|glob| path::parents(file).chain([file]).any(|path| is_match(&glob, path)))
    }

    /// Lines that keep the agent's own `git add` away from these files.
    pub(super) fn exclusions(&self) -> Vec<u8> {
        self.globs().flat_map(|glob| [b"\n/", &glob[..], b"\n"].concat()).collect()
    }

    /// The matching files under `top`. Only folders that a glob can reach are listed.
    pub(super) fn find(&self, top: &Path) -> Result<BTreeSet<GitPath>> {
        let mut found = BTreeSet::new();
        for glob in self.globs() {
            path::validate(&glob)?;
            let names: Vec<_> = glob.split_str("/").collect();
            let mut open = vec![(Vec::new(), &names[..])];
            while let Some((at, names)) = open.pop() {
                let [wanted, rest @ ..] = names else {
                    found.extend(disk::leaves(top, &at)?);
                    continue;
                };
                if wanted.find_byteset(b"*?[\\").is_none() {
                    open.push((path::join(&at, wanted), rest));
                    continue;
                }
                let is_deep = *wanted == b"**" && !rest.is_empty();
                for (name, stamp) in disk::list(&path::under(top, &at))? {
                    if name != b".git" && is_match(wanted, &name) && (stamp.is_folder() || !is_deep)
                    {
                        open.push((path::join(&at, &name), if is_deep { names } else { rest }));
                    }
                }
                if is_deep {
                    open.push((at, rest));
                }
            }
        }
        found.retain(|file| path::validate(file).is_ok() && path::under(top, file).is_file());
        Ok(found)
    }
}

/// Copies a file unless the lane has the same. A link is followed, so that no edit reaches the user's.
pub(super) fn copy(top: &Path, lane: &Path, file: &[u8]) -> Result<()> {
    let (from, to) = (path::under(top, file), path::under(lane, file));
    path::parents(file).try_for_each(|folder| disk::force_folder(&path::under(lane, folder)))?;
    if disk::read_regular(&to)? != disk::read(&from)? {
        disk::remove(&to)?;
        fs::copy(&from, &to).at("copy", &from)?;
    }
    Ok(())
}
