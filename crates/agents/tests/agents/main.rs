//! Each harness, on stub processes. The test binary is its own keeper, so it has its own `main`.

#[macro_use]
extern crate lanework_conformance;

mod claude_stub;
mod exec;
mod rehearsal;

use std::process::ExitCode;

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    lanework_process::run_as_keeper_if_asked();
    let trials = [exec::trials(), claude_stub::trials(), rehearsal::trials()];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}
