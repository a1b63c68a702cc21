//! `rollback`.

use clap::{ArgGroup, Args};
use lanework_hankweave::Mirror;
use lanework_runtime::{Error, Ownership, Point, Reader, Rollback, Surroundings};

use crate::Exit;
use crate::args::RunArg;
use crate::show::{self, history};

#[derive(Args)]
#[command(group(ArgGroup::new("point").required(true)))]
pub struct RollbackArgs {
    /// Go back to just after this step: `review#1`, or `review` for its latest run
    #[arg(long, value_name = "STEP", group = "point")]
    to: Option<String>,
    /// Go back to just before this step, so that it runs again
    #[arg(long, value_name = "STEP", group = "point")]
    before: Option<String>,
    /// Have only the run go back, and leave the files as they are
    #[arg(long, conflicts_with = "force")]
    keep_files: bool,
    /// Also put back files that were edited after the run changed them. They are saved first
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    which: RunArg,
}

/// From a pair of flags of which exactly one is given.
pub fn point(after: Option<String>, before: Option<String>) -> Point {
    before.map_or_else(|| Point::After(after.unwrap_or_default()), Point::Before)
}

pub async fn rollback(around: &Surroundings, args: RollbackArgs) -> Result<Exit, Error> {
    let (card, dir) = around.home()?.find(args.which.run.as_deref(), &around.cwd)?;
    let asked = Rollback::new(point(args.to, args.before), args.keep_files, args.force);
    let ownership = Ownership::take(&dir).await?;
    let outcome = ownership.rollback(around, &asked).await?;
    if Reader::folded(&dir)?.state().workflow().native.is_none() {
        Mirror::open(&dir)?.close()?;
    }
    show::out(&history::rolled_back(&card.id, &dir, &outcome));
    Ok(Exit::Done)
}
