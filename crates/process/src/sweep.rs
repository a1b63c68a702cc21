//! Ends processes that have no keeper to do it. This follows a crash, so it may poll.

use std::collections::{HashMap, HashSet};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Signal, getpid};
use tokio::task::JoinHandle;

use crate::Error;
use crate::mark::Mark;
use crate::table::{self, Process};

const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    /// Whatever earlier supervisors of this run started.
    EarlierOwners,
    /// One of our keepers and its tree. It must not have been reaped, so the pid is still its own.
    Keeper(i32),
}

/// A sweep under way. It carries on if it is dropped.
pub(crate) struct Sweep(JoinHandle<Result<usize, Error>>);

impl Sweep {
    pub(crate) fn start(mark: Mark, scope: Scope) -> Sweep {
        Sweep(tokio::task::spawn_blocking(move || sweep(&mark, scope)))
    }

    /// How many processes it ended. Cancel-safe, but it answers only once.
    pub(crate) async fn wait(&mut self) -> Result<usize, Error> {
        (&mut self.0).await.map_err(|error| Error::io("end leftover processes")(error.into()))?
    }
}

fn sweep(mark: &Mark, scope: Scope) -> Result<usize, Error> {
    let deadline = Instant::now() + PATIENCE;
    let mut hunt = Hunt { mark, scope, seen: HashSet::new(), sessions: HashSet::new() };
    if let Scope::Keeper(pid) = scope {
        hunt.sessions.insert(pid);
    }
    let mut was_clear = false;
    loop {
        let table = table::scan().map_err(Error::io("list the running processes"))?;
        let known = hunt.seen.len();
        let victims = hunt.victims(table);
        // An environment reads as empty for an instant during `exec`, so one clear scan is not proof.
        if victims.is_empty() && was_clear {
            return Ok(known);
        }
        was_clear = victims.is_empty();
        // A parent's death hides an unmarked child, so freeze them all until no new one turns up.
        let is_late = Instant::now() >= deadline;
        let is_growing = hunt.seen.len() > known;
        let signal = if is_growing && !is_late { Signal::STOP } else { Signal::KILL };
        let groups: HashSet<i32> = victims
            .iter()
            .filter(|victim| hunt.sessions.contains(&victim.session))
            .map(|victim| victim.group)
            .collect();
        table::signal_all(&victims, signal, |group| groups.contains(&group));
        if !was_clear && Instant::now() >= deadline + PATIENCE {
            return Err(Error::Survivors {
                pids: victims.iter().map(|victim| victim.pid).collect(),
            });
        }
        thread::sleep(PAUSE);
    }
}

struct Hunt<'a> {
    mark: &'a Mark,
    scope: Scope,
    /// The pid and start time of every victim so far: a dying process no longer shows its mark.
    seen: HashSet<(i32, u64)>,
    /// Sessions that a keeper or a victim began, all of whose members are therefore the run's.
    sessions: HashSet<i32>,
}

impl Hunt<'_> {
    fn victims(&mut self, mut table: Vec<Process>) -> Vec<Process> {
        let spared = remove_own_line(&mut table);
        let mut marked = HashSet::new();
        for process in &table {
            let Some(found) = self.mark.find(&process.environment()) else { continue };
            let is_in_scope = match self.scope {
                Scope::EarlierOwners => !found.is_ours,
                Scope::Keeper(pid) => found.is_ours && found.session == pid,
            };
            if is_in_scope {
                marked.insert(process.pid);
                if process.session == found.session || process.session == process.pid {
                    self.sessions.insert(process.session);
                }
            }
        }
        self.sessions.retain(|&session| {
            session > 1 && spared.iter().all(|process| process.session != session)
        });
        let mut victims = table::trees(&table, |process| {
            marked.contains(&process.pid)
                || self.sessions.contains(&process.session)
                || self.seen.contains(&(process.pid, process.started))
        });
        victims.retain(|victim| !victim.dead);
        self.seen.extend(victims.iter().map(|victim| (victim.pid, victim.started)));
        victims
    }
}

/// Takes this process and its ancestors out of the table, and returns them.
fn remove_own_line(table: &mut Vec<Process>) -> Vec<Process> {
    let mut by_pid: HashMap<i32, Process> =
        table.iter().map(|process| (process.pid, *process)).collect();
    let own = by_pid.remove(&getpid().as_raw_pid());
    let line = std::iter::successors(own, |process| by_pid.remove(&process.parent)).collect();
    table.retain(|process| by_pid.contains_key(&process.pid));
    line
}
