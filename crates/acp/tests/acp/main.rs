//! The corners of the protocol on a stub agent, and what is particular to Gemini on the real one.

/// The module's tests, each an `async fn(&mut World)`.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            vec![$(crate::trial(concat!(module_path!(), "::", stringify!($test)), $test)),*]
        }
    };
}

mod gemini;
mod sessions;
mod spending;
mod streams;
mod stub;
mod world;

use std::process::ExitCode;
use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use world::World;

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(300);

fn main() -> ExitCode {
    stub::run_if_asked();
    lanework_process::run_as_keeper_if_asked();
    let real = gemini::trials().into_iter().map(|t| t.with_ignored_flag(!gemini::is_present()));
    let stubbed = [sessions::trials(), spending::trials(), streams::trials()].into_iter().flatten();
    libtest_mimic::run(&Arguments::from_args(), stubbed.chain(real).collect()).exit_code()
}

fn trial(name: &str, test: impl AsyncFnOnce(&mut World) + Send + 'static) -> Trial {
    Trial::test(name.trim_start_matches("acp::"), move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut world = World::new();
        let outcome =
            runtime.block_on(async { tokio::time::timeout(DEADLINE, test(&mut world)).await });
        runtime.block_on(world.host.supervisor.shutdown());
        Ok(outcome?)
    })
}
