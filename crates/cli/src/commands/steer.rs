//! `answer`, `pause`, `drain` and `stop`.

use std::time::{Duration, Instant};

use lanework_engine::Halt;
use lanework_runtime::{Card, Error, RunState, Status, Surroundings};

use crate::Exit;
use crate::args::{AnswerArgs, RunArg};
use crate::show::{self, summary};

/// Well past the time that agents get to wind down.
const STOP_PATIENCE: Duration = Duration::from_secs(30);

pub fn answer(around: &Surroundings, args: &AnswerArgs) -> Result<Exit, Error> {
    let (card, dir) = around.home()?.find(args.which.run.as_deref(), &around.cwd)?;
    lanework_runtime::answer(&dir, &args.question, &args.text)
        .inspect_err(|_| note_one_that_waits(around, &args.which, &card))?;
    let status = Status::read(&dir)?;
    let next = match (status.state, status.questions.len()) {
        (RunState::Running | RunState::Done, _) => String::new(),
        (_, 0) => format!(" To go on: lanework resume --run {}", card.id),
        (_, open) => {
            format!(" {} left; `lanework status` has them.", show::plural(open, "question"))
        }
    };
    show::out(&format!("Answered.{next}\n"));
    Ok(Exit::Done)
}

/// A command means the newest run, though an older one may have been resumed since.
fn note_one_that_waits(around: &Surroundings, which: &RunArg, chosen: &Card) {
    let Some(home) = around.home().ok().filter(|_| which.run.is_none()) else { return };
    let runs = home.runs().into_iter().flatten();
    let others = runs.filter(|(card, _)| card.cwd == chosen.cwd && card.id != chosen.id);
    let mut recent = others.take(20).filter_map(|(_, dir)| Status::read(&dir).ok());
    if let Some(Status { run, .. }) = recent.find(|status| !status.questions.is_empty()) {
        show::note(&format!("an earlier run has a question open; name it with --run {run}"));
    }
}

pub async fn halt(around: &Surroundings, which: &RunArg, halt: Halt) -> Result<Exit, Error> {
    let (card, dir) = around.home()?.find(which.run.as_deref(), &around.cwd)?;
    if !lanework_runtime::request_halt(&dir, halt)? {
        show::out(&format!(
            "Run {} is not live: it is {}.\n",
            card.id,
            summary::run_state(Status::read(&dir)?.state)
        ));
        return Ok(Exit::Done);
    }
    // Whoever says `stop` may touch the files, or resume, as soon as this returns.
    let asked = Instant::now();
    while halt.is_hard() && dir.is_live() {
        if asked.elapsed() > STOP_PATIENCE {
            return Err(Error::refused(
                format!("run {} has not stopped", card.id),
                "if its process is suspended, continue or end it",
            ));
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let what = match halt {
        Halt::Drain => "will exit once the work in hand is finished",
        Halt::Pause => "will exit once its running steps have finished",
        Halt::Stop | Halt::Signal(_) => "has stopped",
    };
    show::out(&format!("Run {} {what}.\n", card.id));
    Ok(Exit::Done)
}
