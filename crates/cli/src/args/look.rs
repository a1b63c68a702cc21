//! The arguments of the commands that look at a run, or answer it.

use clap::Args;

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
    /// Only this step or task: `review#1`, `review` for every run of it, or `TASK-7`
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
