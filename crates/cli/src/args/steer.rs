//! The flags that a run remembers.

use std::path::{Path, PathBuf};

use clap::Args;
use lanework_agents::Choice;
use lanework_runtime::{Flags, OnStale};
use lanework_types::Usd;
use lanework_workflow::limits::MAX_LANES;
use lanework_workflow::{Overrides, TaskFlags};

use super::values::{SandboxArg, dollars, milliseconds, web_address};
use crate::commands::worker::TemporalArgs;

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
