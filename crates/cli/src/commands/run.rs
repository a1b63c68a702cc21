//! `run` and `resume`.

use std::io::IsTerminal;

use lanework_runtime::{Error, OnStale, Opened, Placement, Preview, Request, Surroundings};

use super::drive::drive;
use super::serve;
use crate::args::{DryRunArgs, ResumeArgs, SteerArgs};
use crate::show::{self, history, preview};
use crate::{Exit, background};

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
    steer.notices.check(around)?;
    if dry.dry_run {
        let found = lanework_runtime::preview(around, &request).await?;
        if dry.json {
            show::json(&preview::as_json(&found))
        } else {
            show::out(&preview::whole(&found, true))
        }
        return Ok(Exit::Done);
    }
    let open = async |previews| {
        let start = async |placement: &Placement| {
            let request = Request { placement: placement.clone(), ..request.clone() };
            lanework_runtime::start(around, request).await
        };
        with_answers(around, steer, Placement { previews, ..request.placement.clone() }, start)
            .await
    };
    let asks = can_ask(around, steer) && !steer.yes && go_ahead == GoAhead::Ask;
    if steer.detach {
        let found = lanework_runtime::preview(around, &request).await?;
        if !found.shifts.is_empty() && !goes_ahead(&found, asks) {
            return Ok(Exit::NeedsAPerson);
        }
        return background::detach(around).await;
    }
    let listener = serve::listen(steer).await?;
    let opened = match open(asks).await {
        Err(Error::NeedsGoAhead(found)) if goes_ahead(&found, true) => {
            let mut opened = open(false).await?;
            if let Opened::Ready(_, briefing) = &mut opened {
                briefing.shifts.clear();
            }
            opened
        }
        Err(Error::NeedsGoAhead(_)) => return Ok(Exit::NeedsAPerson),
        opened => opened?,
    };
    match listener {
        Some(listener) => serve::serve(around, opened, steer, listener).await,
        None => drive(around, opened, steer).await,
    }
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
    args.steer.notices.check(around)?;
    let (card, dir) = around.home()?.find(args.which.run.as_deref(), &around.cwd)?;
    super::source::to_resume(around, &card.workflow)?;
    if args.steer.detach {
        return background::detach(around).await;
    }
    let open = async |placement: &Placement| {
        let flags = args.steer.flags(&around.cwd);
        lanework_runtime::resume_with(around, &card, dir.clone(), flags, placement).await
    };
    if args.dry_run {
        return match open(&Placement { stale: OnStale::Preview, ..Placement::default() }).await {
            Err(Error::NeedsChoice(stale)) => {
                show::out(&history::stale(&stale));
                Ok(Exit::Done)
            }
            opened => opened.map(|_| Exit::Done),
        };
    }
    let opened = with_answers(around, &args.steer, Placement::default(), open).await?;
    drive(around, opened, &args.steer).await
}

/// Opens a run, asking whoever is at the terminal whatever that depends on.
async fn with_answers(
    around: &Surroundings,
    steer: &SteerArgs,
    placement: Placement,
    open: impl AsyncFn(&Placement) -> Result<Opened, Error>,
) -> Result<Opened, Error> {
    let asks = can_ask(around, steer);
    let unsaid = if asks && !steer.yes { OnStale::Ask } else { OnStale::Mention };
    let stale = steer.on_stale().unwrap_or(unsaid);
    let mut placement = Placement { confirmed: steer.yes, stale, ..placement };
    loop {
        match open(&placement).await {
            Err(Error::NeedsConsent { concern })
                if asks
                    && !placement.confirmed
                    && agrees(&format!("{}. Go ahead?", show::sentence(&concern))) =>
            {
                placement.confirmed = true
            }
            Err(Error::NeedsChoice(stale)) => {
                show::out(&history::stale(&stale));
                let reruns =
                    stale.obstacle.is_none() && agrees("Run them again, rather than keep them?");
                placement.stale = if reruns { OnStale::Rerun } else { OnStale::Keep };
            }
            opened => return opened,
        }
    }
}

pub fn can_ask(around: &Surroundings, steer: &SteerArgs) -> bool {
    // A background job that touched the keyboard would be suspended.
    let has_the_keyboard =
        rustix::termios::tcgetpgrp(std::io::stdin()) == Ok(rustix::process::getpgrp());
    let at_a_terminal = has_the_keyboard && std::io::stdout().is_terminal();
    at_a_terminal && !steer.headless && !steer.unattended && around.var("CI").is_none()
}

pub fn agrees(question: &str) -> bool {
    show::out(&format!("{question} [y/N] "));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok()
        && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
