//! The crate with the real `gh`, against `tools/stand-in-github`. Without `gh`, `git` and `python3` the
//! tests are ignored, which `tools/test` reports.

/// The module's tests, each a `fn(&World)`.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[crate::Test] = &[$((stringify!($test), $test)),*];
    };
}

mod lint;
mod pull_requests;
mod repository;
mod selection;
mod trust;
mod world;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use world::World;

type Test = (&'static str, fn(&World));

fn main() -> ExitCode {
    let available = world::has_tools();
    if !available {
        eprintln!("The GitHub tests are ignored: they need gh, git and python3.");
    }
    let modules = [
        ("lint", lint::TESTS),
        ("pull_requests", pull_requests::TESTS),
        ("repository", repository::TESTS),
        ("selection", selection::TESTS),
        ("trust", trust::TESTS),
    ];
    let mut trials = Vec::new();
    for (module, tests) in modules {
        trials.extend(tests.iter().map(|&(name, test)| {
            let run = move || {
                test(&World::new());
                Ok(())
            };
            Trial::test(format!("{module}::{name}"), run).with_ignored_flag(!available)
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
