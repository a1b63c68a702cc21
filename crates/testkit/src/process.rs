//! Starting a program in a world, and what came of it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::{NamedTempFile, TempPath};

use crate::{PATIENCE, World, holds_within};

/// The [`Output::code`] of a process that died of SIGKILL.
pub const KILLED: i32 = -9;

#[must_use = "nothing runs until `exits`, `output` or `spawn`"]
pub struct Invocation {
    command: Command,
    /// Files rather than pipes, which a full buffer or a stray descendant would hold up.
    captured: [TempPath; 2],
}

impl Invocation {
    pub(crate) fn new(world: &World, program: &OsStr) -> Invocation {
        let capture = || NamedTempFile::new_in(&world.root.0).unwrap().into_parts();
        let ((stdout, out_path), (stderr, err_path)) = (capture(), capture());
        let mut command = Command::new(program);
        command.env_clear().envs(&world.env).current_dir(&world.project.0);
        command.stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        Invocation { command, captured: [out_path, err_path] }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Invocation {
        self.command.arg(argument);
        self
    }

    /// Adds each word as an argument.
    pub fn words(self, arguments: &str) -> Invocation {
        arguments.split_whitespace().fold(self, Invocation::arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Invocation {
        self.command.env(name, value);
        self
    }

    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Invocation {
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(mut self, source: impl Into<Stdio>) -> Invocation {
        self.command.stdin(source);
        self
    }

    pub fn stdout(mut self, sink: impl Into<Stdio>) -> Invocation {
        self.command.stdout(sink);
        self
    }

    /// Makes it the leader of a process group.
    pub fn leading(mut self) -> Invocation {
        self.command.process_group(0);
        self
    }

    pub fn spawn(mut self) -> Running {
        let arguments: Vec<_> = self.command.get_args().collect();
        let line = format!("{:?} {arguments:?}", self.command.get_program());
        Running { child: self.command.spawn().unwrap(), line, captured: self.captured }
    }

    #[track_caller]
    pub fn output(self) -> Output {
        self.spawn().output()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        self.spawn().exits(code)
    }
}

/// Killed when dropped.
pub struct Running {
    child: Child,
    line: String,
    captured: [TempPath; 2],
}

impl Running {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        text(&self.captured[0])
    }

    #[track_caller]
    pub fn output(mut self) -> Output {
        let ended = holds_within(PATIENCE, || self.has_ended());
        let (stdout, stderr) = (self.stdout(), text(&self.captured[1]));
        assert!(ended, "{} hangs, having printed:\n{stdout}{stderr}", self.line);
        let status = self.child.wait().unwrap();
        let code = status.code().unwrap_or_else(|| -status.signal().unwrap());
        Output { code, stdout, stderr, line: self.line.clone() }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        let output = self.output();
        assert!(output.code == code, "expected exit {code} from {output}");
        output
    }

    /// For benchmarks: it waits however long that takes, and returns the moment that it ends.
    #[track_caller]
    pub fn exits_unhurried(mut self, code: i32) -> Output {
        self.child.wait().unwrap();
        self.exits(code)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn text(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned()
}

pub struct Output {
    /// The exit code, or minus the signal that killed it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    line: String,
}

impl Output {
    /// Asserts that either stream has `text`.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Output {
        assert!(self.has(text), "expected {text:?} from {self}");
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Output {
        assert!(!self.has(text), "did not expect {text:?} from {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        crate::parse(&self.stdout)
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        crate::json_lines(&self.stdout)
    }

    pub fn lines(&self) -> Vec<&str> {
        self.stdout.lines().collect()
    }

    fn has(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

impl std::fmt::Display for Output {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Output { code, stdout, stderr, line } = self;
        write!(formatter, "{line}, which ended with {code}\n-- stdout\n{stdout}-- stderr\n{stderr}")
    }
}
