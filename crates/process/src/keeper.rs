//! The keeper process: one thread that sleeps in `poll` until the runtime or a child needs it.

use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process;
use std::time::{Duration, Instant};

use lanework_types::Exit;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, test_kill_process_group,
    wait,
};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::wire::{FRAME_BYTES, Launch, Report, Request};
use crate::{Stop, os, table};

pub(crate) const ARGUMENT: &str = "--run-as-keeper";

/// How long a keeper tries to kill a tree before it exits and leaves the runtime to say what is left.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

/// Only a child's death wakes the keeper, and a process that a scan missed may be no child yet.
const RESCAN: Duration = Duration::from_millis(20);

/// Some systems refuse a longer timeout.
const LONGEST_POLL: Duration = Duration::from_secs(86_400);

/// Call this first in `main`. In a keeper it never returns; otherwise it returns at once.
pub fn run_as_keeper_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT) {
        let outcome = Keeper::new().and_then(Keeper::run);
        process::exit(outcome.is_err().into());
    }
}

struct Keeper {
    runtime: UnixStream,
    /// Readable once a child has changed state.
    child_signals: UnixStream,
    /// Readable once somebody has asked this process to end.
    quit_signals: UnixStream,
    job: Option<Job>,
}

struct Job {
    /// The program's pid, and so its process group.
    leader: Pid,
    /// Once the leader is reaped, its pid may come to mean a stranger.
    is_reaped: bool,
    kill_at: Option<Instant>,
}

impl Keeper {
    fn new() -> io::Result<Keeper> {
        os::close_inherited_files();
        os::reset_signals();
        os::become_keeper()?;
        Ok(Keeper {
            runtime: io::stdin().as_fd().try_clone_to_owned()?.into(),
            child_signals: signal_socket(&[SIGCHLD])?,
            quit_signals: signal_socket(&[SIGHUP, SIGINT, SIGQUIT, SIGTERM])?,
            job: None,
        })
    }

    /// Succeeds if it leaves nothing behind, whatever made it stop serving.
    fn run(mut self) -> io::Result<()> {
        match self.serve() {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(error),
            _ => self.kill_tree().map(drop),
        }
    }

    fn serve(&mut self) -> io::Result<()> {
        loop {
            let kill_at = self.job.as_ref().and_then(|job| job.kill_at);
            let timeout = kill_at.map(|at| at.saturating_duration_since(Instant::now()));
            let [has_request, has_child_news, must_quit] =
                readable([&self.runtime, &self.child_signals, &self.quit_signals], timeout)?;
            if must_quit {
                return Ok(());
            }
            if has_child_news {
                let reports = self.reap()?;
                self.send(&reports)?;
            }
            if has_request {
                self.answer()?;
            } else if kill_at.is_some_and(|at| at <= Instant::now()) {
                let reports = self.kill_tree()?;
                self.send(&reports)?;
            }
        }
    }

    fn answer(&mut self) -> io::Result<()> {
        match self.receive()? {
            (Request::Run { body_bytes }, files) => {
                let mut body = vec![0; body_bytes];
                self.runtime.read_exact(&mut body)?;
                let launch = Launch::decode(&body).ok_or(io::ErrorKind::InvalidData)?;
                let stdio = files.try_into().map_err(|_| io::ErrorKind::InvalidData)?;
                self.send(&[Report::Accepted])?;
                let report = match spawn(launch, stdio) {
                    Ok(leader) => {
                        self.job = Some(Job { leader, is_reaped: false, kill_at: None });
                        Report::Started { pid: leader.as_raw_pid() }
                    }
                    Err(error) => {
                        Report::Refused { errno: error.raw_os_error().unwrap_or(libc::EINVAL) }
                    }
                };
                self.send(&[report])
            }
            (Request::Stop { how, grace }, _) => {
                if let Some(job) = &mut self.job {
                    job.stop(how, grace);
                }
                Ok(())
            }
            (Request::Kill, _) => {
                let reports = self.kill_tree()?;
                self.send(&reports)
            }
        }
    }

    /// Fails when the runtime has gone.
    fn receive(&mut self) -> io::Result<(Request, Vec<OwnedFd>)> {
        let mut frame = [0; FRAME_BYTES];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut ancillary = RecvAncillaryBuffer::new(&mut space);
        let received = retry_on_intr(|| {
            let buffers = &mut [IoSliceMut::new(&mut frame)];
            recvmsg(&self.runtime, buffers, &mut ancillary, RecvFlags::empty())
        })?;
        self.runtime.read_exact(&mut frame[received.bytes..])?;
        let mut files = Vec::new();
        for message in ancillary.drain() {
            if let RecvAncillaryMessage::ScmRights(rights) = message {
                files.extend(rights);
            }
        }
        for file in &files {
            fcntl_setfd(file, FdFlags::CLOEXEC)?;
        }
        Ok((Request::decode(frame).ok_or(io::ErrorKind::InvalidData)?, files))
    }

    fn send(&mut self, reports: &[Report]) -> io::Result<()> {
        let bytes: Vec<u8> = reports.iter().flat_map(|report| report.encode()).collect();
        self.runtime.write_all(&bytes)
    }

    /// Collects the children that have exited, and returns what the runtime should hear of it.
    fn reap(&mut self) -> io::Result<Vec<Report>> {
        // Emptied first, so that a death from here on wakes us again.
        while matches!(self.child_signals.read(&mut [0; 64]), Ok(64)) {}
        let mut reports = Vec::new();
        let Some(job) = &mut self.job else { return Ok(reports) };
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == job.leader && !job.is_reaped => {
                    job.is_reaped = true;
                    let code = status.exit_status().map(Exit::Code);
                    let exit = code.or(status.terminating_signal().map(Exit::Signal));
                    reports.extend(exit.map(Report::Exited));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return Ok(reports),
                Err(Errno::CHILD) => break,
                Err(error) => return Err(error.into()),
            }
        }
        if os::ADOPTS_ORPHANS || test_kill_process_group(job.leader).is_err() {
            self.job = None;
            reports.push(Report::Empty);
        }
        Ok(reports)
    }

    /// Kills until the kernel says that no child is left, which no fork or `setsid` can fool.
    fn kill_tree(&mut self) -> io::Result<Vec<Report>> {
        let own = getpid().as_raw_pid();
        let deadline = Instant::now() + PATIENCE;
        let mut reports = Vec::new();
        while let Some(job) = &self.job {
            if Instant::now() >= deadline {
                return Err(io::ErrorKind::TimedOut.into());
            }
            if !job.is_reaped || !os::ADOPTS_ORPHANS {
                let _ = kill_process_group(job.leader, Signal::KILL);
            }
            // A scan can fail for want of memory or files, which the kills so far may free.
            let table = table::scan().unwrap_or_default();
            let tree = table::trees(&table, |process| process.parent == own);
            // In a sandbox, the group is bubblewrap's.
            let own_group = table.iter().find(|it| it.pid == own).map_or(own, |it| it.group);
            table::signal_all(&tree, Signal::KILL, |group| group != own_group);
            readable([&self.child_signals], Some(RESCAN))?;
            reports.extend(self.reap()?);
        }
        Ok(reports)
    }
}

impl Job {
    fn stop(&mut self, how: Stop, grace: Duration) {
        if !self.is_reaped {
            // If these fail, the kill after the grace period settles it.
            let _ = match how {
                Stop::Interrupt => kill_process(self.leader, Signal::INT),
                Stop::Terminate => kill_process_group(self.leader, Signal::TERM),
            };
            // A stopped process acts on a signal only once it continues.
            let _ = kill_process_group(self.leader, Signal::CONT);
        }
        self.kill_at = self.kill_at.into_iter().chain(Instant::now().checked_add(grace)).min();
    }
}

fn spawn(launch: Launch, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<Pid> {
    // With a full path and no `pre_exec`, this is one `posix_spawn` rather than a fork.
    process::Command::new(launch.file)
        .arg0(launch.program)
        .args(launch.args)
        .current_dir(launch.cwd)
        .env_clear()
        .envs(launch.env)
        .stdin(stdin)
        .stdout(stdout)
        .stderr(stderr)
        .process_group(0)
        .spawn()
        .map(|child| Pid::from_child(&child))
}

fn signal_socket(signals: &[libc::c_int]) -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;
    for &signal in signals {
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    Ok(reader)
}

/// Which sockets can be read without blocking; none, after the timeout or a signal.
fn readable<const N: usize>(
    sockets: [&UnixStream; N],
    timeout: Option<Duration>,
) -> io::Result<[bool; N]> {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout.min(LONGEST_POLL)).ok());
    let mut polled = sockets.map(|socket| PollFd::new(socket, PollFlags::IN));
    match poll(&mut polled, timeout.as_ref()) {
        Ok(_) => Ok(polled.map(|socket| !socket.revents().is_empty())),
        Err(Errno::INTR) => Ok([false; N]),
        Err(error) => Err(error.into()),
    }
}
