//! `gc`: frees the lanes and refs that this repository's runs no longer need.

use clap::Args;
use lanework_runtime::{Error, Garbage, Surroundings, Sweep};

use crate::args::JsonArg;
use crate::{Exit, show};

#[derive(Args)]
pub struct GcArgs {
    /// Only show what would be removed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: JsonArg,
}

pub async fn gc(around: &Surroundings, args: &GcArgs) -> Result<Exit, Error> {
    let sweep = lanework_runtime::collect_garbage(around, !args.dry_run).await?;
    if args.output.json {
        show::json(&sweep);
        return Ok(Exit::Done);
    }
    let Sweep { freed, kept } = &sweep;
    let verb = if args.dry_run { "Would remove" } else { "Removed" };
    freed.iter().for_each(|garbage| show::out(&format!("{verb} {}\n", name(garbage))));
    for one in kept {
        show::out(&format!("Kept {}: {}\n", name(&one.what), show::safe(&one.reason)));
    }
    if freed.is_empty() {
        show::out("There is nothing to remove.\n");
    }
    Ok(Exit::Done)
}

fn name(garbage: &Garbage) -> String {
    match garbage {
        Garbage::Lane(path) => format!("the lane {}", show::path(path)),
        Garbage::Ref(name) => show::safe(name),
    }
}
