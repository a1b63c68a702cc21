//! The variables that an agent is given.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use crate::Host;

pub type Env = BTreeMap<OsString, OsString>;

/// These describe one call. If this run is itself a step of another, they are that run's.
const PER_CALL: [&str; 8] = [
    "LANEWORK_STEP",
    "LANEWORK_ROLE",
    "LANEWORK_TASK",
    "LANEWORK_STAGE",
    "LANEWORK_MODEL",
    "LANEWORK_SCHEMA",
    "LANEWORK_RESULT",
    "LANEWORK_USAGE",
];

/// Set by a Claude Code session that Lanework was started from, and true only of that session.
/// With its messaging socket, an agent could write to the user's own conversation.
#[rustfmt::skip]
const OUTER_SESSION: &[&str] = &[
    "AI_AGENT", "CLAUDECODE", "CLAUDE_EFFORT", "CLAUDE_PID", "CLAUDE_PROJECT_DIR",
    "CLAUDE_PLUGIN_DATA", "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_CODE_CHILD_*", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_LAUNCHED_BY_*", "CLAUDE_CODE_MESSAGING_*", "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT", "CLAUDE_CODE_STARTER_*",
];

/// What any CLI needs in order to run, reach its API and find its login.
#[rustfmt::skip]
const BASIC: &[&str] = &[
    "PATH", "HOME", "USER", "SHELL", "TMPDIR", "LANG", "LC_ALL", "DO_NOT_TRACK",
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "http_proxy", "https_proxy", "all_proxy", "no_proxy",
    "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR",
    "LOGNAME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS",
];

/// Whether a CLI that reads the variables in `own` sees `name` without `inherit_env`.
pub fn is_needed(name: &str, own: &[&str]) -> bool {
    matches(name, BASIC) || matches(name, own)
}

/// Whether `name` describes the agent's session that Lanework was started from.
pub fn is_of_outer_session(name: &str) -> bool {
    matches(name, OUTER_SESSION)
}

/// In `patterns`, a closing `*` stands for any ending.
pub fn matches(name: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == *pattern,
    })
}

/// The runtime's variables that `inherits` allows, then the overlay, then the step's own.
pub fn layered(
    host: &Host,
    step: &BTreeMap<String, String>,
    inherits: impl Fn(&str) -> bool,
) -> Env {
    let inherited = host.env.iter().filter(|(name, _)| {
        let name = name.to_string_lossy();
        !PER_CALL.contains(&&*name) && !is_of_outer_session(&name) && inherits(&name)
    });
    let mut env: Env = inherited.map(|(name, value)| (name.clone(), value.clone())).collect();
    for (name, value) in &host.overlay {
        match value {
            Some(value) => env.insert(name.into(), value.into()),
            None => env.remove(OsStr::new(name)),
        };
    }
    env.extend(step.iter().map(|(name, value)| (name.into(), value.into())));
    env
}

/// The value of `name`, unless it is unset or empty.
pub fn value<'a>(env: &'a Env, name: &str) -> Option<&'a OsStr> {
    env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
}

/// Whether `name` is set to something that means yes.
pub fn is_on(env: &Env, name: &str) -> bool {
    value(env, name).is_some_and(|value| {
        ["1", "true", "yes", "on"].iter().any(|on| value.eq_ignore_ascii_case(on))
    })
}
