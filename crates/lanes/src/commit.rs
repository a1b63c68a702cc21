//! Making commits: drafts under Lanework's name, and landing commits under the user's.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use gix::ObjectId;
use gix::objs::Kind;

use crate::error::{At, Error, Result};
use crate::history::tasks_in;
use crate::lane::Kit;
use crate::oid::{self, Oid, Tip};
use crate::path;
use crate::programs::{Call, Programs};
use crate::repo::{Repo, seconds_now};

const HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];
/// Settings that describe the user's repository itself. Hooks are given the rest.
const STRUCTURAL: [&str; 9] = [
    "branch.",
    "core.",
    "extensions.",
    "include",
    "index.",
    "lfs.",
    "remote.",
    "submodule.",
    "worktree.",
];
/// Git cannot pass options to gpg, and only an option keeps its agent from asking for a passphrase.
const QUIET_GPG: &[u8] =
    b"#!/bin/sh\nexec \"$LANEWORK_GPG\" --batch --no-tty --pinentry-mode error \"$@\"\n";

#[derive(Clone, Debug)]
pub enum Committed {
    Made(Tip),
    /// A hook said no.
    Refused {
        output: String,
    },
}

pub(crate) struct Identity {
    author: String,
    committer: String,
    zone: String,
}

impl Identity {
    pub(crate) fn committer_now(&self) -> String {
        format!("{} {} {}", self.committer, seconds_now(), self.zone)
    }
}

impl Repo {
    /// One commit on `onto` with the tree of `content`, and the user's identity, signing and hooks.
    /// Only hooks need `lane`. They may change the tree and the message, but `Task:` trailers stay.
    pub fn commit(
        &self,
        onto: &Oid,
        content: &Oid,
        message: &str,
        lane: &Path,
        kit: &Kit,
        programs: &dyn Programs,
    ) -> Result<Committed> {
        self.identity()?;
        let (mut tree, mut message) = (self.tree_of(content)?, storable(message));
        if let Some(hooks) = self.commit_hooks() {
            self.check_out(lane, onto, content, kit, programs)?;
            let output = self.commit_with(&hooks, lane, &message).attempt(programs)?;
            if !output.success {
                return Ok(Committed::Refused { output: output.complaint() });
            }
            let made = self
                .import(lane, "HEAD")?
                .ok_or_else(|| Error::NotALane { path: lane.to_owned() })?;
            let kept = self.without_kit(&made, content, kit)?;
            (tree, message) =
                (kept, with_tasks_of(&message, &self.objects.commit(made.0)?.message));
        }
        self.commit_as_user(tree, &[onto.0], &message, programs).map(Committed::Made)
    }

    /// The tree of `made`, less any file of the kit that a hook added.
    fn without_kit(&self, made: &Oid, content: &Oid, kit: &Kit) -> Result<ObjectId> {
        let tree = self.tree_of(made)?;
        let changes = self.objects.changes(self.tree_of(content)?, tree)?.into_iter();
        let undone: Vec<_> =
            changes.filter(|it| kit.covers(&it.path)).map(|it| (it.path, it.old)).collect();
        self.objects.edit(tree, &undone)
    }

    /// The user's folder of hooks, if it has any that a commit runs.
    fn commit_hooks(&self) -> Option<PathBuf> {
        let folder = self
            .config
            .path("core.hookspath", &self.git)
            .unwrap_or_else(|| self.common_dir.join("hooks"));
        let runs = |hook| {
            fs::metadata(folder.join(hook)).is_ok_and(|it| it.permissions().mode() & 0o111 != 0)
        };
        HOOKS.into_iter().any(runs).then_some(folder)
    }

    fn commit_with(&self, hooks: &Path, lane: &Path, message: &str) -> Call {
        let call =
            self.git.call(&["commit", "-q", "--no-gpg-sign", "--cleanup=verbatim", "--file=-"]);
        let call =
            call.arg("--allow-empty").arg("--allow-empty-message").set("core.hooksPath", hooks);
        let call = call.set("maintenance.auto", "false").within(lane).stdin(message);
        let own = self.config.0.iter().rev().filter(|it| it.is_local && !it.key.contains('='));
        let passed = own.filter(|it| !STRUCTURAL.iter().any(|start| it.key.starts_with(start)));
        passed.fold(call, |call, it| call.set(&it.key, &it.value))
    }

    pub(crate) fn identity(&self) -> Result<&Identity> {
        if let Some(identity) = self.identity.get() {
            return Ok(identity);
        }
        let ask = |variable| {
            let line = self.git.call(&["var", variable]).ask()?.map(|line| path::text(&line));
            match line.unwrap_or_default().rsplitn(3, ' ').collect::<Vec<_>>()[..] {
                [zone, _, who] => Ok((who.to_owned(), zone.to_owned())),
                _ => Err(Error::NoIdentity { path: self.top().to_owned() }),
            }
        };
        let ((author, _), (committer, zone)) =
            (ask("GIT_AUTHOR_IDENT")?, ask("GIT_COMMITTER_IDENT")?);
        Ok(self.identity.get_or_init(|| Identity { author, committer, zone }))
    }

    pub(crate) fn signs(&self) -> bool {
        self.config.is_on("commit.gpgsign")
    }

    pub(crate) fn commit_as_user(
        &self,
        tree: ObjectId,
        parents: &[ObjectId],
        message: &str,
        programs: &dyn Programs,
    ) -> Result<Tip> {
        let identity = self.identity()?;
        if !self.signs() {
            return self.write_commit(tree, parents, message, identity);
        }
        let call = self.git.call(&["commit-tree", "-S", &tree.to_string()]).stdin(message);
        let call = parents.iter().fold(call, |call, parent| call.arg("-p").arg(parent.to_string()));
        self.tip_at(self.sign(call, programs)?)
    }

    /// Runs a `commit-tree -S` so that it fails where it would prompt.
    pub(crate) fn sign(&self, mut call: Call, programs: &dyn Programs) -> Result<ObjectId> {
        let scratch = self.scratch()?;
        if matches!(self.config.get("gpg.format"), None | Some("openpgp")) {
            let named = self
                .config
                .0
                .iter()
                .rfind(|it| matches!(&*it.key, "gpg.program" | "gpg.openpgp.program"));
            let gpg = named.map_or("gpg", |it| &it.value);
            // Another program may not know gpg's options.
            if matches!(gpg.rsplit('/').next(), Some("gpg" | "gpg2")) {
                let wrapper = scratch.path().join("gpg");
                write_script(&wrapper, QUIET_GPG)?;
                call = call.set("gpg.program", &wrapper).env("LANEWORK_GPG", gpg);
            }
        }
        let output = call.attempt(programs)?;
        let failed = || Error::Signing { path: self.top().to_owned(), output: output.complaint() };
        oid::parse(&output.stdout).ok().filter(|_| output.success).ok_or_else(failed)
    }

    /// A commit that never lands as it is, and so needs nothing of the user's.
    pub(crate) fn draft(&self, tree: ObjectId, parents: &[ObjectId], message: &str) -> Result<Tip> {
        let who = || "Lanework <lanework@localhost>".to_owned();
        let identity = Identity { author: who(), committer: who(), zone: "+0000".to_owned() };
        self.write_commit(tree, parents, &storable(message), &identity)
    }

    fn write_commit(
        &self,
        tree: ObjectId,
        parents: &[ObjectId],
        message: &str,
        identity: &Identity,
    ) -> Result<Tip> {
        let Identity { author, committer, zone } = identity;
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let when = format!("{} {zone}", seconds_now());
        let text = format!(
            "tree {tree}\n{parents}author {author} {when}\ncommitter {committer} {when}\n\n{message}"
        );
        Ok(Tip { commit: Oid(self.objects.write(Kind::Commit, text.as_bytes())?), tree: Oid(tree) })
    }
}

/// A child that another thread forks may hold the new file open for a moment, and until it lets go
/// the file cannot be run. Taking a lock again waits for that.
fn write_script(file: &Path, text: &[u8]) -> Result<()> {
    let write = || {
        let mut writer = fs::File::options().write(true).create_new(true).mode(0o700).open(file)?;
        writer.lock()?;
        writer.write_all(text)?;
        drop(writer);
        fs::File::open(file)?.lock_shared()
    };
    write().at("write", file)
}

/// Git allows no NUL in a message, and ends it with a newline.
fn storable(message: &str) -> String {
    let end = if message.ends_with('\n') { "" } else { "\n" };
    message.replace('\0', "\u{fffd}") + end
}

/// `rewritten`, with any `Task:` trailer of `original` that it lost.
fn with_tasks_of(original: &str, rewritten: &[u8]) -> String {
    let (wanted, kept) = (tasks_in(original.as_bytes()), tasks_in(rewritten));
    let rewritten = path::text(rewritten);
    if wanted.iter().all(|task| kept.contains(task)) {
        return rewritten;
    }
    if rewritten.trim().is_empty() {
        return original.to_owned();
    }
    let trailers: String = wanted.iter().map(|task| format!("Task: {task}\n")).collect();
    format!("{}\n\n{trailers}", rewritten.trim_end())
}
