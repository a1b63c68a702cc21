//! `work`: the bundled workflow of that name, with flags for its inputs.

use std::path::PathBuf;

use clap::Args;
use lanework_runtime::{Error, Surroundings};

use super::{bundled, run};
use crate::Exit;
use crate::args::{BundledArgs, hide_hank_flags};

#[derive(Args)]
#[command(mut_args = hide_hank_flags)]
pub struct WorkArgs {
    /// Work only these [default: every task in the board's default status]
    #[arg(value_name = "TASK-ID")]
    tasks: Vec<String>,
    /// The charter that gives this run its aim, priorities, exclusions and deadline
    #[arg(long, value_name = "FILE")]
    charter: Option<PathBuf>,
    #[command(flatten)]
    common: BundledArgs,
}

pub async fn work(around: &Surroundings, args: WorkArgs) -> Result<Exit, Error> {
    let inputs = [
        ("tasks", Some(args.tasks.join(" ")).filter(|ids| !ids.is_empty())),
        ("charter", args.charter.map(|path| path.to_string_lossy().into_owned())),
    ];
    let request = args.common.request(around, &bundled::WORK, inputs)?;
    run::start(around, request, &args.common.steer, &args.common.dry, run::GoAhead::Ask).await
}
