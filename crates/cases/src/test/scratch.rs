//! The folder that a case is played in, with an environment that leads nowhere else.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lanework_agents::rehearsal::{FAULTS_VARIABLE, Faults};
use lanework_git::{File, FileKind};
use lanework_runtime::{Error, Surroundings};
use walkdir::WalkDir;

use super::case::Case;
use crate::files;

/// A rehearsal starts none of these, but a workflow's own commands might.
const BARRED: [&str; 6] = ["claude", "codex", "gemini", "opencode", "pi", "gh"];
const GIT_CONFIG: &str = "[user]\nname = Lanework Test\nemail = test@example.com\n";

pub struct Scratch {
    pub root: PathBuf,
    /// In the project.
    pub around: Surroundings,
    pub faults: Faults,
}

impl Scratch {
    pub fn fill(
        root: &Path,
        case: &Case,
        user: &Surroundings,
        binary: &Path,
    ) -> Result<Scratch, Error> {
        let root = root.canonicalize().map_err(Error::io("find", root))?;
        for folder in ["project", "tmp"].map(|name| root.join(name)) {
            fs::create_dir(&folder).map_err(Error::io("create", &folder))?;
        }
        files::write(&root.join("home/.gitconfig"), &files::plain(GIT_CONFIG))?;
        for name in BARRED {
            let script = format!("#!/bin/sh\necho 'a case cannot run {name}' >&2\nexit 126\n");
            let refusal = File { bytes: script.into(), kind: FileKind::Executable };
            files::write(&root.join("bin").join(name), &refusal)?;
        }
        let link =
            File { bytes: binary.as_os_str().as_encoded_bytes().into(), kind: FileKind::Link };
        files::write(&root.join("bin/lanework"), &link)?;
        let faults = Faults::create(root.join("faults"), case.faults.clone());
        let faults = faults.map_err(Error::io("write in", &root))?;

        let mut path = root.join("bin").into_os_string();
        path.extend([":".as_ref(), user.var("PATH").unwrap_or("/usr/bin:/bin".as_ref())]);
        let ours = [
            ("PATH", path),
            ("HOME", root.join("home").into()),
            ("TMPDIR", root.join("tmp").into()),
            ("LANEWORK_HOME", root.join("state").into()),
            (FAULTS_VARIABLE, faults.folder().into()),
            ("GIT_CEILING_DIRECTORIES", root.clone().into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_ALLOW_PROTOCOL", "file".into()),
            ("NO_COLOR", "1".into()),
            // Whatever its own `env` says, a case sends no trace.
            ("OTEL_SDK_DISABLED", "true".into()),
        ];
        let mut env = BTreeMap::<OsString, OsString>::from([("LANG".into(), "C.UTF-8".into())]);
        env.extend(case.env.clone().into_iter().chain(ours.map(|(name, it)| (name.into(), it))));
        let scratch =
            Scratch { around: Surroundings { cwd: root.join("project"), env }, root, faults };
        if let Some(fixture) = &case.fixture {
            scratch.copy(fixture)?;
        }
        if let Some(branch) = &case.git {
            scratch.git(&["init", "-q", "-b", branch])?;
            scratch.git(&["add", "--all", "--force"])?;
            scratch.git(&["commit", "-q", "--allow-empty", "-m", "Begin with the fixture"])?;
        }
        Ok(scratch)
    }

    /// A fixture's `.git` could point at the user's repository, so none is copied.
    fn copy(&self, fixture: &Path) -> Result<(), Error> {
        let is_wanted = |it: &walkdir::DirEntry| it.file_name() != ".git" && it.path() != self.root;
        for entry in WalkDir::new(fixture).min_depth(1).into_iter().filter_entry(is_wanted) {
            let entry = entry.map_err(|error| Error::io("read", fixture)(error.into()))?;
            let to = self.around.cwd.join(entry.path().strip_prefix(fixture).unwrap_or(fixture));
            match files::read(entry.path())? {
                Some(file) => files::write(&to, &file)?,
                None if entry.file_type().is_dir() => {
                    fs::create_dir(&to).map_err(Error::io("create", &to))?
                }
                None => {}
            }
        }
        Ok(())
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.around.env)
            .current_dir(&self.around.cwd)
            .stdin(Stdio::null());
        command
    }

    fn git(&self, args: &[&str]) -> Result<(), Error> {
        let output = self.command("git").args(args).output();
        let output = output.map_err(Error::io("run", Path::new("git")))?;
        if output.status.success() {
            return Ok(());
        }
        let problem =
            format!("git {} failed: {}", args[0], String::from_utf8_lossy(&output.stderr).trim());
        Err(Error::refused(problem, "check the case's `git` and `fixture`"))
    }
}
