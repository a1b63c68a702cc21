//! Running `gh`, and telling why it failed.

use std::io::{self, ErrorKind};

use lanework_types::text;

use crate::error::{Error, Result};

/// Whatever the user's own settings are, `gh` must print plain output and ask nothing.
const PLAIN: &[(&str, &str)] = &[
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("GH_PAGER", "cat"),
    ("GH_FORCE_TTY", ""),
    ("GH_DEBUG", "0"),
    ("NO_COLOR", "1"),
    ("CLICOLOR_FORCE", "0"),
];

pub(crate) const MAX_MESSAGE_CHARS: usize = 400;

/// Runs `gh` in the user's checkout.
pub trait Gh {
    /// `env` is set over the user's own. A missing program is [`ErrorKind::NotFound`], and one that
    /// was ended for taking too long is [`ErrorKind::TimedOut`].
    fn run(&self, args: &[String], env: &[(&str, &str)], stdin: &[u8]) -> io::Result<Output>;
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub success: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub(crate) fn run(gh: &dyn Gh, args: &[&str], stdin: &[u8]) -> Result<Output> {
    let args: Vec<String> = args.iter().map(|&arg| arg.to_owned()).collect();
    gh.run(&args, PLAIN, stdin).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::Missing,
        ErrorKind::TimedOut => Error::Unreachable("`gh` took too long".to_owned()),
        _ => Error::Run(error),
    })
}

/// The cause of a failure for which there is only what `gh` said.
pub(crate) fn failure(output: &Output) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    let unreachable = pattern!(r#"error connecting|dial |(Get|Head|Post) "http|HTTP 5\d\d|EOF"#);
    // The advice on remotes also speaks of logging in, so it comes first.
    if pattern!("git remotes|not a git repository").is_match(&said) {
        Error::NoRemote
    } else if pattern!("gh auth login|GH_(ENTERPRISE_)?TOKEN|HTTP 401").is_match(&said) {
        Error::NotLoggedIn
    } else if said.contains("rate limit") {
        Error::RateLimited { until: None }
    } else if unreachable.is_match(&said) {
        Error::Unreachable(text::one_line(&said, MAX_MESSAGE_CHARS))
    } else {
        Error::Failed(text::one_line(&said, MAX_MESSAGE_CHARS))
    }
}
