//! The workflows and examples that are embedded in the binary. `embedded/` holds links to them,
//! because a packaged crate has nothing outside its own folder.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};
use lanework_runtime::{Error, Home};
use tempfile::NamedTempFile;

pub struct Bundle {
    pub name: &'static str,
    pub about: &'static str,
    pub usage: Usage,
    folder: Dir<'static>,
}

/// How to run it: mostly, the arguments that follow `lanework run FOLDER`.
pub enum Usage {
    /// It works on the project that it is run from.
    OnAProject(&'static str),
    /// It brings its own material, and is run from its own folder.
    InItsFolder(&'static str),
    /// It is a project with no workflow of its own, and this script of its runs it.
    ByScript(&'static str),
}

pub static STARTER: Bundle = Bundle {
    name: "starter",
    about: "Make a change, and keep at it until a command agrees",
    usage: Usage::OnAProject("--set goal='WHAT YOU WANT' --set check='make test'"),
    folder: include_dir!("$CARGO_MANIFEST_DIR/embedded/workflows/starter"),
};

pub static PLAN: Bundle = Bundle {
    name: "plan",
    about: "The workflow behind `lanework plan`, with its prompts",
    usage: Usage::OnAProject("--set task='WHAT TO PLAN'"),
    folder: include_dir!("$CARGO_MANIFEST_DIR/embedded/workflows/plan"),
};

pub static WORK: Bundle = Bundle {
    name: "work",
    about: "The workflow behind `lanework work`, with its prompts",
    usage: Usage::OnAProject("--dry-run"),
    folder: include_dir!("$CARGO_MANIFEST_DIR/embedded/workflows/work"),
};

pub static TEAM: Bundle = Bundle {
    name: "team",
    about: "The workflows behind `lanework team`, with their prompts",
    usage: Usage::OnAProject("--set spec=plans/SPEC.md"),
    folder: include_dir!("$CARGO_MANIFEST_DIR/embedded/workflows/team"),
};

static AUDIT_AND_FIX: Bundle = Bundle {
    name: "audit-and-fix",
    about: "An example with a forEach, a loop that ends on a test, and a question",
    usage: Usage::InItsFolder("--rehearse rehearsal.yaml"),
    folder: include_dir!("$CARGO_MANIFEST_DIR/embedded/examples/audit-and-fix"),
};

static PLAN_REVIEW_UPDATE: Bundle = Bundle {
    name: "plan-review-update",
    about: "An example hank: a plan, and three blind reviews of it",
    usage: Usage::InItsFolder("data --rehearse rehearsal.yaml"),
    folder: include_dir!("$CARGO_MANIFEST_DIR/embedded/examples/plan-review-update"),
};

static BOARD: Bundle = Bundle {
    name: "board",
    about: "An example project with a board, for `lanework work`",
    usage: Usage::ByScript("rehearse.sh"),
    folder: include_dir!("$CARGO_MANIFEST_DIR/embedded/examples/board"),
};

pub static ALL: [&Bundle; 7] =
    [&STARTER, &PLAN, &WORK, &TEAM, &BOARD, &AUDIT_AND_FIX, &PLAN_REVIEW_UPDATE];

impl Bundle {
    /// Each file's path in the bundle, and its content.
    pub fn files(&self) -> Vec<(&Path, &[u8])> {
        let (mut files, mut pending) = (Vec::new(), vec![&self.folder]);
        while let Some(folder) = pending.pop() {
            for entry in folder.entries() {
                match entry {
                    DirEntry::Dir(inner) => pending.push(inner),
                    DirEntry::File(file) => files.push((file.path(), file.contents())),
                }
            }
        }
        files
    }

    /// Brings its folder under `home` up to date. A run is known by its workflow's path, so that
    /// folder is the same for every release.
    pub fn unpack(&self, home: &Home) -> Result<PathBuf, Error> {
        let folder = home.root().join("workflows").join(self.name);
        for (path, content) in self.files() {
            let path = folder.join(path);
            if !holds(&path, content) {
                replace(&path, content).map_err(Error::io("write", &path))?;
            }
        }
        Ok(folder)
    }
}

pub fn holds(path: &Path, content: &[u8]) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|found| found == content)
}

/// The draft has a name of its own, because several commands may be unpacking at once.
fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(content)?;
    draft.persist(path)?;
    Ok(())
}
