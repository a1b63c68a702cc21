//! The loop that every process-based agent runs in: idle clock, cancellation and stopping.

use std::future::pending;
use std::time::Duration;

use lanework_process::{Child, Command, Error, Event, LineEnd, Stop, Supervisor};
use lanework_types::{Exit, Failure, FailureKind, Stream};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::redact::Redactor;
use crate::{Call, Ending, Report};

/// How long an agent that has answered may take to exit by itself.
const EXIT_PATIENCE: Duration = Duration::from_secs(3);
/// An agent's last act is often to report the spend that gets it cancelled. This is time enough to
/// exit with its answer, and too little for another model call.
const LAST_BREATH: Duration = Duration::from_millis(20);
/// How long a signalled agent has before its tree is killed.
const GRACE: Duration = Duration::from_secs(2);

/// What one kind of agent's output means.
pub trait Protocol: Send {
    const STOP: Stop;

    fn started(&mut self, _pid: u32) {}

    /// Takes a line, or a piece of one, with secrets already removed.
    fn output(&mut self, stream: Stream, bytes: &[u8], end: LineEnd) -> Result<(), Failure>;

    /// Waits for, and takes in, a sign of life other than output. Must be cancel-safe.
    fn other_sign(&mut self) -> impl Future<Output = ()> + Send {
        pending()
    }

    /// The agent's whole tree is gone.
    fn ended(&mut self) {}

    fn take_reports(&mut self) -> Vec<Report>;

    fn phase(&self) -> Phase {
        Phase::Working
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Phase {
    Working,
    InTool,
    /// It has said all that matters, and should now exit.
    Answered,
    /// It is going on, but cannot succeed.
    Hopeless(Failure),
}

/// Why the loop did not leave the agent to exit by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cut {
    Cancelled,
    /// It answered, and did not exit.
    Lingered,
    Failed(Failure),
}

pub struct Outcome {
    pub cut: Option<Cut>,
    pub exit: Option<Exit>,
}

pub struct Driver<'a> {
    pub supervisor: &'a Supervisor,
    pub call: &'a Call,
    pub redactor: &'a Redactor,
    pub reports: &'a mpsc::Sender<Report>,
    pub cancel: &'a CancellationToken,
}

impl Driver<'_> {
    /// Runs `command` until its whole tree is gone. `Err` means that it never started.
    pub async fn run(
        &self,
        command: Command,
        protocol: &mut impl Protocol,
    ) -> Result<Outcome, Ending> {
        if self.cancel.is_cancelled() {
            return Err(Ending::Cancelled);
        }
        let command = Command { sandbox: self.call.sandbox.clone(), ..command };
        let mut child = self.supervisor.spawn(command).await.map_err(process_failure)?;
        protocol.started(child.pid());
        let mut outcome = self.follow(&mut child, protocol).await;
        if let Err(error) = child.finish().await {
            outcome.cut = Some(Cut::Failed(process_failure(error)));
        }
        protocol.ended();
        send(self.reports, protocol.take_reports()).await;
        Ok(outcome)
    }

    async fn follow<P: Protocol>(&self, child: &mut Child, protocol: &mut P) -> Outcome {
        let mut cut = None;
        let (mut exit_by, mut cancel_at) = (None, None);
        let (mut held_stdout, mut held_stderr) = (Vec::new(), Vec::new());
        loop {
            send(self.reports, protocol.take_reports()).await;
            let now = Instant::now();
            let phase = protocol.phase();
            let deadline = match phase {
                Phase::Answered => Some(*exit_by.get_or_insert(now + EXIT_PATIENCE)),
                Phase::InTool if self.call.idle_pauses_in_tools => None,
                _ => now.checked_add(self.call.idle_timeout),
            };
            let is_live = cut.is_none();
            let reason = match phase {
                Phase::Hopeless(failure) if is_live => Cut::Failed(failure),
                Phase::Answered if is_live && Some(now) >= deadline => Cut::Lingered,
                // In this order, a flood of output hides neither a cancel nor spend, and output that
                // is waiting to be read is never taken for silence.
                _ => tokio::select! {
                    biased;
                    () = self.cancel.cancelled(), if is_live && cancel_at.is_none() => {
                        cancel_at = Some(Instant::now() + LAST_BREATH);
                        continue;
                    }
                    () = sleep_until(cancel_at.unwrap_or(now)), if is_live && cancel_at.is_some() => Cut::Cancelled,
                    () = protocol.other_sign() => continue,
                    event = child.next() => match event {
                        Ok(Event::Output { stream, bytes, end }) => {
                            let held = match stream {
                                Stream::Stdout => &mut held_stdout,
                                Stream::Stderr => &mut held_stderr,
                            };
                            let bytes = self.redactor.piece(held, &bytes, end == LineEnd::More);
                            match protocol.output(stream, &bytes, end) {
                                Err(failure) if is_live => Cut::Failed(failure),
                                _ => continue,
                            }
                        }
                        Ok(Event::Exited(exit)) => return Outcome { cut, exit: Some(exit) },
                        Err(error) => {
                            let cut = cut.or(Some(Cut::Failed(process_failure(error))));
                            return Outcome { cut, exit: None };
                        }
                    },
                    () = sleep_until(deadline.unwrap_or(now)), if is_live && deadline.is_some() => {
                        match exit_by {
                            Some(_) => Cut::Lingered,
                            None => Cut::Failed(silence(self.call.idle_timeout)),
                        }
                    }
                },
            };
            cut = Some(reason);
            child.stop(P::STOP, GRACE);
        }
    }
}

/// A receiver that has gone away wants no more reports; the reply still holds the total.
pub async fn send(reports: &mpsc::Sender<Report>, batch: impl IntoIterator<Item = Report>) {
    for report in batch {
        let _ = reports.send(report).await;
    }
}

pub fn silence(idle_timeout: Duration) -> Failure {
    let seconds = idle_timeout.as_secs_f64();
    let message = format!("the agent was silent for {seconds} s and was stopped (idle timeout)");
    Failure::retriable(FailureKind::Timeout, message)
}

pub fn process_failure(error: Error) -> Failure {
    let retriable = matches!(error, Error::KeeperLost { .. });
    Failure { retriable, ..Failure::fatal(FailureKind::Runtime, error.to_string()) }
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Ending {
        Ending::Failed(failure)
    }
}
