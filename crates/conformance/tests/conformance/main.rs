//! Every harness, on the real pinned CLIs against a scripted model on loopback, with a scratch home
//! and dummy keys. Each of `rows` goes through each case; the modules named for a CLI add its quirks.

#[macro_use]
extern crate lanework_conformance;

mod claude;
mod codex;
mod faults;
mod gemini;
mod model;
mod rows;
mod work;

use std::process::ExitCode;

use lanework_conformance::{World, trial};
use libtest_mimic::{Arguments, Trial};
use rows::{ROWS, Row};

fn main() -> ExitCode {
    lanework_process::run_as_keeper_if_asked();
    let mut trials = Vec::new();
    for row in ROWS {
        trials.extend(only_with(row, cases(row)));
    }
    trials.extend(only_with(&rows::CLAUDE, claude::trials()));
    trials.extend(only_with(&rows::CODEX, codex::trials()));
    trials.extend(only_with(&rows::GEMINI, gemini::trials()));
    let mut arguments = Arguments::from_args();
    // Much of a case is spent waiting for a back-off or a timeout.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    arguments.test_threads.get_or_insert(2 * cores);
    libtest_mimic::run(&arguments, trials).exit_code()
}

fn cases(row: &'static Row) -> Vec<Trial> {
    macro_rules! each {
        ($($module:ident::$case:ident),* $(,)?) => {
            vec![$(trial(format!("{}::{}", row.name, stringify!($case)), async move |w: &mut World| {
                row.choose(w);
                $module::$case(w, row).await;
            })),*]
        };
    }
    each![
        work::edit,
        work::cost_to_the_token,
        work::continues,
        work::typed_result,
        work::read_only,
        work::system_prompt,
        work::mcp,
        work::text_stays_text,
        faults::http_401,
        faults::http_429,
        faults::http_5xx,
        faults::cut_stream,
        faults::hang,
        faults::context_overflow,
        faults::cancel,
        faults::crash,
    ]
}

fn only_with(row: &Row, trials: Vec<Trial>) -> impl Iterator<Item = Trial> {
    let is_missing = !model::can_serve(row.program);
    trials.into_iter().map(move |trial| trial.with_ignored_flag(is_missing))
}
