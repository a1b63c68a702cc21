//! `report`: a run as one HTML page.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use lanework_runtime::{Error, Surroundings};

use crate::args::RunArg;
use crate::{Exit, show};

#[derive(Args)]
pub struct ReportArgs {
    #[command(flatten)]
    which: RunArg,
    /// The file to write; `-` is standard output [default: lanework-ID.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn report(around: &Surroundings, args: &ReportArgs) -> Result<Exit, Error> {
    let (card, dir) = around.home()?.find(args.which.run.as_deref(), &around.cwd)?;
    let report = lanework_server::report(around, &card.id, &dir)?;
    let named = format!("lanework-{}.html", card.id);
    let file = match &args.output {
        Some(file) if file == Path::new("-") => None,
        Some(folder) if folder.is_dir() => Some(folder.join(named)),
        file => Some(file.clone().unwrap_or(named.into())),
    };
    match file {
        Some(file) => {
            fs::write(&file, &report.html).map_err(Error::io("write", &file))?;
            show::out(&format!("Wrote {}\n", show::path(&file)));
            show::note(
                "it holds the run's prompts, transcripts and diffs, so read it before you share it",
            );
        }
        None => show::out(&report.html),
    }
    if report.left_out > 0 {
        let count = report.left_out;
        show::note(&format!(
            "the details of {count} steps, tasks and logs did not fit, and only `lanework ui` shows those"
        ));
    }
    Ok(Exit::Done)
}
