//! The agent against the scripted model. The test binary is its own keeper, so it has its own `main`.

/// The module's tests, each an `async fn(&mut World)` that is run on each of the `wires`.
macro_rules! trials {
    ($($test:ident on $wires:expr),* $(,)?) => {
        pub fn trials() -> Vec<libtest_mimic::Trial> {
            let mut trials = Vec::new();
            $(trials.extend($wires.map(|wire| crate::trial(stringify!($test), wire, $test)));)*
            trials
        }
    };
}

mod conversation;
mod faults;
mod mcp;
mod question;
mod world;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use world::{Wire, World};

fn main() -> ExitCode {
    lanework_process::run_as_keeper_if_asked();
    let lacks_python = world::python().is_none();
    if lacks_python {
        eprintln!("These tests are ignored: the scripted model needs python3.");
    }
    let trials = [conversation::trials(), faults::trials(), mcp::trials(), question::trials()];
    let trials = trials.into_iter().flatten().map(|trial| trial.with_ignored_flag(lacks_python));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn trial(name: &str, wire: Wire, test: impl AsyncFnOnce(&mut World) + Send + 'static) -> Trial {
    let name = format!("{name}::{}", wire.name);
    lanework_conformance::trial::<World>(name, async move |world: &mut World| {
        world.wire = wire;
        test(world).await;
    })
}
