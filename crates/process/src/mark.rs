//! The mark that lets a run's processes be found once nobody is left who knew them.
//!
//! `LANEWORK_MARK` is a list of `run/owner/session` words. It is a list because a step may itself
//! start a run, whose processes then belong to both.

use std::ffi::OsString;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

pub(crate) const VARIABLE: &str = "LANEWORK_MARK";

#[derive(Clone)]
pub(crate) struct Mark {
    run: String,
    /// Tells this supervisor from earlier ones of the same run.
    owner: String,
    /// The words of the runs that this one is inside, each followed by a space.
    outer: String,
}

/// What a process's environment says about it.
pub(crate) struct Marked {
    pub is_ours: bool,
    /// Its keeper's pid, which is also the id of the session it started in; 0 in a keeper.
    pub session: i32,
}

impl Mark {
    pub(crate) fn new(run: &str) -> Mark {
        static SUPERVISORS: AtomicU64 = AtomicU64::new(0);
        let run = run.escape_default().to_string().replace(' ', "\\s").replace('/', "\\d");
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let number = SUPERVISORS.fetch_add(1, Ordering::Relaxed);
        let outer = std::env::var(VARIABLE)
            .unwrap_or_default()
            .split_whitespace()
            .filter(|word| word.split('/').next() != Some(&run))
            .map(|word| format!("{word} "))
            .collect();
        Mark { run, owner: format!("{}-{now:x}-{number}", std::process::id()), outer }
    }

    pub(crate) fn value(&self, session: i32) -> OsString {
        format!("{}{}/{}/{session}", self.outer, self.run, self.owner).into()
    }

    /// Looks for this run in a NUL-separated environment.
    pub(crate) fn find(&self, environment: &[u8]) -> Option<Marked> {
        let value = environment
            .split(|&byte| byte == 0)
            .find_map(|entry| entry.strip_prefix(VARIABLE.as_bytes())?.strip_prefix(b"="))?;
        str::from_utf8(value).ok()?.split(' ').find_map(|word| {
            let (owner, session) =
                word.strip_prefix(&self.run)?.strip_prefix('/')?.split_once('/')?;
            Some(Marked { is_ours: owner == self.owner, session: session.parse().ok()? })
        })
    }
}
