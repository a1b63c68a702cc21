//! The user's repository, which is only ever read. Git finds it once; after that its files are read
//! directly, and afresh each time.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::index::State;
use gix::refs::Target;

use crate::error::{Error, Result};
use crate::ignoring::Ignoring;
use crate::path;
use crate::program::Program;
use crate::rules::IGNORE_FILE;

/// The refs whose names a copy knows.
const SHARED_REFS: [&str; 3] = ["refs/heads/", "refs/remotes/", "refs/tags/"];
/// Git gives up on a longer chain of symbolic refs too.
const MAX_REF_DEPTH: usize = 5;

pub(crate) struct Repository {
    pub git: Program,
    pub top: PathBuf,
    /// The path from `top` down to the workspace.
    pub prefix: Vec<u8>,
    git_dir: PathBuf,
    /// Differs from `git_dir` in a linked worktree.
    pub common_dir: PathBuf,
    pub hash: gix::hash::Kind,
    global_excludes: Option<PathBuf>,
}

pub(crate) struct Refs {
    /// A commit, or the name of an unborn branch.
    pub head: Target,
    pub names: Vec<(Vec<u8>, ObjectId)>,
}

impl Repository {
    /// The repository that `workspace` belongs to, or why there is none.
    pub(crate) fn find(git: &Program, workspace: &Path) -> Result<Repository, String> {
        // One question at a time, as a path may hold a newline.
        let ask = |question| git.output(workspace, &["rev-parse", question]);
        let ask_path =
            |question| ask(question).map(|found| workspace.join(path::to_native(&found)));
        let top = ask_path("--show-toplevel")?;
        let format = path::to_text(&ask("--show-object-format")?);
        let global_excludes = match git.output(&top, &["config", "--path", "core.excludesFile"]) {
            Ok(file) => (!file.is_empty()).then(|| top.join(path::to_native(&file))),
            Err(_) => (git.path("XDG_CONFIG_HOME").map(|config| config.join("git/ignore")))
                .or_else(|| git.path("HOME").map(|home| home.join(".config/git/ignore"))),
        };
        let repository = Repository {
            git: git.clone(),
            top,
            prefix: ask("--show-prefix")?,
            git_dir: ask_path("--absolute-git-dir")?,
            common_dir: ask_path("--git-common-dir")?,
            hash: format.parse().map_err(|_| format!("its object format, {format}, is unknown"))?,
            global_excludes,
        };
        if repository.ignoring().is_ok_and(|ignoring| ignoring.is_disowned()) {
            return Err(format!("the one at {} ignores that folder", repository.top.display()));
        }
        Ok(repository)
    }

    pub(crate) fn error(&self, problem: impl fmt::Display) -> Error {
        Error::Repository { path: self.top.clone(), problem: problem.to_string() }
    }

    /// The rules from outside the workspace, and the user's index.
    pub(crate) fn ignoring(&self) -> Result<Ignoring> {
        let index = read_index(&self.git_dir, self.hash)
            .map_err(|cause| self.error(format!("its index is unreadable: {cause}")))?;
        Ok(Ignoring { index: Some(index), ..self.rules()? })
    }

    /// The rules from outside the workspace.
    pub(crate) fn rules(&self) -> Result<Ignoring> {
        let mut ignoring = Ignoring { prefix: self.prefix.clone(), ..Ignoring::default() };
        for file in self.global_excludes.iter().chain([&self.common_dir.join("info/exclude")]) {
            let text = read_if_there(file)?.unwrap_or_default();
            ignoring.excludes.extend(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text));
            ignoring.excludes.push(b'\n');
        }
        for directory in path::ancestors(&self.prefix).filter(|above| *above != self.prefix) {
            let file = self.top.join(path::to_native(&[directory, IGNORE_FILE].concat()));
            if file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
                ignoring.above.extend(read_if_there(&file)?.map(|text| (directory.to_vec(), text)));
            }
        }
        Ok(ignoring)
    }

    pub(crate) fn refs(&self) -> Result<Refs> {
        let mut refs = if self.common_dir.join("reftable").is_dir() {
            self.ask_for_refs()
        } else {
            self.read_refs().map_err(|cause| cause.to_string())
        }
        .map_err(|problem| self.error(format!("its refs are unreadable: {problem}")))?;
        refs.names.retain(|(name, _)| SHARED_REFS.iter().any(|kind| name.starts_with_str(kind)));
        Ok(refs)
    }

    fn read_refs(&self) -> Result<Refs, Box<dyn std::error::Error>> {
        let store = gix::refs::file::Store::at(self.common_dir.clone(), self.hash);
        let own = gix::refs::file::Store::at(self.git_dir.clone(), self.hash);
        let mut head = own.find_loose("HEAD")?.target;
        for _ in 0..MAX_REF_DEPTH {
            let Target::Symbolic(name) = &head else { break };
            let Some(next) = store.try_find(name.as_bstr())? else { break };
            head = next.target;
        }
        // As git does, it passes over broken refs.
        let platform = store.iter()?;
        let names = platform.all()?.flatten().filter_map(|found| {
            Some((found.name.as_bstr().to_vec(), found.target.try_id()?.to_owned()))
        });
        Ok(Refs { head, names: names.collect() })
    }

    /// Only git can read a reftable.
    fn ask_for_refs(&self) -> Result<Refs, String> {
        let ask = |arguments: &[&str]| self.git.output(&self.top, arguments);
        let head = match ask(&["rev-parse", "--verify", "HEAD"]) {
            Ok(hex) => ObjectId::from_hex(&hex).ok().map(Target::Object),
            Err(_) => {
                ask(&["symbolic-ref", "HEAD"])?.as_bstr().try_into().ok().map(Target::Symbolic)
            }
        };
        let listing = ask(&["for-each-ref", "--format=%(objectname) %(refname)"])?;
        let names = listing.lines().filter_map(|line| {
            let (hex, name) = line.split_once_str(" ")?;
            Some((name.to_vec(), ObjectId::from_hex(hex).ok()?))
        });
        Ok(Refs { head: head.ok_or("HEAD is malformed")?, names: names.collect() })
    }
}

/// Git replaces an index whole, so it can be read without a lock. A missing one is empty.
pub(crate) fn read_index(git_dir: &Path, hash: gix::hash::Kind) -> Result<State, String> {
    let index =
        gix::index::File::at_or_default(git_dir.join("index"), hash, false, Default::default());
    index.map(|index| index.into_parts().0).map_err(|cause| cause.to_string())
}

pub(crate) fn read_if_there(file: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(file) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        Err(cause) => Err(Error::io("read", file, cause)),
    }
}
