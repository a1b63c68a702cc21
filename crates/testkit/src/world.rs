use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::{Folder, Invocation, find_program, holds_within};

/// A scratch project, home and state folder, with nothing of the machine's environment. Dropping it
/// kills what it started.
pub struct World {
    /// Where commands start. It begins with `data/brief.md`.
    pub project: Folder,
    /// `$OUT`: where stubs and rigs leave things for the test, beyond the reach of a restore.
    pub out: Folder,
    /// `$LANEWORK_HOME`.
    pub state: Folder,
    /// Holds the folders above, and `home`, `tmp` and `bin`.
    pub root: Folder,
    pub(crate) env: BTreeMap<OsString, OsString>,
    _scratch: TempDir,
}

impl World {
    pub fn new(binary: impl AsRef<Path>) -> World {
        World::within(TempDir::with_prefix("lanework-").unwrap(), binary.as_ref())
    }

    /// One in `/tmp/NAME`, for files that hold absolute paths. Only one may have a name at a time.
    pub fn named(binary: impl AsRef<Path>, name: &str) -> World {
        // A test that was killed leaves its world behind.
        let _ = fs::remove_dir_all(Path::new("/tmp").join(name));
        let scratch = tempfile::Builder::new().prefix(name).rand_bytes(0).tempdir_in("/tmp");
        World::within(scratch.unwrap(), binary.as_ref())
    }

    fn within(scratch: TempDir, binary: &Path) -> World {
        let root = Folder(scratch.path().canonicalize().unwrap());
        for name in ["home", "tmp", "bin", "out", "calls"] {
            fs::create_dir(root.path(name)).unwrap();
        }
        symlink(binary.canonicalize().unwrap(), root.path("bin/lanework")).unwrap();
        symlink(find_program("git").expect("git is not installed"), root.path("bin/git")).unwrap();
        root.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        root.write("project/data/brief.md", "Plan a small library.\n");
        let env = [
            ("PATH", format!("{root}/bin:/usr/bin:/bin")),
            ("HOME", format!("{root}/home")),
            ("TMPDIR", format!("{root}/tmp")),
            ("OUT", format!("{root}/out")),
            ("LANEWORK_HOME", format!("{root}/state")),
            ("LANG", "C.UTF-8".into()),
            // Absent, so that the machine's own Claude Code is never found.
            ("CLAUDE_PATH_TO_CLAUDE_EXECUTABLE", format!("{root}/bin/claude")),
        ];
        World {
            project: root.sub("project"),
            out: root.sub("out"),
            state: root.sub("state"),
            root,
            env: env.map(|(name, value)| (name.into(), value.into())).into(),
            _scratch: scratch,
        }
    }

    /// Sets a variable for everything started from now on.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.into(), value.into());
    }

    /// The binary, with `arguments` split at whitespace.
    pub fn lanework(&self, arguments: &str) -> Invocation {
        self.program(self.root.path("bin/lanework")).words(arguments)
    }

    /// Runs the project's hank on the [stub](Self::stub).
    pub fn run(&self, flags: &str) -> Invocation {
        self.lanework("hank.json data --agent exec:stub").words(flags)
    }

    /// A script, with `lanework` on its `PATH`.
    pub fn shell(&self, script: &str) -> Invocation {
        self.program("/bin/sh").arg("-c").arg(script)
    }

    pub fn program(&self, program: impl AsRef<OsStr>) -> Invocation {
        Invocation::new(self, program.as_ref())
    }

    /// The id and command line of each live process of this world, known by its `HOME`. Only Linux
    /// has a way to tell.
    pub fn survivors(&self) -> Vec<(Pid, String)> {
        let mark = format!("HOME={}/home", self.root);
        let ours = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let environment = fs::read(entry.path().join("environ")).ok()?;
            environment.split(|byte| *byte == 0).find(|pair| *pair == mark.as_bytes())?;
            Some((pid, fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ")))
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(ours).collect()
    }

    /// Allows for a loaded machine, but not for a `sleep 300` ending by itself.
    #[track_caller]
    pub fn assert_nothing_survives(&self) {
        let gone = holds_within(Duration::from_secs(20), || self.survivors().is_empty());
        assert!(gone, "still running: {:?}", self.survivors());
    }
}

impl Drop for World {
    fn drop(&mut self) {
        holds_within(Duration::from_secs(5), || {
            let survivors = self.survivors();
            for (pid, _) in &survivors {
                let _ = kill_process(*pid, Signal::KILL);
            }
            survivors.is_empty()
        });
    }
}
