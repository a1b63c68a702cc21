//! The flags for notices, and a session's way to its herald.

use std::io::IsTerminal;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use clap::Args;
use lanework_engine::{Halt, State};
use lanework_herald::{Herald, Recipients};
use lanework_runtime::{Error, Launch, Observer, Opened, Reader, Record, RunDir, Surroundings};
use tokio::signal::unix::{SignalKind, signal};

use crate::show;

/// How long a run that was interrupted waits to say so.
const AFTER_A_SIGNAL: Duration = Duration::from_millis(1_500);

#[derive(Args)]
pub struct NoticeArgs {
    /// Run this on a question, a parked task, a spent budget and the end, with the notice as JSON on its stdin [default: $LANEWORK_NOTIFY]
    #[arg(long, value_name = "CMD")]
    notify: Option<String>,
    /// POST the same notices here, in a form that Slack shows [default: $LANEWORK_WEBHOOK]
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
}

impl NoticeArgs {
    /// Not left to clap, which would print a bad URL with its secret.
    pub fn check(&self, around: &Surroundings) -> Result<(), Error> {
        self.given().check(around)
    }

    /// A herald for the run, whose briefing then says who is told.
    pub fn herald(&self, around: &Surroundings, opened: &mut Opened) -> Result<Heralding, Error> {
        let given = self.given();
        match opened {
            Opened::Ready(runner, briefing) => {
                let launch = runner.launch();
                given.remember(around, &launch.run)?;
                let recipients = given.in_force(around, &launch.run);
                briefing.notes.extend(recipients.describe().filter(|_| !launch.flags.is_replay()));
                Ok(Heralding::new(around, runner.dir(), launch, &recipients))
            }
            Opened::Finished { ownership, .. } => {
                let reader = Reader::folded(ownership.dir())?;
                let launch = reader.launch()?;
                let recipients = given.in_force(around, &launch.run);
                Ok(Heralding::new(around, ownership.dir(), launch, &recipients))
            }
        }
    }

    fn given(&self) -> Recipients {
        Recipients { command: self.notify.clone(), webhook: self.webhook.clone() }
    }
}

pub struct Heralding {
    herald: Herald,
    /// Warnings that a status line would have drawn over.
    held: mpsc::Receiver<String>,
    was_interrupted: bool,
}

impl Heralding {
    pub fn new(around: &Surroundings, dir: &RunDir, launch: &Launch, to: &Recipients) -> Heralding {
        let ((hold, held), is_drawn_over) = (mpsc::channel(), std::io::stdout().is_terminal());
        let warn = move |warning: String| match is_drawn_over {
            true => hold.send(warning).unwrap_or_default(),
            false => show::note(&warning),
        };
        let herald = Herald::new(around, dir, launch, to, Arc::new(warn));
        Heralding { herald, held, was_interrupted: false }
    }

    /// Waits for the last notices and spans, so the run's lock must have been let go.
    pub async fn finish(self, error: Option<&Error>) {
        let is_in_a_hurry = self.was_interrupted;
        let cut_short = async {
            tokio::select! {
                () = caught(SignalKind::interrupt()) => {}
                () = caught(SignalKind::terminate()) => {}
                () = tokio::time::sleep(AFTER_A_SIGNAL), if is_in_a_hurry => {}
            }
        };
        self.herald.finish(error, cut_short).await;
        self.held.try_iter().for_each(|warning| show::note(&warning));
    }
}

impl Observer for Heralding {
    fn observe(&mut self, record: &Record, state: &State) {
        self.herald.observe(record, state);
    }

    fn publish(&mut self, state: &State) -> Result<(), Error> {
        self.was_interrupted = matches!(state.halt(), Some(Halt::Signal(_)));
        self.herald.publish(state)
    }
}

async fn caught(kind: SignalKind) {
    match signal(kind) {
        Ok(mut signals) => signals.recv().await.unwrap_or_default(),
        Err(_) => std::future::pending().await,
    }
}
