use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs, io};

use lanework_lanes::{Captured, Direct, Invocation, Kit, Landing, Oid, Programs, Repo};
use tempfile::TempDir;

/// A home, and in it `repo` with one commit on `main`.
pub struct World {
    pub root: TempDir,
    pub top: PathBuf,
    pub lane: PathBuf,
    pub intent: PathBuf,
}

/// For calls that must need no other program.
pub struct InProcess;

impl Programs for InProcess {
    fn run(&self, call: Invocation) -> io::Result<lanework_lanes::Output> {
        panic!("ran {:?}", call.args)
    }
}

pub fn environment(home: &Path) -> BTreeMap<OsString, OsString> {
    let path = env::var_os("PATH").unwrap();
    [("PATH", path), ("HOME", home.into()), ("GIT_CONFIG_NOSYSTEM", "1".into())]
        .map(|(name, value)| (name.into(), value))
        .into()
}

impl World {
    pub fn new() -> World {
        let root = tempfile::tempdir().unwrap();
        let [top, lane, intent] = ["repo", "lane", "intent"].map(|name| root.path().join(name));
        fs::create_dir(&top).unwrap();
        let world = World { root, top, lane, intent };
        world.sh("git config --global init.defaultBranch main
            git config --global protocol.file.allow always
            git config --global maintenance.auto false");
        world.init("");
        world
    }

    /// Starts the repository afresh.
    pub fn init(&self, flags: &str) {
        self.sh(&format!(
            "rm -rf .git; git init -q {flags}; git config user.name User; git config user.email user@example.com
            mkdir -p src; seq 20 > src/a; echo b > src/b; echo read > README; echo 'cache/\n*.log\n.env' > .gitignore
            git add -A; git commit -qm First"
        ));
    }

    pub fn shell(&self, folder: &Path, script: &str) -> Output {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(folder).env_clear();
        shell.envs(environment(self.root.path())).output().unwrap()
    }

    #[track_caller]
    pub fn at(&self, folder: &Path, script: &str) -> String {
        let output = self.shell(folder, script);
        let [out, err] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert!(output.status.success(), "{script}\n{out}{err}");
        out.trim_end().to_owned()
    }

    /// In the user's checkout.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.at(&self.top, script)
    }

    /// In the lane.
    #[track_caller]
    pub fn agent(&self, script: &str) -> String {
        self.at(&self.lane, script)
    }

    pub fn open(&self) -> Repo {
        Repo::open(&self.top, &environment(self.root.path())).unwrap()
    }

    pub fn id(&self, revision: &str) -> Oid {
        self.sh(&format!("git rev-parse {revision}")).parse().unwrap()
    }

    /// Commits what `script` does in the user's checkout.
    pub fn commit(&self, script: &str) -> Oid {
        self.sh(&format!("{script}\ngit add -A; git commit -qm Change --allow-empty"));
        self.id("HEAD")
    }

    /// The repository, with the lane at HEAD.
    pub fn start(&self) -> (Repo, Oid) {
        let (repo, base) = (self.open(), self.id("HEAD"));
        self.check_out(&repo, &base, &base);
        (repo, base)
    }

    #[track_caller]
    pub fn check_out(&self, repo: &Repo, head: &Oid, files: &Oid) {
        repo.check_out(&self.lane, head, files, &Kit::default(), &Direct).unwrap();
    }

    #[track_caller]
    pub fn capture(&self, repo: &Repo, base: &Oid) -> Captured {
        repo.capture(&self.lane, base, &[], &Kit::default(), "Work", &Direct).unwrap()
    }

    /// The repository, HEAD, and a commit on it of what `script` does in the lane.
    pub fn candidate(&self, script: &str) -> (Repo, Oid, Oid) {
        let (repo, base) = self.start();
        self.agent(script);
        let commit = self.capture(&repo, &base).tip.commit;
        (repo, base, commit)
    }

    #[track_caller]
    pub fn land(&self, repo: &Repo, from: &Oid, to: &Oid) -> Landing {
        repo.land("main", from, to, &self.intent, &Direct).unwrap()
    }

    pub fn status(&self) -> String {
        self.sh("git status --porcelain")
    }

    /// The repository is sound, and no landing has left anything in it.
    #[track_caller]
    pub fn assert_tidy(&self) {
        self.sh("git fsck --strict");
        assert_eq!(self.sh("find .git -name '*.lock' -o -name 'lanework-*-*'"), "");
        assert!(!self.intent.exists());
    }
}
