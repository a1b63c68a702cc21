//! The command line.

mod look;
#[cfg(test)]
mod reference;
mod start;
mod steer;
mod values;

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, Parser, Subcommand};

pub use self::look::{AnswerArgs, JsonArg, LogsArgs, LookArgs, RunArg, RunsArgs};
pub use self::start::{
    BundledArgs, DryRunArgs, ResumeArgs, RunArgs, SetArg, StartArgs, hide_hank_flags,
};
pub use self::steer::{AgentArgs, SteerArgs};
pub use self::values::{SandboxArg, dollars};
use crate::Exit;
use crate::commands::check::CheckArgs;
use crate::commands::completions::CompletionsArgs;
use crate::commands::diff::DiffArgs;
use crate::commands::fork::ForkArgs;
use crate::commands::gc::GcArgs;
use crate::commands::init::InitArgs;
use crate::commands::lint::LintArgs;
use crate::commands::pack::PackArgs;
use crate::commands::plan::PlanArgs;
use crate::commands::record::RecordArgs;
use crate::commands::report::ReportArgs;
use crate::commands::review::ReviewArgs;
use crate::commands::rollback::RollbackArgs;
use crate::commands::team::TeamArgs;
use crate::commands::test::TestArgs;
use crate::commands::ui::UiArgs;
use crate::commands::work::WorkArgs;
use crate::commands::worker::WorkerArgs;
use crate::hankweave_form::HankweaveForm;

const AFTER_HELP: &str = "\
Hankweave's own form works too: lanework HANK.json [DATA] [flags]

Exit codes: 0 done; 1 failed, or invalid input; 2 bad usage; 3 work remains and needs a person;
130, 143 interrupted. A run that is not done can be resumed.";

/// Runs long coding-agent workflows, with the control loop in code.
#[derive(Parser)]
#[command(name = "lanework", version, after_help = AFTER_HELP, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a workflow, or resume its unfinished run
    Run(RunArgs),
    /// Research a task, plan it, and have the plan reviewed until it holds
    Plan(PlanArgs),
    /// Work the repository's Backlog.md board in parallel lanes: prove, review and land each task
    Work(WorkArgs),
    /// Build a spec on its own branch, and hold it to five checks
    Team(TeamArgs),
    /// Have a change reviewed blind, and print the verdict as JSON
    Review(ReviewArgs),
    /// Report every problem in a workflow; needs no agent or key
    Check(CheckArgs),
    /// Check LOOP.md, a charter or a queue by Loop v3's rules
    Lint(LintArgs),
    /// Go on with a run that stopped or failed
    Resume(ResumeArgs),
    /// Answer an open question, whether or not the run is live
    Answer(AnswerArgs),
    /// Let the running steps finish, start no others, and exit
    Pause(RunArg),
    /// Finish the rounds, items and top-level steps in hand, begin no others, and exit
    Drain(RunArg),
    /// End the running agents now, and exit
    Stop(RunArg),
    /// Show how a run stands
    Status(LookArgs),
    /// Show what happened in a run
    Logs(LogsArgs),
    /// Show what a run cost, by step and by model
    Cost(LookArgs),
    /// List the runs started from this directory
    Runs(RunsArgs),
    /// Open the dashboard in a browser, and serve its HTTP API
    Ui(UiArgs),
    /// Write a run as one HTML page that needs nothing else
    Report(ReportArgs),
    /// Follow a run on the whole terminal, answer its questions and steer it
    Watch(RunArg),
    /// Serve runs as tools to an agent, by the Model Context Protocol on standard input and output
    Mcp,
    /// Put a run back to just after one of its steps, saving the present first
    Rollback(RollbackArgs),
    /// Start a new run from just after a step of another, in its own workspace
    Fork(ForkArgs),
    /// Show what a step changed, or compare two runs
    Diff(DiffArgs),
    /// Turn a run into a rehearsal script
    Record(RecordArgs),
    /// Run a folder of rehearsed cases offline, and check what they expect
    Test(TestArgs),
    /// Pack a workflow and its files into one .hank bundle
    Pack(PackArgs),
    /// Write an editable copy of a bundled workflow or an example
    Init(InitArgs),
    /// Print the JSON Schema of native workflows, for editors
    Schema,
    /// Check that this machine is ready; nothing is billed
    Doctor(JsonArg),
    /// Run the lanes of other machines' runs, through Temporal
    Worker(WorkerArgs),
    /// Free the lanes and refs that this repository's runs no longer need
    Gc(GcArgs),
    /// Print a shell's completions, or write the man pages
    Completions(CompletionsArgs),
}

pub enum Invocation {
    Native(Box<Command>),
    Hankweave(Box<HankweaveForm>),
}

/// On bad usage, and for help, this prints and returns the exit code.
pub fn parse(args: Vec<OsString>) -> Result<Invocation, Exit> {
    let (parsed, misuse) = if is_hankweave_form(args.get(1)) {
        (HankweaveForm::read(args).map(|form| Invocation::Hankweave(Box::new(form))), Exit::Failed)
    } else {
        (
            Cli::try_parse_from(args).map(|cli| Invocation::Native(Box::new(cli.command))),
            Exit::Usage,
        )
    };
    parsed.map_err(|error| {
        let _ = error.print();
        if error.use_stderr() { misuse } else { Exit::Done }
    })
}

/// A plain word that names no file is a command, however badly spelt.
fn is_hankweave_form(first: Option<&OsString>) -> bool {
    let Some(first) = first else { return false };
    let word = first.to_string_lossy();
    let is_ours = ["help", "-h", "--help", "-V", "--version"].contains(&&*word);
    let is_command = is_ours || Cli::command().find_subcommand(first).is_some();
    !is_command
        && (word.starts_with('-') || word.contains(['.', '/', ':']) || Path::new(first).exists())
}
