use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

/// Why a program could not be run or put away. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot find the program `{}`; install it, or correct its name or PATH", program.display())]
    ProgramNotFound { program: OsString },
    #[error("cannot run `{}` in {}: {cause}", program.display(), cwd.display())]
    Directory { program: OsString, cwd: PathBuf, cause: io::Error },
    #[error("cannot run `{}`: {problem}", program.display())]
    Invalid { program: OsString, problem: String },
    #[error("cannot run `{}`: {cause}{}", program.display(), advice(cause))]
    Spawn { program: OsString, cause: io::Error },
    #[error(
        "a keeper process ended as it started; `main` must call `run_as_keeper_if_asked` before \
         anything else"
    )]
    KeeperDidNotStart,
    #[error("bubblewrap cannot make a sandbox: {complaint}")]
    Sandbox { complaint: String },
    #[error("the keeper process that watched `{}` was killed, so it was stopped", program.display())]
    KeeperLost { program: OsString },
    #[error("processes {pids:?} outlived SIGKILL; they may be another user's or stuck on a device")]
    Survivors { pids: Vec<i32> },
    #[error("cannot {action}: {cause}")]
    Io { action: &'static str, cause: io::Error },
}

impl Error {
    pub(crate) fn io(action: &'static str) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::Io { action, cause }
    }
}

/// The program and its directory are known to exist, which narrows down what the kernel means.
fn advice(cause: &io::Error) -> &'static str {
    match cause.raw_os_error() {
        Some(libc::ENOENT) => "; the interpreter on its #! line is missing",
        Some(libc::ENOEXEC) => "; a script needs a #! line",
        Some(libc::EACCES) => "; check that it is an executable file",
        Some(libc::E2BIG) => "; pass long values in a file or on stdin",
        _ => "",
    }
}
