//! Files in, tasks and settings out, and the real `backlog` CLI as a cross-check.

/// The module's tests, each a `fn(&Project)`.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            let module = module_path!().trim_start_matches("boards::");
            vec![$(crate::trial(format!("{module}::{}", stringify!($test)), $test)),*]
        }
    };
}

mod cli;
mod drafts;
mod gates;
mod lints;
mod messy;
mod project;
mod reading;
mod real_backlog;
mod selecting;
mod settings;
mod team_specs;
mod team_takeover;
mod team_views;
mod writing;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use project::Project;

fn main() -> ExitCode {
    let is_missing = !cli::program().exists();
    if is_missing {
        eprintln!(
            "The real_backlog tests are ignored: Backlog.md is not installed in target/agents."
        );
    }
    let own = [
        reading::trials,
        selecting::trials,
        writing::trials,
        messy::trials,
        settings::trials,
        lints::trials,
        gates::trials,
        drafts::trials,
        team_specs::trials,
        team_takeover::trials,
        team_views::trials,
    ];
    let real = real_backlog::trials().into_iter().map(|trial| trial.with_ignored_flag(is_missing));
    let trials = own.into_iter().flat_map(|trials| trials()).chain(real).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: String, test: fn(&Project)) -> Trial {
    Trial::test(name, move || {
        test(&Project::new());
        Ok(())
    })
}
