//! Lets git's slow commands, and the hooks that they start, run under the supervisor.

use std::io;
use std::sync::{Arc, LazyLock, Mutex, mpsc};
use std::time::Duration;

use lanework_lanes::{Invocation, Output, Programs};
use lanework_process::{Command, Event, LineEnd, Stop, Supervisor};
use lanework_types::Stream;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::actions::{Link, Tools, lock};

const STOP_GRACE: Duration = Duration::from_secs(2);
/// Of each stream. Only a hook that has gone wrong prints more.
const MAX_OUTPUT_BYTES: usize = 64 << 20;

/// Work on a lane holds memory for each of its files, and ends no sooner for sharing a core.
static TURNS: LazyLock<Arc<Semaphore>> = LazyLock::new(|| {
    Arc::new(Semaphore::new(2 * std::thread::available_parallelism().map_or(1, usize::from)))
});

pub(super) struct Supervised {
    supervisor: Supervisor,
    cancel: CancellationToken,
    runtime: Handle,
    turn: Mutex<Option<OwnedSemaphorePermit>>,
}

impl Supervised {
    pub(super) fn new(tools: &Tools, link: &Link) -> Supervised {
        Supervised::by(tools.supervisor.clone(), link.cancel.clone())
    }

    pub(super) fn by(supervisor: Supervisor, cancel: CancellationToken) -> Supervised {
        Supervised { supervisor, cancel, runtime: Handle::current(), turn: Mutex::default() }
    }

    /// A turn lasts until this is dropped or starts a program, which may wait for anything.
    pub(super) async fn wait_for_a_turn(&self) {
        let turn = TURNS.clone().acquire_owned().await.ok();
        *lock(&self.turn) = turn;
    }
}

impl Programs for Supervised {
    fn run(&self, call: Invocation) -> io::Result<Output> {
        lock(&self.turn).take();
        let Invocation { program, args, cwd, env, stdin } = call;
        let command = Command { args, stdin, ..Command::new(program, cwd, env) };
        let (supervisor, cancel) = (self.supervisor.clone(), self.cancel.clone());
        let (sender, answer) = mpsc::channel();
        self.runtime.spawn(async move {
            let _ = sender.send(supervise(supervisor, command, cancel).await);
        });
        match answer.recv() {
            Ok(Ok(Some(output))) => Ok(output),
            Ok(Err(error)) => Err(io::Error::other(error)),
            Ok(Ok(None)) | Err(_) => Err(io::Error::other("the run was stopped")),
        }
    }
}

/// `None` if it was cancelled.
async fn supervise(
    supervisor: Supervisor,
    command: Command,
    cancel: CancellationToken,
) -> Result<Option<Output>, lanework_process::Error> {
    let mut child = supervisor.spawn(command).await?;
    let mut output = Output { success: false, stdout: Vec::new(), stderr: Vec::new() };
    let mut stopped = false;
    output.success = loop {
        let event = tokio::select! {
            () = cancel.cancelled(), if !stopped => {
                stopped = true;
                child.stop(Stop::Terminate, STOP_GRACE);
                continue;
            }
            event = child.next() => event?,
        };
        match event {
            Event::Exited(exit) => break exit.is_success(),
            Event::Output { stream, bytes, end } => {
                let kept =
                    if stream == Stream::Stderr { &mut output.stderr } else { &mut output.stdout };
                if kept.len() < MAX_OUTPUT_BYTES {
                    kept.extend_from_slice(&bytes);
                    kept.extend(matches!(end, LineEnd::Newline).then_some(b'\n'));
                }
            }
        }
    };
    child.finish().await?;
    Ok((!stopped).then_some(output))
}
