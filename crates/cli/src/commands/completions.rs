//! `completions`: what shells and `man` need to know of the command line.

use std::path::PathBuf;

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use lanework_runtime::{Error, Surroundings};

use crate::args::Cli;
use crate::{Exit, show};

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct CompletionsArgs {
    /// The shell to print them for
    shell: Option<Shell>,
    /// Write a man page for each command into this folder instead
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
}

pub fn completions(around: &Surroundings, args: &CompletionsArgs) -> Result<Exit, Error> {
    if let Some(shell) = args.shell {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "lanework", &mut script);
        show::out(&String::from_utf8_lossy(&script));
    }
    if let Some(written) = &args.man {
        let folder = around.cwd.join(written);
        std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .map_err(Error::io("write the man pages in", &folder))?;
        show::out(&format!("Wrote the man pages in {}.\n", show::path(written)));
    }
    Ok(Exit::Done)
}
