//! `lint`: Loop v3's rules for its files.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use lanework_boards::lint::{self, Finding, Level};
use lanework_runtime::{Surroundings, lint_online};

use crate::{Exit, show};

#[derive(Args)]
pub struct LintArgs {
    #[command(subcommand)]
    kind: Kind,
    /// The repository whose board and GitHub settings are consulted
    #[arg(long, global = true, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
}

#[derive(Subcommand)]
enum Kind {
    /// Check a repository's LOOP.md
    Loopmd {
        /// The files to check
        #[arg(value_name = "FILE", default_value = "LOOP.md")]
        files: Vec<PathBuf>,
        /// Leave out the rules that ask GitHub
        #[arg(long)]
        offline: bool,
    },
    /// Check a charter
    Charter {
        /// The charters to check
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
    /// Check the ready tasks of a QUEUE.md against a charter and the board
    Queue {
        /// The charter whose exclusions apply
        charter: PathBuf,
        /// The QUEUE.md to check
        queue: PathBuf,
    },
}

pub fn lint(around: &Surroundings, args: &LintArgs) -> Exit {
    let reads_only_files =
        matches!(args.kind, Kind::Charter { .. } | Kind::Loopmd { offline: true, .. });
    if reads_only_files && args.repo.as_path() != Path::new(".") {
        show::note("--repo has no effect: this lint reads neither the board nor GitHub");
    }
    let at_repo = Surroundings { cwd: around.cwd.join(&args.repo), ..around.clone() };
    let findings: Vec<Finding> = match &args.kind {
        Kind::Loopmd { files, offline } => {
            let online = |file| if *offline { Vec::new() } else { lint_online(&at_repo, file) };
            files
                .iter()
                .flat_map(|file| lint::loopmd(file).into_iter().chain(online(file)))
                .collect()
        }
        Kind::Charter { files } => files.iter().flat_map(|file| lint::charter(file)).collect(),
        Kind::Queue { charter, queue } => lint::queue(charter, queue, &args.repo),
    };
    findings.iter().for_each(|finding| show::out(&(show::safe(&finding.to_string()) + "\n")));
    if findings.iter().any(|it| matches!(it.level, Level::Error)) {
        Exit::Failed
    } else {
        Exit::Done
    }
}
