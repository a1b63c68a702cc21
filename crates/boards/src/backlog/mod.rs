//! Backlog.md boards, read and written directly. Release 1.52 of its CLI is the reference.

mod body;
mod config;
mod fields;
mod finish;
mod follow_up;
mod graph;
mod id;
mod lines;
mod load;
mod lock;
mod select;
mod task;

use std::path::{Component, Path, PathBuf};

use config::Config;
pub use load::Listing;
pub use lock::EditLock;
pub use select::{Selection, Taken, Wanted};
pub use task::Task;

use crate::error::{Problem, Result};
use crate::files;

const FOLDERS: [&str; 2] = ["backlog", ".backlog"];
const CONFIG_FILES: [&str; 2] = ["config.yml", "config.yaml"];
const ROOT_FILE: &str = "backlog.config.yml";

/// Where a board is, and its configuration as it was when the board was found.
#[derive(Clone, Debug)]
pub struct Board {
    folder: PathBuf,
    config_file: PathBuf,
    config: Config,
    git_common_dir: Option<PathBuf>,
}

impl Board {
    /// The nearest board at or above `from`. The CLI keeps its create lock in `git_common_dir`.
    pub fn find(from: &Path, git_common_dir: Option<&Path>) -> Result<Option<Board>> {
        let git_common_dir = git_common_dir.map(files::absolute).transpose()?;
        for project in files::absolute(from)?.ancestors() {
            if let Some((folder, config_file, config)) = board_in(project)? {
                return Ok(Some(Board { folder, config_file, config, git_common_dir }));
            }
        }
        Ok(None)
    }

    /// The configuration that would make `project` a board, but for the case of its name.
    pub fn misnamed_in(project: &Path) -> Option<Problem> {
        let inner = FOLDERS.map(|folder| CONFIG_FILES.map(|file| format!("{folder}/{file}")));
        let names = inner.iter().flatten().map(String::as_str);
        names.chain([ROOT_FILE]).find_map(|name| misnamed(project, name))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn config_file(&self) -> &Path {
        &self.config_file
    }

    /// The same for every spelling of one id: in any case, with any zero padding, or as a bare number.
    pub fn key(&self, id: &str) -> String {
        id::key(id, &self.config.prefix)
    }

    /// Highest first, in lower case.
    pub(crate) fn priorities(&self) -> &[String] {
        &self.config.priorities
    }
}

fn misnamed(root: &Path, name: &str) -> Option<Problem> {
    let text = format!("this is read only under the name {name}; rename it");
    Some(Problem { path: files::in_other_case(root, name)?, task: None, text })
}

fn board_in(project: &Path) -> Result<Option<(PathBuf, PathBuf, Config)>> {
    let folders = FOLDERS.map(|name| project.join(name));
    let root_file = project.join(ROOT_FILE);
    if root_file.is_file() {
        let config = Config::read(&root_file)?;
        if !config.project_name.is_empty() {
            let folder = inside(project, &config.directory)
                .or_else(|| folders.into_iter().find(|folder| folder.is_dir()))
                .unwrap_or_else(|| project.join(FOLDERS[0]));
            return Ok(Some((folder, root_file, config)));
        }
    }
    for folder in folders {
        let files = CONFIG_FILES.map(|name| folder.join(name));
        if let Some(file) = files.into_iter().find(|file| file.is_file()) {
            let config = Config::read(&file)?;
            return Ok(Some((folder, file, config)));
        }
    }
    Ok(None)
}

/// `relative` below `project`, unless it is absolute, is `project` itself or leaves it.
fn inside(project: &Path, relative: &str) -> Option<PathBuf> {
    let mut below = PathBuf::new();
    for part in Path::new(&relative.replace('\\', "/")).components() {
        match part {
            Component::Normal(name) => below.push(name),
            Component::CurDir => {}
            Component::ParentDir if below.pop() => {}
            _ => return None,
        }
    }
    (!below.as_os_str().is_empty()).then(|| project.join(below))
}
