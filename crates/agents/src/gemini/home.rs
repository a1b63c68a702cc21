//! A home for one call.
//!
//! Most of what a step asks for is a setting, and the only file of settings that can be named from
//! outside must belong to root. So the CLI is given a home of links to the user's own, in which the
//! settings, the memory file and the conversations are this call's. The login stays where it is.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use lanework_types::Failure;
use serde_json::Value;

use super::chat;
use crate::cli::{blocks, text};
use crate::environment::{self, Env};
use crate::{Host, Redactor, files};

pub const VARIABLE: &str = "GEMINI_CLI_HOME";
pub const FOLDER: &str = ".gemini";
pub const SETTINGS: &str = "settings.json";

pub fn of_user(host: &Host, env: &Env) -> PathBuf {
    let home = environment::value(env, VARIABLE).or(environment::value(env, "HOME"));
    host.cwd.join(home.unwrap_or("/nonexistent".as_ref()))
}

pub fn of_call(dir: &Path) -> PathBuf {
    dir.join("home")
}

pub fn create(
    home: &Path,
    user: &Path,
    settings: &Value,
    system_prompt: Option<&str>,
) -> Result<(), Failure> {
    let (own, users) = (home.join(FOLDER), user.join(FOLDER));
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&own)
        .map_err(files::cannot_write(&own))?;
    files::write(&own.join(SETTINGS), settings.to_string())?;
    if let Some(added) = system_prompt {
        // The memory file is the one thing that is added to the system prompt.
        let names = &settings["context"]["fileName"];
        let name = Path::new(text(blocks(names).first().unwrap_or(names))).file_name();
        let name = name.unwrap_or("GEMINI.md".as_ref());
        let memory = fs::read_to_string(users.join(name)).unwrap_or_default();
        files::write(&own.join(name), format!("{memory}\n\n{added}\n"))?;
    }
    link(user, home, &[])?;
    link(&users, &own, &["tmp", "history", "projects.json"])
}

/// Links to each entry of `from` that `to` does not have, unless its name starts as one in `apart`.
fn link(from: &Path, to: &Path, apart: &[&str]) -> Result<(), Failure> {
    for entry in files::entries(from) {
        let name = entry.file_name().unwrap_or_default();
        let link = to.join(name);
        let is_apart = apart.iter().any(|start| name.to_string_lossy().starts_with(start));
        if !is_apart && !link.exists() {
            symlink(&entry, &link).map_err(files::cannot_write(&link))?;
        }
    }
    Ok(())
}

/// Keeps the conversation, and removes the home, whose files may hold keys. On a full disk the home
/// stays, and the conversation goes on from there.
pub fn put_away(dir: &Path, redactor: &Redactor) {
    if chat::keep(dir, redactor).is_ok() {
        let _ = fs::remove_dir_all(of_call(dir));
    }
}
