use std::ffi::OsString;
use std::fmt;
use std::time::Duration;

use lanework_types::{Exit, Stream};
use tokio::task::JoinSet;

use crate::lease::Lease;
use crate::lines::Output;
use crate::wire::{Report, Request};
use crate::{Error, LineEnd};

/// Something that a program did. Each stream keeps its order; the two may interleave in any way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Output { stream: Stream, bytes: Vec<u8>, end: LineEnd },
    Exited(Exit),
}

/// How to ask a program to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// SIGINT to the program alone, which lets an agent wind up its tools and report its cost.
    Interrupt,
    /// SIGTERM to its process group.
    Terminate,
}

/// A program and all its descendants. Dropping it kills them.
pub struct Child {
    program: OsString,
    pid: u32,
    lease: Lease,
    outputs: [Output; 2],
    /// The task that writes a long stdin, which ends when this is dropped.
    _feeder: JoinSet<()>,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Running,
    Exited(Exit),
    KeeperLost,
}

impl Child {
    pub(crate) fn new(
        program: OsString,
        pid: u32,
        lease: Lease,
        outputs: [Output; 2],
        feeder: JoinSet<()>,
    ) -> Child {
        Child { program, pid, lease, outputs, _feeder: feeder, state: State::Running }
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// The next event. Cancel-safe, and nothing is read ahead, so a slow caller slows the program.
    ///
    /// `Exited` comes after all that the program itself wrote, even while a descendant holds its
    /// pipes, and is then repeated.
    pub async fn next(&mut self) -> Result<Event, Error> {
        // A flood of short lines is served from the buffer, and must not starve other tasks.
        tokio::task::coop::consume_budget().await;
        loop {
            if let Some(event) = self.outputs.iter_mut().find_map(Output::pop) {
                return Ok(event);
            }
            match self.state {
                State::Running => {
                    self.advance().await.map_err(Error::io("read a program's output"))?
                }
                State::Exited(exit) => return Ok(Event::Exited(exit)),
                State::KeeperLost => {
                    self.lease.link().sweep().await?;
                    return Err(Error::KeeperLost { program: self.program.clone() });
                }
            }
        }
    }

    async fn advance(&mut self) -> std::io::Result<()> {
        let [stdout, stderr] = &mut self.outputs;
        self.state = tokio::select! {
            read = stdout.advance() => return read,
            read = stderr.advance() => return read,
            report = self.lease.link().report() => match report {
                Some(Report::Exited(exit)) => State::Exited(exit),
                _ => State::KeeperLost,
            },
        };
        self.outputs.iter_mut().try_for_each(Output::end)
    }

    /// Signals the program now, and kills its whole tree when `grace` runs out. Keep calling
    /// [`next`](Child::next) until it has exited. A later call signals again, and can shorten the
    /// grace period but not lengthen it.
    pub fn stop(&mut self, how: Stop, grace: Duration) {
        self.lease.link().request(Request::Stop { how, grace });
    }

    /// Kills whatever is left, and returns once it is gone.
    pub async fn finish(self) -> Result<(), Error> {
        self.lease.release().await
    }

    /// After `Exited`: lets background processes live on, if there are any.
    pub async fn linger(mut self) -> Result<Option<Lingering>, Error> {
        let link = self.lease.link();
        link.catch_up();
        if !link.is_busy() || matches!(self.state, State::KeeperLost) {
            return self.finish().await.map(|()| None);
        }
        let drains = self.outputs.into_iter().map(Output::discard).collect();
        Ok(Some(Lingering { lease: self.lease, _drains: drains }))
    }
}

/// What a program left running, such as a server. Its output is dropped. Dropping this kills it.
pub struct Lingering {
    lease: Lease,
    _drains: JoinSet<()>,
}

impl Lingering {
    /// Kills it all, and returns once it is gone.
    pub async fn finish(self) -> Result<(), Error> {
        self.lease.release().await
    }
}

impl fmt::Debug for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut child = f.debug_struct("Child");
        child.field("program", &self.program).field("pid", &self.pid).finish_non_exhaustive()
    }
}

impl fmt::Debug for Lingering {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lingering").finish_non_exhaustive()
    }
}
