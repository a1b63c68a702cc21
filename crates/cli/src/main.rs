//! The `lanework` command: arguments in, a call to the runtime, words and an exit code out.

mod args;
mod background;
mod commands;
mod hankweave_form;
mod heralding;
mod show;
mod watch;

use std::process::ExitCode;

use lanework_engine::Halt;
use lanework_runtime::{Error, Heap, Surroundings};
use tokio::signal::unix::{SignalKind, signal};

use crate::args::{Command, Invocation};
use crate::commands::run::GoAhead;

#[global_allocator]
static HEAP: Heap = Heap;

/// What the exit code tells a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Done,
    /// The run failed, or the input is invalid.
    Failed,
    Usage,
    /// Of a review.
    NoVerdict,
    NeedsAPerson,
    Signal(i32),
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> ExitCode {
        ExitCode::from(match exit {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::Usage | Exit::NoVerdict => 2,
            Exit::NeedsAPerson => 3,
            Exit::Signal(signal) => (128 + signal) as u8,
        })
    }
}

fn main() -> ExitCode {
    lanework_runtime::run_as_keeper_if_asked();
    Heap::keep_one_arena_a_core();
    #[cfg(feature = "cluster")]
    lanework_runtime::fleet::provide(lanework_cluster::connect);
    let invocation = match args::parse(std::env::args_os().collect()) {
        Ok(invocation) => invocation,
        Err(exit) => return exit.into(),
    };
    let result = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime.block_on(carry_out(invocation)),
        Err(cause) => Err(Error::refused(
            format!("cannot start: {cause}"),
            "close some programs and try again",
        )),
    };
    result.unwrap_or_else(|error| show::failure(&error)).into()
}

async fn carry_out(invocation: Invocation) -> Result<Exit, Error> {
    // With a handler, passing a file size limit is an error that can be named instead of sudden death.
    let _oversize = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()));
    let around = &Surroundings::of_this_process()?;
    let command = match invocation {
        Invocation::Native(command) => command,
        Invocation::Hankweave(form) => return hankweave_form::carry_out(around, *form).await,
    };
    match *command {
        Command::Run(args) => {
            let mut request = args.start.request(around, args.workflow, args.data)?;
            request.flags.overrides.inputs.extend(args.inputs.set);
            if args.dry.dry_run {
                commands::source::to_inspect(around, &mut request)?;
            } else if !commands::source::to_run(around, &mut request, &args.start.steer)? {
                return Ok(Exit::NeedsAPerson);
            }
            commands::run::start(around, request, &args.start.steer, &args.dry, GoAhead::Ask).await
        }
        Command::Plan(args) => commands::plan::plan(around, args).await,
        Command::Work(args) => commands::work::work(around, args).await,
        Command::Team(args) => commands::team::team(around, args).await,
        Command::Review(args) => Ok(commands::review::review(around, args).await),
        Command::Resume(args) => commands::run::resume(around, args).await,
        Command::Answer(args) => commands::steer::answer(around, &args),
        Command::Pause(which) => commands::steer::halt(around, &which, Halt::Pause).await,
        Command::Drain(which) => commands::steer::halt(around, &which, Halt::Drain).await,
        Command::Stop(which) => commands::steer::halt(around, &which, Halt::Stop).await,
        Command::Check(args) => commands::check::check(around, args).await,
        Command::Lint(args) => Ok(commands::lint::lint(around, &args)),
        Command::Worker(args) => commands::worker::worker(around, args).await,
        Command::Gc(args) => commands::gc::gc(around, &args).await,
        Command::Status(args) => commands::look::status(around, &args),
        Command::Cost(args) => commands::look::cost(around, &args),
        Command::Runs(args) => commands::look::runs(around, &args),
        Command::Logs(args) => commands::logs::logs(around, &args).await,
        Command::Ui(args) => commands::ui::ui(around, &args).await,
        Command::Report(args) => commands::report::report(around, &args),
        Command::Watch(which) => watch::watch(around, &which).await,
        Command::Mcp => commands::mcp::mcp(around).await,
        Command::Rollback(args) => commands::rollback::rollback(around, args).await,
        Command::Fork(args) => commands::fork::fork(around, args).await,
        Command::Diff(args) => commands::diff::diff(around, args).await,
        Command::Record(args) => commands::record::record(around, args).await,
        Command::Test(args) => commands::test::test(around, args).await,
        Command::Pack(args) => commands::pack::pack(around, args).await,
        Command::Init(args) => commands::init::init(around, args),
        Command::Completions(args) => commands::completions::completions(around, &args),
        Command::Schema => Ok(commands::init::schema()),
        Command::Doctor(args) => Ok(commands::doctor::doctor(around, &args).await),
    }
}
