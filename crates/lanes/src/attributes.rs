//! Tells the files that git stores byte for byte from those that it may convert.
//!
//! A later line never takes back an earlier one here. At worst that sends the `git` program a file
//! that it leaves as it is.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::glob::Pattern;
use gix::objs::Kind;
use gix_attributes::{StateRef, parse};

use crate::error::Result;
use crate::repo::Repo;
use crate::{disk, path, patterns};

pub(crate) const ATTRIBUTES_FILE: &[u8] = b".gitattributes";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Conversion {
    None,
    /// Carriage returns may be dropped on the way in. Nothing changes on the way out.
    LineEndsIn,
    Any,
}

/// Where the `.gitattributes` files are read from.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Disk,
    Tree(ObjectId),
}

/// No pattern stands for a macro, which any file might use.
type Lines = Vec<(Option<Pattern>, Conversion)>;

pub(crate) struct Attributes<'a> {
    repo: &'a Repo,
    root: &'a Path,
    source: Source,
    by_folder: HashMap<Vec<u8>, Lines>,
}

impl<'a> Attributes<'a> {
    pub(crate) fn new(repo: &'a Repo, root: &'a Path, source: Source) -> Attributes<'a> {
        Attributes { repo, root, source, by_folder: HashMap::new() }
    }

    pub(crate) fn conversion(&mut self, file: &[u8]) -> Result<Conversion> {
        let (mut most, case) = (Conversion::None, self.repo.case());
        for folder in [&b""[..]].into_iter().chain(path::parents(file)) {
            if !self.by_folder.contains_key(folder) {
                self.by_folder.insert(folder.to_vec(), self.load(folder)?);
            }
            let inner = patterns::inside(file, folder);
            for (pattern, conversion) in &self.by_folder[folder] {
                if pattern.as_ref().is_none_or(|it| patterns::matches(it, inner, false, case)) {
                    most = most.max(*conversion);
                }
            }
        }
        let writes_crlf =
            self.repo.config.get("core.eol").is_some_and(|eol| eol.eq_ignore_ascii_case("crlf"));
        Ok(if most == Conversion::LineEndsIn && writes_crlf { Conversion::Any } else { most })
    }

    fn load(&self, folder: &[u8]) -> Result<Lines> {
        let Repo { objects, config, git, common_dir, .. } = self.repo;
        let file = path::join(folder, ATTRIBUTES_FILE);
        let text = match self.source {
            Source::Disk => disk::read_regular(&path::under(self.root, &file))?,
            Source::Tree(tree) => {
                let item = objects.item(tree, &file)?.filter(|item| item.is_file());
                item.map(|item| objects.read(item.id, Kind::Blob)).transpose()?
            }
        };
        let mut found = lines(&text.unwrap_or_default());
        if folder.is_empty() {
            let shared = [PathBuf::from("/etc/gitattributes"), common_dir.join("info/attributes")];
            for file in
                shared.into_iter().chain(config.user_file("core.attributesfile", "attributes", git))
            {
                found.extend(lines(&disk::read(&file)?.unwrap_or_default()));
            }
            if config.is_on("core.autocrlf") {
                found.push((None, Conversion::Any));
            } else if config
                .get("core.autocrlf")
                .is_some_and(|value| value.eq_ignore_ascii_case("input"))
            {
                found.push((None, Conversion::LineEndsIn));
            }
        }
        Ok(found)
    }
}

fn lines(text: &[u8]) -> Lines {
    let lines = gix_attributes::parse(text).flatten().filter_map(|(kind, assignments, _)| {
        let conversions =
            assignments.flatten().filter_map(|it| match (it.name.as_str(), it.state) {
                (_, StateRef::Unset | StateRef::Unspecified) => None,
                ("eol", state) if state.as_bstr().is_some_and(|eol| eol == "crlf") => {
                    Some(Conversion::Any)
                }
                ("text" | "crlf" | "eol", _) => Some(Conversion::LineEndsIn),
                ("filter" | "ident" | "working-tree-encoding", _) => Some(Conversion::Any),
                _ => None,
            });
        let pattern = match kind {
            parse::Kind::Pattern(pattern) => Some(pattern),
            parse::Kind::Macro(_) => None,
        };
        Some((pattern, conversions.max()?))
    });
    lines.collect()
}
