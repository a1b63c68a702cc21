//! `--cleanup`.

use lanework_runtime::{Card, Error, Ownership, Reader, Request, RunDir, Status, Surroundings};

use crate::Exit;
use crate::args::SteerArgs;
use crate::commands::run::{agrees, can_ask};
use crate::commands::source;
use crate::show::{self, summary};

/// Unless the hank `is_named`, any hank's execution on the same data matches. A command that
/// rehearses never means a run that was paid for.
pub async fn remove_latest(
    around: &Surroundings,
    mut request: Request,
    is_named: bool,
    steer: &SteerArgs,
) -> Result<Exit, Error> {
    let chosen = request.placement.execution.clone();
    let remote = source::remote(around, &request)?;
    if is_named && remote.is_none() {
        source::to_inspect(around, &mut request)?;
    }
    let runs_it = |card: &Card| match &remote {
        Some(remote) => remote.commit_of(&card.workflow).is_some(),
        None => super::is_run_of(card, around, &request),
    };
    let mut runs = lanework_runtime::earlier_runs(around, &request)?.into_iter();
    let fits = |card: &Card| {
        (!is_named || runs_it(card)) && (card.rehearsed || !request.flags.is_rehearsal())
    };
    let Some((card, dir)) = runs.find(|(card, dir)| fits(card) && is_hank(dir)) else {
        if let Some(folder) = chosen {
            let run = if request.flags.is_rehearsal() { "rehearsed" } else { "ran" };
            let hank = if is_named { "no execution of this hank" } else { "no hank" };
            let problem = format!("{} holds {hank} that Lanework {run}", folder.display());
            return Err(Error::refused(problem, "check the command; nothing was deleted"));
        }
        show::out("There is no such execution from this directory, so nothing was deleted.\n");
        if request.data.is_none() {
            show::note("name the data that it was given, or its folder with --execution");
        }
        return Ok(Exit::Done);
    };

    let ownership = Ownership::take(&dir).await?;
    let state = Status::read(&dir).map_or("damaged".into(), |it| summary::run_state(it.state));
    show::out(&format!(
        "Run {} ({state})\n  hank:   {}\n  data:   {}\n  folder: {}\n",
        show::safe(&card.id),
        show::path(&card.workflow),
        show::path(&card.data),
        show::path(dir.root())
    ));
    const LOSS: &str = "its workspace, archives, checkpoints and journal";
    if !steer.yes && !can_ask(around, steer) {
        return Err(Error::NeedsConsent { concern: format!("this would delete {LOSS}") });
    }
    if !steer.yes && !agrees(&format!("Delete {LOSS}?")) {
        show::out("Nothing was deleted.\n");
        return Ok(Exit::NeedsAPerson);
    }
    ownership.remove(&card, &around.home()?).await?;
    show::out("Deleted. The data is as it was.\n");
    if dir.root().exists() {
        show::note("the folder holds other things too, which were kept");
    }
    Ok(Exit::Done)
}

fn is_hank(dir: &RunDir) -> bool {
    match Reader::folded(dir) {
        Ok(reader) => reader.state().workflow().native.is_none(),
        Err(_) => dir.hankweave().join("execution-meta.json").exists(),
    }
}
