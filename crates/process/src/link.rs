//! The runtime's end of one keeper.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use rustix::net::{
    SendAncillaryBuffer, SendAncillaryMessage, SendFlags, Shutdown, sendmsg, shutdown,
};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;
use tokio::process;

use crate::mark::{self, Mark};
use crate::sweep::{Scope, Sweep};
use crate::wire::{FRAME_BYTES, Frame, Launch, Report, Request};
use crate::{Error, Sandbox, keeper, os};

/// Dropping it hangs up, at which the keeper kills its tree and exits.
pub(crate) struct Link {
    socket: UnixStream,
    inbox: Vec<u8>,
    /// Reaped only in `retire`, so that until then `pid` cannot come to mean a stranger.
    process: process::Child,
    pid: Pid,
    mark: Mark,
    /// Whether a job may have processes alive.
    is_busy: bool,
    /// The job's process group, while its leader is known to run.
    group: Option<Pid>,
    sweep: Option<Sweep>,
    /// If so, `process` is bubblewrap, and the keeper is its child.
    is_confined: bool,
}

impl Link {
    pub(crate) fn start(mark: &Mark) -> io::Result<Link> {
        let mut command = process::Command::new(os::own_executable()?);
        command.arg0(OsStr::from_bytes(os::KEEPER_NAME.to_bytes()));
        command.stdout(Stdio::null()).stderr(Stdio::null());
        Link::connect(command, mark, false)
    }

    /// A keeper for one job.
    pub(crate) fn start_in(sandbox: &Sandbox, mark: &Mark) -> io::Result<Link> {
        let mut command = sandbox.wrapper();
        // The executable's path may be hidden, or replaced by now, so it goes in as an open file.
        command.arg("/proc/self/fd/1").stdout(File::open(os::own_executable()?)?);
        // The job can read its keeper's environment.
        command.env_clear().envs(env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"));
        command.stderr(Stdio::piped());
        Link::connect(command, mark, true)
    }

    fn connect(mut command: process::Command, mark: &Mark, is_confined: bool) -> io::Result<Link> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let socket = UnixStream::from_std(ours)?;
        command
            .arg(keeper::ARGUMENT)
            .env(mark::VARIABLE, mark.value(0))
            .current_dir("/")
            .stdin(OwnedFd::from(theirs));
        os::start_in_new_session(&mut command);
        let process = command.spawn()?;
        let pid = process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok(Link {
            socket,
            inbox: Vec::new(),
            process,
            pid: pid.ok_or(io::ErrorKind::NotFound)?,
            mark: mark.clone(),
            is_busy: false,
            group: None,
            sweep: None,
            is_confined,
        })
    }

    pub(crate) fn is_confined(&self) -> bool {
        self.is_confined
    }

    pub(crate) fn pid(&self) -> Pid {
        self.pid
    }

    /// What bubblewrap said, once its keeper has failed to take a job.
    pub(crate) async fn complaint(&mut self) -> String {
        let mut said = Vec::new();
        if let Some(mut stderr) = self.process.stderr.take() {
            let _ = tokio::time::timeout(keeper::PATIENCE, stderr.read_to_end(&mut said)).await;
        }
        match String::from_utf8_lossy(&said).trim().trim_start_matches("bwrap: ") {
            "" => "it ended without saying why".into(),
            said => said.replace('\n', " "),
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Hands over a job. `false` means that the keeper is dead and has started nothing.
    pub(crate) async fn offer(&mut self, launch: &mut Launch, stdio: &[OwnedFd; 3]) -> bool {
        launch.env.insert(mark::VARIABLE.into(), self.mark.value(self.pid.as_raw_pid()));
        let message = launch.encode();
        let send_with_files = || {
            let files = stdio.each_ref().map(AsFd::as_fd);
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
            let mut ancillary = SendAncillaryBuffer::new(&mut space);
            ancillary.push(SendAncillaryMessage::ScmRights(&files));
            let buffers = [IoSlice::new(&message)];
            Ok(sendmsg(&self.socket, &buffers, &mut ancillary, SendFlags::empty())?)
        };
        self.wake();
        let Ok(sent) = self.socket.async_io(Interest::WRITABLE, send_with_files).await else {
            return false;
        };
        self.is_busy = true;
        self.is_busy = self.socket.write_all(&message[sent..]).await.is_ok()
            && matches!(self.report().await, Some(Report::Accepted));
        self.is_busy
    }

    /// If this fails the keeper is dead, which `report` goes on to find.
    pub(crate) fn request(&self, request: Request) {
        let _ = rustix::io::write(&self.socket, &request.encode());
        self.wake();
    }

    /// The next report, or `None` if the keeper is lost. Cancel-safe.
    pub(crate) async fn report(&mut self) -> Option<Report> {
        while self.inbox.len() < FRAME_BYTES {
            self.socket.read_buf(&mut self.inbox).await.ok().filter(|&count| count > 0)?;
        }
        self.take_report()
    }

    /// Takes in the reports that have already been sent, without waiting for more.
    pub(crate) fn catch_up(&mut self) {
        let mut bytes = [0; 4 * FRAME_BYTES];
        if let Ok(count) = rustix::io::read(&self.socket, &mut bytes) {
            self.inbox.extend_from_slice(&bytes[..count]);
        }
        while self.take_report().is_some() {}
    }

    fn take_report(&mut self) -> Option<Report> {
        let frame: Frame = *self.inbox.first_chunk()?;
        self.inbox.drain(..FRAME_BYTES);
        let report = Report::decode(frame)?;
        match report {
            Report::Accepted => {}
            Report::Started { pid } => self.group = Pid::from_raw(pid),
            Report::Exited(_) => self.group = None,
            Report::Refused { .. } | Report::Empty => self.is_busy = false,
        }
        Some(report)
    }

    /// Has the keeper kill whatever is left. `false` means that it did not manage to.
    pub(crate) async fn empty(&mut self) -> bool {
        self.catch_up();
        if self.is_busy {
            self.request(Request::Kill);
            let emptied = async { while self.is_busy && self.report().await.is_some() {} };
            let _ = tokio::time::timeout(2 * keeper::PATIENCE, emptied).await;
        }
        !self.is_busy
    }

    /// Ends the keeper and its tree from outside. Cancel-safe.
    pub(crate) async fn sweep(&mut self) -> Result<(), Error> {
        if !self.is_busy {
            return Ok(());
        }
        if let Some(group) = self.group.take().filter(|_| !os::ADOPTS_ORPHANS) {
            let _ = kill_process_group(group, Signal::KILL);
        }
        let scope = Scope::Keeper(self.pid.as_raw_pid());
        let sweep = self.sweep.get_or_insert_with(|| Sweep::start(self.mark.clone(), scope));
        let outcome = sweep.wait().await;
        self.sweep = None;
        self.is_busy = outcome.is_err();
        outcome.map(drop)
    }

    /// Returns once the keeper and its tree are gone.
    pub(crate) async fn retire(mut self) -> Result<(), Error> {
        if !self.empty().await {
            self.sweep().await?;
        }
        if self.is_confined {
            // Bubblewrap exits after its keeper, which killing bubblewrap would leave an orphan.
            let _ = shutdown(&self.socket, Shutdown::Both);
            self.wake();
            let _ = tokio::time::timeout(keeper::PATIENCE, self.process.wait()).await;
        }
        self.process.kill().await.map_err(Error::io("end a keeper process"))
    }

    /// A job can stop its keeper, which would then answer nothing.
    fn wake(&self) {
        if self.process.id().is_some() {
            let _ = kill_process_group(self.pid, Signal::CONT);
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // Closing is not enough while another thread's fork holds a copy of the socket.
        let _ = shutdown(&self.socket, Shutdown::Both);
        self.wake();
    }
}
