//! `record`.

use std::path::PathBuf;

use clap::Args;
use lanework_runtime::{Error, Surroundings};

use super::init::shell_word;
use crate::args::LookArgs;
use crate::{Exit, show};

#[derive(Args)]
pub struct RecordArgs {
    /// The folder for the script, its files and its case. An earlier recording there is replaced
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    #[command(flatten)]
    look: LookArgs,
}

pub async fn record(around: &Surroundings, args: RecordArgs) -> Result<Exit, Error> {
    let (_, dir) = around.home()?.find(args.look.which.run.as_deref(), &around.cwd)?;
    let recorded = lanework_cases::record(around, &dir, &args.output)?;
    if args.look.output.json {
        show::json(&recorded);
        return Ok(Exit::Done);
    }
    let folder = shell_word(&args.output);
    show::out(&format!(
        "Recorded run {} in {folder}: {}, with edits to {}. Cost: {}.\n",
        show::safe(&recorded.run),
        show::plural(recorded.calls, "call"),
        show::plural(recorded.files, "file"),
        recorded.cost.0,
    ));
    for (what, places) in &recorded.removed {
        let places = Vec::from_iter(places.iter().map(String::as_str)).join(", ");
        show::out(&show::safe(&format!("Removed {what} from {places}.\n")));
    }
    if recorded.removed.is_empty() {
        show::out("No key was found in it. Read it before you share it.\n");
    }
    recorded.notes.iter().for_each(|note| show::note(note));
    show::out(&format!(
        "\nReplay it with `--rehearse {folder}`, or check it with `lanework test {folder}`.\n"
    ));
    Ok(Exit::Done)
}
