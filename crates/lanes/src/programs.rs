//! Running the `git` program, in an environment where nothing can prompt.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use lanework_git::REDIRECTING_VARIABLES;

use crate::error::{At, Error, Result};
use crate::path::text;

/// Runs the git commands that can be slow or start others' code: hooks, filters, signing, remotes.
pub trait Programs {
    fn run(&self, call: Invocation) -> io::Result<Output>;
}

#[derive(Clone, Debug)]
pub struct Invocation {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: PathBuf,
    /// The whole environment.
    pub env: BTreeMap<OsString, OsString>,
    pub stdin: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub success: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Runs programs as plain children of this process.
pub struct Direct;

impl Programs for Direct {
    fn run(&self, call: Invocation) -> io::Result<Output> {
        let mut command = Command::new(call.program);
        command.args(call.args).current_dir(call.cwd).env_clear().envs(call.env);
        command.stdin(if call.stdin.is_empty() { Stdio::null() } else { Stdio::piped() });
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let output = thread::scope(|scope| {
            if let Some(mut pipe) = child.stdin.take() {
                // A program that stops reading says why in its own output.
                scope.spawn(move || pipe.write_all(&call.stdin));
            }
            child.wait_with_output()
        })?;
        let success = output.status.success();
        Ok(Output { success, stdout: output.stdout, stderr: output.stderr })
    }
}

impl Output {
    /// All that it printed, for a person.
    pub(crate) fn complaint(&self) -> String {
        text([&self.stdout[..], &self.stderr].concat().trim_ascii())
    }
}

const NO_PROMPTS: [(&str, &str); 6] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("GCM_INTERACTIVE", "never"),
    // Together these make ssh and ssh-keygen fail where they would ask on the terminal.
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    ("GIT_EDITOR", ":"),
];

/// Where git runs, and with what environment.
#[derive(Clone)]
pub(crate) struct Git {
    pub cwd: PathBuf,
    pub env: BTreeMap<OsString, OsString>,
}

impl Git {
    pub(crate) fn new(cwd: &Path, env: &BTreeMap<OsString, OsString>) -> Git {
        let mut env = env.clone();
        env.retain(|name, _| !REDIRECTING_VARIABLES.iter().any(|other| name == other));
        env.extend(NO_PROMPTS.map(|(name, value)| (name.into(), value.into())));
        env.insert("GIT_OPTIONAL_LOCKS".into(), "0".into());
        Git { cwd: cwd.to_owned(), env }
    }

    pub(crate) fn call(&self, args: &[&str]) -> Call {
        Call {
            name: args.first().copied().unwrap_or_default().to_owned(),
            invocation: Invocation {
                program: "git".into(),
                args: args.iter().map(OsString::from).collect(),
                cwd: self.cwd.clone(),
                env: self.env.clone(),
                stdin: Vec::new(),
            },
        }
    }

    /// A variable that holds a path, unless it is unset or empty.
    pub(crate) fn path(&self, variable: &str) -> Option<&Path> {
        self.env.get(OsStr::new(variable)).filter(|value| !value.is_empty()).map(Path::new)
    }
}

pub(crate) struct Call {
    name: String,
    invocation: Invocation,
}

impl Call {
    pub(crate) fn arg(mut self, arg: impl Into<OsString>) -> Call {
        self.invocation.args.push(arg.into());
        self
    }

    /// Overrides a setting. Of two for one key, the first holds.
    pub(crate) fn set(mut self, key: &str, value: impl AsRef<OsStr>) -> Call {
        let mut setting = OsString::from(format!("{key}="));
        setting.push(value);
        self.invocation.args.splice(..0, ["-c".into(), setting]);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl Into<OsString>) -> Call {
        self.invocation.env.insert(name.into(), value.into());
        self
    }

    pub(crate) fn within(mut self, cwd: &Path) -> Call {
        self.invocation.cwd = cwd.to_owned();
        self
    }

    pub(crate) fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Call {
        self.invocation.stdin = bytes.into();
        self
    }

    pub(crate) fn attempt(self, programs: &dyn Programs) -> Result<Output> {
        let cwd = self.invocation.cwd.clone();
        let mut output = programs.run(self.invocation).at("run git in", &cwd)?;
        if output.success {
            output.stdout.pop_if(|last| *last == b'\n');
        }
        Ok(output)
    }

    /// What it prints, less the last newline, or `None` if it fails.
    pub(crate) fn ask(self) -> Result<Option<Vec<u8>>> {
        self.attempt(&Direct).map(|output| output.success.then_some(output.stdout))
    }

    /// What it prints, less the last newline.
    pub(crate) fn run(self, programs: &dyn Programs) -> Result<Vec<u8>> {
        let (command, path) = (self.name.clone(), self.invocation.cwd.clone());
        match self.attempt(programs)? {
            Output { success: true, stdout, .. } => Ok(stdout),
            failed => Err(Error::Git { command, path, output: failed.complaint() }),
        }
    }
}
