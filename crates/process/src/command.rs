//! What to run, and finding the file that it means.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io, path};

use rustix::fs::{Access, access};

use crate::wire::Launch;
use crate::{Error, Sandbox};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const DEFAULT_MAX_LINE_BYTES: usize = 64 * 1024;

/// A program to run. It has no `Debug`, because its environment holds keys.
#[derive(Clone)]
pub struct Command {
    /// Looked up on the `PATH` of `env`, unless it has a slash: then it is relative to `cwd`.
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: PathBuf,
    /// The whole environment. Nothing is inherited, and only `LANEWORK_MARK` is added.
    pub env: BTreeMap<OsString, OsString>,
    /// Written while the program runs, and then closed. The program need not read it.
    pub stdin: Vec<u8>,
    /// A longer line arrives in several events. 64 KiB by default.
    pub max_line_bytes: usize,
    pub sandbox: Option<Arc<Sandbox>>,
}

impl Command {
    pub fn new(
        program: impl Into<OsString>,
        cwd: impl Into<PathBuf>,
        env: BTreeMap<OsString, OsString>,
    ) -> Command {
        Command {
            program: program.into(),
            args: Vec::new(),
            cwd: cwd.into(),
            env,
            stdin: Vec::new(),
            max_line_bytes: DEFAULT_MAX_LINE_BYTES,
            sandbox: None,
        }
    }

    /// Runs `script` with `/bin/sh -c`.
    pub fn shell(
        script: &str,
        cwd: impl Into<PathBuf>,
        env: BTreeMap<OsString, OsString>,
    ) -> Command {
        Command { args: vec!["-c".into(), script.into()], ..Command::new("/bin/sh", cwd, env) }
    }

    /// Checks here what the kernel would only answer with a bare error number.
    pub(crate) fn into_launch(self) -> Result<Launch, Error> {
        if let Some(problem) = self.problem() {
            return Err(Error::Invalid { program: self.program, problem });
        }
        let Command { program, args, cwd, mut env, sandbox, .. } = self;
        if let Some(sandbox) = sandbox {
            sandbox.edit(&mut env);
        }
        let cwd = match enterable(&cwd) {
            Ok(absolute) => absolute,
            Err(cause) => return Err(Error::Directory { program, cwd, cause }),
        };
        let file = if has_slash(&program) {
            Some(cwd.join(&program)).filter(|file| file.exists())
        } else {
            search(&program, env.get(OsStr::new("PATH")).map(OsString::as_os_str), &cwd)
        };
        match file {
            Some(file) => Ok(Launch { file, program, cwd, args, env }),
            None => Err(Error::ProgramNotFound { program }),
        }
    }

    fn problem(&self) -> Option<String> {
        let has_nul = |text: &OsString| text.as_bytes().contains(&0);
        if let Some(index) = self.args.iter().position(has_nul) {
            return Some(format!("argument {} contains a NUL character", index + 1));
        }
        self.env.iter().find_map(|(name, value)| {
            if name.is_empty() || has_nul(name) || name.as_bytes().contains(&b'=') {
                Some(format!("{name:?} cannot be the name of an environment variable"))
            } else {
                has_nul(value).then(|| format!("the variable {name:?} contains a NUL character"))
            }
        })
    }
}

/// The executable file that `name` means, given the value of `PATH`.
///
/// Without one, the system's usual directories are searched. A name with a slash is not searched for.
pub fn find_program(name: &OsStr, path: Option<&OsStr>) -> Option<PathBuf> {
    if has_slash(name) {
        Some(PathBuf::from(name)).filter(|file| is_executable(file))
    } else {
        search(name, path, Path::new("."))
    }
}

fn search(name: &OsStr, path: Option<&OsStr>, cwd: &Path) -> Option<PathBuf> {
    env::split_paths(path.unwrap_or(OsStr::new(DEFAULT_PATH)))
        .map(|directory| cwd.join(directory).join(name))
        .find(|file| is_executable(file))
}

fn has_slash(name: &OsStr) -> bool {
    name.as_bytes().contains(&b'/')
}

fn is_executable(file: &Path) -> bool {
    file.is_file() && access(file, Access::EXEC_OK).is_ok()
}

fn enterable(directory: &Path) -> io::Result<PathBuf> {
    // Looking up `.` in it fails just where changing into it would.
    let absolute = path::absolute(directory)?;
    fs::metadata(absolute.join("."))?;
    Ok(absolute)
}
