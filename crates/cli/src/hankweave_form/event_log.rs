//! `--diet-journal` and `--restore-journal`.

use std::path::Path;

use lanework_hankweave::{Diet, Mirror};
use lanework_runtime::{Error, Ownership, Request, RunDir, Surroundings};

use crate::Exit;
use crate::show::{self, count};

pub async fn compress(around: &Surroundings, execution: &Path) -> Result<Exit, Error> {
    let (ownership, log) = own(around, execution).await?;
    if !log.is_plain() {
        show::out("The event log is compressed already.\n");
        return Ok(Exit::Done);
    }
    // After a crash the log may lack its last events.
    Mirror::open(ownership.dir())?.close()?;
    let (before, after) = log.compress()?;
    show::out(&format!(
        "Compressed the event log from {} to {} bytes.\n",
        count(before),
        count(after)
    ));
    Ok(Exit::Done)
}

/// For `dietOnFinalize`, once the run that `request` means has ended its session.
pub async fn compress_after(around: &Surroundings, request: &Request) -> Result<(), Error> {
    let runs = lanework_runtime::earlier_runs(around, request)?.into_iter();
    let mut runs = runs.filter(|(card, _)| card.rehearsed == request.flags.is_rehearsal());
    match runs.find(|(card, _)| super::is_run_of(card, around, request)) {
        Some((_, dir)) if Diet::of(&dir).is_plain() => {
            let _ownership = Ownership::take(&dir).await?;
            Diet::of(&dir).compress().map(drop)
        }
        _ => Ok(()),
    }
}

pub async fn restore(around: &Surroundings, execution: &Path) -> Result<Exit, Error> {
    let (ownership, log) = own(around, execution).await?;
    if log.is_plain() {
        show::out("The event log is plain text already.\n");
        return Ok(Exit::Done);
    }
    match log.restore() {
        Ok(bytes) => show::out(&format!("Restored the event log: {} bytes.\n", count(bytes))),
        Err(why) => {
            show::note(&why.to_string());
            Mirror::open(ownership.dir())?.close()?;
            show::out("Rebuilt the event log from the run's journal.\n");
        }
    }
    Ok(Exit::Done)
}

async fn own(around: &Surroundings, execution: &Path) -> Result<(Ownership, Diet), Error> {
    let dir = RunDir::at(around.cwd.join(execution));
    let log = Diet::of(&dir);
    let refuse = |why, fix| Err(Error::refused(format!("{} {why}", execution.display()), fix));
    if !log.is_plain() && !log.is_packed() {
        let fix = "name a hank's execution, which `lanework status` shows as Run files";
        return refuse("has no event log", fix);
    }
    if dir.card().is_none() {
        let fix = "use Hankweave for it: the two do not compress their logs alike";
        return refuse("holds a run that Lanework did not start", fix);
    }
    Ok((Ownership::take(&dir).await?, log))
}
