//! The process table, as `/proc` shows it. Where there is no `/proc`, it is empty.

use std::collections::{HashMap, HashSet};
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Process {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    pub session: i32,
    /// Clock ticks since boot, which tell it from a later process with the same pid.
    pub started: u64,
    /// It has exited, and only waits to be reaped.
    pub dead: bool,
}

impl Process {
    fn parse(pid: i32, stat: &[u8]) -> Option<Process> {
        // The name comes first, in parentheses, and may hold any bytes at all.
        let rest = stat.rsplit(|&byte| byte == b')').next()?;
        let fields: Vec<&str> = str::from_utf8(rest).ok()?.split_ascii_whitespace().collect();
        let threads: u32 = fields.get(17)?.parse().ok()?;
        Some(Process {
            pid,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            session: fields.get(3)?.parse().ok()?,
            started: fields.get(19)?.parse().ok()?,
            // A process also shows as a zombie when only its first thread has exited.
            dead: matches!(*fields.first()?, "Z" | "X") && threads <= 1,
        })
    }

    /// The environment that it started with; empty if it is gone or is another user's.
    pub(crate) fn environment(&self) -> Vec<u8> {
        fs::read(format!("/proc/{}/environ", self.pid)).unwrap_or_default()
    }
}

pub(crate) fn scan() -> io::Result<Vec<Process>> {
    let listing = match fs::read_dir("/proc") {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing?,
    };
    let mut table = Vec::new();
    for entry in listing {
        let Some(pid) = entry?.file_name().to_str().and_then(|name| name.parse().ok()) else {
            continue;
        };
        match fs::read(format!("/proc/{pid}/stat")) {
            Ok(stat) => table.extend(Process::parse(pid, &stat)),
            Err(error) => match Errno::from_io_error(&error) {
                Some(Errno::NOENT | Errno::SRCH | Errno::ACCESS | Errno::PERM) => {}
                _ => return Err(error),
            },
        }
    }
    Ok(table)
}

/// The processes that `is_root` picks and everything below them, parents first.
pub(crate) fn trees(table: &[Process], is_root: impl Fn(&Process) -> bool) -> Vec<Process> {
    let (mut found, others): (Vec<Process>, Vec<Process>) =
        table.iter().partition(|process| is_root(process));
    let mut children: HashMap<i32, Vec<Process>> = HashMap::new();
    for process in others {
        children.entry(process.parent).or_default().push(process);
    }
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(&parent.pid).unwrap_or_default());
        next += 1;
    }
    found
}

/// Signals `victims`, and those of their process groups that `owns_group` allows.
///
/// A signal to a group also reaches a child in mid-fork, which no scan can promise to see.
pub(crate) fn signal_all(victims: &[Process], signal: Signal, owns_group: impl Fn(i32) -> bool) {
    // Group 1 would mean every process there is.
    let groups: HashSet<i32> =
        victims.iter().map(|victim| victim.group).filter(|&group| group > 1).collect();
    // Failures need no handling: whoever is still there shows up in the next scan.
    for group in groups.into_iter().filter(|&group| owns_group(group)).filter_map(Pid::from_raw) {
        let _ = kill_process_group(group, signal);
    }
    for pid in victims.iter().filter_map(|victim| Pid::from_raw(victim.pid)) {
        let _ = kill_process(pid, signal);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_forge_the_fields_after_it() {
        let stat = b"7 (a) Z 1 1 1 \xff) S 6 5 4 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 99 0\n";
        let process = Process { pid: 7, parent: 6, group: 5, session: 4, started: 99, dead: false };
        assert_eq!(Process::parse(7, stat), Some(process));
    }

    #[test]
    fn a_zombie_with_threads_is_alive() {
        let is_dead = |threads: u32| {
            let stat = format!("7 (a) Z 6 5 4 0 -1 0 0 0 0 0 0 0 0 0 20 0 {threads} 0 99 0");
            Process::parse(7, stat.as_bytes()).unwrap().dead
        };
        assert!(is_dead(1) && !is_dead(2));
    }
}
