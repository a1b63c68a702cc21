//! Each harness, on real processes. The test binary is its own keeper, so it has its own `main`.

/// The module's tests, each an `async fn(&mut World)`.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            let module = module_path!().trim_start_matches("agents::");
            vec![$(crate::trial(format!("{module}::{}", stringify!($test)), $test)),*]
        }
    };
}

mod claude_stub;
mod exec;
mod real_claude;
mod rehearsal;
mod world;

use std::process::ExitCode;
use std::time::Duration;

use libtest_mimic::{Arguments, Trial};
use world::World;

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(180);

fn main() -> ExitCode {
    lanework_process::run_as_keeper_if_asked();
    let missing = real_claude::missing();
    if let Some(missing) = &missing {
        eprintln!("The real_claude tests are ignored: {missing}.");
    }
    let real = real_claude::trials().into_iter().map(|t| t.with_ignored_flag(missing.is_some()));
    let mut trials = [exec::trials, claude_stub::trials, rehearsal::trials]
        .into_iter()
        .flat_map(|trials| trials())
        .collect::<Vec<_>>();
    trials.extend(real);
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: String, test: impl AsyncFnOnce(&mut World) + Send + 'static) -> Trial {
    Trial::test(name, move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let mut world = World::new();
            tokio::time::timeout(DEADLINE, test(&mut world)).await?;
            world.host.supervisor.shutdown().await;
            Ok(())
        })
    })
}
