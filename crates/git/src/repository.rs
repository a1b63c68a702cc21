//! The user's repository, which is only ever read. Git finds it once; after that its files are read
//! directly, and afresh whenever they may have changed.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, fs, io};

use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::index::State;
use gix::refs::Target;

use crate::capture::Stamp;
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
    last_index: Mutex<Option<(IndexMark, Arc<State>)>>,
}

/// An index's status and its last bytes, which are its checksum unless git is told to skip that.
type IndexMark = (Stamp, [u8; 20]);

pub(crate) struct Refs {
    /// A commit, or the name of an unborn branch.
    pub head: Target,
    pub names: Vec<(Vec<u8>, ObjectId)>,
}

impl Repository {
    /// The repository that `workspace` belongs to, or why there is none.
    pub(crate) fn find(git: &Program, workspace: &Path) -> Result<Repository, String> {
        let [top, format, prefix, git_dir, common_dir] = rev_parse(
            git,
            workspace,
            [
                "--show-toplevel",
                "--show-object-format",
                "--show-prefix",
                "--absolute-git-dir",
                "--git-common-dir",
            ],
        )?;
        let [top, git_dir, common_dir] =
            [top, git_dir, common_dir].map(|found| workspace.join(path::to_native(&found)));
        let format = path::to_text(&format);
        let global_excludes = match git.output(&top, &["config", "--path", "core.excludesFile"]) {
            Ok(file) => (!file.is_empty()).then(|| top.join(path::to_native(&file))),
            Err(_) => (git.path("XDG_CONFIG_HOME").map(|config| config.join("git/ignore")))
                .or_else(|| git.path("HOME").map(|home| home.join(".config/git/ignore"))),
        };
        let repository = Repository {
            git: git.clone(),
            top,
            prefix,
            git_dir,
            common_dir,
            hash: format.parse().map_err(|_| format!("its object format, {format}, is unknown"))?,
            global_excludes,
            last_index: Mutex::default(),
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
        Ok(Ignoring { index: Some(self.index()?), ..self.rules()? })
    }

    fn index(&self) -> Result<Arc<State>> {
        // Taken first, so that an index that is replaced meanwhile is read again.
        let mark = mark_of(&self.git_dir.join("index")).ok();
        let mut last = self.last_index.lock().unwrap_or_else(PoisonError::into_inner);
        let index = match last.take().filter(|(then, _)| Some(*then) == mark) {
            Some((_, index)) => index,
            None => read_index(&self.git_dir, self.hash)
                .map_err(|cause| self.error(format!("its index is unreadable: {cause}")))?,
        };
        *last = mark.map(|mark| (mark, Arc::clone(&index)));
        Ok(index)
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

fn rev_parse<const N: usize>(
    git: &Program,
    folder: &Path,
    questions: [&str; N],
) -> Result<[Vec<u8>; N], String> {
    let ask = |questions: &[&str]| git.output(folder, &[&["rev-parse"], questions].concat());
    let lines = Vec::from_iter(ask(&questions)?.split_str("\n").map(<[u8]>::to_vec));
    lines.try_into().or_else(|_| {
        // A path holds a newline.
        let mut answers = [const { Vec::new() }; N];
        for (answer, question) in answers.iter_mut().zip(questions) {
            *answer = ask(&[question])?;
        }
        Ok(answers)
    })
}

fn mark_of(index: &Path) -> io::Result<IndexMark> {
    let (file, mut end) = (fs::File::open(index)?, [0; 20]);
    let stat = rustix::fs::fstat(&file)?;
    let offset = stat.st_size.cast_unsigned().saturating_sub(end.len() as u64);
    file.read_exact_at(&mut end, offset)?;
    Ok((Stamp::of(&stat), end))
}

/// Git replaces an index whole, so it can be read without a lock. A missing one is empty.
pub(crate) fn read_index(git_dir: &Path, hash: gix::hash::Kind) -> Result<Arc<State>, String> {
    let index =
        gix::index::File::at_or_default(git_dir.join("index"), hash, false, Default::default());
    index.map(|index| Arc::new(index.into_parts().0)).map_err(|cause| cause.to_string())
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
