//! The crate beside the real `git`, in a scratch home. A test whose tool is missing is ignored.

/// The module's tests, each a `fn(&World)`.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[crate::Test] = &[$((stringify!($test), $test)),*];
    };
}

mod clones;
mod commits;
mod exchange;
mod kills;
mod landing;
mod lanes;
mod random;
mod reading;
mod remotes;
mod tools;
mod weakened;
mod world;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use world::World;

type Test = (&'static str, fn(&World));

fn main() -> ExitCode {
    if let Some(root) = std::env::var_os(kills::VICTIM) {
        kills::victim(root.as_ref());
        return ExitCode::SUCCESS;
    }
    let modules = [
        ("clones", clones::TESTS, "true"),
        ("commits", commits::TESTS, "true"),
        ("exchange", exchange::TESTS, "true"),
        ("kills", kills::TESTS, "true"),
        ("landing", landing::TESTS, "true"),
        ("lanes", lanes::TESTS, "true"),
        ("random", random::TESTS, "true"),
        ("reading", reading::TESTS, "true"),
        ("remotes", remotes::TESTS, "true"),
        ("weakened", weakened::TESTS, "true"),
        ("tools::lfs", tools::lfs::TESTS, "git lfs version"),
        ("tools::ssh", tools::ssh::TESTS, "command -v ssh-keygen"),
        ("tools::gpg", tools::gpg::TESTS, "command -v gpg gpg-agent"),
        ("tools::reftable", tools::reftable::TESTS, "git init --ref-format=reftable ../table"),
    ];
    let (mut trials, probe) = (Vec::new(), World::new());
    for (module, tests, need) in modules {
        let available = probe.shell(&probe.top, need).status.success();
        if !available {
            eprintln!("The {module} tests are ignored: they need `{need}` to work.");
        }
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
