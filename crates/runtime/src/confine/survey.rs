//! A cheap record of how some files and refs are.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use lanework_git::REDIRECTING_VARIABLES;
use lanework_lanes::{Direct, Invocation, Programs};

use super::checkout::Checkout;
use super::places::Places;
use crate::tasks::Refs;

/// A folder that git does not know is looked at this far, from the top down.
const MAX_ENTRIES: usize = 2_000;

/// For each file's path or ref's name, something that changes when it does.
pub(super) type Survey = BTreeMap<PathBuf, String>;

pub(super) fn differences<'a>(
    old: &'a Survey,
    new: &'a Survey,
) -> impl Iterator<Item = &'a PathBuf> {
    let changed = new.iter().filter(|(path, stamp)| old.get(*path) != Some(stamp));
    changed.map(|(path, _)| path).chain(old.keys().filter(|path| !new.contains_key(*path)))
}

pub(super) fn of_files(files: &[PathBuf]) -> Survey {
    files.iter().cloned().map(stamped).collect()
}

/// The checkout, the repository's refs and settings, and the data, without entering `skipped`.
pub(super) fn of_work(
    checkout: &Checkout,
    data: &Path,
    skipped: &[PathBuf],
    places: &Places,
) -> Survey {
    let top = &checkout.top;
    let mut survey = Survey::new();
    let walked = match checkout.git_dirs.first() {
        Some(own) => {
            let hooks =
                checkout.git_dirs.iter().flat_map(|it| fs::read_dir(it.join("hooks"))).flatten();
            let files = hooks.flatten().map(|hook| hook.path()).chain([own.join("HEAD")]);
            survey.extend(files.chain(checkout.controls().filter(|it| it.is_file())).map(stamped));
            survey.extend(refs(top, places).into_iter().chain(uncommitted(top, places)));
            vec![(!data.starts_with(top)).then_some(data)]
        }
        None => vec![Some(&**top), (data != top).then_some(data)],
    };
    for folder in walked.into_iter().flatten().filter(|it| !places.must_stay_open(it)) {
        survey.extend(walk(folder, skipped).into_iter().map(stamped));
    }
    survey
}

fn stamped(path: PathBuf) -> (PathBuf, String) {
    let stamp = path.symlink_metadata().map(|found| match found.is_dir() {
        true => "folder".into(),
        false => {
            format!("{} {} {}.{}", found.ino(), found.len(), found.mtime(), found.mtime_nsec())
        }
    });
    (path, stamp.unwrap_or_default())
}

fn refs(top: &Path, places: &Places) -> Survey {
    let listing = git(top, places, "for-each-ref refs/heads refs/tags refs/stash");
    let listing = String::from_utf8_lossy(&listing);
    let refs = listing.lines().filter_map(|line| line.split_once('\t'));
    let theirs = refs.filter(|(_, name)| !name.starts_with(Refs::HELD_ROOT));
    theirs.map(|(target, name)| (name.into(), target.into())).collect()
}

fn uncommitted(top: &Path, places: &Places) -> Survey {
    if places.must_stay_open(top) {
        return Survey::new();
    }
    let listing = git(top, places, "status --porcelain -z --no-renames --untracked-files=all");
    let paths = listing.split(|&byte| byte == 0).filter_map(|entry| entry.get(3..));
    paths.map(|path| stamped(top.join(OsStr::from_bytes(path)))).collect()
}

/// Nothing if git fails, which then shows as no change or as one to be looked into.
fn git(top: &Path, places: &Places, words: &str) -> Vec<u8> {
    let mut env = places.env.clone();
    env.retain(|name, _| !REDIRECTING_VARIABLES.iter().any(|other| name == other));
    let quiet = ["--no-optional-locks", "-c", "core.fsmonitor=false"];
    let args = quiet.into_iter().chain(words.split(' ')).map(Into::into).collect();
    let call = Invocation { program: "git".into(), args, cwd: top.into(), env, stdin: Vec::new() };
    Direct.run(call).map(|output| output.stdout).unwrap_or_default()
}

fn walk(top: &Path, skipped: &[PathBuf]) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), VecDeque::from([top.to_owned()]));
    while let Some(path) = pending.pop_front().filter(|_| found.len() < MAX_ENTRIES) {
        if !path.is_symlink() && !skipped.contains(&path) {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            let room = MAX_ENTRIES.saturating_sub(found.len() + pending.len());
            pending.extend(entries.take(room).map(|entry| entry.path()));
        }
        found.push(path);
    }
    found
}
