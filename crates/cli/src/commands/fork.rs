//! `fork`.

use clap::{ArgGroup, Args};
use lanework_runtime::{Error, Surroundings};

use super::drive::drive;
use super::rollback::point;
use crate::args::{RunArg, SetArg, SteerArgs};
use crate::{Exit, background, show};

#[derive(Args)]
#[command(group(ArgGroup::new("point").required(true)))]
#[command(mut_arg("rerun_stale", |arg| arg.hide(true)), mut_arg("keep_stale", |arg| arg.hide(true)))]
pub struct ForkArgs {
    /// Start just after this step: `review#1`, or `review` for its latest run
    #[arg(long, value_name = "STEP", group = "point", conflicts_with = "rerun_stale")]
    at: Option<String>,
    /// Start just before this step, so that the fork runs it again
    #[arg(long, value_name = "STEP", group = "point", conflicts_with = "rerun_stale")]
    before: Option<String>,
    #[command(flatten)]
    which: RunArg,
    #[command(flatten)]
    inputs: SetArg,
    #[command(flatten)]
    steer: SteerArgs,
}

pub async fn fork(around: &Surroundings, args: ForkArgs) -> Result<Exit, Error> {
    args.steer.notices.check(around)?;
    let (card, parent) = around.home()?.find(args.which.run.as_deref(), &around.cwd)?;
    super::source::to_resume(around, &card.workflow)?;
    if args.steer.detach {
        return background::detach(around).await;
    }
    if args.steer.on_stale().is_some() {
        show::note("--keep-stale has no effect: a fork keeps the steps that it inherits");
    }
    let mut flags = args.steer.flags(&around.cwd);
    flags.overrides.inputs.extend(args.inputs.set);
    let opened =
        lanework_runtime::fork(around, &parent, &point(args.at, args.before), flags).await?;
    drive(around, opened, &args.steer).await
}
