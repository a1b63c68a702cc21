//! The user's `git`, asked only for refs and objects. Nothing is checked out, so no hook, filter or
//! submodule of the repository has a chance to run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use lanework_types::text::tail;
use tempfile::TempDir;

use super::Address;
use crate::Error;
use crate::lock::{Files, Member, Mode, hash_while_copying};
use crate::staging::{Staging, Tally, scratch_in};

const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "protocol.ext.allow=never",
    "maintenance.auto=false",
    "gc.auto=0",
    "fetch.recurseSubmodules=no",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];
/// Inside a hook or an alias these are set, and would turn git to the user's own repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_SHALLOW_FILE",
];
const SHA256_DIGITS: usize = 64;

/// How git is started.
#[derive(Clone, Copy)]
pub struct Git<'a> {
    pub env: &'a BTreeMap<OsString, OsString>,
    /// Somebody is there to type a password.
    pub may_prompt: bool,
}

/// An empty repository that lasts for one fetch, so that nothing about the URL stays on disk.
pub(super) struct Visit<'a> {
    git: Git<'a>,
    address: &'a Address,
    scratch: TempDir,
}

/// One of a commit's files.
pub(super) struct Blob {
    id: String,
    size: u64,
    /// `None` for a link, a submodule, or a name that is not UTF-8.
    pub(super) mode: Option<Mode>,
    pub(super) path: String,
}

impl<'a> Visit<'a> {
    pub(super) fn new(git: Git<'a>, address: &'a Address, within: &Path) -> Result<Self, Error> {
        Ok(Visit { git, address, scratch: scratch_in(within)? })
    }

    /// The id of `HEAD` and of each branch and tag, by its full name. A tag's is its commit's.
    pub(super) fn refs(&self) -> Result<BTreeMap<String, String>, Error> {
        let url = &self.address.with_credentials;
        let listed = self.run(&["ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*"])?;
        let listed = String::from_utf8_lossy(&listed);
        let pairs = listed.lines().filter_map(|line| line.split_once('\t'));
        let pairs = pairs.filter(|(id, _)| id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        Ok(pairs.map(|(id, name)| (name.trim_end_matches("^{}").into(), id.into())).collect())
    }

    /// Fetches a ref, or a commit by the start of its id, and gives the commit's whole id.
    pub(super) fn fetch(
        &self,
        wanted: &str,
        refs: &BTreeMap<String, String>,
    ) -> Result<Option<String>, Error> {
        let is_sha256 = refs.values().any(|id| id.len() == SHA256_DIGITS);
        let format = if is_sha256 { "--object-format=sha256" } else { "--object-format=sha1" };
        self.run(&["init", "--quiet", "--bare", "--template=", format])?;
        let fetch = |depth: &[&str], refspecs: &[&str]| {
            let options = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];
            let url = ["--", &self.address.with_credentials];
            self.run(&[&options[..], depth, &url, refspecs].concat())
        };
        let name = match fetch(&["--depth=1"], &[&format!("{wanted}:refs/wanted")]) {
            Ok(_) => "refs/wanted",
            // Some servers make no shallow copies.
            Err(_) if refs.contains_key(wanted) => {
                fetch(&[], &[&format!("{wanted}:refs/wanted")]).map(|_| "refs/wanted")?
            }
            // None can look a short id up, and some will not give a commit by its id.
            Err(_) => {
                fetch(&[], &["refs/heads/*:refs/all/heads/*", "refs/tags/*:refs/all/tags/*"])?;
                wanted
            }
        };
        let found = self.run(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]);
        Ok(found.ok().map(|id| String::from_utf8_lossy(&id).trim().to_owned()))
    }

    /// What `commit` has under `folder`, which is empty or ends in `/`, by its path from there.
    pub(super) fn list(&self, commit: &str, folder: &str) -> Result<Vec<Blob>, Error> {
        let tree = format!("{commit}:{folder}");
        if self.run(&["cat-file", "-t", &tree]).ok().is_none_or(|kind| kind != b"tree\n") {
            return Ok(Vec::new());
        }
        // A small repository can nest its trees to list without end, so this is counted as it comes.
        let mut child =
            self.command(&["ls-tree", "-r", "-l", "-z", &tree]).spawn().map_err(absent)?;
        let (mut blobs, mut tally) = (Vec::new(), Tally::default());
        let lines = child.stdout.take().into_iter().flat_map(|it| BufReader::new(it).split(0));
        let counted = lines
            .map_while(Result::ok)
            .filter_map(Blob::parse)
            .try_for_each(|blob| tally.add(&blob.path, blob.size).map(|()| blobs.push(blob)));
        let ended = child.wait_with_output().map_err(absent)?;
        counted.map_err(|why| {
            let fix = "clone it yourself, and run the workflow from there";
            Error::new(
                format!("the workflow's folder in {} is too large: {why}", self.address),
                fix,
            )
        })?;
        if ended.status.success() { Ok(blobs) } else { Err(self.failed(&ended.stderr)) }
    }

    /// Writes the plain files among `blobs`, byte for byte as they were committed.
    pub(super) fn export(&self, blobs: &[Blob], staging: &Staging) -> Result<Files, Error> {
        let mut files = Files::new();
        let mut command = self.command(&["cat-file", "--batch"]);
        let mut child = command.stdin(Stdio::piped()).spawn().map_err(absent)?;
        let pipes = child.stdin.take().zip(child.stdout.take().map(BufReader::new));
        let copied = pipes.map_or(Ok(()), |(mut asks, mut answers)| {
            for (blob, mode) in blobs.iter().filter_map(|blob| Some((blob, blob.mode?))) {
                let mut file = staging.create(&blob.path, mode)?;
                let mut copy = || {
                    writeln!(asks, "{}", blob.id)?;
                    answers.skip_until(b'\n')?;
                    let hash =
                        hash_while_copying(&mut answers.by_ref().take(blob.size), &mut file)?;
                    answers.read_exact(&mut [0]).map(|()| hash)
                };
                let sha256 = copy().map_err(Error::io("copy", Path::new(&blob.path)))?;
                files.insert(blob.path.clone(), Member { mode, sha256 });
            }
            Ok(())
        });
        child.wait().map_err(absent).and(copied).map(|()| files)
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, Error> {
        let ended = self.command(arguments).output().map_err(absent)?;
        if ended.status.success() { Ok(ended.stdout) } else { Err(self.failed(&ended.stderr)) }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.env_clear().envs(self.git.env).current_dir(self.scratch.path());
        REPOSITORY_VARIABLES.iter().fold(&mut command, Command::env_remove);
        command.env("GIT_DIR", self.scratch.path());
        if !self.git.may_prompt {
            command.env("GIT_TERMINAL_PROMPT", "0");
        }
        // A helper would be told to keep a password that worked.
        let forgets = self.address.has_password().then_some("credential.helper=");
        command.args(SETTINGS.into_iter().chain(forgets).flat_map(|setting| ["-c", setting]));
        command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn failed(&self, stderr: &[u8]) -> Error {
        let said = self.address.scrub(&String::from_utf8_lossy(stderr));
        let said = Vec::from_iter(said.lines().map(str::trim).filter(|line| !line.is_empty()));
        Error::new(
            format!("cannot fetch {}: {}", self.address.repository, tail(&said.join(" "), 500)),
            "check the URL, the network, and that `git ls-remote` can read it",
        )
    }
}

impl Blob {
    /// From `MODE TYPE ID SIZE<tab>PATH`.
    fn parse(line: Vec<u8>) -> Option<Blob> {
        let text = String::from_utf8_lossy(&line);
        let (about, path) = text.split_once('\t')?;
        let [mode, _, id, size] = Vec::from_iter(about.split_whitespace())[..] else { return None };
        let is_plain = mode.starts_with("100") && str::from_utf8(&line).is_ok();
        let mode = u32::from_str_radix(mode, 8).ok().filter(|_| is_plain).map(Mode::nearest);
        Some(Blob { id: id.into(), size: size.parse().unwrap_or(0), mode, path: path.into() })
    }
}

fn absent(cause: io::Error) -> Error {
    Error::new(format!("cannot run git: {cause}"), "install git, and put it on PATH")
}
