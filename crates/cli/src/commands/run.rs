//! `run` and `resume`.

use std::io::IsTerminal;

use lanework_engine::{Ending, Halt};
use lanework_hankweave::Mirror;
use lanework_runtime::{
    Error, Observer, Opened, Placement, Preview, Request, Status, Surroundings,
};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use crate::Exit;
use crate::args::{DryRunArgs, ResumeArgs, SteerArgs};
use crate::background::{self, Awake};
use crate::show::progress::Progress;
use crate::show::screen::Screen;
use crate::show::{self, briefing, preview, summary};

/// Whether a new run with tasks waits for a word from the person at the terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GoAhead {
    Ask,
    Given,
}

pub async fn start(
    around: &Surroundings,
    request: Request,
    steer: &SteerArgs,
    dry: &DryRunArgs,
    go_ahead: GoAhead,
) -> Result<Exit, Error> {
    if dry.dry_run {
        let found = lanework_runtime::preview(around, &request).await?;
        if dry.json {
            show::json(&preview::as_json(&found))
        } else {
            show::out(&preview::whole(&found, true))
        }
        return Ok(Exit::Done);
    }
    let open = async |confirmed, previews| {
        let placement = Placement { confirmed, previews, ..request.placement.clone() };
        lanework_runtime::start(around, Request { placement, ..request.clone() }).await
    };
    let asks = can_ask(around, steer) && !steer.yes && go_ahead == GoAhead::Ask;
    if steer.detach {
        let found = lanework_runtime::preview(around, &request).await?;
        if !found.shifts.is_empty() && !goes_ahead(&found, asks) {
            return Ok(Exit::NeedsAPerson);
        }
        return background::detach(around).await;
    }
    let opened = match with_consent(around, steer, async |confirmed| open(confirmed, asks).await)
        .await
    {
        Err(Error::NeedsGoAhead(found)) if goes_ahead(&found, true) => {
            let mut opened =
                with_consent(around, steer, async |confirmed| open(confirmed, false).await).await?;
            if let Opened::Ready(_, briefing) = &mut opened {
                briefing.shifts.clear();
            }
            opened
        }
        Err(Error::NeedsGoAhead(_)) => return Ok(Exit::NeedsAPerson),
        opened => opened?,
    };
    drive(around, opened, steer).await
}

/// Shows what the run would do, and if it `asks`, whether the user agrees.
fn goes_ahead(found: &Preview, asks: bool) -> bool {
    show::out(&(preview::whole(found, false) + "\n"));
    let has_work =
        found.shifts.iter().any(|shift| shift.tasks.as_ref().is_none_or(|it| !it.is_empty()));
    let goes_ahead = !asks || !has_work || agrees("Go ahead?");
    show::out(if goes_ahead { "" } else { "Nothing was started.\n" });
    goes_ahead
}

pub async fn resume(around: &Surroundings, args: ResumeArgs) -> Result<Exit, Error> {
    let (card, dir) = around.home()?.find(args.which.run.as_deref(), &around.cwd)?;
    if args.steer.detach {
        return background::detach(around).await;
    }
    let open = async |confirmed| {
        lanework_runtime::resume(
            around,
            &card,
            dir.clone(),
            args.steer.flags(&around.cwd),
            confirmed,
        )
        .await
    };
    drive(around, with_consent(around, &args.steer, open).await?, &args.steer).await
}

async fn with_consent(
    around: &Surroundings,
    steer: &SteerArgs,
    open: impl AsyncFn(bool) -> Result<Opened, Error>,
) -> Result<Opened, Error> {
    match open(steer.yes).await {
        Err(Error::NeedsConsent { concern })
            if can_ask(around, steer)
                && agrees(&format!("{}. Go ahead?", show::sentence(&concern))) =>
        {
            open(true).await
        }
        opened => opened,
    }
}

async fn drive(around: &Surroundings, opened: Opened, steer: &SteerArgs) -> Result<Exit, Error> {
    let (mut runner, briefing) = match opened {
        Opened::Ready(runner, briefing) => (runner, briefing),
        Opened::Finished { ownership, is_hank, notes } => {
            if is_hank {
                // A kill may have come between the journal's last record and these files.
                Mirror::open(ownership.dir())?.close()?;
            }
            show::out(&summary::already_finished(&Status::read(ownership.dir())?));
            notes.iter().for_each(|note| show::note(note));
            return Ok(Exit::Done);
        }
    };
    let halts = halts()?;
    show::diagnostics(&briefing.warnings);
    let (dir, launch) = (runner.dir().clone(), runner.launch().clone());
    if let Some(receipt) = &steer.detached {
        background::report_detached(receipt, &launch.run)?;
    }
    let is_long =
        steer.detached.is_some() || runner.workflow().all_steps().any(|it| it.tasks().is_some());
    let _awake = is_long.then(Awake::keep);
    let mut mirror = runner.workflow().native.is_none().then(|| Mirror::open(&dir)).transpose()?;
    runner.show_sentinels(lanework_hankweave::for_sentinels);
    let asks = can_ask(around, steer) && !launch.flags.unattended;
    if asks {
        runner.wait_for_answers();
    }
    let screen = Screen::new(steer.headless, asks.then(|| dir.clone()));
    let mut progress = Progress::new(briefing::Opening::new(briefing, &launch), screen);
    let mut observers: Vec<&mut dyn Observer> = vec![&mut progress];
    observers.extend(mirror.as_mut().map(|mirror| mirror as &mut dyn Observer));
    let (result, ownership) = runner.run(&mut observers, halts).await;
    let closed = mirror.map_or(Ok(()), Mirror::close);
    drop(ownership);
    progress.finish();
    let state = result?;
    show::out(&summary::ending(&Status::of(&dir, &launch, &state, false), state.ending()));
    closed?;
    Ok(match state.ending() {
        Some(Ending::Done) => Exit::Done,
        Some(Ending::Halted(Halt::Signal(signal))) => Exit::Signal(*signal),
        Some(
            Ending::Halted(_) | Ending::OutOfBudget(_) | Ending::Waiting | Ending::NeedsPerson(_),
        ) => Exit::NeedsAPerson,
        Some(Ending::Failed { .. }) | None => Exit::Failed,
    })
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

fn can_ask(around: &Surroundings, steer: &SteerArgs) -> bool {
    // A background job that touched the keyboard would be suspended.
    let has_the_keyboard =
        rustix::termios::tcgetpgrp(std::io::stdin()) == Ok(rustix::process::getpgrp());
    let at_a_terminal = has_the_keyboard && std::io::stdout().is_terminal();
    at_a_terminal && !steer.headless && !steer.unattended && around.var("CI").is_none()
}

fn agrees(question: &str) -> bool {
    show::out(&format!("{question} [y/N] "));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok()
        && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
