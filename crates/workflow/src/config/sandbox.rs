//! `sandbox` in the configuration files: what confined programs may reach after all, or may not.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Environment;
use crate::document::{Field, Shape};
use crate::wording::{any_of, quote};

/// Paths are absolute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SandboxSettings {
    /// Left as they are outside.
    pub lifted: Vec<Guard>,
    pub writable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
}

/// Files, sockets and variables that the sandbox guards together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Guard {
    Ssh,
    Gpg,
    Gh,
    Git,
    Docker,
    Aws,
    Gcloud,
    Azure,
    Kube,
    Keyring,
    Tmux,
    Logins,
    Startup,
}

const GUARDS: [(&str, Guard); 13] = [
    ("ssh", Guard::Ssh),
    ("gpg", Guard::Gpg),
    ("gh", Guard::Gh),
    ("git", Guard::Git),
    ("docker", Guard::Docker),
    ("aws", Guard::Aws),
    ("gcloud", Guard::Gcloud),
    ("azure", Guard::Azure),
    ("kube", Guard::Kube),
    ("keyring", Guard::Keyring),
    ("tmux", Guard::Tmux),
    ("logins", Guard::Logins),
    ("startup", Guard::Startup),
];

impl Guard {
    /// As `allow` takes it.
    pub fn name(self) -> &'static str {
        GUARDS.iter().find(|(_, guard)| *guard == self).map_or("", |(name, _)| name)
    }
}

impl SandboxSettings {
    /// Agents can edit a project's file, so only the user's own may loosen anything.
    pub(super) fn apply(&mut self, field: Field, is_users_own: bool, env: &Environment) {
        let Some(object) = field.object(Shape::strict(&["allow", "hide"])) else { return };
        self.hidden.extend(object.items("hide").into_iter().filter_map(|item| path(item, env)));
        if let Some(allow) = object.get("allow").filter(|_| !is_users_own) {
            let fix = "move `allow` to ~/.config/lanework/config.yaml, which agents cannot edit";
            return allow.error("a project's file cannot loosen the sandbox", fix);
        }
        for item in object.items("allow") {
            let Some(text) = item.non_empty_text() else { continue };
            match GUARDS.iter().find(|(name, _)| *name == text) {
                Some((_, guard)) => self.lifted.push(*guard),
                None if text.contains('/') => self.writable.extend(path(item, env)),
                None => item.error(
                    format!("the sandbox guards nothing called {}", quote(text)),
                    format!("write a path, or {}", any_of(GUARDS.map(|(name, _)| name))),
                ),
            }
        }
    }
}

fn path(field: Field, env: &Environment) -> Option<PathBuf> {
    let text = field.non_empty_text()?;
    let in_home = text.strip_prefix("~/").zip(env.vars.get("HOME"));
    let path = PathBuf::from(in_home.map_or(text.into(), |(rest, home)| format!("{home}/{rest}")));
    if !path.is_absolute() || text.contains('\0') {
        let message = format!("{} is not a full path", quote(text));
        return field.reject(message, "begin it with `/`, or with `~/` if HOME is set");
    }
    Some(path)
}
