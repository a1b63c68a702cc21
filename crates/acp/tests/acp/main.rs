//! The corners of the protocol on a stub agent, and what is particular to Gemini on the real one.

#[macro_use]
extern crate lanework_conformance;

mod gemini;
mod sessions;
mod spending;
mod streams;
mod stub;
mod world;

use std::process::ExitCode;

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    stub::run_if_asked();
    lanework_process::run_as_keeper_if_asked();
    let real = gemini::trials().into_iter().map(|t| t.with_ignored_flag(!gemini::is_present()));
    let stubbed = [sessions::trials(), spending::trials(), streams::trials()].into_iter().flatten();
    libtest_mimic::run(&Arguments::from_args(), stubbed.chain(real).collect()).exit_code()
}
