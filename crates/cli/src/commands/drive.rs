//! Sees an opened run through one session.

use lanework_engine::{Ending, Halt, State};
use lanework_hankweave::Mirror;
use lanework_runtime::{
    Briefing, Error, Launch, Observer, Opened, RunDir, Runner, Status, Surroundings,
};
use lanework_views::OverviewKeeper;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use super::run::can_ask;
use crate::Exit;
use crate::args::SteerArgs;
use crate::background::{self, Awake};
use crate::show::progress::Progress;
use crate::show::screen::Screen;
use crate::show::{self, briefing, summary};

pub async fn drive(
    around: &Surroundings,
    mut opened: Opened,
    steer: &SteerArgs,
) -> Result<Exit, Error> {
    let mut herald = steer.notices.herald(around, &mut opened)?;
    let result = sit(around, opened, steer, &mut herald).await;
    herald.finish(result.as_ref().err()).await;
    result
}

async fn sit(
    around: &Surroundings,
    opened: Opened,
    steer: &SteerArgs,
    herald: &mut dyn Observer,
) -> Result<Exit, Error> {
    let (mut runner, briefing) = match opened {
        Opened::Ready(runner, briefing) => (runner, briefing),
        Opened::Finished { ownership, is_hank, notes } => {
            if is_hank {
                // A kill may have come between the journal's last record and these files.
                Mirror::open(ownership.dir())?.close()?;
            }
            report_finished(ownership.dir(), &notes)?;
            return Ok(Exit::Done);
        }
    };
    let halts = halts()?;
    show::diagnostics(&briefing.warnings);
    if steer.serve.is_none() {
        crate::hankweave_form::note_unused(&briefing.settings);
    }
    let (dir, launch) = (runner.dir().clone(), runner.launch().clone());
    let has_tasks = runner.workflow().all_steps().any(|it| it.tasks().is_some());
    let _awake = settle_in(steer, &launch, has_tasks)?;
    let mut mirror = runner.workflow().native.is_none().then(|| Mirror::open(&dir)).transpose()?;
    let mut overview = OverviewKeeper::open(&dir, &launch);
    let mut progress = attend(around, steer, &mut runner, briefing);
    let mut observers: Vec<&mut dyn Observer> = vec![&mut progress, &mut overview, herald];
    observers.extend(mirror.as_mut().map(|mirror| mirror as &mut dyn Observer));
    let (result, ownership) = runner.run(&mut observers, halts).await;
    let closed = mirror.map_or(Ok(()), Mirror::close);
    drop(ownership);
    progress.finish();
    let exit = report_ending(&dir, &launch, &result?);
    closed.map(|()| exit)
}

pub(super) fn report_finished(dir: &RunDir, notes: &[String]) -> Result<(), Error> {
    show::out(&summary::already_finished(&Status::read(dir)?));
    notes.iter().for_each(|note| show::note(note));
    Ok(())
}

/// Leaves the terminal if that was asked for, and keeps the machine awake for a long run.
pub(super) fn settle_in(
    steer: &SteerArgs,
    launch: &Launch,
    is_long: bool,
) -> Result<Option<Awake>, Error> {
    if let Some(receipt) = &steer.detached {
        background::report_detached(receipt, &launch.run)?;
    }
    Ok((is_long || steer.detached.is_some()).then(Awake::keep).flatten())
}

/// Connects a session to its sentinels and to the person at the terminal.
pub(super) fn attend(
    around: &Surroundings,
    steer: &SteerArgs,
    runner: &mut Runner,
    mut briefing: Briefing,
) -> Progress {
    briefing.notes.extend(super::unused::by_the_workflow(runner));
    runner.show_sentinels(lanework_hankweave::for_sentinels);
    let asks = can_ask(around, steer) && !runner.launch().flags.unattended;
    if asks {
        runner.wait_for_answers();
    }
    let screen = Screen::new(steer.headless, asks.then(|| runner.dir().clone()));
    Progress::new(briefing::Opening::new(briefing, runner.launch()), screen)
}

pub(super) fn report_ending(dir: &RunDir, launch: &Launch, state: &State) -> Exit {
    show::out(&show::ending::account(&Status::of(dir, launch, state, false), state.ending()));
    exit_after(state.ending())
}

pub(super) fn exit_after(ending: Option<&Ending>) -> Exit {
    match ending {
        Some(Ending::Done) => Exit::Done,
        Some(Ending::Halted(Halt::Signal(signal))) => Exit::Signal(*signal),
        Some(
            Ending::Halted(_) | Ending::OutOfBudget(_) | Ending::Waiting | Ending::NeedsPerson(_),
        ) => Exit::NeedsAPerson,
        Some(Ending::Failed { .. }) | None => Exit::Failed,
    }
}

/// SIGHUP is left alone, so that `nohup` works. Without `nohup` it is a crash like any other.
pub(super) fn halts() -> Result<mpsc::UnboundedReceiver<Halt>, Error> {
    let catch = |kind| {
        signal(kind)
            .map_err(|cause| Error::refused(format!("cannot catch signals: {cause}"), "try again"))
    };
    let (sender, halts) = mpsc::unbounded_channel();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let mut signals = catch(kind)?;
        let sender = sender.clone();
        tokio::spawn(async move {
            while signals.recv().await.is_some()
                && sender.send(Halt::Signal(kind.as_raw_value())).is_ok()
            {}
        });
    }
    // Agents have sessions of their own, so suspending this process would leave them spending unwatched.
    let mut suspends = catch(SignalKind::from_raw(rustix::process::Signal::TSTP.as_raw()))?;
    tokio::spawn(async move {
        while suspends.recv().await.is_some() {
            show::note("a run cannot be suspended; Ctrl-C stops it, and it can be resumed");
        }
    });
    Ok(halts)
}
