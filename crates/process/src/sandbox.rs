//! What a program may write and read.
//!
//! It is the program's *keeper* that runs under bubblewrap, and the program is that keeper's own
//! child. So exits, signals, start-up errors and the ending of a tree work just as they do outside.

mod mounts;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Command, Error, Event, Supervisor};

/// The machine as the user sees it, less what the rules take away, and with no capabilities.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sandbox {
    bubblewrap: PathBuf,
    isolation: Isolation,
    rules: Vec<(PathBuf, Access)>,
    /// `None` removes the variable.
    variables: BTreeMap<OsString, Option<OsString>>,
}

/// What becomes of a file, or of a folder and all that is in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Writable,
    ReadOnly,
    /// A folder looks empty, and what is written to it is thrown away. A file cannot be opened.
    Hidden,
    /// This file is seen in its place, read-only.
    Masked(PathBuf),
    /// This folder is seen in its place, and takes its writes.
    Diverted(PathBuf),
    /// A writable folder lacks the entries with this in their names, and new ones are thrown away.
    /// It suits files that come and go, which mounting over could bring back as empty ones.
    Without(&'static str),
}

/// A sandbox's rules as they stood at one moment, for work that is done outside it on a confined
/// program's behalf. It takes real paths, and by default allows everything.
#[derive(Clone, Debug, Default)]
pub struct Reach(BTreeMap<PathBuf, Access>);

impl Reach {
    pub fn may_read(&self, path: &Path) -> bool {
        matches!(self.at(path), Access::Writable | Access::ReadOnly)
    }

    pub fn may_write(&self, path: &Path) -> bool {
        *self.at(path) == Access::Writable
    }

    fn at(&self, path: &Path) -> &Access {
        path.ancestors().find_map(|outer| self.0.get(outer)).unwrap_or(&Access::Writable)
    }
}

/// What keeps a program from the unconfined view that `/proc/PID/root` and `ptrace` would give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Isolation {
    /// Preferred, since pids stay true: programs in parallel sandboxes name shared files by theirs.
    UserNamespace,
    /// For root and a setuid bubblewrap, where user namespaces are turned off.
    PidNamespace,
}

impl Sandbox {
    /// One with no rules yet. Nothing shows that it works here until it is [proved](Self::prove).
    pub fn new(bubblewrap: impl Into<PathBuf>) -> Sandbox {
        Sandbox {
            bubblewrap: bubblewrap.into(),
            isolation: Isolation::UserNamespace,
            rules: Vec::new(),
            variables: BTreeMap::new(),
        }
    }

    /// The rule with the longest path holds, and of two for one path the later. Links are followed
    /// as a program starts. A path that does not exist then is passed over, and is never created.
    pub fn rule(&mut self, path: impl Into<PathBuf>, access: Access) {
        self.rules.push((path.into(), access));
    }

    #[must_use]
    pub fn without_rules(self) -> Sandbox {
        Sandbox { rules: Vec::new(), ..self }
    }

    /// Sets a variable for every program, or with `None` removes it.
    pub fn variable(&mut self, name: impl Into<OsString>, value: Option<OsString>) {
        self.variables.insert(name.into(), value);
    }

    /// Where to find, from outside, the file that a confined program knows as `path`.
    pub fn outside(&self, path: &Path) -> PathBuf {
        let diverted = self.rules.iter().rev().find_map(|(folder, access)| match access {
            Access::Diverted(to) => Some(to.join(path.strip_prefix(folder).ok()?)),
            _ => None,
        });
        diverted.unwrap_or_else(|| path.to_owned())
    }

    pub fn reach(&self) -> Reach {
        let mounts = mounts::needed(&self.rules).into_iter();
        Reach(mounts.map(|(path, access)| (path, access.clone())).collect())
    }

    /// Finds a way for this system to make the sandbox, and says whether `trial` succeeded in it.
    pub async fn prove(&mut self, supervisor: &Supervisor, trial: Command) -> Result<bool, Error> {
        self.isolation = Isolation::UserNamespace;
        match self.run(supervisor, trial.clone()).await {
            Err(refusal @ Error::Sandbox { .. }) => {
                self.isolation = Isolation::PidNamespace;
                self.run(supervisor, trial).await.map_err(|_| refusal)
            }
            outcome => outcome,
        }
    }

    async fn run(&self, supervisor: &Supervisor, command: Command) -> Result<bool, Error> {
        let sandbox = Some(Arc::new(self.clone()));
        let mut child = supervisor.spawn(Command { sandbox, ..command }).await?;
        loop {
            if let Event::Exited(exit) = child.next().await? {
                return child.finish().await.map(|()| exit.is_success());
            }
        }
    }

    pub(crate) fn edit(&self, env: &mut BTreeMap<OsString, OsString>) {
        for (name, value) in &self.variables {
            match value {
                Some(value) => env.insert(name.clone(), value.clone()),
                None => env.remove(name),
            };
        }
    }

    pub(crate) fn has_own_pids(&self) -> bool {
        self.isolation == Isolation::PidNamespace
    }

    /// Bubblewrap, with all of its arguments but the program to run.
    pub(crate) fn wrapper(&self) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(&self.bubblewrap);
        command.args(["--dev-bind", "/", "/"]);
        command.args(match self.isolation {
            Isolation::UserNamespace => &["--unshare-user"][..],
            Isolation::PidNamespace => &["--unshare-pid", "--as-pid-1", "--proc", "/proc"],
        });
        if rustix::process::geteuid().is_root() {
            command.args(["--cap-drop", "ALL"]).args(mounts::against_root());
        }
        command.args(mounts::arguments(&self.rules)).arg("--");
        command
    }
}
