//! The command line.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::{Arg, Args, CommandFactory, Parser, Subcommand, ValueEnum};
use lanework_agents::Choice;
use lanework_runtime::{Data, Error, Flags, OnStale, Placement, Request, Sandbox, Surroundings};
use lanework_types::Usd;
use lanework_workflow::limits::MAX_LANES;
use lanework_workflow::{Overrides, TaskFlags};

use crate::commands::bundled::Bundle;
use crate::commands::check::CheckArgs;
use crate::commands::diff::DiffArgs;
use crate::commands::fork::ForkArgs;
use crate::commands::gc::GcArgs;
use crate::commands::init::InitArgs;
use crate::commands::lint::LintArgs;
use crate::commands::pack::PackArgs;
use crate::commands::plan::PlanArgs;
use crate::commands::record::RecordArgs;
use crate::commands::review::ReviewArgs;
use crate::commands::rollback::RollbackArgs;
use crate::commands::team::TeamArgs;
use crate::commands::test::TestArgs;
use crate::commands::work::WorkArgs;
use crate::commands::worker::{TemporalArgs, WorkerArgs};
use crate::hankweave_form::HankweaveForm;
use crate::{Exit, show};

const AFTER_HELP: &str = "\
Hankweave's own form works too: lanework HANK.json [DATA] [flags]

Exit codes: 0 done; 1 failed, or invalid input; 2 bad usage; 3 work remains and needs a person;
130, 143 interrupted. A run that is not done can be resumed.";

/// Runs long coding-agent workflows, with the control loop in code.
#[derive(Parser)]
#[command(name = "lanework", version, after_help = AFTER_HELP, arg_required_else_help = true)]
struct Cli {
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
    Ui(crate::commands::ui::UiArgs),
    /// Write a run as one HTML page that needs nothing else
    Report(crate::commands::report::ReportArgs),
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
}

#[derive(Args)]
pub struct RunArgs {
    /// A workflow or a hank, or a folder that holds workflow.yaml or hank.json
    pub workflow: PathBuf,
    /// The file or folder that agents are given; `-` is standard input [default: .]
    pub data: Option<PathBuf>,
    #[command(flatten)]
    pub inputs: SetArg,
    #[command(flatten)]
    pub start: StartArgs,
    #[command(flatten)]
    pub dry: DryRunArgs,
}

#[derive(Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    pub which: RunArg,
    /// List the finished steps that edits have made stale, and start nothing
    #[arg(long, conflicts_with_all = ["detach", "rerun_stale", "keep_stale"])]
    pub dry_run: bool,
    #[command(flatten)]
    pub steer: SteerArgs,
}

#[derive(Args)]
pub struct AnswerArgs {
    /// The question's id, as `lanework status` shows it
    pub question: String,
    /// One of its choices, or any text if it has none
    #[arg(allow_hyphen_values = true)]
    pub text: String,
    #[command(flatten)]
    pub which: RunArg,
}

#[derive(Args)]
pub struct SetArg {
    /// Give one of the workflow's inputs
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
}

#[derive(Args)]
pub struct LookArgs {
    #[command(flatten)]
    pub which: RunArg,
    #[command(flatten)]
    pub output: JsonArg,
}

#[derive(Args)]
pub struct LogsArgs {
    /// Keep showing what happens until the run is no longer live
    #[arg(short, long)]
    pub follow: bool,
    /// Only this step: `review#1`, or `review` for every run of it
    #[arg(long, value_name = "ID")]
    pub step: Option<String>,
    #[command(flatten)]
    pub look: LookArgs,
}

#[derive(Args)]
pub struct RunsArgs {
    /// Include the runs started from other directories
    #[arg(short, long)]
    pub all: bool,
    #[command(flatten)]
    pub output: JsonArg,
}

#[derive(Args)]
pub struct RunArg {
    /// The run's id, or the start of it [default: the newest run started from this directory]
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
}

#[derive(Args)]
pub struct JsonArg {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// Flags that a run remembers, and that may be given again when it is resumed.
#[derive(Args)]
pub struct SteerArgs {
    #[command(flatten)]
    agent: AgentArgs,
    /// Use this model for every step
    #[arg(short, long)]
    model: Option<String>,
    /// The most agents that may be live at once [default: 8, or the workflow's widest fan-out]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_agents: Option<u32>,
    /// Copy each step's outputFiles to this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace files in the output folder instead of numbering the new ones
    #[arg(long)]
    overwrite_output: bool,
    /// Let every rig item fail
    #[arg(long)]
    ignore_rig_failures: bool,
    /// Print plain lines and never prompt
    #[arg(long)]
    pub headless: bool,
    /// Ask nothing: take each question's default, or leave its branch waiting
    #[arg(long)]
    pub unattended: bool,
    /// Agree to every confirmation. It answers none of a workflow's questions
    #[arg(short, long)]
    pub yes: bool,
    /// When resuming: go back and run again the finished steps that an edit has made stale
    #[arg(long)]
    rerun_stale: bool,
    /// When resuming: let them stand, and ask no more [default without a terminal: they stand, with a note]
    #[arg(long, conflicts_with = "rerun_stale")]
    keep_stale: bool,
    #[command(flatten)]
    pub notices: crate::heralding::NoticeArgs,
    /// Go on in the background, and outlive this terminal
    #[arg(long)]
    pub detach: bool,
    /// Marks the process that `--detach` starts, and names the file for its run's id
    #[arg(long, hide = true)]
    pub detached: Option<PathBuf>,
    /// Only Hankweave's form of the command opens a socket.
    #[arg(skip)]
    pub serve: Option<crate::commands::serve::Serve>,
    #[command(flatten)]
    tasks: TaskArgs,
    #[command(flatten)]
    temporal: TemporalArgs,
    /// The git remote through which code goes to workers and back: a URL, a path or a remote's name
    #[arg(long, value_name = "GIT-URL", help_heading = "Cluster", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    exchange: Option<String>,
}

/// What runs, and within what limits.
#[derive(Args)]
pub struct AgentArgs {
    /// What runs every step: `claude`, `codex`, `gemini`, `api`, `acp:COMMAND`, or `exec:COMMAND` for any program [default: by each step's model, and what is installed]
    #[arg(long, value_name = "AGENT")]
    agent: Option<Choice>,
    /// Play scripted replies in place of an agent; needs no key and costs nothing
    #[arg(long, value_name = "SCRIPT", conflicts_with = "agent")]
    rehearse: Option<PathBuf>,
    /// The most that the whole run may spend
    #[arg(long, value_name = "USD", value_parser = dollars, allow_negative_numbers = true)]
    max_cost: Option<Usd>,
    /// The longest that the whole run may be live
    #[arg(long, value_name = "SECONDS", value_parser = milliseconds, allow_negative_numbers = true)]
    max_time: Option<u64>,
    /// The longest that an agent may be silent [default: 180 in a hank, else 600]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=1800))]
    shim_idle_timeout: Option<u32>,
    /// Send Claude's requests here
    #[arg(long, value_name = "URL", value_parser = web_address)]
    anthropic_base_url: Option<String>,
    /// Confine agents, checks and gates with bubblewrap: where it can be had (auto, the default), never, or else refuse to run
    #[arg(long, value_enum)]
    sandbox: Option<SandboxArg>,
}

/// Flags for a run's `tasks` steps.
#[derive(Args, Clone)]
struct TaskArgs {
    /// How many tasks are built at once [default: the charter's, or 3]
    #[arg(long, value_name = "N", help_heading = "Tasks", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_LANES)))]
    lanes: Option<u32>,
    /// The command that must pass before anything lands [default: the charter's, or LOOP.md's]
    #[arg(long, value_name = "CMD", help_heading = "Tasks")]
    gate: Option<String>,
    /// The branch to land on, which is made from origin's or from HEAD if need be [default: the current one]
    #[arg(long, value_name = "BRANCH", help_heading = "Tasks")]
    into: Option<String>,
    /// Push each green tip, never by force
    #[arg(long, help_heading = "Tasks")]
    push: bool,
    /// Once the run is done, push its branch and open one pull request with `gh`
    #[arg(long, help_heading = "Tasks")]
    pr: bool,
}

#[derive(Args, Default)]
pub struct DryRunArgs {
    /// Show the tasks and the settings, and start nothing
    #[arg(long, help_heading = "Tasks", conflicts_with = "detach")]
    pub dry_run: bool,
    /// With --dry-run: print JSON
    #[arg(long, help_heading = "Tasks", requires = "dry_run")]
    pub json: bool,
}

/// The flags of a command that runs a bundled workflow.
#[derive(Args)]
pub struct BundledArgs {
    /// Begin a new run even if there is one to resume
    #[arg(short = 'n', long, visible_alias = "new")]
    start_new: bool,
    #[command(flatten)]
    pub steer: SteerArgs,
    #[command(flatten)]
    pub dry: DryRunArgs,
}

impl BundledArgs {
    pub fn request(
        &self,
        around: &Surroundings,
        bundle: &Bundle,
        inputs: impl IntoIterator<Item = (&'static str, Option<String>)>,
    ) -> Result<Request, Error> {
        let mut flags = self.steer.flags(&around.cwd);
        flags.overrides.inputs =
            inputs.into_iter().filter_map(|(input, value)| Some((input.into(), value?))).collect();
        let placement = Placement { start_new: self.start_new, ..Placement::default() };
        Ok(Request { workflow: bundle.unpack(&around.home()?)?, data: None, flags, placement })
    }
}

/// Hides the steering flags for fields that hanks commonly have, and no bundled workflow does.
pub fn hide_hank_flags(arg: Arg) -> Arg {
    let is_for_hanks =
        ["output", "overwrite_output", "ignore_rig_failures"].contains(&arg.get_id().as_str());
    if is_for_hanks { arg.hide(true) } else { arg }
}

#[derive(Args)]
pub struct StartArgs {
    #[command(flatten)]
    pub steer: SteerArgs,
    /// Begin a new run even if there is one to resume
    #[arg(short = 'n', long, visible_alias = "new")]
    pub start_new: bool,
    /// Give this text as the data
    #[arg(short, long, value_name = "TEXT")]
    input: Option<String>,
    /// Copy the data into the workspace instead of linking it
    #[arg(long)]
    copy: bool,
    /// Keep the run in this folder
    #[arg(short, long, value_name = "DIR")]
    pub execution: Option<PathBuf>,
    /// With --execution: go on although the data changed or, with --start-new, set the old run aside
    #[arg(short, long)]
    pub force: bool,
    /// With --start-new --force: leave the old workspace in place
    #[arg(long)]
    no_wipe: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SandboxArg {
    Auto,
    Off,
    Require,
}

impl From<SandboxArg> for Sandbox {
    fn from(written: SandboxArg) -> Sandbox {
        match written {
            SandboxArg::Auto => Sandbox::Auto,
            SandboxArg::Off => Sandbox::Off,
            SandboxArg::Require => Sandbox::Require,
        }
    }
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

impl AgentArgs {
    pub fn flags(&self, cwd: &Path) -> Flags {
        let rehearsal = self.rehearse.as_ref().map(|script| Choice::Rehearse(cwd.join(script)));
        Flags {
            agent: rehearsal.or_else(|| self.agent.clone()),
            overrides: Overrides {
                max_usd: self.max_cost,
                max_time_ms: self.max_time,
                idle_timeout_seconds: self.shim_idle_timeout,
                ..Overrides::default()
            },
            sandbox: self.sandbox.map(Into::into),
            anthropic_base_url: self.anthropic_base_url.clone(),
            ..Flags::default()
        }
    }
}

impl SteerArgs {
    /// What the flags say to do about stale steps, if anything.
    pub fn on_stale(&self) -> Option<OnStale> {
        self.rerun_stale.then_some(OnStale::Rerun).or(self.keep_stale.then_some(OnStale::Keep))
    }

    pub fn flags(&self, cwd: &Path) -> Flags {
        let (flags, TaskArgs { lanes, gate, into, push, pr }) =
            (self.agent.flags(cwd), self.tasks.clone());
        Flags {
            overrides: Overrides {
                model: self.model.clone(),
                ignore_rig_failures: self.ignore_rig_failures,
                output_dir: self.output.as_ref().map(|dir| cwd.join(dir)),
                max_agents: self.max_agents,
                tasks: TaskFlags { lanes, gate, into, push, pr },
                ..flags.overrides
            },
            cluster: self.temporal.cluster(self.exchange.clone()),
            unattended: self.unattended,
            overwrite_output: self.overwrite_output,
            ..flags
        }
    }
}

impl StartArgs {
    pub fn request(
        &self,
        around: &Surroundings,
        workflow: PathBuf,
        data: Option<PathBuf>,
    ) -> Result<Request, Error> {
        if self.input.is_some() && data.is_some() {
            show::note("the data has no effect: --input is given in its place");
        }
        if self.no_wipe && !(self.execution.is_some() && self.start_new && self.force) {
            show::note("--no-wipe has no effect without --execution, --start-new and --force");
        }
        let data = match (&self.input, data) {
            (Some(text), _) => Some(Data::Input(text.clone())),
            (None, Some(path)) if path == Path::new("-") => {
                if self.steer.detach {
                    let fix = "put the data in a file, or give it with --input";
                    return Err(Error::refused("a detached run has no standard input", fix));
                }
                let mut bytes = Vec::new();
                std::io::stdin()
                    .read_to_end(&mut bytes)
                    .map_err(Error::io("read", Path::new("standard input")))?;
                Some(Data::Stdin(bytes))
            }
            (None, path) => path.map(Data::Path),
        };
        let placement = Placement {
            execution: self.execution.clone(),
            start_new: self.start_new,
            force: self.force,
            keep_workspace: self.no_wipe,
            confirmed: self.steer.yes,
            ..Placement::default()
        };
        Ok(Request {
            workflow,
            data,
            flags: Flags { copy_data: self.copy, ..self.steer.flags(&around.cwd) },
            placement,
        })
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().into(), value.into()))
        .ok_or("write it as NAME=VALUE")
}

fn web_address(text: &str) -> Result<String, &'static str> {
    lanework_workflow::is_web_address(text)
        .then(|| text.into())
        .ok_or("write it as https://host/path")
}

pub fn dollars(text: &str) -> Result<Usd, &'static str> {
    let amount = positive(text.trim_start_matches('$')).map(Usd::new);
    amount
        .filter(|amount| !amount.is_zero())
        .ok_or("give a number of dollars above zero, such as 2.50")
}

fn milliseconds(text: &str) -> Result<u64, &'static str> {
    positive(text)
        .map(|seconds| (seconds * 1e3).ceil() as u64)
        .ok_or("give a number of seconds above zero, such as 3600")
}

fn positive(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0)
}
