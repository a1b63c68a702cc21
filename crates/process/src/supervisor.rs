use std::os::fd::OwnedFd;
use std::{fmt, io, mem};

use lanework_types::Stream;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::task::JoinSet;

use crate::lease::{Lease, Pool};
use crate::lines::Output;
use crate::link::Link;
use crate::mark::Mark;
use crate::sweep::{Scope, Sweep};
use crate::wire::{Launch, Report};
use crate::{Child, Command, Error, Sandbox};

const PIPES: &str = "make pipes for a program";

/// Starts the programs of one run. Clones share their keepers.
///
/// It needs a tokio runtime with I/O and time, and a `main` that calls
/// [`run_as_keeper_if_asked`](crate::run_as_keeper_if_asked).
#[derive(Clone)]
pub struct Supervisor {
    mark: Mark,
    pool: Pool,
}

impl Supervisor {
    /// `mark` must be unique to the run on this machine, and the same each time it is resumed.
    pub fn new(mark: &str) -> Supervisor {
        Supervisor { mark: Mark::new(mark), pool: Pool::default() }
    }

    /// Starts `command` in its own process group, with default signal handling, no terminal and no
    /// open file but its three pipes.
    pub async fn spawn(&self, mut command: Command) -> Result<Child, Error> {
        let mut feeder = JoinSet::new();
        let stdin = feed(mem::take(&mut command.stdin), &mut feeder).map_err(Error::io(PIPES))?;
        self.start(command, stdin, feeder).await
    }

    /// Like [`spawn`](Supervisor::spawn), but the program's stdin is what the caller writes to the
    /// returned pipe, until that is dropped. `command.stdin` is not used.
    ///
    /// Keep reading the child while writing, or each side may wait for the other.
    pub async fn converse(&self, command: Command) -> Result<(Child, pipe::Sender), Error> {
        let open = || -> io::Result<_> {
            let (reader, writer) = io::pipe()?;
            Ok((reader, pipe::Sender::from_owned_fd(writer.into())?))
        };
        let (reader, writer) = open().map_err(Error::io(PIPES))?;
        Ok((self.start(command, reader.into(), JoinSet::new()).await?, writer))
    }

    async fn start(
        &self,
        command: Command,
        stdin: OwnedFd,
        feeder: JoinSet<()>,
    ) -> Result<Child, Error> {
        let max_line_bytes = command.max_line_bytes;
        let sandbox = command.sandbox.clone();
        let mut launch = command.into_launch()?;
        let pipes = || -> io::Result<_> {
            let (stdout, stdout_end) = Output::open(Stream::Stdout, max_line_bytes)?;
            let (stderr, stderr_end) = Output::open(Stream::Stderr, max_line_bytes)?;
            Ok(([stdout, stderr], [stdin, stdout_end, stderr_end]))
        };
        let (outputs, stdio) = pipes().map_err(Error::io(PIPES))?;
        let mut lease = match &sandbox {
            Some(sandbox) => self.hand_over_in(sandbox, &mut launch, stdio).await?,
            None => self.hand_over(&mut launch, stdio).await?,
        };
        let program = launch.program;
        match lease.link().report().await {
            Some(Report::Started { mut pid }) => {
                if sandbox.is_some_and(|sandbox| sandbox.has_own_pids()) {
                    // Outside, that number means a stranger. The top of its tree stands for it.
                    pid = lease.link().pid().as_raw_pid();
                }
                Ok(Child::new(program, pid.cast_unsigned(), lease, outputs, feeder))
            }
            Some(Report::Refused { errno }) => {
                lease.release().await?;
                Err(Error::Spawn { program, cause: io::Error::from_raw_os_error(errno) })
            }
            _ => {
                lease.link().sweep().await?;
                Err(Error::KeeperLost { program })
            }
        }
    }

    /// Ends what earlier runtimes with this mark left running, waits until it is gone and returns
    /// how many processes that was. Call it before a resumed run touches its workspace.
    ///
    /// It finds marked processes, their descendants and the other members of their sessions. It
    /// spares this process, its ancestors and this supervisor's own children.
    pub async fn sweep(&self) -> Result<usize, Error> {
        Sweep::start(self.mark.clone(), Scope::EarlierOwners).wait().await
    }

    /// Returns once idle keepers, and the trees of dropped children, are gone.
    pub async fn shutdown(&self) {
        self.pool.shutdown().await;
    }

    /// An idle keeper may have been killed at any moment, so only its answer shows that it is alive.
    async fn hand_over(&self, launch: &mut Launch, stdio: [OwnedFd; 3]) -> Result<Lease, Error> {
        while let Some(link) = self.pool.take_idle() {
            let mut lease = self.pool.lend(link);
            if lease.link().offer(launch, &stdio).await {
                return Ok(lease);
            }
        }
        let link = Link::start(&self.mark).map_err(Error::io("start a keeper process"))?;
        let mut lease = self.pool.lend(link);
        let is_accepted = lease.link().offer(launch, &stdio).await;
        is_accepted.then_some(lease).ok_or(Error::KeeperDidNotStart)
    }

    async fn hand_over_in(
        &self,
        sandbox: &Sandbox,
        launch: &mut Launch,
        stdio: [OwnedFd; 3],
    ) -> Result<Lease, Error> {
        let link = Link::start_in(sandbox, &self.mark)
            .map_err(|cause| Error::Sandbox { complaint: cause.to_string() })?;
        let mut lease = self.pool.lend(link);
        if lease.link().offer(launch, &stdio).await {
            return Ok(lease);
        }
        Err(Error::Sandbox { complaint: lease.link().complaint().await })
    }
}

impl fmt::Debug for Supervisor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Supervisor").finish_non_exhaustive()
    }
}

/// A pipe that yields `input`. What does not fit in it now is written by a task in `feeder`.
fn feed(input: Vec<u8>, feeder: &mut JoinSet<()>) -> io::Result<OwnedFd> {
    let (reader, writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&writer, true)?;
    let written = rustix::io::write(&writer, &input)?;
    if written < input.len() {
        let mut writer = pipe::Sender::from_owned_fd_unchecked(writer.into())?;
        feeder.spawn(async move {
            // A program is free to leave its input unread.
            let _ = writer.write_all(&input[written..]).await;
        });
    }
    Ok(reader.into())
}
