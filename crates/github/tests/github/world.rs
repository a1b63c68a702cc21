//! A checkout and a stand-in for GitHub, which is all that `gh` can reach from it.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use lanework_github::{Gh, Output, Repository, Selection, Wanted};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const ORIGIN: &str = "http://github.localhost/acme/app.git";
pub const ALL: Wanted = Wanted { label: "lanework", named: &[], charter: None, landed: &[] };

pub struct World {
    folder: TempDir,
    server: Child,
    /// The user's own environment.
    env: RefCell<Vec<(&'static str, &'static str)>>,
}

pub fn has_tools() -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let has = |tool| env::split_paths(&path).any(|folder| folder.join(tool).is_file());
    ["gh", "git", "python3"].into_iter().all(has)
}

pub fn home() -> Repository {
    Repository {
        host: "github.localhost".into(),
        name: "acme/app".into(),
        default_branch: "main".into(),
    }
}

impl World {
    pub fn new() -> World {
        let folder = TempDir::new().unwrap();
        let mut server = Command::new("python3")
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tools/stand-in-github"))
            .args(["state.json", "gh"])
            .current_dir(&folder)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut said = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut said).unwrap();
        let world = World { folder, server, env: RefCell::default() };
        assert_eq!(said, "ready\n");
        world.serve(json!({}));
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Replaces what GitHub holds, and forgets the requests so far.
    pub fn serve(&self, state: Value) {
        fs::write(self.path("state.json"), state.to_string()).unwrap();
        fs::write(self.path("gh/requests.jsonl"), "").unwrap();
    }

    pub fn state(&self) -> Value {
        serde_json::from_slice(&fs::read(self.path("state.json")).unwrap()).unwrap()
    }

    pub fn requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.path("gh/requests.jsonl")).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn set_env(&self, name: &'static str, value: &'static str) {
        self.env.borrow_mut().push((name, value));
    }

    pub fn git(&self, args: &str) {
        let output = self.command("git").args(args.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    pub fn select(&self, wanted: &Wanted) -> Selection {
        home().issues(self, wanted).unwrap()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("HOME", self.path("home"))
            .env("GIT_CEILING_DIRECTORIES", self.folder.path().parent().unwrap())
            .env("GH_CONFIG_DIR", self.path("gh"))
            .envs([
                ("GH_HOST", "github.localhost"),
                ("GH_TOKEN", "dummy"),
                ("GH_TELEMETRY", "false"),
            ])
            .envs(self.env.borrow().iter().copied());
        command
    }
}

impl Gh for World {
    fn run(&self, args: &[String], env: &[(&str, &str)], stdin: &[u8]) -> io::Result<Output> {
        let mut command = self.command("gh");
        command.args(args).envs(env.iter().copied());
        let mut gh =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // A `gh` that fails early reads none of it, and says why.
        gh.stdin.take().unwrap().write_all(stdin).ok();
        let output = gh.wait_with_output()?;
        Ok(Output {
            success: output.status.success(),
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

pub fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

pub fn taken(selection: &Selection) -> Vec<u64> {
    selection.taken.iter().map(|issue| issue.number).collect()
}

pub fn left(selection: &Selection) -> Vec<String> {
    selection.left.iter().map(|(id, why)| format!("{id}: {why}")).collect()
}

/// There is one thing said for each part, in order, and it holds that part.
#[track_caller]
pub fn assert_say(said: impl IntoIterator<Item = impl Display>, parts: &[&str]) {
    let said: Vec<String> = said.into_iter().map(|one| one.to_string()).collect();
    let fits =
        said.len() == parts.len() && said.iter().zip(parts).all(|(one, part)| one.contains(part));
    assert!(fits, "{said:#?} should say {parts:#?}");
}
