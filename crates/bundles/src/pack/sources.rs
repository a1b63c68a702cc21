//! Which of the files beside a workflow go in its bundle.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use lanework_types::text::decode;
use lanework_workflow::{Loaded, RigTask, Workflow};

use crate::Error;
use crate::lock::LOCK_FILE;
use crate::names::quote;

const IGNORE_FILE: &str = ".gitignore";
/// For a folder that has no `.gitignore`.
pub(super) const IGNORED_BY_DEFAULT: [&str; 12] = [
    "node_modules/",
    ".hankweave/",
    ".DS_Store",
    "__pycache__/",
    "*.log",
    "dist/",
    "build/",
    "target/",
    ".venv/",
    "venv/",
    "coverage/",
    ".cache/",
];

pub(super) struct Sources {
    pub(super) root: PathBuf,
    /// What the workflow's own file is called in the bundle.
    pub(super) entry: &'static str,
    /// Each file by its name in the bundle.
    pub(super) files: BTreeMap<String, PathBuf>,
}

impl Sources {
    /// Also gives what was left out of the trees that rigs copy.
    pub(super) fn of(loaded: &Loaded) -> Result<(Sources, Vec<String>), Error> {
        let workflow = &loaded.workflow;
        let root = workflow.file.parent().unwrap_or(&workflow.file).to_owned();
        let entry = entry_name(workflow);
        let files = BTreeMap::from([(entry.to_owned(), workflow.file.clone())]);
        let (mut sources, mut left_out) = (Sources { root, entry, files }, BTreeSet::new());
        let rules = Rc::new(sources.add_ignore_file()?);
        let rigs = workflow.agent_steps().flat_map(|(_, agent)| agent.rig.iter().flatten());
        let copied = BTreeSet::from_iter(rigs.filter_map(|item| match &item.task {
            RigTask::Copy { from, .. } => Some(from),
            RigTask::Command { .. } => None,
        }));
        for path in &loaded.files {
            if path.is_dir() && copied.contains(path) {
                sources.add_tree(path, &rules, &mut left_out)?;
            } else {
                // Any other folder is a used workflow's.
                sources.add(&lanework_workflow::locate(&sources.root, path))?;
            }
        }
        left_out.retain(|name| !sources.files.contains_key(name));
        Ok((sources, left_out.into_iter().collect()))
    }

    fn add_ignore_file(&mut self) -> Result<Gitignore, Error> {
        match ignore_file_in(&self.root)? {
            Some(rules) => self.add(&self.root.join(IGNORE_FILE)).map(|()| rules),
            None => parse_rules(&self.root, &IGNORED_BY_DEFAULT.join("\n")),
        }
    }

    fn add_tree(
        &mut self,
        top: &Path,
        rules: &Rc<Gitignore>,
        left_out: &mut BTreeSet<String>,
    ) -> Result<(), Error> {
        let (mut pending, mut has_files) = (vec![(top.to_owned(), vec![rules.clone()])], false);
        while let Some((folder, mut rules)) = pending.pop() {
            rules.extend(ignore_file_in(&folder)?.map(Rc::new));
            let unreadable = Error::io("list", &folder);
            let mut entries = fs::read_dir(&folder).map_err(&unreadable)?.peekable();
            if entries.peek().is_none() {
                left_out.insert(format!("{}/", self.relative(&folder).display()));
            }
            for entry in entries {
                let entry = entry.map_err(&unreadable)?;
                let (path, is_dir) =
                    (entry.path(), entry.file_type().map_err(&unreadable)?.is_dir());
                // As in git, the nearest file that has a say decides.
                let mut says = rules.iter().rev().map(|rules| rules.matched(&path, is_dir));
                let is_ignored = says.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore());
                if entry.file_name() == ".git" || is_ignored {
                    let slash = if is_dir { "/" } else { "" };
                    left_out.insert(format!("{}{slash}", self.relative(&path).display()));
                } else if is_dir {
                    pending.push((path, rules.clone()));
                } else {
                    has_files = true;
                    self.add(&path)?;
                }
            }
        }
        if has_files {
            return Ok(());
        }
        let name = quote(&self.relative(top).to_string_lossy());
        Err(Error::new(
            format!(
                "a rig copies {name}, which has no file to pack, and a bundle holds only files"
            ),
            "put a file in it that is not ignored, such as an empty `.keep`",
        ))
    }

    fn add(&mut self, path: &Path) -> Result<(), Error> {
        let name = self.relative(path).to_str().ok_or_else(|| {
            Error::new(format!("the name {} is not UTF-8", path.display()), "rename it")
        })?;
        match self.files.insert(name.to_owned(), path.to_owned()) {
            Some(other) if other != path => Err(name_taken(name)),
            _ if name == LOCK_FILE => Err(name_taken(name)),
            _ => Ok(()),
        }
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

fn ignore_file_in(folder: &Path) -> Result<Option<Gitignore>, Error> {
    let path = folder.join(IGNORE_FILE);
    // As in git, a link is not followed.
    if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Ok(None);
    }
    let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
    let text = decode(&bytes).map_err(|_| bad_rules(folder, "it is not UTF-8"))?;
    parse_rules(folder, &text).map(Some)
}

fn parse_rules(folder: &Path, text: &str) -> Result<Gitignore, Error> {
    let mut builder = GitignoreBuilder::new(folder);
    for line in text.lines() {
        builder.add_line(None, line).map_err(|why| bad_rules(folder, why))?;
    }
    builder.build().map_err(|why| bad_rules(folder, why))
}

fn bad_rules(folder: &Path, why: impl Display) -> Error {
    Error::new(format!("cannot use {}: {why}", folder.join(IGNORE_FILE).display()), "correct it")
}

pub(super) fn name_taken(name: &str) -> Error {
    Error::new(
        format!("the workflow names the file `{name}`, which is a name that its bundle needs"),
        "rename that file, or move it to a subfolder",
    )
}

/// A file's syntax goes by its extension.
fn entry_name(workflow: &Workflow) -> &'static str {
    let extension = workflow.file.extension().unwrap_or_default().to_ascii_lowercase();
    match workflow.native {
        _ if extension == "yaml" || extension == "yml" => "workflow.yaml",
        Some(_) => "workflow.json",
        None => "hank.json",
    }
}
